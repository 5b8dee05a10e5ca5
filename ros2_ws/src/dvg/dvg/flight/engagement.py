"""When dvg has control of the vehicle: one state machine, for any number of shots.

Every mode is confirmed by telemetry, never by an acknowledgement. Once control is lost, nothing is sent until the pilot
asks for another shot.
"""

import math
from dataclasses import dataclass
from enum import Enum

from dvg.flight.state import EndReason, Phase
from dvg.flight.status import STILL_MPS, SWITCH_ON, VehicleStatus
from dvg_geometry.px4 import Mode

RETRY_S = 0.5
MAX_STALL_S = 0.2  # past this, PX4's failsafe may have the vehicle, and a setpoint would take it back
DEAF_AFTER_STALL_S = 0.5  # requests that queued up in a stall are no longer the pilot's wish
MAX_FAULT_S = 1.0
RESTING_SETPOINT_MPS = 0.1
LATE_OFFBOARD_S = 1.0  # how long after it was last asked for Offboard may yet come
LATE_CAUSE_S = 0.4  # PX4 may show a failsafe this long before it shows the cause
BETWEEN_SHOTS_S = 1.0
MAX_IDLE_SILENCE_S = 3.0
TIMEOUT_S = {
    Phase.PREPARING: 90.0,
    Phase.WAITING: 90.0,
    Phase.CHECKING: 2.0,
    Phase.ENGAGING: 4.0,
    Phase.STOPPING: 12.0,
    Phase.RELEASING: 3.0,
}


class Request(Enum):
    START = "start"  # or resume
    PAUSE = "pause"
    STOP = "stop"
    QUIT = "quit"


class Order(Enum):
    READ_PARAMETERS = "read"
    ARM = "arm"
    TAKE_OFF = Mode.TAKEOFF
    OFFBOARD = Mode.OFFBOARD
    HOLD = Mode.HOLD


class Stream(Enum):
    """Where setpoints come from."""

    NOTHING = "nothing"
    GUARD = "guard"
    RAMP = "ramp"  # the stop that the guard last checked
    BLIND_RAMP = "blind_ramp"  # a stop with no position or heading, which an estimator's jump cannot turn into a lunge


@dataclass(frozen=True)
class Rules:
    duration_s: float
    limit_s: float = math.inf  # of a shot with its pauses
    shots: float = math.inf  # the run finishes after this many
    automatic: bool = False  # on a simulator, take off and start each shot unasked
    shadow: bool = False


@dataclass(frozen=True)
class Situation:
    vehicle: VehicleStatus
    objection: str | None = None  # the safety checks that fail
    hazard: EndReason = EndReason.NONE  # a reason to stop, from outside the vehicle
    guard_alive: bool = True
    guard_fault: bool = False
    setpoint_speed_mps: float = 0.0


@dataclass(frozen=True)
class Decision:
    stream: Stream
    order: Order | None
    refusal: str | None  # of the request, of the switch, or of a start that has just been checked


