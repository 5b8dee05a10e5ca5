"""What range sensors give, in their own frames."""

from dataclasses import dataclass

import numpy as np

from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole


@dataclass(frozen=True)
class DepthImage:
    """Metres along the optical axis. NaN and zero say nothing, +Inf is out of range and -Inf too close (REP 117)."""

    depth_m: Array
    camera: Pinhole


@dataclass(frozen=True)
class Cloud:
    """A lidar's returns: (n, 3) metres, forward, left and up."""

    points: Array


@dataclass(frozen=True)
class Scan:
    """A fan of ranges in the sensor's level plane, anticlockwise from its front, and marked as depth is."""

    ranges_m: Array
    first_rad: float
    step_rad: float
    min_m: float
    max_m: float

    def points(self) -> Array:
        ranges_m = np.where(self.ranges_m == -np.inf, self.min_m, self.ranges_m)
        (hit,) = np.nonzero((ranges_m >= self.min_m) & (ranges_m <= self.max_m) & np.isfinite(ranges_m))
        angles = self.first_rad + self.step_rad * hit
        return ranges_m[hit, None] * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(hit))])


Reading = DepthImage | Cloud | Scan
