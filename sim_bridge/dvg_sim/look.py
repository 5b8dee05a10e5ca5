"""Light, air and colour grade: how a scene looks, apart from its shape."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.blender.generators.textures import SIZE, tiling_noise


def clouds() -> Array:
    """A tiling texture of thickness, from 0 to 1."""
    return (0.5 + 0.15 * tiling_noise(np.random.default_rng(0), 1.75, 3)).clip(0, 1)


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
    def daylight(rng: np.random.Generator, sun_elevation_rad: float) -> Look:
        """Natural light: a low sun is golden, and one day in five is overcast."""
        usual, low = Look(), float(np.clip((0.55 - sun_elevation_rad) / 0.3, 0, 1))
        grey = rng.uniform(0.6, 0.9) if rng.random() < 0.2 else rng.uniform(0, 0.15)

        def mixed(day: tuple[float, ...], evening: tuple[float, ...], overcast: tuple[float, ...]) -> tuple[float, ...]:
            return tuple(np.array([(1 - grey) * (1 - low), (1 - grey) * low, grey]) @ [day, evening, overcast])

        return Look(
            sunlight=mixed(usual.sunlight, (2.0, 1.3, 0.7), (0.25, 0.25, 0.24)),
            skylight=mixed(usual.skylight, (0.56, 0.58, 0.74), (0.9, 0.93, 0.98)),
            zenith=mixed(usual.zenith, (0.3, 0.42, 0.72), (0.6, 0.64, 0.7)),
            horizon=mixed(usual.horizon, (0.98, 0.82, 0.66), (0.8, 0.82, 0.85)),
            haze_per_m=(1 + grey) / rng.uniform(1000, 2600),
            cloud_cover=rng.uniform(0.25, 0.5) + 0.3 * grey,
        )

    @staticmethod
    def random(rng: np.random.Generator) -> Look:
        """A wide spread of looks, so that a policy cannot lean on any one."""
        from scipy.spatial.transform import Rotation  # Blender, which reads looks too, has no scipy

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

    @staticmethod
    def unseen(rng: np.random.Generator) -> Look:
        """Light that `daylight` and `random` never give, for testing: a red dusk, moonlight, dust, or a green storm."""
        sunlight, skylight, zenith, horizon, visible_m = (
            ((2.2, 0.8, 0.35), (0.4, 0.3, 0.5), (0.2, 0.14, 0.38), (1.0, 0.5, 0.3), 900),
            ((0.3, 0.42, 0.7), (0.13, 0.17, 0.32), (0.05, 0.08, 0.2), (0.2, 0.27, 0.42), 1500),
            ((1.2, 0.9, 0.4), (0.9, 0.7, 0.42), (0.72, 0.58, 0.36), (0.85, 0.68, 0.42), 200),
            ((0.7, 0.9, 0.5), (0.3, 0.42, 0.34), (0.16, 0.24, 0.22), (0.45, 0.56, 0.42), 500),
        )[rng.integers(4)]
        return Look(sunlight, skylight, zenith, horizon, 1 / visible_m, rng.uniform(0, 0.45))


def sky_colours(look: Look, directions: Array) -> Array:
    """What sky.glsl draws along each unit vector, for Cycles."""
    up, cover = np.maximum(directions[..., 2:], 0), clouds()
    texel = directions[..., :2] / (up + 0.14) * 0.085 * SIZE - 0.5
    (u, v), (right, above) = np.moveaxis(np.floor(texel).astype(int), -1, 0), np.moveaxis(texel % 1, -1, 0)
    rows = [cover[row % SIZE, u % SIZE] * (1 - right) + cover[row % SIZE, (u + 1) % SIZE] * right for row in (v, v + 1)]
    thickness = (rows[0] * (1 - above) + rows[1] * above + look.cloud_cover - 1)[..., None]
    cloud = np.array([1.0, 0.99, 0.97]) - np.array([1.0, 0.9, 0.7]) * (thickness - 0.12).clip(0, 0.25)
    share, blue = (thickness / 0.16).clip(0, 1), 1.5 * up / (up + 0.5)
    share = share * share * (3 - 2 * share) * np.minimum(8 * up, 0.92)
    return ((1 - blue) * look.horizon + blue * look.zenith) * (1 - share) + cloud * share
