"""Flights on a stepped clock, with the same shot logic and guard that the nodes run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dvg.evaluation.airframe import Airframe
from dvg.evaluation.hostile import Steer
from dvg.flight.guard import RATE_HZ, Command, Verdict
from dvg.flight.reason import Reason
from dvg.flight.shot import Shot, choose_pace
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose, PoseHistory
from dvg_model.runtime.description import MOTION_RATE_HZ, MOTIONS_PER_IMAGE, StyleScale

CHUNK_DELAY_S = 0.1


class Pilot(Protocol):
    def __call__(self, camera: Pose, executed: Array | None) -> Array:
        """The next five motions in model units. Only a privileged pilot may use the pose for more than a picture."""


@dataclass(frozen=True)
class Sample:
    """The flight at 30 Hz, from its start."""

    position: Array
    asked_velocity: Array
    verdict: Verdict | None = None

    @property
    def reason(self) -> Reason:
        return self.verdict.reason if self.verdict else Reason.NONE


def fly_ideal(start: Pose, pilot: Pilot, scale: StyleScale, duration_s: float) -> Iterator[Sample]:
    """The paper's setting: a camera without inertia does just what the pilot says, at the policy's own speed."""
    camera = start
    yield Sample(start.position, np.zeros(3))
    for _ in range(round(duration_s * MOTION_RATE_HZ / MOTIONS_PER_IMAGE)):
        for motion in pilot(camera, None):
            before, camera = camera, camera.moved(scale.in_metres(motion))
            step = camera.position - before.position
            yield from (Sample(before.position + share * step, step * MOTION_RATE_HZ) for share in (0.5, 1))


def fly_steered(airframe: Airframe, steer: Steer, duration_s: float) -> Iterator[Sample]:
    """Commands come at the planner's rate."""
    asked = np.zeros(3)
    yield Sample(airframe.body.position, asked)
    for tick in range(round(duration_s * RATE_HZ)):
        command = None if tick % (RATE_HZ // MOTION_RATE_HZ) else steer(airframe.now_s, airframe.body.position)
        asked, verdict = command.velocity if command else asked, airframe.step(command)
        yield Sample(airframe.body.position, asked, verdict)


def fly_shot(airframe: Airframe, pilot: Pilot, scale: StyleScale, duration_s: float) -> Iterator[Sample]:
    shot, cameras = Shot(scale, choose_pace(None, scale, airframe.vehicle), 0.0), PoseHistory()
    thinking: tuple[float, Array] | None = None

    def steer(now_s: float, _position: Array) -> Command | None:
        nonlocal thinking
        camera = airframe.camera()
        cameras.add(now_s, Pose(camera.position + airframe.drift, camera.rotation))
        if thinking and now_s >= thinking[0] + CHUNK_DELAY_S:
            shot.take_chunk(*thinking)
            thinking = None
        if not thinking and shot.wants_image(now_s):
            thinking = now_s, pilot(camera, shot.executed(cameras, now_s))
        return shot.command(now_s, camera, True, duration_s - now_s)

    return fly_steered(airframe, steer, duration_s)
