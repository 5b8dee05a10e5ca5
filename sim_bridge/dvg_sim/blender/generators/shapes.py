"""Coloured, textured triangles, and the primitives that models are assembled from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import bmesh
import numpy as np
from numpy.typing import ArrayLike

from dvg_geometry.arrays import Array
from dvg_sim.blender.generators.textures import Layer


@dataclass(frozen=True)
class Shape:
    positions: Array
    normals: Array
    colours: Array
    texels: Array
    faces: Array

    def part(self, chosen_faces: Array) -> Shape:
        used, faces = np.unique(self.faces[chosen_faces], return_inverse=True)
        return Shape(
            self.positions[used], self.normals[used], self.colours[used], self.texels[used], faces.reshape(-1, 3)
        )


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def shape(positions: Array, normals: ArrayLike, faces: ArrayLike, colour: ArrayLike, uv: Array, layer: Layer) -> Shape:
    positions = positions.reshape(-1, 3)
    normals, colour = (np.broadcast_to(np.reshape(values, (-1, 3)), positions.shape) for values in (normals, colour))
    texels = np.column_stack([uv.reshape(-1, 2), np.full(len(positions), layer)])
    return Shape(positions, unit(normals), colour, texels, np.reshape(faces, (-1, 3)))


def join(shapes: list[Shape]) -> Shape:
    starts = np.cumsum([0] + [len(part.positions) for part in shapes[:-1]])
    return Shape(
        np.concatenate([part.positions for part in shapes]),
        np.concatenate([part.normals for part in shapes]),
        np.concatenate([part.colours for part in shapes]),
        np.concatenate([part.texels for part in shapes]),
        np.concatenate([part.faces + start for part, start in zip(shapes, starts, strict=True)]),
    )


def grid_normals(points: Array) -> Array:
    return unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))


def sheet(points: Array, colour: ArrayLike, uv: Array, layer: Layer) -> Shape:
    """A (rows, columns, 3) grid. From its front, columns run to the right and rows upward."""
    index = np.arange(points.shape[0] * points.shape[1]).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return shape(points, grid_normals(points), np.stack([a, b, c, a, c, d], axis=-1), colour, uv, layer)


def panel(
    corner: ArrayLike,
    right: ArrayLike,
    up: ArrayLike,
    colour: ArrayLike,
    layer: Layer = Layer.PLAIN,
    repeats: tuple[float, float] = (1, 1),
    cell_m: float = 7.0,
) -> Shape:
    """A parallelogram, divided so that its vertices can hold baked light."""
    across, along = (np.linspace(0, 1, 2 + int(np.linalg.norm(np.asarray(side)) / cell_m)) for side in (right, up))
    uv = np.stack(np.meshgrid(across, along), axis=-1)
    return sheet(np.asarray(corner) + uv @ np.array([right, up], dtype=float), colour, uv * repeats, layer)


def walls(
    low: ArrayLike, size: ArrayLike, colour: ArrayLike, layer: Layer, tile_m: float = 6.4, cell_m: float = 7.0
) -> Shape:
    """The four sides of a box, each with a whole number of half tiles."""
    x, y, height = np.asarray(size, dtype=float)
    sides = []
    for corner, right in (((0, 0), (x, 0)), ((x, 0), (0, y)), ((x, y), (-x, 0)), ((0, y), (0, -y))):
        repeats = (max(1, round(2 * np.hypot(*right) / tile_m)) / 2, height / tile_m)
        sides.append(panel(np.add(low, (*corner, 0)), (*right, 0), (0, 0, height), colour, layer, repeats, cell_m))
    return join(sides)


def box(low: ArrayLike, size: ArrayLike, colour: ArrayLike, layer: Layer = Layer.PLAIN) -> Shape:
    x, y, height = np.asarray(size, dtype=float)
    top = panel(np.add(low, (0, 0, height)), (x, 0, 0), (0, y, 0), colour, layer, (x / 6.4, y / 6.4))
    bottom = panel(low, (0, y, 0), (x, 0, 0), colour, cell_m=np.inf)
    return join([walls(low, size, colour, layer), top, bottom])


def triangles(corners: ArrayLike, colour: ArrayLike, layer: Layer = Layer.PLAIN) -> Shape:
    """Flat-shaded triangles from (n, 3, 3) corners, anticlockwise from the front."""
    points = np.asarray(corners, dtype=float).reshape(-1, 3, 3)
    normals = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]).repeat(3, axis=0)
    return shape(points, normals, np.arange(len(normals)), colour, _wrapped(points, 6.4), layer)


def tube(path: ArrayLike, radii: ArrayLike, sides: int, colour: ArrayLike, layer: Layer = Layer.ROUGH) -> Shape:
    """Level rings of the given radii along a rising path."""
    angle = np.linspace(0, 2 * np.pi, sides + 1)
    ring = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=-1)
    points = np.asarray(path, dtype=float)[:, None] + np.asarray(radii)[:, None, None] * ring
    uv = np.stack(np.broadcast_arrays(angle / (2 * np.pi), points[..., 2] / 8), axis=-1)
    return sheet(points, colour, uv, layer)


def blob(
    rng: np.random.Generator, centre: ArrayLike, radii: ArrayLike, divisions: int, colour: ArrayLike, layer: Layer
) -> Shape:
    """A lumpy ellipsoid."""
    directions, faces = _sphere(divisions)
    points = np.asarray(centre) + directions * radii * rng.uniform(0.85, 1.12, (len(directions), 1))
    return shape(points, directions, faces, colour, _wrapped(points, 9.0), layer)


def _wrapped(points: Array, tile_m: float) -> Array:
    """Texture coordinates that vary along every axis."""
    return points @ np.array([[0.8, 0.3], [0.6, -0.4], [0.0, 0.87]]) / tile_m


@cache
def _sphere(divisions: int) -> tuple[Array, Array]:
    mesh = bmesh.new()
    bmesh.ops.create_icosphere(mesh, subdivisions=divisions, radius=1)
    return np.array([v.co for v in mesh.verts]), np.array([[v.index for v in face.verts] for face in mesh.faces])
