"""Flies a camera's path again: first to its start, and then along it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from dvg.flight.aim import aim_along, off_aim_rad, rate_towards
from dvg.flight.guard import Command
from dvg.flight.state import Home
from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles
from dvg_geometry.pose import Pose

MAX_APPROACH_M = 100.0  # to the nearest point of the path
APPROACH_MPS, APPROACH_CLIMB_MPS = 3.0, 1.0
SAME_GROUND_M = 10.0  # two homes this near are taken to be level with each other, which GPS cannot tell as well
MAX_BEND_MPS2 = 1.2
GAIN_PER_S, MAX_CORRECTION_MPS = 0.9, 1.5
LEAD_S, SPAN_S = 0.4, 0.4  # of the velocity that is asked for: how far ahead it is read, and over how long
SLOWING_M, WAITING_M = 0.5, 1.5  # behind the path's clock
THERE_M, THERE_RAD = 0.25, math.radians(2)


@dataclass(frozen=True)
class Recording:
    times_s: Array
    rows: Array  # x, y and z in `odom`, then yaw and upward pitch, unwrapped
    home: Home | None = None  # in that `odom`

    @staticmethod
    def of(times_s: Array, cameras: list[Pose], home: Home | None) -> "Recording":
        aims_rad = np.unwrap([camera_angles(camera.rotation)[:2] for camera in cameras], axis=0)
        return Recording(times_s - times_s[0], np.hstack([[camera.position for camera in cameras], aims_rad]), home)

    @cached_property
    def cruise_mps(self) -> float:
        """A speed that it seldom passed."""
        places = np.array([self.at(time_s)[:3] for time_s in np.arange(0, self.times_s[-1] + 1, 0.5)])
        return max(2 * float(np.percentile(np.linalg.norm(np.diff(places, axis=0), axis=1), 90)), 0.2)

    def at(self, time_s: float) -> Array:
        after = min(max(int(np.searchsorted(self.times_s, time_s)), 1), len(self.rows) - 1)
        share = np.interp(time_s, self.times_s[after - 1 : after + 1], (0, 1))
        return self.rows[after - 1] + share * (self.rows[after] - self.rows[after - 1])

    def reversed(self) -> "Recording":
        return replace(self, times_s=self.times_s[-1] - self.times_s[::-1], rows=self.rows[::-1])

    def anchored(self, home: Home) -> "Recording":
        """At the same place on the earth, in the `odom` of another home."""
        if (old := self.home) is None:
            return self
        origin = home.in_odom(old.latitude_deg, old.longitude_deg, 0)
        if math.dist(origin[:2], (home.x_m, home.y_m)) > SAME_GROUND_M:
            origin[2] += old.altitude_m - home.altitude_m
        return Recording(self.times_s, self.rows + np.append(origin - (old.x_m, old.y_m, old.z_m), (0, 0)), home)

    def distances_m(self, position: Array) -> Array:
        return np.linalg.norm(self.rows[:, :3] - position, axis=1)


class Replay:
    def __init__(self, recording: Recording, camera: Pose) -> None:
        self._recording, self._cruise_mps, self._clock_s = recording, recording.cruise_mps, 0.0
        self._path, self.has_ended = _approach(recording, camera), False

    @property
    def is_rolling(self) -> bool:
        return self._path is self._recording

    @property
    def left_s(self) -> float:
        return float(
            max(self._path.times_s[-1] - self._clock_s, 0) + (not self.is_rolling) * self._recording.times_s[-1]
        )

    def command(self, camera: Pose, pace_mps: float, share: float, dt: float) -> Command:
        """The path's clock runs at `share` of the pace, and waits for a vehicle that is held back."""
        path = self._path
        here = path.at(self._clock_s)
        off = here[:3] - camera.position
        arriving = float(np.interp(path.times_s[-1] - self._clock_s, (0, 1.5), (0.3, 1)))
        rate = share * (min(pace_mps / self._cruise_mps, self._fastest()) if self.is_rolling else arriving)
        rate *= float(np.interp(off_m := math.hypot(*off), (SLOWING_M, WAITING_M), (1, 0)))

        def change(lead_s: float) -> Array:
            before, after = (path.at(self._clock_s + rate * (lead_s + side * SPAN_S / 2)) for side in (-1, 1))
            return (after - before) / SPAN_S

        correction = share * off * min(GAIN_PER_S, MAX_CORRECTION_MPS / max(off_m, 1e-6))
        command = Command(change(LEAD_S)[:3] + correction, rate_towards(camera, here[3:], change(SPAN_S / 3)[3:]))
        self._clock_s += rate * dt
        if self._clock_s >= path.times_s[-1] and off_m < THERE_M and self._is_aimed(camera, here):
            self.has_ended = self.is_rolling
            self._path, self._clock_s = self._recording, self._clock_s * self.has_ended
        return command

    def _fastest(self) -> float:
        """A clock that runs faster than the take's slows for the bends ahead."""
        places = np.array([self._path.at(self._clock_s + ahead_s)[:3] for ahead_s in range(-1, 5)])
        steps = np.diff(places, axis=0)
        turning = np.linalg.norm(np.cross(steps[:-1], steps[1:]), axis=1) / (np.linalg.norm(steps[1:], axis=1) + 0.1)
        return max(math.sqrt(MAX_BEND_MPS2 / (turning.max() + 1e-6)), 1)

    def _is_aimed(self, camera: Pose, row: Array) -> bool:
        return bool(np.abs(off_aim_rad(camera, row[3:])).max() < THERE_RAD)


def _approach(recording: Recording, camera: Pose) -> Recording:
    """Straight to the path, and back along it, where the way was once clear. It looks where it goes."""
    distances_m = recording.distances_m(camera.position)
    nearest = 0 if distances_m[0] < distances_m.min() + 2 else int(distances_m.argmin())
    places = [camera.position]
    for place in recording.rows[nearest:0:-1, :3]:
        if math.dist(place, places[-1]) > 1:
            places.append(place)
    places.append(recording.rows[0, :3])
    rows, steps_s = [np.append(camera.position, camera_angles(camera.rotation)[:2])], [0.0]
    for before, after in pairwise(places):
        level_m, rise_m = math.dist(before[:2], after[:2]), abs(after[2] - before[2])
        aim_rad = (aim_along(after - before)[0], rows[0][4]) if level_m > 0.9 else rows[-1][3:]
        rows.append(np.append(after, aim_rad))
        steps_s.append(max(level_m / APPROACH_MPS, rise_m / APPROACH_CLIMB_MPS, 0.01))
    table = np.array([*rows, recording.rows[0]])
    table[:, 3:] = np.unwrap(table[:, 3:], axis=0)
    turning_s = np.abs(np.diff(table[:, 3:], axis=0, prepend=table[:1, 3:])).max(axis=1)  # a radian a second
    return Recording(np.maximum([*steps_s, 0.01], turning_s).cumsum(), table)
