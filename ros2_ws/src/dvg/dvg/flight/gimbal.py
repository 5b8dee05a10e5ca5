"""A simulated three-axis gimbal. It stands in for a MAVLink one, on a link that is proven to be simulated."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.frames import camera_rotation, wrap_angle

LAG_S = 0.07  # each of two in series


class SimulatedGimbal:
    def __init__(self, yaw_rad: float, now_s: float) -> None:
        self._lags = np.array([[yaw_rad, 0.0]] * 2)
        self._time_s = now_s

    def follow(self, aim_rad: tuple[float, float], now_s: float) -> Rotation:
        """The camera's optical frame in `odom`, on its way to a yaw and an upward pitch."""
        share, self._time_s = -math.expm1(min(self._time_s - now_s, 0) / LAG_S), now_s
        wanted = np.array(aim_rad)
        for lag in self._lags:
            lag += share * np.array([wrap_angle(angle) for angle in wanted - lag])
            wanted = lag
        return camera_rotation(*wanted)
