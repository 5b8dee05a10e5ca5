"""A shot's keyframes: which are still to come, and when each is due. The network does all the steering."""

import math
from itertools import accumulate, pairwise

import numpy as np

from dvg.flight.script import Keyframe
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose
from dvg_model.runtime.description import MOTION_RATE_HZ
from dvg_model.runtime.guidance import SLOTS

TURN_PER_S = math.radians(25)
PASSING_S = 0.5  # a keyframe that is due sooner gives way to the next
LAST_S = 1.2  # the last is never due sooner, so the shot settles on it
HORIZON_S = 20.0  # of one that is due later, the network is shown the part until then
ARRIVED_M, ARRIVED_RAD = 0.5, math.radians(3)


class Route:
    def __init__(self, keyframes: tuple[Keyframe, ...], start: Pose) -> None:
        self.poses = list(accumulate(keyframes, lambda before, each: each.pose(start, before), initial=start))
        self.length_m = sum(math.dist(a.position, b.position) for a, b in pairwise(self.poses))
        self._next = 1

    def ahead(self, camera: Pose, pace_mps: float, metres_per_unit: float, lead: Array | None = None) -> Array:
        """As `Policy.step` takes them. `lead` is the motion that the camera will make before it can react."""
        soon = camera if lead is None else camera.moved(lead)
        while self._next < len(self.poses) - 1 and self._has_passed(soon, pace_mps):
            self._next += 1
        rows, due_s = list[list[float]](), 0.0
        for before, pose in pairwise([soon, *self.poses[self._next : self._next + SLOTS]]):
            due_s += max(_time_s(before, pose, pace_mps), LAST_S if pose is self.poses[-1] else PASSING_S)
            if rows and due_s > HORIZON_S:
                break
            share = min(HORIZON_S / due_s, 1)
            shift = camera.rotation.apply(pose.position - soon.position, inverse=True) / metres_per_unit
            relative = Pose.identity().moved(share * np.append(shift, soon.motion_to(pose)[3:]))
            rows.append([*relative.vector(), share * due_s * MOTION_RATE_HZ])
        return np.array(rows)

    def left_s(self, camera: Pose, pace_mps: float) -> float:
        return sum(_time_s(a, b, pace_mps) for a, b in pairwise([camera, *self.poses[self._next :]]))

    def has_arrived(self, camera: Pose) -> bool:
        off_m, off_rad = np.linalg.norm(camera.motion_to(self.poses[-1]).reshape(2, 3), axis=1)
        return self._next == len(self.poses) - 1 and off_m < ARRIVED_M and off_rad < ARRIVED_RAD

    def _has_passed(self, camera: Pose, pace_mps: float) -> bool:
        """Or has gone by it, on a way round something."""
        before, pose = self.poses[self._next - 1 : self._next + 1]
        leg = pose.position - before.position
        gone_by = leg @ leg > 4 and leg @ (camera.position - pose.position) > 0
        return bool(gone_by or _time_s(camera, pose, pace_mps) < PASSING_S)


def _time_s(before: Pose, after: Pose, pace_mps: float) -> float:
    shift_m, turn_rad = np.linalg.norm(before.motion_to(after).reshape(2, 3), axis=1)
    return float(max(shift_m / pace_mps, turn_rad / TURN_PER_S))
