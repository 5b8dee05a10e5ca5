"""A simulated gimbal."""

import math

import numpy as np

from dvg_geometry.frames import body_yaw, camera_rotation, wrap_angle
from dvg_geometry.pose import Pose
from dvg_geometry.vehicle import Vehicle

LAG_S = 0.07  # each of two in series


class SimulatedGimbal:
    def __init__(self, yaw_rad: float, now_s: float, pitch_rad: float = 0.0) -> None:
        self._lags = np.array([[yaw_rad, pitch_rad]] * 2)
        self._time_s = now_s

    def follow(self, aim_rad: tuple[float, float], now_s: float) -> tuple[float, float]:
        """The camera's yaw and upward pitch, on their way to those of the aim."""
        share, self._time_s = -math.expm1(min(self._time_s - now_s, 0) / LAG_S), now_s
        wanted = np.array(aim_rad)
        for lag in self._lags:
            lag += share * np.array([wrap_angle(angle) for angle in wanted - lag])
            wanted = lag
        return float(wanted[0]), float(wanted[1])

    def carry(self, vehicle: Vehicle, body: Pose, aim_rad: tuple[float, float], now_s: float) -> Pose:
        """The camera's pose, with as much of the aim as the vehicle's kind of gimbal can follow."""
        fixed, (yaw_rad, pitch_rad) = body * vehicle.camera.mount.pose(), self.follow(aim_rad, now_s)
        if vehicle.gimbal == "none":
            return fixed
        return Pose(
            fixed.position,
            camera_rotation(body_yaw(body.rotation) if vehicle.gimbal == "pitch" else yaw_rad, pitch_rad),
        )
