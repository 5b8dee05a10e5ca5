"""A first-order lag."""

import math

from dvg_geometry.arrays import Array


def lagged(value: Array, target: Array, duration_s: float, lag_s: float) -> Array:
    """Where `value` is after following `target` for a while, with a time constant of `lag_s`."""
    return value - (target - value) * math.expm1(-duration_s / lag_s)
