"""A multirotor under PX4's position controller: lag, tilt and drag. Everything is ENU.

The gains and limits are PX4's defaults. The attitude and thrust lags are fitted to recordings of PX4's SIH quadrotor.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numba import njit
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
        self.gust: Array = np.zeros(3)  # an acceleration
        # The thrust, which is an acceleration less gravity; its rate; its setpoint; and the controller's integral.
        self._inner = np.zeros((4, 3))
        self.fly(Target(), 0.0)  # compile now, not in flight

    @property
    def pose(self) -> Pose:
        return Pose(self.position.copy(), self._tilted(self._inner[0]))

    @property
    def attitude_target(self) -> Rotation:
        return self._tilted(self._inner[2])

    def fly(self, target: Target, duration_s: float) -> None:
        steps = math.ceil(duration_s / MAX_STEP_S)
        dt, motion = duration_s / max(steps, 1), np.array([self.position, self.velocity], dtype=float)
        wanted = np.array(
            [motion[0] if target.position is None else target.position, target.velocity, target.acceleration]
        )
        _translate(
            motion, self._inner, wanted, target.position is not None, self.gust, float(self.drag_per_s), dt, steps
        )
        self.position, self.velocity = motion
        for _ in range(steps):
            yaw_error = 0.0 if target.yaw_rad is None else wrap_angle(target.yaw_rad - self.yaw_rad)
            spring = YAW_RAD_PER_S * yaw_error + 2 * YAW_DAMPING * (target.yaw_rate - self.yaw_rate)
            self.yaw_rate += YAW_RAD_PER_S * spring * dt
            self.yaw_rad = wrap_angle(self.yaw_rad + self.yaw_rate * dt)

    def _tilted(self, thrust: Array) -> Rotation:
        cos, sin, up = math.cos(self.yaw_rad), math.sin(self.yaw_rad), thrust[2] + GRAVITY_MPS2
        forward, left = cos * thrust[0] + sin * thrust[1], cos * thrust[1] - sin * thrust[0]
        return Rotation.from_euler(
            "ZYX", [self.yaw_rad, math.atan2(forward, up), -math.atan2(left, math.hypot(forward, up))]
        )


@njit(cache=True)
def _translate(
    motion: Array,
    inner: Array,
    target: Array,
    has_position: bool,
    gust: Array,
    drag_per_s: float,
    dt: float,
    steps: int,
) -> None:
    position, velocity, thrust, thrust_rate, given, integral = (
        motion[0],
        motion[1],
        inner[0],
        inner[1],
        inner[2],
        inner[3],
    )
    for _ in range(steps):
        wanted = _level_limited(target[1] + has_position * POSITION_GAIN * (target[0] - position), MAX_SPEED_MPS)
        wanted[2] = min(max(wanted[2], -MAX_DESCENT_MPS), MAX_CLIMB_MPS)
        error = wanted - velocity
        acceleration = thrust - drag_per_s * velocity + gust
        asked = target[2] + VELOCITY_GAIN * error + integral - DERIVATIVE_GAIN * acceleration
        given[:] = _level_limited(asked, MAX_LEVEL_THRUST_MPS2)
        given[2] = min(max(given[2], -0.8 * GRAVITY_MPS2), GRAVITY_MPS2)
        integral += INTEGRAL_GAIN * (error - 2 / VELOCITY_GAIN * (asked - given)) * dt  # PX4's anti-windup

        thrust_rate += THRUST_RAD_PER_S * (THRUST_RAD_PER_S * (given - thrust) - 2 * THRUST_DAMPING * thrust_rate) * dt
        thrust += thrust_rate * dt
        velocity += acceleration * dt
        position += velocity * dt


@njit(cache=True)
def _level_limited(vector: Array, limit: float) -> Array:
    shrink = limit / max(math.hypot(vector[0], vector[1]), limit)
    return np.array([vector[0] * shrink, vector[1] * shrink, vector[2]])
