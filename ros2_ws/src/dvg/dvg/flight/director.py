"""One shot's commands: from the policy, round a subject or along a recording, with the live changes eased in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dvg.flight.direction import Direction
from dvg.flight.easing import EASE_S, Eased, Fade, Patience
from dvg.flight.guard import Command
from dvg.flight.lock import Lock, Track, fixed_point
from dvg.flight.replay import MAX_APPROACH_M, Recording, Replay
from dvg.flight.route import Route
from dvg.flight.script import Script, placed
from dvg.flight.shot import Shot, choose_pace
from dvg.flight.state import EndReason, FlightState, Phase
from dvg.flight.steering import top_speed_mps
from dvg_geometry.arrays import Array
from dvg_geometry.camera import Pinhole
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.vehicle import Vehicle
from dvg_model.runtime.description import UNGUIDED, Style, StyleScale

NUDGE = np.array([1.5, 1.0, math.radians(20)])  # at full deflection, a second: left, up, and a turn to the left
RATE_SPAN_S = 0.2
LEAD_S = np.repeat([0.9, 0.5], 3)  # from an image to a change in the vehicle's velocity, and in the camera's rate


@dataclass(frozen=True)
class Brief:
    """What stays the same for a whole flight."""

    vehicle: Vehicle
    scales: Mapping[Style, StyleScale]
    is_guided: bool = False
    script: Script = field(default_factory=Script)
    recording: Recording | None = None

    def objection(self, direction: Direction) -> str | None:
        has_keyframes = bool(direction.marks or self.script.keyframes)
        if self.recording:
            return "a replay takes no keyframes and no subject" if has_keyframes or direction.subject else None
        if direction.style not in self.scales:
            return f"this policy has no style {direction.style!r}; choose one of: {', '.join(self.scales)}"
        if has_keyframes and not self.is_guided:
            return UNGUIDED
        if has_keyframes and direction.subject:
            return "keyframes and a subject would both aim the camera; give one or the other"
        if direction.subject and self.vehicle.gimbal == "none":
            return "subject lock needs a gimbal"
        return None

    def pace_mps(self, direction: Direction) -> float:
        if self.recording:
            return min(direction.pace or self.recording.cruise_mps, top_speed_mps(self.vehicle))
        return choose_pace(direction.pace, self.scales[direction.style], self.vehicle)


@dataclass(frozen=True)
class Moment:
    """What the planner knows at one moment."""

    now_s: float
    state: FlightState
    cameras: PoseHistory
    lens: Pinhole
    track: Track

    @property
    def rates(self) -> Array:
        """The camera's, in its own axes."""
        return -self.cameras.newest.motion_to(self.cameras.at(self.cameras.newest_time_s - RATE_SPAN_S)) / RATE_SPAN_S


def hindrance(brief: Brief, direction: Direction, moment: Moment) -> str | None:
    """Why a shot cannot begin here and now."""
    camera, home = moment.cameras.newest, moment.state.home
    if brief.recording:
        if brief.recording.home and not home:
            return "the take is anchored to GPS, and PX4 has no home position; wait for GPS"
        recording = brief.recording.anchored(home) if home else brief.recording
        if (far_m := recording.distances_m(camera.position).min()) > MAX_APPROACH_M:
            return f"the take is {far_m:.0f} m away; fly to within {MAX_APPROACH_M:.0f} m of it"
    elif subject := direction.subject:
        if (point := _point_of(direction, moment)) is None:
            return "nothing fresh comes on dvg/subject" if subject.moving else "PX4 has no home position; wait for GPS"
        if Lock(subject, point, camera).is_too_close(camera.position):
            return "the subject is within 5 m; fly further from it"
    return None


def _point_of(direction: Direction, moment: Moment) -> Array | None:
    assert direction.subject is not None
    if direction.subject.moving:
        return moment.track.at(moment.now_s)
    return fixed_point(direction.subject, moment.cameras.newest, moment.lens, moment.state.home)


