"""The changes that training makes to a clip, as DVGFormer's authors make them. Each holds for the whole clip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageEnhance

from dvg_geometry.arrays import Array
from dvg_geometry.pose import MIRRORED_MOTION

MAX_ZOOM, MAX_JITTER, MAX_CUT = 1.2, 0.5, 0.2


@dataclass(frozen=True)
class View:
    """By default, the clip as it is."""

    mirrored: bool = False
    zoom: float = 1.0
    gains: tuple[float, ...] = (1.0, 1.0, 1.0)  # of brightness, contrast and saturation

    @staticmethod
    def random(rng: np.random.Generator, mirrored: bool) -> View:
        return View(mirrored, rng.uniform(1, MAX_ZOOM), tuple(1 + rng.uniform(-MAX_JITTER, MAX_JITTER, 3)))

    def picture(self, rgb: Array) -> Array:
        rows, columns = (round(side * (1 - 1 / self.zoom) / 2) for side in rgb.shape[:2])
        image = Image.fromarray(
            rgb[rows : len(rgb) - rows, columns : rgb.shape[1] - columns][:, :: 1 - 2 * self.mirrored]
        )
        for change, gain in zip(
            (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color), self.gains, strict=True
        ):
            image = change(image).enhance(gain)
        return np.asarray(image)

    def motions(self, motions: Array) -> Array:
        return motions * MIRRORED_MOTION if self.mirrored else motions
