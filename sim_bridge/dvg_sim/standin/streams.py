"""The telemetry that the stand-in's autopilot sends."""

import math
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import development as mavlink

from dvg_geometry import frames
from dvg_geometry.pose import wxyz
from dvg_sim.standin.commander import Commander

HOME = (47.397742, 8.545594, 488.0)

_SENSORS = mavlink.MAV_SYS_STATUS_PREARM_CHECK | 0b100111  # gyro, accelerometer, compass and GPS
_ESTIMATOR_FLAGS = 0b11_0011_1111  # all is valid, with GPS


class Streams:
    """Its estimate is the truth, its battery is full, and its home is the origin."""

    def __init__(self, link: Any, commander: Commander) -> None:
        self.time_s = 0.0
        self._link, self._commander = link, commander

    def heartbeat(self) -> None:
        commander = self._commander
        flying = mavlink.MAV_STATE_CRITICAL if commander.failsafe else mavlink.MAV_STATE_ACTIVE
        self._link.heartbeat_send(
            mavlink.MAV_TYPE_QUADROTOR,
            mavlink.MAV_AUTOPILOT_PX4,
            mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * commander.armed,
            commander.mode,
            flying if commander.armed else mavlink.MAV_STATE_STANDBY,
        )

    def health(self) -> None:
        healthy = _SENSORS | mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER * self._commander.has_sticks
        self._link.sys_status_send(healthy, healthy, healthy, 0, 16000, -1, 100, 0, 0, 0, 0, 0, 0)

    def battery(self) -> None:
        self._link.battery_status_send(0, 0, 0, 0, [4000] * 10, -1, -1, -1, 100, 0, mavlink.MAV_BATTERY_CHARGE_STATE_OK)

    def landed_state(self) -> None:
        state = mavlink.MAV_LANDED_STATE_IN_AIR if self._commander.in_air else mavlink.MAV_LANDED_STATE_ON_GROUND
        self._link.extended_sys_state_send(0, state)

    def current_mode(self) -> None:
        self._link.current_mode_send(0, self._commander.mode, self._commander.intended_mode)

    def channels(self) -> None:
        if self._commander.has_sticks:
            self._link.rc_channels_send(int(self.time_s * 1e3), 18, *self._commander.channels, 100)

    def home(self) -> None:
        self._link.home_position_send(*_wire_place(np.zeros(3)), 0, 0, 0, (1, 0, 0, 0), 0, 0, 0)

    def global_position(self) -> None:
        position = self._commander.vehicle.position
        self._link.global_position_int_send(
            int(self.time_s * 1e3), *_wire_place(position), int(position[2] * 1e3), 0, 0, 0, 0
        )

    def estimator(self) -> None:
        self._link.estimator_status_send(int(self.time_s * 1e6), _ESTIMATOR_FLAGS, 0, 0, 0, 0, 0, 0, 0, 0)

    def odometry(self) -> None:
        vehicle, unknown, ned = self._commander.vehicle, [math.nan] * 21, mavlink.MAV_FRAME_LOCAL_NED
        position, velocity = frames.swap_ned_enu(vehicle.position), frames.swap_ned_enu(vehicle.velocity)
        attitude, rates = wxyz(frames.swap_attitude(vehicle.pose.rotation)), (0, 0, -vehicle.yaw_rate)
        self._link.odometry_send(
            int(self.time_s * 1e6), ned, ned, *position, attitude, *velocity, *rates, unknown, unknown
        )

    def attitude_target(self) -> None:
        attitude = wxyz(frames.swap_attitude(self._commander.vehicle.attitude_target))
        self._link.attitude_target_send(int(self.time_s * 1e3), 0, attitude, 0, 0, 0, 0.5)

    def ground_truth(self) -> None:
        vehicle = self._commander.vehicle
        velocity = np.round(frames.swap_ned_enu(vehicle.velocity) * 100).astype(int)
        attitude, place = wxyz(frames.swap_attitude(vehicle.pose.rotation)), _wire_place(vehicle.position)
        # PX4 leaves the time at zero too.
        self._link.hil_state_quaternion_send(0, attitude, 0, 0, -vehicle.yaw_rate, *place, *velocity, 0, 0, 0, 0, 0)


def _wire_place(position_enu: Any) -> list[int]:
    return np.round(frames.geodetic_from_enu(position_enu, HOME) * (1e7, 1e7, 1e3)).astype(int).tolist()
