"""The pages on which a dataset's verdicts are looked over."""

import os
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from dvg.report.page import page
from dvg_data.dataset import Clip, Dataset, Rejection
from dvg_geometry.arrays import Array
from dvg_geometry.files import written_whole
from dvg_geometry.pose import rotation_from_wxyz

CLIPS_PER_PAGE = 200
PLOT, MARGIN = np.array([320, 180]), 14


def write_review(dataset: Dataset, out: Path) -> None:
    """Further pages go beside `out`."""
    entries = sorted(dataset.entries(), key=lambda each: (each.source_name, each.id or ""))
    firsts = range(0, len(entries) or 1, CLIPS_PER_PAGE)
    paths = [out, *(out.with_stem(f"{out.stem}-{number}") for number in range(2, len(firsts) + 1))]
    files = quote(os.fsencode(os.path.relpath(dataset.folder.resolve() / "clips", out.resolve().parent)))
    shared = {"dataset": dataset, "files": files, "pages": [quote(os.fsencode(path.name)) for path in paths]}
    command = shlex.join(["dvg", "data", "review", os.path.join(os.curdir, dataset.folder)])
    for first, path in zip(firsts, paths, strict=True):
        cards = [_card(dataset, entry) for entry in entries[first : first + CLIPS_PER_PAGE]]
        with written_whole(path) as scratch:
            scratch.write_bytes(page("review", cards=cards, command=command, **shared))


def _card(dataset: Dataset, entry: Clip | Rejection) -> dict[str, Any]:
    clip, reason = (entry, None) if isinstance(entry, Clip) else (entry.clip, entry.reason)
    card = {"entry": entry, "clip": clip, "reason": reason}
    if clip is None:
        assert isinstance(entry, Rejection)
        has_picture = (dataset.folder / "clips" / f"{entry.id}.jpg").exists()
        return card | {"span": entry.id and entry.end_s and (entry.start_s, entry.end_s), "has_picture": has_picture}
    track, raw = dataset.trajectory(clip), dataset.trajectory(clip, raw=True)
    first, rotations = track.poses[0, :3], rotation_from_wxyz(track.poses[:, 3:])
    # Seen from above, with the main direction across the plot. Without gravity, up is that of the camera.
    up = np.array([0, 0, 1.0]) if clip.upright else -rotations.mean().as_matrix()[:, 1]
    level = np.linalg.svd(up[None])[2][1:]
    along = np.linalg.svd((track.poses[:, :3] - first) @ level.T, full_matrices=False)[2][0] @ level
    along *= np.sign((track.poses[-1, :3] - first) @ along) or 1
    plots = {"from above": np.array([along, np.cross(along, up)]), "from the side": np.array([along, -up])}
    aims = rotations.apply([0, 0, 1])[::15]
    drawn = {
        name: _plot(raw.poses[:, :3] @ axes.T, track.poses[:, :3] @ axes.T, aims @ axes.T)
        for name, axes in plots.items()
    }
    return card | {"span": (track.times_s[0], track.times_s[-1]), "plots": drawn}


def _plot(raw: Array, filtered: Array, aims: Array) -> dict[str, Any]:
    both = np.vstack([raw, filtered])
    scale = ((PLOT - 2 * MARGIN) / np.maximum(np.ptp(both, axis=0), 1e-9)).min()
    raw, filtered = (PLOT / 2 + scale * (each - (both.min(axis=0) + both.max(axis=0)) / 2) for each in (raw, filtered))
    ticks = np.hstack([filtered[::15], filtered[::15] + MARGIN * aims])
    return {name: each.round(1).tolist() for name, each in {"raw": raw, "filtered": filtered, "ticks": ticks}.items()}
