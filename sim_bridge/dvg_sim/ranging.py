"""Simulated range sensors, perfect or with the flaws of real ones."""

import math
from collections.abc import Callable

import numpy as np
from numba import njit

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.faces import FACES, face_camera
from dvg_geometry.pose import Pose
from dvg_geometry.readings import Cloud, DepthImage, Reading, Scan
from dvg_geometry.sensors import AnySensor, CloudSensor, DepthSensor

Draw = Callable[[Pinhole, Pose, float], Array]

MIN_RANGE_M = 0.4
SCAN_SPACING_DEG = 0.5
STEREO_REACH = 4.0  # a camera that reports the sky as invalid reads surfaces, badly, to this many times its range
# Stereo error grows with the square of depth, to this share of the depth at the sensor's range.
STEREO_NOISE, LIDAR_NOISE_M = 0.04, 0.03
HOLES, SPECKLE, DUST = 0.10, 0.002, 0.0001  # shares of the pixels or beams
HOLE_PATCHES, SPECKLE_PATCHES = 6, 4  # in each frame
_INVALID_SKIES = "extend", "unknown"


class RangeSensor:
    """With a random generator, its readings have noise, holes, speckle and a minimum range."""

    def __init__(self, sensor: AnySensor, rng: np.random.Generator | None = None) -> None:
        self._sensor, self._rng = sensor, rng
        self._mount = sensor.mount.pose(optical=isinstance(sensor, DepthSensor))
        if isinstance(sensor, DepthSensor):
            self._camera, self.shape = sensor.pinhole(), (sensor.height, sensor.width)
        else:
            self._aim_beams()
        count = math.prod(self.shape)
        if rng:  # each frame takes its own stretch of these
            self._normal, self._uniform = rng.standard_normal(2 * count, np.float32), rng.random(2 * count, np.float32)

    def read(self, draw: Draw, body: Pose) -> Reading:
        return self.reading(self.ranges(draw, body))

    def ranges(self, draw: Draw, body: Pose) -> Array:
        """The true metres of each pixel or beam, in rows of `shape`; +Inf where there is no return."""
        sensor, pose = self._sensor, body * self._mount
        if isinstance(sensor, DepthSensor):
            return draw(self._camera, pose, sensor.range_m * (STEREO_REACH if sensor.sky in _INVALID_SKIES else 1))
        faces = [draw(self._camera, Pose(pose.position, pose.rotation * face), sensor.range_m) for face in FACES]
        return (np.concatenate(faces, axis=None).take(self._pixels) * self._stretch).reshape(self.shape)

    def reading(self, ranges_m: Array) -> Reading:
        """Changes the array that it is given."""
        sensor, flat_m = self._sensor, ranges_m.reshape(-1)
        if isinstance(sensor, DepthSensor):
            if self._rng:
                self._spoil(flat_m, self._rng, 0.0, STEREO_NOISE / sensor.range_m, SPECKLE)
                _add_patches(ranges_m, self._rng, sensor.range_m)
            if sensor.sky in _INVALID_SKIES:
                ranges_m[ranges_m == np.inf] = np.nan
            return DepthImage(ranges_m, self._camera)
        if self._rng:
            self._spoil(flat_m, self._rng, LIDAR_NOISE_M, 0.0, DUST)
        if isinstance(sensor, CloudSensor):
            return Cloud(_returns(flat_m, self._rays, sensor.range_m))
        flat_m[flat_m > sensor.range_m] = np.inf
        return Scan(flat_m, -math.pi, math.radians(SCAN_SPACING_DEG), MIN_RANGE_M, sensor.range_m)

    def _aim_beams(self) -> None:
        """Each beam reads the nearest pixel of one of four depth images."""
        sensor = self._sensor
        view_deg, lowest_deg, highest_deg, spacing_deg = 360.0, 0.0, 0.0, SCAN_SPACING_DEG
        if isinstance(sensor, CloudSensor):
            view_deg, spacing_deg = sensor.view_deg, sensor.spacing_deg
            lowest_deg, highest_deg = max(sensor.lowest_deg, -60), min(sensor.highest_deg, 60)
        steepest_rad = math.radians(max(-lowest_deg, highest_deg))
        camera = self._camera = face_camera(math.radians(spacing_deg), 1.0, steepest_rad)
        grid = (
            np.arange(-view_deg / 2, view_deg / 2, spacing_deg),
            np.arange(lowest_deg, highest_deg + 1e-9, spacing_deg),
        )
        self.shape = len(grid[1]), len(grid[0])
        azimuths, elevations = (np.radians(angles).ravel() for angles in np.meshgrid(*grid))
        quarters = np.round(azimuths / (math.pi / 2))
        turns = azimuths - quarters * math.pi / 2
        u = np.round(camera.cx - camera.fx * np.tan(turns)).clip(0, camera.width - 1)
        v = np.round(camera.cy - camera.fy * np.tan(elevations) / np.cos(turns))
        self._pixels = ((quarters % 4 * camera.height + v) * camera.width + u).astype(np.intp)
        x, y = (u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy
        cos, sin = np.cos(quarters * math.pi / 2), np.sin(quarters * math.pi / 2)
        rays = np.column_stack([cos + x * sin, sin - x * cos, -y])
        self._stretch = np.linalg.norm(rays, axis=1).astype(np.float32)
        self._rays = (rays / self._stretch[:, None]).astype(np.float32)

    def _spoil(self, values: Array, rng: np.random.Generator, noise_m: float, growth: float, strays: float) -> None:
        first, second = rng.integers(len(values), size=2)
        _spoil(values, self._normal[first:], self._uniform[second:], noise_m, growth, self._sensor.range_m)
        count = rng.binomial(len(values), strays)
        values[rng.integers(len(values), size=count)] = rng.uniform(MIN_RANGE_M, self._sensor.range_m, count)


def _add_patches(depth_m: Array, rng: np.random.Generator, range_m: float) -> None:
    height, width = depth_m.shape
    for patch, (v, u, size, share) in enumerate(rng.random((HOLE_PATCHES + SPECKLE_PATCHES, 4))):
        side = round(width * 0.06 * size) if patch < HOLE_PATCHES else 2 + round(size)
        top, left = int(v * height), int(u * width)
        depth_m[top : top + side, left : left + side] = np.nan if patch < HOLE_PATCHES else 1 + share * (range_m - 1)


@njit(cache=True)
def _spoil(values: Array, normal: Array, uniform: Array, noise_m: float, growth: float, range_m: float) -> None:
    for index in range(len(values)):
        value = values[index]
        near = min(value, range_m)
        value += normal[index] * (noise_m + growth * near * near)
        values[index] = np.nan if uniform[index] < HOLES or value < MIN_RANGE_M else value


@njit(cache=True)
def _returns(ranges_m: Array, rays: Array, range_m: float) -> Array:
    points, count = np.empty_like(rays), 0
    for index in range(len(rays)):
        if ranges_m[index] <= range_m:
            for axis in range(3):
                points[count, axis] = ranges_m[index] * rays[index, axis]
            count += 1
    return points[:count]
