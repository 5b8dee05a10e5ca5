"""The collision guard: a velocity passes only if a full stop after it stays inside space seen to be free."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from dvg.flight.reference import Setpoint, advance, path_to_rest, speed_within
from dvg.flight.seen_space import FREE, OCCUPIED, VOXEL_M, SeenSpace, trusted_range_m
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import body_yaw, wrap_angle
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.vehicle import Vehicle

RATE_HZ = 30
MAX_COMMAND_AGE_S = 0.3
MAX_SENSOR_AGE_S = 0.3
MAX_STAMP_LEAD_S = 0.02
AIM_PITCH_RAD = (math.radians(-85), math.radians(30))
HEADING_GAIN_PER_S = 4.0
CHECKED_CANDIDATES = 4

# Ways round an obstacle, as turns and climbs from the asked direction.
_SWERVES_RAD = np.radians([(turn, climb) for turn in (0, 12, -12, 25, -25, 45, -45, 65, -65) for climb in (0, 15, -15)])


class Reason(Enum):
    """Why the guard changed the command."""

    NONE = "none"
    OBSTACLE = "obstacle"
    UNSEEN_SPACE = "unseen_space"
    SPEED_LIMIT = "speed_limit"
    STALE_COMMAND = "stale_command"
    BAD_COMMAND = "bad_command"
    STALE_DEPTH = "stale_depth"
    STALE_ODOMETRY = "stale_odometry"
    TRACKING_ERROR = "tracking_error"

    @property
    def is_fault(self) -> bool:
        return self not in (Reason.NONE, Reason.OBSTACLE, Reason.UNSEEN_SPACE, Reason.SPEED_LIMIT)


@dataclass(frozen=True)
class Command:
    """The vehicle's velocity and the camera's angular rate, both in `odom`."""

    velocity: Array
    camera_rate: Array


@dataclass(frozen=True)
class Verdict:
    setpoint: Setpoint
    camera_rate: Array
    reason: Reason


def top_speed_mps(vehicle: Vehicle) -> float:
    """The most that the guard allows in the open."""
    range_m = trusted_range_m(vehicle, vehicle.sensors[0].pinhole())
    return min(vehicle.limits.speed_mps, speed_within(range_m - vehicle.margin_m - 2 * VOXEL_M, vehicle))


def is_fresh(stamp_s: float, now_s: float, max_age_s: float) -> bool:
    return -MAX_STAMP_LEAD_S <= now_s - stamp_s <= max_age_s


class Guard:
    """Times are seconds on one clock. Each input has the time of its capture, and `now_s` is when it arrived."""

    def __init__(self, vehicle: Vehicle, space: SeenSpace | None = None) -> None:
        self._vehicle = vehicle
        self._space = space or SeenSpace(vehicle)
        self._mount = vehicle.sensors[0].mount.pose()
        self._poses, self._velocity = PoseHistory(), np.zeros(3)
        self._depth_s = self._command_s = self._decided_s = -math.inf
        self._command = Command(np.zeros(3), np.zeros(3))
        self._setpoint: Setpoint | None = None  # until the first command, the vehicle is someone else's

    def take_odometry(self, now_s: float, stamp_s: float, body: Pose, velocity: Array) -> None:
        if is_fresh(stamp_s, now_s, MAX_SENSOR_AGE_S) and np.isfinite([*body.vector(), *velocity]).all():
            self._poses.add(stamp_s, body)
            self._velocity = velocity

    def take_depth(self, now_s: float, stamp_s: float, depth_m: Array, camera: Pinhole) -> None:
        posed = stamp_s - self._poses.newest_time_s < 0.1
        # A frame without one valid pixel is a blind sensor, however new it is.
        if posed and is_fresh(stamp_s, now_s, MAX_SENSOR_AGE_S) and (np.abs(depth_m) > 0).any():
            self._space.observe(depth_m, camera, self._poses.at(stamp_s) * self._mount)
            self._depth_s = stamp_s

    def take_command(self, now_s: float, stamp_s: float, command: Command) -> None:
        self._command = command
        self._command_s = stamp_s if is_fresh(stamp_s, now_s, MAX_COMMAND_AGE_S) else -math.inf

    def decide(self, now_s: float) -> Verdict | None:
        """The next setpoint; None until there has been odometry."""
        if not self._poses:
            return None
        dt, self._decided_s = min(now_s - self._decided_s, 1.0), now_s
        age_s = min(now_s - self._poses.newest_time_s, MAX_SENSOR_AGE_S)
        measured = self._poses.newest.position + self._velocity * age_s
        reason = self._input_fault(now_s)
        if self._setpoint is None:
            yaw_rad = body_yaw(self._poses.newest.rotation)
            here = Setpoint(np.array([measured, self._velocity, np.zeros(3)]), yaw_rad, 0.0, (yaw_rad, 0.0))
            if reason is not Reason.NONE:
                return Verdict(replace(here, state=here.state * [[1], [0], [0]]), np.zeros(3), reason)
            self._space.vouch_for(measured)
            self._setpoint, dt = here, 0.0

        off_track = measured - self._setpoint.state[0] - self._setpoint.state[1] * dt
        if reason is Reason.NONE and np.linalg.norm(off_track) > 2 * self._vehicle.tracking_margin_m:
            reason = Reason.TRACKING_ERROR
        if reason is not Reason.NONE:
            self._setpoint = self._setpoint.braked(dt, self._vehicle.limits)
            return Verdict(self._setpoint, np.zeros(3), reason)

        velocity, reason = self._safe_velocity(self._setpoint.state, off_track, dt)
        self._setpoint, camera_rate = self._follow(self._setpoint, velocity, dt)
        return Verdict(self._setpoint, camera_rate, reason)

    def _input_fault(self, now_s: float) -> Reason:
        if not is_fresh(self._poses.newest_time_s, now_s, MAX_SENSOR_AGE_S):
            return Reason.STALE_ODOMETRY
        if not is_fresh(self._depth_s, now_s, MAX_SENSOR_AGE_S):
            return Reason.STALE_DEPTH
        if not is_fresh(self._command_s, now_s, MAX_COMMAND_AGE_S):
            return Reason.STALE_COMMAND
        if not (np.abs([self._command.velocity, self._command.camera_rate]) < 1e6).all():
            return Reason.BAD_COMMAND
        return Reason.NONE

    def _safe_velocity(self, state: Array, off_track: Array, dt: float) -> tuple[Array, Reason]:
        """The nearest velocity whose stop is clear, both along the reference and from where the vehicle really is."""
        asked = self._limited(self._command.velocity)
        reason = Reason.NONE if np.allclose(asked, self._command.velocity) else Reason.SPEED_LIMIT
        for velocity, obstruction in self._candidates(state[0] + off_track, asked):
            path = path_to_rest(state, velocity, dt + self._vehicle.delay_s, self._vehicle.limits)
            blocker = self._space.first_blocked(path)[1]
            if blocker == FREE:
                blocker = self._space.first_blocked(path + off_track)[1]
            if reason in (Reason.NONE, Reason.SPEED_LIMIT) and (obstruction, blocker) != (FREE, FREE):
                reason = Reason.OBSTACLE if OCCUPIED in (obstruction, blocker) else Reason.UNSEEN_SPACE
            if blocker == FREE:
                return velocity, reason
        return np.zeros(3), reason

    def _candidates(self, position: Array, asked: Array) -> list[tuple[Array, int]]:
        """Velocities slowed to suit the room in their direction, nearest first, with what obstructs the asked one."""
        speed = float(np.linalg.norm(asked))
        if speed < 1e-3:
            return [(np.zeros(3), FREE)]
        azimuth, elevation = (_SWERVES_RAD + np.array([math.atan2(asked[1], asked[0]), math.asin(asked[2] / speed)])).T
        directions = np.column_stack(
            [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
        )
        ray_m, obstruction = [0.0], FREE
        velocities: list[Array] = []
        while speed_within(ray_m[-1], self._vehicle) < speed:
            ray_m.append(ray_m[-1] + VOXEL_M)
        for direction in directions:
            clear, blocker = self._space.first_blocked(position + np.outer(ray_m, direction))
            if not velocities:
                obstruction = blocker
                if blocker == FREE:
                    return [(asked, FREE), (0.7 * asked, FREE)]
            allowed = speed_within(VOXEL_M * (clear - 1), self._vehicle)
            velocities.append(self._limited(direction * min(asked @ direction, allowed)))
        velocities.sort(key=lambda velocity: float(np.linalg.norm(velocity - asked)))
        return [(velocity, obstruction) for velocity in velocities[:CHECKED_CANDIDATES]]

    def _limited(self, velocity: Array) -> Array:
        """Slowed to the vehicle's limits, in the same direction."""
        limits = self._vehicle.limits
        excess = (
            np.linalg.norm(velocity) / limits.speed_mps,
            velocity[2] / limits.climb_mps,
            -velocity[2] / limits.descent_mps,
        )
        return velocity / max(1.0, *excess)

    def _follow(self, last: Setpoint, velocity: Array, dt: float) -> tuple[Setpoint, Array]:
        """The gimbal takes the camera's rotation, so the airframe can point its sensor where it is asked to go."""
        limits, asked, rate = self._vehicle.limits, self._command.velocity, self._command.camera_rate
        max_rate = math.radians(limits.yaw_rate_dps)
        off_heading = (
            wrap_angle(math.atan2(asked[1], asked[0]) - last.heading_rad) if math.hypot(*asked[:2]) > 0.1 else 0
        )
        yaw_rad, pitch_rad = last.aim_rad
        right = np.array([math.sin(yaw_rad), -math.cos(yaw_rad), 0])
        heading_rate, yaw_rate, pitch_rate = np.clip(
            [HEADING_GAIN_PER_S * off_heading, rate[2], rate @ right], -max_rate, max_rate
        )
        aim_rad = wrap_angle(yaw_rad + yaw_rate * dt), float(np.clip(pitch_rad + pitch_rate * dt, *AIM_PITCH_RAD))
        state = advance(last.state, velocity, dt, limits)
        setpoint = Setpoint(state, wrap_angle(last.heading_rad + heading_rate * dt), heading_rate, aim_rad)
        return setpoint, right * pitch_rate * (aim_rad[1] not in AIM_PITCH_RAD) + (0, 0, yaw_rate)


def warm_up(vehicle: Vehicle) -> None:
    """Run every compiled kernel once, so that nothing compiles in flight."""
    guard, camera = Guard(vehicle), vehicle.sensors[0].pinhole()
    guard.take_odometry(0, 0, Pose.identity(), np.zeros(3))
    guard.take_depth(0, 0, np.full((camera.height, camera.width), 5, np.float32), camera)
    guard.take_command(0, 0, Command(np.array([1.0, 0, 0]), np.zeros(3)))
    guard.decide(0)
