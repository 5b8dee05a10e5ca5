"""The checks that `dvg doctor` prints, and that run again before each shot."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dvg.flight.feed import Feed, Lapse
from dvg.flight.status import VehicleStatus

MAX_OFFBOARD_LOSS_S = 0.5
MAX_CLOCK_ERROR_S = 0.05
MIN_ODOMETRY_HZ, MIN_DEPTH_HZ, MIN_CAMERA_HZ = 15.0, 8.0, 5.0
# Hold brakes at PX4's default MPC_ACC_HOR. The lag covers noticing the loss, its jerk limit and the vehicle's response.
HOLD_BRAKING_MPS2, HOLD_LAG_S = 3.0, 1.1

_OVERRIDE_IN_OFFBOARD = 2
_SAFE_LOSS_ACTIONS = {0: "Position", 5: "Hold"}


@dataclass(frozen=True)
class Check:
    name: str
    finding: str
    fix: str | None = None  # None if the check passes
    vital: bool = True  # whether its failure refuses a shot

    @property
    def refuses(self) -> bool:
        return self.vital and self.fix is not None

    def __str__(self) -> str:
        return f"{self.finding}; {self.fix}" if self.fix else self.finding


def objection(checks: Iterable[Check]) -> str | None:
    return ". ".join(str(check) for check in checks if check.refuses) or None


def blind_distance_m(speed_mps: float, loss_s: float) -> float:
    """How far the vehicle goes unguarded once setpoints stop."""
    return speed_mps * (loss_s + HOLD_LAG_S) + speed_mps**2 / (2 * HOLD_BRAKING_MPS2)


def control_checks(status: VehicleStatus, speed_mps: float) -> list[Check]:
    """What must hold before dvg commands the vehicle. A shadow shot needs none of it."""
    return [
        _stick_override(status.parameters),
        _offboard_loss(status.parameters, speed_mps),
        _sticks(status),
        _battery(status),
        Check("failsafe", "PX4 is in a failsafe", "clear its cause, then select Position or Hold")
        if status.failsafe
        else Check("failsafe", "none is active"),
    ]


def telemetry_checks(status: VehicleStatus, gimbal: str) -> list[Check]:
    if not status.link_alive:
        return [Check("link", "PX4 is not answering", "check its power and the link")]
    return [_estimator(status), _clock(status), _gimbal(status, gimbal)]


def feed_check(topic: str, feed: Feed[Any], now_s: float, min_rate_hz: float) -> Check:
    match feed.lapse(now_s):
        case Lapse.SILENT:
            return Check(topic, f"nothing usable comes on {topic}", "start its driver, or remap the topic")
        case Lapse.FUTURE:
            finding = f"{topic} is stamped {-feed.age_s:.3g} s in the future"
            return Check(topic, finding, "make its driver stamp with this computer's clock")
        case Lapse.LATE:
            finding = f"{topic} comes {feed.age_s:.3g} s late, or with a stamp that stands still"
            return Check(topic, finding, "lower its resolution, and make its driver stamp with this computer's clock")
    if feed.rate_hz < min_rate_hz:
        return Check(topic, f"{topic} comes at under {min_rate_hz:g} Hz", "raise its rate, or lower the machine's load")
    return Check(topic, f"{feed.rate_hz:.0f} Hz, {1000 * feed.age_s:.0f} ms old")


def _stick_override(parameters: Mapping[str, float]) -> Check:
    """PX4 1.18 replaces COM_RC_OVERRIDE by MAN_OVERRIDE_SPD, which a negative value turns off."""
    name, dead = "stick override", "so the sticks do nothing in Offboard"
    if (bits := parameters.get("COM_RC_OVERRIDE")) is not None:
        if int(bits) & _OVERRIDE_IN_OFFBOARD:
            return Check(name, f"COM_RC_OVERRIDE is {bits:g}")
        wanted = int(bits) | _OVERRIDE_IN_OFFBOARD
        return Check(name, f"COM_RC_OVERRIDE is {bits:g}, {dead}", f"set COM_RC_OVERRIDE to {wanted}")
    if (speed := parameters.get("MAN_OVERRIDE_SPD")) is not None:
        if speed >= 0:
            return Check(name, f"MAN_OVERRIDE_SPD is {speed:g}")
        return Check(name, f"MAN_OVERRIDE_SPD is {speed:g}, {dead}", "set MAN_OVERRIDE_SPD to 1")
    return Check(name, "neither COM_RC_OVERRIDE nor MAN_OVERRIDE_SPD could be read", "check the link, and use PX4 1.17")


def _offboard_loss(parameters: Mapping[str, float], speed_mps: float) -> Check:
    name, loss_s, action = "Offboard loss", parameters.get("COM_OF_LOSS_T"), parameters.get("COM_OBL_RC_ACT")
    if loss_s is None or action is None:
        return Check(name, "COM_OF_LOSS_T or COM_OBL_RC_ACT could not be read", "check the link, and use PX4 1.17")
    fixes = []
    if not loss_s <= MAX_OFFBOARD_LOSS_S:
        fixes.append(f"COM_OF_LOSS_T to {MAX_OFFBOARD_LOSS_S:g}")
    if action not in _SAFE_LOSS_ACTIONS:
        fixes.append("COM_OBL_RC_ACT to 5 (Hold) or 0 (Position)")
    finding = (
        f"if dvg hangs, PX4 takes {_SAFE_LOSS_ACTIONS.get(int(action), f'action {action:g}')} after {loss_s:g} s: "
        f"a blind distance of {blind_distance_m(speed_mps, loss_s):.0f} m from {speed_mps:.1f} m/s"
    )
    return Check(name, finding, f"set {' and '.join(fixes)}" if fixes else None)


def _sticks(status: VehicleStatus) -> Check:
    if status.has_sticks or status.simulated:
        return Check("RC", "PX4 has sticks" if status.has_sticks else "none, and a simulator needs none")
    return Check("RC", "PX4 has no sticks, so nobody could take over", "switch on and calibrate the transmitter")


def _battery(status: VehicleStatus) -> Check:
    charge = "an unknown charge" if status.battery_percent is None else f"{status.battery_percent}%"
    if status.battery_low:
        return Check("battery", f"the battery is low, at {charge}", "land and change it")
    if status.battery_percent is None:
        return Check("battery", "PX4 reports no battery", "set up its power module", vital=False)
    return Check("battery", charge)


def _estimator(status: VehicleStatus) -> Check:
    if not status.estimate_valid:
        return Check("estimator", "PX4 has no valid position estimate", "wait for GPS, or see the ground station")
    if status.odometry_hz < MIN_ODOMETRY_HZ:
        finding = f"PX4's odometry comes at under {MIN_ODOMETRY_HZ:g} Hz"
        return Check("estimator", finding, "use 921600 baud or Ethernet, and set that port's MAV_n_RATE to 0")
    return Check("estimator", f"valid, at {status.odometry_hz:.0f} Hz")


def _clock(status: VehicleStatus) -> Check:
    if status.clock_error_s <= MAX_CLOCK_ERROR_S:
        return Check("clock", f"PX4's is known to within {1000 * status.clock_error_s:.1f} ms")
    if math.isinf(status.clock_error_s):
        return Check("clock", "PX4 answers no PING or TIMESYNC", "let the router pass them", vital=False)
    return Check("clock", f"a round trip takes {2000 * status.clock_error_s:.0f} ms", "connect by wire, not by radio")


def _gimbal(status: VehicleStatus, kind: str) -> Check:
    if status.gimbal_alive:
        return Check("gimbal", kind)
    fix = "check its power and MNT_MODE_IN=4, or give the vehicle file `gimbal: none`"
    return Check("gimbal", "the gimbal is silent, or reports a failure", fix)
