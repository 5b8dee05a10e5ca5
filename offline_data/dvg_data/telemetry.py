"""Metres and gravity for a reconstructed path, from the fixes in a DJI drone's subtitles."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from dvg_data.dataset import Trajectory
from dvg_data.subtitles import Cue
from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import enu_from_geodetic
from dvg_geometry.pose import rotation_from_wxyz

LEAST_SATELLITES, LEAST_FIXES = 8, 3
BEST_FIX_M, DEGREE_M = 0.3, 111_000  # how well a fix tells a change of place, at best
MOST_MISFIT = 3.0  # in the fixes' own errors
MOST_SCALE_ERROR, MOST_TILT_ERROR_DEG = 0.05, 3.0
LAG_S, GIMBAL_RAD = 0.3, np.radians(1.5)
BANK_RAD = {"steady": GIMBAL_RAD, "fpv": np.radians(20)}  # how far a clip's mean horizon may be from level

_NUMBER = r"\s*([-+]?\d+(?:\.\d+)?)"
_GPS = re.compile(rf"\bGPS\s*\({_NUMBER},{_NUMBER},\s*(\d+)\s*\)", re.IGNORECASE)
_LATITUDE, _LONGITUDE, _PITCH, *_HEIGHTS = (
    re.compile(label + _NUMBER, re.IGNORECASE)
    for label in (
        *(r"latitude\s*:", r"longt?itude\s*:", r"(?:gb_pitch\s*:|G\.PRY\s*\()"),
        *(r"rel_alt\s*:", r"altitude\s*:", r"BAROMETER\s*:", r"\bH\s"),
    )
)


@dataclass(frozen=True)
class Fixes:
    times_s: Array
    places: Array  # latitude and longitude in degrees, and height in metres
    pitches_rad: Array  # of the gimbal; NaN where it is not told
    error_m: float  # of each, by the digits that it is written with


@dataclass(frozen=True)
class Placing:
    """Takes a path into metres and, if `upright`, into east, north and up."""

    scale: float
    rotation: Rotation
    upright: bool


def read_fixes(cues: list[Cue]) -> Fixes:
    """A fix that is repeated for each frame counts once, when it was new."""
    rows: list[tuple[float, ...]] = []
    digits = 0
    for cue in cues:
        if gps := _GPS.search(cue.text):
            place = (gps[2], gps[1]) if int(gps[3]) >= LEAST_SATELLITES else ("", "")
        else:
            place = _first(cue.text, _LATITUDE), _first(cue.text, _LONGITUDE)
        if not all((*place, height := _first(cue.text, *_HEIGHTS))):
            continue
        latitude, longitude = map(float, place)
        is_new = not rows or (latitude, longitude) != rows[-1][1:3] or cue.start_s - rows[-1][0] > 0.95
        if is_new and (latitude or longitude) and abs(latitude) < 90 and abs(longitude) <= 180:
            rows.append((cue.start_s, latitude, longitude, float(height), float(_first(cue.text, _PITCH) or "nan")))
            digits = max(digits, *(len(text.partition(".")[2].rstrip("0")) for text in place))
    table = np.reshape(rows, (-1, 5))
    return Fixes(table[:, 0], table[:, 1:4], np.radians(table[:, 4]), max(DEGREE_M / 10**digits / 12**0.5, BEST_FIX_M))


def place(track: Trajectory, cues: list[Cue], style: str) -> Placing:
    """The error says why the fixes are too poor."""
    fixes = read_fixes([cue for cue in cues if track.times_s[0] - 2 <= cue.start_s <= track.times_s[-1] + 2])
    within = (track.times_s[0] - 0.1 <= fixes.times_s) & (fixes.times_s <= track.times_s[-1] + 0.1)
    if within.sum() < LEAST_FIXES:
        raise DvgError(f"the telemetry has fewer than {LEAST_FIXES} satellite fixes with heights during the clip")
    times_s, pitches_rad = fixes.times_s[within], fixes.pitches_rad[within]
    fixed = np.array([enu_from_geodetic(each, fixes.places[0]) for each in fixes.places[within]])
    fixed -= fixed.mean(axis=0)
    path = make_interp_spline(track.times_s, track.poses[:, :3], k=1)
    axes = make_interp_spline(track.times_s, rotation_from_wxyz(track.poses[:, 3:]).as_matrix(), k=1)(times_s)
    # Errors of fixes hang together for a second or so: more of them in that time tell no more.
    weight = min((np.ptp(times_s) + 1) / len(times_s), 1) ** 0.5

    def errors(unknowns: Array, errors_m: Array) -> Array:
        """Of the fixes, and of what a straight path leaves open: a level horizon, and the gimbal's pitch."""
        rotation, moved = (Rotation.from_rotvec(unknowns[:3]) * guess).as_matrix(), path(times_s + unknowns[4])
        misses = np.exp(unknowns[3]) * (moved - moved.mean(axis=0)) @ rotation.T - fixed
        rises = rotation[2] @ axes  # of the camera's right, down and forward
        tilt = np.nan_to_num((rises[:, 2] - np.sin(pitches_rad)).mean()) / GIMBAL_RAD
        return np.append(weight * misses / errors_m, [rises[:, 0].mean() / BANK_RAD[style], tilt, unknowns[4] / LAG_S])

    errors_m = np.array([fixes.error_m, fixes.error_m, BEST_FIX_M])
    moved = path(times_s) - path(times_s).mean(axis=0)
    scale = max(float(np.linalg.norm(fixed)), 1e-3) / np.linalg.norm(moved)
    upward = -(axes[:, :, 1] + 0.5 * axes[:, :, 2]).mean(axis=0)  # roughly, in a camera that looks ahead or down
    hint_m = 0.1 * scale * float(np.linalg.norm(moved))
    guess = Rotation.align_vectors(
        np.vstack([fixed, np.array([0, 0, hint_m])]), np.vstack([scale * moved, hint_m * upward])
    )[0]
    fit = least_squares(errors, [0, 0, 0, np.log(scale), 0], args=(errors_m,))

    misfit = float(np.sqrt(np.mean(fit.fun[:-3] ** 2)) / weight)
    spread = max(misfit, 1) * np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac + 1e-9 * np.eye(5))))
    if spread[3] > MOST_SCALE_ERROR:
        span_m = np.linalg.norm(np.ptp(fixed, axis=0))
        raise DvgError(
            f"the fixes span {span_m:.1f} m, too little for errors of {max(misfit, 1) * fixes.error_m:.1f} m"
        )
    if misfit > MOST_MISFIT and misfit * fixes.error_m > 0.02 * np.linalg.norm(np.ptp(fixed, axis=0)):
        raise DvgError(f"the fixes lie {misfit * fixes.error_m:.1f} m off the reconstructed path")
    is_upright = bool(np.degrees(spread[:2].max()) < MOST_TILT_ERROR_DEG and np.abs(fit.fun[-3:-1]).max() < MOST_MISFIT)
    return Placing(float(np.exp(fit.x[3])), Rotation.from_rotvec(fit.x[:3]) * guess, is_upright)


def _first(text: str, *patterns: re.Pattern[str]) -> str:
    return next((found[1] for pattern in patterns if (found := pattern.search(text))), "")
