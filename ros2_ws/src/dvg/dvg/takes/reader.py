"""Opens a take, from any release."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ConfigDict, Field

from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.stored import Stored, read_stored
from dvg_geometry.strict import Strict

_FIX = "copy the take again"


class _Flown(Strict):
    model_config = ConfigDict(extra="ignore")
    scene: str
    seed: int = Field(ge=0)
    style: Literal["fpv", "steady"]
    vehicle: str
    shadow: bool = False


class Summary(Stored):
    model_config = ConfigDict(extra="ignore")
    outcome: str
    frame: Literal["scene", "odom"] = "scene"
    min_clearance_m: float | None
    lens: Pinhole | None = None
    fps: int | None = Field(None, gt=0)
    settings: _Flown


class Take:
    def __init__(self, folder: Path) -> None:
        if not (folder / "take.json").is_file():
            raise DvgError(f"{folder} is not a take: it has no take.json")
        self.folder, self.video = folder, folder / "video.mp4"
        self.summary = read_stored(Summary, folder / "take.json", _FIX)

    @cached_property
    def track(self) -> PoseHistory:
        """The camera, against the take's own time."""
        path = self.folder / "trajectory.csv"
        try:
            lines = path.read_text(encoding="utf-8").splitlines()[1:]
            rows = np.loadtxt(lines, delimiter=",", ndmin=2) if lines else np.zeros((0, 8))
            if rows.shape[1] != 8 or not np.isfinite(rows).all():
                raise ValueError("each row must be eight numbers")
            track = PoseHistory(len(rows))
            for row in rows:
                track.add(row[0], Pose.from_vector(row[1:]))
        except (OSError, ValueError) as error:
            raise DvgError(f"{path} is damaged ({error}); {_FIX}") from error
        return track

    @property
    def duration_s(self) -> float:
        return max(self.track.newest_time_s, 0.0)


def find_takes(folders: list[Path]) -> list[Take]:
    """Each folder is a take, or holds takes."""
    takes = []
    for folder in folders:
        inside = [] if (folder / "take.json").exists() else sorted(folder.glob("[!.]*/take.json"))
        takes += [Take(summary.parent) for summary in inside] or [Take(folder)]
    return takes
