"""What the landscapes are made of: painted ground, water, and things that grow on it."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_sim.baked import Surface
from dvg_sim.blender.generators import plants, stage, terrain
from dvg_sim.blender.generators.shapes import Shape, grid_normals, join, sheet
from dvg_sim.blender.generators.terrain import WIDE_RADIUS_M, Height, blended, fractal, on_ground, ramp
from dvg_sim.blender.generators.textures import Layer

START_HEIGHT_M = 8.0
GLADE_M = 16.0  # nothing grows this near to the start
SUNK_M = 1.5  # ground that lies deeper under water is left out

Covers = list[tuple[ArrayLike, Array]]


@dataclass(frozen=True)
class Spot:
    """Places on the ground. `steep` rises from 0 to 1 on rock faces, and `patch` is noise of about -1 to 1."""

    xy: Array
    z: Array
    steep: Array
    patch: Array


class Land:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.seed = rng, rng.uniform(0, 100)
        self.height: Height = lambda xy: np.zeros(xy.shape[:-1])
        self.start = np.zeros(4)

    def noise(self, xy: Array, wavelength_m: float, octaves: int = 3) -> Array:
        """Each wavelength has a pattern of its own."""
        return fractal(xy, wavelength_m, self.seed + wavelength_m % 17, octaves)

    def winding(self, xy: Array, swing_m: float, wavelength_m: float) -> Array:
        """How far to the left of a line that winds along x, through the origin."""
        phases = np.array([self.seed, 2 * self.seed])
        waves = np.sin(xy[..., :1] / (wavelength_m, 2.7 * wavelength_m) + phases) - np.sin(phases)
        return xy[..., 1] - swing_m * waves.sum(axis=-1)

    def lay(self, height: Height, base: ArrayLike, covers: Callable[[Spot], Covers], flat: Layer, wall: Layer) -> None:
        """Rock faces get a texture of their own, which runs up them."""
        self.height = height

        def cover(points: Array) -> Shape:
            xy, upright = points[..., :2], grid_normals(points)[..., 2]
            spot = Spot(xy, points[..., 2], ramp(-upright, -0.85, -0.62), self.noise(xy, 47))
            colour = blended(base, covers(spot))
            level = sheet(points, colour, xy / 26, flat)
            face = sheet(points, colour, points @ np.array([[0.8, 0.1], [0.6, -0.13], [0, 1.3]]) / 55, wall)
            dry = level.positions[level.faces, 2].max(axis=1) > -SUNK_M
            steep = upright.ravel()[level.faces].mean(axis=1) < 0.76
            return join([level.part(dry & ~steep), face.part(dry & steep)])

        terrain.lay_ground(height, cover, 4.0, WIDE_RADIUS_M)

    def flood(self, deep: ArrayLike, shallow: ArrayLike) -> None:
        """Water, wherever the ground lies below zero."""

        def cover(points: Array) -> Shape:
            bed = self.height(points[..., :2])
            water = sheet(points, blended(deep, [(shallow, ramp(bed, -7, 0))]), points[..., :2], Layer.PLAIN)
            return water.part(bed.ravel()[water.faces].min(axis=1) < 1)

        terrain.lay_ground(lambda xy: np.zeros(xy.shape[:-1]), cover, 4.0, WIDE_RADIUS_M, Surface.WATER)

    def start_near(self, xy: ArrayLike, reach_m: float = 40.0) -> None:
        """At the lowest open place within reach, looking along x or as near to that as gives a long view."""
        places = np.asarray(xy) + terrain.spaced_points(self.rng, reach_m, reach_m / 5)
        turns = np.linspace(-np.pi, np.pi, 24, endpoint=False)
        ways = np.column_stack([np.cos(turns), np.sin(turns)])
        around = np.maximum(self.height(places[:, None] + np.vstack([7 * ways, [0, 0]])), 0).max(axis=1)
        best = np.argmin(around + 0.01 * np.linalg.norm(places - xy, axis=1))
        z = around[best] + START_HEIGHT_M
        clear = np.cumprod(self.height(places[best] + ways[:, None] * np.arange(10, 130, 10)[:, None]) < z, axis=1)
        self.start = np.array([*places[best], z, turns[np.argmax(clear.sum(axis=1) - np.abs(turns))]])

    def grow(
        self,
        models: list[bpy.types.Mesh],
        spacing_m: float,
        chance: Callable[[Spot], Array],
        size: float = 1.0,
        radius_m: float = WIDE_RADIUS_M + 90,
        room_m: float = GLADE_M,
    ) -> None:
        """What grows under water stands at its surface."""
        xy = terrain.spaced_points(self.rng, radius_m, spacing_m)
        xy = xy[np.linalg.norm(xy - self.start[:2], axis=1) > room_m]
        places = on_ground(self.height, xy)
        slope = np.hypot(*(self.height(xy + step) - places[:, 2] for step in 2 * np.eye(2))) / 2
        spot = Spot(xy, places[:, 2].copy(), ramp(slope, 0.6, 1.1), self.noise(xy, 95))
        places[:, 2] = np.maximum(places[:, 2], 0) - 0.3 * np.minimum(slope, 3)
        stage.scatter(self.rng, models, places[self.rng.random(len(xy)) < chance(spot)], size)

    def trees(self, kind: Callable[[np.random.Generator, Array], list[Shape]], *colours: ArrayLike) -> list[object]:
        return [stage.model(kind(self.rng, np.array(colour)), (45.0, 120.0, 520.0)) for colour in colours]

    def bushes(self, colour: ArrayLike) -> list[object]:
        return [stage.model(plants.bush(self.rng, np.array(colour)), (28.0, 130.0)) for _ in range(2)]

    def rocks(self, colour: ArrayLike) -> list[object]:
        return [stage.model(plants.rock(self.rng, colour), (50.0, 220.0)) for _ in range(3)]

    def pillars(self, colour: ArrayLike, layer: Layer, radius_m: float, height_m: float) -> list[object]:
        sizes = self.rng.uniform(0.7, 1.3, (4, 2)) * (radius_m, height_m)
        return [stage.landmark(plants.pillar(self.rng, colour, layer, *size)) for size in sizes]
