"""One flight on a stepped clock, with the same shot logic and guard that the nodes run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dvg.flight.feed_forward import FeedForward
from dvg.flight.guard import RATE_HZ, Guard, Reason
from dvg.flight.seen_space import FREE, SeenSpace
from dvg.flight.shot import Shot, choose_pace
from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.vehicle import Vehicle
from dvg_model.runtime.description import MOTION_RATE_HZ, MOTIONS_PER_IMAGE, StyleScale
from dvg_sim.gimbal import SimulatedGimbal
from dvg_sim.quadrotor import Quadrotor, Target
from dvg_sim.world import World

CHUNK_DELAY_S = 0.1


class Pilot(Protocol):
    def __call__(self, camera: Pose, executed: Array | None) -> Array:
        """The next five motions in model units. Only a privileged pilot may use the pose for more than a picture."""


@dataclass(frozen=True)
class Sample:
    """The flight at 30 Hz."""

    position: Array
    asked_velocity: Array
    reason: Reason = Reason.NONE


def fly_ideal(start: Pose, pilot: Pilot, scale: StyleScale, duration_s: float) -> Iterator[Sample]:
    """The paper's setting: a camera without inertia does just what the pilot says, at the policy's own speed."""
    camera = start
    for _ in range(round(duration_s * MOTION_RATE_HZ / MOTIONS_PER_IMAGE)):
        for motion in pilot(camera, None):
            before, camera = camera, camera.moved(scale.in_metres(motion))
            step = camera.position - before.position
            yield from (Sample(before.position + share * step, step * MOTION_RATE_HZ) for share in (0.5, 1))


class _Unguarded(SeenSpace):
    def first_blocked(self, path: Array) -> tuple[int, int]:
        return len(path), FREE


def fly_vehicle(
    world: World, vehicle: Vehicle, start: Pose, pilot: Pilot, scale: StyleScale, duration_s: float, guarded: bool
) -> Iterator[Sample]:
    """From a hover. Without the guard, commands are still limited in jerk, but no space is forbidden."""
    sensor, yaw_rad = vehicle.sensors[0], camera_angles(start.rotation)[0]
    body, gimbal = Quadrotor(start.position, yaw_rad, vehicle.drag_per_s), SimulatedGimbal(yaw_rad, 0.0)
    guard = Guard(vehicle, None if guarded else _Unguarded(vehicle))
    feed_forward = FeedForward(vehicle.drag_per_s)
    shot = Shot(scale, choose_pace(None, scale, vehicle), 0.0)
    cameras, aim_rad, asked = PoseHistory(), (yaw_rad, 0.0), np.zeros(3)
    thinking: tuple[float, Array] | None = None
    for tick in range(round(duration_s * RATE_HZ)):
        now_s, pose = tick / RATE_HZ, body.pose
        camera = gimbal.carry(vehicle, pose, aim_rad, now_s)
        cameras.add(now_s, camera)
        guard.take_odometry(now_s, now_s, pose, body.velocity)
        if tick % (RATE_HZ // MOTION_RATE_HZ) == 0:
            depth_m = world.renderer.depth(sensor.pinhole(), pose * sensor.mount.pose(), sensor.range_m)
            guard.take_depth(now_s, now_s, depth_m, sensor.pinhole())
            if thinking and now_s >= thinking[0] + CHUNK_DELAY_S:
                shot.take_chunk(*thinking)
                thinking = None
            if not thinking and shot.wants_image(now_s):
                thinking = now_s, pilot(camera, shot.executed(cameras, now_s))
            if command := shot.command(now_s, camera, True, duration_s - now_s):
                guard.take_command(now_s, now_s, command)
                asked = command.velocity
        verdict = guard.decide(now_s)
        assert verdict is not None
        setpoint, aim_rad = verdict.setpoint, verdict.setpoint.aim_rad
        target = Target(*feed_forward.terms(setpoint.state, now_s), setpoint.heading_rad, setpoint.heading_rate)
        body.fly(target, 1 / RATE_HZ)
        yield Sample(body.position, asked, verdict.reason)
