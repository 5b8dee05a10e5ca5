"""The fits. A multirotor's level acceleration is its tilted thrust, less drag times velocity, plus the wind's push."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_erosion, gaussian_filter1d
from scipy.optimize import minimize
from scipy.signal import lfilter

from dvg.calibration.logs import Flight
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError

STEP_S, SMOOTHING_S, MAX_GAP_S = 0.01, 0.25, 0.3
GRAVITY_MPS2 = 9.81
MIN_DURATION_S, MIN_SPEED_SPREAD_MPS, MIN_BRAKING_MPS2 = 8.0, 1.0, 1.0
MAX_RESIDUAL_SHARE = 0.5
BRAKING_SHARE = 0.8  # of what was shown: the rest is left to PX4, for correcting errors
PIPELINE_S = 0.05  # from the guard's decision to PX4's controller
MAX_LAG_S = 0.9
_HOW = "fly 30 s or more in Position mode: speed up to 4 m/s or more and let go of the stick, both ways, several times"


@dataclass(frozen=True)
class Fit:
    drag_per_s: float
    braking_mps2: float
    delay_s: float
    shown_braking_mps2: float
    top_speed_mps: float
    residual_mps2: float


def fit(flight: Flight) -> Fit:
    (velocity, axis, asked), usable = _resampled(flight)
    acceleration = np.gradient(_smoothed(velocity), STEP_S, axis=0)[usable]
    tilt, asked_tilt = (each[:, :2] / np.maximum(each[:, 2:], 0.2) for each in (axis, asked))
    slope, velocity = _smoothed(tilt)[usable], _smoothed(velocity)[usable]
    level, speeds_mps = velocity[:, :2], np.linalg.norm(velocity[:, :2], axis=1)
    if np.linalg.norm(level.std(axis=0)) < MIN_SPEED_SPREAD_MPS:
        raise DvgError(f"the vehicle's speed hardly changes in this flight; {_HOW}")

    # The wind is taken to be steady, so subtracting the means takes it out.
    unexplained = slope * (GRAVITY_MPS2 + acceleration[:, 2:]) - acceleration[:, :2]
    dragged = level - slope * velocity[:, 2:]
    unexplained, dragged = unexplained - unexplained.mean(axis=0), dragged - dragged.mean(axis=0)
    drag_per_s = float((unexplained * dragged).sum() / (dragged**2).sum())
    residual_mps2 = _rms(unexplained - drag_per_s * dragged)
    if residual_mps2 > MAX_RESIDUAL_SHARE * _rms(acceleration[:, :2]) or not -0.05 < drag_per_s <= 2:
        raise DvgError(f"the vehicle's tilt does not explain its motion, as in gusts or with a poor estimate; {_HOW}")

    slowing = -(acceleration[:, :2] * level).sum(axis=1) / np.maximum(speeds_mps, 1e-9)
    shown_mps2 = float(slowing[speeds_mps > 0.5].max())
    if shown_mps2 < MIN_BRAKING_MPS2:
        raise DvgError(f"the vehicle never brakes firmly in this flight; {_HOW}")
    lags = minimize(
        lambda lags_s: _rms((_lagged(asked_tilt, lags_s) - tilt)[usable]),
        (0.2, 0.05),
        method="Nelder-Mead",
        bounds=[(0, MAX_LAG_S)] * 2,
    )
    return Fit(
        drag_per_s=round(max(drag_per_s, 0.0), 2),
        braking_mps2=min(math.floor(10 * BRAKING_SHARE * shown_mps2) / 10, 10.0),
        delay_s=math.ceil(100 * (lags.x.sum() + PIPELINE_S)) / 100,
        shown_braking_mps2=shown_mps2,
        top_speed_mps=float(speeds_mps.max()),
        residual_mps2=residual_mps2,
    )


def _resampled(flight: Flight) -> tuple[list[Array], Array]:
    """On one even clock, with the times that are in flight and clear of any gap or jump."""
    series = [rows[np.isfinite(rows).all(axis=1)] for rows in (flight.velocity, flight.thrust_axis, flight.asked_axis)]
    series = [rows[np.unique(rows[:, 0], return_index=True)[1]] for rows in series]
    spans = [(rows[0, 0], rows[-1, 0]) if len(rows) else (0, 0) for rows in series]
    began_s, ended_s = max(span[0] for span in spans), min(span[1] for span in spans)
    if not MIN_DURATION_S < ended_s - began_s < 36_000:
        raise DvgError(
            f"this flight has {max(ended_s - began_s, 0):.0f} s of velocity, attitude and its target; {_HOW}"
        )
    times_s = np.arange(began_s, ended_s, STEP_S)
    even = [np.column_stack([np.interp(times_s, rows[:, 0], column) for column in rows.T[1:]]) for rows in series]
    usable = np.linalg.norm(np.gradient(even[0], STEP_S, axis=0), axis=1) < 2 * GRAVITY_MPS2
    for rows in series:
        usable &= np.diff(rows[:, 0])[np.searchsorted(rows[:, 0], times_s, "right") - 1] < MAX_GAP_S
    # A vehicle that stands on a slope is tilted too.
    usable &= _smoothed(np.linalg.norm(even[0], axis=1)) > 0.15
    usable = binary_erosion(usable, iterations=round(2 * SMOOTHING_S / STEP_S))
    if usable.sum() * STEP_S < MIN_DURATION_S:
        raise DvgError(f"the vehicle moves for only {usable.sum() * STEP_S:.0f} s of this flight; {_HOW}")
    return even, usable


def _smoothed(values: Array) -> Array:
    return gaussian_filter1d(values, SMOOTHING_S / STEP_S, axis=0, mode="nearest")


def _lagged(values: Array, lags_s: Array) -> Array:
    """Through first-order lags in series, which delay a slow change by their sum."""
    for kept in lags_s / (lags_s + STEP_S):
        values = lfilter([1 - kept], [1, -kept], values - values[0], axis=0) + values[0]
    return values


def _rms(vectors: Array) -> float:
    return math.sqrt((vectors**2).sum(axis=1).mean())
