"""The recorder node: writes a take for each shot, and shows its progress."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from dvg.config import whole_vehicle_name
from dvg.flight.feed import MAX_STAMP_LEAD_S
from dvg.flight.planner import REPLAYING
from dvg.flight.reason import Reason
from dvg.flight.report import Report
from dvg.flight.state import EndReason, FlightState, Phase
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node, say
from dvg.nodes.camera import FilmingCamera
from dvg.nodes.logbook import Logbook
from dvg.overlay import draw_overlay
from dvg.takes.log import Entry
from dvg.takes.writer import TakeWriter, require_space
from dvg_geometry.pose import Pose
from dvg_sim.scenes import whole_name

OVERLAY_PERIOD_S = 0.09
TAIL_S = 0.15  # of pictures after the shot's end
MAX_LAG_S = 0.5  # how long they, and the cause of a failsafe, are waited for


class RecorderNode(FlightNode):
    linger_s = MAX_LAG_S

    def __init__(self, signals: list[int]) -> None:
        super().__init__("recorder", signals)
        self._take: TakeWriter | None = None
        self._of_shot = FlightState()  # the last state of the take's own shot
        self._began_s, self._ended_s, self._shown_s = 0.0, math.inf, 0
        self._trouble, self._epoch = "", 0
        self.settings = replace(self.settings, vehicle=whole_vehicle_name(self.settings.vehicle))
        if self.settings.sensors == "sim":
            self.settings = replace(self.settings, scene=whole_name(self.settings.scene))
        elif self.settings.sensors == "remote":
            self.subscribe(topics.SCENE, self._on_scene)
        self._camera, self._logbook = FilmingCamera(self), Logbook(self, self._log)
        self._overlays, self._overlaid_s = self.publisher(topics.OVERLAY), -math.inf
        self._pose, self._plan, self._reason = Pose.identity(), list[Pose](), Reason.NONE
        simulated = self.settings.sensors != "real"
        if simulated:
            self._record(topics.TRUE_POSE, self._add_pose)
        self._logbook.follow(
            topics.CAMERA_POSE, partial(self._on_camera, self._add_camera if simulated else self._add_pose)
        )
        self._logbook.follow(topics.PLAN, self._on_plan)
        self.subscribe(self._camera.topic, self._on_image, depth=20)
        self._record(
            topics.ODOMETRY, lambda take, time_s, odom: take.add_odometry(time_s, *messages.decode_odometry(odom))
        )
        self._record(
            topics.ATTITUDE_TARGET, lambda take, time_s, aim: take.add_target(time_s, messages.decode_attitude(aim))
        )
        self._record(topics.DESIRED_VELOCITY, lambda take, _, asked: take.add_desired(messages.decode_command(asked)))
        self._record(
            topics.SAFE_VELOCITY, lambda take, time_s, safe: take.add_safe(time_s, messages.decode_command(safe))
        )
        if simulated:
            self._logbook.follow(topics.CLEARANCE, self._on_clearance)
        self.follow_reports(self._on_report)
        self.follow_state()
        self.every(0.1, self._attend)

    def on_state(self, state: FlightState) -> None:
        super().on_state(state)
        if state.phase.in_shot and state.shot != self._of_shot.shot:
            self.close()
            self._began_s = math.inf if self.settings.replay else self.now_s()  # the way to its start is left out
            self._ended_s, self._shown_s, self._trouble = math.inf, 0, ""
            self._of_shot, self._epoch = state, state.epoch
            with self._writing():
                self._take = TakeWriter(self.settings, self.vehicle.camera.fps, state.shot, home=state.home)
                self._take.begin_log(self._logbook.about())
                say(f"Recording to {self._take.folder}")
        elif state.end_reason is not EndReason.NONE:
            self._of_shot = state
        if not state.phase.in_shot:
            self._ended_s = min(self._ended_s, self.now_s())

    def close(self) -> None:
        if self._take:
            self._logbook.poll()
        ending = self._of_shot
        reason = EndReason.INTERRUPTED if ending.end_reason is EndReason.NONE else ending.end_reason
        with self._writing():
            if take := self._take:
                say(f"Shot {take.close(reason.value, ending.detail)}: {_progress(take)}\nTake: {take.folder}")
        self._take = None

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """A take that cannot be written is given up, and the flight goes on."""
        try:
            yield
        except OSError as error:
            take, self._take, self._trouble = self._take, None, _cause(error)
            if take:
                take.abandon(self._trouble)
                say(f"Take, cut short: {take.folder}")

    def _record(self, topic: topics.Topic, add: Callable[[TakeWriter, float, Any], None]) -> None:
        self._logbook.follow(topic, partial(self._on_message, add))

    def _log(self, entry: Entry) -> bool:
        with self._writing():
            if self._take and self._take.log:
                self._take.log.add(entry)
                return True
        return False

    def _on_camera(self, add: Callable[[TakeWriter, float, Any], None], message: Any) -> None:
        self._pose = messages.decode_pose(message)
        self._on_message(add, message)

    def _add_camera(self, take: TakeWriter, time_s: float, message: Any) -> None:
        take.add_camera(time_s, self._pose)

    def _on_plan(self, message: Any) -> None:
        self._plan = [messages.decode_pose(pose) for pose in message.poses]

    def _on_image(self, message: Any) -> None:
        self._logbook.note(topics.FRAME, message.header)
        self._on_message(self._add_image, message)
        if self.now_s() - self._overlaid_s > OVERLAY_PERIOD_S and self._overlays.get_subscription_count():
            self._overlaid_s, lens = (
                self.now_s(),
                self._camera.lens.raw if self._camera.lens else self.vehicle.camera.pinhole(),
            )
            drawn = draw_overlay(
                self._camera.picture(message).rgb(), lens, self._pose, self._plan, self.state.phase, self._reason
            )
            self._overlays.publish(messages.encode_image(message.header, drawn))

    def _on_message(self, add: Callable[[TakeWriter, float, Any], None], message: Any) -> None:
        # A stamp from the future would stretch the take to reach it.
        until_s = min(self.now_s() + MAX_STAMP_LEAD_S, self._ended_s + TAIL_S)
        in_time = self._began_s <= (time_s := self.time_of(message)) <= until_s
        if self._take and in_time and self.state.epoch == self._epoch:  # a take is all in one frame
            with self._writing():
                add(self._take, time_s, message)

    def _add_pose(self, take: TakeWriter, time_s: float, message: Any) -> None:
        take.add_pose(time_s, messages.decode_pose(message))
        if int(take.duration_s) > self._shown_s:
            self._shown_s = int(take.duration_s)
            take.summarise()
            say(f"  {_progress(take)}")

    def _on_scene(self, message: Any) -> None:
        scene, seed = messages.decode_scene(message)
        self.settings = replace(self.settings, scene=scene, seed=seed)

    def _add_image(self, take: TakeWriter, time_s: float, message: Any) -> None:
        if take.lens is None and self._camera.lens:
            take.lens = self._camera.lens.raw
        take.add_image(time_s, self._camera.picture(message).rgb())

    def _on_clearance(self, message: Any) -> None:
        with self._writing():
            if self._take:
                self._take.add_clearance(message.data)

    def _on_report(self, role: str, report: Report) -> None:
        if role == "planner" and report.message == REPLAYING:
            self._began_s = min(self._began_s, self.now_s())
        if role == "guard":
            self._reason = Reason(report.message)
            if self._take and self._began_s < math.inf:
                self._take.add_reason(self._reason if self.state.phase in _DIRECTED else Reason.NONE)

    def _attend(self) -> None:
        if self.now_s() > self._ended_s + MAX_LAG_S:
            self.close()
        if self._take or not self.state.phase.in_shot:
            self._trouble = ""
            with self._writing():
                require_space(self.settings.out)
        if self._trouble:
            self.report(Report(False, self._trouble, "free some space, or choose another --out"))
        else:
            self.report(Report(True, "recording" if self._take else "ready"))


_DIRECTED = (Phase.FLYING, Phase.PAUSED)


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _progress(take: TakeWriter) -> str:
    clearance = "" if take.min_clearance_m is None else f", least clearance {take.min_clearance_m:.1f} m"
    return f"{take.duration_s:.1f} s, {take.distance_m:.1f} m{clearance}"


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
