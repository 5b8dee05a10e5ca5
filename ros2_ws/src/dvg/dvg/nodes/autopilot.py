"""The autopilot node: the link to PX4, and the stop when anything else fails."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from std_srvs.srv import Trigger

from dvg.flight.engagement import Engagement, Situation, Stream
from dvg.flight.gimbal import SimulatedGimbal
from dvg.flight.guard import is_fresh
from dvg.flight.reference import Setpoint
from dvg.flight.state import EndReason, FlightState, Phase
from dvg.graph import NODES
from dvg.link.connect import open_link
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg.settings import STAND_IN
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import body_yaw
from dvg_geometry.pose import Pose

RATE_HZ = 50
MAX_SETPOINT_AGE_S = 0.25
MAX_REPORT_AGE_S = 1.0
RECORDER_WAIT_S = 5.0
FAREWELL_S = 2.0

_FAILURES = {
    EndReason.GUARD_SILENT: "the guard fell silent, so the vehicle was stopped; check the machine's load",
    EndReason.GUARD_FAULT: "the guard reported a fault, so the vehicle was stopped; check the machine's load",
    EndReason.LINK_LOST: "PX4 stopped answering; check that it is still running",
    EndReason.ESTIMATOR_RESET: "PX4's estimator reset during the shot; fly it again",
    EndReason.AUTOPILOT_STALLED: "the autopilot node stalled, so PX4's failsafe took over; check the machine's load",
    EndReason.NO_TAKEOFF: "the vehicle did not reach a hover; see PX4's console for what stops it",
    EndReason.NOT_READY: "a node never became ready; see /diagnostics",
    EndReason.NO_OFFBOARD: "PX4 did not enter Offboard mode; see its console for the reason",
    EndReason.TAKEOVER: "PX4 left Offboard mode, by a takeover or a failsafe; start dvg again for another shot",
}


class AutopilotNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("autopilot", signals)
        self._setpoint = Setpoint(np.zeros((3, 3)), 0.0, 0.0, (0.0, 0.0))  # the last one sent
        self._setpoint.braked(0.1, self.vehicle.limits)  # compile now, not in flight
        self._link = open_link(self.settings, self.vehicle, lambda: bool(signals))
        now_s = time.monotonic()
        self._automatic = self.settings.takeoff or self.settings.connection == STAND_IN
        self._engagement = Engagement(self.settings.duration, self._automatic, now_s)
        self._gimbal: SimulatedGimbal | None = None
        self._aim_rad: tuple[float, float] | None = None
        self._reports: dict[str, tuple[float, bool, str]] = {}
        self._guard_s = self._setpoint_s = self._stated_s = self._odometry_s = self._truth_s = -math.inf
        self._ready_s = self._leave_s = math.inf
        self._fault = ""

        self._states, self._odometry = self.publisher(topics.STATE), self.publisher(topics.ODOMETRY)
        self._camera, self._truth = self.publisher(topics.CAMERA_POSE), self.publisher(topics.SIM_VEHICLE)
        self.subscribe(topics.SETPOINT, self._on_setpoint)
        self.follow_reports(lambda role, *report: self._reports.update({role: (time.monotonic(), *report)}))
        self._serve("dvg/start", self._engagement.start)
        self._serve("dvg/pause", self._engagement.pause)
        self._serve("dvg/stop", lambda now_s: self._engagement.end(EndReason.STOPPED, now_s))
        self.create_timer(1 / RATE_HZ, self._tick)

    def on_signal(self) -> None:
        self._engagement.end(EndReason.INTERRUPTED, time.monotonic())

    def close(self) -> None:
        self._link.close()

    def _serve(self, name: str, request: Callable[[float], str | None]) -> None:
        def answer(_request: Any, response: Any) -> Any:
            refusal = request(time.monotonic())
            response.success, response.message = refusal is None, refusal or ""
            return response

        self.create_service(Trigger, name, answer)

    def _on_setpoint(self, message: Any) -> None:
        """Each is sent once, while it is fresh."""
        now_s, stamp_s, setpoint = time.monotonic(), self.time_of(message), messages.decode_setpoint(message)
        if is_fresh(stamp_s, now_s, MAX_SETPOINT_AGE_S) and stamp_s > self._guard_s:
            self._guard_s, self._aim_rad = stamp_s, setpoint.aim_rad
            stream = self._engagement.stream(now_s)
            if stream is not Stream.RAMP:
                self._setpoint, self._setpoint_s = setpoint, stamp_s
            if stream is Stream.GUARD:
                self._link.send_setpoint(setpoint, stamp_s)

    def _tick(self) -> None:
        now_s = time.monotonic()
        if order := self._engagement.update(self._situation(now_s), now_s):
            self._link.send_order(order)
        if self._engagement.stream(now_s) is Stream.RAMP:
            self._setpoint, self._setpoint_s = (
                self._setpoint.braked(now_s - self._setpoint_s, self.vehicle.limits),
                now_s,
            )
            self._link.send_setpoint(self._setpoint, now_s)
        self._publish_motion()
        self._publish_state(now_s)
        if self.state.phase is Phase.FINISHED:
            self._leave_last(now_s)

    def _situation(self, now_s: float) -> Situation:
        ready = {
            role for role, (time_s, fine, _) in self._reports.items() if fine and now_s - time_s < MAX_REPORT_AGE_S
        }
        flyable = ready >= {"planner", "guard"}
        self._ready_s = min(self._ready_s, now_s) if flyable else math.inf
        if "guard" in self._reports and "guard" not in ready and self._engagement.end_reason is EndReason.NONE:
            self._fault = self._reports["guard"][2]
        return Situation(
            **self._link.status(now_s),
            nodes_ready=flyable and ("recorder" in ready or now_s - self._ready_s > RECORDER_WAIT_S),
            guard_alive=is_fresh(self._guard_s, now_s, MAX_SETPOINT_AGE_S),
            guard_fault="guard" not in ready,
            setpoint_speed_mps=self._setpoint.speed_mps,
        )

    def _publish_motion(self) -> None:
        estimate, truth = self._link.estimate(), self._link.truth()
        if estimate and estimate.time_s > self._odometry_s:
            self._odometry_s = estimate.time_s
            self._odometry.publish(messages.encode_odometry(self.header(estimate.time_s), *estimate[1:]))
        if estimate and truth and truth.time_s > self._truth_s:
            self._truth_s = time_s = truth.time_s
            yaw_rad = body_yaw(estimate.body.rotation)
            self._gimbal = self._gimbal or SimulatedGimbal(yaw_rad, time_s)
            position = estimate.body.position + estimate.velocity_enu * (time_s - estimate.time_s)
            camera = Pose(position, self._gimbal.follow(self._aim_rad or (yaw_rad, 0.0), time_s))
            self._camera.publish(messages.encode_pose(self.header(time_s), camera))
            self._truth.publish(messages.encode_odometry(self.header(time_s, "simulator"), *truth[1:]))

    def _publish_state(self, now_s: float) -> None:
        engagement = self._engagement
        changed = engagement.phase is not self.state.phase
        if changed or now_s - self._stated_s > 0.09:
            self._stated_s = now_s
            self.state = FlightState(
                phase=engagement.phase,
                shot=engagement.shot,
                epoch=self._link.status(now_s)["epoch"],
                end_reason=engagement.end_reason,
                remaining_s=round(engagement.remaining_s, 3),
            )
            self._states.publish(messages.encode_state(self.state))
            self.report(engagement.end_reason not in _FAILURES, engagement.phase.value)
        if changed and engagement.phase is Phase.WAITING and not self._automatic:
            print("Hovering; call the dvg/start service to begin the shot", flush=True)

    def _leave_last(self, now_s: float) -> None:
        """The other nodes go when they hear that the flight has finished. One that was killed never says so."""
        present = {name for name, space in self.get_node_names_and_namespaces() if space == self.get_namespace()}
        others = present & NODES.keys() - {self.role}
        self._leave_s = min(self._leave_s, now_s + (FAREWELL_S if others else 0.4))
        if now_s >= self._leave_s:
            if failure := _FAILURES.get(self.state.end_reason):
                raise DvgError(failure.replace("a fault", self._fault or "a fault"))
            self.exit_status = 0


def main() -> None:
    run_node(AutopilotNode)


if __name__ == "__main__":
    main()
