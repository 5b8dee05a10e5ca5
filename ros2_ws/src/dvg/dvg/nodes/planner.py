"""The planner node: images in, desired velocity out."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from nav_msgs.msg import Path

from dvg.briefing import brief_for
from dvg.flight.planner import Planner, Question
from dvg.flight.shot import CHUNK_DELAY_S
from dvg.flight.state import FlightState
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg.nodes.camera import FilmingCamera
from dvg.nodes.desk import LIVE, Desk
from dvg.pictures import for_planning
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose
from dvg_model.runtime.backbone import fit_image
from dvg_model.runtime.description import MOTION_RATE_HZ


class PlannerNode(FlightNode):
    live = LIVE

    def __init__(self, signals: list[int]) -> None:
        super().__init__("planner", signals)
        from dvg_model import Policy  # here, so that a missing ONNX Runtime gets its one-line message

        # The policy runs beside the executor, so that commands keep their rate while it thinks.
        self._worker, self._camera = ThreadPoolExecutor(1), FilmingCamera(self)
        self._planner, self._facts = Planner(*brief_for(self.settings, self.vehicle), self._camera.topic.name), {}
        if not self.settings.replay:
            self._policy = self._worker.submit(Policy.load, self.settings.policy, 1, self.settings.provider).result()
            self._facts = {"provider": self._policy.provider}
        self._thinking: tuple[Question, Future[tuple[Array, Array] | None], float] | None = None
        self._desk, self._seen = Desk(self, self._planner), self.publisher(topics.SEEN)
        self._answered = self.create_guard_condition(self._command)
        self._commands, self._plans = self.publisher(topics.DESIRED_VELOCITY), self.publisher(topics.PLAN)
        self.subscribe(topics.CAMERA_POSE, self._on_camera)
        self.subscribe(self._camera.topic, self._on_image)
        self.follow_state()
        self.every(1 / MOTION_RATE_HZ, self._command)

    def on_state(self, state: FlightState) -> None:
        super().on_state(state)
        self._planner.take_state(self.now_s(), state)

    def close(self) -> None:
        self._worker.shutdown()

    def _on_camera(self, message: Any) -> None:
        self._planner.take_camera(self.time_of(message), messages.decode_pose(message))
        self._ask()

    def _on_image(self, message: Any) -> None:
        if self._camera.lens:
            self._planner.lens = self._camera.lens.rectified
        self._planner.take_image(self.now_s(), self.time_of(message), *self._camera.picture(message))
        self._ask()

    def _ask(self) -> None:
        if question := self._planner.question(self.now_s()):
            self._thinking = question, self._worker.submit(self._answer, question), self.now_s()
            if not self.lockstep:  # a new chunk does not wait for the next command's turn
                self._thinking[1].add_done_callback(lambda _: self._answered.trigger())

    def _answer(self, question: Question) -> tuple[Array, Array] | None:
        """The picture as the policy saw it, and the motions."""
        try:
            rgb = for_planning(question.rgb(), self._camera.lens)
        except ValueError as error:
            self.warn_of_dropped(self._camera.topic, error)
            return None
        rgb = fit_image(rgb, self._policy.description.network.image_size)
        return rgb, question.put_to(self._policy, rgb)

    def _command(self) -> None:
        now_s, plan = self.now_s(), list[tuple[float, Pose]]()
        if self._thinking and (
            now_s >= self._thinking[2] + CHUNK_DELAY_S if self.lockstep else self._thinking[1].done()
        ):
            (question, chunk, _), self._thinking = self._thinking, None
            rgb, motions = chunk.result() or (None, None)
            plan = self._planner.take_answer(question, motions)
            if rgb is not None:
                self._seen.publish(messages.encode_image(self.header(question.capture_s, "camera_optical"), rgb))
        if command := self._planner.command(now_s):
            self._commands.publish(messages.encode_command(self.header(now_s), command))
        if plan:
            poses = [messages.encode_pose(self.header(time_s), pose) for time_s, pose in plan]
            self._plans.publish(Path(header=self.header(now_s), poses=poses))
        self.report(self._planner.report(now_s), self._facts)


def main() -> None:
    run_node(PlannerNode)


if __name__ == "__main__":
    main()
