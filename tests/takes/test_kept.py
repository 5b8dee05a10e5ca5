"""A take, a dataset and a bundle of each format version. Never make them anew: later releases must open these."""

import numpy as np
import pytest

from dvg.takes.reader import Take
from dvg_data.dataset import Dataset
from dvg_model import Policy
from dvg_model.checkpoint import load_checkpoint
from support import KEPT


def test_the_take_opens():
    take = Take(KEPT / "take-1")
    assert (take.summary.outcome, take.summary.settings.scene) == ("completed", "town")
    assert take.duration_s == pytest.approx(take.summary.duration_s) == pytest.approx(5.2, abs=0.1)
    assert take.recording().cruise_mps == pytest.approx(2.8, abs=0.3)


def test_the_dataset_opens():
    (clip,) = (dataset := Dataset(KEPT / "dataset-1")).clips
    assert len(dataset.poses(clip)) == len(list(dataset.frames(clip, 15))) == clip.poses > 30


def test_the_bundle_and_its_checkpoint_open():
    assert np.isfinite(Policy.load(KEPT / "bundle-1").step(np.zeros((9, 16, 3), np.uint8))).all()
    assert load_checkpoint(KEPT / "bundle-1")[0].config.width == 16
