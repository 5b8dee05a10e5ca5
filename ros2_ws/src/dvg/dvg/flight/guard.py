"""The collision guard: a velocity passes only if a full stop after it stays inside space seen to be free."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from dvg.flight.feed import MAX_SENSOR_AGE_S, Feed, Lapse
from dvg.flight.fence import Fence, depth_inside_m
from dvg.flight.preflight import MIN_DEPTH_HZ, Check, feed_check
from dvg.flight.reference import Setpoint, advance, path_to_rest, speed_within, time_to_rest_s
from dvg.flight.report import Report
from dvg.flight.seen_space import FREE, OCCUPIED, UNKNOWN, VOXEL_M, SeenSpace, trusted_range_m
from dvg.flight.state import FlightState, Home, Phase
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.envelope import Envelope
from dvg_geometry.frames import body_yaw, camera_angles, wrap_angle
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.vehicle import Vehicle

RATE_HZ = 30
MAX_COMMAND_AGE_S = 0.25
MAX_DEPTH_GAP_S = 0.2
BAD_COMMAND_HOLD_S = 1.5  # long enough to end the shot: a planner that sends one NaN is broken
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
    ENVELOPE = "envelope"
    OUTSIDE_ENVELOPE = "outside_envelope"
    NO_HOME = "no_home"
    CLOCK_FAULT = "clock_fault"
    STALE_COMMAND = "stale_command"
    BAD_COMMAND = "bad_command"
    STALE_DEPTH = "stale_depth"
    STALE_ODOMETRY = "stale_odometry"
    TRACKING_ERROR = "tracking_error"

    @property
    def is_fault(self) -> bool:
        return self not in (Reason.NONE, Reason.OBSTACLE, Reason.UNSEEN_SPACE, Reason.SPEED_LIMIT, Reason.ENVELOPE)


_ADVICE = {
    Reason.STALE_ODOMETRY: "check the link to PX4, and its estimator",
    Reason.STALE_COMMAND: "check the planner, and the machine's load",
    Reason.BAD_COMMAND: "the planner sent NaN, infinity or a frame other than odom; check the policy",
    Reason.TRACKING_ERROR: "the vehicle strayed from its path; check the wind, and the vehicle file's figures",
    Reason.NO_HOME: "the envelope needs PX4's home position; wait for GPS",
    Reason.OUTSIDE_ENVELOPE: "fly into the envelope, above its floor",
}
_BLOCKERS = {FREE: Reason.NONE, UNKNOWN: Reason.UNSEEN_SPACE, OCCUPIED: Reason.OBSTACLE}
# Where several things change a command, the last of these is the one reported.
_GRAVITY = (Reason.NONE, Reason.SPEED_LIMIT, Reason.UNSEEN_SPACE, Reason.ENVELOPE, Reason.OBSTACLE)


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


class Guard:
    """Times are seconds on one clock. Each input has the time of its capture, and `now_s` is when it arrived.

    In `shadow` the vehicle is the pilot's, and each verdict is what the guard would do from where the vehicle is.
    """

    def __init__(
        self, vehicle: Vehicle, space: SeenSpace | None = None, envelope: Envelope | None = None, shadow: bool = False
    ) -> None:
        self._vehicle = envelope.slowed(vehicle) if envelope else vehicle
        self._space, self._envelope, self._shadow = space or SeenSpace(vehicle), envelope, shadow
        self._mount = vehicle.sensors[0].mount.pose()
        self._poses, self._velocity = PoseHistory(), np.zeros(3)
        self._odometry: Feed[None] = Feed(MAX_SENSOR_AGE_S)
        self._depths: Feed[tuple[Array, Pinhole]] = Feed(MAX_DEPTH_GAP_S)
        self._commands: Feed[None] = Feed(MAX_COMMAND_AGE_S, MAX_COMMAND_AGE_S)
        self._command = Command(np.zeros(3), np.zeros(3))
        self._bad_command_s = self._decided_s = self._forgot_s = self._began_s = -math.inf
        self._aim_rad: tuple[float, float] | None = None
        self._state: FlightState | None = None  # a guard that runs alone hears none
        self._home: Home | None = None
        self._fence: Fence | None = None
        self._setpoint: Setpoint | None = None  # until a shot's first command, the vehicle is someone else's

    def take_state(self, now_s: float, state: FlightState) -> None:
        before, self._state = self._state or FlightState(epoch=state.epoch), state
        if state.epoch != before.epoch:
            self._space.forget()
            self._poses, self._setpoint, self._forgot_s = PoseHistory(), None, now_s
        if not state.phase.is_engaged or (state.phase is Phase.ENGAGING and before.phase is not Phase.ENGAGING):
            self._setpoint = None
        # The envelope stays where it was when the shot began.
        if self._envelope and state.home and self._setpoint is None and state.home != self._home:
            self._fence, self._home = Fence(self._envelope, state.home, self._vehicle), state.home

    def take_odometry(self, now_s: float, stamp_s: float, body: Pose, velocity: Array) -> None:
        usable = stamp_s > self._forgot_s and np.isfinite([*body.vector(), *velocity]).all()
        if usable and self._odometry.offer(now_s, stamp_s, None):
            self._poses.add(stamp_s, body)
            self._velocity = velocity
            self._observe()

    def take_camera(self, camera: Pose) -> None:
        """A shot begins with the camera where the pilot left it."""
        yaw_rad, pitch_rad, _ = camera_angles(camera.rotation)
        self._aim_rad = yaw_rad, pitch_rad

    def take_depth(self, now_s: float, stamp_s: float, depth_m: Array, camera: Pinhole) -> None:
        # A frame without one valid pixel is a blind sensor, however new it is.
        if (np.abs(depth_m) > 0).any():
            self._depths.offer(now_s, stamp_s, (depth_m, camera))
            self._observe()

    def take_command(self, now_s: float, stamp_s: float, command: Command) -> None:
        if not (np.abs([command.velocity, command.camera_rate]) < 1e6).all():
            self._bad_command_s = now_s
        elif self._commands.offer(now_s, stamp_s, None):
            self._command = command

    def depth_check(self, now_s: float) -> Check:
        return feed_check(f"{self._vehicle.sensors[0].topic}/image_raw", self._depths, now_s, MIN_DEPTH_HZ)

    def report(self, now_s: float, verdict: Verdict | None, calibration: Check | None = None) -> Report:
        """Between shots there is rightly no command."""
        reason = verdict.reason if verdict else Reason.STALE_ODOMETRY
        idle = not (self._state and self._state.phase.in_shot)
        depth = calibration if calibration and calibration.refuses else self.depth_check(now_s)
        if reason in (Reason.STALE_DEPTH, Reason.CLOCK_FAULT):
            return Report(False, reason.value, str(depth) if depth.refuses else "")
        if reason is Reason.STALE_COMMAND and idle:
            return Report(False, Reason.STALE_DEPTH.value, str(depth)) if depth.refuses else Report(True, reason.value)
        return Report(not reason.is_fault, reason.value, _ADVICE.get(reason, ""))

    def decide(self, now_s: float) -> Verdict | None:
        """The next setpoint; None until there has been odometry."""
        if not self._poses:
            return None
        dt, self._decided_s = min(now_s - self._decided_s, 1.0), now_s
        age_s = min(now_s - self._poses.newest_time_s, MAX_SENSOR_AGE_S)
        measured = self._poses.newest.position + self._velocity * age_s
        reason = self._input_fault(now_s, measured)
        if self._setpoint is None:
            yaw_rad = body_yaw(self._poses.newest.rotation)
            state = np.array([measured, self._velocity, np.zeros(3)])
            here = Setpoint(state, yaw_rad, 0.0, self._aim_rad or (yaw_rad, 0.0))
            if reason is not Reason.NONE:
                return Verdict(replace(here, state=state * [[1], [0], [0]]), np.zeros(3), reason)
            self._space.vouch_for(measured)
            self._setpoint, self._began_s, dt = here, now_s, 0.0
        elif self._shadow:
            _, velocity, acceleration = self._setpoint.state
            state = np.array([measured - velocity * dt, velocity, acceleration])
            self._setpoint = replace(self._setpoint, state=state, aim_rad=self._aim_rad or self._setpoint.aim_rad)

        off_track = measured - self._setpoint.state[0] - self._setpoint.state[1] * dt
        if reason is Reason.NONE and np.linalg.norm(off_track) > 2 * self._vehicle.tracking_margin_m:
            reason = Reason.TRACKING_ERROR
        if reason is Reason.NONE and self._time_is_up(now_s, self._setpoint):
            reason = Reason.ENVELOPE
        if reason is not Reason.NONE:
            self._setpoint = self._setpoint.braked(dt, self._vehicle.limits)
            return Verdict(self._setpoint, np.zeros(3), reason)

        velocity, reason = self._safe_velocity(self._setpoint.state, off_track, dt)
        self._setpoint, camera_rate = self._follow(self._setpoint, velocity, dt)
        return Verdict(self._setpoint, camera_rate, reason)

    def _observe(self) -> None:
        """A frame waits until the vehicle's pose at its capture is known."""
        if (frame := self._depths.take(self._poses.newest_time_s)) and frame[0] >= self._poses.oldest_time_s:
            stamp_s, (depth_m, camera) = frame
            self._space.observe(depth_m, camera, self._poses.at(stamp_s) * self._mount)

    def _input_fault(self, now_s: float, position: Array) -> Reason:
        for feed, stale in ((self._odometry, Reason.STALE_ODOMETRY), (self._depths, Reason.STALE_DEPTH)):
            if lapse := feed.lapse(now_s):
                return Reason.CLOCK_FAULT if lapse is Lapse.FUTURE else stale
        if self._envelope and not self._shadow:
            if self._fence is None:
                return Reason.NO_HOME
            if not self._fence.contains(position):
                return Reason.OUTSIDE_ENVELOPE
        if now_s - self._bad_command_s < BAD_COMMAND_HOLD_S:
            return Reason.BAD_COMMAND
        if self._commands.lapse(now_s) or (self._state and not self._state.phase.is_engaged):
            return Reason.STALE_COMMAND
        return Reason.NONE

    def _time_is_up(self, now_s: float, setpoint: Setpoint) -> bool:
        """Whether a stop must begin now to be over within the envelope's duration."""
        if self._envelope is None:
            return False
        stop_s = time_to_rest_s(setpoint.state, self._vehicle.limits) + self._vehicle.delay_s
        return now_s - self._began_s + stop_s >= self._envelope.bounds.duration_s

    def _first_blocked(self, path: Array) -> tuple[int, Reason]:
        clear, space = self._space.first_blocked(path)
        if self._fence and (fenced := self._fence.first_blocked(path)) < clear:
            return fenced, Reason.ENVELOPE
        return clear, _BLOCKERS[space]

    def _safe_velocity(self, state: Array, off_track: Array, dt: float) -> tuple[Array, Reason]:
        """The nearest velocity whose stop is clear, both along the reference and from where the vehicle really is."""
        asked = self._limited(self._command.velocity)
        reason = Reason.NONE if np.allclose(asked, self._command.velocity) else Reason.SPEED_LIMIT
        if self._fence:
            unfenced, asked = asked, self._fence.levelled(state[0], asked)
            reason = reason if np.allclose(asked, unfenced) else Reason.ENVELOPE
        for velocity, obstruction in self._candidates(state[0] + off_track, asked):
            path = path_to_rest(state, velocity, dt + self._vehicle.delay_s, self._vehicle.limits)
            blocker = self._first_blocked(path)[1]
            if blocker is Reason.NONE:
                blocker = self._first_blocked(path + off_track)[1]
            reason = max(reason, obstruction, blocker, key=_GRAVITY.index)
            if blocker is Reason.NONE:
                return velocity, reason
        return np.zeros(3), reason

    def _candidates(self, position: Array, asked: Array) -> list[tuple[Array, Reason]]:
        """Velocities slowed to suit the room in their direction, nearest first, with what obstructs the asked one."""
        speed = float(np.linalg.norm(asked))
        if speed < 1e-3:
            return [(np.zeros(3), Reason.NONE)]
        azimuth, elevation = (_SWERVES_RAD + np.array([math.atan2(asked[1], asked[0]), math.asin(asked[2] / speed)])).T
        directions = np.column_stack(
            [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
        )
        ray_m, obstruction = [0.0], Reason.NONE
        velocities: list[Array] = []
        while speed_within(ray_m[-1], self._vehicle) < speed:
            ray_m.append(ray_m[-1] + VOXEL_M)
        for direction in directions:
            clear, blocker = self._first_blocked(position + np.outer(ray_m, direction))
            if not velocities:
                obstruction = blocker
                if blocker is Reason.NONE:
                    return [(asked, blocker), (0.7 * asked, blocker)]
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
        """A three-axis gimbal takes the camera's yaw, so the airframe can point its sensor where it is asked to go."""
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
        if self._vehicle.gimbal != "three-axis":
            yaw_rad, heading_rate = last.heading_rad, yaw_rate
        if self._vehicle.gimbal == "none":
            pitch_rate = 0.0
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
    depth_inside_m(np.zeros((3, 2)), np.zeros((1, 2)))
