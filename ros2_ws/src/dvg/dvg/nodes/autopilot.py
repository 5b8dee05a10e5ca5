"""The autopilot node: the link to PX4, and the stop when anything else fails."""

import contextlib
import math
from collections.abc import Callable, Coroutine
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from dvg.admission import admission_check
from dvg.flight.announcer import PLANNED, Notice, Severity
from dvg.flight.autopilot import RATE_HZ, Autopilot
from dvg.flight.engagement import Request, Rules
from dvg.flight.report import Report
from dvg.flight.state import Phase
from dvg.graph import NODES
from dvg.link.connect import TAKEOFF_HEIGHT_M, open_link
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node, say
from dvg.nodes.lockstep import Leader
from dvg.nodes.sensors import publishers_check
from dvg.settings import NO_POLICY
from dvg_geometry.errors import DvgError

STATE_PERIOD_S = 0.09
CENSUS_PERIOD_S, CONTROLS_PERIOD_S = 0.1, 0.04
FAREWELL_S = 2.0


class AutopilotNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("autopilot", signals)
        settings = self.settings
        limit_s = self.envelope.bounds.duration_s if self.envelope else math.inf
        rules = Rules(settings.duration, limit_s, settings.shot_count, settings.is_automatic, settings.shadow)
        self._autopilot = Autopilot(self.vehicle, rules, self.now_s(), settings.policy != NO_POLICY)
        with contextlib.ExitStack() as resources:
            self._link = resources.enter_context(
                open_link(settings, self.vehicle, lambda: bool(signals), bool(self.lockstep))
            )
            if (admission := admission_check(settings, self.vehicle, self._link.simulated)).refuses:
                self._link.tell(Notice(f"refused: {admission.fix}", Severity.WARNING))
                raise DvgError(str(admission))
            self._resources = resources.pop_all()
        if isinstance(self.lockstep, Leader):
            self.lockstep.vehicle = self._link.port
        if settings.takeoff:
            say(f"Taking off to {TAKEOFF_HEIGHT_M:g} m")
        self._stated_s = self._controlled_s = self._odometry_s = self._target_s = self._truth_s = -math.inf
        self._leave_s = math.inf
        self._checked: Future | None = None
        self._interrupted = False

        self._states, self._odometry = self.publisher(topics.STATE), self.publisher(topics.ODOMETRY)
        self._camera, self._targets = self.publisher(topics.CAMERA_POSE), self.publisher(topics.ATTITUDE_TARGET)
        self._controls = self.publisher(topics.CONTROLS)
        self.subscribe(topics.SETPOINT, self._on_setpoint)
        self.follow_reports(lambda role, report: self._autopilot.take_report(self.now_s(), role, report))
        for request in (Request.START, Request.PAUSE, Request.STOP):
            # In a group of its own, so that a start that waits for its checks holds nothing up.
            group = ReentrantCallbackGroup()
            self.create_service(Trigger, f"dvg/{request.value}", self._service(request), callback_group=group)
        if self._link.simulated:
            self._truth = self.publisher(topics.SIM_VEHICLE)
        else:
            self.every(CENSUS_PERIOD_S, lambda: self._autopilot.take_publishers(publishers_check(self)))
        self.every(1 / RATE_HZ, self._step)

    def on_signal(self) -> None:
        """A signal that only follows the flight's own end must not hide why it ended."""
        if not self._interrupted and self.state.phase is not Phase.FINISHED:
            self._interrupted = True
            self._step(Request.QUIT)

    def close(self) -> None:
        self._resources.close()

    def _service(self, request: Request) -> Callable[[Any, Any], Coroutine[Any, Any, Any]]:
        async def answer(_request: Any, response: Any) -> Any:
            refusal = self._step(request)
            if refusal is None and self.state.phase is Phase.CHECKING:
                self._checked = Future(executor=self.executor)
                refusal = await self._checked
            response.success, response.message = not refusal, refusal or ""
            return response

        return answer

    def _on_setpoint(self, message: Any) -> None:
        self._autopilot.take_setpoint(self.now_s(), self.time_of(message), messages.decode_setpoint(message))
        self._step()

    def _step(self, request: Request | None = None) -> str | None:
        status = self._link.poll(self.now_s())
        now_s = self.now_s()
        self._autopilot.take_clock(now_s, self.ros_minus_monotonic_s())
        output = self._autopilot.step(now_s, status, request)
        for notice in self._link.carry_out(output, now_s):
            if notice.printed or notice.severity is Severity.WARNING:
                say(notice.text[0].upper() + notice.text[1:])
        self._publish_state(now_s)
        self._publish_motion()
        if status.controls and now_s - self._controlled_s > CONTROLS_PERIOD_S:
            self._controlled_s = now_s
            self._controls.publish(messages.encode_controls(self.header(now_s, ""), status.controls))
        if self._checked is not None and self.state.phase is not Phase.CHECKING:
            checked, self._checked = self._checked, None
            checked.set_result("" if self.state.phase is Phase.ENGAGING else output.refusal or "it was called off")
        if self.state.phase is Phase.FINISHED:
            self._leave_last(now_s)
        return output.refusal

    def _publish_motion(self) -> None:
        telemetry = self._link.telemetry
        estimate, truth = telemetry.estimate.newest, telemetry.truth
        if estimate and estimate.time_s > self._odometry_s:
            self._odometry_s = estimate.time_s
            self._odometry.publish(messages.encode_odometry(self.header(estimate.time_s), *estimate[1:]))
        if (target := telemetry.attitude_target) and target[0] > self._target_s:
            self._target_s = target[0]
            self._targets.publish(messages.encode_attitude(self.header(target[0]), target[1]))
        for time_s, camera in self._link.gimbal.new_poses(telemetry.estimate):
            self._camera.publish(messages.encode_pose(self.header(time_s), camera))
        if self._link.simulated and truth and truth.time_s > self._truth_s:
            self._truth_s = truth.time_s
            self._truth.publish(messages.encode_odometry(self.header(truth.time_s, "simulator"), *truth[1:]))

    def _publish_state(self, now_s: float) -> None:
        before, state = self.state, self._autopilot.state
        if (state.phase, state.epoch) != (before.phase, before.epoch) or now_s - self._stated_s > STATE_PERIOD_S:
            self.state, self._stated_s = state, now_s
            self._states.publish(messages.encode_state(state))
            failing = ". ".join(str(check) for check in self._autopilot.checks if check.fix and state.phase.is_idle)
            self.report(Report(state.end_reason in PLANNED and not failing, state.phase.value, failing or state.detail))

    def _leave_last(self, now_s: float) -> None:
        """The other nodes go when they hear that the flight has finished. One that was killed never says so."""
        present = {name for name, space in self.get_node_names_and_namespaces() if space == self.get_namespace()}
        others = present & NODES.keys() - {self.role}
        self._leave_s = min(self._leave_s, now_s + (FAREWELL_S if others else 0.4))
        if now_s >= self._leave_s:
            if self.state.end_reason not in PLANNED and not self._interrupted:
                raise DvgError(self.state.detail)
            self.exit_status = 0


def main() -> None:
    run_node(AutopilotNode)


if __name__ == "__main__":
    main()
