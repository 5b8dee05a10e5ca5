"""The jerk-limited reference that the vehicle is told to follow.

Its state is a (3, 3) array: position, velocity and acceleration. The guard checks stops with the same `advance` that
the autopilot flies them with.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array
from dvg_geometry.vehicle import Limits, Vehicle

STEP_S = 0.02
REST_MPS = 0.02
SETTLING_PER_S = 3.0
PATH_SPACING_M = 0.25
# Speeds are planned for this share of the braking, so that the full stop is rarely needed.
COMFORT = 0.85


@dataclass(frozen=True)
class Setpoint:
    """In `odom`. The aim is the camera's yaw and upward pitch; its horizon is level."""

    state: Array
    heading_rad: float
    heading_rate: float
    aim_rad: tuple[float, float]

    @property
    def speed_mps(self) -> float:
        return float(np.linalg.norm(self.state[1]))

    def braked(self, duration_s: float, limits: Limits) -> "Setpoint":
        return replace(self, state=advance(self.state, np.zeros(3), duration_s, limits), heading_rate=0.0)


def advance(state: Array, target_velocity: Array, duration_s: float, limits: Limits) -> Array:
    return _advance(state, target_velocity, float(duration_s), float(limits.braking_mps2), float(limits.jerk_mps3))


def path_to_rest(state: Array, target_velocity: Array, follow_s: float, limits: Limits) -> Array:
    """Points along the way when the target is followed for `follow_s`, and a full stop comes after."""
    return _path_to_rest(state, target_velocity, float(follow_s), float(limits.braking_mps2), float(limits.jerk_mps3))


def time_to_rest_s(state: Array, limits: Limits) -> float:
    """No less than a full stop takes to come down to a creep."""
    speed_mps, acceleration = np.linalg.norm(state[1:], axis=1)
    turning_s = (acceleration + limits.braking_mps2) / limits.jerk_mps3
    return float((speed_mps + acceleration * turning_s / 2) / limits.braking_mps2 + turning_s + 1 / SETTLING_PER_S)


def speed_within(distance_m: float | Array, vehicle: Vehicle, later_s: float = 0.0) -> Any:
    """The speed from which a comfortable stop takes `distance_m`."""
    braking, lag_s = _comfortable(vehicle)
    return braking * (np.sqrt((lag_s + later_s) ** 2 + 2 * np.maximum(distance_m, 0) / braking) - lag_s - later_s)


def stop_within_m(speed_mps: float, vehicle: Vehicle) -> float:
    braking, lag_s = _comfortable(vehicle)
    return speed_mps * lag_s + speed_mps**2 / (2 * braking)


def _comfortable(vehicle: Vehicle) -> tuple[float, float]:
    """The braking, and the time lost before it."""
    limits = vehicle.limits
    lag_s = vehicle.delay_s + limits.braking_mps2 / (2 * limits.jerk_mps3) + 0.5 / SETTLING_PER_S
    return COMFORT * limits.braking_mps2, lag_s


@njit(cache=True)
def _advance(state: Array, target: Array, duration_s: float, max_acceleration: float, max_jerk: float) -> Array:
    state = state.copy()
    steps = math.ceil(duration_s / STEP_S)
    for _ in range(steps):
        dt = duration_s / steps
        error = target - state[1]
        gap = max(_length(error), 1e-12)
        # Ease off at half the jerk limit, so that the velocity arrives without overshoot.
        wanted = error / gap * min(max_acceleration, math.sqrt(max_jerk * gap), SETTLING_PER_S * gap)
        change = wanted - state[2]
        change *= min(1.0, max_jerk * dt / max(_length(change), 1e-12))
        for axis in range(3):
            state[0, axis] += dt * (state[1, axis] + dt * (state[2, axis] / 2 + change[axis] / 6))
            state[1, axis] += dt * (state[2, axis] + change[axis] / 2)
            state[2, axis] += change[axis]
    return state


@njit(cache=True)
def _path_to_rest(state: Array, target: Array, follow_s: float, max_acceleration: float, max_jerk: float) -> Array:
    points, time_s = [state[0]], 0.0
    while time_s < follow_s or not _at_rest(state):
        state = _advance(state, target * (time_s < follow_s), STEP_S, max_acceleration, max_jerk)
        time_s += STEP_S
        if _length(state[0] - points[-1]) >= PATH_SPACING_M:
            points.append(state[0])
    points.append(state[0])
    path = np.empty((len(points), 3))
    for index in range(len(points)):
        for axis in range(3):
            path[index, axis] = points[index][axis]
    return path


@njit(cache=True)
def _at_rest(state: Array) -> bool:
    return not (_length(state[1]) > REST_MPS or _length(state[2]) > SETTLING_PER_S * REST_MPS)


@njit(cache=True)
def _length(vector: Array) -> float:
    return math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)
