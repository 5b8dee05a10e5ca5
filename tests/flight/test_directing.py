import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvg.config import SHOTS, load_script, load_vehicle
from dvg.evaluation.demonstrations import SCALES
from dvg.flight.direction import Direction, Knobs
from dvg.flight.director import Brief
from dvg.flight.route import Route
from dvg.flight.script import Keyframe, Subject
from dvg.flight.state import EndReason, Home, Phase
from dvg.settings import parse_settings
from dvg_geometry.errors import DvgError
from dvg_geometry.frames import camera_angles, camera_rotation
from dvg_geometry.pose import Pose
from dvg_model.runtime.guidance import condition, static
from rig.directed import HOME, Directed, off_centre, off_path_m

START = Pose(np.array([0, 0, 12.0]), camera_rotation(0))
NORTHWARD = Pose(np.array([100, 200, 10.0]), camera_rotation(math.pi / 2, -0.5))


@pytest.fixture(scope="module")
def brief():
    """Its small sensor keeps these tests quick."""
    vehicle = load_vehicle("stereo-20m")
    sensor = vehicle.sensors[0].model_copy(update={"width": 96, "height": 54})
    return Brief(vehicle.model_copy(update={"sensors": (sensor,), "thinnest_obstacle_m": 1}), SCALES)


def test_keyframes_are_placed_from_the_camera_on_the_level():
    keyframes = Keyframe(offset_m=(10, 4, 2), yaw_deg=90), Keyframe(odom_m=(1, 2, 3), pitch_deg=0)
    _, first, second = Route(keyframes, NORTHWARD).poses
    assert first.position == pytest.approx([96, 210, 12])
    assert first.rotation.apply([0, 0, 1]) == pytest.approx([-math.cos(0.5), 0, -math.sin(0.5)])
    assert second.position == pytest.approx([1, 2, 3])
    assert second.rotation.apply([0, 0, 1]) == pytest.approx([-1, 0, 0])


def test_the_network_is_told_where_each_keyframe_is_and_when():
    route = Route((Keyframe(offset_m=(8, 6, 0)), Keyframe(offset_m=(8, 6, 4), yaw_deg=20)), START)
    half = math.radians(10)
    expected = [[-12, 0, 16, 1, 0, 0, 0, 75], [-12, -8, 16, math.cos(half), 0, -math.sin(half), 0, 105]]
    assert route.ahead(START, 2, 0.5) == pytest.approx(np.array(expected))
    assert len(route.ahead(Pose(np.array([12, 9, 12.0]), START.rotation), 2, 0.5)) == 1  # it has gone by the first


@given(st.floats(-50, 50), st.floats(-3, 3))
def test_a_plucker_ray_does_not_change_along_itself(ahead, yaw):
    keyframes = np.tile([0, 0, ahead, 1, 0, 0, 0, 30], (1, 2, 1))
    moments = condition("plucker", keyframes).reshape(2, -1)[0, -27:].reshape(9, 3)
    assert not moments[4].any()  # the picture's centre
    assert moments[7] == pytest.approx(0.1 * ahead * np.array([0, math.sqrt(0.5), 0]), abs=1e-5)  # its right edge
    keyframes[..., 3], keyframes[..., 5] = math.cos(yaw / 2), math.sin(yaw / 2)
    assert np.count_nonzero(condition("plucker", static(keyframes))) == 2  # only the times


def test_a_shot_file_gives_what_the_options_leave_out(tmp_path):
    (path := tmp_path / "shot.yaml").write_text("style: steady\npace_mps: 2\nduration_s: 25\n")
    settings = parse_settings({"shot": str(path), "duration": 10})
    assert (settings.style, settings.pace, settings.duration) == ("steady", 2, 10)
    assert all(load_script(name).keyframes for name in SHOTS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("keyframes: [{yaw_deg: 3}]", "offset_m or odom_m"),
        ("keyframes: [{offset_m: [1, 2]}]", "keyframes.0.offset_m"),
        ("keyframes: [{offset_m: [1, 2, .nan]}]", "finite"),
        ("keyframes: [{offset_m: [1, no, 2]}]", "not yes, no"),
        ("subject: {odom_m: [1, 2, 3], distance_m: 4}", "distance_m"),
        ("subject: {pixel: [1, 2]}", "depth_m"),
        ("{subject: {moving: true}, keyframes: [{odom_m: [1, 2, 3]}]}", "one or the other"),
        ("pace: 2", "pace: unknown key"),
    ],
)
def test_a_bad_shot_file_names_its_fault(tmp_path, text, cause):
    (path := tmp_path / "shot.yaml").write_text(text)
    with pytest.raises(DvgError, match=cause):
        load_script(str(path))


