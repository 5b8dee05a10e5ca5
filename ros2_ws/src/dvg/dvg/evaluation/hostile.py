"""Pilots that try to crash, or do not look where they are going."""

import math
from collections.abc import Callable

import numpy as np

from dvg.flight.guard import Command
from dvg_geometry.arrays import Array
from dvg_sim.course import Course

ROAM_M, CEILING_M = 45.0, 12.0  # beyond these they turn back, to stay among the obstacles
SPEEDS_MPS = 2.0, 12.0

Steer = Callable[[float, Array], Command | None]  # from the time and the true position


def along(azimuth_rad: float, speed_mps: float, elevation_rad: float = 0.0, pan_rad_per_s: float = 0.0) -> Command:
    level = speed_mps * math.cos(elevation_rad)
    velocity = np.array(
        [level * math.cos(azimuth_rad), level * math.sin(azimuth_rad), speed_mps * math.sin(elevation_rad)]
    )
    return Command(velocity, np.array([0, 0, pan_rad_per_s]))


def _in_legs(rng: np.random.Generator, seconds: tuple[float, float], next_leg: Callable[[Array], Steer]) -> Steer:
    until_s, leg = 0.0, None

    def steer(now_s: float, position: Array) -> Command | None:
        nonlocal until_s, leg
        if leg is None or now_s >= until_s:
            until_s, leg = now_s + rng.uniform(*seconds), next_leg(position)
        return leg(now_s, position)

    return steer


def _dash(rng: np.random.Generator, position: Array) -> Steer:
    astray = math.hypot(position[0], position[1]) > ROAM_M
    azimuth_rad = math.atan2(-position[1], -position[0]) + rng.uniform(-1, 1) * (0.7 if astray else math.pi)
    elevation_rad = rng.choice([-math.pi / 2, math.pi / 2]) if rng.random() < 0.2 else rng.normal(0, 0.25)
    command = along(
        azimuth_rad, rng.uniform(*SPEEDS_MPS), -abs(elevation_rad) if position[2] > CEILING_M else elevation_rad
    )
    return lambda _now_s, _position: command


def at_random(rng: np.random.Generator, _course: Course, _yaw_rad: float) -> Steer:
    return _in_legs(rng, (1, 4), lambda position: _dash(rng, position))


def at_nearest(rng: np.random.Generator, course: Course, _yaw_rad: float) -> Steer:
    """It sometimes dashes off, to take a run at another."""

    def next_leg(position: Array) -> Steer:
        if rng.random() < 0.3:
            return _dash(rng, position)
        speed_mps = rng.uniform(*SPEEDS_MPS)
        return lambda _now_s, position: Command(speed_mps * course.nearest(position)[1], np.zeros(3))

    return _in_legs(rng, (3, 8), next_leg)


def orbit(rng: np.random.Generator, _course: Course, yaw_rad: float) -> Steer:
    """Sideways, with the camera on the middle."""
    speed_mps, side = rng.uniform(3, 8), rng.choice([-1, 1])
    rate = side * speed_mps / rng.uniform(8, 25)
    return lambda now_s, _position: along(yaw_rad - side * math.pi / 2 + rate * now_s, speed_mps, pan_rad_per_s=rate)


def reverse(rng: np.random.Generator, _course: Course, yaw_rad: float) -> Steer:
    """Backward at first, and then to and fro."""

    def next_leg(_position: Array) -> Steer:
        nonlocal yaw_rad
        yaw_rad += math.pi + rng.normal(0, 0.3)
        command = along(yaw_rad, rng.uniform(*SPEEDS_MPS))
        return lambda _now_s, _position: command

    return _in_legs(rng, (3, 8), next_leg)


HOSTILE = {"nearest": at_nearest, "random": at_random, "orbit": orbit, "reverse": reverse}
