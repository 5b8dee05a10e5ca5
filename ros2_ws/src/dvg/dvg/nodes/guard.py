"""The guard node: desired velocity in, safe setpoint out."""

import time
from typing import Any

from dvg.flight.guard import RATE_HZ, Command, Guard, Reason, warm_up
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg_geometry.camera import Pinhole


class GuardNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("guard", signals)
        warm_up(self.vehicle)
        self._guard = Guard(self.vehicle)
        self._camera: Pinhole | None = None
        self._setpoints, self._velocities = self.publisher(topics.SETPOINT), self.publisher(topics.SAFE_VELOCITY)
        depth, depth_info = topics.image_topics(self.vehicle.sensors[0].topic)
        self.subscribe(topics.ODOMETRY, self._on_odometry)
        self.subscribe(depth_info, self._on_camera)
        self.subscribe(depth, self._on_depth)
        self.subscribe(topics.DESIRED_VELOCITY, self._on_command)
        self.follow_state()
        self.create_timer(1 / RATE_HZ, self._decide)

    def _on_odometry(self, message: Any) -> None:
        self._guard.take_odometry(time.monotonic(), self.time_of(message), *messages.decode_odometry(message))

    def _on_camera(self, message: Any) -> None:
        self._camera = messages.decode_camera(message)

    def _on_depth(self, message: Any) -> None:
        if self._camera is not None:
            if (message.width, message.height) != (self._camera.width, self._camera.height):
                raise ValueError("its size is not that of its camera_info")
            self._guard.take_depth(
                time.monotonic(), self.time_of(message), messages.decode_depth(message), self._camera
            )

    def _on_command(self, message: Any) -> None:
        self._guard.take_command(time.monotonic(), self.time_of(message), messages.decode_command(message))

    def _decide(self) -> None:
        now_s = time.monotonic()
        verdict = self._guard.decide(now_s)
        reason = verdict.reason if verdict else Reason.STALE_ODOMETRY
        if verdict:
            header = self.header(now_s)
            self._setpoints.publish(messages.encode_setpoint(header, verdict))
            self._velocities.publish(
                messages.encode_command(header, Command(verdict.setpoint.state[1], verdict.camera_rate))
            )
        # Between shots there is rightly no command.
        self.report(
            not reason.is_fault or (reason is Reason.STALE_COMMAND and not self.state.phase.in_shot), reason.value
        )


def main() -> None:
    run_node(GuardNode)


if __name__ == "__main__":
    main()
