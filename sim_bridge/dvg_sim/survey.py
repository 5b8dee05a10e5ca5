"""A scene seen from above: its ground and water, what stands on it, and the room in between."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from dvg_geometry.arrays import Array
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.baked import BakedScene, Surface
from dvg_sim.renderer import Renderer

PIXELS = 2000
COARSE_M, ROOF_REACHES = 0.8, 7  # the cell of the maps that need no more detail
LOW_M = 2.0  # anything lower is flown over
CLUTTER_M = 7.0  # anything lower may be too thin to see
CLEAR_AHEAD_M = 12.0


class Survey:
    def __init__(self, renderer: Renderer, scene: BakedScene) -> None:
        self._renderer, self._radius_m, self._centre = renderer, float(scene.radius_m), scene.centre
        self._cell_m = 2 * self._radius_m / PIXELS
        self._stride = max(round(COARSE_M / self._cell_m), 1)
        self._ground, self._top = self._heights(Surface.GROUND, Surface.WATER), self._heights(*Surface)
        self._ground_m = ndimage.uniform_filter(self._ground, self._cells(5))

    @cached_property
    def roofs(self) -> tuple[Array, Array, float]:
        """The highest top within 0, 1, 2... cells, as [y, x, cells]; where cell 0 is; and a cell's size."""
        roofs = [self._coarse(ndimage.maximum_filter(self._top, self._stride))]
        for reach in range(1, ROOF_REACHES):  # squares and crosses in turn grow an octagon
            roofs.append(
                ndimage.maximum_filter(roofs[-1], footprint=ndimage.generate_binary_structure(2, 1 + reach % 2))
            )
        return np.stack(roofs, axis=-1), self._centre - self._radius_m + self._cell_m / 2, self._stride * self._cell_m

    def roof_m(self, xy: Array) -> Array:
        """The top of the highest thing within a few metres."""
        return self._sample(self._roof_m, xy)

    def top_m(self, xy: Array) -> Array:
        return self._sample(self._top, xy)

    def ground_m(self, xy: Array) -> Array:
        return self._sample(self._ground_m, xy)

    def clutter_m(self, xy: Array) -> Array:
        """The ground, raised by the highest of the small things round about."""
        return self.ground_m(xy) + self._sample(self._clutter_m, xy)

    def stature_m(self, xy: Array) -> Array:
        """How far a place stands above its surroundings."""
        return self._sample(self._stature_m, xy)

    def lure(self, xy: Array) -> Array:
        """Up to 1 on water between banks, and on open ground between things that stand."""
        return self._sample(self._lure, xy)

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

    @cached_property
    def _room_m(self) -> Array:
        return self._cell_m * ndimage.distance_transform_edt(self._top - self._ground < LOW_M)

    @cached_property
    def _roof_m(self) -> Array:
        return np.ascontiguousarray(self.roofs[0][..., 3])

    @cached_property
    def _clutter_m(self) -> Array:
        standing_m = self._coarse(ndimage.maximum_filter(self._top - self._ground, self._cells(6)))
        small_m = ndimage.minimum_filter(standing_m * (standing_m < CLUTTER_M), self._cells(3, self._stride))
        return ndimage.maximum_filter(small_m, self._cells(12, self._stride))

    @cached_property
    def _stature_m(self) -> Array:
        return self._roof_m - self._blurred(self._roof_m, 70)

    @cached_property
    def _lure(self) -> Array:
        ground = self._coarse(self._ground)
        water, clear = (
            self._coarse(self._heights(Surface.WATER)) > ground - 0.05,
            self._coarse(self._top) < ground + LOW_M,
        )
        channels = [way * (3 * self._blurred(~way, 50)).clip(0, 1) for way in (water, clear)]
        return self._blurred(self._blurred(np.maximum(channels[0], 0.6 * channels[1]), 8), 8)

    def _heights(self, *surfaces: Surface) -> Array:
        return self._renderer.heights(self._radius_m, PIXELS, surfaces)

    def _coarse(self, grid: Array) -> Array:
        return grid[:: self._stride, :: self._stride]

    def _blurred(self, coarse: Array, width_m: float) -> Array:
        return ndimage.uniform_filter(coarse.astype(np.float32), self._cells(width_m, self._stride))

    def _cells(self, length_m: float, stride: int = 1) -> int:
        return max(round(length_m / self._cell_m / stride), 1)

    def _sample(self, grid: Array, xy: Array) -> Array:
        cells = ((xy.reshape(-1, 2) - self._centre).T[::-1] + self._radius_m) / self._cell_m - 0.5
        cells /= 1 if len(grid) == PIXELS else self._stride
        return ndimage.map_coordinates(grid, cells, order=1, mode="nearest").reshape(xy.shape[:-1])
