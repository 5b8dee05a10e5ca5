"""When dvg has control of the vehicle: one state machine, from takeoff to Hold.

It runs only on a link that has proven itself simulated, and flies one shot. Every step is confirmed by telemetry, never
by an acknowledgement, and once control is lost it is never asked for again.
"""

import math
from dataclasses import dataclass
from enum import Enum

from dvg.flight.state import EndReason, Phase
from dvg_geometry.px4 import Mode

RETRY_S = 0.5
MAX_STALL_S = 0.5  # past this, PX4's failsafe has the vehicle, and a setpoint would take it back
MAX_FAULT_S = 1.0
STILL_MPS = 0.3
MIN_STOP_S = 0.3  # the pictures lag the vehicle, and a take must not end before its shot does
TIMEOUT_S = {
    Phase.PREPARING: 90.0,
    Phase.WAITING: 90.0,
    Phase.ENGAGING: 4.0,
    Phase.STOPPING: 12.0,
    Phase.RELEASING: 3.0,
}


class Order(Enum):
    ARM = "arm"
    TAKE_OFF = Mode.TAKEOFF
    OFFBOARD = Mode.OFFBOARD
    HOLD = Mode.HOLD


class Stream(Enum):
    """Where setpoints come from."""

    NOTHING = "nothing"
    GUARD = "guard"
    RAMP = "ramp"  # the stop that the guard last checked


@dataclass(frozen=True)
class Situation:
    link_alive: bool = True
    mode: int = Mode.HOLD
    can_arm: bool = True
    armed: bool = True
    in_air: bool = True
    speed_mps: float = 0.0
    epoch: int = 0
    nodes_ready: bool = True
    guard_alive: bool = True
    guard_fault: bool = False
    setpoint_speed_mps: float = 0.0


