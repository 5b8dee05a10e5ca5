import numpy as np
import pytest
from numpy.testing import assert_allclose

from dvg.flight.shot import Shot, choose_pace
from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import Pose, PoseHistory
from dvg_model.runtime.description import StyleScale

SCALE = StyleScale(metres_per_unit=0.5, units_per_step=1)  # 7.5 m/s
RIGHT_TURN = np.array([[0, 0, 1, 0, 0.02, 0]] * 5)
NORTH = Pose(np.zeros(3), camera_rotation(np.pi / 2))


def commands(pace, seconds, chunk=lambda count: RIGHT_TURN):
    shot, images, result = Shot(SCALE, pace, 0), 0, []
    for now in np.arange(seconds * 15) / 15:
        if shot.wants_image(now + 1e-9):
            shot.take_chunk(now, chunk(images))
            images += 1
        result.append(shot.command(now, NORTH, True, seconds - now))
    return result, images


@pytest.mark.parametrize("pace", [2.5, 7.5])
def test_pace_stretches_the_clock_and_keeps_the_paths_shape(pace):
    result, images = commands(pace, 12)
    assert images == pytest.approx(12 * 3 * pace / 7.5, abs=0.5)
    assert_allclose(result[90].velocity, [0, pace, 0], atol=1e-3)
    assert_allclose(result[90].camera_rate, [0, 0, -pace / 25], atol=1e-3)  # a radius of 25 m at either pace


def test_a_shot_eases_in_and_out_and_disagreeing_chunks_are_blended():
    result, _ = commands(7.5, 10, lambda count: RIGHT_TURN * (1, 1, 1, 1, (-1) ** count, 1))
    assert max(np.linalg.norm(result[index].velocity) for index in (0, 1, -1)) < 0.05
    assert np.abs(np.diff([command.camera_rate[2] for command in result])).max() < 0.6 / 4  # unblended, 0.6


@pytest.mark.parametrize("pace", [4.5, 7.5])
def test_what_repeats_with_every_chunk_does_not_reach_the_camera(pace):
    sawtooth = RIGHT_TURN + np.outer([2, 1, 0, -1, -2], [0.1, 0.1, 0.1, 0.01, 0.01, 0.01])
    result, _ = commands(pace, 14, lambda count: sawtooth)
    assert np.ptp([[*command.velocity, *command.camera_rate] for command in result[75:150]], axis=0).max() < 1e-6


def test_an_overdue_chunk_ends_the_commands():
    shot = Shot(SCALE, 7.5, 0)
    shot.take_chunk(0, RIGHT_TURN)
    assert shot.command(0.6, NORTH, True, 9) is not None
    assert shot.command(0.7, NORTH, True, 9) is None


@pytest.mark.parametrize(("flown_m", "reported"), [(2.5, 1), (1.25, 1), (5, 2), (0.1, None)])
def test_feedback_is_what_was_flown_but_never_a_hover(flown_m, reported):
    shot, history = Shot(SCALE, 7.5, 0), PoseHistory()
    shot.take_chunk(0, RIGHT_TURN)
    history.add(0, NORTH)
    history.add(1, Pose(np.array([flown_m, 0, 0]), NORTH.rotation))  # east: to the camera's right
    executed = shot.executed(history, 1)
    assert executed is None if reported is None else np.allclose(executed, [reported, 0, 0, 0, 0, 0])


def test_pace_is_capped_by_the_guard_and_by_the_policy(vehicle):
    assert choose_pace(2, SCALE, vehicle) == 2
    assert 5 < choose_pace(50, SCALE, vehicle) < 6.5
    assert choose_pace(50, StyleScale(metres_per_unit=0.5, units_per_step=0.4), vehicle) == pytest.approx(3)
