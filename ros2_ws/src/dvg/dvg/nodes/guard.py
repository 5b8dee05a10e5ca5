"""The guard node: desired velocity in, safe setpoint out."""

from typing import Any

from dvg.flight.guard import RATE_HZ, Command, Guard, warm_up
from dvg.flight.state import FlightState
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode, run_node
from dvg.nodes.sensors import follow_sensors


class GuardNode(FlightNode):
    def __init__(self, signals: list[int]) -> None:
        super().__init__("guard", signals)
        warm_up(self.vehicle)
        self._guard = Guard(self.vehicle, envelope=self.envelope, shadow=self.settings.shadow)
        self._setpoints, self._velocities = self.publisher(topics.SETPOINT), self.publisher(topics.SAFE_VELOCITY)
        self._calibrations = follow_sensors(self, self._guard)
        self.subscribe(topics.ODOMETRY, self._on_odometry)
        self.subscribe(topics.CAMERA_POSE, lambda pose: self._guard.take_camera(messages.decode_pose(pose)), depth=1)
        self.subscribe(topics.DESIRED_VELOCITY, self._on_command)
        self.follow_state()
        self._skies = {f"sky.{sensor.topic}": sensor.sky or "clear" for sensor in self.vehicle.volume_sensors}
        self.every(1 / RATE_HZ, self._decide)

    def on_state(self, state: FlightState) -> None:
        super().on_state(state)
        self._guard.take_state(self.now_s(), state)

    def _on_odometry(self, message: Any) -> None:
        self._guard.take_odometry(self.now_s(), self.time_of(message), *messages.decode_odometry(message))

    def _on_command(self, message: Any) -> None:
        self._guard.take_command(self.now_s(), self.time_of(message), messages.decode_command(message))

    def _decide(self) -> None:
        now_s = self.now_s()
        verdict = self._guard.decide(now_s)
        if verdict:
            header = self.header(now_s)
            self._setpoints.publish(messages.encode_setpoint(header, verdict))
            self._velocities.publish(
                messages.encode_command(header, Command(verdict.setpoint.state[1], verdict.camera_rate))
            )
        self.report(
            self._guard.report(now_s, verdict, tuple(each.check(vital=True) for each in self._calibrations)),
            self._skies,
        )


def main() -> None:
    run_node(GuardNode)


if __name__ == "__main__":
    main()
