"""Flights on a stepped clock, with the same shot logic and guard that the nodes run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from dvg.evaluation.airframe import Airframe
from dvg.evaluation.hostile import Steer
from dvg.flight.guard import RATE_HZ, Command, Verdict
from dvg.flight.reason import Reason
from dvg.flight.shot import CHUNK_DELAY_S, Shot, choose_pace
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose, PoseHistory
from dvg_model.runtime.description import MOTION_RATE_HZ, MOTIONS_PER_IMAGE, StyleScale


class Pilot(Protocol):
    def __call__(self, camera: Pose, executed: Array | None) -> Array:
        """The next five motions in model units. Only a privileged pilot may use the pose for more than a picture."""


@dataclass(frozen=True)
class Sample:
    """The flight at 30 Hz, from its start."""

    position: Array
    asked_velocity: Array
    verdict: Verdict | None = None
    camera: Pose | None = None

    @property
    def reason(self) -> Reason:
        return self.verdict.reason if self.verdict else Reason.NONE


@dataclass
class Turn:
    """A flight's question to its pilot, whose `motions` must be set before it goes on."""

    camera: Pose
    executed: Array | None
    motions: Array


Flight = Iterator[Sample | Turn]


def piloted(flight: Flight, pilot: Pilot) -> Iterator[Sample]:
    for step in flight:
        if isinstance(step, Turn):
            step.motions = pilot(step.camera, step.executed)
        else:
            yield step


def fly_ideal(start: Pose, scale: StyleScale, duration_s: float) -> Flight:
    """The paper's setting: a camera without inertia does just what the pilot says, at the policy's own speed."""
    camera = start
    yield Sample(start.position, np.zeros(3), camera=start)
    for _ in range(round(duration_s * MOTION_RATE_HZ / MOTIONS_PER_IMAGE)):
        yield (turn := Turn(camera, None, np.zeros(0)))
        for motion in scale.in_metres(turn.motions):
            halfway, before, camera = camera.moved(motion / 2), camera, camera.moved(motion)
            velocity = (camera.position - before.position) * MOTION_RATE_HZ
            yield from (Sample(pose.position, velocity, camera=pose) for pose in (halfway, camera))


def fly_steered(airframe: Airframe, steer: Steer, duration_s: float) -> Iterator[Sample]:
    yield (sample := Sample(airframe.body.position, np.zeros(3)))
    for _ in range(round(duration_s * MOTION_RATE_HZ)):
        for sample in _obey(airframe, steer(airframe.now_s, airframe.body.position), sample):  # noqa: B020
            yield sample


def fly_shot(airframe: Airframe, scale: StyleScale, duration_s: float) -> Flight:
    shot, cameras = Shot(scale, choose_pace(None, scale, airframe.vehicle), 0.0), PoseHistory()
    thinking: tuple[float, Array] | None = None
    yield (sample := Sample(airframe.body.position, np.zeros(3), camera=(camera := airframe.camera())))
    for _ in range(round(duration_s * MOTION_RATE_HZ)):
        now_s = airframe.now_s
        cameras.add(now_s, Pose(camera.position + airframe.drift, camera.rotation))
        if thinking and now_s >= thinking[0] + CHUNK_DELAY_S:
            shot.take_chunk(*thinking)
            thinking = None
        if not thinking and shot.wants_image(now_s):
            yield (turn := Turn(camera, shot.executed(cameras, now_s), np.zeros(0)))
            thinking = now_s, turn.motions
        for sample in _obey(airframe, shot.command(now_s, camera, True, duration_s - now_s), sample):  # noqa: B020
            yield replace(sample, camera=(camera := airframe.camera()))


def _obey(airframe: Airframe, command: Command | None, last: Sample) -> Iterator[Sample]:
    """Commands come at the planner's rate."""
    for tick in range(RATE_HZ // MOTION_RATE_HZ):
        verdict = airframe.step(None if tick else command)
        yield Sample(airframe.body.position, command.velocity if command else last.asked_velocity, verdict)
