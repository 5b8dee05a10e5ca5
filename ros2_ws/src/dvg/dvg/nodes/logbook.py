"""What the recorder hears, on its way into a take's log."""

import json
from collections import deque
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from rclpy.serialization import serialize_message

from dvg.config import load_script
from dvg.flight.script import Script
from dvg.nodes import topics
from dvg.nodes.base import FlightNode
from dvg.takes.log import Entry, kind_of

PRELUDE_S = 3.0  # before a shot: the guard's first decisions rest on what it saw then

_ONLY_LOGGED = topics.STATE, topics.DIAGNOSTICS, topics.SETPOINT, topics.CAMERA_INFO
_DIRECTING = topics.SEEN, topics.DIRECTION, topics.CONTROLS, topics.SUBJECT


class Logbook:
    def __init__(self, node: FlightNode, write: Callable[[Entry], bool]) -> None:
        """`write` says whether a take has taken the entry."""
        self._node, self._write, self._prelude = node, write, deque[Entry]()
        self._script = load_script(node.settings.shot) if node.settings.shot else Script()
        sensors = [topic for sensor in node.vehicle.sensors for topic in topics.sensor_topics(sensor)]
        for topic in (*_ONLY_LOGGED, *_DIRECTING, *sensors):
            self.follow(topic)

    def about(self) -> dict[str, str]:
        settings = {name: value for name, value in asdict(self._node.settings).items() if name != "out"}
        models = {"vehicle": self._node.vehicle, "script": self._script}
        return {"settings": json.dumps(settings)} | {name: each.model_dump_json() for name, each in models.items()}

    def follow(self, topic: topics.Topic, callback: Callable[[Any], object] = bool) -> None:
        def receive(message: Any) -> None:
            self.note(topic, message)
            callback(message)

        self._node.subscribe(topic, receive, depth=1 if topic.latched else 20)

    def note(self, topic: topics.Topic, message: Any) -> None:
        time_s = self._node.now_s() + self._node.ros_minus_monotonic_s()
        self._prelude.append(
            Entry(time_s, topic.name.removeprefix("/"), kind_of(topic.kind), serialize_message(message))
        )
        while self._prelude and (self._write(self._prelude[0]) or time_s - self._prelude[0].time_s > PRELUDE_S):
            self._prelude.popleft()