class Director:
    def __init__(self, brief: Brief, direction: Direction, moment: Moment) -> None:
        camera, home, keyframes = moment.cameras.newest, moment.state.home, direction.marks or brief.script.keyframes
        self.ending = EndReason.NONE
        self._brief, self._commanded_s = brief, moment.now_s
        self._route = Route(keyframes, camera) if keyframes else None
        self._direction, self._asked_mps = direction, self._pace_for(direction)
        self._pace, self._nudge = Eased(self._asked_mps), Eased(np.zeros(3))
        self._fade, self._patience = Fade(), Patience()
        self._lock: Lock | None = None
        self._locked = Eased(bool(direction.subject), 2 * EASE_S)
        self._locks = Eased(np.zeros(6))  # what a change of subject would make jump
        self.replay: Replay | None = None
        self.shot: Shot | None = None
        if brief.recording:
            self.replay = Replay(brief.recording.anchored(home) if home else brief.recording, camera)
        else:
            scale = brief.scales[direction.style]
            self.shot = Shot(scale, scale.speed_mps if keyframes else self._asked_mps, moment.now_s)

    def direct(self, direction: Direction) -> None:
        self._direction, self._asked_mps = direction, self._pace_for(direction)

    def keyframes(self, camera: Pose, moment: Moment) -> Array | None:
        """For the policy, with an image from `camera`."""
        if self._route is None:
            return None
        metres_per_unit = self._brief.scales[self._direction.style].metres_per_unit
        return self._route.ahead(camera, float(self._pace.value), metres_per_unit, LEAD_S * moment.rates)

    def command(self, moment: Moment) -> Command | None:
        """None when the policy is overdue."""
        dt, self._commanded_s = moment.now_s - self._commanded_s, moment.now_s
        camera, direction, flying = moment.cameras.newest, self._direction, moment.state.phase is Phase.FLYING
        pace_mps, share = (
            float(self._pace.follow(self._asked_mps, dt)),
            self._fade.share(dt, flying, moment.state.remaining_s),
        )
        if self.replay:
            command = self.replay.command(camera, pace_mps, share, dt)
            self._get_on(self.replay.has_ended, self.replay.left_s, dt * flying)
            return command
        assert self.shot is not None
        if self._route:
            self._get_on(self._route.has_arrived(camera), self._route.left_s(camera, 1), dt * flying)
        else:
            self.shot.pace_mps = pace_mps
        if (planned := self.shot.command(moment.now_s, camera, flying, moment.state.remaining_s)) is None:
            return None
        asked = NUDGE * (direction.nudge_left, direction.nudge_up, direction.nudge_turn)
        left_mps, up_mps, turn_rate = share * self._nudge.follow(asked, dt)
        nudge_mps = placed((0, left_mps, up_mps), camera) - camera.position
        rates = np.concatenate([planned.velocity + nudge_mps, planned.camera_rate + np.array([0, 0, turn_rate])])
        locked = self._locked.follow(bool(direction.subject), dt)
        if (held := self._hold(moment, pace_mps, share, nudge_mps, dt)) is not None:
            rates = rates + locked * (held - rates)
        return Command(rates[:3], rates[3:])

    def _hold(self, moment: Moment, pace_mps: float, share: float, nudge_mps: Array, dt: float) -> Array | None:
        """The lock's velocity and rate. One that has been let go goes on while it fades."""
        camera, subject, before = moment.cameras.newest, self._direction.subject, self._lock
        if subject and (subject.moving or before is None or before.subject is not subject):
            if (point := _point_of(self._direction, moment)) is None:
                self.ending = EndReason.SUBJECT_LOST
                return np.zeros(6)
            self._lock = before if before and before.subject is subject else Lock(subject, point, camera)
            self._lock.follow(point, moment.track.velocity * subject.moving)
        if self._lock is None:
            return None
        if subject and self._lock.is_too_close(camera.position):
            self.ending = EndReason.SUBJECT_TOO_CLOSE
        self._lock.nudge(nudge_mps[2] * dt)
        velocity = camera.rotation.apply(moment.rates[:3])

        def rates_of(lock: Lock) -> Array:
            command = lock.command(camera, velocity, pace_mps, nudge_mps)
            return np.concatenate([share * command.velocity, command.camera_rate])

        held = rates_of(self._lock)
        if before and before is not self._lock:
            self._locks = Eased(self._locks.value + rates_of(before) - held, 2 * EASE_S)
        return held + self._locks.follow(0, dt)

    def _get_on(self, has_arrived: bool, left: float, dt: float) -> None:
        if has_arrived and dt:
            self.ending = EndReason.COMPLETED
        elif self._patience.has_run_out(left, dt):
            self.ending = EndReason.BLOCKED

    def _pace_for(self, direction: Direction) -> float:
        """Keyframes with a duration and no pace are flown in that time."""
        if self._route and not direction.pace and (duration_s := self._brief.script.duration_s):
            pace_mps = self._route.length_m / max(duration_s - 3 * EASE_S, duration_s / 2)
            direction = direction.changed(pace=min(max(pace_mps, 0.2), 100))
        return self._brief.pace_mps(direction)
