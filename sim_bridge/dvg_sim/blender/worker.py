"""Builds and bakes one scene.

A Python with bpy, or Blender itself, runs `worker.py -- NAME SEED OUT.npz FOLDER...`, where the folders hold dvg's
packages.
"""

import importlib
import sys
from pathlib import Path


def main() -> None:
    import bpy
    import numpy as np

    from dvg_sim.blender import bake, terrain, textures

    name, seed, out, *_ = sys.argv[sys.argv.index("--") + 1 :]
    bpy.ops.wm.read_factory_settings(use_empty=True)
    rng = np.random.default_rng(int(seed))
    start = importlib.import_module(f"dvg_sim.blender.{name}").build(rng)
    # Light from the side and a little behind shows the most shape.
    sun = np.array([start[3] + rng.choice([-1, 1]) * rng.uniform(1.7, 2.4), rng.uniform(0.5, 0.75)])
    bake.bake(textures.make_textures(rng), terrain.RADIUS_M, start, sun).save(Path(out))


if __name__ == "__main__":
    # Last on the path, so that this Python's own numpy wins over the caller's.
    sys.path += sys.argv[sys.argv.index("--") + 4 :]
    main()
