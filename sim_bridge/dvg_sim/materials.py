"""Other materials for a scene: some to train on, and some that are kept for testing."""

from dataclasses import dataclass

import numpy as np

from dvg_geometry.arrays import Array
from dvg_sim.baked import BakedScene


@dataclass(frozen=True)
class Materials:
    """As in a baked scene."""

    textures: Array
    instance_tint: Array


def own(scene: BakedScene) -> Materials:
    return Materials(scene.textures, scene.instance_tint)


def shuffled(scene: BakedScene, rng: np.random.Generator) -> Materials:
    """The scene's own textures, some on the wrong things, and tinted."""
    layers = np.arange(len(scene.textures))
    layers = np.where(rng.random(len(layers)) < rng.uniform(0.3, 1), rng.permutation(layers), layers)
    return Materials(scene.textures[layers], _tints(scene, rng, rng.uniform(0.05, 0.3)))


def patterned(scene: BakedScene, rng: np.random.Generator) -> Materials:
    """Checks, stripes, spots or nothing, in place of every texture, with strong tints. Nothing is trained on these."""
    textures = np.full_like(scene.textures, 255)
    for layer in textures:
        u, v = np.sin(np.indices(layer.shape[:2]) / len(layer) * 2 * np.pi * rng.integers(2, 12))
        pattern = (u * v > 0, u > 0, u + v > 1, u > 1)[rng.integers(4)]
        layer[..., :3] = 255 * (0.5 + (pattern[..., None] - 0.5) * rng.uniform(0.08, 0.3, 3))
    return Materials(textures, _tints(scene, rng, 0.35))


def _tints(scene: BakedScene, rng: np.random.Generator, spread: float) -> Array:
    """One for each model that stands, one for the ground and one for water."""
    kinds = np.where(scene.instance_surface, scene.instance_surface, scene.instance_mesh + 3)
    return scene.instance_tint * np.exp(rng.normal(0, spread, (kinds.max() + 1, 3)))[kinds].astype(np.float32)