class Engagement:
    def __init__(self, rules: Rules, now_s: float) -> None:
        self.phase, self.end_reason, self.remaining_s, self.shot = Phase.PREPARING, EndReason.NONE, rules.duration_s, 0
        self._rules = rules
        self._stream = Stream.NOTHING
        self._before = VehicleStatus(in_air=False)
        self._entered_s = self._updated_s = self._healthy_s = self._linked_s = self._began_s = now_s
        self._ordered_s = self._offboard_s = self._stalled_s = -math.inf
        self._has_flown = self._needs_sticks = self._quitting = False

    def update(self, seen: Situation, now_s: float, request: Request | None = None) -> Decision:
        dt, self._updated_s = now_s - self._updated_s, now_s
        if dt > MAX_STALL_S:
            self._stalled_s = now_s
        if not (seen.guard_fault and self.phase.in_shot):
            self._healthy_s = now_s
        if seen.vehicle.link_alive or dt > MAX_STALL_S:
            self._linked_s = now_s
        self._has_flown |= seen.vehicle.in_air

        if self.phase.is_engaged or self.phase is Phase.RELEASING:
            self._heed_faults(seen, now_s)
        elif self.end_reason is EndReason.FAILSAFE and now_s - self._entered_s < LATE_CAUSE_S:
            cause = self._trouble(seen.vehicle)
            self.end_reason = self.end_reason if cause is EndReason.NONE else cause
        refusal = self._answer(request or self._switched(seen.vehicle), seen, now_s)
        if self.phase is Phase.CHECKING:
            refusal = self._check(seen, now_s) or refusal
        order = self._progress(seen, now_s, dt)
        self._before = seen.vehicle

        if order is None or now_s - self._ordered_s < RETRY_S:
            return Decision(self._stream, None, refusal)
        self._ordered_s = now_s
        if order is Order.OFFBOARD:
            self._offboard_s = now_s
        return Decision(self._stream, order, refusal)

    def _heed_faults(self, seen: Situation, now_s: float) -> None:
        vehicle, streaming = seen.vehicle, self._stream is not Stream.NOTHING
        trouble = self._trouble(vehicle)
        if self._stalled_s == now_s:
            self._let_go(now_s, EndReason.AUTOPILOT_STALLED)
        elif not vehicle.link_alive:
            self._let_go(now_s, EndReason.LINK_LOST)
        elif streaming and self._lost_control(vehicle):
            as_asked = self.phase is Phase.RELEASING and vehicle.mode == Mode.HOLD
            self._let_go(now_s, trouble if vehicle.failsafe else EndReason.NONE if as_asked else EndReason.TAKEOVER)
        elif vehicle.epoch != self._before.epoch or not vehicle.estimate_valid:
            reason = EndReason.ESTIMATOR_RESET if vehicle.estimate_valid else EndReason.ESTIMATOR_INVALID
            if self.phase is not Phase.RELEASING:
                self._enter(Phase.RELEASING, now_s, reason)
            self._stream = Stream.BLIND_RAMP if streaming else Stream.NOTHING
        elif streaming and trouble is not EndReason.NONE:
            self._stop(now_s, trouble)
        elif seen.hazard is not EndReason.NONE:
            self._stop(now_s, seen.hazard)
        elif not vehicle.gimbal_alive:
            self._stop(now_s, EndReason.GIMBAL_SILENT)
        elif not seen.guard_alive:
            self._stop(now_s, EndReason.GUARD_SILENT)
        elif now_s - self._healthy_s > MAX_FAULT_S:
            self._stop(now_s, EndReason.GUARD_FAULT)

    def _trouble(self, vehicle: VehicleStatus) -> EndReason:
        """What PX4 has a failsafe for, whether or not that has acted yet."""
        if not vehicle.estimate_valid:
            return EndReason.ESTIMATOR_INVALID
        if self._needs_sticks and not vehicle.has_sticks:
            return EndReason.RC_LOST
        if vehicle.battery_low:
            return EndReason.BATTERY_LOW
        return EndReason.FAILSAFE if vehicle.failsafe else EndReason.NONE

    def _lost_control(self, vehicle: VehicleStatus) -> bool:
        """The only change of mode that dvg flies on after is the one into Offboard that it asked for."""
        changes = vehicle.mode_changes - self._before.mode_changes
        if not vehicle.armed:
            return True
        if self._before.mode == Mode.OFFBOARD:
            return changes > 0
        if vehicle.mode == Mode.OFFBOARD:
            return changes > 1
        return changes > 0 or vehicle.speed_mps > 2 * STILL_MPS  # the pilot is flying off in Position mode

    def _switched(self, vehicle: VehicleStatus) -> Request | None:
        edge = self._before.switch, vehicle.switch
        if edge == (False, True) and self.phase not in (Phase.CHECKING, Phase.ENGAGING, Phase.FLYING):
            return Request.START
        if edge == (True, False) and self._can_stop:
            return Request.STOP
        pause = tuple(
            each.controls["pause"] > SWITCH_ON for each in (self._before, vehicle) if "pause" in each.controls
        )
        if pause == (False, True) and self.phase is Phase.FLYING:
            return Request.PAUSE
        return Request.START if pause == (True, False) and self.phase is Phase.PAUSED else None

    @property
    def _can_stop(self) -> bool:
        return self.phase in (Phase.CHECKING, Phase.ENGAGING, Phase.FLYING, Phase.PAUSED)

    def _answer(self, request: Request | None, seen: Situation, now_s: float) -> str | None:
        match request:
            case None:
                pass
            case Request.START if now_s - self._stalled_s < DEAF_AFTER_STALL_S:
                return "the autopilot node has just stalled; ask again"
            case Request.START if self.phase is Phase.PAUSED:
                self._enter(Phase.FLYING, now_s)
            case Request.START if self.phase.is_idle:
                return self._start(seen, now_s)
            case Request.PAUSE if self.phase is Phase.FLYING:
                self._enter(Phase.PAUSED, now_s)
            case Request.STOP if self._can_stop and not (self.phase is Phase.CHECKING and self._rules.automatic):
                self._stop(now_s, EndReason.STOPPED)
            case Request.STOP | Request.QUIT if request is Request.QUIT or self._rules.automatic:
                self._quitting = True
                reason = EndReason.STOPPED if request is Request.STOP else EndReason.INTERRUPTED
                if self.phase.is_idle or self.phase is Phase.CHECKING:
                    self._finish(now_s, reason)
                self._stop(now_s, reason)
            case _:
                return f"not possible while {self.phase.value}"
        return None

    def _start(self, seen: Situation, now_s: float) -> str | None:
        if self._rules.shadow:
            if refusal := self._objection(seen):
                return refusal
            self._engage(seen, now_s)
        elif not seen.vehicle.link_alive:
            return "PX4 is not answering; check the link"
        elif not seen.vehicle.is_hovering:
            return "the vehicle must be hovering in Hold or Position mode"
        else:
            self._enter(Phase.CHECKING, now_s)
        return None

    def _check(self, seen: Situation, now_s: float) -> str | None:
        vehicle, fresh = seen.vehicle, seen.vehicle.parameters_s >= self._entered_s
        if self._entered_s < now_s and (vehicle.mode_changes != self._before.mode_changes or not vehicle.is_hovering):
            refusal = "the vehicle moved or changed mode during the checks; ask again"
        elif self._stalled_s == now_s or self._overdue(now_s):
            refusal = "PX4's parameters could not be read in time; check the link, and ask again"
        elif not fresh:
            return None
        elif objection := self._objection(seen):
            refusal = objection
        else:
            self._engage(seen, now_s)
            return None
        self._enter(Phase.WAITING, now_s)
        return refusal

    def _objection(self, seen: Situation) -> str | None:
        if seen.objection is None and not seen.guard_alive:
            return "the guard sends no setpoints; see /diagnostics"
        if seen.objection is None and not seen.vehicle.estimate_valid:
            return "PX4 has no valid position estimate; wait for GPS"
        return seen.objection

    def _engage(self, seen: Situation, now_s: float) -> None:
        self.end_reason, self.remaining_s = EndReason.NONE, min(self._rules.duration_s, self._rules.limit_s)
        self._needs_sticks = seen.vehicle.has_sticks or not seen.vehicle.simulated
        self._stream = Stream.NOTHING if self._rules.shadow else Stream.GUARD
        self._enter(Phase.ENGAGING, now_s)
        self._began_s, self._offboard_s = now_s, -math.inf
        self._ordered_s = now_s - RETRY_S / 2  # setpoints flow before Offboard is asked for

    def _progress(self, seen: Situation, now_s: float, dt: float) -> Order | None:
        vehicle, shadow = seen.vehicle, self._rules.shadow
        automatic, in_offboard = self._rules.automatic and vehicle.simulated, vehicle.mode == Mode.OFFBOARD
        match self.phase:
            case Phase.PREPARING if vehicle.is_hovering:
                self._enter(Phase.WAITING, now_s)
            case Phase.PREPARING | Phase.WAITING if automatic and now_s - self._linked_s > MAX_IDLE_SILENCE_S:
                self._finish(now_s, EndReason.LINK_LOST)
            case Phase.PREPARING if automatic and self._overdue(now_s):
                self._finish(now_s, EndReason.NO_TAKEOFF)
            case Phase.PREPARING if automatic and vehicle.can_arm and not (self._has_flown or shadow):
                return Order.TAKE_OFF if vehicle.mode != Mode.TAKEOFF else None if vehicle.armed else Order.ARM
            case Phase.WAITING if automatic:
                self._start_unasked(seen, now_s)
            case Phase.CHECKING:
                return Order.READ_PARAMETERS
            case Phase.ENGAGING if now_s - self._entered_s > RETRY_S / 2 if shadow else in_offboard:
                self.shot += 1
                self._enter(Phase.FLYING, now_s)
            case Phase.ENGAGING if self._overdue(now_s):
                self._stop(now_s, EndReason.NO_OFFBOARD)
            case Phase.ENGAGING if not shadow:
                return Order.OFFBOARD
            case Phase.FLYING | Phase.PAUSED:
                left_s = self.remaining_s - dt * (self.phase is Phase.FLYING)
                self.remaining_s = max(min(left_s, self._began_s + self._rules.limit_s - now_s), 0.0)
                if not self.remaining_s:
                    self._stop(now_s, EndReason.COMPLETED)
            case Phase.STOPPING:
                still = seen.setpoint_speed_mps < RESTING_SETPOINT_MPS and vehicle.speed_mps < STILL_MPS
                if still or shadow or self._overdue(now_s):
                    self._enter(Phase.RELEASING, now_s)
            case Phase.RELEASING if in_offboard and not (shadow or self._overdue(now_s)):
                return Order.HOLD
            case Phase.RELEASING if in_offboard or now_s - self._offboard_s > LATE_OFFBOARD_S:
                self._let_go(now_s, EndReason.FAILSAFE if in_offboard and not shadow else EndReason.NONE)
        return None

    def _start_unasked(self, seen: Situation, now_s: float) -> None:
        if self.shot and seen.vehicle.mode_changes != self._before.mode_changes and self._entered_s < now_s:
            self._finish(now_s, EndReason.TAKEOVER)
        elif self._overdue(now_s):
            self._finish(now_s, EndReason.NOT_READY)
        elif not self._objection(seen) and now_s - self._entered_s >= BETWEEN_SHOTS_S * bool(self.shot):
            self._answer(Request.START, seen, now_s)

    def _stop(self, now_s: float, reason: EndReason) -> None:
        """End the shot under control, if it is not ending already."""
        if self.phase is Phase.CHECKING:
            self._enter(Phase.WAITING, now_s)
        elif self._can_stop:
            self._enter(Phase.RELEASING if self.phase is Phase.ENGAGING else Phase.STOPPING, now_s, reason)
            self._stream = Stream.NOTHING if self._rules.shadow else Stream.RAMP

    def _let_go(self, now_s: float, reason: EndReason = EndReason.NONE) -> None:
        self._stream = Stream.NOTHING
        self._enter(Phase.WAITING, now_s, reason)
        # An automatic run asks for a shot on the pilot's behalf, so it may not go on after anything unplanned.
        unplanned = self.end_reason is not EndReason.COMPLETED or reason is not EndReason.NONE
        if self._quitting or self.shot >= self._rules.shots or (self._rules.automatic and unplanned):
            self._enter(Phase.FINISHED, now_s)

    def _finish(self, now_s: float, reason: EndReason) -> None:
        self.end_reason = reason
        self._enter(Phase.FINISHED, now_s)

    def _enter(self, phase: Phase, now_s: float, reason: EndReason = EndReason.NONE) -> None:
        """The first reason given stands."""
        self.phase, self._entered_s, self._ordered_s = phase, now_s, -math.inf
        if self.end_reason is EndReason.NONE:
            self.end_reason = reason

    def _overdue(self, now_s: float) -> bool:
        return now_s - self._entered_s > TIMEOUT_S[self.phase]
