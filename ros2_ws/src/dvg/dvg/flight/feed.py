"""A stream of stamped samples: whether it is fresh, and which sample to use."""

import math
from collections import deque
from enum import Enum
from typing import Generic, TypeVar

MAX_SENSOR_AGE_S = 0.3
MAX_STAMP_LEAD_S = 0.02
RATE_SAMPLES = 6

Sample = TypeVar("Sample")


class Lapse(Enum):
    SILENT = "silent"
    LATE = "late"
    FUTURE = "future"


class Feed(Generic[Sample]):
    """Fresh while samples keep coming, each newer than the last and neither too old nor from the future."""

    def __init__(self, max_gap_s: float, max_age_s: float = MAX_SENSOR_AGE_S) -> None:
        self._max_gap_s, self._max_age_s = max_gap_s, max_age_s
        self._arrivals_s: deque[float] = deque(maxlen=RATE_SAMPLES)
        self._waiting: deque[tuple[float, Sample]] = deque(maxlen=8)
        self._stamp_s = self._refused_s = -math.inf
        self.age_s = 0.0  # of the last sample offered, when it came

    def offer(self, now_s: float, stamp_s: float, sample: Sample) -> bool:
        self.age_s = now_s - stamp_s
        if not (-MAX_STAMP_LEAD_S <= self.age_s <= self._max_age_s and stamp_s > self._stamp_s):
            self._refused_s = now_s
            return False
        self._stamp_s, self._refused_s = stamp_s, -math.inf
        self._arrivals_s.append(now_s)
        self._waiting.append((stamp_s, sample))
        return True

    def take(self, until_s: float = math.inf) -> tuple[float, Sample] | None:
        """The newest sample up to a time, with its stamp. Each is given once, and older ones are dropped."""
        newest = None
        while self._waiting and self._waiting[0][0] <= until_s:
            newest = self._waiting.popleft()
        return newest

    def newest_stamp_s(self, until_s: float) -> float | None:
        """Of the sample that `take` would give."""
        return max((stamp_s for stamp_s, _ in self._waiting if stamp_s <= until_s), default=None)

    def lapse(self, now_s: float) -> Lapse | None:
        if now_s - self._stamp_s <= self._max_age_s and now_s - self._arrivals_s[-1] <= self._max_gap_s:
            return None
        if now_s - self._refused_s > 1.0:
            return Lapse.SILENT
        return Lapse.FUTURE if self.age_s < -MAX_STAMP_LEAD_S else Lapse.LATE

    @property
    def rate_hz(self) -> float:
        """Zero until there are enough samples to tell."""
        if len(self._arrivals_s) < RATE_SAMPLES:
            return 0.0
        return (RATE_SAMPLES - 1) / max(self._arrivals_s[-1] - self._arrivals_s[0], 1e-3)
