"""The pilot that the starter policy imitates. It knows the scene, but has no memory and looks only ahead."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_angles, camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.survey import Survey

STEP_S = 1 / 15
STEPS_PER_CHUNK = 5
TURN_RADIUS_M = 7.0
TURNS_RAD = np.radians(np.linspace(-75, 75, 41))
_AHEAD_M = np.arange(1.0, 29.0)


@dataclass(frozen=True)
class Manner:
    speed_mps: float
    height_m: float
    pitch_rad: float
    margin_m: float


MANNERS = {"fpv": Manner(7.5, 4.0, -0.06, 4.0), "steady": Manner(3.3, 6.0, -0.16, 5.0)}


@dataclass(frozen=True)
class Steering:
    """Held for one chunk. The four rates are of yaw, pitch, roll and height."""

    speed_mps: float
    rates: Array

    def motions(self, pose: Pose) -> Array:
        """Five motions in metres and radians, each in the camera's axes at its own start."""
        angles, motions = np.array(camera_angles(pose.rotation)), []
        for _ in range(STEPS_PER_CHUNK):
            velocity = (self.speed_mps * np.cos(angles[0]), self.speed_mps * np.sin(angles[0]), self.rates[3])
            angles += self.rates[:3] * STEP_S
            following = Pose(pose.position + STEP_S * np.array(velocity), camera_rotation(*angles))
            motions.append(pose.motion_to(following))
            pose = following
        return np.array(motions)


def steer(survey: Survey, pose: Pose, manner: Manner, sight_m: float = np.inf) -> Steering:
    """Turn towards a soft minimum of the cost of turn-then-straight paths, and follow the ground.

    A short `sight_m` makes a careless pilot, whose near misses teach recovery.
    """
    yaw_rad, pitch_rad, roll_rad = camera_angles(pose.rotation)
    forward = np.array([np.cos(yaw_rad), np.sin(yaw_rad)])
    paths = paths_from(pose.position[:2], yaw_rad, TURN_RADIUS_M, len(_AHEAD_M))
    # A path is no better than its tightest place so far: room behind a wall counts for nothing.
    room_m = survey.room_m(paths)
    blocked = np.maximum.accumulate(room_m < 0.8, axis=1)
    squeeze = np.where(blocked, 1.0, np.maximum(1 - room_m / manner.margin_m, 0) ** 2)
    weights = np.exp(-_AHEAD_M / 14) * (sight_m >= _AHEAD_M)
    cost = squeeze @ weights + 0.5 * TURNS_RAD**2
    liking = np.exp((cost.min() - cost) / 0.15)
    turn_rad = liking @ TURNS_RAD / liking.sum()

    ground_m = survey.ground_m(pose.position[:2] + np.outer((3, 6, 9), forward)).mean()
    climb = np.clip((ground_m + manner.height_m - pose.position[2]) / 7, -0.25, 0.4)
    curvature = np.clip(turn_rad / 4.5, -1 / TURN_RADIUS_M, 1 / TURN_RADIUS_M)
    levelling = np.array([manner.pitch_rad - pitch_rad, -roll_rad]) / 7
    return Steering(manner.speed_mps, manner.speed_mps * np.array([curvature, *levelling, climb]))


def paths_from(xy: Array, yaw_rad: float, radius_m: float, length_m: int) -> Array:
    """(turns, metres ahead, 2): each turns by one of TURNS_RAD, and then goes straight."""
    turned = np.minimum(np.abs(TURNS_RAD)[:, None], (np.arange(length_m) + 0.5) / radius_m)
    heading = yaw_rad + np.sign(TURNS_RAD)[:, None] * turned
    return xy + np.stack([np.cos(heading), np.sin(heading)], axis=-1).cumsum(axis=1)
