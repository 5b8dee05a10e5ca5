from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dvg_geometry.frames import camera_angles, camera_rotation
from dvg_geometry.pose import Pose
from dvg_sim.expert import MANNERS, motions_of, steer
from dvg_sim.outlook import STRAIGHT_ON, look_out


def flown(world, start, style, taste, chunks=30):
    path, manner = [start], MANNERS[style]
    for _ in range(chunks):
        outlook = look_out(world.survey, path[-1])
        steering = steer(outlook, manner, np.array(taste, float))
        path.append(path[-1].moved(motions_of(steering, outlook["tilt_rad"], manner.step_m)))
    return path


def at_start(world, rise_m=0.0):
    return Pose(np.add(world.start.position, (0, 0, rise_m)), camera_rotation(world.scene.start[3], -0.1))


def test_motions_go_where_the_steering_says_whichever_way_the_camera_is_tilted():
    start = Pose(np.zeros(3), camera_rotation(np.pi / 2, -0.3, 0.2))  # looking north
    end = start.moved(motions_of(np.array([0, 0.1, -0.2, np.pi / 6, np.pi / 2]), np.array([-0.3, 0.2]), 2.0))
    assert_allclose(end.position, [-10 * np.cos(np.pi / 6), 0, 5], atol=1e-9)  # to its left, and up
    assert_allclose(camera_angles(end.rotation), [np.pi / 2, -0.2, 0], atol=1e-9)


def test_the_risk_of_going_straight_on_agrees_with_exact_rays(town):
    rng, pairs = np.random.default_rng(0), []
    for _ in range(100):
        pose = town.survey.random_start(rng, rng.uniform(6, 25), 0)
        ahead_m = town.clearance.along(pose.position, pose.rotation.apply([0, 0, 1]))
        pairs.append((ahead_m, look_out(town.survey, pose)["risk"][STRAIGHT_ON]))
    ahead_m, risk = np.array(pairs).T
    assert (ahead_m < 30).sum() > 5
    assert (risk >= np.exp(-ahead_m / 16) - 0.06).all() and np.median(risk[ahead_m > 60]) < 0.01


def test_it_passes_low_along_a_river_and_weaves_among_trees(valley):
    path = flown(valley, at_start(valley), "fpv", [0, -1, 0, 1])
    over_water = [valley.survey.ground_m(pose.position[:2]) < 0.05 for pose in path]
    assert np.mean(over_water) > 0.9 and max(pose.position[2] for pose in path) < 5

    rng, turns = np.random.default_rng(1), []
    for _ in range(6):
        path = flown(valley, valley.survey.random_start(rng, 4, 0), "fpv", [0, -1, 0, 2], 24)
        assert min(valley.clearance.at(pose.position) for pose in path) > 1.5
        yaws = np.diff(np.unwrap([camera_angles(pose.rotation)[0] for pose in path]))
        turns.append(np.count_nonzero(np.diff(np.sign(yaws[np.abs(yaws) > 0.03]))))
    assert np.mean(turns) > 1  # changes from one hand to the other


def test_it_keeps_to_a_street(town):
    path = flown(town, at_start(town), "fpv", [0.3, 0, 0, 1])
    assert all(town.survey.top_m(pose.position[:2]) < town.survey.ground_m(pose.position[:2]) + 6 for pose in path)
    assert np.linalg.norm(path[-1].position - path[0].position) > 120


@pytest.mark.parametrize("side", [1, -1])
def test_an_orbit_goes_sideways_and_keeps_looking_at_one_place(town, side):
    path = flown(town, at_start(town, 32), "steady", [2 * side, 0.5, 0, 0], 45)[15:]
    assert all(-side * a.motion_to(b)[0] > 0.7 * 2.5 for a, b in pairwise(path))
    rights = np.array([pose.rotation.apply([1, 0, 0])[:2] for pose in path])
    offsets = (rights * [pose.position[:2] for pose in path]).sum(axis=1)
    subject = np.linalg.lstsq(rights, offsets, rcond=None)[0]
    assert np.abs(rights @ subject - offsets).max() < 6
    assert np.ptp(np.unwrap(np.arctan2(*rights.T))) > 0.8


def test_steady_rises_over_a_roof_and_then_tilts_down_where_fpv_turns_away(town):
    rng = np.random.default_rng(2)
    starts = (town.survey.random_start(rng, 6, -0.1) for _ in range(500))
    start = next(pose for pose in starts if 0.4 < look_out(town.survey, pose)["crest_rad"] < 0.5)
    path = flown(town, start, "steady", [0, -2, 0, 0], 36)
    yaws, pitches, _ = np.array([camera_angles(pose.rotation) for pose in path]).T
    assert max(town.survey.top_m(pose.position[:2]) for pose in path) > start.position[2] + 3
    assert np.ptp(np.unwrap(yaws)) < 0.5 and pitches[-1] < pitches[5] - 0.1
    assert flown(town, start, "fpv", [0, 0, 0, 1], 18)[-1].position[2] < path[-1].position[2] - 5
