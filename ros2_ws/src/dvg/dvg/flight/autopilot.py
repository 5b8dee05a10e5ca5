"""The autopilot node's logic: what to send PX4, given its telemetry, the guard's setpoints and the nodes' reports."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dvg.flight.announcer import Announcer, Notice, explain
from dvg.flight.engagement import Engagement, Order, Request, Rules, Situation, Stream
from dvg.flight.feed import Feed
from dvg.flight.preflight import Check, control_checks, objection, telemetry_checks
from dvg.flight.reference import Setpoint
from dvg.flight.report import Report
from dvg.flight.state import EndReason, FlightState
from dvg.flight.status import VehicleStatus
from dvg.flight.steering import top_speed_mps
from dvg_geometry.vehicle import Vehicle

RATE_HZ = 50
MAX_SETPOINT_AGE_S = 0.22
MAX_REPORT_AGE_S = 1.0
RECORDER_WAIT_S = 5.0
MAX_CLOCK_STEP_S = 0.05
CLOCK_SETTLING_S = 1.0


@dataclass(frozen=True)
class Output:
    """All that goes to the vehicle for one step. Nothing in it is to be repeated."""

    setpoint: Setpoint | None = None
    setpoint_s: float = 0.0
    blind: bool = False  # leave out the setpoint's position and heading
    order: Order | None = None
    filming: bool = False  # dvg has the gimbal and the camera
    notices: tuple[Notice, ...] = ()
    refusal: str | None = None


class Autopilot:
    def __init__(self, vehicle: Vehicle, rules: Rules, now_s: float, has_planner: bool = True) -> None:
        """Another program's planner makes no reports, and only the guard hears from it."""
        self._roles = ("guard", "planner") if has_planner else ("guard",)
        self.state = FlightState()
        self.checks: list[Check] = []
        self._vehicle, self._rules, self._speed_mps = vehicle, rules, top_speed_mps(vehicle)
        self._engagement, self._announcer = Engagement(rules, now_s), Announcer(rules)
        self._setpoints: Feed[Setpoint] = Feed(MAX_SETPOINT_AGE_S, MAX_SETPOINT_AGE_S)
        self._last, self._last_s = Setpoint(np.zeros((3, 3)), 0.0, 0.0, (0.0, 0.0)), now_s
        self._last.braked(0.1, vehicle.limits)  # compile now, not in flight
        self._stream = Stream.NOTHING
        self._reports: dict[str, tuple[float, Report]] = {}
        self._foreign: Check | None = None
        self._clock_offset_s: float | None = None
        self._clock_stepped_s, self._flyable_s = -math.inf, math.inf

    def take_setpoint(self, now_s: float, stamp_s: float, setpoint: Setpoint) -> None:
        self._setpoints.offer(now_s, stamp_s, setpoint)

    def take_report(self, now_s: float, role: str, report: Report) -> None:
        self._reports[role] = now_s, report

    def take_publishers(self, check: Check) -> None:
        self._foreign = check if check.refuses else None

    def take_clock(self, now_s: float, offset_s: float) -> None:
        """`offset_s` is how far the clock of the stamps is ahead of the monotonic one."""
        if self._clock_offset_s is not None and abs(offset_s - self._clock_offset_s) > MAX_CLOCK_STEP_S:
            self._clock_stepped_s = now_s
        self._clock_offset_s = offset_s

    def step(self, now_s: float, status: VehicleStatus, request: Request | None = None) -> Output:
        guard, engagement = self._node_check("guard", now_s), self._engagement
        if not engagement.phase.is_engaged:
            self.checks = self._checks(now_s, status)
        hazard = EndReason.FOREIGN_PUBLISHER if self._foreign else self._planners_ending()
        seen = Situation(
            status,
            objection(self.checks),
            EndReason.CLOCK_STEP if now_s - self._clock_stepped_s < CLOCK_SETTLING_S else hazard,
            guard_alive=self._setpoints.lapse(now_s) is None,
            guard_fault=guard.refuses,
            setpoint_speed_mps=self._last.speed_mps,
        )
        decision = engagement.update(seen, now_s, request)
        setpoint = self._next_setpoint(decision.stream, status, now_s)

        detail = self.state.detail
        if engagement.end_reason is not self.state.end_reason:
            detail = explain(engagement.end_reason, self._cause(engagement.end_reason, seen, now_s))
        self.state = FlightState(
            phase=engagement.phase,
            shot=engagement.shot,
            epoch=status.epoch,
            end_reason=engagement.end_reason,
            detail=detail,
            remaining_s=round(engagement.remaining_s, 3),
            home=status.home,
        )
        notices = self._announcer.update(
            now_s, self.state, self.checks, self._node_check("recorder", now_s), decision.refusal
        )
        blind, filming = decision.stream is Stream.BLIND_RAMP, decision.stream is not Stream.NOTHING
        return Output(setpoint, self._last_s, blind, decision.order, filming, notices, decision.refusal)

    def _planners_ending(self) -> EndReason:
        """The planner ends a shot by reporting the reason."""
        said = self._reports["planner"][1].message if "planner" in self._reports and self.state.phase.in_shot else ""
        return next((reason for reason in EndReason if reason.value == said), EndReason.NONE)

    def _next_setpoint(self, stream: Stream, status: VehicleStatus, now_s: float) -> Setpoint | None:
        before, self._stream = self._stream, stream
        fresh = self._setpoints.take()
        if stream in (Stream.NOTHING, Stream.GUARD):
            if fresh:
                self._last_s, self._last = fresh
            return self._last if fresh and stream is Stream.GUARD else None
        if stream is Stream.BLIND_RAMP and before is not Stream.BLIND_RAMP:
            # The estimator's frame may have turned, so the stop starts from the velocity that it gives now.
            self._last = replace(self._last, state=np.array([np.zeros(3), status.velocity_enu, np.zeros(3)]))
            self._last_s = now_s
        self._last, self._last_s = self._last.braked(now_s - self._last_s, self._vehicle.limits), now_s
        return self._last

    def _checks(self, now_s: float, status: VehicleStatus) -> list[Check]:
        checks = [self._foreign] if self._foreign else []
        if not self._rules.shadow:
            checks += control_checks(status, self._speed_mps)
        checks += telemetry_checks(status, self._vehicle.gimbal)
        if now_s - self._clock_stepped_s < CLOCK_SETTLING_S:
            checks.append(Check("system clock", "the system clock has just stepped", "ask again"))
        checks += [self._node_check(role, now_s) for role in self._roles]
        # A recorder that is still starting is waited for. One that never comes keeps nobody from flying.
        self._flyable_s = math.inf if objection(checks) else min(self._flyable_s, now_s)
        starting = "recorder" not in self._reports and now_s - self._flyable_s < RECORDER_WAIT_S
        return [*checks, replace(self._node_check("recorder", now_s), vital=starting)]

    def _node_check(self, role: str, now_s: float) -> Check:
        time_s, report = self._reports.get(role, (-math.inf, None))
        if report is None:
            return Check(role, f"the {role} has not started yet", "wait for it")
        if now_s - time_s > MAX_REPORT_AGE_S:
            return Check(role, f"the {role} has fallen silent", "check the machine's load, or start dvg again")
        if report.ready:
            return Check(role, report.message)
        return Check(role, f"the {role} reports {report.message}", report.detail or "see /diagnostics")

    def _cause(self, reason: EndReason, seen: Situation, now_s: float) -> str | None:
        if reason is EndReason.GUARD_FAULT:
            return objection(self._node_check(role, now_s) for role in self._roles)
        return {EndReason.NOT_READY: seen.objection, EndReason.FOREIGN_PUBLISHER: str(self._foreign)}.get(reason)
