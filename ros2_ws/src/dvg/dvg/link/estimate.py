"""PX4's estimate of the vehicle's motion, and the breaks in it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dvg.link.wire import Fields, attitude, numbers
from dvg_geometry import frames
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose

MAX_SILENCE_S = 0.5
# From one sample to the next, beyond what its velocity and rates explain.
MAX_JUMP_M, MAX_JUMP_MPS, MAX_JUMP_RAD = 0.5, 1.0, math.radians(10)
MAX_ACCELERATION_MPS2, MAX_ANGULAR_ACCELERATION = 20.0, 30.0
# Of ESTIMATOR_STATUS: attitude, both velocities, position, and an aid such as GPS that is still holding the position.
_NEEDED_FLAGS = 0b1_0000_1111
_LOCAL_NED = 1


class Motion(NamedTuple):
    time_s: float
    body: Pose
    velocity_enu: Array
    rates_flu: Array

    def carried(self, duration_s: float) -> Pose:
        turn = Rotation.from_rotvec(self.rates_flu * duration_s)
        return Pose(self.body.position + self.velocity_enu * duration_s, self.body.rotation * turn)


def read_motion(time_s: float, fields: Fields, quaternion: str, position_enu: Array, unit_mps: float) -> Motion | None:
    rotation, velocity_ned = attitude(fields[quaternion]), unit_mps * numbers(fields, "vx", "vy", "vz")
    if rotation is None or not np.isfinite([position_enu, velocity_ned]).all():
        return None
    rates_flu = frames.swap_frd_flu(np.nan_to_num(numbers(fields, "rollspeed", "pitchspeed", "yawspeed")))
    return Motion(
        time_s, Pose(position_enu, frames.swap_attitude(rotation)), frames.swap_ned_enu(velocity_ned), rates_flu
    )


class Estimate:
    def __init__(self) -> None:
        self.epoch = 0
        self.velocity_enu = np.zeros(3)
        self._motions: deque[Motion] = deque(maxlen=16)  # of this epoch
        self._stamps_s: deque[float] = deque(maxlen=8)  # on PX4's clock
        self._resets: int | None = None
        self._solved = True

    @property
    def newest(self) -> Motion | None:
        return self._motions[-1] if self._motions else None

    @property
    def rate_hz(self) -> float:
        span_s = self._stamps_s[-1] - self._stamps_s[0] if self._stamps_s else 0
        return (len(self._stamps_s) - 1) / span_s if span_s > 0 else 0.0

    def is_valid(self, now_s: float) -> bool:
        return bool(self._motions) and now_s - self._motions[-1].time_s < MAX_SILENCE_S

    def pose_at(self, time_s: float) -> Pose:
        nearest = min(self._motions, key=lambda motion: abs(motion.time_s - time_s))
        return nearest.carried(time_s - nearest.time_s)

    def take_status(self, fields: Fields) -> None:
        self._solved = fields["flags"] & _NEEDED_FLAGS == _NEEDED_FLAGS
        if not self._solved:
            self._break()

    def take_odometry(self, time_s: float, fields: Fields) -> None:
        """The velocity must be in NED too, as PX4 1.17 sends it."""
        stamp_s, position_enu = fields["time_usec"] / 1e6, frames.swap_ned_enu(numbers(fields, "x", "y", "z"))
        if self._stamps_s and 0 <= self._stamps_s[-1] - stamp_s < 1:
            return  # a repeat, or one that was overtaken
        usable = self._solved and fields["frame_id"] == fields["child_frame_id"] == _LOCAL_NED
        motion = read_motion(time_s, fields, "q", position_enu, 1.0) if usable else None
        reset, self._resets = self._resets not in (None, fields["reset_counter"]), fields["reset_counter"]
        if motion is None or reset or (self.newest and _jumped(self.newest, motion, stamp_s - self._stamps_s[-1])):
            self._break()
        self._stamps_s.append(stamp_s)
        if motion:
            self._motions.append(motion)
            self.velocity_enu = motion.velocity_enu

    def _break(self) -> None:
        self.epoch += bool(self._motions)
        self._motions.clear()


def _jumped(before: Motion, after: Motion, dt: float) -> bool:
    mean = Motion(
        0, before.body, (before.velocity_enu + after.velocity_enu) / 2, (before.rates_flu + after.rates_flu) / 2
    )
    error = mean.carried(dt).motion_to(after.body)
    return bool(
        dt < 0
        or np.linalg.norm(error[:3]) > MAX_JUMP_M + MAX_ACCELERATION_MPS2 * dt**2 / 4
        or np.linalg.norm(error[3:]) > MAX_JUMP_RAD + MAX_ANGULAR_ACCELERATION * dt**2 / 4
        or np.linalg.norm(after.velocity_enu - before.velocity_enu) > MAX_JUMP_MPS + MAX_ACCELERATION_MPS2 * dt
    )
