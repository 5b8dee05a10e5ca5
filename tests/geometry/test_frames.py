import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from dvg_geometry import frames
from dvg_geometry.pose import Pose, PoseHistory, wxyz


def test_north_east_down_becomes_east_north_up():
    assert_allclose(frames.swap_ned_enu([1, 2, 3]), [2, 1, -3])


@pytest.mark.parametrize(("compass", "yaw"), [(0, 90), (90, 0), (180, -90), (30, 60), (-45, 135)])
def test_compass_headings_become_yaw_from_east(compass, yaw):
    assert frames.swap_yaw(math.radians(compass)) == pytest.approx(math.radians(yaw))


def test_a_body_facing_north_with_its_nose_up_and_right_wing_down():
    attitude = frames.swap_attitude(Rotation.from_euler("ZYX", [0, 30, 0], degrees=True))
    assert_allclose(attitude.apply([1, 0, 0]), [0, math.sqrt(3) / 2, 0.5], atol=1e-12)
    banked = frames.swap_attitude(Rotation.from_euler("ZYX", [0, 0, 30], degrees=True))
    assert_allclose(banked.apply([0, 1, 0]), [-math.sqrt(3) / 2, 0, 0.5], atol=1e-12)  # the left wing: west and up


def test_a_camera_looking_north_and_down_has_east_on_its_right():
    right, _, forward = frames.camera_rotation(math.pi / 2, -math.pi / 6).as_matrix().T
    assert_allclose(right, [1, 0, 0], atol=1e-12)
    assert_allclose(forward, [0, math.sqrt(3) / 2, -0.5], atol=1e-12)


@given(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3))
def test_camera_angles_undo_camera_rotation(yaw, pitch, roll):
    assert_allclose(frames.camera_angles(frames.camera_rotation(yaw, pitch, roll)), (yaw, pitch, roll), atol=1e-9)


def test_a_thousandth_of_a_degree_at_sixty_north():
    assert_allclose(frames.enu_from_geodetic((60.001, 10.001, 105), (60, 10, 100)), (55.597, 111.195, 5), atol=1e-3)


def test_a_motion_moves_and_then_turns_in_the_cameras_own_axes():
    pose = Pose.identity().moved([[0, 0, 1, 0, math.pi / 2, 0], [0, 0, 2, 0, 0, 0]])
    assert_allclose(pose.position, [2, 0, 1], atol=1e-12)


def test_the_quaternion_stays_continuous_through_a_full_turn():
    pose = Pose.identity().moved([[0, 0, 0, 0, math.pi / 10, 0]] * 20)
    assert_allclose(wxyz(pose.rotation), [-1, 0, 0, 0], atol=1e-9)


def test_history_interpolates_and_holds_its_ends():
    history = PoseHistory()
    history.add(1.0, Pose.identity())
    history.add(3.0, Pose(np.array([4.0, 0, 0]), frames.yaw_rotation(1.0)))
    assert_allclose(history.at(1.5).position, [1, 0, 0])
    assert frames.body_yaw(history.at(1.5).rotation) == pytest.approx(0.25)
    assert_allclose([history.at(0).position[0], history.at(9).position[0]], [0, 4])
