"""Reduces a range sensor's reading to what it shows: points that are there, and how far each direction is empty."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array
from dvg_geometry.faces import FACES, face_camera
from dvg_geometry.readings import Cloud, DepthImage, Reading, Scan
from dvg_geometry.sensors import AnySensor, CloudSensor, DepthSensor
from dvg_geometry.vehicle import Vehicle

CELL_RAD = math.radians(2)  # the directions that free space is judged by
MAX_RANGE_M = 22.0
PIXELS_TO_RESOLVE, BEAMS_TO_RESOLVE = 2.0, 1.1
MAX_ELEVATION_DEG = 60.0  # of a cloud
TOO_CLOSE_M = 0.3
AGREEMENT = 0.1  # pixels agree if they are within this share of each other
MAX_SPECKLE_PX = 6
OUT_OF_VIEW = -1.0


@dataclass(frozen=True)
class View:
    """A coarse pinhole image of the depth to which each cell is empty; zero where that is not known."""

    measured_m: Array
    assumed_m: Array  # the same, with the sky filled in. It frees unknown space, but forgets no obstacle
    lens: Array  # fx, fy, cx, cy in cells, whose first corner is (0, 0)
    axes: Array  # its optical frame in the sensor's


@dataclass(frozen=True)
class Sight:
    hits: Array
    views: list[View]
    range_m: float  # as far as the thinnest obstacle would have been seen


def trusted_range_m(vehicle: Vehicle, sensor: DepthSensor | CloudSensor, focal_px: float | None = None) -> float:
    if isinstance(sensor, CloudSensor):
        resolved_rad = BEAMS_TO_RESOLVE * math.radians(sensor.spacing_deg)
    else:
        resolved_rad = PIXELS_TO_RESOLVE / (focal_px or sensor.pinhole().fx)
    return min(sensor.range_m, vehicle.thinnest_obstacle_m / resolved_rad, MAX_RANGE_M)


def describe_sky(vehicle: Vehicle, sensor: DepthSensor | CloudSensor) -> str:
    sky = {"extend": "as far as what is below it", "unknown": "unknown"}.get(sensor.sky or "", "clear")
    return f"{sensor.topic} is trusted to {trusted_range_m(vehicle, sensor):.1f} m, and its sky counts as {sky}"


class Eye:
    """Turns one sensor's readings into sights, in that sensor's frame."""

    def __init__(self, vehicle: Vehicle, sensor: AnySensor) -> None:
        self.mount = sensor.mount.pose(optical=isinstance(sensor, DepthSensor))
        self._vehicle, self._sensor = vehicle, sensor
        self._body = self.mount.inverse().position
        if isinstance(sensor, CloudSensor):
            elevation_deg = min(max(-sensor.lowest_deg, sensor.highest_deg), MAX_ELEVATION_DEG)
            # The faces overlap, so that every voxel is whole in one of them.
            face = face_camera(max(CELL_RAD, 2 * math.radians(sensor.spacing_deg)), 1.2, math.radians(elevation_deg))
            self._lens = np.array([face.fx, face.fy, face.width / 2, face.height / 2])
            u, v = np.meshgrid(np.arange(face.width) - face.cx, np.arange(face.height) - face.cy)
            rays = np.stack([u / face.fx, v / face.fy, np.ones(u.shape)])
            axes = [np.ascontiguousarray(face.as_matrix()) for face in FACES]
            self._faces = [(each, seen) for each in axes if (seen := sensor.sees(np.tensordot(each, rays, 1))).any()]

    def look(self, reading: Reading) -> Sight | None:
        """None for a reading with nothing usable in it: such a sensor is blind, however new its messages are."""
        match reading, self._sensor:
            case DepthImage() as image, DepthSensor() as sensor:
                return self._of_image(image, sensor)
            case Cloud() as cloud, CloudSensor() as sensor:
                return self._of_cloud(np.ascontiguousarray(cloud.points, np.float32), sensor)
            case Scan() as scan, _ if (np.abs(scan.ranges_m) > 0).any():
                points = scan.points()
                near = np.linalg.norm(points, axis=1) < min(self._sensor.range_m, MAX_RANGE_M)
                outside = np.linalg.norm(points - self._body, axis=1) > self._vehicle.radius_m
                too_close = np.linalg.norm(points, axis=1) <= scan.min_m + 1e-6
                return Sight(points[near & (outside | too_close)], [], MAX_RANGE_M)
        return None

    def _of_image(self, image: DepthImage, sensor: DepthSensor) -> Sight | None:
        camera = image.camera
        pool = max(round(CELL_RAD * camera.fx), 2)
        lens = np.array([camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5])
        range_m = trusted_range_m(self._vehicle, sensor, min(camera.fx, camera.fy))
        thinnest_px_m = self._vehicle.thinnest_obstacle_m * min(camera.fx, camera.fy)
        depth_m = np.require(image.depth_m, np.float32, ["C", "W"])
        nearest_m, whole, hits = _pool(depth_m, pool, lens, min(sensor.range_m, range_m + 2), thinnest_px_m)
        if not whole.any():
            return None
        return Sight(hits, [_view(nearest_m, whole, sensor.sky, lens / pool, np.eye(3))], range_m)

    def _of_cloud(self, points: Array, sensor: CloudSensor) -> Sight | None:
        range_m, views, hits, returned = trusted_range_m(self._vehicle, sensor), [], [], False
        for axes, seen in self._faces:
            nearest_m = np.full(seen.shape, np.inf, np.float32)
            found = _bin(points, axes, self._lens, nearest_m, self._body, self._vehicle.radius_m)
            returned |= len(found) > 0
            hits.append(found[np.linalg.norm(found, axis=1) < min(sensor.range_m, range_m + 2)])
            if sensor.sky == "extend":
                nearest_m[nearest_m == np.inf] = 0
            nearest_m[~seen] = OUT_OF_VIEW
            views.append(_view(nearest_m, nearest_m != 0, sensor.sky, self._lens, axes))
        return Sight(np.concatenate(hits), views, range_m) if returned else None


def _view(nearest_m: Array, whole: Array, sky: str | None, lens: Array, axes: Array) -> View:
    measured_m = np.where(whole, nearest_m, np.float32(0))
    if sky == "unknown":
        measured_m = np.where(measured_m == np.inf, np.float32(0), measured_m)
    return View(measured_m, _extended(measured_m, nearest_m) if sky == "extend" else measured_m, lens, axes)


@njit(cache=True)
def _pool(
    depth_m: Array, pool: int, lens: Array, hit_range_m: float, thinnest_px_m: float
) -> tuple[Array, Array, Array]:
    """Each cell's nearest pixel that its neighbours agree with, whether the cell is whole, and those pixels as points.

    Scattered holes leave a cell whole. A line of them across it may be a pole that the sensor cannot read.
    """
    height, width = depth_m.shape
    rows, columns = -(-height // pool), -(-width // pool)
    nearest, whole = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.bool_)
    hits, count = np.empty((rows * columns, 3)), 0
    valid_down, least_down = np.empty(width, np.int32), np.empty(width, np.float32)
    for row in range(rows):
        top, bottom = row * pool, min(row * pool + pool, height)
        valid_down[:], least_down[:] = 0, np.inf
        for v in range(top, bottom):
            for u in range(width):
                reading = _metres(depth_m[v, u])
                valid_down[u] += reading > 0
                least_down[u] = min(least_down[u], reading if reading > 0 else np.float32(np.inf))
        for column in range(columns):
            left, right = column * pool, min(column * pool + pool, width)
            valid, least, lined = 0, np.float32(np.inf), False
            for u in range(left, right):
                valid, least, lined = valid + valid_down[u], min(least, least_down[u]), lined or valid_down[u] == 0
            if not valid:
                continue
            area = (bottom - top) * (right - left)
            if area - valid >= right - left and not lined:
                lined = _has_empty_row(depth_m, top, bottom, left, right)
            best, at_u, at_v = np.float32(np.inf), -1, -1
            if least < np.inf:
                best, at_u, at_v = _nearest_agreed(depth_m, top, bottom, left, right, least, thinnest_px_m)
            if at_u >= 0 or least == np.inf:
                nearest[row, column], whole[row, column] = best, 2 * valid >= area and not lined
            if best < hit_range_m:
                hits[count, 0], hits[count, 1] = (
                    (at_u + 0.5 - lens[2]) / lens[0] * best,
                    (at_v + 0.5 - lens[3]) / lens[1] * best,
                )
                hits[count, 2], count = best, count + 1
    return nearest, whole, hits[:count]


@njit(cache=True)
def _metres(reading: np.float32) -> np.float32:
    return np.float32(TOO_CLOSE_M) if reading == -np.inf else reading


@njit(cache=True)
def _has_empty_row(depth_m: Array, top: int, bottom: int, left: int, right: int) -> bool:
    for v in range(top, bottom):
        u = left
        while u < right and not _metres(depth_m[v, u]) > 0:
            u += 1
        if u == right:
            return True
    return False


@njit(cache=True)
def _nearest_agreed(
    depth_m: Array, top: int, bottom: int, left: int, right: int, least: np.float32, thinnest_px_m: float
) -> tuple[np.float32, int, int]:
    """Nearly always the nearest pixel of all is agreed with, so that one is tried first."""
    for v in range(top, bottom):
        for u in range(left, right):
            if _metres(depth_m[v, u]) == least and _is_agreed(depth_m, u, v, thinnest_px_m):
                return least, u, v
    best, at_u, at_v = np.float32(np.inf), -1, -1
    for v in range(top, bottom):
        for u in range(left, right):
            reading = _metres(depth_m[v, u])
            if reading > 0 and (reading < best or at_u < 0) and _is_agreed(depth_m, u, v, thinnest_px_m):
                best, at_u, at_v = reading, u, v
    return best, at_u, at_v


@njit(cache=True)
def _is_agreed(depth_m: Array, u: int, v: int, thinnest_px_m: float) -> bool:
    """Two neighbours must agree. Close by, the thinnest obstacle is many pixels across, so one further off must too."""
    reach = min(int(thinnest_px_m / _metres(depth_m[v, u]) / 3), MAX_SPECKLE_PX)
    return _ring_agrees(depth_m, u, v, 1, 2) and (reach < 2 or _ring_agrees(depth_m, u, v, reach, 1))


@njit(cache=True)
def _ring_agrees(depth_m: Array, u: int, v: int, reach: int, needed: int) -> bool:
    reading = _metres(depth_m[v, u])
    for row in range(max(v - reach, 0), min(v + reach + 1, depth_m.shape[0])):
        for column in range(u - reach, u + reach + 1, 1 if abs(row - v) == reach else 2 * reach):
            if 0 <= column < depth_m.shape[1]:
                needed -= (1 - AGREEMENT) * reading <= _metres(depth_m[row, column]) <= (1 + AGREEMENT) * reading
                if not needed:
                    return True
    return False


@njit(cache=True)
def _bin(points: Array, axes: Array, lens: Array, nearest: Array, body: Array, radius_m: float) -> Array:
    """Fills in each cell's least depth, and returns those points. The vehicle's own parts are left out."""
    chosen = np.full(nearest.shape, -1)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        depth = axes[0, 2] * x + axes[1, 2] * y
        if depth > 1e-3:
            u, v = lens[0] * (axes[0, 0] * x + axes[1, 0] * y) / depth + lens[2], lens[3] - lens[1] * z / depth
            in_view = 0 <= u < nearest.shape[1] and 0 <= v < nearest.shape[0]
            outside = (x - body[0]) ** 2 + (y - body[1]) ** 2 + (z - body[2]) ** 2 > radius_m**2
            if in_view and outside and depth < nearest[int(v), int(u)]:
                nearest[int(v), int(u)], chosen[int(v), int(u)] = depth, index
    flat = chosen.ravel()
    return points[flat[flat >= 0]].astype(np.float64)


@njit(cache=True)
def _extended(measured: Array, nearest: Array) -> Array:
    """The unknown top of each column is as far away as the nearest thing in it, or in the first whole cell below."""
    assumed = measured.copy()
    for column in range(measured.shape[1]):
        row, least = 0, np.float32(np.inf)
        while row < len(measured) and measured[row, column] <= 0:
            least = min(least, nearest[row, column] if nearest[row, column] > 0 else least)
            row += 1
        if row < len(measured):
            for above in range(row):
                if measured[above, column] == 0:
                    assumed[above, column] = min(least, measured[row, column])
    return assumed
