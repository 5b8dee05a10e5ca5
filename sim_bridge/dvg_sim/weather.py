"""What a real flight adds to an ideal one: gusts, and an estimate that drifts."""

import math

import numpy as np

from dvg_geometry.arrays import Array

# For each axis: the standard deviation, and the time over which it changes.
GUST_MPS2, GUST_S = (0.3, 0.3, 0.2), 2.0
DRIFT_M, DRIFT_S = (0.75, 0.75, 0.5), 12.0


class Wander:
    """Smooth noise of a steady size, which starts at zero: white noise through two lags."""

    def __init__(self, rng: np.random.Generator, size: tuple[float, float, float], time_s: float) -> None:
        self.value: Array = np.zeros(3)
        self._rng, self._lag_s, self._size = rng, time_s / 2, math.sqrt(2) * np.array(size)
        self._rough = self._size * rng.standard_normal(3)

    def step(self, dt: float) -> Array:
        kept = math.exp(-dt / self._lag_s)
        self._rough = kept * self._rough + math.sqrt(1 - kept**2) * self._size * self._rng.standard_normal(3)
        self.value = kept * self.value + (1 - kept) * self._rough
        return self.value