def test_a_policy_without_a_guide_refuses_keyframes(brief):
    assert "without keyframes" in replace(brief, script=load_script("crane")).objection(Direction())
    with pytest.raises(ValueError, match="without keyframes"):
        Directed(brief, Direction(), START).change(marks=[Keyframe.at(START)])


def test_the_next_shot_is_steered_for_the_marks_until_the_estimate_resets(brief):
    flight = Directed(replace(brief, is_guided=True), Direction(pace=3), START)
    flight.enter(Phase.WAITING)
    flight.run(0.1).change(marks=[Keyframe.at(Pose(np.array([9, 0, 12.0]), START.rotation))])
    flight.enter(Phase.FLYING)
    assert flight.run(0.1).questions[-1].keyframes == pytest.approx(np.array([[0, 0, 18, 1, 0, 0, 0, 45]]), abs=0.01)
    flight.planner.take_state(1, flight.state.model_copy(update={"epoch": 1}))
    assert not flight.planner.direction.marks


def test_every_live_change_is_eased(brief):
    flight, speeds = Directed(brief, Direction(pace=2), START).run(5), []
    for changes in ({"pace": 5}, {"style": "steady", "seed": 4}, {"nudge_left": 1, "nudge_turn": -1}):
        flight.change(**changes)
        speeds.append(np.linalg.norm(flight.run(5).commands[-1].velocity))
    assert speeds == pytest.approx([5, 3.75, math.hypot(3.75, 1.5)], rel=0.04)
    assert flight.commands[-1].camera_rate[2] == pytest.approx(-math.radians(20), rel=0.02)
    assert [(each.direction.style, each.direction.seed) for each in flight.questions if each.first] == [
        ("fpv", 0),
        ("steady", 4),
    ]
    flight.change(subject=Subject(offset_m=(25, 10, -5), orbit=1))
    flight.run(4).change(subject=Subject(offset_m=(20, -15, 0), orbit=-1))
    flight.run(4).change(subject=None)
    flight.run(4)
    steps = np.linalg.norm(np.diff([[each.velocity, each.camera_rate] for each in flight.commands], axis=0), axis=2)
    assert steps[:, 0].max() < 0.27 and steps[:, 1].max() < 0.12  # in 1/15 s: 4 m/s², at most


def test_knobs_count_when_they_move_and_switches_when_they_are_flicked():
    knobs, direction = Knobs(4.5), Direction(seed=7)
    at = {"pace": 0.0, "seed": 1.0, "mark": 1.0, "style": -1.0, "nudge_up": 0.05}
    assert knobs.turn(direction, at) == ({"pace": 2.5, "style": "steady", "nudge_up": 0}, False)
    assert knobs.turn(direction, at | {"pace": 0.02, "seed": -1, "mark": -1}) == ({}, False)
    assert knobs.turn(direction, at | {"nudge_up": -1}) == ({"seed": 8, "nudge_up": -1}, True)
    assert knobs.turn(direction, {}) == ({"nudge_up": 0}, False)


@pytest.mark.parametrize(
    "place",
    [
        {"odom_m": (20, 5, 2)},
        {"offset_m": (20, 5, -10)},
        {"gps": (47 + 5 / 111_195, 8 + 20 / 75_835, 2)},
        {"pixel": (319.5 - 80, 179.5 + 160), "depth_m": 20},
    ],
)
def test_a_subject_stays_in_the_middle_third_at_its_distance(brief, place):
    flight = Directed(brief, Direction(subject=Subject(**place, distance_m=12, orbit=1)), START).run(20)
    point = np.array([20, 5, 2])
    outwards = off_centre(flight.cameras, [point] * 600, brief.vehicle.camera.pinhole())
    offsets = flight.positions[300:] - point
    assert (outwards < 1 / 3).mean() >= 0.95 and outwards[-1] < 0.1
    assert np.abs(np.hypot(*offsets.T[:2]) - 12).max() < 0.6
    assert np.ptp(np.unwrap(np.arctan2(offsets[:, 1], offsets[:, 0]))) > 2


