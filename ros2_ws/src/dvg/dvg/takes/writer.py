"""Writes a take as it is flown, so that it opens however the flight ends."""

import contextlib
import errno
import itertools
import json
import shutil
from dataclasses import asdict
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from dvg.flight.guard import Command
from dvg.flight.reason import Reason
from dvg.flight.state import Home
from dvg.report.take import write_report
from dvg.settings import Settings
from dvg.takes.log import LOG, LogWriter
from dvg.takes.reader import Take
from dvg.takes.shadow_map import draw_shadow_map
from dvg.takes.table import Table
from dvg_data.video import VideoWriter
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.files import nearest_existing, written_whole
from dvg_geometry.pose import Pose, wxyz
from dvg_sim import CRASH_CLEARANCE_M

FORMAT_VERSION = 1
INCOMPLETE, WRITE_FAILED = "incomplete", "write_failed"
MIN_FREE_BYTES = 50_000_000  # left for closing the take, and for the rest of the machine

_POSE = "t,x,y,z,qw,qx,qy,qz"
_COMMANDS = "t,asked_vx,asked_vy,asked_vz,vx,vy,vz,wx,wy,wz,reason"


def require_space(out: str) -> None:
    if shutil.disk_usage(nearest_existing(Path(out).expanduser())).free < MIN_FREE_BYTES:
        raise OSError(errno.ENOSPC, "a full disk")


