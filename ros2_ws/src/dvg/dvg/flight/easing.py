"""What keeps a shot's changes from showing."""

import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_geometry.lag import lagged

EASE_S = 2.0
SETTLE_S = 1.1  # the lag from the planner to the vehicle, which the end of a shot allows for


class Fade:
    """From 0 to 1 while it is on, and back twice as fast."""

    def __init__(self) -> None:
        self._on_s = 0.0

    def share(self, dt: float, on: bool, remaining_s: float = np.inf) -> float:
        self._on_s = min(max(self._on_s + (dt if on else -2 * dt), 0), EASE_S)
        share = max(min(self._on_s, remaining_s - SETTLE_S) / EASE_S, 0)
        return share * share * (3 - 2 * share)


class Eased:
    """Follows a step in about `ease_s`, with no step in its own rate."""

    def __init__(self, value: ArrayLike, ease_s: float = EASE_S) -> None:
        self._lag_s = ease_s / 5
        self._between = self.value = np.array(value, dtype=float)

    def follow(self, target: ArrayLike, dt: float) -> Array:
        self._between = lagged(self._between, np.asarray(target), dt, self._lag_s)
        self.value = lagged(self.value, self._between, dt, self._lag_s)
        return self.value


class Patience:
    """Runs out when what is left of a job has not shrunk for a while."""

    LIMIT_S = 20.0

    def __init__(self) -> None:
        self._least, self._waited_s = np.inf, 0.0

    def has_run_out(self, left: float, dt: float) -> bool:
        self._waited_s += dt
        if left < self._least - 0.2:
            self._least, self._waited_s = left, 0.0
        return self._waited_s > self.LIMIT_S
