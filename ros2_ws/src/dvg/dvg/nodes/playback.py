"""Puts a take's log through the planner and the guard again, each on the inputs that were logged."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message

from dvg.briefing import brief_for
from dvg.flight.direction import Direction
from dvg.flight.guard import Guard
from dvg.flight.planner import Planner, Question
from dvg.flight.script import Script
from dvg.nodes import messages, topics
from dvg.nodes.ranges import decode_cloud, decode_scan
from dvg.pictures import raw_picture
from dvg.settings import NO_POLICY, Settings
from dvg.takes.log import Entry, read_log
from dvg_geometry.arrays import Array
from dvg_geometry.envelope import read_envelope
from dvg_geometry.errors import DvgError
from dvg_geometry.readings import DepthImage
from dvg_geometry.vehicle import Vehicle

Handler = Callable[[float, Any], object]


class Differences(NamedTuple):
    """For each decision of the shot, how far its velocity is from the logged one, in m/s."""

    guard: list[float]
    planner: list[float]


def play_back(path: Path, policy: str | None = None) -> Differences:
    """`policy` stands in for the one that flew."""
    about, entries = read_log(path)
    if not about.keys() >= {"settings", "vehicle", "script"}:
        raise DvgError(f"{path} is not a log that dvg wrote")
    settings, vehicle = Settings(**json.loads(about["settings"])), Vehicle.model_validate_json(about["vehicle"])
    settings, script = replace(settings, policy=policy or settings.policy), Script.model_validate_json(about["script"])
    planned = [] if settings.policy == NO_POLICY else _through_planner(entries, settings, vehicle, script)
    return Differences(_through_guard(entries, settings, vehicle), planned)


def _through_guard(entries: list[Entry], settings: Settings, vehicle: Vehicle) -> list[float]:
    envelope = read_envelope(Path(settings.envelope).expanduser(), vehicle) if settings.envelope else None
    guard, lenses = Guard(vehicle, envelope=envelope, shadow=settings.shadow), dict[int, Any]()

    def read(index: int, now_s: float, message: Any) -> None:
        kind = vehicle.sensors[index].kind
        if kind != "depth":
            guard.take_reading(
                now_s, _stamp_s(message), (decode_cloud if kind == "cloud" else decode_scan)(message), index
            )
        elif index in lenses:
            guard.take_reading(
                now_s, _stamp_s(message), DepthImage(messages.decode_depth(message), lenses[index]), index
            )

    def calibrate(index: int, _now_s: float, message: Any) -> None:
        lenses[index] = messages.decode_camera(message)

    def decide(now_s: float, message: Any) -> float:
        verdict = guard.decide(now_s)
        return _apart(verdict.setpoint.state[1] if verdict else None, messages.decode_setpoint(message).state[1])

    inputs: dict[topics.Topic, Handler] = {}
    for index, sensor in enumerate(vehicle.sensors):
        readings, *info = topics.sensor_topics(sensor)
        inputs |= dict.fromkeys(info, partial(calibrate, index)) | {readings: partial(read, index)}
    inputs |= {
        topics.ODOMETRY: lambda now_s, m: guard.take_odometry(now_s, _stamp_s(m), *messages.decode_odometry(m)),
        topics.CAMERA_POSE: lambda _, m: guard.take_camera(messages.decode_pose(m)),
        topics.DESIRED_VELOCITY: lambda now_s, m: guard.take_command(now_s, _stamp_s(m), messages.decode_command(m)),
        topics.STATE: lambda now_s, m: guard.take_state(now_s, messages.decode_state(m)),
    }
    return list(_played(entries, inputs, {topics.SETPOINT: decide}))


def _through_planner(entries: list[Entry], settings: Settings, vehicle: Vehicle, script: Script) -> list[float]:
    """Of the pictures, only those that the policy saw are logged. It is given each when it was given it then."""
    from dvg_model import Policy

    planner = Planner(*brief_for(settings, vehicle, script))
    policy = None if settings.replay else Policy.load(settings.policy, provider="cpu")
    # A stamp that has been through a node's clock is off by microseconds.
    frames_s = np.array([-np.inf, *(messages.seconds(header.stamp) for _, header in _decoded(entries, topics.FRAME))])
    seen = {
        frames_s[np.abs(frames_s - _stamp_s(message)).argmin()]: raw_picture(message).rgb
        for _, message in _decoded(entries, topics.SEEN)
    }
    asked: list[Question] = []

    def ask() -> None:
        if planner.next_capture_s in seen and (question := planner.question(np.inf)):  # it was due then
            asked.append(question)

    def take_camera(_now_s: float, message: Any) -> None:
        planner.take_camera(_stamp_s(message), messages.decode_pose(message))
        ask()

    def take_frame(now_s: float, header: Any) -> None:
        capture_s = messages.seconds(header.stamp)
        planner.take_image(now_s, capture_s, np.array(capture_s), lambda: seen[capture_s]())
        ask()

    def direct(_now_s: float, message: Any) -> None:
        logged, before = Direction.model_validate_json(message.data), planner.direction
        planner.direct(before.changed(**{name: value for name, value in logged if value != getattr(before, name)}))

    def calibrate(_now_s: float, message: Any) -> None:
        planner.lens = messages.decode_camera(message)

    def answer(_now_s: float, _plan: Any) -> None:
        if policy and asked:
            planner.take_answer(question := asked.pop(), question.put_to(policy, question.rgb()))

    def decide(now_s: float, message: Any) -> float:
        command = planner.command(now_s)
        return _apart(command.velocity if command else None, messages.decode_command(message).velocity)

    inputs: dict[topics.Topic, Handler] = {
        topics.DIRECTION: direct,
        topics.CAMERA_INFO: calibrate,
        topics.SUBJECT: lambda now_s, m: planner.track.take(now_s, _stamp_s(m), messages.decode_subject(m)),
        topics.CAMERA_POSE: take_camera,
        topics.FRAME: take_frame,
        topics.STATE: lambda now_s, m: planner.take_state(now_s, messages.decode_state(m)),
    }
    return list(_played(entries, inputs, {topics.PLAN: answer, topics.DESIRED_VELOCITY: decide}))


def _played(
    entries: list[Entry], inputs: dict[topics.Topic, Handler], outputs: dict[topics.Topic, Handler]
) -> Iterator[float]:
    """Inputs count from when they were heard, and outputs from their stamps. Ties go in the order given."""
    events = [
        (_stamp_s(message) if topic in outputs else time_s, rank, topic, handle, message)
        for rank, (topic, handle) in enumerate((inputs | outputs).items())
        for time_s, message in _decoded(entries, topic)
    ]
    in_shot = False
    for time_s, _, topic, handle, message in sorted(events, key=lambda event: (round(event[0], 6), event[1])):
        in_shot = messages.decode_state(message).phase.in_shot if topic is topics.STATE else in_shot
        try:
            found = handle(time_s, message)
        except ValueError:  # the nodes drop such a message too
            continue
        if in_shot and isinstance(found, float):
            yield found


def _decoded(entries: list[Entry], topic: topics.Topic) -> Iterable[tuple[float, Any]]:
    name = topic.name.removeprefix("/")
    return ((each.time_s, deserialize_message(each.data, topic.kind)) for each in entries if each.topic == name)


def _stamp_s(message: Any) -> float:
    return messages.seconds(message.header.stamp)


def _apart(found: Array | None, logged: Array) -> float:
    return np.inf if found is None else float(np.linalg.norm(found - logged))
