"""What the depth sensor has shown of the space round the vehicle: a rolling grid of unknown, free and occupied."""

import math

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.pose import Pose
from dvg_geometry.vehicle import Vehicle

UNKNOWN, FREE, OCCUPIED = 0, 1, 2
VOXEL_M = 0.25
HALF_DIAGONAL_M = VOXEL_M * math.sqrt(3) / 2
SHAPE = (144, 144, 64)
RECENTRE_VOXELS = 8
MAX_RANGE_M = VOXEL_M * (SHAPE[0] // 2 - RECENTRE_VOXELS)
POOL = 4  # pixels to a side of the cells that free space is judged by
PIXELS_TO_RESOLVE = 2


def trusted_range_m(vehicle: Vehicle, camera: Pinhole) -> float:
    """Space counts as free only as far away as the thinnest obstacle would still be seen."""
    resolved_m = vehicle.thinnest_obstacle_m * min(camera.fx, camera.fy) / PIXELS_TO_RESOLVE
    return min(vehicle.sensors[0].range_m, resolved_m, MAX_RANGE_M)


class SeenSpace:
    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._grid = np.zeros(SHAPE, np.uint8)
        self._corner = np.zeros(3, np.int64)  # in voxels

    def observe(self, depth_m: Array, camera: Pinhole, pose: Pose) -> None:
        """Depth follows REP 117: NaN says nothing, +Inf is clear to the sensor's range, and -Inf is too close."""
        self._centre_on(pose.position)
        lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy], dtype=float)
        view = (lens, np.ascontiguousarray(pose.rotation.as_matrix()), pose.position - self._corner * VOXEL_M)
        depth_m, range_m = np.array(depth_m, dtype=np.float32), float(trusted_range_m(self._vehicle, camera))
        if self._vehicle.sensors[0].sky == "unknown":
            depth_m[depth_m == np.inf] = np.nan
        _carve(self._grid, _nearest_per_cell(depth_m), *view, range_m)
        _mark(self._grid, depth_m, *view, range_m + 2.0)

    def forget(self) -> None:
        self._grid[:] = UNKNOWN

    def vouch_for(self, position: Array) -> None:
        """Take the unseen part of the start bubble as free."""
        self._centre_on(position)
        x, y, z = (
            (np.arange(size) + 0.5 + low) * VOXEL_M - at
            for size, low, at in zip(SHAPE, self._corner, position, strict=True)
        )
        inside = (x[:, None] ** 2 + y**2)[..., None] < self._vehicle.start_bubble_m**2 - z**2
        self._grid[inside & (self._grid == UNKNOWN)] = FREE

    def first_blocked(self, path: Array) -> tuple[int, int]:
        """The first point that comes within the margin of space not known to be free, and what that space is.

        A path that starts inside the margin may leave, but not go deeper. A clear path gives its length and FREE.
        """
        return _first_blocked(self._grid, path - self._corner * VOXEL_M, self._vehicle.margin_m)

    def _centre_on(self, position: Array) -> None:
        shift = np.floor(position / VOXEL_M).astype(np.int64) - np.array(SHAPE) // 2 - self._corner
        if np.abs(shift).max() >= RECENTRE_VOXELS:
            kept, placed = (
                tuple(slice(max(by, 0), max(size + by, 0)) for size, by in zip(SHAPE, way, strict=True))
                for way in (shift, -shift)
            )
            moved = np.zeros_like(self._grid)
            moved[placed] = self._grid[kept]
            self._grid, self._corner = moved, self._corner + shift


