"""Rigid poses, and the motions between them.

A motion is six numbers in the pose's own axes: a displacement, then a rotation vector in radians.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array

MIRRORED_MOTION = np.array([-1, 1, 1, 1, -1, -1])  # the signs of a camera's motion, when its picture is flipped


def rotation_from_wxyz(wxyz: ArrayLike) -> Rotation:
    return Rotation.from_quat(np.asarray(wxyz, dtype=float)[..., [1, 2, 3, 0]])


def wxyz(rotation: Rotation) -> Array:
    """The quaternion with the sign that it was given: products stay continuous."""
    return rotation.as_quat()[..., [3, 0, 1, 2]]


@dataclass(frozen=True)
class Pose:
    """Maps a body's own coordinates into its parent's."""

    position: Array
    rotation: Rotation

    @staticmethod
    def identity() -> Pose:
        return Pose(np.zeros(3), Rotation.identity())

    @staticmethod
    def from_vector(vector: ArrayLike) -> Pose:
        """From x, y, z, qw, qx, qy, qz."""
        values = np.array(vector, dtype=float)
        return Pose(values[:3], rotation_from_wxyz(values[3:]))

    def vector(self) -> Array:
        return np.concatenate([self.position, wxyz(self.rotation)])

    def matrix(self) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation.as_matrix(), self.position
        return matrix

    def __mul__(self, child: Pose) -> Pose:
        return Pose(self.position + self.rotation.apply(child.position), self.rotation * child.rotation)

    def inverse(self) -> Pose:
        inverse = self.rotation.inv()
        return Pose(-inverse.apply(self.position), inverse)

    def moved(self, motions: ArrayLike) -> Pose:
        """The pose after one motion, or after several in turn."""
        pose = self
        for motion in np.array(motions, dtype=float).reshape(-1, 6):
            pose = pose * Pose(motion[:3], Rotation.from_rotvec(motion[3:]))
        return pose

    def motion_to(self, other: Pose) -> Array:
        step = self.inverse() * other
        return np.concatenate([step.position, step.rotation.as_rotvec()])


def motions_along(path: list[Pose]) -> Array:
    """(poses - 1, 6)."""
    positions, rotations = np.array([pose.position for pose in path]), Rotation.concatenate([p.rotation for p in path])
    if len(path) < 2:
        return np.zeros((0, 6))
    back = rotations[:-1].inv()
    return np.hstack([back.apply(np.diff(positions, axis=0)), (back * rotations[1:]).as_rotvec()])


def mean_step(motions: Array) -> float:
    """The mean length of the displacements; never zero, so that it can be divided by."""
    return max(float(np.linalg.norm(motions[:, :3], axis=1).mean()), 1e-9)


class PoseHistory:
    """The last few seconds of a pose, for asking where it was when an image was captured."""

    def __init__(self, length: int = 256) -> None:
        self._times: deque[float] = deque(maxlen=length)
        self._poses: deque[Pose] = deque(maxlen=length)

    def __bool__(self) -> bool:
        return bool(self._times)

    @property
    def newest_time_s(self) -> float:
        return self._times[-1] if self._times else -np.inf

    @property
    def oldest_time_s(self) -> float:
        return self._times[0] if self._times else np.inf

    @property
    def newest(self) -> Pose:
        return self._poses[-1]

    def add(self, time_s: float, pose: Pose) -> None:
        if time_s > self.newest_time_s:
            self._times.append(time_s)
            self._poses.append(pose)

    def at(self, time_s: float) -> Pose:
        """Interpolated; outside the stored span, the nearest end."""
        after = bisect_left(self._times, time_s)
        if after in (0, len(self._times)):
            return self._poses[0 if after == 0 else -1]
        share = (time_s - self._times[after - 1]) / (self._times[after] - self._times[after - 1])
        earlier = self._poses[after - 1]
        return earlier.moved(share * earlier.motion_to(self._poses[after]))
