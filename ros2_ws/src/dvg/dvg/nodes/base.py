"""What every node shares: settings, clocks, diagnostics, and how it starts and ends."""

import contextlib
import gc
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from dvg.config import load_setup
from dvg.flight.report import Report
from dvg.flight.state import FlightState, Phase
from dvg.graph import EXPLAINED_EXIT, NODES, nodes_for, ros_environment
from dvg.nodes import messages, topics
from dvg.nodes.lockstep import Follower, Leader, Lockstep
from dvg.settings import Settings, parse_settings
from dvg_geometry.errors import DvgError

REPORT_PERIOD_S = 0.25
LOCKSTEP_LINGER_S = 0.25  # for all alike, since the first to go ends the others


class FlightNode(Node):
    """Inside a node every time is `now_s()`, which is monotonic, so that no deadline depends on the system clock."""

    linger_s = 0.0  # how long the node stays on after the flight has finished
    live: tuple[str, ...] = ()  # the settings that can be changed while it runs

    def __init__(self, role: str, signals: list[int], settings: Settings | None = None) -> None:
        """The settings are the node's ROS parameters, unless they are given."""
        super().__init__(role, start_parameter_services=bool(self.live))
        self.role, self.signals = role, signals
        self.exit_status: int | None = None
        self.state = FlightState()
        self.settings = settings or parse_settings({name: self._parameter(name) for name in NODES[role].parameters})
        self.lockstep: Lockstep | None = None
        if self._parameter("lockstep") is True:
            others = {name: spec.ends_run for name, spec in nodes_for(asdict(Settings())).items() if name != role}
            self.lockstep = Leader(self, signals, others, say) if role == "autopilot" else Follower(self, signals)
        self.vehicle, self.envelope = load_setup(self.settings)
        self._diagnostics = self.publisher(topics.DIAGNOSTICS)
        self._status, self._reported_s = Report(False, ""), 0.0
        self._finished_s = math.inf

    def _parameter(self, name: str) -> object:
        descriptor = ParameterDescriptor(read_only=name not in self.live, dynamic_typing=True)
        return self.declare_parameter(name, None, descriptor).value

    def now_s(self) -> float:
        return self.lockstep.now_s if self.lockstep else time.monotonic()

    def every(self, period_s: float, callback: Callable[[], object]) -> None:
        (self.lockstep.every if self.lockstep else self.create_timer)(period_s, callback)

    def publisher(self, topic: topics.Topic) -> Any:
        if self.lockstep and not topic.outside:
            return self.lockstep.publisher(topic)
        return self.create_publisher(topic.kind, topic.name, topic.qos(publishing=True))

    def subscribe(self, topic: topics.Topic, callback: Callable[[Any], object], depth: int | None = None) -> None:
        def receive(message: Any) -> None:
            try:
                callback(message)
            except ValueError as error:
                self.warn_of_dropped(topic, error)

        if self.lockstep and not topic.outside:
            self.lockstep.subscribe(topic, receive)
        else:
            qos = replace(topic, depth=depth or topic.depth).qos(publishing=False)
            self.create_subscription(topic.kind, topic.name, receive, qos)

    def warn_of_dropped(self, topic: topics.Topic, error: ValueError) -> None:
        self.get_logger().warning(f"dropped a message on {topic.name}: {error}", throttle_duration_sec=5)

    def follow_state(self) -> None:
        """Keep `state` current, and leave when the autopilot has finished."""
        self.subscribe(topics.STATE, lambda message: self.on_state(messages.decode_state(message)))

    def on_state(self, state: FlightState) -> None:
        self.state = state
        if state.phase is Phase.FINISHED:
            self._finished_s = min(self._finished_s, self.now_s())
        if self.now_s() >= self._finished_s + (LOCKSTEP_LINGER_S if self.lockstep else self.linger_s):
            self.exit_status = 0

    def on_signal(self) -> None:
        """Called after each callback, once SIGINT or SIGTERM has come."""
        self.exit_status = 0 if self.signals[0] == signal.SIGINT else 128 + self.signals[0]

    def close(self) -> None:
        """Release what the node holds, however it ends."""

    def header(self, time_s: float, frame: str = messages.ODOM) -> Header:
        return Header(stamp=messages.stamp(time_s + self.ros_minus_monotonic_s()), frame_id=frame)

    def time_of(self, message: Any) -> float:
        return messages.seconds(message.header.stamp) - self.ros_minus_monotonic_s()

    def status_name(self, role: str) -> str:
        return f"{self.get_namespace().rstrip('/')}/{role}"

    def report(self, report: Report, facts: Mapping[str, str] | None = None) -> None:
        """On /diagnostics: at once if it is news, and otherwise a few times a second."""
        now_s = self.now_s()
        news = (report.ready, report.message) != (self._status.ready, self._status.message)
        if news or now_s - self._reported_s > REPORT_PERIOD_S:
            self._status, self._reported_s = report, now_s
            status = DiagnosticStatus(name=self.status_name(self.role), message=report.message, hardware_id="dvg")
            status.level = DiagnosticStatus.OK if report.ready else DiagnosticStatus.WARN
            values = {"detail": report.detail, **(facts or {})}
            status.values = [KeyValue(key=key, value=value) for key, value in values.items() if value]
            self._diagnostics.publish(DiagnosticArray(header=self.header(now_s, ""), status=[status]))

    def follow_reports(self, callback: Callable[[str, Report], None]) -> None:
        """Hear what the graph's nodes report, each with its role."""
        roles = {self.status_name(role): role for role in NODES}

        def receive(message: DiagnosticArray) -> None:
            for status in message.status:
                if status.name in roles:
                    detail = "".join(item.value for item in status.values if item.key == "detail")
                    callback(roles[status.name], Report(status.level == DiagnosticStatus.OK, status.message, detail))

        self.subscribe(topics.DIAGNOSTICS, receive)

    def ros_minus_monotonic_s(self) -> float:
        """Read again if the process was descheduled between the two clocks."""
        while not self.lockstep:
            before_s, ros_ns = time.monotonic(), self.get_clock().now().nanoseconds
            if time.monotonic() - before_s < 5e-4:
                return ros_ns / 1e9 - before_s
        return 0.0


def say(text: str) -> None:
    """A terminal that has gone, or a log on a full disk, must not end the flight."""
    with contextlib.suppress(OSError):
        os.write(sys.stdout.fileno(), os.fsencode(f"{text}\n"))


@contextlib.contextmanager
def ros_context() -> Iterator[None]:
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST") == "LOCALHOST":
        os.environ.update(ros_environment())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


def run_node(make: Callable[[list[int]], FlightNode]) -> None:
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: signals.append(received))
    try:
        with ros_context():
            node = make(signals)
            try:
                executor = SingleThreadedExecutor()
                executor.add_node(node)
                gc.freeze()  # a full collection of all that was imported would stall the node for a tenth of a second
                while node.exit_status is None:
                    if node.lockstep:
                        node.lockstep.spin_once(executor)
                    else:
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
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # or a late signal would change the exit status
    sys.exit(node.exit_status)
