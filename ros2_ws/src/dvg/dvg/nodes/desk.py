"""The planner's live controls: its parameters, its services, the transmitter's channels and a moving subject."""

import math
from typing import Any

from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import Trigger

from dvg.flight.direction import NUDGES, Knobs
from dvg.flight.planner import Planner
from dvg.flight.script import Subject
from dvg.nodes import messages, topics
from dvg.nodes.base import FlightNode
from dvg_geometry.errors import DvgError
from dvg_geometry.strict import describe_invalid
from dvg_geometry.yaml_file import flow_yaml, parse_yaml

PERIOD_S = 0.25
MAX_CONTROLS_SILENCE_S = 0.4
LIVE = ("pace", "style", "seed")  # of the settings


class Desk:
    def __init__(self, node: FlightNode, planner: Planner) -> None:
        self._node, self._planner, self._heard_s = node, planner, -math.inf
        self._knobs = Knobs(planner.brief.pace_mps(planner.direction.changed(pace=100)))
        self._directions = node.publisher(topics.DIRECTION)
        subject = planner.direction.subject
        for name, value in (dict.fromkeys(NUDGES, 0.0) | {"subject": flow_yaml(subject) if subject else ""}).items():
            node.declare_parameter(name, value, ParameterDescriptor(dynamic_typing=True), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_parameters)
        node.create_service(Trigger, "dvg/mark", lambda _, response: self._answer(response, self._mark))
        node.create_service(Trigger, "dvg/clear_marks", lambda _, response: self._answer(response, self._clear))
        node.subscribe(topics.CONTROLS, self._on_controls)
        node.subscribe(topics.SUBJECT, self._on_subject)
        node.every(PERIOD_S, self._attend)

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name in (*LIVE, *NUDGES, "subject")}
        try:
            if isinstance(text := changes.get("subject"), str):
                is_none = text.strip().lower() in ("", "none")
                changes["subject"] = (
                    None if is_none else parse_yaml(text.encode(), Subject, "subject", "docs/directing.md")
                )
            self._change(**changes)
        except (ValueError, DvgError) as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change(self, **changes: object) -> None:
        try:
            self._planner.direct(self._planner.direction.changed(**changes))
        except ValidationError as error:
            raise ValueError(describe_invalid(error)) from error
        self._publish()

    def _mark(self) -> str:
        keyframe = self._planner.keyframe_here(self._node.now_s())
        self._change(marks=(*self._planner.direction.marks, keyframe))
        return flow_yaml(keyframe)

    def _clear(self) -> str:
        self._change(marks=())
        return ""

    def _answer(self, response: Any, act: Any) -> Any:
        try:
            response.success, response.message = True, act()
        except ValueError as error:
            response.success, response.message = False, str(error)
        return response

    def _on_controls(self, message: Any) -> None:
        self._heard_s = self._node.now_s()
        self._turn(messages.decode_controls(message))

    def _turn(self, positions: dict[str, float]) -> None:
        """Through the parameters, so that they show what is flown."""
        changes, marks = self._knobs.turn(self._planner.direction, positions)
        self._node.set_parameters([Parameter(name, value=value) for name, value in changes.items()])
        if marks:
            self._node.get_logger().info(f"marked {self._mark()}")

    def _on_subject(self, message: Any) -> None:
        self._planner.track.take(self._node.now_s(), self._node.time_of(message), messages.decode_subject(message))

    def _attend(self) -> None:
        if self._node.now_s() - self._heard_s > MAX_CONTROLS_SILENCE_S:
            self._turn({})
        self._publish()

    def _publish(self) -> None:
        self._directions.publish(String(data=self._planner.direction.model_dump_json(exclude_defaults=True)))