@njit(cache=True)
def _nearest_per_cell(depth_m: Array) -> Array:
    """Zero where any pixel is invalid: such a cell frees nothing."""
    rows, columns = depth_m.shape[0] // POOL, depth_m.shape[1] // POOL
    nearest = np.full((rows, columns), np.inf)
    for v in range(rows * POOL):
        for u in range(columns * POOL):
            reading = depth_m[v, u] if depth_m[v, u] > 0 else 0.0
            nearest[v // POOL, u // POOL] = min(nearest[v // POOL, u // POOL], reading)
    return nearest


@njit(cache=True)
def _carve(grid: Array, nearest: Array, lens: Array, axes: Array, eye: Array, range_m: float) -> None:
    """Free each voxel in range that lies wholly in front of what the sensor sees."""
    rows, columns = nearest.shape
    for i in range(grid.shape[0]):
        dx = (i + 0.5) * VOXEL_M - eye[0]
        for j in range(grid.shape[1]):
            dy = (j + 0.5) * VOXEL_M - eye[1]
            if dx * dx + dy * dy > range_m**2:
                continue
            for k in range(grid.shape[2]):
                dz = (k + 0.5) * VOXEL_M - eye[2]
                z = axes[0, 2] * dx + axes[1, 2] * dy + axes[2, 2] * dz
                if grid[i, j, k] == FREE or z < VOXEL_M or dx * dx + dy * dy + dz * dz > range_m**2:
                    continue
                u = (lens[0] * (axes[0, 0] * dx + axes[1, 0] * dy + axes[2, 0] * dz) / z + lens[2] + 0.5) / POOL
                v = (lens[1] * (axes[0, 1] * dx + axes[1, 1] * dy + axes[2, 1] * dz) / z + lens[3] + 0.5) / POOL
                # An obstacle is forgotten only when all of its voxel is in view and empty.
                half = 2 * HALF_DIAGONAL_M * lens[0] / z / POOL if grid[i, j, k] == OCCUPIED else 0.0
                if u - half < 0 or v - half < 0 or u + half >= columns or v + half >= rows:
                    continue
                seen_m = np.inf
                for row in range(int(v - half), int(v + half) + 1):
                    for column in range(int(u - half), int(u + half) + 1):
                        seen_m = min(seen_m, nearest[row, column])
                if seen_m > z + HALF_DIAGONAL_M:
                    grid[i, j, k] = FREE


@njit(cache=True)
def _mark(grid: Array, depth_m: Array, lens: Array, axes: Array, eye: Array, range_m: float) -> None:
    for v in range(depth_m.shape[0]):
        for u in range(depth_m.shape[1]):
            z = VOXEL_M if depth_m[v, u] == -np.inf else depth_m[v, u]
            if 0 < z < range_m:
                x, y = (u - lens[2]) / lens[0] * z, (v - lens[3]) / lens[1] * z
                i = (eye[0] + axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z) / VOXEL_M
                j = (eye[1] + axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z) / VOXEL_M
                k = (eye[2] + axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z) / VOXEL_M
                if 0 <= i < grid.shape[0] and 0 <= j < grid.shape[1] and 0 <= k < grid.shape[2]:
                    grid[int(i), int(j), int(k)] = OCCUPIED


@njit(cache=True)
def _first_blocked(grid: Array, path: Array, margin_m: float) -> tuple[int, int]:
    # A surface may lie anywhere within its voxel.
    allowed_unknown, allowed_occupied = _distances(grid, path[0], margin_m, margin_m + HALF_DIAGONAL_M)
    if min(allowed_unknown, allowed_occupied) <= HALF_DIAGONAL_M:
        return 0, UNKNOWN if allowed_unknown < allowed_occupied else OCCUPIED  # inside it: there is no "deeper"
    for index in range(1, len(path)):
        unknown_m, occupied_m = _distances(grid, path[index], allowed_unknown, allowed_occupied)
        if occupied_m < allowed_occupied:
            return index, OCCUPIED
        if unknown_m < allowed_unknown:
            return index, UNKNOWN
    return len(path), FREE


@njit(cache=True)
def _distances(grid: Array, point: Array, unknown_m: float, occupied_m: float) -> tuple[float, float]:
    """To the centres of the nearest unknown and occupied voxels, up to the given caps. Off the grid is unknown."""
    reach = max(unknown_m, occupied_m) / VOXEL_M
    x, y, z = point[0] / VOXEL_M - 0.5, point[1] / VOXEL_M - 0.5, point[2] / VOXEL_M - 0.5
    if not (
        reach < x < grid.shape[0] - 1 - reach
        and reach < y < grid.shape[1] - 1 - reach
        and reach < z < grid.shape[2] - 1 - reach
    ):
        return 0.0, occupied_m
    for i in range(math.ceil(x - reach), int(x + reach) + 1):
        for j in range(math.ceil(y - reach), int(y + reach) + 1):
            level = (i - x) ** 2 + (j - y) ** 2
            if level < reach**2:
                span = math.sqrt(reach**2 - level)
                for k in range(math.ceil(z - span), int(z + span) + 1):
                    if grid[i, j, k] == UNKNOWN:
                        unknown_m = min(unknown_m, VOXEL_M * math.sqrt(level + (k - z) ** 2))
                    elif grid[i, j, k] == OCCUPIED:
                        occupied_m = min(occupied_m, VOXEL_M * math.sqrt(level + (k - z) ** 2))
    return unknown_m, occupied_m
