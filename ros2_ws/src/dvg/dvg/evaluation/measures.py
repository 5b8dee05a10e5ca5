"""What is measured of one flight."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dvg.evaluation.loop import Sample
from dvg.flight.guard import RATE_HZ
from dvg.flight.reason import Reason
from dvg_geometry.arrays import Array
from dvg_sim import CRASH_CLEARANCE_M


def measure(
    clearance_at: Callable[[Array], float], flight: Iterator[Sample], ground_at: Callable[[Array], Array] | None = None
) -> dict[str, Any]:
    """Follows the flight from its first sample, which is its start, to its end or to a crash."""
    start, samples, clearance_m = next(flight), [], np.inf
    for sample in flight:
        samples.append(sample)
        clearance_m = min(clearance_m, clearance_at(sample.position))
        if clearance_m < CRASH_CLEARANCE_M:
            break
    path = np.array([sample.position for sample in (start, *samples)])
    steps, asked = np.diff(path, axis=0), np.array([sample.asked_velocity for sample in samples]) / RATE_HZ
    asked_m, speeds_mps = np.linalg.norm(asked, axis=1), np.linalg.norm(steps, axis=1) * RATE_HZ
    along_m = (steps * asked).sum(axis=1) / np.maximum(asked_m, 1e-9)
    row = {
        "crashed": bool(clearance_m < CRASH_CLEARANCE_M),
        "min_clearance_m": float(clearance_m),
        "duration_s": len(samples) / RATE_HZ,
        "speed_mps": float(speeds_mps.mean()),
        "cruise_mps": float(speeds_mps[len(samples) // 2 :].mean()),
        "progress": float(along_m.sum() / max(asked_m.sum(), 1e-9)),
        "guarded_share": float(np.mean([sample.reason is not Reason.NONE for sample in samples])),
    }
    if ground_at:
        row["height_m"] = float((path[:, 2] - ground_at(path[:, :2])).mean())
    return row | _of_setpoints(samples)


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
        "emergencies": int((np.diff([False, *urgent], n=1).nonzero()[0].size + 1) // 2),
        "strayed": any(verdict.reason is Reason.TRACKING_ERROR for verdict in verdicts),
    }
