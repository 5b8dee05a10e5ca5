"""The stand-in's gimbal and camera."""

import math
from typing import Any

from pymavlink.dialects.v20 import development as mavlink

from dvg_geometry import frames
from dvg_geometry.pose import rotation_from_wxyz, wxyz
from dvg_sim.gimbal import SimulatedGimbal

_NOBODY = (0, 0)


class Gimbal:
    """A manager and its device. Like PX4's, it obeys only the component that has taken control."""

    def __init__(self, link: Any, heading_rad: float) -> None:
        self.owner = _NOBODY
        self._link, self._motors = link, SimulatedGimbal(heading_rad, 0.0)
        self._locked = False
        self._aim_rad = (math.pi / 2, 0.0)  # unless it is locked, north stands for the nose
        self._angles_rad, self._heading_rad, self._time_s = (heading_rad, 0.0), heading_rad, 0.0

    def configure(self, message: Any) -> None:
        if message.param1 >= 0:
            self.owner = int(message.param1), int(message.param2)
        elif message.param1 == -3 and self.owner == (message.get_srcSystem(), message.get_srcComponent()):
            self.owner = _NOBODY

    def point(self, message: Any) -> None:
        if self.owner == (message.get_srcSystem(), message.get_srcComponent()):
            yaw_rad, pitch_rad, _ = frames.camera_angles(frames.camera_from_gimbal(rotation_from_wxyz(message.q)))
            self._aim_rad, self._locked = (
                (yaw_rad, pitch_rad),
                bool(message.flags & mavlink.GIMBAL_MANAGER_FLAGS_YAW_LOCK),
            )

    def step(self, heading_rad: float, time_s: float) -> None:
        self._heading_rad, self._time_s = heading_rad, time_s
        self._angles_rad = self._motors.follow((self._aim_rad[0] + self._frame_rad(), self._aim_rad[1]), time_s)

    def send_status(self) -> None:
        self._link.gimbal_manager_status_send(int(self._time_s * 1e3), 0, 1, *self.owner, *_NOBODY)

    def send_attitude(self) -> None:
        yaw_rad, pitch_rad = self._angles_rad
        attitude = wxyz(frames.gimbal_from_camera(frames.camera_rotation(yaw_rad - self._frame_rad(), pitch_rad)))
        flags = mavlink.GIMBAL_DEVICE_FLAGS_ROLL_LOCK | mavlink.GIMBAL_DEVICE_FLAGS_PITCH_LOCK
        flags |= mavlink.GIMBAL_DEVICE_FLAGS_YAW_LOCK * self._locked
        self._link.gimbal_device_attitude_status_send(0, 0, int(self._time_s * 1e3), flags, attitude, 0, 0, 0, 0)

    def _frame_rad(self) -> float:
        return 0.0 if self._locked else self._heading_rad - math.pi / 2


class Camera:
    """It films nothing, and only keeps track of whether it was told to."""

    def __init__(self, link: Any) -> None:
        self.recording = False
        self._link = link

    def send_heartbeat(self) -> None:
        self._link.heartbeat_send(
            mavlink.MAV_TYPE_CAMERA, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
        )

    def obey(self, message: Any) -> None:
        result = mavlink.MAV_RESULT_ACCEPTED
        if message.command in (mavlink.MAV_CMD_VIDEO_START_CAPTURE, mavlink.MAV_CMD_VIDEO_STOP_CAPTURE):
            self.recording = message.command == mavlink.MAV_CMD_VIDEO_START_CAPTURE
        elif (message.command, message.param1) == (
            mavlink.MAV_CMD_REQUEST_MESSAGE,
            mavlink.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS,
        ):
            self._link.camera_capture_status_send(0, 0, int(self.recording), 0, 0, 0)
        else:
            result = mavlink.MAV_RESULT_UNSUPPORTED
        self._link.command_ack_send(message.command, result, 0, 0, message.get_srcSystem(), message.get_srcComponent())