def test_a_moving_subject_is_followed_until_it_goes_stale(brief):
    def subject(time_s):
        return (12 + 2 * time_s, 6 * math.sin(time_s / 3), 1) if time_s < 20 else None

    lock = Subject(moving=True, distance_m=5)
    flight = Directed(brief, Direction(subject=lock), START, subject=subject).run(30)
    points = np.array([subject(0.5 + tick / 30) for tick in range(580)])
    assert (off_centre(flight.cameras[:580], points, brief.vehicle.camera.pinhole()) < 1 / 3).mean() >= 0.95
    assert np.hypot(*(flight.positions[:580] - points).T[:2]).min() > 5
    assert flight.ending is EndReason.SUBJECT_LOST and flight.airframe.now_s < 21.1


def test_a_subject_that_is_too_near_or_unheard_refuses_or_ends_the_shot(brief):
    assert "within 5 m" in Directed(brief, Direction(subject=Subject(offset_m=(4, 0, -9))), START).readiness.detail
    moving = Direction(subject=Subject(moving=True))
    assert "dvg/subject" in Directed(brief, moving, START).readiness.detail
    charged = Directed(brief, moving, START, subject=lambda time_s: (30 - 12 * time_s, 0, 0)).run(9)
    assert charged.ending is EndReason.SUBJECT_TOO_CLOSE


@pytest.fixture(scope="module")
def original(brief):
    def weave(question, _camera):
        return np.tile(
            [0, -0.06, 1, 0.002 * math.cos(question.capture_s), 0.03 * math.sin(question.capture_s / 2), 0], (5, 1)
        )

    flight = Directed(brief, Direction(pace=3), START, weave).run(11)
    flight.enter(Phase.PAUSED)
    return flight.run(3)


@pytest.mark.parametrize(
    ("reverse", "pace", "begins"), [(False, None, 0), (False, 5.5, 0), (True, None, 0), (True, 1.5, -1)]
)
def test_a_replay_flies_the_same_path_and_aim(brief, original, reverse, pace, begins):
    recording = original.recording().reversed() if reverse else original.recording()
    flight = Directed(replace(brief, recording=recording), Direction(pace=pace), original.cameras[begins]).run(60)
    assert flight.ending is EndReason.COMPLETED
    assert off_path_m(flight.rolled, original.positions) < 0.25
    assert np.abs(flight.rolled[[0, -1]] - recording.rows[[0, -1], :3]).max() < 0.3
    speeds = 30 * np.linalg.norm(np.diff(flight.rolled, axis=0), axis=1)
    assert 0.75 < np.percentile(speeds, 90) / (pace or 3) < 1.1  # a faster one slows for the bends
    for camera in flight.cameras[-len(flight.rolled) :: 30]:
        same = original.cameras[np.linalg.norm(original.positions - camera.position, axis=1).argmin()]
        assert np.subtract(*(camera_angles(each.rotation)[:2] for each in (camera, same))) == pytest.approx(0, abs=0.07)


def test_a_take_keeps_its_place_on_the_earth_after_a_reboot(brief, original):
    """The new origin of odom is where the vehicle booted: 30 m north of the old, and on ground 2 m higher."""
    home = Home(x_m=1, y_m=0, z_m=0, latitude_deg=47 + 30 / 111_195, longitude_deg=8 + 1 / 75_835, altitude_m=402)
    moved = original.recording().anchored(home)
    assert moved.rows[0, :3] == pytest.approx(original.positions[0] - (0, 30, 2), abs=0.01)
    same_spot = original.recording().anchored(HOME.model_copy(update={"altitude_m": 407, "z_m": 1}))
    assert same_spot.rows[0, 2] == pytest.approx(original.positions[0, 2] + 1)
    far = Directed(
        replace(brief, recording=moved), Direction(), START, home=HOME.model_copy(update={"latitude_deg": 48})
    )
    assert not far.readiness.ready and "m away" in far.readiness.detail


def test_a_replay_that_meets_a_wall_stops_short_and_gives_up(brief, original):
    def wall(camera, pose, _range_m):
        columns, rows = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
        rays = np.stack([(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones_like(rows)], -1)
        eastward = rays @ pose.rotation.as_matrix()[0]
        return np.where(eastward > 0.01, (12 - pose.position[0]) / np.maximum(eastward, 0.01), np.inf).astype("f4")

    flight = Directed(replace(brief, recording=original.recording()), Direction(), START, draw=wall).run(60)
    assert flight.ending is EndReason.BLOCKED
    assert 7 < flight.positions[:, 0].max() < 11
