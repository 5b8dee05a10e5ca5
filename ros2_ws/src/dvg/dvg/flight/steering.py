"""Finds the velocity nearest to the asked one after which a full stop stays inside space seen to be free."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dvg.flight.fence import Fence
from dvg.flight.reason import Reason, gravest
from dvg.flight.reference import path_to_rest, speed_within, stop_within_m
from dvg.flight.seen_space import FREE, OCCUPIED, UNKNOWN, SeenSpace
from dvg.flight.sight import trusted_range_m
from dvg.flight.voxels import VOXEL_M
from dvg_geometry.arrays import Array
from dvg_geometry.frames import wrap_angle
from dvg_geometry.vehicle import Vehicle

RAY_STEP_S, MIN_RAY_STEP_M, MAX_RAY_STEP_M = 0.13, 0.5, 0.9
RAY_WIDER_M = 0.2  # ways are chosen with more room than they are checked for, so that noise does not tap the brakes
SENSING_LAG_S = 0.25  # from one frame's capture until the next one counts
RAY_BATCHES, CHECKED_WAYS = (20, 60), 2
LOYALTY = 1.5  # the cost of undoing a swerve, which keeps it from dithering between two ways round
FORESIGHT_S = 1.5  # a swerve begins this long before braking would
CREEP_MPS = 0.7  # into free space that was not seen lately, and that may have drifted
STUCK_MPS, SIDESTEP_MPS = 0.5, 0.8
RETREAT_AFTER_M, RETREAT_PER_S, MAX_RETREAT_MPS = 0.1, 2.0, 1.0
FACING_RAD, TURNING_SLOWER_MPS = math.radians(35), 0.3
RAMP_SPARE_RAD, MAX_RAMP_RAD, SPIRAL_RAD_PER_S = math.radians(3), math.radians(22), 0.45

_TURNS_RAD = np.radians([0, *(side * turn for turn in (6, 12, 19, 27, 36, 48, 62, 80) for side in (1, -1))])
_CLIMBS_RAD = np.radians([0, 8, -8, 20, -20])
_SIDESTEPS_M = np.array([0.7, -0.7, 1.4, 2.1, -1.4, 2.8, -2.1, -2.8])  # first to the side that it is going already
_FENCED = -1
_BLOCKERS = {FREE: Reason.NONE, UNKNOWN: Reason.UNSEEN_SPACE, OCCUPIED: Reason.OBSTACLE, _FENCED: Reason.ENVELOPE}


@dataclass(frozen=True)
class Course:
    velocity: Array
    reason: Reason
    look: Array  # where the sensors should point
    is_emergency: bool = False  # nothing passed, so this is the full stop that was checked before


class _Way(NamedTuple):
    """How a velocity fares in its own direction."""

    allowed_mps: float
    lasting_mps: float
    reason: Reason


def top_speed_mps(vehicle: Vehicle, range_m: float | None = None) -> float:
    """The most that the guard allows in the open, with sensors that are trusted to `range_m`."""
    room_m = (range_m or _range_m(vehicle)) - vehicle.margin_m - 2 * VOXEL_M
    return min(vehicle.limits.speed_mps, float(speed_within(room_m, vehicle, SENSING_LAG_S)))


def _range_m(vehicle: Vehicle) -> float:
    return max(trusted_range_m(vehicle, sensor) for sensor in vehicle.volume_sensors)


class Steering:
    def __init__(self, vehicle: Vehicle, space: SeenSpace) -> None:
        self.fence: Fence | None = None
        self.top_speed_mps = top_speed_mps(vehicle)
        self._vehicle, self._space = vehicle, space
        # The whole margin round a ramp must be in view, at the sensors' range.
        spare_rad = math.asin(min(vehicle.margin_m / _range_m(vehicle), 1)) + RAMP_SPARE_RAD
        down_rad, up_rad = (min(max(view - spare_rad, 0.1), MAX_RAMP_RAD) for view in vehicle.view_ahead_rad())
        self._ramps = math.tan(down_rad), math.tan(up_rad)
        self._last: Array = np.zeros(3)
        self._spiral_rad: float | None = None

    def choose(self, state: Array, off_track: Array, command: Array, heading_rad: float, dt: float) -> Course:
        """A stop must be clear both along the reference and from where the vehicle really is."""
        position = state[0]
        levelled = self.fence.levelled(position, command) if self.fence else command
        asked = self._limited(levelled)
        reason = Reason.NONE if math.dist(asked, levelled) < 1e-6 else Reason.SPEED_LIMIT
        reason = reason if levelled[2] == command[2] else Reason.ENVELOPE
        way = self._way(position, asked)
        if ramp := self._ramp(
            asked, way.allowed_mps if way.reason is Reason.UNSEEN_SPACE else math.inf, heading_rad, dt
        ):
            asked, reason = np.array(ramp), Reason.UNSEEN_SPACE
            way = self._way(position, asked)

        if way.reason is Reason.NONE:
            velocities = [asked, 0.7 * asked]
        elif way.reason is Reason.UNSEEN_SPACE and self._is_turning(asked, heading_rad):
            # From the very edge of what is known, the sensors could not see enough of what lies beyond.
            velocities = [asked * max(way.allowed_mps - TURNING_SLOWER_MPS, 0) / math.hypot(*asked)]
        else:
            velocities = self._ways_round(position, asked, way)
        reason, candidates = gravest(reason, way.reason), [(velocity, 0.0) for velocity in velocities]
        if retreats := self._retreats(position, off_track, velocities[0]):
            reason, candidates = Reason.OBSTACLE, retreats

        for velocity, wider_m in candidates:
            path = path_to_rest(state, velocity, dt + self._vehicle.delay_s, self._vehicle.limits)[None]
            blocker = _BLOCKERS[self._first_blocked(path, wider_m)[1][0]]
            if blocker is Reason.NONE:  # the error that the margin is for has partly happened
                narrower_m = min(wider_m, -self._vehicle.tracking_margin_m / 2)
                blocker = _BLOCKERS[self._first_blocked(path + off_track, narrower_m)[1][0]]
            reason = gravest(reason, blocker)
            if blocker is Reason.NONE:
                self._last = velocity
                return Course(velocity, reason, _look(asked, velocity))
        return Course(np.zeros(3), reason, asked, is_emergency=True)

    def _is_turning(self, asked: Array, heading_rad: float) -> bool:
        off_rad = wrap_angle(math.atan2(asked[1], asked[0]) - heading_rad)
        return (
            self._vehicle.gimbal == "three-axis" and math.hypot(asked[0], asked[1]) > 0.1 and abs(off_rad) > FACING_RAD
        )

    def _way(self, position: Array, velocity: Array) -> _Way:
        if (speed := math.hypot(*velocity)) < 1e-3:
            return _Way(speed, speed, Reason.NONE)
        (allowed,), (lasting,), (blocker,) = self._cast(position, velocity[None] / speed, speed)
        return _Way(float(allowed), float(lasting), _BLOCKERS[blocker] if lasting < speed else Reason.NONE)

    def _cast(self, position: Array, directions: Array, speed: float) -> tuple[Array, Array, Array]:
        """For each direction: the speed that there is room for now, the one that would last, and what blocks it."""
        stop_m, step_m = (
            stop_within_m(speed, self._vehicle),
            min(max(RAY_STEP_S * speed, MIN_RAY_STEP_M), MAX_RAY_STEP_M),
        )
        reach_m = step_m * np.arange(math.ceil((stop_m + FORESIGHT_S * speed) / step_m) + 1)
        rays = position + directions[:, None] * reach_m[:, None]
        clear, blockers = self._first_blocked(rays, RAY_WIDER_M)
        room_mps, fresh_mps = speed_within(
            step_m * (np.array([clear, self._space.first_stale(rays)]) - 1), self._vehicle
        )
        allowed = np.minimum(np.minimum(room_mps, np.maximum(fresh_mps, CREEP_MPS)), speed)
        # Unseen space further on will have been seen by then. An obstacle will still be there.
        lasting = np.minimum(
            allowed, np.where(blockers == OCCUPIED, speed * ((clear - 1) / (len(reach_m) - 1)) ** 2, speed)
        )
        return allowed, lasting, np.where(blockers == FREE, UNKNOWN, blockers)

    def _ways_round(self, position: Array, asked: Array, straight: _Way) -> list[Array]:
        """Velocities slowed to suit the room in their directions, those that stay nearest to the asked one first."""
        speed, limits = math.hypot(*asked), self._vehicle.limits
        directions = _fan(asked / speed)
        steepness = np.maximum(directions[:, 2] / limits.climb_mps, -directions[:, 2] / limits.descent_mps)
        speeds = np.clip(directions @ asked, 0, 1 / np.maximum(steepness, 1e-9))

        swerve = self._last - asked * (self._last @ asked) / speed**2

        def cost(velocities: Array) -> Array:
            return ((velocities - asked) ** 2).sum(axis=-1) + LOYALTY * np.maximum(-velocities @ swerve, 0)

        # Directions are tried a batch at a time, while any could do better if it had all the room that it wants.
        found, costs = (asked * straight.allowed_mps / speed)[None], cost((asked * straight.lasting_mps / speed)[None])
        hopes = cost(directions * speeds[:, None])
        for batch in np.split(np.argsort(hopes[1:]) + 1, RAY_BATCHES):
            if len(batch := batch[hopes[batch] < costs.min()]):
                allowed, lasting, _ = self._cast(position, directions[batch], speeds[batch].max())
                found = np.vstack([found, directions[batch] * np.minimum(speeds[batch], allowed)[:, None]])
                costs = np.append(costs, cost(directions[batch] * np.minimum(speeds[batch], lasting)[:, None]))
        best = found[np.argsort(costs)[:CHECKED_WAYS]]
        stuck = straight.reason is Reason.OBSTACLE and best[0] @ asked < min(STUCK_MPS, speed / 3) * speed
        return [*(self._sidestep(position, asked) if stuck else ()), *best, 0.5 * best[0]]

    def _sidestep(self, position: Array, asked: Array) -> list[Array]:
        """Right in front of something narrow, no straight way leads past it, but a step aside and then on does."""
        speed = math.hypot(*asked)
        left = np.array([-asked[1], asked[0], 0]) / max(math.hypot(asked[0], asked[1]), 1e-9)
        offsets = np.outer(_SIDESTEPS_M * (1 if left @ self._last >= 0 else -1), left)
        shares = np.linspace(0, 1, 8)[:, None]
        onward = offsets[:, None] + shares * asked * (3 * self._vehicle.margin_m / speed)
        paths = position + np.concatenate([offsets[:, None] * shares, onward], axis=1)
        passing = offsets[self._space.avoids_obstacles(paths, RAY_WIDER_M)]  # it will look before it gets there
        return [offset * min(speed, SIDESTEP_MPS) / math.hypot(*offset) for offset in passing[:1] if offset.any()]

    def _ramp(self, asked: Array, allowed: float, heading_rad: float, dt: float) -> tuple[float, float, float] | None:
        """A climb or descent into what the sensors cannot see is flown as a slope that they can.

        With no direction of its own it winds round, if a gimbal holds the picture, and so stays near its place.
        """
        level, needed = math.hypot(asked[0], asked[1]), abs(asked[2]) / self._ramps[int(asked[2] > 0)]
        share = 0.7 if self._spiral_rad is None else 1.0  # once begun, it is kept up until the way is wholly clear
        if level >= needed or allowed >= share * math.hypot(*asked):
            self._spiral_rad = None
            return None
        if level > abs(asked[2]) / 2:
            self._spiral_rad = math.atan2(asked[1], asked[0])
        elif self._spiral_rad is None or self._vehicle.gimbal != "three-axis":
            self._spiral_rad = heading_rad
        else:
            self._spiral_rad += SPIRAL_RAD_PER_S * dt
        slower = min(1.0, 0.75 * self.top_speed_mps / needed)
        needed *= slower
        return needed * math.cos(self._spiral_rad), needed * math.sin(self._spiral_rad), asked[2] * slower

    def _retreats(self, position: Array, off_track: Array, onward: Array) -> list[tuple[Array, float]]:
        """Wind and drift carry a vehicle into an obstacle's margin. Each way out, with how its own margins change.

        The deeper it is in that margin, the more it may use of those on its other sides.
        """
        push = max(self._space.push(position), self._space.push(position + off_track), key=lambda way: way @ way)
        if (depth_m := math.hypot(*push)) <= RETREAT_AFTER_M:
            return []
        east, north, _ = away = push / depth_m * min(RETREAT_PER_S * depth_m, MAX_RETREAT_MPS)
        slants = [np.array([east - side * north, north + side * east, 0]) / math.hypot(1, side) for side in (0, 1, -1)]
        wider_m = -min(depth_m, 0.7 * self._vehicle.tracking_margin_m)
        ways_out = [(self._limited(velocity), wider_m) for velocity in (away, *slants)]
        inward = min(onward @ push, 0) / depth_m**2 * push
        return [(self._limited(onward - inward + away), 0.0), *ways_out]

    def _first_blocked(self, paths: Array, wider_m: float = 0.0) -> tuple[Array, Array]:
        clear, blockers = self._space.first_blocked(paths, wider_m)
        if self.fence is None:
            return clear, blockers
        fenced = self.fence.first_blocked(paths, max(-wider_m, 0))
        return np.minimum(clear, fenced), np.where(fenced < clear, _FENCED, blockers)

    def _limited(self, velocity: Array) -> Array:
        """Slowed to the vehicle's limits, in the same direction."""
        limits, up_mps = self._vehicle.limits, velocity[2]
        too_fast = math.hypot(*velocity) / max(self.top_speed_mps, 1e-9)
        return velocity / max(1.0, too_fast, up_mps / limits.climb_mps, -up_mps / limits.descent_mps)


def _fan(asked: Array) -> Array:
    """Directions round the asked one, which comes first, and round the level one below or above it."""
    elevation = math.asin(min(max(asked[2], -1), 1))
    climbs = np.append(elevation + _CLIMBS_RAD, _CLIMBS_RAD[:3] if abs(elevation) > 0.15 else 0.0)[:, None]
    azimuths = math.atan2(asked[1], asked[0]) + _TURNS_RAD
    parts = np.cos(climbs) * np.cos(azimuths), np.cos(climbs) * np.sin(azimuths), np.sin(climbs) + 0 * azimuths
    return np.stack(parts, axis=-1).reshape(-1, 3)


def _look(asked: Array, chosen: Array) -> Array:
    """Half way to a detour, so that both it and the way beyond are in view."""
    level = math.hypot(chosen[0], chosen[1])
    if level < 0.3 or asked @ chosen <= 0:
        return asked
    return asked + chosen * math.hypot(asked[0], asked[1]) / level
