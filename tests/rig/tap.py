"""The wire between dvg and its vehicle: it records both directions, and can edit or cut them."""

from bisect import bisect_right
from collections import Counter

import numpy as np
from pymavlink.dialects.v20 import development as mavlink

from dvg_geometry.px4 import Mode

SETPOINT = "SET_POSITION_TARGET_LOCAL_NED"
BRAKING_MPS2 = 0.7
TELEMETRY_REQUESTS = {511, 512, 520}


class Log(list):
    def __deepcopy__(self, _memo):
        return Log(self)


def parser():
    link = mavlink.MAVLink(None)
    link.robust_parsing = True
    return link


def packed(message, system, component):
    return message.pack(mavlink.MAVLink(None, system, component))


class Tap:
    def __init__(self):
        self.sent, self.heard = Log(), Log()  # by dvg, with their times
        self.latest, self.edits = {}, {}
        self.cut_up = self.cut_down = self.looks_real = False
        self._up, self._down, self._bytes = parser(), parser(), Counter()

    def down(self, now_s, data):
        """An edit changes a message in place, and drops it by returning False."""
        passed = []
        self._bytes[int(now_s)] += len(data)
        for message in self._down.parse_buffer(data) or ():
            kind, source = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
            if source[1] == 1:
                self.latest[kind] = message
            edit = self.edits.get(kind)
            if (
                self.cut_down
                or (self.looks_real and kind == "HIL_STATE_QUATERNION")
                or (edit and edit(message) is False)
            ):
                continue
            if kind in ("CURRENT_MODE", "HEARTBEAT", "SYS_STATUS", "ODOMETRY") and source[1] == 1:
                self.heard.append((now_s, message))
            passed.append((message, packed(message, *source) if edit else bytes(message.get_msgbuf())))
        return passed

    def up(self, now_s, data):
        passed = []
        for message in self._up.parse_buffer(data) or ():
            self.sent.append((now_s, message))
            edit = self.edits.get(message.get_type())
            if not (self.cut_up or (edit and edit(message) is False)):
                passed.append(bytes(message.get_msgbuf()))
        return passed

    def mend(self):
        self.edits, self.cut_up, self.cut_down = {}, False, False

    @property
    def bytes_per_s(self):
        """From the vehicle, in each second."""
        return list(self._bytes.values())

    @property
    def mode(self):
        return self.latest["CURRENT_MODE"].custom_mode if "CURRENT_MODE" in self.latest else None

    @property
    def velocity_ned(self):
        odometry = self.latest["ODOMETRY"]
        return np.array([odometry.vx, odometry.vy, odometry.vz])

    @property
    def speed(self):
        return np.linalg.norm(self.velocity_ned)

    def of_kind(self, kind, since_s=0):
        recent = self.sent[bisect_right(self.sent, since_s, key=lambda entry: entry[0]) :]
        return [(time_s, message) for time_s, message in recent if message.get_type() == kind]

    def setpoints(self, since_s=0):
        return self.of_kind(SETPOINT, since_s)

    def commands(self, since_s=0):
        return [message for _, message in self.of_kind("COMMAND_LONG", since_s)]

    def modes_asked(self, since_s=0):
        asked = [command for command in self.commands(since_s) if command.command == mavlink.MAV_CMD_DO_SET_MODE]
        return [Mode(int(command.param2) << 16 | int(command.param3) << 24) for command in asked]

    def texts(self, since_s=0):
        """Put together from their chunks, as a ground station does."""
        texts = []
        for _, chunk in self.of_kind("STATUSTEXT", since_s):
            texts.append((texts.pop() if chunk.chunk_seq and texts else "") + chunk.text)
        return texts

    def assert_only_listened(self):
        kinds = {message.get_type() for _, message in self.sent}
        assert kinds <= {"HEARTBEAT", "TIMESYNC", "PING", "COMMAND_LONG", "PARAM_REQUEST_READ", "STATUSTEXT"}
        assert {command.command for command in self.commands()} <= TELEMETRY_REQUESTS

    def thrust_along_path(self, since_s=0):
        """The times of the setpoints, and their acceleration terms along their velocities."""
        rows = np.array([(t, m.vx, m.vy, m.vz, m.afx, m.afy, m.afz) for t, m in self.setpoints(since_s)])
        along = rows[:, 1:4] / np.maximum(np.linalg.norm(rows[:, 1:4], axis=1, keepdims=True), 1e-9)
        return rows[:, 0], (along * rows[:, 4:]).sum(axis=1)

    def braking_after_s(self, fault_s, unharmed=None):
        """To the first setpoint that pulls back harder than an unharmed flight's, and goes on doing so for 0.3 s.

        Without such a flight to compare with, the vehicle must have been cruising.
        """
        times_s, thrust = self.thrust_along_path(fault_s - 0.2)
        expected = np.interp(times_s, *unharmed) if unharmed else thrust[times_s <= fault_s].mean()
        braking = thrust < expected - BRAKING_MPS2
        lasting = [t for t in times_s if t > fault_s and braking[(times_s >= t) & (times_s < t + 0.3)].all()]
        return lasting[0] - fault_s if lasting else np.inf

    def silent_after_s(self, since_s):
        return max((time_s - since_s for time_s, _ in self.setpoints(since_s)), default=0.0)

    def left_offboard_s(self, since_s):
        """When the first telemetry that showed it went to dvg."""
        return next(
            t for t, m in self.heard if t > since_s and getattr(m, "custom_mode", Mode.OFFBOARD) != Mode.OFFBOARD
        )
