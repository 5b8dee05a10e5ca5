"""The stand-in's MAVLink side."""

import contextlib
import math
import select
import socket
import struct
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import development as mavlink

from dvg_geometry import frames
from dvg_geometry.pose import wxyz
from dvg_geometry.px4 import Mode
from dvg_sim.quadrotor import Target
from dvg_sim.standin.commander import Commander

HOME = (47.397742, 8.545594, 488.0)
TICK_S = 0.01


class StandIn:
    """Sends to one loopback port, as PX4 SITL does."""

    def __init__(self, commander: Commander, port: int) -> None:
        self.commander = commander
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._peer = ("127.0.0.1", port)
        self._link = mavlink.MAVLink(self, srcSystem=1, srcComponent=1)
        self._link.robust_parsing = True
        self._time_s = 0.0
        self.streams: dict[int, Callable[[], None]] = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self._heartbeat,
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: self._health,
            mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: self._landed_state,
            mavlink.MAVLINK_MSG_ID_CURRENT_MODE: self._current_mode,
            mavlink.MAVLINK_MSG_ID_ODOMETRY: self._odometry,
            mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION: self._ground_truth,
        }
        self._period_s = dict.fromkeys(self.streams, 1.0) | {mavlink.MAVLINK_MSG_ID_ODOMETRY: 1 / 30}
        self._period_s[mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION] = math.inf  # only on request
        self._sent_s = dict.fromkeys(self.streams, -1.0)

    def run(self, running: Callable[[], bool]) -> None:
        started = time.monotonic()
        with self._socket:
            while running():
                now_s = time.monotonic() - started
                self.commander.step(now_s - self._time_s)
                self._time_s = now_s
                for stream, send in self.streams.items():
                    if now_s >= self._sent_s[stream] + self._period_s[stream]:
                        self._sent_s[stream] = max(self._sent_s[stream] + self._period_s[stream], now_s - TICK_S)
                        send()
                if select.select([self._socket], [], [], TICK_S)[0]:
                    for message in self._link.parse_buffer(self._socket.recv(4096)) or ():
                        self.receive(message)

    def write(self, packet: bytes) -> None:
        """pymavlink's way out."""
        self._socket.sendto(packet, self._peer)

    def receive(self, message: Any) -> None:
        kind = message.get_type()
        if kind == "SET_POSITION_TARGET_LOCAL_NED" and message.coordinate_frame == mavlink.MAV_FRAME_LOCAL_NED:
            self.commander.take_setpoint(_target(message))
        elif kind == "COMMAND_LONG":
            self._link.command_ack_send(
                message.command, self._command(message), 0, 0, message.get_srcSystem(), message.get_srcComponent()
            )
        elif kind in ("PARAM_SET", "PARAM_REQUEST_READ") and message.param_id in self.commander.parameters:
            self._parameter(message.param_id, message.param_value if kind == "PARAM_SET" else None)

    def _command(self, message: Any) -> int:
        if message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL and int(message.param1) in self.streams:
            self._period_s[int(message.param1)] = message.param2 / 1e6 if message.param2 > 0 else math.inf
            return mavlink.MAV_RESULT_ACCEPTED
        if message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            allowed = message.param1 == 1 or not self.commander.in_air
            self.commander.armed = message.param1 == 1 or not allowed
            return mavlink.MAV_RESULT_ACCEPTED if allowed else mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        if message.command == mavlink.MAV_CMD_DO_SET_MODE:
            with contextlib.suppress(ValueError):
                allowed = self.commander.ask_mode(Mode(int(message.param2) << 16 | int(message.param3) << 24))
                return mavlink.MAV_RESULT_ACCEPTED if allowed else mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        return mavlink.MAV_RESULT_UNSUPPORTED

    def _parameter(self, name: str, wire_value: float | None) -> None:
        """PX4 carries an integer in the bytes of the float field."""
        parameters = self.commander.parameters
        integer = isinstance(parameters[name], int)
        layout, kind = ("<i", mavlink.MAV_PARAM_TYPE_INT32) if integer else ("<f", mavlink.MAV_PARAM_TYPE_REAL32)
        if wire_value is not None:
            (parameters[name],) = struct.unpack(layout, struct.pack("<f", wire_value))
        (value,) = struct.unpack("<f", struct.pack(layout, parameters[name]))
        self._link.param_value_send(name.encode(), value, kind, len(parameters), list(parameters).index(name))

    def _heartbeat(self) -> None:
        armed = self.commander.armed
        self._link.heartbeat_send(
            mavlink.MAV_TYPE_QUADROTOR,
            mavlink.MAV_AUTOPILOT_PX4,
            mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * armed,
            self.commander.mode,
            mavlink.MAV_STATE_ACTIVE if armed else mavlink.MAV_STATE_STANDBY,
        )

    def _health(self) -> None:
        healthy = mavlink.MAV_SYS_STATUS_PREARM_CHECK | 0b100111  # gyro, accelerometer, compass and GPS
        self._link.sys_status_send(healthy, healthy, healthy, 0, 16000, -1, 100, 0, 0, 0, 0, 0, 0)

    def _landed_state(self) -> None:
        state = mavlink.MAV_LANDED_STATE_IN_AIR if self.commander.in_air else mavlink.MAV_LANDED_STATE_ON_GROUND
        self._link.extended_sys_state_send(0, state)

    def _current_mode(self) -> None:
        self._link.current_mode_send(0, self.commander.mode, self.commander.intended_mode)

    def _odometry(self) -> None:
        vehicle, unknown, ned = self.commander.vehicle, [math.nan] * 21, mavlink.MAV_FRAME_LOCAL_NED
        position, velocity = frames.swap_ned_enu(vehicle.position), frames.swap_ned_enu(vehicle.velocity)
        attitude, rates = wxyz(frames.swap_attitude(vehicle.pose.rotation)), (0, 0, -vehicle.yaw_rate)
        self._link.odometry_send(
            int(self._time_s * 1e6), ned, ned, *position, attitude, *velocity, *rates, unknown, unknown
        )

    def _ground_truth(self) -> None:
        vehicle = self.commander.vehicle
        place = np.round(frames.geodetic_from_enu(vehicle.position, HOME) * (1e7, 1e7, 1e3)).astype(int)
        velocity = np.round(frames.swap_ned_enu(vehicle.velocity) * 100).astype(int)
        attitude = wxyz(frames.swap_attitude(vehicle.pose.rotation))
        # PX4 leaves the time at zero too.
        self._link.hil_state_quaternion_send(0, attitude, 0, 0, -vehicle.yaw_rate, *place, *velocity, 0, 0, 0, 0, 0)


def _target(message: Any) -> Target:
    """A term counts unless its bits in the type mask are set or it is not finite."""

    def term(first_bit: int, *values: float) -> Any:
        if message.type_mask >> first_bit & 1 or not np.isfinite(values).all():
            return None
        return frames.swap_ned_enu(values) if len(values) == 3 else values[0]

    velocity, acceleration = term(3, message.vx, message.vy, message.vz), term(6, message.afx, message.afy, message.afz)
    yaw = term(10, message.yaw)
    return Target(
        position=term(0, message.x, message.y, message.z),
        velocity=np.zeros(3) if velocity is None else velocity,
        acceleration=np.zeros(3) if acceleration is None else acceleration,
        yaw_rad=None if yaw is None else frames.swap_yaw(yaw),
        yaw_rate=-(term(11, message.yaw_rate) or 0.0),
    )
