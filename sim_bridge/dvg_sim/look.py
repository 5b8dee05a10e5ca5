"""Light, air and colour grade: how a scene looks, apart from its shape."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from dvg_geometry.arrays import Array


@dataclass(frozen=True)
class Look:
    """Each field is a uniform of the shaders. The defaults are a clear afternoon."""

    sunlight: tuple[float, ...] = (1.45, 1.24, 0.95)
    skylight: tuple[float, ...] = (0.56, 0.66, 0.82)
    zenith: tuple[float, ...] = (0.25, 0.48, 0.85)
    horizon: tuple[float, ...] = (0.78, 0.86, 0.94)
    haze_per_m: float = 1 / 1500
    cloud_cover: float = 0.45
    texture_scale: float = 1.0
    grade: Array = field(default_factory=lambda: np.eye(3))

    @staticmethod
    def random(rng: np.random.Generator) -> Look:
        """A wide spread of looks, so that a policy cannot lean on any one."""
        usual = Look()

        def near(colour: tuple[float, ...], low: float, high: float) -> tuple[float, ...]:
            return tuple(np.array(colour) * rng.uniform(low, high) * rng.uniform(0.85, 1.15, 3))

        hue = Rotation.from_rotvec(np.ones(3) / math.sqrt(3) * rng.normal(0, 0.6)).as_matrix()
        saturation = rng.uniform(0.4, 1.3)
        return Look(
            sunlight=near(usual.sunlight, 0.1, 1.2),
            skylight=near(usual.skylight, 0.7, 1.5),
            zenith=near(usual.zenith if rng.random() < 0.7 else usual.horizon, 0.7, 1.15),
            horizon=near(usual.horizon, 0.8, 1.1),
            haze_per_m=math.exp(-rng.uniform(5.5, 8)),
            cloud_cover=rng.uniform(0, 0.9),
            texture_scale=math.exp(rng.uniform(-0.5, 0.5)),
            grade=saturation * hue + (1 - saturation) / 3,
        )
