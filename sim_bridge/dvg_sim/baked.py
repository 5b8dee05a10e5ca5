"""A baked scene: what the Blender worker writes and everything else reads. Z is up and units are metres."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from enum import IntEnum
from pathlib import Path

import numpy as np

from dvg_geometry.arrays import Array


class Surface(IntEnum):
    OBSTACLE = 0
    GROUND = 1
    WATER = 2


@dataclass(frozen=True)
class BakedScene:
    """Meshes, and the instances that place them. A mesh's coarser versions follow it, for drawing from afar."""

    positions: Array  # (vertices, 3)
    normals: Array  # (vertices, 3)
    colours: Array  # (vertices, 4): sRGB albedo, then the share of the sky that the vertex sees
    texels: Array  # (vertices, 3): u, v and a layer of `textures`
    faces: Array  # (triangles, 3) into the vertices
    mesh_faces: Array  # (meshes + 1,) where each mesh starts in `faces`
    instance_mesh: Array  # (instances,) the finest mesh: the true surface
    instance_reach: Array  # (instances, 3) the distance out to which each version is drawn
    instance_matrix: Array  # (instances, 3, 4)
    instance_tint: Array  # (instances, 3)
    instance_surface: Array  # (instances,) a Surface
    textures: Array  # (layers, size, size, 4) uint8; alpha is how much of the vertex colour applies
    radius_m: Array  # () of what is furnished, round the middle of `area`
    area: Array  # (2, 2): the low and high x and y of where flights may start
    start: Array  # x, y, z and yaw of a clear place to begin a shot
    sun: Array  # azimuth and elevation in radians
    two_sided: Array = field(default_factory=lambda: np.array(False))  # whether the backs of faces show

    @property
    def centre(self) -> Array:
        return self.area.mean(axis=0)

    def save(self, path: Path) -> None:
        np.savez(path, **{each.name: getattr(self, each.name) for each in fields(self)})

    @staticmethod
    def load(path: Path) -> BakedScene:
        with np.load(path) as arrays:
            return BakedScene(**arrays)

    def instance_boxes(self) -> Array:
        """(instances, 2, 3): the low and high corners of a box round each instance."""
        corners = self.positions[self.faces.ravel()]
        low = np.minimum.reduceat(corners, 3 * self.mesh_faces[:-1])[self.instance_mesh]
        high = np.maximum.reduceat(corners, 3 * self.mesh_faces[:-1])[self.instance_mesh]
        linear, offset = self.instance_matrix[:, :, :3], self.instance_matrix[:, :, 3]
        centre = np.einsum("nij,nj->ni", linear, (low + high) / 2) + offset
        half = np.einsum("nij,nj->ni", np.abs(linear), (high - low) / 2)
        return np.stack([centre - half, centre + half], axis=1).astype(np.float64)
