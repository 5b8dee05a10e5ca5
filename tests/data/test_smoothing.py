import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvg_data import smoothing
from dvg_data.dataset import Trajectory
from dvg_data.faults import Rejected
from dvg_geometry.pose import Pose, motions_along, rotation_from_wxyz
from rig.footage import flying

TIMES_S = np.arange(40) / 15


def true_poses(times_s=TIMES_S):
    return np.array([flying(t).vector() for t in times_s]) / ([0.41] * 3 + [1] * 4)


@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_the_filter_brings_a_noisy_path_nearer_the_truth(seed):
    true = true_poses()
    noisy = true + np.random.default_rng(seed).normal(0, [0.03] * 3 + [0] * 4, true.shape)
    smoothing.require_believable(noisy, smooth := smoothing.smoothed(noisy))
    assert np.abs(smooth - true)[:, :3].mean() < 0.8 * np.abs(noisy - true)[:, :3].mean()
    assert (rotation_from_wxyz(smooth[:, 3:]).inv() * rotation_from_wxyz(true[:, 3:])).magnitude().max() < 1e-3


@pytest.mark.parametrize(
    "where, steps, reason", [(20, 0.6, "jitter"), (slice(20, None), 1, "jitter"), (20, 4, "uneven")]
)
def test_a_broken_path_is_rejected(where, steps, reason):
    poses = true_poses()
    poses[where, 2] += steps
    with pytest.raises(Rejected, match=reason):
        smoothing.require_believable(poses, smoothing.smoothed(poses))


def test_frames_at_25_a_second_and_quaternions_of_either_sign_give_even_motions():
    times_s = np.floor(TIMES_S * 25) / 25
    poses = true_poses(times_s)
    poses[::3, 3:] *= -1
    even = smoothing.resampled(Trajectory(times_s, poses), TIMES_S)
    found, flipped, true = (
        motions_along([*map(Pose.from_vector, each)]) for each in (even, poses, true_poses(times_s))
    )
    assert flipped == pytest.approx(true)
    assert found == pytest.approx(motions_along([*map(Pose.from_vector, true_poses())]), abs=0.01)
