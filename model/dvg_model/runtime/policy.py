"""A policy: one image in, five camera motions out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.pose import Pose, motions_along
from dvg_model.runtime.backbone import Backbone, Precision, fit_image
from dvg_model.runtime.bundle import DEPTH, REFERENCE, REPAIR, backbone_of, find_bundle, read_manifest
from dvg_model.runtime.decoder import Decoder
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, STYLES, Description
from dvg_model.runtime.session import open_session

# In standard deviations of each motion. Another processor rounds int8 differently.
REFERENCE_TOLERANCE = {"fp32": 0.01, "int8": 0.3}


@dataclass(frozen=True)
class _Frame:
    seen: Callable[[], dict[str, Array]]  # worked out once, if at all
    pose: Pose
    previous: Array  # the motions that led here


class Policy:
    def __init__(
        self, folder: Path, description: Description, precision: Precision, threads: int, backbone: Path | None = None
    ) -> None:
        """Use `load`, which also checks the bundle."""
        self.description = description
        self._network = network = description.network
        self._backbone = Backbone(network.image_size, network.grid, precision, threads, backbone)
        self.providers = self._backbone.providers  # those that ONNX Runtime really uses
        self._depth = None if network.depth == "none" else open_session(folder / DEPTH, threads)
        self._decoder = Decoder(folder, network, threads)
        self.reset()

    @classmethod
    def load(cls, bundle_dir: str | Path, threads: int = 1) -> Policy:
        """Open a bundle's folder, or a shipped policy by name, and check that it gives its reference output."""
        folder = find_bundle(bundle_dir)
        manifest = read_manifest(folder)
        policy = cls(folder, manifest.description, manifest.precision, threads, backbone_of(folder, manifest))
        motions, expected = (
            policy.reference_motions(folder),
            np.resize(manifest.reference_motions, (MOTIONS_PER_IMAGE, 6)),
        )
        error = np.abs((motions - expected) / manifest.description.motion.std).max()
        if not error <= REFERENCE_TOLERANCE[manifest.precision]:
            raise DvgError(f"the bundle {folder} does not give its reference output (off by {error:.2g}); {REPAIR}")
        return policy

    def reference_motions(self, folder: Path) -> Array:
        rgb = np.asarray(Image.open(folder / REFERENCE))
        self.reset()
        self.step(rgb)
        motions = self.step(rgb)
        self.reset()
        return motions

    def reset(self, style: str = "fpv", seed: int = 0, noise: ArrayLike | None = None) -> None:
        """Begin a shot. The noise token is `noise` if that is given, and is otherwise drawn from `seed`."""
        if style not in STYLES:
            raise ValueError(f"unknown style {style!r}; choose one of: {', '.join(STYLES)}")
        shape = (self._network.width,)
        self._noise = (
            np.random.default_rng(seed).standard_normal(shape) if noise is None else _checked("noise", noise, shape)
        )
        self._style = STYLES.index(style)
        self._window: list[_Frame] = []
        self._predicted = np.zeros((MOTIONS_PER_IMAGE, 6))

    def step(self, rgb: Array, pose: ArrayLike | None = None, executed: ArrayLike | None = None) -> Array:
        """The next five motions, (5, 6): model units and radians per 1/15 s, in the camera's optical axes.

        `executed` is the previous chunk as it was flown, and replaces the predicted one. `pose` is where `rgb` was
        taken (x, y, z, qw, qx, qy, qz in model units, in any fixed frame); without it, the motions are integrated.
        """
        previous = self._predicted if executed is None else _checked("executed", executed, self._predicted.shape)
        image = fit_image(np.asarray(rgb), self._network.image_size)
        frame = _Frame(cache(lambda: self._see(image)), self._pose_after(previous, pose), previous)
        if len(self._window) == self._network.context_images:
            del self._window[: len(self._window) // 2]
            for index in range(len(self._window)):
                self._read(index)
        self._window.append(frame)
        predicted = self._read(len(self._window) - 1)
        if self._network.design.predicts_pose:
            self._predicted = _motions_to(frame.pose, self._window[0].pose, self.description.pose.undo(predicted[0]))
        else:
            self._predicted = self.description.motion.undo(self._decoder.complete(predicted))
        return self._predicted.copy()

    def last_features(self) -> Array:
        """The backbone's features of the image that `step` has just taken."""
        return self._window[-1].seen()["features"]

    def _see(self, image: Array) -> dict[str, Array]:
        seen = {"features": self._backbone.features(image)}
        return seen | ({"disparity": self._depth.run(None, {"image": image[None]})[0]} if self._depth else {})

    def _pose_after(self, previous: Array, given: ArrayLike | None) -> Pose:
        if given is not None:
            vector = _checked("pose", given, (7,))
            # A quaternion and its negative are one rotation, but the network was trained on a continuous sign.
            if self._window and vector[3:] @ self._window[-1].pose.vector()[3:] < 0:
                vector[3:] *= -1
            return Pose.from_vector(vector)
        return self._window[-1].pose.moved(previous) if self._window and self._network.tracks_pose else Pose.identity()

    def _read(self, index: int) -> Array:
        frame = self._window[index]
        return self._decoder.read_image(
            index,
            style=self._style,
            noise=self._noise,
            pose=self.description.pose.apply((self._window[0].pose.inverse() * frame.pose).vector()),
            previous=self.description.motion.apply(frame.previous),
            **(frame.seen() if self._network.design.every_image or not index else {}),
        )


def _motions_to(pose: Pose, origin: Pose, target: Array) -> Array:
    """Five equal steps along a straight line and an even turn, to a pose that is given from `origin`."""
    if not np.isfinite(target).all() or not target[3:].any():
        return np.full((MOTIONS_PER_IMAGE, 6), np.nan, np.float32)
    whole = pose.motion_to(origin * Pose.from_vector(target))
    path = [Pose.identity().moved(share * whole) for share in np.linspace(0, 1, MOTIONS_PER_IMAGE + 1)]
    return motions_along(path).astype(np.float32)


def _checked(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = np.array(values, dtype=float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite and of shape {shape}; its shape is {array.shape}")
    return array