class TakeWriter:
    """Times are on any one clock. The take's own time starts at its first pose or image."""

    def __init__(
        self, settings: Settings, fps: int, shot: int = 1, folder: Path | None = None, home: Home | None = None
    ) -> None:
        """By default in a new folder, named by the time."""
        require_space(str(folder or settings.out))
        self._settings, self._fps, self._shot, self._home = settings, fps, shot, home
        self._began = datetime.now().astimezone()
        self.lens: Pinhole | None = None
        self.folder = folder or _new_folder(Path(settings.out).expanduser().absolute(), f"{self._began:%Y%m%d-%H%M%S}")
        self.duration_s = self.distance_m = 0.0
        self.min_clearance_m: float | None = None
        self._interventions: list[tuple[Reason, float, float]] = []
        self._reason = Reason.NONE
        self._zero_s: float | None = None
        self._position: Array | None = None
        self._video: VideoWriter | None = None
        self._asked: Array = np.full(3, np.nan)
        self._body: Pose | None = None
        self._proposals: list[tuple[float, Array, Array, Reason]] = []
        self.summarise()
        self._trajectory = Table(self.folder / "trajectory.csv", _POSE)
        self._odometry = Table(self.folder / "odometry.csv", f"{_POSE},vx,vy,vz")
        self._targets = Table(self.folder / "attitude_target.csv", "t,qw,qx,qy,qz")
        self._commands = Table(self.folder / "commands.csv", _COMMANDS)
        self._tables = [self._trajectory, self._odometry, self._targets, self._commands]
        self.log: LogWriter | None = None

    def begin_log(self, about: dict[str, str]) -> None:
        self.log = LogWriter(self.folder / LOG, about)

    def add_camera(self, time_s: float, camera: Pose) -> None:
        """In `odom`, where the trajectory is in a scene."""
        if self._has_begun(time_s):
            self._cameras.add(self._take_time(time_s), camera.vector())

    @cached_property
    def _cameras(self) -> Table:
        self._tables.append(Table(self.folder / "camera.csv", _POSE))
        return self._tables[-1]

    @cached_property
    def _clearances(self) -> Table:
        self._tables.append(Table(self.folder / "clearance.csv", "t,clearance_m"))
        return self._tables[-1]

    def add_pose(self, time_s: float, camera: Pose) -> None:
        time_s = self._take_time(time_s)
        if time_s < 0 or (self._position is not None and time_s <= self.duration_s):
            return
        self._trajectory.add(time_s, camera.vector())
        if self._position is not None:
            self.distance_m += float(np.linalg.norm(camera.position - self._position))
        self._position, self.duration_s = camera.position, time_s
        if self._reason is not Reason.NONE:
            self._interventions[-1] = (*self._interventions[-1][:2], time_s)

    def add_image(self, time_s: float, rgb: Array) -> None:
        self._video = self._video or VideoWriter(self.folder / "video.mp4", self._fps, rgb.shape[1], rgb.shape[0])
        self._video.write(self._take_time(time_s), rgb)

    def add_odometry(self, time_s: float, body: Pose, velocity: Array) -> None:
        self._body = body
        if self._has_begun(time_s):
            self._odometry.add(self._take_time(time_s), [*body.vector(), *velocity])

    def add_target(self, time_s: float, attitude: Rotation) -> None:
        if self._has_begun(time_s):
            self._targets.add(self._take_time(time_s), wxyz(attitude))

    def add_desired(self, command: Command) -> None:
        self._asked = command.velocity

    def add_safe(self, time_s: float, command: Command) -> None:
        if self._has_begun(time_s):
            time_s = self._take_time(time_s)
            self._commands.add(time_s, [*self._asked, *command.velocity, *command.camera_rate], self._reason.value)
            if self._settings.shadow and self._body:
                self._proposals.append((time_s, self._body.position, command.velocity, self._reason))

    def add_clearance(self, clearance_m: float) -> None:
        """That of the last pose."""
        if self._position is not None:
            self._clearances.add(self.duration_s, [min(clearance_m, 1e4)])
        self.min_clearance_m = clearance_m if self.min_clearance_m is None else min(self.min_clearance_m, clearance_m)

    def add_reason(self, reason: Reason) -> None:
        if reason not in (self._reason, Reason.NONE):
            self._interventions.append((reason, self.duration_s, self.duration_s))
        self._reason = reason

    def summarise(self, outcome: str = INCOMPLETE, detail: str = "") -> str:
        """Replace take.json, and return its outcome: a crash outranks any other."""
        if self.min_clearance_m is not None and self.min_clearance_m < CRASH_CLEARANCE_M:
            outcome = "crashed"
        summary = {
            "format_version": FORMAT_VERSION,
            "outcome": outcome,
            "detail": detail,
            "shot": self._shot,
            "frame": "odom" if self._settings.sensors == "real" else "scene",
            "home": self._home and self._home.model_dump(),
            "began": self._began.isoformat(timespec="seconds"),
            "duration_s": round(self.duration_s, 3),
            "distance_m": round(self.distance_m, 3),
            "min_clearance_m": self.min_clearance_m and round(self.min_clearance_m, 3),
            "frames": self._video.frames if self._video else 0,
            "fps": self._fps,
            "lens": self.lens and asdict(self.lens),
            "interventions": [
                {"reason": reason.value, "start_s": round(start_s, 3), "end_s": round(end_s, 3)}
                for reason, start_s, end_s in self._interventions
            ],
            "settings": {name: value for name, value in asdict(self._settings).items() if name != "out"},
        }
        with written_whole(self.folder / "take.json") as scratch:
            scratch.write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
        return outcome

    def close(self, outcome: str, detail: str = "") -> str:
        self._close_files()
        outcome = self.summarise(outcome, detail)
        if self._proposals:
            with written_whole(self.folder / "shadow.png") as scratch:
                draw_shadow_map(scratch, self._proposals)
        if self.log:
            write_report(Take(self.folder))
        return outcome

    def abandon(self, cause: str) -> None:
        """After a write has failed. What cannot be written now stays as it last was."""
        with contextlib.suppress(OSError):
            self._close_files()
        with contextlib.suppress(OSError):
            self.summarise(WRITE_FAILED, cause)

    def _close_files(self) -> None:
        with contextlib.ExitStack() as files:
            for file in filter(None, (self.log, self._video, *self._tables)):
                files.callback(file.close)

    def _has_begun(self, time_s: float) -> bool:
        return self._zero_s is not None and time_s >= self._zero_s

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
