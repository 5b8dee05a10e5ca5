"""An envelope placed in `odom`: how much room a point has to each of its limits."""

import math

import numpy as np
from numba import njit

from dvg.flight.reference import speed_within
from dvg.flight.seen_space import DEEPER_M
from dvg.flight.state import Home
from dvg_geometry.arrays import Array
from dvg_geometry.envelope import Envelope
from dvg_geometry.frames import enu_from_geodetic
from dvg_geometry.vehicle import Vehicle
from dvg_geometry.zones import Place

# The vehicle levels off this far short of the margin, so that its wander there does not bring a stop.
LEVELLING_SLACK_M = 0.5
MAX_EASING_MPS = 0.3


class Fence:
    def __init__(self, envelope: Envelope, home: Home, vehicle: Vehicle) -> None:
        def in_odom(place: Place) -> Array:
            offset = enu_from_geodetic((*place, 0), (home.latitude_deg, home.longitude_deg, 0))
            return np.add(offset[:2], (home.x_m, home.y_m))

        bounds, zones = envelope.bounds, envelope.zones
        self._vehicle = vehicle
        self._floor_m, self._ceiling_m = home.z_m + bounds.floor_m, home.z_m + bounds.ceiling_m
        # Each circle is x, y, a radius and a sign. The sign is positive where the vehicle must stay inside.
        circles: list[tuple[float, ...]] = [(home.x_m, home.y_m, bounds.radius_m, 1)]
        self._polygons: list[tuple[Array, int]] = []
        if zones:
            circles += [
                (*in_odom(zone.circle.center), zone.circle.radius, _sign(zone.inclusion)) for zone in zones.circles
            ]
            self._polygons = [
                (np.array([in_odom(corner) for corner in zone.polygon]), _sign(zone.inclusion))
                for zone in zones.polygons
            ]
        self._circles = np.array(circles, dtype=float)

    def contains(self, position: Array) -> bool:
        return bool(self._room_m(position[None]).min() >= 0)

    def first_blocked(self, paths: Array, narrower_m: float = 0.0) -> Array:
        """For each of some paths from one start: its first point within the vehicle's margin of a limit, or its length.

        A path that starts within the margin may leave it or run along it, but not go deeper.
        """
        count, length, _ = paths.shape
        start_m, margin_m = self._room_m(paths[0, :1])[0], self._vehicle.margin_m - narrower_m
        if start_m.min() > margin_m + math.sqrt(3) * np.abs(paths - paths[0, 0]).max():
            return np.full(count, length)
        # What is left of an earlier motion may carry it a little deeper, but only in the margin's outer part.
        least_m = np.minimum(start_m, margin_m) - np.where(start_m > self._vehicle.margin_m / 2, DEEPER_M, 1e-9)
        blocked = (self._room_m(paths.reshape(-1, 3)) < least_m).any(axis=1)
        return np.column_stack([blocked.reshape(count, length), np.ones(count, bool)]).argmax(axis=1)

    def levelled(self, position: Array, velocity: Array) -> Array:
        """With no more climb or descent than there is room for, so that a shot goes on along the floor or ceiling."""
        spare_m = self._vehicle.margin_m + LEVELLING_SLACK_M
        room_m = np.array([position[2] - self._floor_m, self._ceiling_m - position[2]])
        # A vehicle that is within the margin eases out of it.
        easing_mps = np.clip(self._vehicle.margin_m - room_m, 0, MAX_EASING_MPS)
        down_mps, up_mps = speed_within(room_m - spare_m, self._vehicle) - easing_mps
        return np.array([velocity[0], velocity[1], min(max(velocity[2], -down_mps), up_mps)])

    def _room_m(self, points: Array) -> Array:
        """A row for each point and a column for each limit; negative beyond it."""
        x, y, radius_m, sign = self._circles.T
        level = np.ascontiguousarray(points[:, :2])
        return np.column_stack(
            [
                points[:, 2] - self._floor_m,
                self._ceiling_m - points[:, 2],
                sign * (radius_m - np.hypot(level[:, :1] - x, level[:, 1:] - y)),
                *(sign * depth_inside_m(corners, level) for corners, sign in self._polygons),
            ]
        )


def _sign(inclusion: bool) -> int:
    return 1 if inclusion else -1


@njit(cache=True)
def depth_inside_m(corners: Array, points: Array) -> Array:
    """The distance from each point to a polygon's outline; negative outside it."""
    depths = np.empty(len(points))
    for index in range(len(points)):
        nearest, inside = np.inf, False
        for corner in range(len(corners)):
            ax, ay = corners[corner - 1, 0] - points[index, 0], corners[corner - 1, 1] - points[index, 1]
            bx, by = corners[corner, 0] - points[index, 0], corners[corner, 1] - points[index, 1]
            ex, ey = bx - ax, by - ay
            along = min(max(-(ax * ex + ay * ey) / max(ex * ex + ey * ey, 1e-12), 0.0), 1.0)
            nearest = min(nearest, (ax + along * ex) ** 2 + (ay + along * ey) ** 2)
            if (ay > 0) != (by > 0) and ax - ay * ex / ey > 0:
                inside = not inside
        depths[index] = math.sqrt(nearest) * (1 if inside else -1)
    return depths
