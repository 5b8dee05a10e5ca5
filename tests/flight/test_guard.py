"""The guard, on a vehicle that follows it exactly, with perfect sensors unless a test spoils them."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dvg.config import SHIPPED, load_vehicle
from dvg.flight.guard import Command, Guard
from dvg.flight.reason import Reason
from dvg.flight.reference import advance, path_to_rest
from dvg.flight.seen_space import FREE, OCCUPIED, UNKNOWN, SeenSpace
from dvg.flight.sight import Eye
from dvg.flight.steering import top_speed_mps
from dvg_geometry.camera import Pinhole
from dvg_geometry.frames import yaw_rotation
from dvg_geometry.pose import Pose
from dvg_geometry.readings import Cloud, DepthImage
from dvg_geometry.vehicle import Vehicle
from dvg_sim.course import Course
from dvg_sim.ranging import RangeSensor

DT = 1 / 30
HEIGHT_M = 12.0
velocities = st.tuples(*[st.floats(-8, 8)] * 3).map(np.array)


def wall(x_m, yaw_rad=0.0):
    """Its face is `x_m` from the start, in the direction of `yaw_rad`."""
    return ((x_m + 1) * math.cos(yaw_rad), (x_m + 1) * math.sin(yaw_rad), 50, 1, 300, 50, yaw_rad)


def pole(x_m, y_m=0.0, radius_m=0.1):
    return (x_m, y_m, 0, x_m, y_m, 60, radius_m)


def altered(vehicle, sensor=None, **changes):
    description = vehicle.model_dump() | changes
    description["sensors"] = [description["sensors"][0] | (sensor or {}), *description["sensors"][1:]]
    return Vehicle.model_validate(description)


class Bench:
    def __init__(self, vehicle, boxes=(), capsules=(), height_m=HEIGHT_M):
        self.guard, self.course = Guard(vehicle), Course(np.array(capsules), np.array(boxes))
        self.sensors = [RangeSensor(sensor) for sensor in vehicle.sensors]
        self.time_s, self.state, self.heading_rad = 0.0, np.array([[0, 0, height_m], [0, 0, 0], [0, 0, 0]], float), 0.0
        self.offset, self.drift, self.states, self.reasons = np.zeros(3), np.zeros(3), [], []

    def fly(self, velocity, seconds, odometry=True, depth=lambda image: image, stamp_lead_s=0.0, pan=0.0):
        """The vehicle is `offset` from its setpoint, and truly `drift` further on than it thinks."""
        for _ in range(round(seconds / DT)):
            now = self.time_s = self.time_s + DT
            body = Pose(self.state[0] + self.state[1] * DT + self.offset, yaw_rotation(self.heading_rad))
            if odometry:
                self.guard.take_odometry(now, now, body, self.state[1])
            for index, sensor in enumerate(self.sensors if depth and len(self.states) % 3 == 0 else ()):
                reading = sensor.read(self.course.depth, replace(body, position=body.position + self.drift))
                if isinstance(reading, DepthImage):
                    reading = replace(reading, depth_m=depth(reading.depth_m))
                self.guard.take_reading(now, now + stamp_lead_s, reading, index)
            if velocity is not None:
                self.guard.take_command(now, now, Command(np.array(velocity, float), np.array([0, 0, pan])))
            verdict = self.guard.decide(now)
            self.state, self.heading_rad = verdict.setpoint.state, verdict.setpoint.heading_rad
            self.states.append(self.state)
            self.reasons.append(verdict.reason)
        return verdict.reason

    @property
    def speed(self):
        return np.linalg.norm(self.state[1])

    @property
    def least_clearance_m(self):
        return min(self.course.clearance_m(state[0]) for state in self.states)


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


@pytest.mark.parametrize(("name", "least_mps"), [*zip(SHIPPED, (2.5, 5.5, 8), strict=True)])
def test_speed_is_capped_so_that_a_stop_fits_in_what_the_sensor_sees(name, least_mps):
    vehicle = load_vehicle(name)
    bench = Bench(vehicle)
    assert bench.fly((16, 0, 0), 6) is Reason.SPEED_LIMIT
    stop_m = np.ptp(path_to_rest(bench.state, bench.state[1], vehicle.delay_s, vehicle.limits)[:, 0])
    assert bench.speed >= least_mps and stop_m + vehicle.margin_m < vehicle.sensors[0].range_m


def test_a_coarser_camera_is_trusted_less_far_whatever_its_file_says(vehicle):
    bench = Bench(vehicle)
    bench.sensors = [RangeSensor(vehicle.sensors[0].model_copy(update={"width": 160, "height": 90}))]
    bench.fly((16, 0, 0), 5)
    assert 1 < bench.speed < top_speed_mps(vehicle) / 2


@settings(max_examples=12)
@given(st.sampled_from(SHIPPED), st.floats(4, 25), st.floats(1, 16), st.floats(-0.9, 0.9))
def test_no_command_comes_within_the_margin_of_a_wall(name, wall_m, speed, bearing):
    bench = Bench(vehicle := load_vehicle(name), [wall(wall_m)])
    bench.fly(speed * np.array([np.cos(bearing), np.sin(bearing), 0]), 6)
    states = np.array(bench.states)
    assert min(wall_m - 3, 2.5) < states[:, 0, 0].max() < wall_m - vehicle.margin_m
    assert np.linalg.norm(np.diff(states[:, 2], axis=0), axis=1).max() <= vehicle.limits.jerk_mps3 * DT + 1e-9


@pytest.mark.parametrize("name", SHIPPED)
def test_it_slides_round_a_pole_and_along_a_wall(name):
    vehicle = load_vehicle(name)
    past_pole, along_wall = Bench(vehicle, capsules=[pole(10)]), Bench(vehicle, [wall(8)])
    past_pole.fly((2.5, 0, 0), 9)
    along_wall.fly((1.8, 1.8, 0), 10)
    assert past_pole.state[0, 0] > 16 and along_wall.state[0, 1] > 12
    for bench in (past_pole, along_wall):
        assert Reason.OBSTACLE in bench.reasons and bench.least_clearance_m > vehicle.margin_m


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("way_out", [(-2, 0, 0), (0, -2, 0)])
def test_it_leaves_a_corner_after_a_long_wait(name, way_out):
    bench = Bench(load_vehicle(name), [wall(6), wall(6, math.pi / 2)])
    bench.fly((2, 2, 0), 22 if name == "stereo-6m" else 6)
    parked = bench.state[0]
    assert bench.speed < 0.3 and min(parked[:2]) > 2.5
    bench.fly(way_out, 7)
    assert (bench.state[0] - parked) @ way_out / 2 > 8


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("up_mps", [1, -1])
def test_straight_up_or_down_is_flown_as_a_ramp_that_stays_near(name, up_mps):
    height_m = 18 if up_mps < 0 else 8
    bench = Bench(load_vehicle(name), height_m=height_m)
    bench.fly((0, 0, up_mps), 14)
    assert Reason.UNSEEN_SPACE in bench.reasons
    assert (bench.state[0, 2] - height_m) * up_mps > 3 and np.abs(np.array(bench.states)[:, 0, :2]).max() < 20


def test_from_rest_right_in_front_of_a_pole_it_steps_aside(vehicle):
    bench = Bench(vehicle, capsules=[pole(2.1, radius_m=0.2)])
    bench.fly((2, 0, 0), 10)
    assert bench.state[0, 0] > 8 and bench.least_clearance_m > vehicle.margin_m


def test_it_only_creeps_into_space_that_it_has_not_seen_lately(vehicle):
    bench = Bench(altered(vehicle, gimbal="pitch"))
    bench.fly((3, 0, 0), 5)
    bench.fly((0, 0, 0), 4)
    assert bench.fly((-3, 0, 0), 4) is Reason.UNSEEN_SPACE and 0.5 < bench.speed < 1.5


def test_it_turns_to_look_before_going_backward(vehicle):
    bench = Bench(vehicle)
    bench.fly((-3, 0, 0), 8)
    assert bench.state[0, 0] < -18
    assert abs(bench.heading_rad) == pytest.approx(np.pi, abs=0.01)


def test_without_a_gimbal_to_hold_the_picture_it_needs_a_sensor_to_go_backward(vehicle):
    front = vehicle.sensors[0].model_dump()
    rear = front | {"topic": "rear", "mount": {"yaw_left_deg": 180}}
    blind, sighted = (Bench(altered(vehicle, gimbal="pitch", sensors=each)) for each in ([front], [front, rear]))
    assert (blind.fly((-3, 0, 0), 6), sighted.fly((-3, 0, 0), 6)) == (Reason.UNSEEN_SPACE, Reason.NONE)
    assert blind.state[0, 0] > -vehicle.start_bubble_m and sighted.state[0, 0] < -12
    del sighted.sensors[1]
    assert sighted.fly((-3, 0, 0), 0.3) is Reason.STALE_DEPTH


def test_a_scan_shows_what_the_camera_misses_but_frees_nothing(vehicle):
    scan = {"kind": "scan", "range_m": 15, "mount": {"yaw_left_deg": 90, "roll_right_deg": 180}}
    both = altered(vehicle, gimbal="pitch", sensors=[vehicle.sensors[0].model_dump(), scan])
    bench = Bench(both, [wall(9, 0.3)])
    assert bench.fly((0, -2, 0), 4) is Reason.UNSEEN_SPACE
    bench = Bench(both, [wall(9, 0.3)])
    bench.fly((3, 0, 0), 6, depth=lambda image: np.full_like(image, np.inf))
    assert Reason.OBSTACLE in bench.reasons and bench.least_clearance_m > 1


def seen(vehicle, *readings):
    """What a level path straight ahead runs into, and after how many metres."""
    space, eye = SeenSpace(vehicle), Eye(vehicle, vehicle.sensors[0])
    for index, reading in enumerate(readings):
        if sight := eye.look(reading):
            space.observe(sight, eye.mount, index / 10)
    space.vouch_for(np.zeros(3), 0)
    (clear,), (blocker,) = space.first_blocked(np.outer(np.arange(200) / 10, (1, 0, 0))[None])
    return blocker, clear / 10


@pytest.mark.parametrize(
    ("value", "blocker", "low_m", "high_m"),
    [(0, UNKNOWN, 1, 2.5), (np.nan, UNKNOWN, 1, 2.5), (np.inf, UNKNOWN, 11.5, 12.6), (-np.inf, OCCUPIED, 0, 0.3)],
)
def test_zero_and_nan_are_unknown_and_infinities_clear_or_blocked(vehicle, value, blocker, low_m, high_m):
    lens = vehicle.sensors[0].pinhole()
    found, clear_m = seen(vehicle, *[DepthImage(np.full((lens.height, lens.width), value), lens)] * 2)
    assert found == blocker and low_m <= clear_m <= high_m


@pytest.mark.parametrize(("sky", "flies"), [("clear", False), ("unknown", False), ("extend", True)])
def test_a_zero_sky_over_valid_ground_follows_the_sensors_setting(vehicle, sky, flies):
    bench = Bench(altered(vehicle, {"sky": sky}), height_m=5)
    bench.fly((3, 0, 0), 5, depth=lambda image: np.nan_to_num(image, posinf=0))
    assert (bench.state[0, 0] > 10) == flies


def test_extending_the_sky_does_not_pass_a_wall_whose_top_is_unreadable(vehicle):
    def only_its_foot(image):
        image[: len(image) * 3 // 4] = 0
        return image

    bench = Bench(altered(vehicle, {"sky": "extend"}), [wall(12)], height_m=4)
    bench.fly((4, 0, 0), 6, depth=only_its_foot)
    assert bench.least_clearance_m > 1


def test_a_wall_that_is_too_close_to_read_stays_remembered(vehicle):
    rng, bench = np.random.default_rng(0), Bench(vehicle, [wall(6)])
    bench.fly((2, 0, 0), 6)
    parked_m = bench.state[0, 0]
    bench.fly((2, 0, 0), 4, depth=lambda image: rng.uniform(1, 10, image.shape) * (rng.random(image.shape) < 0.05))
    assert parked_m > 3 and bench.state[0, 0] < parked_m + 0.1 and bench.speed < 0.02
    assert bench.guard._space.first_blocked(np.linspace(bench.state[0], (7, 0, HEIGHT_M))[None])[1] == OCCUPIED


def test_speckle_brings_no_braking_and_a_pole_three_pixels_wide_does(vehicle):
    def speckled(image):
        for v, u, depth_m in rng.uniform(0, (*image.shape, 10), (30, 3)):
            image[int(v) : int(v) + 2, int(u) : int(u) + 2] = 0.5 + depth_m
        return image

    rng, bench = np.random.default_rng(0), Bench(vehicle)
    bench.fly((4, 0, 0), 4)
    bench.fly((4, 0, 0), 5, depth=speckled)
    assert np.array(bench.states)[-150:, 1, 0].min() > 3.8

    lens = vehicle.sensors[0].pinhole()
    for left in range(lens.width // 2, lens.width // 2 + 5):  # however it falls across the cells
        image = np.full((lens.height, lens.width), np.inf)
        image[:, left : left + 3] = 9
        blocker, clear_m = seen(vehicle, *[DepthImage(image, lens)] * 2)
        assert blocker == OCCUPIED and clear_m < 8
        image[:, left : left + 3] = np.nan  # and if the camera cannot read it, the way is not free
        assert seen(vehicle, *[DepthImage(image, lens)] * 2)[1] < 3


def test_a_pole_that_has_left_the_view_still_stops_a_slide_towards_it(vehicle):
    bench = Bench(altered(vehicle, gimbal="pitch"), capsules=[pole(9, 3.5)])
    bench.fly((2, 0, 0), 4.5)
    bench.fly((0, 0, 0), 2, pan=-0.8)
    assert abs(bench.state[0, 0] - 9) < 0.5
    assert bench.fly((0, 2, 0), 1.5) is Reason.OBSTACLE
    bench.fly((0, 2, 0), 4)
    assert bench.least_clearance_m > vehicle.margin_m


def test_a_vehicle_that_drifts_towards_a_wall_retreats(vehicle):
    bench = Bench(vehicle, [wall(6)])
    bench.fly((2, 0, 0), 6)
    for _ in range(100):
        bench.drift[0] += 0.03
        bench.fly((2, 0, 0), 0.1)
        assert bench.course.clearance_m(bench.state[0] + bench.drift) > 1


def test_free_space_lapses(vehicle):
    bench = Bench(altered(vehicle, gimbal="pitch"))
    bench.fly((3, 0, 0), 5)
    behind = np.linspace(bench.state[0], bench.state[0] - (8, 0, 0))[None]
    assert bench.guard._space.first_blocked(behind)[1] == FREE
    bench.fly((0, 0, 0), 17)
    assert bench.guard._space.first_blocked(behind)[1] == UNKNOWN


def test_a_lidars_own_airframe_is_no_obstacle_and_a_lidar_with_no_return_is_blind():
    vehicle = load_vehicle("lidar-40m")
    eye, arms = Eye(vehicle, vehicle.sensors[0]), [(0.2, 0.1, 0), (0, 0, 0), (np.nan, 0, 0), (np.inf, 0, 0)]
    assert eye.look(Cloud(np.array(arms))) is None
    assert eye.look(Cloud(np.array([*arms, (-5, 1, 1)]))).hits.tolist() == [[-5, 1, 1]]


def test_tracking_error_beyond_the_margin_brings_a_stop_and_then_a_fresh_start(vehicle):
    bench = Bench(vehicle)
    bench.fly((4, 0, 0), 3)
    bench.offset = np.array([0, vehicle.tracking_margin_m - 0.05, 0])
    assert not bench.fly((4, 0, 0), 1).is_fault
    bench.offset = np.array([0, vehicle.tracking_margin_m + 0.05, 0])
    assert bench.fly((4, 0, 0), 2.2) is Reason.TRACKING_ERROR and bench.speed < 0.2
    bench.fly((4, 0, 0), 1)
    bench.offset = np.zeros(3)
    assert bench.fly((4, 0, 0), 6) is Reason.NONE


@pytest.mark.parametrize("frame", ["1", "2"])
def test_real_indoor_depth_shows_the_desk_and_frees_nothing_behind_it(shared, vehicle, frame):
    depth_m = np.asarray(Image.open(shared / "real" / "depth" / f"{frame}_depth.png")) / 5000
    image = DepthImage(depth_m, Pinhole(640, 480, 520.9, 521.0, 325.1, 249.7))
    indoors = altered(vehicle, {"mount": {}, "range_m": 5}, radius_m=0.1, tracking_margin_m=0.1, start_bubble_m=0.9)
    blocker, clear_m = seen(indoors, image, image)
    ahead = depth_m[200:300, 275:375]
    assert blocker == OCCUPIED and 0 < clear_m < ahead[ahead > 0].min() - indoors.margin_m
