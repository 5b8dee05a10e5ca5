"""A wooded valley with a winding river."""

from functools import partial

import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.baked import Surface
from dvg_sim.blender.generators import plants, stage, terrain
from dvg_sim.blender.generators.shapes import panel
from dvg_sim.blender.generators.terrain import fractal, on_ground, ramp, spaced_points
from dvg_sim.blender.generators.textures import Layer


def build(rng: np.random.Generator) -> Array:
    """Furnish the Blender scene, and return the start: x, y, z and yaw."""
    seed, phase, bend_m = rng.uniform(0, 100), rng.uniform(0, 6.3, 2), rng.uniform(14, 24)

    def river_y(x: Array) -> Array:
        return bend_m * np.sin(x / 55 + phase[0]) + 25 * np.sin(x / 170 + phase[1])

    def from_river(xy: Array) -> Array:
        return np.abs(xy[..., 1] - river_y(xy[..., 0]))

    def height(xy: Array) -> Array:
        across = from_river(xy)
        bank = -1.3 + 2.4 * ramp(across + 2.5 * fractal(xy, 22, seed), 2, 12)
        slopes = 95 * ramp(across, 25, 480) * (1 + 0.35 * fractal(xy, 170, seed + 3))
        knolls = 3.5 * ramp(across, 12, 70) * (0.4 + fractal(xy, 55, seed + 4))
        peaks = terrain.mountains(xy, seed, 560) * ramp(across + 0.35 * np.abs(xy[..., 0]), 230, 800)
        return bank + slopes + knolls + peaks

    grass = np.array([0.4, 0.53, 0.22]) * rng.uniform(0.92, 1.08, 3)
    terrain.lay_ground(height, partial(terrain.meadow, grass, seed), 3.0)
    water = panel((-900, -70, 0), (1800, 0, 0), (0, 140, 0), (0.1, 0.25, 0.27), Layer.PLAIN, cell_m=30)
    stage.place_fixed(water, Surface.WATER)

    x = rng.uniform(-110, -70) + np.array([0.0, 25.0])
    y = river_y(x)
    start = np.array([x[0], y[0], 4.0, np.arctan2(y[1] - y[0], x[1] - x[0])])

    xy = spaced_points(rng, 430, 8.5)
    woods = ramp(fractal(xy, 75, seed + 5) + from_river(xy) / 420, -0.05, 0.4)
    chance = rng.uniform(0.13, 0.24) + 0.62 * woods
    xy = xy[(rng.random(len(xy)) < chance) & (from_river(xy) > 11.5) & (np.linalg.norm(xy - start[:2], axis=1) > 11)]
    evergreen = fractal(xy, 90, seed + 6) + from_river(xy) / 130 + rng.normal(0, 0.3, len(xy)) > 0.45
    leaves = np.array([(0.33, 0.5, 0.17), (0.42, 0.55, 0.18), (0.28, 0.45, 0.19), (0.38, 0.5, 0.2), (0.74, 0.55, 0.17)])
    needles = np.array([(0.17, 0.34, 0.19), (0.2, 0.37, 0.18), (0.16, 0.32, 0.22)])
    broadleaves = [stage.model(plants.broadleaf(rng, colour), plants.TREE_REACH_M) for colour in leaves]
    conifers = [stage.model(plants.conifer(rng, colour), plants.TREE_REACH_M) for colour in needles]
    stage.scatter(rng, broadleaves, on_ground(height, xy[~evergreen]))
    stage.scatter(rng, conifers, on_ground(height, xy[evergreen]))

    xy = spaced_points(rng, terrain.RADIUS_M, 4.0)
    draw, across = rng.random(len(xy)), from_river(xy)
    bushes = [stage.model(plants.bush(rng, colour), (28.0, 110.0)) for colour in leaves[:3]]
    stage.scatter(rng, bushes, on_ground(height, xy[(draw < 0.09) & (across > 10)]))
    rocks = [stage.model(plants.rock(rng), (25.0, 110.0)) for _ in range(2)]
    stage.scatter(rng, rocks, on_ground(height, xy[draw > np.where(np.abs(across - 7) < 3.5, 0.55, 0.985)]), 0.8)
    return start
