"""Demonstrations as batches. Each use of a flight draws a new noise vector, which sets the expert's taste."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, STYLES, Network
from dvg_sim.expert import MANNERS, motions_of, steer
from dvg_sim.outlook import STRAIGHT_ON

_STEPS_M = np.array([MANNERS[style].step_m for style in STYLES])


class Lessons:
    def __init__(self, shards: list[Path], network: Network) -> None:
        self._network, columns = network, dict[str, list[Array]]()
        for path in shards:
            with np.load(path) as shard:
                for name, values in shard.items():
                    columns.setdefault(name, []).append(values)
        # How many images of its flight follow each one.
        self._left = np.concatenate([np.searchsorted(f, f, "right") - np.arange(len(f)) - 1 for f in columns["flight"]])
        self._columns = {name: np.concatenate(columns.pop(name)) for name in list(columns)}
        if network.design.every_image:
            weights = (self._left > 0) * (1 + 10 * self._columns["outlook"]["risk"][(..., *STRAIGHT_ON)].clip(0, 0.15))
        else:
            weights = (np.roll(self._left, 1) == 0) * (1.0 + self._left)
        self._chances = np.cumsum(weights, dtype=float) / weights.sum(dtype=float)

    def __len__(self) -> int:
        return len(self._left)

    def batch(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        """Stretches that fit the network's context, padded where `present` is false. Nothing is normalised."""
        network, columns, places = self._network, self._columns, np.arange(self._network.context_images)
        first = np.searchsorted(self._chances[:-1], rng.random(count))
        rows, style = first[:, None] + np.minimum(places, self._left[first, None]), columns["style"][first]
        outlook, noise = columns["outlook"][rows], rng.standard_normal((count, network.width), np.float32)
        steering, step_m = np.zeros((*rows.shape, 5)), _STEPS_M[style, None, None]
        for index, name in enumerate(STYLES):
            if (own := style == index).any():
                steering[own] = steer(outlook[own], MANNERS[name], noise[own, None])
        motions = motions_of(steering, outlook["tilt_rad"], step_m[..., None])
        midway = (outlook["tilt_rad"] + 0.4 * steering[..., 1:3]).reshape(-1, 2).T
        batch = {
            "style": style,
            "noise": noise,
            "features": columns["features"][rows if network.design.every_image else rows[:, :1]],
            "motions": columns["flown"][rows],
            "targets": motions,
            "present": places <= self._left[first, None],
            "step_m": step_m,
            "level_from_camera": camera_rotation(0 * midway[0], *midway).as_matrix().reshape(*rows.shape, 3, 3),
            "risk": outlook["risk"],
            "side_risk": outlook["side_risk"],
        }
        if network.tracks_pose:
            pose = _poses(columns["pose"][np.repeat(first, len(places))]).inverse() * _poses(
                columns["pose"][rows.ravel()]
            )
            batch["poses"] = _vectors(pose).reshape(*rows.shape, 7)
        if network.design.predicts_pose:
            for motion in motions.reshape(-1, MOTIONS_PER_IMAGE, 6).swapaxes(0, 1):
                pose = pose * Pose(motion[:, :3], Rotation.from_rotvec(motion[:, 3:]))
            batch["targets"] = _vectors(pose).reshape(*rows.shape, 1, 7)
        return batch


def _poses(vectors: Array) -> Pose:
    return Pose(vectors[:, :3], Rotation.from_quat(np.roll(vectors[:, 3:], -1, axis=1)))


def _vectors(poses: Pose) -> Array:
    return np.hstack([poses.position, np.roll(poses.rotation.as_quat(canonical=True), 1, axis=1)])
