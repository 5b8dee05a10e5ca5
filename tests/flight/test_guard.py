import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvg.config import load_vehicle
from dvg.evaluation.loop import fly_vehicle
from dvg.evaluation.suite import measure
from dvg.flight.guard import Command, Guard, Reason, top_speed_mps
from dvg.flight.reference import advance, path_to_rest
from dvg_geometry.frames import yaw_rotation
from dvg_geometry.pose import Pose
from dvg_model.runtime.description import StyleScale

DT = 1 / 30
velocities = st.tuples(*[st.floats(-8, 8)] * 3).map(np.array)


class Bench:
    """A vehicle that follows the guard exactly, in a world that is empty but for a wall at x = `wall_m`."""

    def __init__(self, vehicle, wall_m=np.inf):
        self.guard, self.sensor, self.wall_m = Guard(vehicle), vehicle.sensors[0], wall_m
        self.camera = camera = self.sensor.pinhole()
        u, v = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
        self.rays = np.stack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(u.shape)], axis=-1)
        self.time_s, self.state, self.heading_rad = 0.0, np.zeros((3, 3)), 0.0
        self.offset, self.states = np.zeros(3), []

    def fly(self, velocity, seconds, odometry=True, depth=lambda image: image, stamp_lead_s=0.0):
        for _ in range(round(seconds / DT)):
            now = self.time_s = self.time_s + DT
            body = Pose(self.state[0] + self.state[1] * DT + self.offset, yaw_rotation(self.heading_rad))
            if odometry:
                self.guard.take_odometry(now, now, body, self.state[1])
            if depth and len(self.states) % 2 == 0:
                closing = self.rays @ (body * self.sensor.mount.pose()).rotation.as_matrix()[0]
                image = (self.wall_m - body.position[0]) / np.maximum(closing, 1e-9)
                self.guard.take_depth(
                    now, now + stamp_lead_s, depth(np.where(image < self.sensor.range_m, image, np.inf)), self.camera
                )
            if velocity is not None:
                self.guard.take_command(now, now, Command(np.array(velocity, float), np.zeros(3)))
            verdict = self.guard.decide(now)
            self.state, self.heading_rad = verdict.setpoint.state, verdict.setpoint.heading_rad
            self.states.append(self.state)
        return verdict.reason

    @property
    def speed(self):
        return np.linalg.norm(self.state[1])


@given(st.lists(velocities, min_size=1, max_size=5))
def test_the_reference_keeps_its_limits_and_its_stop_ends_where_it_was_checked(vehicle, targets):
    state, limits = np.zeros((3, 3)), vehicle.limits
    for target in np.repeat(targets, 15, axis=0):
        before, state = state, advance(state, target, DT, limits)
        assert np.linalg.norm(state[2] - before[2]) <= limits.jerk_mps3 * DT + 1e-9
        assert np.linalg.norm(state[2]) <= limits.braking_mps2 + 1e-9
        assert np.allclose(state[0] - before[0], (state[1] + before[1]) / 2 * DT, atol=1e-4)
    assert (
        np.linalg.norm(advance(state, np.zeros(3), 20, limits)[0] - path_to_rest(state, np.zeros(3), 0, limits)[-1])
        < 0.02
    )


def test_a_clear_path_is_flown_as_asked(vehicle):
    bench = Bench(vehicle)
    assert bench.fly((4.5, 0, 0), 5) is Reason.NONE
    assert np.allclose(bench.state[1], (4.5, 0, 0), atol=0.01)


@pytest.mark.parametrize("name", ["stereo-6m", "stereo-20m"])
def test_speed_is_capped_by_how_far_the_sensor_sees(name):
    vehicle = load_vehicle(name)
    bench = Bench(vehicle)
    assert bench.fly((16, 0, 0), 6) is not Reason.NONE
    assert 0.9 * top_speed_mps(vehicle) < bench.speed < vehicle.limits.speed_mps - 1


