"""Opens a take, from any release."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import ConfigDict, Field

from dvg.flight.state import Home
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.errors import DvgError
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.stored import Stored, read_stored
from dvg_geometry.strict import Strict

if TYPE_CHECKING:
    from dvg.flight.replay import Recording

_FIX = "copy the take again"


class _Flown(Strict):
    model_config = ConfigDict(extra="ignore")
    scene: str
    seed: int = Field(ge=0)
    style: Literal["fpv", "steady"]
    vehicle: str
    shadow: bool = False


class Intervention(Strict):
    reason: str
    start_s: float
    end_s: float


class Summary(Stored):
    model_config = ConfigDict(extra="ignore")
    outcome: str
    detail: str = ""
    duration_s: float = 0
    distance_m: float = 0
    interventions: tuple[Intervention, ...] = ()
    home: Home | None = None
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
        track = PoseHistory(len(rows := self.table("trajectory.csv", 8)))
        for row in rows:
            track.add(row[0], Pose.from_vector(row[1:]))
        return track

    def table(self, name: str, columns: int) -> Array:
        """Time comes first. In a table of eight columns, a pose follows it."""
        try:
            lines = (path := self.folder / name).read_text(encoding="utf-8").splitlines()[1:]
            rows = np.loadtxt(lines, delimiter=",", ndmin=2) if lines else np.zeros((0, columns))
            if rows.shape[1] != columns or not np.isfinite(rows).all():
                raise ValueError(f"each row must be {columns} numbers")
            if (np.diff(rows[:, 0]) < 0).any() or (columns == 8 and not rows[:, 4:].any(axis=1).all()):
                raise ValueError("its times must rise, and no quaternion may be zero")
        except (OSError, ValueError) as error:
            raise DvgError(f"{path} is damaged ({error}); {_FIX}") from error
        return rows

    def recording(self) -> "Recording":
        """For a replay."""
        from dvg.flight.replay import Recording

        if self.summary.home is None:
            raise DvgError(f"{self.folder} has no home position to anchor it; replay a take that this dvg has flown")
        rows = self.table("camera.csv" if self.summary.frame == "scene" else "trajectory.csv", 8)
        if len(rows) < 2 or rows[-1, 0] - rows[0, 0] < 1:
            raise DvgError(f"{self.folder} is under a second long; replay another take")
        return Recording.of(rows[:, 0], [Pose.from_vector(row[1:]) for row in rows], self.summary.home)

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
