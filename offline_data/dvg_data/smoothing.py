"""The paper's unscented Kalman filter, and its rules for which paths to believe.

Lengths are in the path's own mean step, and time is in steps.
"""

import math

import numpy as np
from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter
from scipy.interpolate import make_interp_spline

from dvg_data.dataset import Trajectory
from dvg_data.faults import Fault, Rejected
from dvg_geometry.arrays import Array

MOST_SPEED, MOST_DISTANCE = 3.0, 0.2
# The paper leaves these unstated. `benchmarks/path_filter.py` chooses the ratio of the first two.
POSITION_NOISE, ACCELERATION, QUATERNION_NOISE, ANGULAR_ACCELERATION = 0.05, 0.025, 3e-4, 3e-3


def resampled(track: Trajectory, times_s: Array) -> Array:
    """Poses at even times, since a video's frames seldom fall on them. Each quaternion has the sign of the last."""
    poses = track.poses.copy()
    poses[1:, 3:] *= np.where((poses[1:, 3:] * poses[:-1, 3:]).sum(axis=1) < 0, -1, 1).cumprod()[:, None]
    return _unit(make_interp_spline(track.times_s, poses, k=1)(times_s))


def steps_of(poses: Array) -> Array:
    return np.linalg.norm(np.diff(poses[:, :3], axis=0), axis=1)


def smoothed(poses: Array, acceleration: float = ACCELERATION) -> Array:
    """Forwards and then backwards, so that it does not lag. The state is a pose, a velocity and a rate of turn."""
    points = MerweScaledSigmaPoints(13, alpha=0.1, beta=2, kappa=10)
    ukf = UnscentedKalmanFilter(13, 7, 1, lambda state: state[:7], _advance, points)
    ukf.x = np.concatenate([poses[0], np.zeros(6)])
    ukf.P = np.diag(np.repeat([10, 0.1, 10, 0.1], [3, 4, 3, 3]) ** 2)
    ukf.Q = np.diag(np.repeat([1e-4, 1e-5, acceleration, ANGULAR_ACCELERATION], [3, 4, 3, 3]) ** 2)
    ukf.R = np.diag(np.repeat([POSITION_NOISE, QUATERNION_NOISE], [3, 4]) ** 2)
    return _unit(ukf.rts_smoother(*ukf.batch_filter(list(poses)))[0][:, :7])


def require_believable(poses: Array, smooth: Array) -> None:
    if (speed := steps_of(poses).max()) > MOST_SPEED:
        raise Rejected(Fault.SURGE, f"its top speed is {speed:.1f} times its mean; the limit is {MOST_SPEED:g}")
    if (distance := np.linalg.norm((poses - smooth)[:, :3], axis=1).max()) > MOST_DISTANCE:
        raise Rejected(
            Fault.JITTER, f"it strays {distance:.2f} steps from its filtered path; the limit is {MOST_DISTANCE}"
        )


def _advance(state: Array, _steps: float) -> Array:
    """It is called 8,000 times for a clip, so it does without scipy's rotations."""
    x, y, z, w, i, j, k, vx, vy, vz, *turn = state.tolist()
    half = math.hypot(*turn) / 2
    share = math.sin(half) / (2 * half) if half else 0.5
    a, b, c, d = math.cos(half), share * turn[0], share * turn[1], share * turn[2]
    return np.array(
        [
            *(x + vx, y + vy, z + vz),
            *(w * a - i * b - j * c - k * d, w * b + i * a + j * d - k * c),
            *(w * c - i * d + j * a + k * b, w * d + i * c - j * b + k * a),
            *(vx, vy, vz, *turn),
        ]
    )


def _unit(poses: Array) -> Array:
    return np.hstack([poses[:, :3], poses[:, 3:] / np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)])
