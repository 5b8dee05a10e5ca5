"""PX4 as dvg sees it: telemetry in ENU, and orders and setpoints that are each sent exactly once.

Messages go through MAVSDK's MavlinkDirect plugin. Its Offboard plugin would repeat the last setpoint from a native
thread while Python hung, and its Telemetry plugin leaves out the estimator's reset counter.
"""

import contextlib
import json
import math
import time
from typing import Any, NamedTuple

import numpy as np
from mavsdk.plugins.mavlink_direct import MavlinkDirect, MavlinkDirectError, MavlinkMessage

from dvg.flight.engagement import Order
from dvg.flight.feed_forward import FeedForward
from dvg.flight.reference import Setpoint
from dvg_geometry import frames
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose, rotation_from_wxyz

MAX_SILENCE_S = 1.0
# Each message's id and the rate asked for.
STREAMS = {
    "SYS_STATUS": (1, 2),
    "EXTENDED_SYS_STATE": (245, 5),
    "CURRENT_MODE": (436, 20),
    "ODOMETRY": (331, 30),
    "HIL_STATE_QUATERNION": (115, 50),
}

_AUTOPILOT_COMPONENT, _PX4 = 1, 12
_SET_MODE, _ARM, _SET_INTERVAL = 176, 400, 511
_ARMED_FLAG, _PREARM_FLAG, _IN_AIR, _LOCAL_NED = 128, 1 << 28, 2, 1


class Motion(NamedTuple):
    time_s: float  # of arrival
    body: Pose
    velocity_enu: Array
    rates_flu: Array


class Px4Link:
    def __init__(self, system: Any, drag_per_s: float) -> None:
        self.feed_forward = FeedForward(drag_per_s)
        self.resources = contextlib.ExitStack()
        self._system_id = system.get_system_id()
        self._latest: dict[str, tuple[float, dict[str, Any]]] = {}
        self._truth_origin: Array | None = None
        self._direct = MavlinkDirect(system)
        for name in ("HEARTBEAT", *STREAMS):
            self._direct.subscribe_message(name, self._receive)

    def close(self) -> None:
        self.resources.close()

    def request_streams(self) -> None:
        for message_id, rate_hz in STREAMS.values():
            self._command(_SET_INTERVAL, message_id, 1e6 / rate_hz)

    @property
    def is_simulated(self) -> bool:
        """PX4 sends ground truth only while a simulator inside it is publishing some. No real vehicle knows its own."""
        return self._fields("HEARTBEAT").get("autopilot") == _PX4 and self.truth() is not None

    def status(self, now_s: float) -> dict[str, Any]:
        """The vehicle's fields of a `Situation`."""
        odometry = self._fields("ODOMETRY")
        truth_s = self._latest.get("HIL_STATE_QUATERNION", (-math.inf,))[0]
        # The heartbeat has the mode too, but only once a second.
        mode = self._fields("CURRENT_MODE") or self._fields("HEARTBEAT")
        speed_mps = math.hypot(*_numbers(odometry, "vx", "vy", "vz"))
        return {
            "link_alive": now_s - truth_s < MAX_SILENCE_S,
            "mode": mode["custom_mode"],
            "can_arm": bool(self._fields("SYS_STATUS").get("onboard_control_sensors_health", 0) & _PREARM_FLAG),
            "armed": bool(self._fields("HEARTBEAT")["base_mode"] & _ARMED_FLAG),
            "in_air": self._fields("EXTENDED_SYS_STATE").get("landed_state") == _IN_AIR,
            "speed_mps": speed_mps,
            "epoch": odometry.get("reset_counter", 0),
        }

    def estimate(self) -> Motion | None:
        """None until there is a valid one. The velocity must be in NED too, as PX4 1.17 sends it."""
        time_s, fields = self._latest.get("ODOMETRY", (0.0, {}))
        if (fields.get("frame_id"), fields.get("child_frame_id")) != (_LOCAL_NED, _LOCAL_NED):
            return None
        return _motion(time_s, fields, "q", frames.swap_ned_enu(_numbers(fields, "x", "y", "z")), 1.0)

    def truth(self) -> Motion | None:
        """The simulator's own state, relative to where it was first reported."""
        time_s, fields = self._latest.get("HIL_STATE_QUATERNION", (0.0, {}))
        place = _numbers(fields, "lat", "lon", "alt") / (1e7, 1e7, 1e3)
        if not np.abs(place).sum() > 0:
            return None
        if self._truth_origin is None:
            self._truth_origin = place
        return _motion(time_s, fields, "attitude_quaternion", frames.enu_from_geodetic(place, self._truth_origin), 0.01)

    def send_order(self, order: Order) -> None:
        if order is Order.ARM:
            self._command(_ARM, 1)
        else:
            self._command(_SET_MODE, 1, order.value.main, order.value.sub)

    def send_setpoint(self, setpoint: Setpoint, time_s: float) -> None:
        terms = [frames.swap_ned_enu(term) for term in self.feed_forward.terms(setpoint.state, time_s)]
        names = ("x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz")
        fields = dict(zip(names, np.concatenate(terms).tolist(), strict=True))
        fields |= {"yaw": frames.swap_yaw(setpoint.heading_rad), "yaw_rate": -setpoint.heading_rate}
        self._send("SET_POSITION_TARGET_LOCAL_NED", fields | {"coordinate_frame": _LOCAL_NED, "type_mask": 0})

    def _command(self, command: int, *parameters: float) -> None:
        fields = {f"param{index + 1}": float(value) for index, value in enumerate(parameters)}
        self._send("COMMAND_LONG", {"command": command, **fields})

    def _send(self, name: str, fields: dict[str, Any]) -> None:
        target = {"target_system": self._system_id, "target_component": _AUTOPILOT_COMPONENT}
        message = MavlinkMessage(name, 0, 0, self._system_id, _AUTOPILOT_COMPONENT, json.dumps(fields | target))
        # A dead link shows in its telemetry, which ends the flight.
        with contextlib.suppress(MavlinkDirectError):
            self._direct.send_message(message)

    def _receive(self, message: Any, _user_data: None) -> None:
        """On MAVSDK's thread. Only the newest of each kind is kept, so nothing queues up."""
        if (message.system_id, message.component_id) == (self._system_id, _AUTOPILOT_COMPONENT):
            self._latest[message.message_name] = time.monotonic(), json.loads(message.fields_json)

    def _fields(self, name: str) -> dict[str, Any]:
        return self._latest.get(name, (0.0, {}))[1]


def _numbers(fields: dict[str, Any], *names: str) -> Array:
    """NaN for a field that is absent, or that was NaN on the wire."""
    return np.array([fields.get(name) for name in names], dtype=float)


def _motion(
    time_s: float, fields: dict[str, Any], quaternion: str, position_enu: Array, unit_mps: float
) -> Motion | None:
    attitude, velocity_ned = np.array(fields[quaternion], dtype=float), unit_mps * _numbers(fields, "vx", "vy", "vz")
    if not (np.isfinite([position_enu, velocity_ned]).all() and abs(np.linalg.norm(attitude) - 1) < 0.1):
        return None
    body = Pose(position_enu, frames.swap_attitude(rotation_from_wxyz(attitude)))
    rates_flu = frames.swap_frd_flu(_numbers(fields, "rollspeed", "pitchspeed", "yawspeed"))
    return Motion(time_s, body, frames.swap_ned_enu(velocity_ned), rates_flu)
