"""The collision guard: it takes sensors, odometry and commands, and gives a setpoint that is safe to follow."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dvg.flight.feed import MAX_SENSOR_AGE_S, Feed, Lapse
from dvg.flight.fence import Fence, depth_inside_m
from dvg.flight.preflight import MIN_DEPTH_HZ, Check, feed_check
from dvg.flight.reason import Reason
from dvg.flight.reference import REST_MPS, Setpoint, advance, time_to_rest_s
from dvg.flight.report import Report
from dvg.flight.seen_space import SeenSpace
from dvg.flight.sight import Eye, Sight
from dvg.flight.state import FlightState, Home, Phase
from dvg.flight.status import STILL_MPS
from dvg.flight.steering import Course, Steering, top_speed_mps
from dvg_geometry.arrays import Array
from dvg_geometry.envelope import Envelope
from dvg_geometry.frames import body_yaw, camera_angles, wrap_angle
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.readings import Cloud, DepthImage, Reading, Scan
from dvg_geometry.sensors import CloudSensor, DepthSensor
from dvg_geometry.vehicle import AIM_PITCH_RAD, Vehicle

RATE_HZ = 30
MAX_COMMAND_AGE_S = 0.25
MAX_DEPTH_GAP_S = 0.2
LASTING_FAULT_S = 1.5  # long enough to end the shot: one NaN, or one moment off the path, is enough
HEADING_GAIN_PER_S = 8.0
LOOKING_FEED_FORWARD = 0.75  # of the turn to look; with all of it, PX4 would swing far past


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
    is_emergency: bool = False


class Guard:
    """Times are seconds on one clock. Each input has the time of its capture, and `now_s` is when it arrived.

    In `shadow` the vehicle is the pilot's, and each verdict is what the guard would do from where the vehicle is.
    """

    def __init__(
        self, vehicle: Vehicle, space: SeenSpace | None = None, envelope: Envelope | None = None, shadow: bool = False
    ) -> None:
        self._vehicle = envelope.slowed(vehicle) if envelope else vehicle
        self._space, self._envelope, self._shadow = space or SeenSpace(vehicle), envelope, shadow
        self._steering = Steering(self._vehicle, self._space)
        self._eyes = [Eye(vehicle, sensor) for sensor in vehicle.sensors]
        self._sights: list[Feed[Sight]] = [Feed(MAX_DEPTH_GAP_S) for _ in self._eyes]
        self._ranges_m: dict[int, float] = {}
        self._poses, self._velocity = PoseHistory(), np.zeros(3)
        self._odometry: Feed[None] = Feed(MAX_SENSOR_AGE_S)
        self._commands: Feed[None] = Feed(MAX_COMMAND_AGE_S, MAX_COMMAND_AGE_S)
        self._command = Command(np.zeros(3), np.zeros(3))
        self._bad_command_s = self._strayed_s = self._decided_s = self._forgot_s = self._began_s = -math.inf
        self._aim_rad: tuple[float, float] | None = None
        self._state: FlightState | None = None  # a guard that runs alone hears none
        self._home: Home | None = None
        self._setpoint: Setpoint | None = None  # until a shot's first command, the vehicle is someone else's
        self._left_at: Array | None = None  # where a guard that runs alone last let go

    def take_state(self, now_s: float, state: FlightState) -> None:
        before, self._state = self._state or FlightState(epoch=state.epoch), state
        if state.epoch != before.epoch:
            self._space.forget()
            self._poses, self._setpoint, self._forgot_s = PoseHistory(), None, now_s
        if not state.phase.is_engaged or (state.phase is Phase.ENGAGING and before.phase is not Phase.ENGAGING):
            self._setpoint, self._strayed_s = None, -math.inf
        # The envelope stays where it was when the shot began.
        if self._envelope and state.home and self._setpoint is None and state.home != self._home:
            self._steering.fence, self._home = Fence(self._envelope, state.home, self._vehicle), state.home

    def take_odometry(self, now_s: float, stamp_s: float, body: Pose, velocity: Array) -> None:
        usable = stamp_s > self._forgot_s and math.isfinite(body.position.sum() + velocity.sum())
        if usable and self._odometry.offer(now_s, stamp_s, None):
            self._poses.add(stamp_s, body)
            self._velocity = velocity
            self._observe()

    def take_camera(self, camera: Pose) -> None:
        """A shot begins with the camera where the pilot left it."""
        yaw_rad, pitch_rad, _ = camera_angles(camera.rotation)
        self._aim_rad = yaw_rad, pitch_rad

    def take_reading(self, now_s: float, stamp_s: float, reading: Reading, sensor: int = 0) -> None:
        """`sensor` counts through those of the vehicle file."""
        if sight := self._eyes[sensor].look(reading):
            self._sights[sensor].offer(now_s, stamp_s, sight)
            if sight.views and self._ranges_m.get(sensor) != sight.range_m:
                self._ranges_m[sensor] = sight.range_m
                self._steering.top_speed_mps = top_speed_mps(self._vehicle, max(self._ranges_m.values()))
            self._observe()

    def take_command(self, now_s: float, stamp_s: float, command: Command) -> None:
        if not (np.abs([command.velocity, command.camera_rate]) < 1e6).all():
            self._bad_command_s = now_s
        elif self._commands.offer(now_s, stamp_s, None):
            self._command = command

    def sensor_checks(self, now_s: float) -> list[Check]:
        sensors = zip(self._vehicle.sensors, self._sights, strict=True)
        return [feed_check(sensor.data_topic, sights, now_s, MIN_DEPTH_HZ) for sensor, sights in sensors]

    def report(self, now_s: float, verdict: Verdict | None, calibrations: tuple[Check, ...] = ()) -> Report:
        """Between shots there is rightly no command."""
        reason = verdict.reason if verdict else Reason.STALE_ODOMETRY
        idle = reason is Reason.STALE_COMMAND and not (self._state and self._state.phase.in_shot)
        if idle or reason in (Reason.STALE_DEPTH, Reason.CLOCK_FAULT):
            for check in (*calibrations, *self.sensor_checks(now_s)):
                if check.refuses:
                    return Report(False, (Reason.STALE_DEPTH if idle else reason).value, str(check))
        return Report(True, reason.value) if idle else Report(not reason.is_fault, reason.value, reason.advice)

    def decide(self, now_s: float) -> Verdict | None:
        """The next setpoint; None until there has been odometry."""
        if not self._poses:
            return None
        dt, self._decided_s = min(now_s - self._decided_s, 1.0), now_s
        age_s = min(now_s - self._poses.newest_time_s, MAX_SENSOR_AGE_S)
        measured = self._poses.newest.position + self._velocity * age_s
        reason = self._input_fault(now_s, measured)
        yaw_rad = body_yaw(self._poses.newest.rotation)
        if self._setpoint is None:
            state = np.array([measured, self._velocity, np.zeros(3)])
            here = Setpoint(state, yaw_rad, 0.0, self._aim_rad or (yaw_rad, 0.0))
            if reason is not Reason.NONE:
                return Verdict(replace(here, state=state * [[1], [0], [0]]), np.zeros(3), reason)
            if self._left_at is None or math.dist(measured, self._left_at) > self._vehicle.start_bubble_m:
                self._space.vouch_for(measured, now_s)
            self._setpoint, self._began_s, dt = here, now_s, 0.0
        elif self._shadow:
            _, velocity, acceleration = self._setpoint.state
            state = np.array([measured - velocity * dt, velocity, acceleration])
            self._setpoint = replace(self._setpoint, state=state, aim_rad=self._aim_rad or self._setpoint.aim_rad)

        last = self._setpoint
        off_track = measured - last.state[0] - last.state[1] * dt
        if reason is not Reason.STALE_ODOMETRY and math.hypot(*off_track) > self._vehicle.tracking_margin_m:
            reason, self._strayed_s = Reason.TRACKING_ERROR if reason is Reason.NONE else reason, now_s
            if self._state is None and last.speed_mps < REST_MPS and math.hypot(*self._velocity) < STILL_MPS:
                self._setpoint, self._left_at = None, last.state[0]  # with no autopilot node to end the shot
                return Verdict(last, np.zeros(3), reason)
        if reason is Reason.NONE and self._time_is_up(now_s, last):
            reason = Reason.ENVELOPE
        if reason is not Reason.NONE or (self._state and self._state.phase is Phase.STOPPING):
            self._setpoint = last.braked(dt, self._vehicle.limits)
            return Verdict(self._setpoint, np.zeros(3), reason)

        course = self._steering.choose(last.state, off_track, self._command.velocity, yaw_rad, dt)
        self._setpoint, camera_rate = self._follow(last, course, dt)
        return Verdict(self._setpoint, camera_rate, course.reason, course.is_emergency)

    def _observe(self) -> None:
        """A reading waits until the vehicle's pose at its capture is known."""
        for eye, sights in zip(self._eyes, self._sights, strict=True):
            if (taken := sights.take(self._poses.newest_time_s)) and taken[0] >= self._poses.oldest_time_s:
                stamp_s, sight = taken
                self._space.observe(sight, self._poses.at(stamp_s) * eye.mount, stamp_s)

    def _input_fault(self, now_s: float, position: Array) -> Reason:
        feeds: list[Feed[Any]] = [self._odometry, *self._sights]
        for feed in feeds:
            if lapse := feed.lapse(now_s):
                stale = Reason.STALE_ODOMETRY if feed is self._odometry else Reason.STALE_DEPTH
                return Reason.CLOCK_FAULT if lapse is Lapse.FUTURE else stale
        if self._envelope and not self._shadow:
            if self._steering.fence is None:
                return Reason.NO_HOME
            if not self._steering.fence.contains(position):
                return Reason.OUTSIDE_ENVELOPE
        if now_s - self._bad_command_s < LASTING_FAULT_S:
            return Reason.BAD_COMMAND
        if self._commands.lapse(now_s) or (self._state and not self._state.phase.is_engaged):
            return Reason.STALE_COMMAND
        return Reason.TRACKING_ERROR if now_s - self._strayed_s < LASTING_FAULT_S else Reason.NONE

    def _time_is_up(self, now_s: float, setpoint: Setpoint) -> bool:
        """Whether a stop must begin now to be over within the envelope's duration."""
        if self._envelope is None:
            return False
        stop_s = time_to_rest_s(setpoint.state, self._vehicle.limits) + self._vehicle.delay_s
        return now_s - self._began_s + stop_s >= self._envelope.bounds.duration_s

    def _follow(self, last: Setpoint, course: Course, dt: float) -> tuple[Setpoint, Array]:
        """A three-axis gimbal takes the camera's yaw, so the airframe can point its sensors where it is to go."""
        limits, (east, north, _), rate = self._vehicle.limits, course.look, self._command.camera_rate
        max_rate = math.radians(limits.yaw_rate_dps)
        off_heading = wrap_angle(math.atan2(north, east) - last.heading_rad) if math.hypot(east, north) > 0.1 else 0
        yaw_rad, pitch_rad = last.aim_rad
        right = np.array([math.sin(yaw_rad), -math.cos(yaw_rad), 0])
        heading_rate, yaw_rate, pitch_rate = (
            min(max(float(wanted), -max_rate), max_rate)
            for wanted in (HEADING_GAIN_PER_S * off_heading, rate[2], rate @ right)
        )
        if self._vehicle.gimbal != "three-axis":
            yaw_rad, heading_rate = last.heading_rad, yaw_rate
        if self._vehicle.gimbal == "none":
            pitch_rate = 0.0
        pitch_rad = min(max(pitch_rad + pitch_rate * dt, AIM_PITCH_RAD[0]), AIM_PITCH_RAD[1])
        state, heading_rad = advance(last.state, course.velocity, dt, limits), last.heading_rad + heading_rate * dt
        if self._vehicle.gimbal == "three-axis":
            heading_rate *= LOOKING_FEED_FORWARD
        setpoint = Setpoint(
            state, wrap_angle(heading_rad), heading_rate, (wrap_angle(yaw_rad + yaw_rate * dt), pitch_rad)
        )
        return setpoint, right * pitch_rate * (pitch_rad not in AIM_PITCH_RAD) + (0, 0, yaw_rate)


def warm_up(vehicle: Vehicle) -> None:
    """Run every compiled kernel once, so that nothing compiles in flight."""
    guard = Guard(vehicle)
    guard.take_odometry(0, 0, Pose.identity(), np.zeros(3))
    for index, sensor in enumerate(vehicle.sensors):
        reading: Reading = Scan(np.full(8, 5.0), 0.0, 0.1, 0.1, 10.0)
        if isinstance(sensor, DepthSensor):
            reading = DepthImage(np.full((sensor.height, sensor.width), 5.0), sensor.pinhole())
        elif isinstance(sensor, CloudSensor):
            reading = Cloud(np.array([[5.0, 0, 0]]))
        guard.take_reading(0, 0, reading, index)
    guard.take_command(0, 0, Command(np.array([1.0, 0, 0]), np.zeros(3)))
    guard.decide(0)
    depth_inside_m(np.zeros((3, 2)), np.zeros((1, 2)))
