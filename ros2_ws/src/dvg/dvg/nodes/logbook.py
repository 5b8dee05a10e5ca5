"""What the recorder hears, on its way into a take's log."""

import json
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message

from dvg.config import load_script
from dvg.flight.script import Script
from dvg.nodes import topics
from dvg.nodes.base import FlightNode
from dvg.nodes.lockstep import NeverRun
from dvg.takes.log import Entry, kind_of

PRELUDE_S = 3.0  # before a shot: the guard's first decisions rest on what it saw then
POLL_S, DEPTH = 0.08, 40

_ONLY_LOGGED = topics.STATE, topics.DIAGNOSTICS, topics.SETPOINT, topics.CAMERA_INFO
_DIRECTING = topics.SEEN, topics.DIRECTION, topics.CONTROLS, topics.SUBJECT


class Logbook:
    def __init__(self, node: FlightNode, write: Callable[[Entry], bool]) -> None:
        """`write` says whether a take has taken the entry."""
        self._node, self._write, self._prelude = node, write, deque[Entry]()
        self._script = load_script(node.settings.shot) if node.settings.shot else Script()
        self._polled: list[tuple[Any, topics.Topic, Callable[[Any], object] | None]] = []
        node.every(POLL_S, self.poll)
        sensors = [topic for sensor in node.vehicle.sensors for topic in topics.sensor_topics(sensor)]
        for topic in (*_ONLY_LOGGED, *_DIRECTING, *sensors):
            self.follow(topic)

    def about(self) -> dict[str, str]:
        settings = {name: value for name, value in asdict(self._node.settings).items() if name != "out"}
        models = {"vehicle": self._node.vehicle, "script": self._script}
        return {"settings": json.dumps(settings)} | {name: each.model_dump_json() for name, each in models.items()}

    def follow(self, topic: topics.Topic, callback: Callable[[Any], object] | None = None) -> None:
        def receive(message: Any) -> None:
            self.note(topic, message)
            if callback:
                callback(message)

        if self._node.lockstep:
            self._node.subscribe(topic, receive)
        else:
            qos = replace(topic, depth=DEPTH).qos(publishing=False)
            held = self._node.create_subscription(
                topic.kind, topic.name, lambda _: None, qos, callback_group=NeverRun()
            )
            self._polled.append((held, topic, callback))

    def note(self, topic: topics.Topic, message: Any) -> None:
        self._log(topic, serialize_message(message), 0)

    def poll(self) -> None:
        """rclpy's executor would take more time over each of these messages than the log does."""
        heard = []
        for held, topic, callback in self._polled:
            with held.handle:
                while found := held.handle.take_message(topic.kind, True):
                    data, about = found  # Cyclone DDS gives no time of arrival
                    heard.append(
                        ((about["received_timestamp"] or about["source_timestamp"]) / 1e9, topic, callback, data)
                    )
        for heard_s, topic, callback, data in sorted(heard, key=lambda each: each[0]):
            try:
                self._log(topic, data, max(time.time() - heard_s, 0))
                if callback:
                    callback(deserialize_message(data, topic.kind))
            except ValueError as error:
                self._node.warn_of_dropped(topic, error)

    def _log(self, topic: topics.Topic, data: bytes, ago_s: float) -> None:
        time_s = self._node.now_s() + self._node.ros_minus_monotonic_s() - ago_s
        self._prelude.append(Entry(time_s, topic.name.removeprefix("/"), kind_of(topic.kind), data))
        while self._prelude and (self._write(self._prelude[0]) or time_s - self._prelude[0].time_s > PRELUDE_S):
            self._prelude.popleft()
