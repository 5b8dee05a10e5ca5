"""A grid of voxels that rolls with the vehicle, and how a sight changes it.

Voxel (i, j, k) is stored at those indices modulo the grid's size. A column is a 64-bit word, a bit for each height.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array

VOXEL_M = 0.4
SIDE, HEIGHT = 128, 64
REFRESH_FRAMES = 7  # free space is looked at again in one frame of these
FREE_FOR_S = 15.0
STREAK_S = 0.25  # hits count together while they come this close
CONFIRMED, FIRM = 2, 5  # hits, for an obstacle to block, and for it to be remembered out of view
SWEEPS = 16  # frames in which the whole grid is aged


class Grid(NamedTuple):
    free: Array  # an obstacle that appears in free space has both bits, until it is firm
    occupied: Array
    seen_s: Array  # when each voxel was last seen to be free, or was hit
    hits: Array
    centre: Array  # in voxels


def new_grid() -> Grid:
    columns, voxels = (SIDE, SIDE), (SIDE, SIDE, HEIGHT)
    bits = np.zeros((2, *columns), np.int64)
    return Grid(bits[0], bits[1], np.zeros(voxels, np.float32), np.zeros(voxels, np.uint8), np.zeros(3, np.int64))


@njit(inline="always")
def span(low: int, high: int) -> int:
    """The bits of the heights from `low` to `high`, of which there are fewer than 64."""
    ones, shift = np.uint64((1 << (high - low + 1)) - 1), np.uint64(low & 63)
    return np.int64(ones << shift | ones >> np.uint64(1) >> (np.uint64(63) - shift))  # type: ignore[return-value]


@njit(cache=True)
def centre_on(grid: Grid, position: Array) -> None:
    """What rolls in at one side is unknown."""
    for axis, size in enumerate((SIDE, SIDE, HEIGHT)):
        old, new = grid.centre[axis], math.floor(position[axis] / VOXEL_M)
        for step in range(min(abs(new - old), size)):
            index = (min(old, new) + step + size // 2) % size
            if axis == 0:
                grid.free[index], grid.occupied[index], grid.hits[index] = 0, 0, 0
            elif axis == 1:
                grid.free[:, index], grid.occupied[:, index], grid.hits[:, index] = 0, 0, 0
            else:
                for i in range(SIDE):
                    for j in range(SIDE):
                        grid.free[i, j] &= ~(1 << index)
                        grid.occupied[i, j] &= ~(1 << index)
        grid.centre[axis] = new


@njit(cache=True, error_model="numpy")
def carve(
    grid: Grid,
    measured: Array,
    assumed: Array,
    lens: Array,
    axes: Array,
    eye: Array,
    range_m: float,
    now_s: float,
    frame: int,
) -> None:
    """Free each voxel in range that lies wholly in front of what a view shows."""
    rows, columns = measured.shape
    frees, occupieds, seen_s, hits, centre = grid
    fx, fy, cx, cy = lens
    # A direction is in view if it is on the inner side of four planes.
    planes = np.empty((4, 3))
    for axis in range(3):
        right, down, forward = lens[0] * axes[axis, 0], lens[1] * axes[axis, 1], axes[axis, 2]
        planes[0, axis], planes[1, axis] = right + lens[2] * forward, (columns - lens[2]) * forward - right
        planes[2, axis], planes[3, axis] = down + lens[3] * forward, (rows - lens[3]) * forward - down
    half_x, half_y, half_z = VOXEL_M / 2 * np.abs(axes).sum(axis=0)
    reach = int(range_m / VOXEL_M) + 1
    eye_i, eye_j = math.floor(eye[0] / VOXEL_M), math.floor(eye[1] / VOXEL_M)
    for i in range(eye_i - reach, eye_i + reach + 1):
        dx = (i + 0.5) * VOXEL_M - eye[0]
        for j in range(eye_j - reach, eye_j + reach + 1):
            dy = (j + 0.5) * VOXEL_M - eye[1]
            if dx * dx + dy * dy >= range_m**2:
                continue
            highest = math.sqrt(range_m**2 - dx * dx - dy * dy)
            lowest = -highest
            for plane in range(4):
                upward = planes[plane, 2] if abs(planes[plane, 2]) > 1e-9 else 1e-9
                bound = -(planes[plane, 0] * dx + planes[plane, 1] * dy) / upward
                lowest, highest = (max(lowest, bound), highest) if upward > 0 else (lowest, min(highest, bound))
            if lowest > highest:
                continue
            a, b = i & (SIDE - 1), j & (SIDE - 1)
            free, occupied = frees[a, b], occupieds[a, b]
            to_do = ~free | occupied if (i + j + frame) % REFRESH_FRAMES else -1
            first = max(math.ceil((eye[2] + lowest) / VOXEL_M - 0.5), centre[2] - HEIGHT // 2)
            last = min(math.floor((eye[2] + highest) / VOXEL_M - 0.5), centre[2] + HEIGHT // 2 - 1)
            level_x, level_y = axes[0, 0] * dx + axes[1, 0] * dy, axes[0, 1] * dx + axes[1, 1] * dy
            level_z = axes[0, 2] * dx + axes[1, 2] * dy
            for k in range(first, last + 1):
                c = k & (HEIGHT - 1)
                if not to_do >> c & 1:
                    continue
                dz = (k + 0.5) * VOXEL_M - eye[2]
                z = level_z + axes[2, 2] * dz
                if z < half_z + 0.05:
                    continue
                inverse = 1 / z
                x, y = (level_x + axes[2, 0] * dz) * inverse, (level_y + axes[2, 1] * dz) * inverse
                u, v, behind = fx * x + cx, fy * y + cy, z + half_z
                if not assumed[min(int(v), rows - 1), min(int(u), columns - 1)] > behind:
                    continue
                du, dv = fx * half_x * math.sqrt(1 + x * x) * inverse, fy * half_y * math.sqrt(1 + y * y) * inverse
                if occupied >> c & 1:  # a firm obstacle is forgotten only when all of its voxel is in view
                    empty = _is_empty(measured, u - du, u + du, v - dv, v + dv, behind, hits[a, b, c] >= FIRM)
                else:
                    empty = _is_empty(assumed, u - du, u + du, v - dv, v + dv, behind, False)
                if empty:
                    free, occupied = free | 1 << c, occupied & ~(1 << c)
                    seen_s[a, b, c], hits[a, b, c] = now_s, 0
            frees[a, b], occupieds[a, b] = free, occupied


@njit(inline="always")
def _is_empty(cells: Array, left: float, right: float, top: float, bottom: float, depth: float, whole: bool) -> bool:
    rows, columns = cells.shape
    if whole and (left < 0 or top < 0 or right >= columns or bottom >= rows):
        return False
    for row in range(max(int(top), 0), min(int(bottom) + 1, rows)):
        for column in range(max(int(left), 0), min(int(right) + 1, columns)):
            if cells[row, column] <= depth and (whole or cells[row, column] >= 0):  # a negative one is out of view
                return False
    return True


@njit(cache=True)
def mark(grid: Grid, points: Array, axes: Array, eye: Array, now_s: float) -> None:
    """One frame's speckle blocks nothing: an obstacle has to be hit in two."""
    stamp = np.float32(now_s)
    voxel = np.empty(3, np.int64)
    for point in points:
        for axis in range(3):
            along = eye[axis] + axes[axis, 0] * point[0] + axes[axis, 1] * point[1] + axes[axis, 2] * point[2]
            voxel[axis] = math.floor(along / VOXEL_M)
        if (
            max(abs(voxel[0] - grid.centre[0]), abs(voxel[1] - grid.centre[1]), 2 * abs(voxel[2] - grid.centre[2]))
            >= HEIGHT
        ):
            continue
        a, b, c = voxel[0] & (SIDE - 1), voxel[1] & (SIDE - 1), voxel[2] & (HEIGHT - 1)
        hits = grid.hits[a, b, c]
        if hits and grid.seen_s[a, b, c] == stamp:
            continue
        in_streak = grid.occupied[a, b] >> c & 1 or now_s - grid.seen_s[a, b, c] <= STREAK_S
        hits = min(hits + 1, FIRM) if in_streak else 1
        grid.hits[a, b, c], grid.seen_s[a, b, c] = hits, stamp
        if hits >= CONFIRMED:
            grid.occupied[a, b] |= 1 << c
        if hits >= FIRM:
            grid.free[a, b] &= ~(1 << c)


