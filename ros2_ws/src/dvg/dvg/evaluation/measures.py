"""What is measured of one flight."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dvg.evaluation.loop import Sample
from dvg.flight.guard import RATE_HZ
from dvg.flight.reason import Reason
from dvg_geometry.arrays import Array
from dvg_model.runtime.description import MOTION_RATE_HZ
from dvg_sim import CRASH_CLEARANCE_M

FINE_M = 0.02  # between the samples of a step that comes close to a surface


class Tally:
    """Follows a flight from its first sample, which is its start, to its end or to a crash."""

    def __init__(self, clearance_at: Callable[[Array], float]) -> None:
        self.samples: list[Sample] = []
        self._clearance_at, self._least_m, self._last_m = clearance_at, math.inf, math.inf

    @property
    def crashed(self) -> bool:
        return self._least_m < CRASH_CLEARANCE_M

    def add(self, sample: Sample) -> None:
        if self.crashed:
            return
        before_m, self._last_m = self._last_m, float(self._clearance_at(sample.position))
        self._least_m = min(self._least_m, self._last_m)
        if self.samples:
            step_m = math.dist(self.samples[-1].position, sample.position)
            if (before_m + self._last_m - step_m) / 2 < CRASH_CLEARANCE_M:  # something may lie between the two
                between = np.linspace(self.samples[-1].position, sample.position, 2 + int(step_m / FINE_M))
                self._least_m = float(min(self._least_m, *map(self._clearance_at, between)))
        self.samples.append(sample)

    def row(self) -> dict[str, Any]:
        samples, path = self.samples[1:], np.array([sample.position for sample in self.samples])
        steps, asked = np.diff(path, axis=0), np.array([sample.asked_velocity for sample in samples]) / RATE_HZ
        asked_m, speeds_mps = np.linalg.norm(asked, axis=1), np.linalg.norm(steps, axis=1) * RATE_HZ
        along_m = (steps * asked).sum(axis=1) / np.maximum(asked_m, 1e-9)
        jerks_mps3 = np.diff(path[:: RATE_HZ // MOTION_RATE_HZ], n=3, axis=0) * MOTION_RATE_HZ**3
        guarded = [sample.reason is not Reason.NONE for sample in samples]
        return {
            "crashed": self.crashed,
            "min_clearance_m": self._least_m,
            "duration_s": len(samples) / RATE_HZ,
            "speed_mps": float(speeds_mps.mean()),
            "cruise_mps": float(speeds_mps[len(samples) // 2 :].mean()),
            "progress": float(along_m.sum() / max(asked_m.sum(), 1e-9)),
            "rms_jerk_mps3": math.sqrt(np.square(jerks_mps3).sum() / max(len(jerks_mps3), 1)),
            "guarded_share": float(np.mean(guarded)),
            "interventions": _stretches(guarded),
            **_of_setpoints(samples),
        }


def measure(
    clearance_at: Callable[[Array], float], flight: Iterator[Sample], ground_at: Callable[[Array], Array] | None = None
) -> dict[str, Any]:
    tally = Tally(clearance_at)
    for sample in flight:
        tally.add(sample)
        if tally.crashed:
            break
    path = np.array([sample.position for sample in tally.samples])
    return tally.row() | ({"height_m": float((path[:, 2] - ground_at(path[:, :2])).mean())} if ground_at else {})


def interval(count: int, trials: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of a share."""
    from scipy.stats import binomtest

    low, high = binomtest(count, trials).proportion_ci()
    return float(low), float(high)


def _stretches(flags: list[bool]) -> int:
    return int(np.count_nonzero(np.diff([False, *flags])) + 1) // 2


def _of_setpoints(samples: list[Sample]) -> dict[str, Any]:
    """A hard stop loses half of the highest speed so far. An emergency is a stretch in which no command passed."""
    verdicts = [sample.verdict for sample in samples if sample.verdict]
    if len(verdicts) < 2:
        return {"max_jerk_mps3": 0.0, "hard_stop": False, "emergencies": 0, "strayed": False}
    _, velocities, accelerations = np.array([verdict.setpoint.state for verdict in verdicts]).transpose(1, 0, 2)
    speeds_mps = np.linalg.norm(velocities, axis=1)
    highest_mps, urgent = np.maximum.accumulate(speeds_mps), [verdict.is_emergency for verdict in verdicts]
    return {
        "max_jerk_mps3": round(float(np.linalg.norm(np.diff(accelerations, axis=0), axis=1).max()) * RATE_HZ, 6),
        "hard_stop": bool(((speeds_mps < highest_mps / 2) & (highest_mps > 1)).any()),
        "emergencies": _stretches(urgent),
        "strayed": any(verdict.reason is Reason.TRACKING_ERROR for verdict in verdicts),
    }
