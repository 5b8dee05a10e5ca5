"""What the sensors have shown of the space round the vehicle, and whether a path stays inside what is free."""

import math

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from dvg.flight import voxels
from dvg.flight.sight import Sight
from dvg.flight.voxels import FIRM, HEIGHT, SIDE, VOXEL_M, Grid, span
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose
from dvg_geometry.vehicle import Vehicle

UNKNOWN, FREE, OCCUPIED = 0, 1, 2
# An obstacle gets more room than the margin: for the sensor's error, and for the drift since it was last seen.
SENSING_M, MAX_DRIFT_M = 0.1, 1.2
DEEPER_M = 0.02  # less than this is not going deeper
STALE_S = 2.5
PHANTOM_S = 0.5  # an obstacle in free space that never became firm blocks only for this long


class SeenSpace:
    def __init__(self, vehicle: Vehicle) -> None:
        self._margin_m, self._drift_mps = float(vehicle.margin_m), float(vehicle.drift_mps)
        self._bubble_m = float(vehicle.start_bubble_m)
        self._grid = voxels.new_grid()
        self._zero_s: float | None = None  # the grid's times count from here, to fit 32 bits
        self._now_s, self._frames = 0.0, 0

    def observe(self, sight: Sight, sensor: Pose, time_s: float) -> None:
        self._move_on(sensor.position, time_s)
        axes, eye, now_s = np.ascontiguousarray(sensor.rotation.as_matrix()), sensor.position, self._now_s
        for view in sight.views:
            voxels.carve(
                self._grid,
                view.measured_m,
                view.assumed_m,
                view.lens,
                axes @ view.axes,
                eye,
                float(sight.range_m),
                now_s,
                self._frames,
            )
        voxels.mark(self._grid, sight.hits, axes, eye, now_s)
        self._frames += 1
        voxels.age(self._grid, self._frames, self._bubble_m + 2 * VOXEL_M, now_s)

    def forget(self) -> None:
        self._grid = voxels.new_grid()

    def vouch_for(self, position: Array, time_s: float) -> None:
        """Take the unseen part of the start bubble as free."""
        self._move_on(position, time_s)
        voxels.vouch(self._grid, position, self._bubble_m, self._now_s)

    def first_blocked(self, paths: Array, wider_m: float = 0.0) -> tuple[Array, Array]:
        """For each of some paths from one start: its first point within the margin of space not known to be free, and
        what that space is. A clear path gives its length and FREE.

        A path that starts inside the margin may leave, but not go deeper. `wider_m` changes the margin from obstacles,
        and if it is negative, that from unknown space too.
        """
        unknown_m = max(self._margin_m + min(wider_m, 0), 1.05 * VOXEL_M)  # or a path could slip between voxels
        occupied_m = max(self._margin_m + SENSING_M + wider_m, VOXEL_M)
        return _first_blocked(self._grid, paths, unknown_m, occupied_m, self._drift_mps, self._now_s)

    def avoids_obstacles(self, paths: Array, wider_m: float) -> Array:
        """Whether each path would be clear if unknown space were free."""
        occupied_m = self._margin_m + SENSING_M + wider_m
        return _first_blocked(self._grid, paths, 0.0, occupied_m, self._drift_mps, self._now_s)[1] == FREE

    def first_stale(self, paths: Array) -> Array:
        """For each path, its first point beyond the margin that was not seen lately, or its length."""
        return _first_stale(self._grid, paths, self._margin_m, self._now_s - STALE_S)

    def push(self, position: Array) -> Array:
        """The way out of the obstacles' margins, as long as the position is deep in them."""
        push = np.zeros(3)
        slack_m = _occupied_slack_m(
            self._grid, position, self._margin_m + SENSING_M, self._drift_mps, self._now_s, push
        )
        return -slack_m * push / max(math.hypot(*push), 1e-9)

    def _move_on(self, position: Array, time_s: float) -> None:
        self._zero_s = time_s if self._zero_s is None else self._zero_s
        self._now_s = max(self._now_s, time_s - self._zero_s)
        voxels.centre_on(self._grid, position)


@njit(cache=True)
def _first_blocked(
    grid: Grid, paths: Array, unknown_m: float, occupied_m: float, drift_mps: float, now_s: float
) -> tuple[Array, Array]:
    count, length, _ = paths.shape
    firsts, spaces, push = np.full(count, length), np.full(count, FREE), np.zeros(3)
    allowed_unknown = _unknown_distance_m(grid, paths[0, 0], unknown_m)
    allowed_occupied = min(_occupied_slack_m(grid, paths[0, 0], occupied_m, drift_mps, now_s, push) - DEEPER_M, 0)
    # Right at an obstacle it can get no deeper, so only the way out is open.
    touching, way_out = allowed_occupied < VOXEL_M - occupied_m - DEEPER_M, push / max(np.sqrt((push**2).sum()), 1e-9)
    if unknown_m and allowed_unknown <= VOXEL_M:
        return 0 * firsts, np.full(count, UNKNOWN)  # inside it: there is no "deeper"
    if allowed_unknown < unknown_m:
        allowed_unknown -= 1e-3
    for path in range(count):
        for index in range(1, length):
            point = paths[path, index]
            slack_m = _occupied_slack_m(grid, point, occupied_m, drift_mps, now_s, push)
            if slack_m < allowed_occupied or (touching and _along(point, paths[0, 0], way_out) < -DEEPER_M):
                firsts[path], spaces[path] = index, OCCUPIED
                break
            if _unknown_distance_m(grid, point, allowed_unknown) < allowed_unknown:
                firsts[path], spaces[path] = index, UNKNOWN
                break
    return firsts, spaces


