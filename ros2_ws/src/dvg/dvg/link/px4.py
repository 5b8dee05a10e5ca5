"""PX4 as dvg sees it: telemetry in, and orders and setpoints that each go out exactly once.

It has no socket or clock, so the same code runs over MAVSDK and on a stepped clock.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from dvg.flight.announcer import Notice
from dvg.flight.autopilot import Output
from dvg.flight.engagement import MAX_STALL_S, Order
from dvg.flight.feed_forward import FeedForward
from dvg.flight.reference import Setpoint
from dvg.flight.status import VehicleStatus
from dvg.link.camera import Camera
from dvg.link.gimbal import Gimbal
from dvg.link.telemetry import PING_SEQUENCE, Telemetry
from dvg.link.wire import AUTOPILOT, Message, command, stream_request
from dvg_geometry import frames
from dvg_geometry.vehicle import Vehicle

# Each message's id and the rate asked for. No other stream is touched: a ground station may share the port.
STREAMS = {
    "SYS_STATUS": (1, 10),
    "GLOBAL_POSITION_INT": (33, 10),
    "RC_CHANNELS": (65, 20),
    "ATTITUDE_TARGET": (83, 30),
    "BATTERY_STATUS": (147, 2),
    "ESTIMATOR_STATUS": (230, 10),
    "HOME_POSITION": (242, 1),
    "EXTENDED_SYS_STATE": (245, 5),
    "GIMBAL_MANAGER_STATUS": (281, 5),
    "GIMBAL_DEVICE_ATTITUDE_STATUS": (285, 50),
    "ODOMETRY": (331, 30),
    "CURRENT_MODE": (436, 50),
    "HIL_STATE_QUATERNION": (115, 50),
}
HEARD = ("HEARTBEAT", "TIMESYNC", "PING", "CAMERA_CAPTURE_STATUS", *STREAMS)
ECHO_PERIOD_S = 0.5
REQUEST_AGAIN_S = 2.0

_SET_MODE, _ARM, _LOCAL_NED = 176, 400, 1
_IGNORE_POSITION_AND_YAW = 0b100_0000_0111
_TEXT_BYTES, _MAX_TEXT_CHUNKS = 50, 8


class Port(Protocol):
    """The way to one vehicle."""

    system_id: int
    parameters: tuple[float, Mapping[str, float]]  # when the last whole reading began, and what it found

    def now_s(self) -> float: ...

    def pause(self) -> None: ...

    def received(self) -> list[tuple[float, Message]]:
        """What has come since the last call, each with its time of arrival."""

    def send(self, message: Message, deadline_s: float = math.inf) -> None: ...

    def read_parameters(self) -> None:
        """Begin a reading, without waiting for it."""


class Px4Link:
    def __init__(self, port: Port, vehicle: Vehicle, shadow: bool) -> None:
        self.simulated = False  # until it has been proven
        self.feed_forward = FeedForward(vehicle.drag_per_s)
        self.telemetry = Telemetry(
            vehicle.start_channel, {name: channel for name, channel in vehicle.channels if channel}
        )
        self.gimbal, self.camera = Gimbal(vehicle, port.system_id, port.send), Camera(port.send)
        self.port, self._shadow = port, shadow
        self._synced_s = self._requested_s = -math.inf
        self._texts = 0

    def poll(self, now_s: float) -> VehicleStatus:
        """Take in all that has come, so that no decision rests on an old sample."""
        telemetry = self.telemetry
        for arrived_s, message in self.port.received():
            if message.name == "GIMBAL_DEVICE_ATTITUDE_STATUS":
                self._take_gimbal(arrived_s, message)
            elif message.name == "GIMBAL_MANAGER_STATUS":
                self.gimbal.take_manager(message.fields)
            elif message.component == AUTOPILOT:
                telemetry.receive(arrived_s, message.name, message.fields)
            else:
                self.camera.receive(message)
        if self.simulated and telemetry.truth:
            self.gimbal.stand_in(telemetry.truth.time_s, telemetry.estimate)
        status = telemetry.status(now_s, self.simulated)
        self._keep_up(now_s, status)
        read_s, parameters = self.port.parameters
        return replace(status, gimbal_alive=self.gimbal.is_alive(now_s), parameters=parameters, parameters_s=read_s)

    def carry_out(self, output: Output, now_s: float) -> tuple[Notice, ...]:
        """Returns all that the pilot was told. What a stall has made late by the time it would go is dropped."""
        deadline_s = now_s + MAX_STALL_S
        if output.setpoint:
            self.port.send(self._target(output.setpoint, output.setpoint_s, output.blind), deadline_s)
        if output.order is Order.READ_PARAMETERS:
            self.port.read_parameters()
        elif output.order is Order.ARM:
            self.port.send(command(_ARM, 1), deadline_s)
        elif output.order:
            self.port.send(command(_SET_MODE, 1, output.order.value.main, output.order.value.sub), deadline_s)

        if not output.filming:
            self.gimbal.release()
            self.feed_forward.restart()
        elif output.setpoint and not output.blind:
            self.gimbal.aim(now_s, output.setpoint.aim_rad)
        of_camera = None if self._shadow else self.camera.update(now_s, output.filming)
        notices = (*output.notices, of_camera) if of_camera else output.notices
        for notice in notices:
            self.tell(notice)
        return notices

    def tell(self, notice: Notice) -> None:
        """A long text goes in chunks, the last of which is never full."""
        text = f"dvg: {notice.text}".encode("ascii", "replace").decode()[: _TEXT_BYTES * _MAX_TEXT_CHUNKS - 1]
        self._texts = self._texts % 65535 + 1
        for chunk, start in enumerate(range(0, len(text) + 1, _TEXT_BYTES)):
            fields = {"severity": int(notice.severity), "text": text[start : start + _TEXT_BYTES], "chunk_seq": chunk}
            self.port.send(Message("STATUSTEXT", fields | {"id": self._texts * (len(text) >= _TEXT_BYTES)}, 0))

    def request_streams(self, now_s: float) -> None:
        self._requested_s = now_s
        for message_id, rate_hz in STREAMS.values():
            self.port.send(stream_request(message_id, rate_hz))

    def _keep_up(self, now_s: float, status: VehicleStatus) -> None:
        if now_s - self._synced_s >= ECHO_PERIOD_S:
            self._synced_s = now_s
            # PING is deprecated. But PX4 1.17 answers TIMESYNC to a random address, so MAVSDK drops most answers.
            self.port.send(Message("TIMESYNC", {"tc1": 0, "ts1": round(now_s * 1e9)}))
            self.port.send(Message("PING", {"time_usec": round(now_s * 1e6), "seq": PING_SEQUENCE}, 0))
        # On the ground PX4 may restart, which forgets the rates, and its parameters may be put right.
        if not (status.armed and status.link_alive) and now_s - self._requested_s > REQUEST_AGAIN_S:
            self.request_streams(now_s)
            self.port.read_parameters()

    def _take_gimbal(self, arrived_s: float, message: Message) -> None:
        if self.gimbal.component is None and message.component != AUTOPILOT:
            self.port.send(stream_request(*STREAMS[message.name], message.component))
        self.gimbal.take_attitude(arrived_s, message, self.telemetry.estimate, self.telemetry.clock)

    def _target(self, setpoint: Setpoint, time_s: float, blind: bool) -> Message:
        terms = [frames.swap_ned_enu(term) for term in self.feed_forward.terms(setpoint.state, time_s)]
        names = ("x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz")
        fields = dict(zip(names, np.concatenate(terms).tolist(), strict=True))
        fields |= {"yaw": frames.swap_yaw(setpoint.heading_rad), "yaw_rate": -setpoint.heading_rate}
        if blind:
            fields |= dict.fromkeys(("x", "y", "z", "yaw"), math.nan)
        fields |= {"coordinate_frame": _LOCAL_NED, "type_mask": _IGNORE_POSITION_AND_YAW * blind}
        return Message("SET_POSITION_TARGET_LOCAL_NED", fields)
