"""Points the camera."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles, wrap_angle
from dvg_geometry.pose import Pose

GAIN_PER_S = 2.5
MAX_CORRECTION_PER_S = math.radians(60)


def off_aim_rad(camera: Pose, aim_rad: Array) -> Array:
    """An aim is a yaw and an upward pitch."""
    yaw_rad, pitch_rad, _ = camera_angles(camera.rotation)
    return np.array([wrap_angle(aim_rad[0] - yaw_rad), aim_rad[1] - pitch_rad])


def rate_towards(camera: Pose, aim_rad: Array, aim_rate: ArrayLike) -> Array:
    """The camera's angular rate in `odom`, for an aim that is itself moving."""
    correction = np.clip(GAIN_PER_S * off_aim_rad(camera, aim_rad), -MAX_CORRECTION_PER_S, MAX_CORRECTION_PER_S)
    (yaw_rate, pitch_rate), yaw_rad = correction + aim_rate, camera_angles(camera.rotation)[0]
    return np.array([math.sin(yaw_rad) * pitch_rate, -math.cos(yaw_rad) * pitch_rate, yaw_rate])


def aim_along(direction: Array) -> Array:
    east, north, up = direction
    return np.array([math.atan2(north, east), math.atan2(up, math.hypot(east, north))])
