"""The simulator's true poses, placed in a scene."""

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array
from dvg_geometry.frames import body_yaw, yaw_rotation
from dvg_geometry.lag import lagged
from dvg_geometry.pose import Pose, PoseHistory

SMOOTHING_S = 0.3


class Truth:
    """The vehicle's first pose becomes the scene's start, in position and heading."""

    def __init__(self, start: Pose, camera_mount: Pose) -> None:
        self._start, self._mount = start, camera_mount
        self._scene_from_world = Pose.identity()
        self._body, self._gimbal = PoseHistory(), PoseHistory()
        self._position, self._velocity = np.zeros(3), np.zeros(3)

    @property
    def known_until_s(self) -> float:
        return min(self._body.newest_time_s, self._gimbal.newest_time_s)

    def take_body(self, time_s: float, body: Pose, velocity: Array) -> None:
        """PX4 reports truth to the centimetre and with no time of its own, so its velocity smooths out the judder."""
        if self._body:
            dt = max(time_s - self._body.newest_time_s, 0)
            carried = self._position + (self._velocity + velocity) / 2 * dt
            self._position = lagged(carried, body.position, dt, SMOOTHING_S)
        else:
            self._position = body.position
            self._scene_from_world = self._start * Pose(body.position, yaw_rotation(body_yaw(body.rotation))).inverse()
        self._velocity = velocity
        self._body.add(time_s, self._scene_from_world * Pose(self._position, body.rotation))

    def take_gimbal(self, time_s: float, camera: Rotation) -> None:
        self._gimbal.add(time_s, Pose(np.zeros(3), camera))

    def at(self, time_s: float) -> tuple[Pose, Pose]:
        """The body and the filming camera, in the scene."""
        body = self._body.at(time_s)
        rotation = self._scene_from_world.rotation * self._gimbal.at(time_s).rotation
        return body, Pose((body * self._mount).position, rotation)
