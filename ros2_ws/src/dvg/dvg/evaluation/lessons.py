"""Demonstrations as batches. Each use of a flight draws a new noise vector, which sets the expert's taste."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_model.runtime.description import STYLES, CameraForm, Network
from dvg_sim.expert import MANNERS, motions_of, steer
from dvg_sim.outlook import STRAIGHT_ON

_STEPS_M = np.array([MANNERS[style].step_m for style in STYLES])


@dataclass(frozen=True)
class Course:
    steps: int
    batch: int
    caution: float  # weighs the risk of what it would fly against its likeness to the expert
    blind: bool = False  # trained alike, but it never sees its features: the control that shows what images add
    guide: CameraForm | None = None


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
        self.features, self.outlooks = self._columns.pop("features"), self._columns["outlook"]
        if network.design.every_image:
            weights = (self._left > 0) * (1 + 10 * self._columns["outlook"]["risk"][(..., *STRAIGHT_ON)].clip(0, 0.15))
        else:
            weights = (np.roll(self._left, 1) == 0) * (1.0 + self._left)
        self._chances = np.cumsum(weights, dtype=float) / weights.sum(dtype=float)

    def __len__(self) -> int:
        return len(self._left)

    def batch(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        """Stretches that fit the network's context, padded where `present` is false. Nothing is normalised.

        `images` are rows of `features`.
        """
        network, columns, places = self._network, self._columns, np.arange(self._network.context_images)
        first = np.searchsorted(self._chances[:-1], rng.random(count))
        style, noise = columns["style"][first], rng.standard_normal((count, network.width), np.float32)
        present = places <= self._left[first, None]
        stretch, place = np.nonzero(present)
        rows = first[stretch] + place
        outlook, steering = columns["outlook"][rows], np.zeros((len(rows), 5))
        for index, name in enumerate(STYLES):
            if (own := style[stretch] == index).any():
                steering[own] = steer(outlook[own], MANNERS[name], noise[stretch[own]])
        motions = motions_of(steering, outlook["tilt_rad"], _STEPS_M[style[stretch], None, None])
        midway = (outlook["tilt_rad"] + 0.4 * steering[:, 1:3]).T
        each = {"images": rows, "motions": columns["flown"][rows], "targets": motions}
        if network.tracks_pose:
            pose = _poses(columns["pose"][first[stretch]]).inverse() * _poses(columns["pose"][rows])
            each["poses"] = _vectors(pose)
        if network.design.predicts_pose:
            for motion in motions.swapaxes(0, 1):
                pose = pose * Pose(motion[:, :3], Rotation.from_rotvec(motion[:, 3:]))
            each["targets"] = _vectors(pose)[:, None]
        else:
            each |= {"risk": outlook["risk"], "side_risk": outlook["side_risk"]}
            each["level_from_camera"] = camera_rotation(0 * midway[0], *midway).as_matrix()
        padded = present.cumsum().reshape(present.shape) - 1  # a stretch's last image stands for those that it lacks
        batch = {name: values[padded] for name, values in each.items()}
        batch["images"] = batch["images"][:, : None if network.design.every_image else 1]
        return batch | {"style": style, "noise": noise, "present": present, "step_m": _STEPS_M[style, None, None]}


def _poses(vectors: Array) -> Pose:
    return Pose(vectors[:, :3], Rotation.from_quat(np.roll(vectors[:, 3:], -1, axis=1)))


def _vectors(poses: Pose) -> Array:
    return np.hstack([poses.position, np.roll(poses.rotation.as_quat(canonical=True), 1, axis=1)])