@njit(cache=True)
def age(grid: Grid, sweep: int, kept_m: float, now_s: float) -> None:
    """The estimate drifts, so free space lapses, except round the vehicle, which could otherwise never leave."""
    for a in range(sweep % SWEEPS, SIDE, SWEEPS):
        di = (a - grid.centre[0] + SIDE // 2) % SIDE - SIDE // 2
        for b in range(SIDE):
            dj = (b - grid.centre[1] + SIDE // 2) % SIDE - SIDE // 2
            for c in range(HEIGHT if grid.free[a, b] else 0):
                if grid.free[a, b] >> c & 1 and now_s - grid.seen_s[a, b, c] > FREE_FOR_S:
                    dk = (c - grid.centre[2] + HEIGHT // 2) % HEIGHT - HEIGHT // 2
                    if (di * di + dj * dj + dk * dk) * VOXEL_M**2 > kept_m**2:
                        grid.free[a, b] &= ~(1 << c)


@njit(cache=True)
def vouch(grid: Grid, position: Array, radius_m: float, now_s: float) -> None:
    """Take what is unknown within a sphere as free."""
    low, high = np.floor((position - radius_m) / VOXEL_M), np.ceil((position + radius_m) / VOXEL_M)
    for i in range(int(low[0]), int(high[0])):
        for j in range(int(low[1]), int(high[1])):
            for k in range(int(low[2]), int(high[2])):
                dx, dy, dz = (
                    (i + 0.5) * VOXEL_M - position[0],
                    (j + 0.5) * VOXEL_M - position[1],
                    (k + 0.5) * VOXEL_M - position[2],
                )
                a, b, c = i & (SIDE - 1), j & (SIDE - 1), k & (HEIGHT - 1)
                if dx * dx + dy * dy + dz * dz <= radius_m**2 and not (grid.free[a, b] | grid.occupied[a, b]) >> c & 1:
                    grid.free[a, b] |= 1 << c
                    grid.seen_s[a, b, c], grid.hits[a, b, c] = now_s, 0
