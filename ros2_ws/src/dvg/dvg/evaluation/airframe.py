"""A guarded vehicle on a stepped clock: the one closed loop that the suites fly."""

from collections import deque

import numpy as np

from dvg.flight.feed_forward import FeedForward
from dvg.flight.guard import RATE_HZ, Command, Guard, Verdict
from dvg.flight.seen_space import FREE, SeenSpace
from dvg.flight.sight import Sight
from dvg_geometry.arrays import Array
from dvg_geometry.pose import Pose
from dvg_geometry.readings import Reading
from dvg_geometry.vehicle import Vehicle
from dvg_sim import weather
from dvg_sim.gimbal import SimulatedGimbal
from dvg_sim.quadrotor import Quadrotor, Target
from dvg_sim.ranging import Draw, RangeSensor

DT = 1 / RATE_HZ
SENSOR_TICKS, SENSOR_DELAY_TICKS = 3, 3  # 10 Hz, and a tenth of a second late
HOVER_TICKS = 6  # before the flight, so that the sensors are running
DRAG_ERROR = 0.3


class _Unguarded(SeenSpace):
    def observe(self, sight: Sight, sensor: Pose, time_s: float) -> None:
        pass

    def first_stale(self, paths: Array) -> Array:
        return np.full(len(paths), paths.shape[1])

    def first_blocked(self, paths: Array, wider_m: float = 0.0) -> tuple[Array, Array]:
        return np.full(len(paths), paths.shape[1]), np.full(len(paths), FREE)


class Airframe:
    """From a hover. Without the guard, commands are still limited in speed and jerk, but no space is forbidden.

    With a random generator, its drag is not that of its file, gusts blow, its estimate drifts, and its sensors have
    flaws.
    """

    def __init__(
        self,
        vehicle: Vehicle,
        draw: Draw,
        position: Array,
        yaw_rad: float,
        guarded: bool,
        rng: np.random.Generator | None,
        pitch_rad: float = 0.0,
    ) -> None:
        drag_per_s = vehicle.drag_per_s * (1 + DRAG_ERROR * rng.choice([-1, 1]) if rng else 1)
        self.vehicle, self.body = vehicle, Quadrotor(position, yaw_rad, drag_per_s)
        self.guard = Guard(vehicle, None if guarded else _Unguarded(vehicle))
        self.drift: Array = np.zeros(3)
        self._draw, self._sensors = draw, [RangeSensor(sensor, rng) for sensor in vehicle.sensors]
        self._gimbal, self._aim_rad = SimulatedGimbal(yaw_rad, 0.0, pitch_rad), (yaw_rad, pitch_rad)
        self._feed_forward, self._target = FeedForward(vehicle.drag_per_s), Target(self.body.position)
        self._gusts = rng and weather.Wander(rng, weather.GUST_MPS2, weather.GUST_S)
        self._drifts = rng and weather.Wander(rng, weather.DRIFT_M, weather.DRIFT_S)
        self._coming: deque[tuple[int, list[Reading]]] = deque()
        self._tick = -HOVER_TICKS
        self.guard.take_camera(self.camera())
        for _ in range(HOVER_TICKS):
            self.step(None)

    @property
    def now_s(self) -> float:
        return self._tick * DT

    def camera(self) -> Pose:
        """Where it truly is."""
        return self._gimbal.carry(self.vehicle, self.body.pose, self._aim_rad, self.now_s)

    def step(self, command: Command | None) -> Verdict:
        now_s, pose = self.now_s, self.body.pose
        self.guard.take_odometry(now_s, now_s, Pose(pose.position + self.drift, pose.rotation), self.body.velocity)
        if self._tick % SENSOR_TICKS == 0:
            self._coming.append((self._tick, [sensor.read(self._draw, pose) for sensor in self._sensors]))
        if self._coming and self._coming[0][0] + SENSOR_DELAY_TICKS <= self._tick:
            tick, readings = self._coming.popleft()
            for index, reading in enumerate(readings):
                self.guard.take_reading(now_s, tick * DT, reading, index)
        if command:
            self.guard.take_command(now_s, now_s, command)
        verdict = self.guard.decide(now_s)
        assert verdict is not None

        setpoint, self._aim_rad = verdict.setpoint, verdict.setpoint.aim_rad
        position, velocity, acceleration = self._feed_forward.terms(setpoint.state, now_s)
        if self._gusts and self._drifts:
            self.body.gust, self.drift = self._gusts.step(DT), self._drifts.step(DT)
        self.body.fly(self._target, DT)  # a setpoint takes a tick to reach PX4
        self._target = Target(
            position - self.drift, velocity, acceleration, setpoint.heading_rad, setpoint.heading_rate
        )
        self._tick += 1
        return verdict
