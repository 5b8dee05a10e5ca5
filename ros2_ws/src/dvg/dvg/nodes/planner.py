"""The planner node: images in, desired velocity out."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from nav_msgs.msg import Path

from dvg.flight.guard import MAX_SENSOR_AGE_S, is_fresh
from dvg.flight.shot import Shot, choose_pace
from dvg.flight.state import Phase
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg_geometry.arrays import Array
from dvg_geometry.pose import PoseHistory
from dvg_model.runtime.description import MOTION_RATE_HZ


class PlannerNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("planner", signals)
        from dvg_model import Policy  # here, so that a missing ONNX Runtime gets its one-line message

        self._policy = Policy.load(self.settings.policy)
        self._scale = self._policy.description.scale(self.settings.style)
        self._shot: Shot | None = None
        self._camera, self._image_s = PoseHistory(length=2048), -math.inf
        # The policy runs beside the executor, so that commands keep their rate while it thinks.
        self._worker = ThreadPoolExecutor(1)
        self._thinking: tuple[float, Future[Array]] | None = None
        self._commands, self._plans = self.publisher(topics.DESIRED_VELOCITY), self.publisher(topics.PLAN)
        self.subscribe(
            topics.CAMERA_POSE, lambda pose: self._camera.add(self.time_of(pose), messages.decode_pose(pose))
        )
        self.subscribe(topics.IMAGE, self._on_image)
        self.follow_state()
        self.create_timer(1 / MOTION_RATE_HZ, self._command)

    def _on_image(self, message: Any) -> None:
        now_s, capture_s, rgb = time.monotonic(), self.time_of(message), messages.decode_rgb(message)
        if is_fresh(capture_s, now_s, MAX_SENSOR_AGE_S):
            self._image_s = capture_s
            if self._shot and not self._thinking and self._shot.wants_image(now_s):
                executed = self._shot.executed(self._camera, capture_s)
                self._thinking = capture_s, self._worker.submit(self._policy.step, rgb, executed=executed)

    def _command(self) -> None:
        now_s, phase = time.monotonic(), self.state.phase
        if not is_fresh(min(self._image_s, self._camera.newest_time_s), now_s, MAX_SENSOR_AGE_S):
            silent = topics.IMAGE if self._image_s <= self._camera.newest_time_s else topics.CAMERA_POSE
            self.report(False, f"waiting for {silent.name}")
            return
        self.report(True, "planning" if self._shot else "ready")
        if phase is not Phase.ENGAGING and not phase.in_shot:
            return
        if self._shot is None:
            self._policy.reset(self.settings.style, self.settings.seed)
            self._shot = Shot(self._scale, choose_pace(self.settings.pace, self._scale, self.vehicle), now_s)
        header = self.header(now_s)
        if self._thinking and self._thinking[1].done():
            (capture_s, chunk), self._thinking = self._thinking, None
            self._shot.take_chunk(capture_s, chunk.result())
            poses = [messages.encode_pose(header, pose) for pose in self._shot.plan(self._camera.at(capture_s))]
            self._plans.publish(Path(header=header, poses=poses))
        if command := self._shot.command(now_s, self._camera.newest, phase is Phase.FLYING, self.state.remaining_s):
            self._commands.publish(messages.encode_command(header, command))


def main() -> None:
    run_node(PlannerNode)


if __name__ == "__main__":
    main()
