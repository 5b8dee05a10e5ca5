"""The planner and a guarded vehicle on a stepped clock, without ROS or MAVLink."""

import numpy as np

from dvg.evaluation.airframe import Airframe
from dvg.evaluation.demonstrations import SCALES
from dvg.flight.guard import RATE_HZ
from dvg.flight.planner import REPLAYING, Planner
from dvg.flight.replay import Recording
from dvg.flight.shot import CHUNK_DELAY_S
from dvg.flight.state import EndReason, FlightState, Home, Phase
from dvg_geometry.frames import camera_angles
from dvg_geometry.pose import Pose

HOME = Home(x_m=0, y_m=0, z_m=0, latitude_deg=47, longitude_deg=8, altitude_m=400)


def nothing(camera, _pose, _range_m):
    return np.full((camera.height, camera.width), np.inf, np.float32)


def straight_on(question, _camera):
    return np.tile([0, 0, SCALES[question.direction.style].units_per_step, 0, 0, 0], (5, 1))


def flown_by(policy, world, lens):
    return lambda question, camera: question.put_to(policy, world.renderer.colour(lens, camera))


class Directed:
    """`cameras` are true, and `estimates` are what the planner was told. Both are at 30 Hz, from the shot's start."""

    def __init__(self, brief, direction, start, pilot=straight_on, draw=nothing, rng=None, home=HOME, subject=None):
        yaw_rad, pitch_rad, _ = camera_angles(start.rotation)
        self.airframe = Airframe(brief.vehicle, draw, start.position, yaw_rad, True, rng, pitch_rad)
        self.planner, self.pilot, self.subject = Planner(brief, direction), pilot, subject
        self.state, self.thinking, self.ticks = FlightState(phase=Phase.WAITING, home=home, remaining_s=600), None, 0
        self.cameras, self.estimates, self.commands, self.reports, self.questions = [], [], [], [], []
        self.run(0.5)
        self.readiness = self.reports[-1]
        self.cameras, self.estimates, self.reports = [], [], []
        self.enter(Phase.FLYING)

    positions = property(lambda self: np.array([camera.position for camera in self.cameras]))
    rolled = property(lambda self: self.positions[[report.message for report in self.reports].index(REPLAYING) :])

    @property
    def ending(self):
        return next((each for each in EndReason if self.reports and each.value == self.reports[-1].message), None)

    def enter(self, phase):
        self.state = self.state.model_copy(update={"phase": phase})

    def change(self, **changes):
        self.planner.direct(self.planner.direction.changed(**changes))

    def recording(self):
        return Recording.of(np.arange(len(self.estimates)) / RATE_HZ, self.estimates, self.state.home)

    def run(self, seconds):
        for _ in range(round(seconds * RATE_HZ)):
            if not self.ending:
                self._tick()
        return self

    def _tick(self):
        planner, now_s, camera = self.planner, self.airframe.now_s, self.airframe.camera()
        planner.take_camera(now_s, estimate := Pose(camera.position + self.airframe.drift, camera.rotation))
        planner.take_state(now_s, self.state)
        planner.take_image(now_s, now_s, np.array(now_s), None)
        if self.subject and self.ticks % 6 == 0 and (point := self.subject(now_s)) is not None:
            planner.track.take(now_s, now_s, np.array(point, dtype=float))
        if question := planner.question(now_s):
            self.thinking = question, self.pilot(question, camera)
            self.questions.append(question)
        command = None
        if self.ticks % 2 == 0:
            if self.thinking and now_s >= self.thinking[0].capture_s + CHUNK_DELAY_S:
                planner.take_answer(*self.thinking)
                self.thinking = None
            self.commands += filter(None, [command := planner.command(now_s)])
        self.airframe.step(command)
        self.cameras.append(camera)
        self.estimates.append(estimate)
        self.reports.append(planner.report(now_s))
        self.ticks += 1


def off_path_m(positions, path):
    """RMS, from each position to the nearest place on the path."""
    starts, legs = path[:-1], np.diff(path, axis=0)
    offsets = positions[:, None] - starts
    shares = ((offsets * legs).sum(axis=2) / np.maximum((legs**2).sum(axis=1), 1e-12)).clip(0, 1)
    return float(np.sqrt(((offsets - shares[..., None] * legs) ** 2).sum(axis=2).min(axis=1).mean()))


def off_centre(cameras, points, lens):
    """How far out in each picture the point is: 1 at the edge, and 1/3 at that of the middle third."""
    seen = np.array([c.rotation.apply(p - c.position, inverse=True) for c, p in zip(cameras, points, strict=True)])
    shares = np.abs(seen[:, :2] / seen[:, 2:] * (lens.fx, lens.fy)) / (lens.width / 2, lens.height / 2)
    return np.where(seen[:, 2] > 0, shares.max(axis=1), np.inf)
