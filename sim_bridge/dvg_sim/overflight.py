"""The benchmark's expert, for steep country and tall cities. It knows the scene from above, and goes round or over."""

from dataclasses import dataclass

import numpy as np

from dvg_geometry.frames import camera_angles
from dvg_geometry.pose import Pose
from dvg_sim.expert import TURNS_RAD, Steering, paths_from
from dvg_sim.survey import Survey

SIGHT_M, TURN_RADIUS_M, HEADROOM_M = 64, 11.0, 2.5
STEEPEST_DESCENT, STEEPEST_CLIMB = -0.25, 1.5
_AHEAD_M = np.arange(1.0, SIGHT_M + 1)


@dataclass(frozen=True)
class Cruise:
    height_m: float
    pitch_rad: float


CRUISES = {"fpv": Cruise(6.0, -0.06), "steady": Cruise(25.0, -0.2)}


def steer_over(survey: Survey, pose: Pose, cruise: Cruise, speed_mps: float) -> Steering:
    """Turn towards the path that needs least climbing, and climb as much as that one needs."""
    yaw_rad, pitch_rad, roll_rad = camera_angles(pose.rotation)
    paths, z = paths_from(pose.position[:2], yaw_rad, TURN_RADIUS_M, SIGHT_M), pose.position[2]
    slopes = (survey.roof_m(paths) + HEADROOM_M - z) / np.maximum(_AHEAD_M, 4)
    # Nothing behind a wall makes a path better, unless the vehicle is already beside that wall.
    steepest = np.maximum(np.maximum.accumulate(slopes * (_AHEAD_M > 3), axis=1), slopes).clip(0, 4)
    cost = np.sqrt(steepest) @ np.exp(-_AHEAD_M / 22) + 2 * TURNS_RAD**2
    best = int(cost.argmin())

    ground_m = survey.ground_m(paths[best, 5:25:5]).mean()
    needed = slopes[best, 2:].max()
    climb = np.clip(
        max((ground_m + cruise.height_m - z) / 25, needed + 0.3 * abs(needed)), STEEPEST_DESCENT, STEEPEST_CLIMB
    )
    level_mps = speed_mps / np.hypot(1, climb)
    curvature = np.clip(TURNS_RAD[best] / 7, -1 / TURN_RADIUS_M, 1 / TURN_RADIUS_M)
    levelling = np.array([cruise.pitch_rad + 0.4 * np.arctan(climb) - pitch_rad, -roll_rad]) / 20
    return Steering(level_mps, level_mps * np.array([curvature, *levelling, climb]))
