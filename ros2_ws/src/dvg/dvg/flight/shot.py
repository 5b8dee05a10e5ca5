"""Turns a policy's chunks of motion into a smooth command at a chosen pace.

A shot is slowed by stretching the model's clock: images are taken less often and each motion lasts longer, so the path
keeps its shape.
"""

from collections import deque
from itertools import pairwise

import numpy as np

from dvg.flight.easing import Fade
from dvg.flight.guard import Command
from dvg.flight.steering import top_speed_mps
from dvg_geometry.arrays import Array
from dvg_geometry.lag import lagged
from dvg_geometry.pose import Pose, PoseHistory
from dvg_geometry.vehicle import Vehicle
from dvg_model.runtime.description import MOTION_RATE_HZ, MOTIONS_PER_IMAGE, StyleScale

DEFAULT_PACE_MPS = 4.5
BLEND_S = 0.14
MAX_CHUNK_LATENESS_S = 0.35
CHUNK_DELAY_S = 0.1  # how long the policy takes on a simulated clock
STALLED_SHARE = 0.25


def choose_pace(asked_mps: float | None, scale: StyleScale, vehicle: Vehicle) -> float:
    """No faster than the policy's own speed, nor than the guard can stop from."""
    return min(
        asked_mps or min(DEFAULT_PACE_MPS, 0.85 * top_speed_mps(vehicle)), scale.speed_mps, top_speed_mps(vehicle)
    )


class Shot:
    def __init__(self, scale: StyleScale, pace_mps: float, now_s: float) -> None:
        self._scale, self.pace_mps = scale, pace_mps
        self._chunk: Array | None = None
        self._chunk_s = self._commanded_s = self._due_s = now_s
        self._fade = Fade()
        self._period_s = MOTIONS_PER_IMAGE * self._step_s
        self._asked: deque[tuple[float, Array]] = deque()  # each rate, and for how long
        self._blended = np.zeros(6)

    @property
    def _step_s(self) -> float:
        return self._scale.speed_mps / self.pace_mps / MOTION_RATE_HZ

    def wants_image(self, now_s: float) -> bool:
        return now_s >= self._due_s

    def executed(self, camera: PoseHistory, capture_s: float) -> Array | None:
        """The last chunk as it was flown, in model units; None where the policy should keep its own prediction.

        Training clips never hover. So a chunk flown slowly is reported at full length, as if the clock had been
        stretched further, and one hardly flown at all is not reported.
        """
        if self._chunk is None:
            return None
        poses = [camera.at(time_s) for time_s in np.linspace(self._chunk_s, capture_s, MOTIONS_PER_IMAGE + 1)]
        flown = self._scale.in_units(np.array([before.motion_to(after) for before, after in pairwise(poses)]))
        flown_units, asked_units = (np.linalg.norm(chunk[:, :3], axis=1).sum() for chunk in (flown, self._chunk))
        if not flown_units > STALLED_SHARE * asked_units:
            return None
        flown[:, :3] *= max(1.0, asked_units / flown_units)
        return flown

    def take_chunk(self, capture_s: float, motions: Array, scale: StyleScale | None = None) -> None:
        """`scale` is the chunk's own, where the style has changed."""
        self._scale = scale or self._scale
        if self._chunk is not None:
            self._period_s = max(capture_s - self._chunk_s, self._step_s)
        self._chunk, self._chunk_s = motions, capture_s
        self._due_s = capture_s + MOTIONS_PER_IMAGE * self._step_s

    def plan(self, captured_at: Pose) -> list[tuple[float, Pose]]:
        """The camera's path over the current chunk, from its image's capture, with the times."""
        poses = [captured_at]
        for motion in () if self._chunk is None else self._chunk:
            poses.append(poses[-1].moved(self._scale.in_metres(motion)))
        return [(self._chunk_s + step * self._step_s, pose) for step, pose in enumerate(poses)]

    def command(self, now_s: float, camera: Pose, flying: bool, remaining_s: float) -> Command | None:
        """None when the next chunk is overdue: the guard then stops the vehicle."""
        dt, self._commanded_s = now_s - self._commanded_s, now_s
        if now_s > self._due_s + MAX_CHUNK_LATENESS_S:
            return None
        wanted = np.zeros(6)
        if self._chunk is not None:
            # A chunk's first motions are already in the past when it arrives, and its last is held until the next.
            step = min(max((now_s - self._chunk_s) / self._step_s - 0.5, 0), MOTIONS_PER_IMAGE - 1)
            shares = np.maximum(1 - np.abs(np.arange(MOTIONS_PER_IMAGE) - step), 0)
            rate = self._scale.in_metres(shares @ self._chunk) / self._step_s
            wanted = self._over_one_period(rate, dt) * self._fade.share(dt, flying, remaining_s)
        self._blended = lagged(self._blended, wanted, dt, BLEND_S)
        return Command(camera.rotation.apply(self._blended[:3]), camera.rotation.apply(self._blended[3:]))

    def _over_one_period(self, rate: Array, dt: float) -> Array:
        """The mean since a chunk's period ago. That cancels the chunks' own rate and all its harmonics: no lag can."""
        self._asked.appendleft((max(dt, 1e-6), rate))
        spans_s, rates = (np.array(column) for column in zip(*self._asked, strict=True))
        ages_s = spans_s.cumsum() - spans_s
        if ages_s[-1] > 2 * self._period_s:
            self._asked.pop()
        return np.average(rates, axis=0, weights=np.clip(self._period_s - ages_s, 0, spans_s))
