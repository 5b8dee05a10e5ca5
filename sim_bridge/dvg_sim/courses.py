"""Seeded obstacle courses. Each has a clear start above the origin."""

import math
from collections.abc import Callable

import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.course import Course

RADIUS_M = 70.0
POLE_RADIUS_M = 0.1

Shapes = tuple[list[tuple[float, ...]], list[tuple[float, ...]]]  # capsules and boxes


def make_course(kind: str, rng: np.random.Generator, start: Array, clear_m: float) -> Course:
    """Whatever would come within `clear_m` of the start is left out."""
    capsules, boxes = COURSES[kind](rng)
    nothing = np.empty((0, 7))
    return Course(
        np.array([shape for shape in capsules if Course(np.array(shape), nothing).nearest(start)[0] > clear_m]),
        np.array([shape for shape in boxes if Course(nothing, np.array(shape)).nearest(start)[0] > clear_m]),
    )


def _places(rng: np.random.Generator, spacing_m: float) -> Array:
    return rng.uniform(-RADIUS_M, RADIUS_M, (round((2 * RADIUS_M / spacing_m) ** 2), 2))


def _forest(rng: np.random.Generator) -> Shapes:
    """Leaning trunks, with branches and crowns."""
    capsules: list[tuple[float, ...]] = []
    for x, y in _places(rng, rng.uniform(7, 11)):
        height, (lean_x, lean_y) = rng.uniform(8, 16), rng.normal(0, 0.5, 2)
        top = x + lean_x, y + lean_y, height
        capsules += [(x, y, 0, *top, rng.uniform(POLE_RADIUS_M, 0.4)), (*top, *top, rng.uniform(1.2, 2.8))]
        share, turn, length = rng.uniform(0.25, 0.7), rng.uniform(0, math.tau), rng.uniform(1.5, 3)
        fork = x + share * lean_x, y + share * lean_y, share * height
        tip = fork[0] + length * math.cos(turn), fork[1] + length * math.sin(turn), fork[2] + rng.uniform(0, 1.5)
        capsules.append((*fork, *tip, POLE_RADIUS_M))
    return capsules, []


def _poles(rng: np.random.Generator) -> Shapes:
    """Poles as thin as the shipped vehicles must see, some with a bar across to another."""
    capsules: list[tuple[float, ...]] = []
    for x, y in _places(rng, rng.uniform(6, 12)):
        height = rng.uniform(6, 20)
        capsules.append((x, y, 0, x, y, height, POLE_RADIUS_M))
        if rng.random() < 0.2:
            (far_x, far_y), bar = np.add((x, y), rng.uniform(-7, 7, 2)), rng.uniform(3, 6)
            capsules += [
                (far_x, far_y, 0, far_x, far_y, bar, POLE_RADIUS_M),
                (x, y, bar, far_x, far_y, bar, POLE_RADIUS_M),
            ]
    return capsules, []


def _overhangs(rng: np.random.Generator) -> Shapes:
    """Roofs and bridges on one pier, at heights that can and cannot be flown under."""
    boxes: list[tuple[float, ...]] = []
    for x, y in _places(rng, 17):
        length, width, under, yaw = rng.uniform(4, 10), rng.uniform(1.5, 6), rng.uniform(3, 9), rng.uniform(0, math.tau)
        thick = rng.uniform(POLE_RADIUS_M, 0.6)
        boxes.append((x, y, under + thick, length, width, thick, yaw))
        boxes.append((x + length * math.cos(yaw), y + length * math.sin(yaw), under / 2, 0.4, width, under / 2, yaw))
    return [], boxes


def _dead_ends(rng: np.random.Generator) -> Shapes:
    """Pockets of three walls, some with a roof, that open towards the start."""
    boxes: list[tuple[float, ...]] = []
    for x, y in _places(rng, 22):
        deep, wide, high = rng.uniform(4, 9), rng.uniform(2, 5), rng.uniform(3.5, 8)
        yaw = math.atan2(y, x) + rng.normal(0, 0.4)
        cos, sin = math.cos(yaw), math.sin(yaw)
        boxes.append((x + deep * cos, y + deep * sin, high, 0.15, wide, high, yaw))
        boxes += [(x - side * wide * sin, y + side * wide * cos, high, deep, 0.15, high, yaw) for side in (-1, 1)]
        if rng.random() < 0.4:
            boxes.append((x, y, 2 * high, deep, wide, 0.15, yaw))
    return [], boxes


COURSES: dict[str, Callable[[np.random.Generator], Shapes]] = {
    "forest": _forest,
    "poles": _poles,
    "overhangs": _overhangs,
    "dead ends": _dead_ends,
    "open": lambda _: ([], []),
}
