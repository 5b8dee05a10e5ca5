"""What the pilot is told, who has a ground station and no keyboard."""

import math
from dataclasses import dataclass
from enum import IntEnum

from dvg.flight.engagement import Rules
from dvg.flight.preflight import Check
from dvg.flight.state import EndReason, FlightState, Phase

MAX_FAULTS_TOLD = 2  # one fault often brings others, and all is read aloud
SETTLED_S = 2.0  # readiness is told once it has stayed the same for this long

PLANNED = {
    EndReason.NONE: "",
    EndReason.COMPLETED: "it ran to its end",
    EndReason.STOPPED: "it was told to stop",
    EndReason.INTERRUPTED: "dvg is shutting down",
}
_UNPLANNED = {
    EndReason.BLOCKED: "it came no nearer to its end for 20 s; something is in the way",
    EndReason.SUBJECT_LOST: "the subject's position went stale; check what publishes dvg/subject",
    EndReason.SUBJECT_TOO_CLOSE: "the subject came within 5 m",
    EndReason.TAKEOVER: "the pilot or a ground station took over; ask for another shot when ready",
    EndReason.FAILSAFE: "a PX4 failsafe has the vehicle; see the ground station for its cause",
    EndReason.RC_LOST: "PX4 lost the RC signal; restore it",
    EndReason.BATTERY_LOW: "the battery is low; land",
    EndReason.LINK_LOST: "PX4 stopped answering; check that it is running, and the link",
    EndReason.ESTIMATOR_RESET: "PX4's estimate reset or jumped; fly the shot again",
    EndReason.ESTIMATOR_INVALID: "PX4's estimate became invalid; be ready to fly without position control",
    EndReason.GUARD_SILENT: "the guard fell silent, so the vehicle was stopped; check the machine's load",
    EndReason.GUARD_FAULT: "the guard stopped the vehicle",
    EndReason.GIMBAL_SILENT: "the gimbal fell silent or failed; check its power and its link",
    EndReason.CLOCK_STEP: "the system clock stepped; let it synchronise before the flight",
    EndReason.FOREIGN_PUBLISHER: "a sensor can no longer be trusted",
    EndReason.AUTOPILOT_STALLED: "the autopilot node stalled, so PX4's failsafe took over; check the machine's load",
    EndReason.NO_TAKEOFF: "the vehicle did not reach a hover; see PX4's console for what stops it",
    EndReason.NOT_READY: "no shot could start",
    EndReason.NO_OFFBOARD: "PX4 did not enter Offboard mode; see the ground station for the reason",
}


class Severity(IntEnum):
    """MAVLink's MAV_SEVERITY. QGroundControl reads both aloud."""

    WARNING = 4
    NOTICE = 5


@dataclass(frozen=True)
class Notice:
    text: str
    severity: Severity = Severity.NOTICE
    printed: bool = False  # warnings are printed in any case


def explain(reason: EndReason, cause: str | None) -> str:
    words = (PLANNED | _UNPLANNED)[reason]
    return f"{words}: {cause}" if cause else words


class Announcer:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._state = FlightState()
        self._recording = True
        self._failing: list[str] = []
        self._told: list[str] | None = None
        self._changed_s = math.inf

    def update(
        self, now_s: float, state: FlightState, checks: list[Check], recorder: Check, refusal: str | None
    ) -> tuple[Notice, ...]:
        before, self._state = self._state, state
        notices = [
            Notice(f"refused: {refusal}", Severity.WARNING) if refusal else None,
            self._of_shot(before, state),
            self._of_recorder(state, recorder),
            None if self._rules.automatic else self._of_readiness(now_s, state, checks),
        ]
        return tuple(notice for notice in notices if notice)

    def _of_shot(self, before: FlightState, state: FlightState) -> Notice | None:
        shot = f"{'shadow ' * self._rules.shadow}shot {state.shot}"
        ending = before.phase.is_engaged or (before.end_reason is EndReason.FAILSAFE and state.phase is before.phase)
        if ending and state.end_reason not in (before.end_reason, EndReason.NONE):
            event = "no shot" if before.phase is Phase.ENGAGING else f"{shot} ended"
            if state.end_reason in PLANNED:
                return Notice(f"{event}: {state.end_reason.value}")
            return Notice(f"{event}: {state.end_reason.value}: {state.detail}", Severity.WARNING)
        if state.phase is before.phase:
            return None
        if state.phase is Phase.FINISHED:
            return Notice("has quit")
        if state.phase is Phase.WAITING and before.phase in (Phase.STOPPING, Phase.RELEASING):
            return Notice("has let go of the vehicle")
        words = {Phase.FLYING: "resumed" if before.phase is Phase.PAUSED else "started", Phase.PAUSED: "paused"}
        return Notice(f"{shot} {words[state.phase]}") if state.phase in words else None

    def _of_recorder(self, state: FlightState, recorder: Check) -> Notice | None:
        was_recording, self._recording = self._recording, not (state.phase.in_shot and recorder.refuses)
        if was_recording and not self._recording and state.end_reason is not EndReason.INTERRUPTED:
            return Notice(f"the take is not being recorded: {recorder}", Severity.WARNING)
        return None

    def _of_readiness(self, now_s: float, state: FlightState, checks: list[Check]) -> Notice | None:
        """So that the pilot learns on the ground what would refuse a shot in the air."""
        failing = [check for check in checks if check.fix]
        names = [check.name for check in failing]
        if names != self._failing or not state.phase.is_idle or self._changed_s > now_s:
            self._failing, self._changed_s = names, now_s
        refused = any(check.refuses for check in failing)
        if names == self._told or now_s - self._changed_s < (SETTLED_S if refused else SETTLED_S / 4):
            return None
        self._told, faults = names, ". ".join(map(str, failing[:MAX_FAULTS_TOLD]))
        faults += f". And {len(failing) - MAX_FAULTS_TOLD} more" * (len(failing) > MAX_FAULTS_TOLD)
        if refused:
            return Notice(f"not ready: {faults}", Severity.WARNING)
        ready = f"ready; {'' if self._rules.shadow else 'hover, then '}use the switch or dvg/start"
        return Notice(f"{ready}. Note that {faults}" if faults else ready, printed=True)