@njit(cache=True)
def _along(point: Array, start: Array, direction: Array) -> float:
    return (
        (point[0] - start[0]) * direction[0]
        + (point[1] - start[1]) * direction[1]
        + (point[2] - start[2]) * direction[2]
    )


@njit(cache=True)
def _first_stale(grid: Grid, paths: Array, beyond_m: float, since_s: float) -> Array:
    firsts, seen_s = np.full(len(paths), paths.shape[1]), grid.seen_s
    for path in range(len(paths)):
        for index in range(paths.shape[1]):
            x, y, z = paths[path, index, 0], paths[path, index, 1], paths[path, index, 2]
            far = (x - paths[0, 0, 0]) ** 2 + (y - paths[0, 0, 1]) ** 2 + (z - paths[0, 0, 2]) ** 2 > beyond_m**2
            a, b, c = math.floor(x / VOXEL_M) % SIDE, math.floor(y / VOXEL_M) % SIDE, math.floor(z / VOXEL_M) % HEIGHT
            if far and seen_s[a, b, c] < since_s:
                firsts[path] = index
                break
    return firsts


@njit(cache=True)
def _unknown_distance_m(grid: Grid, point: Array, cap_m: float) -> float:
    """To the centre of the nearest unknown voxel, up to a cap. Off the grid is unknown."""
    reach = cap_m / VOXEL_M
    x, y, z = point[0] / VOXEL_M - 0.5, point[1] / VOXEL_M - 0.5, point[2] / VOXEL_M - 0.5
    level_off = max(abs(x - grid.centre[0]), abs(y - grid.centre[1]))
    if not (level_off + reach < SIDE // 2 - 1 and abs(z - grid.centre[2]) + reach < HEIGHT // 2 - 1):
        return 0.0
    nearest = reach**2
    for i in range(math.ceil(x - reach), math.floor(x + reach) + 1):
        for j in range(math.ceil(y - reach), math.floor(y + reach) + 1):
            level = (i - x) ** 2 + (j - y) ** 2
            if level < nearest:
                a, b, half = i & (SIDE - 1), j & (SIDE - 1), math.sqrt(nearest - level)
                low, high = math.ceil(z - half), math.floor(z + half)
                unknown = ~(grid.free[a, b] | grid.occupied[a, b]) & span(low, high)
                for k in range(low, high + 1 if unknown else low):
                    if unknown >> (k & (HEIGHT - 1)) & 1:
                        nearest = min(nearest, level + (k - z) ** 2)
    return cap_m if nearest == reach**2 else VOXEL_M * math.sqrt(nearest)


@njit(cache=True)
def _occupied_slack_m(grid: Grid, point: Array, margin_m: float, drift_mps: float, now_s: float, push: Array) -> float:
    """How far inside the margin of an occupied voxel a point is: zero, or negative. Each such voxel adds to `push`."""
    _, occupieds, seen_s, hits, _ = grid
    reach = (margin_m + MAX_DRIFT_M * (drift_mps > 0)) / VOXEL_M
    x, y, z = point[0] / VOXEL_M - 0.5, point[1] / VOXEL_M - 0.5, point[2] / VOXEL_M - 0.5
    low, slack_m = math.ceil(z - reach - 0.5), 0.0
    heights = span(low, math.floor(z + reach + 0.5))
    for i in range(math.ceil(x - reach - 0.5), math.floor(x + reach + 0.5) + 1):
        a, across = i & (SIDE - 1), max(abs(i - x) - 0.5, 0) ** 2
        half = math.sqrt(max(reach**2 - across, 0)) + 0.5
        for j in range(math.ceil(y - half), math.floor(y + half) + 1):
            b = j & (SIDE - 1)
            occupied = occupieds[a, b] & heights
            while occupied:
                c = trailing_zeros(occupied)
                occupied &= occupied - 1
                k, age_s = low + (c - low & HEIGHT - 1), now_s - seen_s[a, b, c]
                squared = across + max(abs(j - y) - 0.5, 0) ** 2 + max(abs(k - z) - 0.5, 0) ** 2
                needed_m = margin_m + min(drift_mps * age_s, MAX_DRIFT_M)
                if squared * VOXEL_M**2 >= needed_m**2:
                    continue
                if age_s > PHANTOM_S and hits[a, b, c] < FIRM and grid.free[a, b] >> c & 1:
                    continue
                inside_m = needed_m - VOXEL_M * math.sqrt(squared)
                slack_m = min(slack_m, -inside_m)
                weight = inside_m**4 / max(math.sqrt((x - i) ** 2 + (y - j) ** 2 + (z - k) ** 2), 1e-6)
                push[0] += weight * (x - i)
                push[1] += weight * (y - j)
                push[2] += weight * (z - k)
    return slack_m
