"""A scene seen from above: the height of its ground, and the room between the things that stand on it."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.baked import BakedScene
from dvg_sim.renderer import Renderer

PIXELS = 2000
BERTH_M = 3.0
LOW_M = 2.0  # anything lower is flown over
CLEAR_AHEAD_M = 12.0


class Survey:
    def __init__(self, renderer: Renderer, scene: BakedScene) -> None:
        self._radius_m, self._centre = float(scene.radius_m), scene.centre
        self._cell_m = 2 * self._radius_m / PIXELS
        self._ground, self._top = (renderer.heights(self._radius_m, PIXELS, only) for only in (True, False))
        self._ground_m = ndimage.uniform_filter(self._ground, self._cells(5))

    @cached_property
    def _room_m(self) -> Array:
        return self._cell_m * ndimage.distance_transform_edt(self._top - self._ground < LOW_M)

    @cached_property
    def _roof_m(self) -> Array:
        return ndimage.maximum_filter(self._top, self._cells(2 * BERTH_M))

    def roof_m(self, xy: Array) -> Array:
        """The top of the highest thing within a few metres."""
        return self._sample(self._roof_m, xy)

    def ground_m(self, xy: Array) -> Array:
        return self._sample(self._ground_m, xy)

    def room_m(self, xy: Array) -> Array:
        """The level distance to the nearest tree, building or post."""
        return self._sample(self._room_m, xy)

    def random_start(self, rng: np.random.Generator, height_m: float, pitch_rad: float, tight: bool = False) -> Pose:
        """Anywhere in the middle of the scene, at any heading.

        It has 3 m of room that goes on for 12 m ahead or, if `tight`, something in the way.
        """
        while True:
            xy, yaw_rad = self._centre + rng.uniform(-0.5, 0.5, 2) * self._radius_m, rng.uniform(-np.pi, np.pi)
            ahead = xy + np.outer(np.linspace(0, CLEAR_AHEAD_M, 13), (np.cos(yaw_rad), np.sin(yaw_rad)))
            room_m = self.room_m(ahead)
            if (room_m[0] > 1.2 and room_m[:8].min() < 1) if tight else room_m.min() > 3:
                return Pose(np.append(xy, self.ground_m(xy) + height_m), camera_rotation(yaw_rad, pitch_rad))

    def _cells(self, length_m: float) -> int:
        return max(round(length_m / self._cell_m), 1)

    def _sample(self, grid: Array, xy: Array) -> Array:
        cells = ((xy.reshape(-1, 2) - self._centre).T[::-1] + self._radius_m) / self._cell_m - 0.5
        return ndimage.map_coordinates(grid, cells, order=1, mode="nearest").reshape(xy.shape[:-1])
