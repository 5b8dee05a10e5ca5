"""Paths in the TUM format, which trajectory tools read: t x y z qx qy qz qw on each line."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dvg_data.dataset import Clip, Dataset
from dvg_geometry.files import require_unused, written_whole


def export_tum(dataset: Dataset, clips: Iterable[Clip], out: Path, raw: bool) -> None:
    require_unused(out)
    with written_whole(out.resolve()) as scratch:
        scratch.mkdir()
        for clip in clips:
            track = dataset.trajectory(clip, raw)
            table = np.column_stack([track.times_s, track.poses[:, [0, 1, 2, 4, 5, 6, 3]]])
            np.savetxt(scratch / f"{clip.id}.tum", table, ["%.6f"] + ["%.9f"] * 7)
