"""Writes a take as it is flown, so that it opens however the flight ends."""

import itertools
import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import numpy as np

from dvg.flight.guard import Reason
from dvg.settings import Settings
from dvg_data.video import VideoWriter
from dvg_geometry.arrays import Array
from dvg_geometry.files import written_whole
from dvg_geometry.pose import Pose
from dvg_sim import CRASH_CLEARANCE_M

FORMAT_VERSION = 1
INCOMPLETE = "incomplete"


class TakeWriter:
    """Times are on any one clock. The take's own time starts at its first pose or image."""

    def __init__(self, settings: Settings, fps: int) -> None:
        self._settings, self._fps = settings, fps
        self._began = datetime.now().astimezone()
        self.folder = _new_folder(Path(settings.out).expanduser().absolute(), f"{self._began:%Y%m%d-%H%M%S}")
        self.duration_s = self.distance_m = 0.0
        self.min_clearance_m: float | None = None
        self._interventions: list[tuple[Reason, float, float]] = []
        self._reason = Reason.NONE
        self._zero_s: float | None = None
        self._position: Array | None = None
        self._video: VideoWriter | None = None
        self._trajectory = (self.folder / "trajectory.csv").open("x", encoding="utf-8", buffering=1)
        self._trajectory.write("t,x,y,z,qw,qx,qy,qz\n")
        self.summarise()

    def add_pose(self, time_s: float, camera: Pose) -> None:
        if (time_s := self._take_time(time_s)) < 0:
            return
        if self._position is not None:
            self.distance_m += float(np.linalg.norm(camera.position - self._position))
        self._position, self.duration_s = camera.position, time_s
        self._trajectory.write(f"{time_s:.4f}," + ",".join(f"{value:.6f}" for value in camera.vector()) + "\n")
        if self._reason is not Reason.NONE:
            self._interventions[-1] = (*self._interventions[-1][:2], time_s)

    def add_image(self, time_s: float, rgb: Array) -> None:
        self._video = self._video or VideoWriter(self.folder / "video.mp4", self._fps, rgb.shape[1], rgb.shape[0])
        self._video.write(self._take_time(time_s), rgb)

    def add_clearance(self, clearance_m: float) -> None:
        self.min_clearance_m = clearance_m if self.min_clearance_m is None else min(self.min_clearance_m, clearance_m)

    def add_reason(self, reason: Reason) -> None:
        if reason not in (self._reason, Reason.NONE):
            self._interventions.append((reason, self.duration_s, self.duration_s))
        self._reason = reason

    def summarise(self, outcome: str = INCOMPLETE) -> str:
        """Replace take.json, and return its outcome: a crash outranks any other."""
        if self.min_clearance_m is not None and self.min_clearance_m < CRASH_CLEARANCE_M:
            outcome = "crashed"
        summary = {
            "format_version": FORMAT_VERSION,
            "outcome": outcome,
            "began": self._began.isoformat(timespec="seconds"),
            "duration_s": round(self.duration_s, 3),
            "distance_m": round(self.distance_m, 3),
            "min_clearance_m": self.min_clearance_m and round(self.min_clearance_m, 3),
            "frames": self._video.frames if self._video else 0,
            "interventions": [
                {"reason": reason.value, "start_s": round(start_s, 3), "end_s": round(end_s, 3)}
                for reason, start_s, end_s in self._interventions
            ],
            "settings": {name: value for name, value in asdict(self._settings).items() if name != "out"},
        }
        with written_whole(self.folder / "take.json") as scratch:
            scratch.write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
        return outcome

    def close(self, outcome: str) -> str:
        self._trajectory.close()
        if self._video:
            self._video.close()
        return self.summarise(outcome)

    def _take_time(self, time_s: float) -> float:
        if self._zero_s is None:
            self._zero_s = time_s
        return round(time_s - self._zero_s, 4) + 0.0


def _new_folder(parent: Path, name: str) -> Path:
    """Never one that exists."""
    parent.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        folder = parent / (name if attempt == 1 else f"{name}-{attempt}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder
