"""The stand-in's MAVLink side: bytes and a time in, bytes out."""

import contextlib
import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import development as mavlink

from dvg_geometry import frames
from dvg_geometry.px4 import Mode
from dvg_sim.quadrotor import Target
from dvg_sim.standin.commander import Commander
from dvg_sim.standin.payload import Camera, Gimbal
from dvg_sim.standin.streams import Streams

MAX_LATENESS_S = 0.017  # a stream that is further behind than this does not catch up


class Outbox(list[bytes]):
    write = list.append  # pymavlink's way out

    def drain(self) -> list[bytes]:
        packets, self[:] = self[:], []
        return packets


class StandIn:
    def __init__(self, commander: Commander, system_id: int = 1, in_lockstep: bool = False) -> None:
        """In lockstep, it steps to the time in each SYSTEM_TIME that it is sent, and then sends that back."""
        self.in_lockstep = in_lockstep
        self.commander, self.outbox, self.time_s = commander, Outbox(), 0.0
        self._link = mavlink.MAVLink(self.outbox, system_id, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._link.robust_parsing = True
        self._streams = streams = Streams(self._link, commander)
        self.gimbal = Gimbal(self._link, commander.vehicle.yaw_rad)
        self.camera = Camera(mavlink.MAVLink(self.outbox, system_id, mavlink.MAV_COMP_ID_CAMERA))
        # Each stream's sender, and its period until another is asked for.
        schedule: dict[int, tuple[Callable[[], None], float]] = {
            -1: (self.camera.send_heartbeat, 1.0),
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: (streams.heartbeat, 1.0),
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: (streams.health, 1.0),
            mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: (streams.battery, 2.0),
            mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: (streams.landed_state, 1.0),
            mavlink.MAVLINK_MSG_ID_CURRENT_MODE: (streams.current_mode, 2.0),
            mavlink.MAVLINK_MSG_ID_RC_CHANNELS: (streams.channels, 0.2),
            mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: (streams.global_position, 0.2),
            mavlink.MAVLINK_MSG_ID_HOME_POSITION: (streams.home, 2.0),
            mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: (streams.estimator, 1.0),
            mavlink.MAVLINK_MSG_ID_ODOMETRY: (streams.odometry, 1 / 30),
            mavlink.MAVLINK_MSG_ID_ATTITUDE_TARGET: (streams.attitude_target, 0.1),
            mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION: (streams.ground_truth, math.inf),
            mavlink.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS: (self.gimbal.send_status, 2.0),
            mavlink.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: (self.gimbal.send_attitude, 1.0),
        }
        self._schedule, self._sent_s = schedule, dict.fromkeys(schedule, -2.0)

    def step(self, time_s: float) -> None:
        self.commander.step(time_s - self.time_s)
        self.time_s = self._streams.time_s = time_s
        self.gimbal.step(self.commander.vehicle.yaw_rad, time_s)
        for stream, (send, period_s) in self._schedule.items():
            if time_s >= self._sent_s[stream] + period_s - 1e-5:
                self._sent_s[stream] = max(self._sent_s[stream] + period_s, time_s - MAX_LATENESS_S)
                send()

    def keep_alive(self) -> None:
        """MAVSDK counts heartbeats by the wall clock. Once the flight has begun, these come from a spare component."""
        if self.time_s:
            spare = mavlink.MAVLink(self.outbox, self._link.srcSystem, mavlink.MAV_COMP_ID_USER1)
            spare.heartbeat_send(mavlink.MAV_TYPE_GENERIC, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
        else:
            self._streams.heartbeat()

    def receive(self, packets: bytes) -> None:
        for message in self._link.parse_buffer(packets) or ():
            if getattr(message, "target_system", 0) in (0, self._link.srcSystem):
                self._handle(message)

    def _handle(self, message: Any) -> None:
        match kind := message.get_type():
            case "SET_POSITION_TARGET_LOCAL_NED" if message.coordinate_frame == mavlink.MAV_FRAME_LOCAL_NED:
                if target := _target(message):
                    self.commander.take_setpoint(target)
            case "COMMAND_LONG" if message.target_component == mavlink.MAV_COMP_ID_CAMERA:
                self.camera.obey(message)
            case "COMMAND_LONG":
                if message.command == mavlink.MAV_CMD_DO_SET_MODE:  # PX4 1.17 first accepts it, whatever comes of it
                    self._acknowledge(message, mavlink.MAV_RESULT_ACCEPTED)
                self._acknowledge(message, self._command(message))
            case "PARAM_SET" | "PARAM_REQUEST_READ" if message.param_id in self.commander.parameters:
                self._parameter(message.param_id, message.param_value if kind == "PARAM_SET" else None)
            case "SYSTEM_TIME" if self.in_lockstep:
                self.step(message.time_unix_usec / 1e6)
                self._link.system_time_send(message.time_unix_usec, 0)
            case "TIMESYNC" if not message.tc1:
                self._link.timesync_send(round(self.time_s * 1e9), message.ts1)
            case "PING" if not message.target_system:
                self._link.ping_send(
                    message.time_usec, message.seq, message.get_srcSystem(), message.get_srcComponent()
                )
            case "RC_CHANNELS_OVERRIDE":
                self.commander.take_channels([getattr(message, f"chan{number}_raw") for number in range(1, 19)])
            case "GIMBAL_MANAGER_SET_ATTITUDE":
                self.gimbal.point(message)

    def _acknowledge(self, message: Any, result: int) -> None:
        self._link.command_ack_send(message.command, result, 0, 0, message.get_srcSystem(), message.get_srcComponent())

    def _command(self, message: Any) -> int:
        allowed = None
        if (
            message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
            and (stream := int(message.param1)) in self._schedule
        ):
            self._schedule[stream] = self._schedule[stream][0], message.param2 / 1e6 if message.param2 > 0 else math.inf
            allowed = True
        elif message.command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
            self.gimbal.configure(message)
            allowed = True
        elif message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            allowed = message.param1 == 1 or not self.commander.in_air
            self.commander.armed = message.param1 == 1 or not allowed
        elif message.command == mavlink.MAV_CMD_DO_SET_MODE:
            with contextlib.suppress(ValueError):
                allowed = self.commander.ask_mode(Mode(int(message.param2) << 16 | int(message.param3) << 24))
        if allowed is None:
            return mavlink.MAV_RESULT_UNSUPPORTED
        return mavlink.MAV_RESULT_ACCEPTED if allowed else mavlink.MAV_RESULT_TEMPORARILY_REJECTED

    def _parameter(self, name: str, wire_value: float | None) -> None:
        """PX4 carries an integer in the bytes of the float field."""
        parameters = self.commander.parameters
        integer = isinstance(parameters[name], int)
        layout, kind = ("<i", mavlink.MAV_PARAM_TYPE_INT32) if integer else ("<f", mavlink.MAV_PARAM_TYPE_REAL32)
        if wire_value is not None:
            (parameters[name],) = struct.unpack(layout, struct.pack("<f", wire_value))
        (value,) = struct.unpack("<f", struct.pack(layout, parameters[name]))
        self._link.param_value_send(name.encode(), value, kind, len(parameters), list(parameters).index(name))


def _target(message: Any) -> Target | None:
    """As in PX4, a message with nothing but NaN is dropped, and a term that is not wholly finite counts for nothing."""

    def given(first_bit: int, *values: float) -> Any:
        return np.where([message.type_mask >> first_bit + axis & 1 for axis in range(len(values))], np.nan, values)

    terms = (
        given(0, message.x, message.y, message.z),
        given(3, message.vx, message.vy, message.vz),
        given(6, message.afx, message.afy, message.afz),
    )
    if not np.isfinite(terms).any():
        return None
    position, velocity, acceleration = (
        frames.swap_ned_enu(term) if np.isfinite(term).all() else None for term in terms
    )
    yaw, yaw_rate = given(10, message.yaw, message.yaw_rate)
    return Target(
        position=position,
        velocity=np.zeros(3) if velocity is None else velocity,
        acceleration=np.zeros(3) if acceleration is None else acceleration,
        yaw_rad=frames.swap_yaw(yaw) if math.isfinite(yaw) else None,
        yaw_rate=-yaw_rate if math.isfinite(yaw_rate) else 0.0,
    )
