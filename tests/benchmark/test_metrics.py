import numpy as np
import pytest
from scipy.linalg import sqrtm

from dvg_geometry.frames import camera_rotation
from dvg_geometry.pose import MIRRORED_MOTION, Pose, motions_along
from dvg_model.cimtr import metrics
from dvg_model.cimtr.reference import Reference


def test_frechet_distance_is_the_formula_and_holds_for_few_samples():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 4)), rng.normal(1, 2, (90, 4))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.square(first.mean(0) - second.mean(0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert metrics.frechet_distance(first, second) == pytest.approx(expected)
    few = rng.normal(size=(5, 256))
    assert [metrics.frechet_distance(few, few + shift) for shift in (0, 0.5)] == pytest.approx([0, 64], abs=1e-6)


def test_the_kinetic_feature_by_hand():
    motions = np.zeros((11, 6))
    motions[:2, 0], motions[2:10, 2], motions[10] = 6, 1, 99  # the eleventh is left over
    assert metrics.kinetic_feature(motions).tolist() == [9, 0, 0] + [0, 0, 0.25] * 4


def test_paths_are_compared_at_one_speed_under_the_authors_constants():
    straight = np.tile([0, 0, 0.3, 0, 0.01, 0], (2, 1))
    expected = [-0.034 / 0.4, 0.024 / 0.31, 0.57 / 0.48, -0.002 / 0.0062, 0.0113 / 0.014, 0.00039 / 0.0079]
    assert np.allclose(metrics.normalised(straight), [expected] * 5, atol=1e-5)


def test_scores_and_retrieval_by_hand():
    images, paths = np.eye(3), np.array([[1, 0, 0], [0.8, 0.6, 0], [0, 0.8, -0.6]])
    assert metrics.score(images, paths) == pytest.approx(160 / 3)
    assert metrics.shuffled_score(images, paths) == pytest.approx(160 / 6)
    found = metrics.retrieval(images, paths)  # ranks 1, 2 and 3
    assert [found[name] for name in ("recall_at_1", "map", "median_rank")] == pytest.approx([100 / 3, 1100 / 18, 2])
    assert metrics.retrieval(np.ones((4, 1)), np.ones((4, 1)))["recall_at_1"] == 0
    assert metrics.diversity(np.eye(3)) == pytest.approx(2**0.5)


def test_mirrored_motions_are_those_of_a_path_reflected_in_the_world():
    steps = np.random.default_rng(0).normal(0, 0.3, (6, 6))
    path, reflected = (
        [Pose(step[:3] * (1, side, 1), camera_rotation(side * step[3], step[4], side * step[5])) for step in steps]
        for side in (1, -1)
    )
    assert np.allclose(motions_along(path) * MIRRORED_MOTION, motions_along(reflected))
    assert np.allclose(path[0].moved(motions_along(path)).matrix(), path[-1].matrix())


def test_the_shipped_reference_is_whole():
    assert Reference("expert").manifest.held_out_clips > 200
