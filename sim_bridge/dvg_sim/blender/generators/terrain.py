"""Ground: a fine disc to fly over, inside a coarse ring that reaches the horizon."""

from collections.abc import Callable

import numpy as np
from mathutils import noise
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_sim.baked import Surface
from dvg_sim.blender.generators.shapes import Shape, grid_normals, sheet
from dvg_sim.blender.generators.stage import place_fixed
from dvg_sim.blender.generators.textures import Layer

RADIUS_M = 250.0  # of the area that flights start in
WIDE_RADIUS_M = 400.0  # furnished, for flights that start at the edge of that
HORIZON_M = 3200.0

Height = Callable[[Array], Array]
Cover = Callable[[Array], Shape]  # from a grid of points


def fractal(xy: Array, wavelength_m: float, seed: float, octaves: int = 3) -> Array:
    """Smooth noise of about -1 to 1 at each (..., 2) point."""
    points = (xy.reshape(-1, 2) / wavelength_m).tolist()
    return np.reshape([noise.fractal((x, y, seed), 1.0, 2.0, octaves) for x, y in points], xy.shape[:-1])


def ramp(values: Array, low: float, high: float) -> Array:
    """Rises smoothly from 0 at `low` to 1 at `high`."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def mountains(xy: Array, seed: float, height_m: float) -> Array:
    ridges = (1 - np.abs(fractal(xy, 900, seed, 5))) ** 2
    return height_m * ridges * ramp(np.linalg.norm(xy, axis=-1), 380, 2000)


def on_ground(height: Height, xy: Array) -> Array:
    return np.concatenate([xy, height(xy)[..., None]], axis=-1)


def spaced_points(rng: np.random.Generator, radius_m: float, spacing_m: float) -> Array:
    """A shaken grid of points within a disc."""
    axis = np.arange(-radius_m, radius_m, spacing_m, dtype=float)
    xy = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    xy += rng.uniform(-0.42, 0.42, xy.shape) * spacing_m
    return xy[np.linalg.norm(xy, axis=1) < radius_m]


def lay_ground(
    height: Height, cover: Cover, cell_m: float, radius_m: float = RADIUS_M, surface: Surface = Surface.GROUND
) -> None:
    axis = np.arange(-radius_m - 20, radius_m + 21, cell_m)
    disc = cover(on_ground(height, np.stack(np.meshgrid(axis, axis), axis=-1)))
    centres = disc.positions[disc.faces, :2].mean(axis=1)
    inside = np.linalg.norm(centres, axis=1) < radius_m + 15
    _place_in_parts(disc.part(inside), centres[inside] // (0.24 * radius_m) @ (1, 100), surface)

    angle, radius = np.meshgrid(np.linspace(np.pi, -np.pi, 193), np.geomspace(radius_m - 5, HORIZON_M, 44))
    points = on_ground(height, np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1))
    points[0, :, 2] -= 2 * (surface is Surface.GROUND)  # tucked under the disc
    ring = cover(points)
    x, y = ring.positions[ring.faces, :2].mean(axis=1).T
    _place_in_parts(ring, np.arctan2(y, x) // (np.pi / 8), surface)


def _place_in_parts(land: Shape, part_of_face: Array, surface: Surface) -> None:
    for part in np.unique(part_of_face):
        place_fixed(land.part(part_of_face == part), surface)


def blended(base: ArrayLike, covers: list[tuple[ArrayLike, Array]]) -> Array:
    """Each colour in turn covers its share of what lies below."""
    colour = np.asarray(base)
    for cover, share in covers:
        colour = colour + (np.asarray(cover) - colour) * share[..., None]
    return colour


def meadow(grass: Array, seed: float, points: Array) -> Shape:
    xy, z, upright = points[..., :2], points[..., 2], grid_normals(points)[..., 2]
    patches, far = fractal(xy, 45, seed + 1), ramp(np.linalg.norm(xy, axis=-1), 330, 480)
    covers: list[tuple[ArrayLike, Array]] = [
        ((0.62, 0.6, 0.3), 0.7 * ramp(patches, 0.0, 0.6)),  # dry grass
        ((0.2, 0.33, 0.19), far * ramp(fractal(xy, 260, seed + 2), -0.45, -0.1)),  # distant woods
        ((0.5, 0.48, 0.46), np.maximum(ramp(-upright, -0.84, -0.72), ramp(z + 60 * patches, 210, 300))),  # rock
        ((0.95, 0.96, 1.0), ramp(z + 70 * patches, 380, 430)),  # snow
        ((0.66, 0.61, 0.5), ramp(-z, -0.55, -0.15)),  # shingle at the water line
    ]
    return sheet(points, blended(grass, covers), xy / 26, Layer.GRASS)
