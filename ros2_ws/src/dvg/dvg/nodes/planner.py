"""The planner node: images in, desired velocity out."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from nav_msgs.msg import Path

from dvg.flight.planner import Planner, Question
from dvg.flight.shot import CHUNK_DELAY_S, choose_pace
from dvg.flight.state import FlightState
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg_geometry.arrays import Array
from dvg_model.runtime.description import MOTION_RATE_HZ


class PlannerNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("planner", signals)
        from dvg_model import Policy  # here, so that a missing ONNX Runtime gets its one-line message

        self._policy = Policy.load(self.settings.policy)
        scale = self._policy.description.scale(self.settings.style)
        self._planner = Planner(scale, choose_pace(self.settings.pace, scale, self.vehicle))
        # The policy runs beside the executor, so that commands keep their rate while it thinks.
        self._worker = ThreadPoolExecutor(1)
        self._thinking: tuple[Question, Future[Array], float] | None = None
        self._commands, self._plans = self.publisher(topics.DESIRED_VELOCITY), self.publisher(topics.PLAN)
        self.subscribe(topics.CAMERA_POSE, self._on_camera)
        self.subscribe(topics.IMAGE, self._on_image)
        self.follow_state()
        self.every(1 / MOTION_RATE_HZ, self._command)

    def on_state(self, state: FlightState) -> None:
        super().on_state(state)
        self._planner.take_state(self.now_s(), state)

    def _on_camera(self, message: Any) -> None:
        self._planner.take_camera(self.time_of(message), messages.decode_pose(message))
        self._ask()

    def _on_image(self, message: Any) -> None:
        self._planner.take_image(self.now_s(), self.time_of(message), messages.decode_rgb(message))
        self._ask()

    def _ask(self) -> None:
        if question := self._planner.question(self.now_s()):
            self._thinking = question, self._worker.submit(self._answer, question), self.now_s()

    def _answer(self, question: Question) -> Array:
        if question.first:
            self._policy.reset(self.settings.style, self.settings.seed)
        return self._policy.step(question.rgb, executed=question.executed)

    def _command(self) -> None:
        now_s = self.now_s()
        header = self.header(now_s)
        if self._thinking and (
            now_s >= self._thinking[2] + CHUNK_DELAY_S if self.lockstep else self._thinking[1].done()
        ):
            (question, chunk, _), self._thinking = self._thinking, None
            if plan := self._planner.take_answer(question, chunk.result()):
                self._plans.publish(Path(header=header, poses=[messages.encode_pose(header, pose) for pose in plan]))
        if command := self._planner.command(now_s):
            self._commands.publish(messages.encode_command(header, command))
        self.report(self._planner.report(now_s))


def main() -> None:
    run_node(PlannerNode)


if __name__ == "__main__":
    main()
