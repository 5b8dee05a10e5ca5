"""Builds and bakes a scene by name."""

from pathlib import Path

import bpy
import numpy as np

from dvg_sim.blender.generators import bake, cities, landscapes, terrain, textures, town, valley
from dvg_sim.blender.generators.land import Land


def generate(name: str, seed: int, out: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    if first := {"valley": valley, "town": town}.get(name):
        rng = np.random.default_rng(seed)
        start, radius_m = first.build(rng), terrain.RADIUS_M
        # Light from the side and a little behind shows the most shape.
        sun = start[3] + rng.choice([-1, 1]) * rng.uniform(1.7, 2.4), rng.uniform(0.5, 0.75)
    else:
        rng, kind = np.random.default_rng([seed, *name.encode()]), name.replace("-", "_")
        land = Land(rng)
        if kind in cities.CITIES:
            cities.build(cities.CITIES[kind], land)
        else:
            getattr(landscapes, kind)(land)
        start, radius_m = land.start, terrain.WIDE_RADIUS_M
        sun = start[3] + rng.choice([-1, 1]) * rng.uniform(1.2, 2.8), rng.uniform(0.25, 1.0)
    bake.bake(textures.make_textures(rng), radius_m, start, np.array(sun)).save(Path(out))
