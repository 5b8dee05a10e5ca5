"""Reads the autopilot's messages into a `VehicleStatus`."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dvg.flight.state import Home
from dvg.flight.status import VehicleStatus
from dvg.link.clock import RemoteClock
from dvg.link.estimate import Estimate, Motion, read_motion
from dvg.link.wire import COMPANION, Fields, attitude, numbers
from dvg_geometry import frames
from dvg_geometry.arrays import Array

# Under PX4's own half second: setpoints that came back after its failsafe had acted would re-enter Offboard.
MAX_SILENCE_S = 0.4
MAX_TRUTH_SILENCE_S = 1.0
MAX_RC_SILENCE_S = 0.4
MIN_BATTERY_PERCENT = 15
MAX_HOME_ERROR_M = 0.5
PING_SEQUENCE = 0xD76D76  # tells dvg's pings from MAVSDK's
SWITCH_OFF_US, SWITCH_ON_US = (800, 1300), (1700, 2200)

_PX4, _ARMED, _CRITICAL, _IN_AIR = 12, 128, 5, 2
_PER_GEODETIC = 1e7, 1e7, 1e3
_RC_RECEIVER, _PREARM = 1 << 16, 1 << 28
_BAD_CHARGE_STATES = range(2, 7)  # from low to unhealthy


class Telemetry:
    def __init__(self, start_channel: int | None, channels: Mapping[str, int]) -> None:
        self.clock, self.estimate = RemoteClock(), Estimate()
        self.truth: Motion | None = None  # the simulator's own state, relative to where it was first reported
        self.attitude_target: tuple[float, Rotation] | None = None  # for `dvg calibrate`
        self.is_px4 = False
        self._status = VehicleStatus(
            mode=0, can_arm=False, armed=False, in_air=False, has_sticks=False, battery_percent=None
        )
        self._start_channel, self._channels = start_channel, channels
        self._heard_s = self._rc_s = -math.inf
        self._critical = self._overridden = False
        self._low_batteries: dict[int, bool] = {}
        self._home: Array = np.full(3, np.nan)
        self._truth_origin: Array | None = None

    def receive(self, now_s: float, name: str, fields: Fields) -> None:
        self._heard_s = now_s
        match name:
            case "HEARTBEAT":
                self.is_px4, self._critical = fields["autopilot"] == _PX4, fields["system_status"] == _CRITICAL
                self._set(armed=bool(fields["base_mode"] & _ARMED))
                if fields["custom_mode"] != self._status.mode:
                    self._take_mode(fields["custom_mode"], overridden=False)
            case "CURRENT_MODE":  # sent as the mode changes, where the heartbeat comes once a second
                self._take_mode(fields["custom_mode"], fields["intended_custom_mode"] not in (0, fields["custom_mode"]))
            case "SYS_STATUS":
                health, percent = fields["onboard_control_sensors_health"], fields["battery_remaining"]
                self._set(
                    can_arm=bool(health & _PREARM),
                    has_sticks=bool(health & fields["onboard_control_sensors_present"] & _RC_RECEIVER),
                    battery_percent=percent if 0 <= percent <= 100 else None,
                )
            case "BATTERY_STATUS":
                self._low_batteries[fields["id"]] = fields["charge_state"] in _BAD_CHARGE_STATES
            case "EXTENDED_SYS_STATE":
                self._set(in_air=fields["landed_state"] == _IN_AIR)
            case "RC_CHANNELS":
                self._take_channels(now_s, fields)
            case "HOME_POSITION":
                self._take_home(fields)
            case "GLOBAL_POSITION_INT":
                self._take_global(fields)
            case "TIMESYNC" if fields["tc1"]:
                self.clock.take_echo(fields["ts1"] / 1e9, now_s)
            case "PING" if (fields["target_component"], fields["seq"]) == (COMPANION, PING_SEQUENCE):
                self.clock.take_echo(fields["time_usec"] / 1e6, now_s)
            case "ESTIMATOR_STATUS":
                self.estimate.take_status(fields)
            case "ODOMETRY":
                self.clock.take_stamp(fields["time_usec"] / 1e6, now_s)
                self.estimate.take_odometry(self.clock.local_s(fields["time_usec"] / 1e6), fields)
            case "ATTITUDE_TARGET" if self.estimate.newest and (target := attitude(fields["q"])) is not None:
                self.attitude_target = self.clock.local_s(fields["time_boot_ms"] / 1e3), frames.swap_attitude(target)
            case "HIL_STATE_QUATERNION":
                self._take_truth(now_s, fields)

    def status(self, now_s: float, simulated: bool) -> VehicleStatus:
        """A simulator's link is alive only while it goes on proving itself."""
        status, percent = self._status, self._status.battery_percent
        alive = now_s - self._heard_s < MAX_SILENCE_S
        return replace(
            status,
            simulated=simulated,
            link_alive=alive and (not simulated or self.proves_simulation(now_s)),
            failsafe=self._critical or self._overridden,
            velocity_enu=self.estimate.velocity_enu,
            epoch=self.estimate.epoch,
            estimate_valid=self.estimate.is_valid(now_s),
            odometry_hz=self.estimate.rate_hz,
            switch=status.switch if now_s - self._rc_s < MAX_RC_SILENCE_S else None,
            controls=status.controls if now_s - self._rc_s < MAX_RC_SILENCE_S else {},
            battery_low=any(self._low_batteries.values()) or (percent is not None and percent < MIN_BATTERY_PERCENT),
            clock_error_s=self.clock.error_s,
        )

    def proves_simulation(self, now_s: float) -> bool:
        """PX4 sends ground truth only while a simulator is publishing some. No real vehicle knows its own."""
        return self.is_px4 and self.truth is not None and now_s - self.truth.time_s < MAX_TRUTH_SILENCE_S

    def _take_mode(self, mode: int, overridden: bool) -> None:
        self._overridden = overridden
        self._set(mode=mode, mode_changes=self._status.mode_changes + (mode != self._status.mode))

    def _take_channels(self, now_s: float, fields: Fields) -> None:
        """Between its two ends a switch keeps its last position. After a silence that is not known."""
        count = fields["chancount"] * self._status.has_sticks
        pulses_us = {channel: fields[f"chan{channel}_raw"] for channel in range(1, min(count, 18) + 1)}
        controls = {
            name: min(max((pulses_us[channel] - 1500) / 500, -1.0), 1.0)
            for name, channel in self._channels.items()
            if SWITCH_OFF_US[0] <= pulses_us.get(channel, 0) <= SWITCH_ON_US[1]
        }
        pulse_us = pulses_us.get(self._start_channel or 0, 0)
        switch = self._status.switch if now_s - self._rc_s < MAX_RC_SILENCE_S else None
        if not SWITCH_OFF_US[1] < pulse_us < SWITCH_ON_US[0]:
            switch = pulse_us >= SWITCH_ON_US[0] if SWITCH_OFF_US[0] <= pulse_us <= SWITCH_ON_US[1] else None
        self._rc_s = now_s
        self._set(switch=switch, controls=controls)

    def _take_home(self, fields: Fields) -> None:
        place = numbers(fields, "latitude", "longitude", "altitude") / _PER_GEODETIC
        if not np.array_equal(place, self._home):
            self._home = place
            self._place_home(frames.swap_ned_enu(numbers(fields, "x", "y", "z")))

    def _take_global(self, fields: Fields) -> None:
        """When the origin of `odom` moves, PX4 leaves home's local position as it was, so that is worked out again."""
        if (home := self._status.home) and self.estimate.newest:
            position = self.estimate.pose_at(self.clock.local_s(fields["time_boot_ms"] / 1e3)).position
            position = position - frames.enu_from_geodetic(
                numbers(fields, "lat", "lon", "alt") / _PER_GEODETIC, self._home
            )
            if math.dist(position, (home.x_m, home.y_m, home.z_m)) > MAX_HOME_ERROR_M:
                self._place_home(position)

    def _place_home(self, position: Array) -> None:
        if np.isfinite(position).all():
            values = *position.round(3).tolist(), *self._home.tolist()
            self._set(home=Home(**dict(zip(Home.model_fields, values, strict=True))))

    def _take_truth(self, now_s: float, fields: Fields) -> None:
        """PX4 leaves this message's time at zero."""
        place = numbers(fields, "lat", "lon", "alt") / _PER_GEODETIC
        if np.abs(place).sum() > 0:
            self._truth_origin = place if self._truth_origin is None else self._truth_origin
            position_enu = frames.enu_from_geodetic(place, self._truth_origin)
            self.truth = read_motion(now_s, fields, "attitude_quaternion", position_enu, 0.01)

    def _set(self, **changes: object) -> None:
        self._status = replace(self._status, **changes)  # type: ignore[arg-type]