class Engagement:
    def __init__(self, duration_s: float, automatic: bool, now_s: float) -> None:
        """An `automatic` run takes off if it has to, and starts its shot unasked."""
        self.phase, self.end_reason, self.remaining_s = Phase.PREPARING, EndReason.NONE, duration_s
        self.shot = 0
        self._automatic = automatic
        self._seen = Situation(nodes_ready=False)
        self._entered_s = self._updated_s = self._healthy_s = now_s
        self._ordered_s = -math.inf
        self._streaming = False

    def stream(self, now_s: float) -> Stream:
        if not self._streaming or now_s - self._updated_s > MAX_STALL_S:
            return Stream.NOTHING
        return Stream.RAMP if self.phase in (Phase.STOPPING, Phase.RELEASING) else Stream.GUARD

    def start(self, now_s: float) -> str | None:
        """Begin or resume the shot. Like `pause` and `end`, it returns the reason for a refusal."""
        if self.phase is Phase.PAUSED:
            self._enter(Phase.FLYING, now_s)
        elif self.phase is not Phase.WAITING:
            return "the vehicle is not hovering yet" if self.phase is Phase.PREPARING else self._wrong_phase()
        elif not (self._seen.nodes_ready and self._seen.guard_alive):
            return "the other nodes are not ready; see /diagnostics"
        elif not _hovering(self._seen):
            return "the vehicle must be hovering in Hold or Position mode"
        else:
            self._streaming = True
            self._enter(Phase.ENGAGING, now_s)
            self._ordered_s = now_s - RETRY_S / 2  # setpoints flow before Offboard is asked for
        return None

    def pause(self, now_s: float) -> str | None:
        if self.phase is not Phase.FLYING:
            return self._wrong_phase()
        self._enter(Phase.PAUSED, now_s)
        return None

    def end(self, reason: EndReason, now_s: float) -> str | None:
        if self.end_reason is not EndReason.NONE:
            return self._wrong_phase()
        following = {Phase.ENGAGING: Phase.RELEASING, Phase.FLYING: Phase.STOPPING, Phase.PAUSED: Phase.STOPPING}
        self._enter(following.get(self.phase, Phase.FINISHED), now_s, reason)
        return None

    def update(self, seen: Situation, now_s: float) -> Order | None:
        dt, self._updated_s = now_s - self._updated_s, now_s
        before, self._seen = self._seen, seen
        if not (seen.guard_fault and self.phase.in_shot):
            self._healthy_s = now_s
        if not seen.link_alive and self.phase is not Phase.FINISHED:
            self._enter(Phase.FINISHED, now_s, EndReason.LINK_LOST)
        elif self._streaming and dt > MAX_STALL_S:
            self._enter(Phase.FINISHED, now_s, EndReason.AUTOPILOT_STALLED)
        elif self._streaming and seen.mode != Mode.OFFBOARD and (self.phase.in_shot or seen.mode != before.mode):
            self._enter(Phase.FINISHED, now_s, EndReason.TAKEOVER)
        elif self._streaming and seen.epoch != before.epoch:
            # The reference is now in the wrong place: following it, even to a stop, would be a lunge.
            self._streaming = False
            self._enter(Phase.RELEASING, now_s, EndReason.ESTIMATOR_RESET)

        order = self._progress(seen, now_s, dt)
        if order is None or now_s - self._ordered_s < RETRY_S:
            return None
        self._ordered_s = now_s
        return order

    def _progress(self, seen: Situation, now_s: float, dt: float) -> Order | None:
        overdue = now_s - self._entered_s > TIMEOUT_S.get(self.phase, math.inf)
        match self.phase:
            case Phase.PREPARING if _hovering(seen):
                self._enter(Phase.WAITING, now_s)
            case Phase.PREPARING if self._automatic and overdue:
                self.end(EndReason.NO_TAKEOFF, now_s)
            case Phase.PREPARING if self._automatic and seen.can_arm and not seen.in_air:
                return Order.TAKE_OFF if seen.mode != Mode.TAKEOFF else None if seen.armed else Order.ARM
            case Phase.WAITING if self._automatic and self.start(now_s) and overdue:
                self.end(EndReason.NOT_READY, now_s)
            case Phase.ENGAGING if seen.mode == Mode.OFFBOARD:
                self.shot += 1
                self._enter(Phase.FLYING, now_s)
            case Phase.ENGAGING | Phase.FLYING | Phase.PAUSED if not seen.guard_alive:
                self.end(EndReason.GUARD_SILENT, now_s)
            case Phase.ENGAGING if overdue:
                self.end(EndReason.NO_OFFBOARD, now_s)
            case Phase.ENGAGING:
                return Order.OFFBOARD
            case Phase.FLYING | Phase.PAUSED if now_s - self._healthy_s > MAX_FAULT_S:
                self.end(EndReason.GUARD_FAULT, now_s)
            case Phase.FLYING:
                self.remaining_s = max(self.remaining_s - dt, 0.0)
                if not self.remaining_s:
                    self.end(EndReason.COMPLETED, now_s)
            case Phase.STOPPING:
                still = seen.setpoint_speed_mps < STILL_MPS and seen.speed_mps < STILL_MPS
                if overdue or (still and now_s - self._entered_s > MIN_STOP_S):
                    self._enter(Phase.RELEASING, now_s)
            case Phase.RELEASING:
                asked = self._ordered_s >= self._entered_s
                # Offboard may have been asked for and not yet shown, so Hold is sent once even if it seems needless.
                if overdue or (seen.mode != Mode.OFFBOARD and (asked or self.shot)):
                    self._enter(Phase.FINISHED, now_s)
                else:
                    return Order.HOLD
        return None

    def _enter(self, phase: Phase, now_s: float, reason: EndReason = EndReason.NONE) -> None:
        """The first reason given stands."""
        self.phase, self._entered_s, self._ordered_s = phase, now_s, -math.inf
        self._streaming &= phase is not Phase.FINISHED
        if self.end_reason is EndReason.NONE:
            self.end_reason = reason

    def _wrong_phase(self) -> str:
        return f"not possible while {self.phase.value}"


def _hovering(seen: Situation) -> bool:
    return seen.armed and seen.in_air and seen.mode in (Mode.HOLD, Mode.POSITION) and seen.speed_mps < STILL_MPS
