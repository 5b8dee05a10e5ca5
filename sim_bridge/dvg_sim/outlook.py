"""What the expert makes of the view from one pose, whatever its style and taste."""

import math

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles
from dvg_geometry.pose import Pose
from dvg_sim.survey import Survey

# Each way on turns for a while and then goes straight. A climb goes on, and a descent levels off.
CURVATURES = np.linspace(-0.1, 0.1, 21)  # radians to the left for each metre
SLOPES_RAD = np.linspace(-0.3, 1.0, 14)
STRAIGHT_ON = len(CURVATURES) // 2, int(np.abs(SLOPES_RAD).argmin())
TURNING_M, DESCENDING_M = 10.0, 12.0
SIDESTEP_M = 7.5  # times its curvature, the bearing of the straight line that a way is most like
BERTH_M, HEADROOM_M = 5.5, 3.0  # nothing that lies further to the side, or below, is a risk
ORBIT_RADIUS_M, ORBIT_HEIGHT_M = 45.0, 28.0  # from higher up, an orbit is wider in proportion

_STEP_M = 1.2
_ALONG_M = _STEP_M * np.arange(1, 41)
_HEED = np.exp(-_ALONG_M / 16) / np.exp(-_ALONG_M / 16).sum()
_BEARINGS_RAD, _RANGES_M = np.meshgrid(np.linspace(-0.56, 0.56, 15), np.linspace(10, 95, 18), indexing="ij")

OUTLOOK = np.dtype(
    [
        ("risk", "f4", (len(CURVATURES), len(SLOPES_RAD))),  # of each way on: from 0 to 1, for a crash at once
        ("side_risk", "f4", 2),  # of an orbit to the right, and to the left
        ("lure", "f4", len(CURVATURES)),  # how well each way follows a river, a street or a gap
        ("tilt_rad", "f4", 2),  # the camera's pitch and roll
        ("height_m", "f4"),  # above the ground just ahead
        ("over_clutter_m", "f4"),  # above the lamps, bushes and the like that stand there
        ("over_near_m", "f4"),  # above the highest thing that is near and in view
        ("crest_rad", "f4"),  # the slope that skims whatever lies straight ahead
        ("subject", "f4", 4),  # its bearing, elevation and range; and the radius of an orbit
    ]
)


def _ways() -> Array:
    """(curvatures, slopes, steps, 3): ahead, left and up."""
    heading = CURVATURES[:, None, None] * np.minimum(_ALONG_M - _STEP_M / 2, TURNING_M)
    slope = np.where((SLOPES_RAD[:, None] < 0) & (_ALONG_M > DESCENDING_M), 0, SLOPES_RAD[:, None])
    steps = np.broadcast_arrays(np.cos(slope) * np.cos(heading), np.cos(slope) * np.sin(heading), np.sin(slope))
    return _STEP_M * np.stack(steps, axis=-1).cumsum(axis=2)


_WAYS = _ways()
_ROUND_RAD = np.outer((-1, 1), _ALONG_M / ORBIT_RADIUS_M)
_ORBITS = ORBIT_RADIUS_M * np.stack([1 - np.cos(_ROUND_RAD), np.sin(_ROUND_RAD), 0 * _ROUND_RAD], axis=-1)
_VIEW = _RANGES_M[..., None] * np.stack([np.cos(_BEARINGS_RAD), np.sin(_BEARINGS_RAD)], axis=-1)


def look_out(survey: Survey, camera: Pose) -> Array:
    """One OUTLOOK."""
    yaw_rad, *tilt_rad = camera_angles(camera.rotation)
    turn = np.array([[math.cos(yaw_rad), math.sin(yaw_rad), 0], [-math.sin(yaw_rad), math.cos(yaw_rad), 0], [0, 0, 1]])
    ways, z, outlook = camera.position + _WAYS @ turn, camera.position[2], np.zeros((), OUTLOOK)
    paths = np.concatenate([ways.reshape(-1, len(_ALONG_M), 3), camera.position + _ORBITS @ turn])
    risks = _dangers(paths, *survey.roofs) @ _HEED
    outlook["risk"], outlook["side_risk"], outlook["tilt_rad"] = (
        risks[:-2].reshape(ways.shape[:2]),
        risks[-2:],
        tilt_rad,
    )
    outlook["lure"] = survey.lure(ways[:, STRAIGHT_ON[1], 6::3, :2]).mean(axis=1)

    ahead = ways[STRAIGHT_ON][3:20:4, :2]
    outlook["height_m"], outlook["over_clutter_m"] = (
        z - survey.ground_m(ahead).mean(),
        z - survey.clutter_m(ahead).max(),
    )
    view = _VIEW @ turn[:2, :2]
    roof_m, middle = survey.roof_m(camera.position[:2] + view), len(view) // 2
    outlook["over_near_m"] = z - roof_m[_RANGES_M <= 30].max()
    outlook["crest_rad"] = np.arctan2(roof_m[middle] + 2 * HEADROOM_M - z, _RANGES_M[middle]).max()

    # The subject is what stands out most, near the middle of the picture.
    wider = max(outlook["height_m"].item() / ORBIT_HEIGHT_M, 1.0)
    places = camera.position[:2] + wider * view
    stature_m = survey.stature_m(places).clip(0, 30)
    appeal = np.exp(stature_m / 3 - (_BEARINGS_RAD / 0.3) ** 2 - ((_RANGES_M - 55) / 20) ** 2)
    bearing_rad, range_m, middle_m = (
        np.average(each, weights=appeal)
        for each in (_BEARINGS_RAD, wider * _RANGES_M, survey.roof_m(places) - stature_m / 3)
    )
    outlook["subject"] = bearing_rad, math.atan2(middle_m - z, range_m), range_m, wider * ORBIT_RADIUS_M
    return outlook


def risk_beyond(distance_m: Array) -> Array:
    """That of a way which is blocked from there on."""
    return np.interp(distance_m, _ALONG_M, 1 - _HEED.cumsum())


@njit(cache=True)
def _dangers(paths: Array, roofs_m: Array, corner: Array, cell_m: float) -> Array:
    """From 0, with a full berth, to 1 at a surface and behind it. A path that starts under a roof may leave it."""
    dangers = np.ones(paths.shape[:2])
    for path in range(len(paths)):
        outside = False
        for step in range(paths.shape[1]):
            x, y, z = paths[path, step]
            row = min(max(round((y - corner[1]) / cell_m), 0), len(roofs_m) - 1)
            column = min(max(round((x - corner[0]) / cell_m), 0), len(roofs_m) - 1)
            room = 1.0
            for reach in range(roofs_m.shape[2]):
                above = max(z - roofs_m[row, column, reach], 0.0) / HEADROOM_M
                room = min(room, (reach * cell_m / BERTH_M) ** 2 + above**2)
            if room < 0.03 and outside:
                break
            outside |= room >= 0.03
            dangers[path, step] = (1 - math.sqrt(room)) ** 2
    return dangers