@settings(max_examples=12)
@given(st.floats(4, 25), st.floats(1, 16), st.floats(-0.9, 0.9))
def test_no_command_comes_within_the_margin_of_a_wall(vehicle, wall_m, speed, bearing):
    bench = Bench(vehicle, wall_m)
    bench.fly(speed * np.array([np.cos(bearing), np.sin(bearing), 0]), 8)
    states = np.array(bench.states)
    assert min(wall_m - 3, 3) < states[:, 0, 0].max() < wall_m - vehicle.margin_m
    assert np.linalg.norm(np.diff(states[:, 2], axis=0), axis=1).max() <= vehicle.limits.jerk_mps3 * DT + 1e-9


def test_a_wall_is_remembered_when_the_sensor_stops_reading_it(vehicle):
    bench = Bench(vehicle, 6)
    bench.fly((0.5, 0, 0), 1)
    assert (
        bench.fly((3, 0, 0), 6, depth=lambda image: np.where(np.arange(image.shape[1]) < 4, image, np.nan))
        is Reason.OBSTACLE
    )
    assert bench.state[0, 0] < 6 - vehicle.margin_m


@pytest.mark.parametrize("direction", [(0, 0, 1), (0, 0, -1)])
def test_space_that_was_never_seen_is_not_entered(vehicle, direction):
    bench = Bench(vehicle)
    assert bench.fly(direction, 8) is Reason.UNSEEN_SPACE
    assert abs(bench.state[0, 2]) < vehicle.start_bubble_m


def test_it_turns_to_look_before_going_backward(vehicle):
    bench = Bench(vehicle)
    bench.fly((-3, 0, 0), 8)
    assert bench.state[0, 0] < -12
    assert abs(bench.heading_rad) == pytest.approx(np.pi, abs=0.01)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"velocity": None}, Reason.STALE_COMMAND),
        ({"velocity": (np.nan, 0, 0)}, Reason.BAD_COMMAND),
        ({"velocity": (np.inf, 0, 0)}, Reason.BAD_COMMAND),
        ({"depth": None}, Reason.STALE_DEPTH),
        ({"depth": lambda image: image * np.nan}, Reason.STALE_DEPTH),
        ({"depth": np.zeros_like}, Reason.STALE_DEPTH),
        ({"stamp_lead_s": 1.0}, Reason.CLOCK_FAULT),
        ({"odometry": False}, Reason.STALE_ODOMETRY),
    ],
)
def test_bad_or_stale_input_brings_a_stop(vehicle, fault, reason):
    bench = Bench(vehicle)
    bench.fly((4, 0, 0), 4)
    assert bench.fly(**{"velocity": (4, 0, 0), "seconds": 0.34, **fault}) is reason
    assert bench.state[2, 0] < -0.1
    bench.fly(**{"velocity": (4, 0, 0), "seconds": 3.5, **fault})
    assert bench.speed < 0.02


def test_a_vehicle_far_off_its_reference_brings_a_stop(vehicle):
    bench = Bench(vehicle)
    bench.fly((4, 0, 0), 3)
    bench.offset = np.array([0, 2.5, 0])
    assert bench.fly((4, 0, 0), 4) is Reason.TRACKING_ERROR
    assert bench.speed < 0.02


@pytest.mark.parametrize("name", ["valley", "town"])
def test_a_pilot_that_heads_for_obstacles_crashes_only_without_the_guard(request, vehicle, name):
    world, scale = request.getfixturevalue(name), StyleScale(metres_per_unit=1, units_per_step=1)
    rng, crashes = np.random.default_rng(0), {True: 0, False: 0}

    def onward_and_down(_camera, _executed):
        return np.array([[0, 0.25, 1, 0, 0, 0]] * 5)

    for _ in range(4):
        start = world.survey.random_start(rng, 4, 0)
        for guarded in crashes:
            crashes[guarded] += measure(
                world, start, fly_vehicle(world, vehicle, start, onward_and_down, scale, 15, guarded)
            )["crashed"]
    assert crashes == {True: 0, False: 4}
