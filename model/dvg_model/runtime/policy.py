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
from dvg_model.runtime.bundle import DEPTH, GUIDE, REFERENCE, REPAIR, backbone_of, find_bundle, read_manifest
from dvg_model.runtime.decoder import Decoder
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, STYLES, UNGUIDED, Description
from dvg_model.runtime.engine import Engine, Graphs
from dvg_model.runtime.gpu import engine_for
from dvg_model.runtime.guidance import Guide

# In standard deviations of each motion. Another processor rounds int8 differently.
REFERENCE_TOLERANCE = {"fp32": 0.01, "fp16": 0.01, "int8": 0.3}
READ_AHEAD = 2  # images in a step


@dataclass(frozen=True)
class _Frame:
    seen: Callable[[], dict[str, Array]]  # worked out once, if at all
    pose: Pose
    previous: Array  # the motions that led here


class Policy:
    """On a GPU, use it on the thread that loaded it: ONNX Runtime captures its CUDA graphs anew for each thread."""

    def __init__(
        self, folder: Path, description: Description, precision: Precision, engine: Engine, backbone: Path | None = None
    ) -> None:
        """Use `load`, which also checks the bundle."""
        self.description, self.provider = description, engine.provider
        self._network = network = description.network
        self._backbone = Backbone(network.image_size, network.grid, precision, engine, backbone)
        self._depth = None if network.depth == "none" else Graphs(engine, {"depth": folder / DEPTH})
        self._guide = Guide(folder / GUIDE, network.guide) if network.guide else None
        self._decoders = [Decoder(folder, network, engine) for _ in range(2)]  # of this window, and of the next
        self.reset()

    @classmethod
    def load(cls, bundle_dir: str | Path, threads: int = 1, provider: str | Engine = "auto") -> Policy:
        """Open a bundle's folder, or a shipped policy by name, and check that it gives its reference output.

        `provider` is `tensorrt`, `cuda`, `cpu`, or `auto` for the first of those that starts. Whatever must be built
        is built now.
        """
        folder = find_bundle(bundle_dir)
        manifest = read_manifest(folder)
        engine = engine_for(provider, threads) if isinstance(provider, str) else provider
        policy = cls(folder, manifest.description, manifest.precision, engine, backbone_of(folder, manifest))
        expected = np.resize(manifest.reference_motions, (MOTIONS_PER_IMAGE, 6))
        # A GPU has graphs of its own for each window, and answers from a CUDA graph only after its first runs.
        for _ in range(1 if engine.device == "cpu" else 6):
            error = np.abs((policy.reference_motions(folder) - expected) / manifest.description.motion.std).max()
            if not error <= max(REFERENCE_TOLERANCE[manifest.precision], engine.least_tolerance):
                fix = REPAIR if engine.provider == "cpu" else "use another --provider"
                raise DvgError(
                    f"the bundle {folder} does not give its reference output on {engine.provider} "
                    f"(off by {error:.2g}); {fix}"
                )
            policy._decoders.reverse()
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
        self._read_ahead = 0  # images of the next window
        self._predicted = np.zeros((MOTIONS_PER_IMAGE, 6))

    def step(
        self,
        rgb: Array,
        pose: ArrayLike | None = None,
        executed: ArrayLike | None = None,
        keyframes: ArrayLike | None = None,
        scale: float = 1.0,
    ) -> Array:
        """The next five motions, (5, 6): model units and radians per 1/15 s, in the camera's optical axes.

        `executed` is the previous chunk as it was flown, and replaces the predicted one. `pose` is where `rgb` was
        taken (x, y, z, qw, qx, qy, qz in model units, in any fixed frame); without it, the motions are integrated.
        `keyframes` are the next poses to pass, from this camera, each followed by the number of motions until it is
        due. `scale` is that of their guidance.
        """
        if keyframes is not None and not self._guide:
            raise DvgError(UNGUIDED)
        previous = self._predicted if executed is None else _checked("executed", executed, self._predicted.shape)
        image = fit_image(np.asarray(rgb), self._network.image_size)
        frame = _Frame(cache(lambda: self.see(image)), self._pose_after(previous, pose), previous)
        self._slide()
        self._window.append(frame)
        predicted = self._read(self._decoders[0], self._window, len(self._window) - 1)
        if self._guide and keyframes is not None:
            self._predicted = self._guide.motions(self._decoders[0].thought(), keyframes, scale)
        elif self._network.design.predicts_pose:
            self._predicted = _motions_to(frame.pose, self._window[0].pose, self.description.pose.undo(predicted[0]))
        else:
            self._predicted = self.description.motion.undo(self._decoders[0].complete(predicted))
        return self._predicted.copy()

    def last_features(self) -> Array:
        """The backbone's features of the image that `step` has just taken."""
        return self._window[-1].seen()["features"]

    def see(self, image: Array) -> dict[str, Array]:
        """What the frozen networks make of an image of the network's size."""
        seen = {"features": self._backbone.features(image)}
        return seen | ({"disparity": self._depth.run("depth", "disparity", image=image)} if self._depth else {})

    def _pose_after(self, previous: Array, given: ArrayLike | None) -> Pose:
        if given is not None:
            vector = _checked("pose", given, (7,))
            # A quaternion and its negative are one rotation, but the network was trained on a continuous sign.
            if self._window and vector[3:] @ self._window[-1].pose.vector()[3:] < 0:
                vector[3:] *= -1
            return Pose.from_vector(vector)
        return self._window[-1].pose.moved(previous) if self._window and self._network.tracks_pose else Pose.identity()

    def _slide(self) -> None:
        """A full window keeps its later half. That is read anew a little at a time, so that no step takes long."""
        size = self._network.context_images
        kept, steps_left = self._window[size // 2 :], size - len(self._window)
        while self._read_ahead < size - size // 2 - READ_AHEAD * steps_left:
            self._read(self._decoders[1], kept, self._read_ahead)
            self._read_ahead += 1
        if not steps_left:
            self._window, self._read_ahead = kept, 0
            self._decoders.reverse()

    def _read(self, decoder: Decoder, window: list[_Frame], index: int) -> Array:
        frame = window[index]
        return decoder.read_image(
            index,
            style=self._style,
            noise=self._noise,
            pose=self.description.pose.apply((window[0].pose.inverse() * frame.pose).vector()),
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
