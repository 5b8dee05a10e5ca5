"""What every node shares: settings, clocks, diagnostics, and how it starts and ends."""

import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from dvg.config import load_vehicle
from dvg.flight.state import FlightState, Phase
from dvg.graph import EXPLAINED_EXIT, NODES, ros_environment
from dvg.nodes import messages, topics
from dvg.settings import parse_settings
from dvg_geometry.errors import DvgError

REPORT_PERIOD_S = 0.25


class FlightNode(Node):
    """Inside a node every time is `time.monotonic()`, so that no deadline depends on the system clock."""

    def __init__(self, role: str, signals: list[int]) -> None:
        super().__init__(role, start_parameter_services=False)
        self.role, self.signals = role, signals
        self.exit_status: int | None = None
        self.state = FlightState()
        fixed = ParameterDescriptor(read_only=True, dynamic_typing=True)
        given = {name: self.declare_parameter(name, None, fixed).value for name in NODES[role].parameters}
        self.settings = parse_settings(given)
        self.vehicle = load_vehicle(self.settings.vehicle)
        self._diagnostics = self.publisher(topics.DIAGNOSTICS)
        self._status, self._reported_s = (False, ""), 0.0

    def publisher(self, topic: topics.Topic) -> Any:
        return self.create_publisher(topic.kind, topic.name, topic.qos(publishing=True))

    def subscribe(self, topic: topics.Topic, callback: Callable[[Any], None], depth: int | None = None) -> None:
        def receive(message: Any) -> None:
            try:
                callback(message)
            except ValueError as error:
                self.get_logger().warning(f"dropped a message on {topic.name}: {error}", throttle_duration_sec=5)

        qos = replace(topic, depth=depth or topic.depth).qos(publishing=False)
        self.create_subscription(topic.kind, topic.name, receive, qos)

    def follow_state(self) -> None:
        """Keep `state` current, and leave when the autopilot has finished."""
        self.subscribe(topics.STATE, lambda message: self.on_state(messages.decode_state(message)))

    def on_state(self, state: FlightState) -> None:
        self.state = state
        if state.phase is Phase.FINISHED:
            self.exit_status = 0

    def on_signal(self) -> None:
        """Called after each callback, once SIGINT or SIGTERM has come."""
        self.exit_status = 0 if self.signals[0] == signal.SIGINT else 128 + self.signals[0]

    def close(self) -> None:
        """Release what the node holds, however it ends."""

    def header(self, time_s: float, frame: str = messages.ODOM) -> Header:
        seconds, nanoseconds = divmod(round((time_s + self._ros_minus_monotonic_s()) * 1e9), 10**9)
        return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)

    def time_of(self, message: Any) -> float:
        return message.header.stamp.sec + message.header.stamp.nanosec / 1e9 - self._ros_minus_monotonic_s()

    def status_name(self, role: str) -> str:
        return f"{self.get_namespace().rstrip('/')}/{role}"

    def report(self, ready: bool, message: str) -> None:
        """On /diagnostics: at once if it is news, and otherwise a few times a second."""
        now_s = time.monotonic()
        if (ready, message) != self._status or now_s - self._reported_s > REPORT_PERIOD_S:
            self._status, self._reported_s = (ready, message), now_s
            level = DiagnosticStatus.OK if ready else DiagnosticStatus.WARN
            status = DiagnosticStatus(level=level, name=self.status_name(self.role), message=message, hardware_id="dvg")
            self._diagnostics.publish(DiagnosticArray(header=self.header(now_s, ""), status=[status]))

    def follow_reports(self, callback: Callable[[str, bool, str], None]) -> None:
        """Hear what the graph's nodes report: each one's role, whether it is ready, and its message."""
        roles = {self.status_name(role): role for role in NODES}

        def receive(message: DiagnosticArray) -> None:
            for status in message.status:
                if status.name in roles:
                    callback(roles[status.name], status.level == DiagnosticStatus.OK, status.message)

        self.subscribe(topics.DIAGNOSTICS, receive)

    def _ros_minus_monotonic_s(self) -> float:
        """Read again if the process was descheduled between the two clocks."""
        while True:
            before_s, ros_ns = time.monotonic(), self.get_clock().now().nanoseconds
            if time.monotonic() - before_s < 5e-4:
                return ros_ns / 1e9 - before_s


def run_node(make: Callable[[list[int]], FlightNode]) -> None:
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: signals.append(received))
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST") == "LOCALHOST":
        os.environ.update(ros_environment())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make(signals)
        try:
            executor = SingleThreadedExecutor()
            executor.add_node(node)
            while node.exit_status is None:
                executor.spin_once(timeout_sec=0.05)
                if signals and node.exit_status is None:
                    node.on_signal()
        finally:
            node.close()
            node.destroy_node()
    except DvgError as error:
        print(f"dvg: {error}", file=sys.stderr, flush=True)
        sys.exit(EXPLAINED_EXIT)
    finally:
        rclpy.try_shutdown()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # or a late signal would change the exit status
    sys.exit(node.exit_status)
