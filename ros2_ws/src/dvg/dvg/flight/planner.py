"""The planner's logic: when to show the policy an image, and what to ask of the guard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dvg.flight.direction import Direction
from dvg.flight.director import Brief, Director, Moment, hindrance
from dvg.flight.feed import MAX_SENSOR_AGE_S, Feed
from dvg.flight.guard import Command
from dvg.flight.lock import Track
from dvg.flight.preflight import MIN_CAMERA_HZ, Check, feed_check
from dvg.flight.report import Report
from dvg.flight.script import Keyframe
from dvg.flight.state import EndReason, FlightState, Phase
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose, PoseHistory

if TYPE_CHECKING:
    from dvg_model import Policy

APPROACHING, REPLAYING = "approaching", "replaying"
MAX_IMAGE_GAP_S = 0.25
FROZEN_AFTER_M = 0.1  # a picture that stays the same over this much travel comes from a frozen camera
POSE_TOPIC = "dvg/camera_pose"


@dataclass(frozen=True)
class Question:
    """For the policy, which forgets all earlier ones if this is the `first` of its shot, style or seed."""

    capture_s: float
    rgb: Callable[[], Array]
    camera: Pose
    executed: Array | None
    first: bool
    direction: Direction
    keyframes: Array | None
    scale: float

    def put_to(self, policy: "Policy", rgb: Array) -> Array:
        if self.first:
            policy.reset(self.direction.style, self.direction.seed)
        return policy.step(rgb, executed=self.executed, keyframes=self.keyframes, scale=self.scale)


class Planner:
    def __init__(self, brief: Brief, direction: Direction, image_topic: str = "camera/image_raw") -> None:
        self.brief, self.direction, self._image_topic = brief, direction, image_topic
        self.lens, self.track = brief.vehicle.camera.pinhole(), Track()
        self._state = FlightState()
        self._cameras = PoseHistory(length=2048)
        self._images: Feed[Callable[[], Array]] = Feed(MAX_IMAGE_GAP_S)
        self._picture: tuple[Array, Array] | None = None  # the last new one, and where the camera was then
        self._director: Director | None = None
        self._question: Question | None = None
        self._first = True

    def take_state(self, now_s: float, state: FlightState) -> None:
        before, self._state = self._state, state
        if state.epoch != before.epoch:
            self._cameras, self._picture = PoseHistory(length=2048), None
            self.direction = self.direction.changed(marks=())
        renewed = state.phase is Phase.ENGAGING and before.phase is not Phase.ENGAGING
        if renewed or state.epoch != before.epoch or not state.phase.is_engaged:
            self._director = self._question = None
        if state.phase.is_engaged and self._director is None and self._cameras:
            self._director, self._first = Director(self.brief, self.direction, self._moment(now_s)), True

    def direct(self, direction: Direction) -> None:
        """Raises ValueError, and changes nothing, if it cannot be followed."""
        if objection := self.brief.objection(direction):
            raise ValueError(objection)
        if self._director and direction.marks != self.direction.marks:
            raise ValueError("keyframes are marked and cleared between shots")
        self._first |= (direction.style, direction.seed) != (self.direction.style, self.direction.seed)
        self.direction = direction
        if self._director:
            self._director.direct(direction)

    def keyframe_here(self, now_s: float) -> Keyframe:
        if now_s - self._cameras.newest_time_s > MAX_SENSOR_AGE_S:
            raise ValueError(f"nothing comes on {POSE_TOPIC}")
        return Keyframe.at(self._cameras.newest)

    def take_camera(self, stamp_s: float, camera: Pose) -> None:
        self._cameras.add(stamp_s, camera)

    def take_image(self, now_s: float, capture_s: float, data: Array, rgb: Callable[[], Array]) -> None:
        """`data` is the picture in any encoding."""
        if self._cameras:
            position = self._cameras.newest.position
            if self._picture is None or not np.array_equal(data, self._picture[0]):
                self._picture = data, position
            elif np.linalg.norm(position - self._picture[1]) > FROZEN_AFTER_M and self._state.phase.in_shot:
                return
        self._images.offer(now_s, capture_s, rgb)

    @property
    def next_capture_s(self) -> float | None:
        """Of the image that a question would be about."""
        return self._images.newest_stamp_s(self._cameras.newest_time_s)

    def question(self, now_s: float) -> Question | None:
        """An image waits until the camera's pose at its capture is known."""
        image, director = self._images.take(self._cameras.newest_time_s), self._director
        if not (image and director and director.shot and self._question is None and director.shot.wants_image(now_s)):
            return None
        (capture_s, rgb), camera = image, self._cameras.at(image[0])
        executed, keyframes = (
            director.shot.executed(self._cameras, capture_s),
            director.keyframes(camera, self._moment(now_s)),
        )
        self._question = Question(
            capture_s, rgb, camera, executed, self._first, self.direction, keyframes, self.brief.script.scale
        )
        self._first = False
        return self._question

    def take_answer(self, question: Question, motions: Array | None) -> list[tuple[float, Pose]]:
        """None for a picture that was damaged. Returns the chunk's plan, unless the answer has outlived its shot."""
        if question is not self._question or not (self._director and (shot := self._director.shot)):
            return []
        self._question = None
        if motions is None:
            self._first |= question.first
            return []
        shot.take_chunk(question.capture_s, motions, self.brief.scales[question.direction.style])
        return shot.plan(question.camera)

    def report(self, now_s: float) -> Report:
        if (check := self._check(now_s)).refuses:
            return Report(False, f"waiting for {check.name}", str(check))
        if (director := self._director) is None:
            found = hindrance(self.brief, self.direction, self._moment(now_s))
            return Report(False, "no way to begin", found) if found else Report(True, "ready")
        if director.ending is not EndReason.NONE:
            return Report(True, director.ending.value)
        return Report(
            True, (REPLAYING if director.replay.is_rolling else APPROACHING) if director.replay else "planning"
        )

    def _moment(self, now_s: float) -> Moment:
        return Moment(now_s, self._state, self._cameras, self.lens, self.track)

    def _check(self, now_s: float) -> Check:
        if now_s - self._cameras.newest_time_s > MAX_SENSOR_AGE_S:
            return Check(POSE_TOPIC, f"nothing comes on {POSE_TOPIC}", "check the gimbal and the link to PX4")
        return feed_check(self._image_topic, self._images, now_s, 0 if self._director else MIN_CAMERA_HZ)

    def command(self, now_s: float) -> Command | None:
        """None when there is nothing fresh to go on: the guard then stops the vehicle."""
        if self._director is None or self._check(now_s).refuses:
            return None
        return self._director.command(self._moment(now_s))
