"""Subject lock: keeps a point in the middle of the picture, and the vehicle at a distance from it."""

import math

import numpy as np

from dvg.flight.aim import aim_along, rate_towards
from dvg.flight.feed import Feed
from dvg.flight.guard import Command
from dvg.flight.script import MIN_SUBJECT_M, Subject, placed
from dvg.flight.state import Home
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import wrap_angle
from dvg_geometry.pose import Pose

MAX_SUBJECT_AGE_S = 1.0
TRACKING_S = 0.4  # over which a moving subject's samples are smoothed
NEAREST_M = MIN_SUBJECT_M + 1.5  # that it aims for, since a vehicle follows its commands loosely
GAIN_PER_S, LEAD_S, AIM_LEAD_S = 0.6, 0.5, 0.1
MAX_ORBIT_MPS2, MAX_ORBIT_PER_S = 1.0, 0.35


class Track:
    """Where a moving subject is, and its velocity."""

    def __init__(self) -> None:
        self.velocity: Array = np.zeros(3)
        self._position: Array = np.zeros(3)
        self._feed, self._stamp_s = Feed[None](MAX_SUBJECT_AGE_S, MAX_SUBJECT_AGE_S), -math.inf

    def take(self, now_s: float, stamp_s: float, position: Array) -> None:
        if not self._feed.offer(now_s, stamp_s, None):
            return
        if (dt := stamp_s - self._stamp_s) > MAX_SUBJECT_AGE_S:
            self._position, self.velocity = position, np.zeros(3)
        else:
            kept, expected = math.exp(-dt / TRACKING_S), self._position + self.velocity * dt
            self._position = position + kept**2 * (expected - position)
            self.velocity = self.velocity + (1 - kept) ** 2 * (position - expected) / dt
        self._stamp_s = stamp_s

    def at(self, now_s: float) -> Array | None:
        """None when it is stale."""
        return None if self._feed.lapse(now_s) else self._position + self.velocity * (now_s - self._stamp_s)


def fixed_point(subject: Subject, camera: Pose, lens: Pinhole, home: Home | None) -> Array | None:
    """In `odom`; None for a moving subject, and for one on the earth while PX4 has no home."""
    if subject.pixel and subject.depth_m:
        ray = np.append(np.subtract(subject.pixel, (lens.cx, lens.cy)) / (lens.fx, lens.fy), 1)
        return camera.position + camera.rotation.apply(subject.depth_m * ray)
    if subject.gps:
        return home.in_odom(*subject.gps) if home else None
    if subject.offset_m:
        return placed(subject.offset_m, camera)
    return np.array(subject.odom_m) if subject.odom_m else None


class Lock:
    """The vehicle keeps its height over the subject."""

    def __init__(self, subject: Subject, point: Array, camera: Pose) -> None:
        offset = camera.position - point
        self.subject, self._point, self._moving = subject, point, np.zeros(3)
        self._distance_m, self._height_m = max(subject.distance_m or math.hypot(*offset[:2]), NEAREST_M), offset[2]

    def follow(self, point: Array, velocity: Array) -> None:
        self._point, self._moving = point, velocity

    def nudge(self, up_m: float) -> None:
        self._height_m += up_m

    def is_too_close(self, position: Array) -> bool:
        return math.dist(position[:2], self._point[:2]) < MIN_SUBJECT_M

    def command(self, camera: Pose, velocity: Array, pace_mps: float, nudge_mps: Array) -> Command:
        """A nudge is in `odom`. It moves the vehicle round the subject, and never towards it."""
        offset, relative = camera.position - self._point, velocity - self._moving
        soon = offset + LEAD_S * relative
        outward = np.append(soon[:2], 0) / max(distance_m := math.hypot(*soon[:2]), 1e-6)
        along = np.array([-outward[1], outward[0], 0])
        most_mps = min(pace_mps, math.sqrt(MAX_ORBIT_MPS2 * distance_m), MAX_ORBIT_PER_S * distance_m)
        # The guard may turn a command aside, towards the subject too. Near it, there is nothing to turn.
        room = np.clip((min(distance_m, math.hypot(*offset[:2])) - MIN_SUBJECT_M - 0.5) / 0.8, 0, 1)
        round_mps = room * np.clip(self.subject.orbit * most_mps + nudge_mps @ along, -most_mps, most_mps)
        out_mps, up_mps = np.clip(
            GAIN_PER_S * np.array([self._distance_m - distance_m, self._height_m - soon[2]]), -pace_mps, pace_mps
        )
        aim_rad = aim_along(-offset)
        change = aim_along(-offset - AIM_LEAD_S * relative) - aim_rad
        rate = rate_towards(camera, aim_rad, np.array([wrap_angle(change[0]), change[1]]) / AIM_LEAD_S)
        return Command(self._moving + out_mps * outward + round_mps * along + (0, 0, up_mps), rate)
