"""The planner's logic: when to show the policy an image, and what to ask of the guard."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dvg.flight.feed import MAX_SENSOR_AGE_S, Feed
from dvg.flight.guard import Command
from dvg.flight.preflight import MIN_CAMERA_HZ, Check, feed_check
from dvg.flight.report import Report
from dvg.flight.shot import Shot
from dvg.flight.state import FlightState, Phase
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose, PoseHistory
from dvg_model.runtime.description import StyleScale

MAX_IMAGE_GAP_S = 0.25
FROZEN_AFTER_M = 0.1  # a picture that stays the same over this much travel comes from a frozen camera
POSE_TOPIC = "dvg/camera_pose"


@dataclass(frozen=True)
class Question:
    """For the policy, which must forget all earlier ones if this is the `first` of its shot."""

    capture_s: float
    rgb: Callable[[], Array]
    camera: Pose
    executed: Array | None
    first: bool


class Planner:
    def __init__(self, scale: StyleScale, pace_mps: float, image_topic: str = "camera/image_raw") -> None:
        self._scale, self._pace_mps, self._image_topic = scale, pace_mps, image_topic
        self._state = FlightState()
        self._cameras = PoseHistory(length=2048)
        self._images: Feed[Callable[[], Array]] = Feed(MAX_IMAGE_GAP_S)
        self._picture: tuple[Array, Array] | None = None  # the last new one, and where the camera was then
        self._shot: Shot | None = None
        self._question: Question | None = None
        self._first = True

    def take_state(self, now_s: float, state: FlightState) -> None:
        before, self._state = self._state, state
        if state.epoch != before.epoch:
            self._cameras, self._picture = PoseHistory(length=2048), None
        renewed = state.phase is Phase.ENGAGING and before.phase is not Phase.ENGAGING
        if renewed or state.epoch != before.epoch or not state.phase.is_engaged:
            self._shot = self._question = None
        if state.phase.is_engaged and self._shot is None:
            self._shot, self._first = Shot(self._scale, self._pace_mps, now_s), True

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

    def question(self, now_s: float) -> Question | None:
        """An image waits until the camera's pose at its capture is known."""
        image = self._images.take(self._cameras.newest_time_s)
        if not (image and self._shot and self._question is None and self._shot.wants_image(now_s)):
            return None
        capture_s, rgb = image
        executed = self._shot.executed(self._cameras, capture_s)
        self._question = Question(capture_s, rgb, self._cameras.at(capture_s), executed, self._first)
        self._first = False
        return self._question

    def take_answer(self, question: Question, motions: Array | None) -> list[tuple[float, Pose]]:
        """None for a picture that was damaged. Returns the chunk's plan, unless the answer has outlived its shot."""
        if question is not self._question or self._shot is None:
            return []
        self._question = None
        if motions is None:
            return []
        self._shot.take_chunk(question.capture_s, motions)
        return self._shot.plan(question.camera)

    def report(self, now_s: float) -> Report:
        if (check := self._check(now_s)).refuses:
            return Report(False, f"waiting for {check.name}", str(check))
        return Report(True, "planning" if self._shot else "ready")

    def _check(self, now_s: float) -> Check:
        if now_s - self._cameras.newest_time_s > MAX_SENSOR_AGE_S:
            return Check(POSE_TOPIC, f"nothing comes on {POSE_TOPIC}", "check the gimbal and the link to PX4")
        return feed_check(self._image_topic, self._images, now_s, 0 if self._shot else MIN_CAMERA_HZ)

    def command(self, now_s: float) -> Command | None:
        """None when there is nothing fresh to go on: the guard then stops the vehicle."""
        if self._shot is None or self._check(now_s).refuses:
            return None
        flying = self._state.phase is Phase.FLYING
        return self._shot.command(now_s, self._cameras.newest, flying, self._state.remaining_s)
