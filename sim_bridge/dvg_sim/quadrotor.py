"""A multirotor under PX4's position controller: lag, tilt and drag. Everything is ENU.

The gains and limits are PX4's defaults. The attitude and thrust lags are fitted to recordings of PX4's SIH quadrotor.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array
from dvg_geometry.frames import wrap_angle
from dvg_geometry.pose import Pose

GRAVITY_MPS2 = 9.81
MAX_STEP_S = 0.01

POSITION_GAIN = np.array([0.95, 0.95, 1.0])
VELOCITY_GAIN = np.array([1.8, 1.8, 4.0])
INTEGRAL_GAIN = np.array([0.4, 0.4, 2.0])
DERIVATIVE_GAIN = np.array([0.2, 0.2, 0.0])
MAX_SPEED_MPS, MAX_CLIMB_MPS, MAX_DESCENT_MPS = 12.0, 3.0, 1.5
MAX_LEVEL_THRUST_MPS2 = GRAVITY_MPS2  # a tilt of 45 degrees

# Second-order lags of the thrust along each axis, and of yaw.
THRUST_RAD_PER_S = np.array([9.3, 9.3, 40.0])
THRUST_DAMPING = np.array([1.5, 1.5, 1.0])
YAW_RAD_PER_S, YAW_DAMPING = 2.2, 0.5


@dataclass(frozen=True)
class Target:
    """An Offboard setpoint. Without a position, only velocity is controlled."""

    position: Array | None = None
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    acceleration: Array = field(default_factory=lambda: np.zeros(3))
    yaw_rad: float | None = None
    yaw_rate: float = 0.0


class Quadrotor:
    def __init__(self, position: Array, yaw_rad: float, drag_per_s: float) -> None:
        self.position, self.velocity = np.array(position, dtype=float), np.zeros(3)
        self.yaw_rad, self.yaw_rate = yaw_rad, 0.0
        self.drag_per_s = drag_per_s
        self._thrust, self._thrust_rate, self._integral = np.zeros((3, 3))  # thrust is an acceleration, less gravity

    @property
    def pose(self) -> Pose:
        up = np.add(self._thrust, (0, 0, GRAVITY_MPS2))
        forward = np.cross((-math.sin(self.yaw_rad), math.cos(self.yaw_rad), 0), up)
        axes = np.column_stack([forward, np.cross(up, forward), up])
        return Pose(self.position.copy(), Rotation.from_matrix(axes / np.linalg.norm(axes, axis=0)))

    def fly(self, target: Target, duration_s: float) -> None:
        steps = math.ceil(duration_s / MAX_STEP_S)
        for _ in range(steps):
            self._step(target, duration_s / steps)

    def _step(self, target: Target, dt: float) -> None:
        wanted = target.velocity + (0 if target.position is None else POSITION_GAIN * (target.position - self.position))
        wanted = _level_limited(wanted, MAX_SPEED_MPS)
        wanted[2] = min(max(wanted[2], -MAX_DESCENT_MPS), MAX_CLIMB_MPS)
        error = wanted - self.velocity
        acceleration = self._thrust - self.drag_per_s * self.velocity
        asked = target.acceleration + VELOCITY_GAIN * error + self._integral - DERIVATIVE_GAIN * acceleration
        given = _level_limited(asked, MAX_LEVEL_THRUST_MPS2)
        given[2] = min(max(given[2], -0.8 * GRAVITY_MPS2), GRAVITY_MPS2)
        self._integral += INTEGRAL_GAIN * (error - 2 / VELOCITY_GAIN * (asked - given)) * dt  # PX4's anti-windup

        spring = THRUST_RAD_PER_S * (given - self._thrust) - 2 * THRUST_DAMPING * self._thrust_rate
        self._thrust_rate += THRUST_RAD_PER_S * spring * dt
        self._thrust += self._thrust_rate * dt
        self.velocity = self.velocity + acceleration * dt
        self.position = self.position + self.velocity * dt

        yaw_error = 0.0 if target.yaw_rad is None else wrap_angle(target.yaw_rad - self.yaw_rad)
        spring_yaw = YAW_RAD_PER_S * yaw_error + 2 * YAW_DAMPING * (target.yaw_rate - self.yaw_rate)
        self.yaw_rate += YAW_RAD_PER_S * spring_yaw * dt
        self.yaw_rad = wrap_angle(self.yaw_rad + self.yaw_rate * dt)


def _level_limited(vector: Array, limit: float) -> Array:
    shrink = limit / max(math.hypot(vector[0], vector[1]), limit)
    return vector * (shrink, shrink, 1)
