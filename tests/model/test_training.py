import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file

from dvg.link.connect import free_port
from dvg_data.augment import View
from dvg_geometry.errors import DvgError
from dvg_model import Policy
from dvg_model.network import DVGFormer
from dvg_model.runtime.description import Network
from dvg_model.training import samples
from dvg_model.training.describe import describe_new
from dvg_model.training.recipe import Recipe
from dvg_model.training.sight import Sight
from dvg_model.training.trainer import Trainer, loss_sum
from rig.clips import STEP_M, path_of, picture_of
from support import DVG, assert_refused, dvg, wait_for

TINY = Network(variant="C", width=16, layers=1, heads=2)


def test_a_mirrored_clip_is_the_one_flown_the_other_way(dataset):
    description, sight = describe_new(TINY, dataset), Sight(TINY, torch.device("cpu"), "", in_torch=False)
    left, right = dataset.clips[2], dataset.clips[1]
    (mirrored,), (other,) = (
        samples.windows_of(samples.Draw(clip, View(clip is left), range(1, 3), False), dataset, description, sight)
        for clip in (left, right)
    )
    assert_allclose(mirrored["targets"], other["targets"], atol=1e-4)
    assert torch.cosine_similarity(*(torch.tensor(each["features"]) for each in (mirrored, other)), dim=-1).min() > 0.95
    path, metres_per_unit = path_of(-1), description.scale("fpv").metres_per_unit
    assert metres_per_unit == pytest.approx(STEP_M * np.hypot(1, 0.1))
    wanted = np.linalg.inv(path[5].matrix()) @ path[10].matrix()
    found = samples.Pose.from_vector(description.pose.undo(mirrored["poses"][1])).matrix()
    assert_allclose(found * [1, 1, 1, metres_per_unit], wanted * [[1], [1], [1], [metres_per_unit]], atol=1e-4)


def test_the_augmentations_and_the_schedule_are_the_authors(dataset):
    clip, recipe = dataset.clips[0].model_copy(update={"poses": 150}), Recipe()
    draws = [samples.augmented(clip, recipe, epoch) for epoch in range(400)]
    assert np.mean([draw.view.mirrored for draw in draws]) == pytest.approx(0.5, abs=0.07)
    assert {draw.images.start for draw in draws} == {*range(6)}
    for values, span in (([d.view.zoom for d in draws], (1, 1.2)), ([d.view.gains for d in draws], (0.5, 1.5))):
        assert (np.min(values), np.max(values)) == pytest.approx(span, abs=0.01)
    assert len({samples.augmented(clip, Recipe(views=4), epoch).view for epoch in range(12)}) == 4
    assert [recipe.rate_at(step, 1000) / 5e-4 for step in (14, 30, 515, 999)] == pytest.approx(
        [0.5, 1, 0.5, 0], abs=1e-4
    )


def test_padding_counts_for_nothing_and_a_wild_prediction_keeps_its_gradient():
    predicted = torch.full((1, 2, 5, 6), 9.0, requires_grad=True)
    (loss := loss_sum(predicted, torch.full((1, 2, 5, 6), 7.0), torch.tensor([[True, False]]))).backward()
    assert loss == 4 and (predicted.grad[0, 0] > 0).all() and not predicted.grad[0, 1].any()


def test_the_backbone_in_torch_sees_what_the_one_that_flies_does(dataset):
    sights = [Sight(TINY, torch.device("cpu"), "", in_torch) for in_torch in (False, True)]
    seen = [torch.tensor(sight.see(dataset, dataset.clips[0], View(), range(1))["features"]) for sight in sights]
    assert torch.cosine_similarity(*seen, dim=-1).mean() > 0.99


def test_a_folder_of_another_run_is_refused(dataset, tmp_path):
    def train(**recipe):
        torch.manual_seed(0)
        Trainer(DVGFormer(TINY), describe_new(TINY, dataset), dataset, Recipe(**recipe), "").run(
            tmp_path, lambda x, *_: x
        )

    train(epochs=1, views=1)
    with pytest.raises(DvgError, match="another recipe"):
        train(epochs=2, views=1)
    assert_refused(dvg("model", "train", dataset.folder, "--out", tmp_path, "--variant", "D"), "variant", "'V6'")


def test_fine_tuning_learns_the_turns_and_a_killed_run_ends_with_the_same_weights(dataset, tmp_path):
    words = ["model", "train", dataset.folder, "--init", "starter", "--epochs", 20, "--batch", 3, "--views", 2, "--out"]
    assert (done := dvg(*words, tmp_path / "whole")).returncode == 0, done.stderr
    policy, yaws = Policy.load(tmp_path / "whole" / "policy"), []
    for side in (1, -1):
        policy.reset()
        yaws.append(policy.step(picture_of(side))[:, 4].mean())
    assert yaws == pytest.approx([-0.02, 0.02], abs=0.01)

    broken = subprocess.Popen([*DVG, *map(str, words), tmp_path / "broken"], stdout=subprocess.DEVNULL)
    wait_for((tmp_path / "broken" / "curves.csv").exists, 120)
    broken.kill()
    broken.wait()
    resumed = dvg(*words, tmp_path / "broken").stdout
    assert "Epoch 1 " not in resumed and "Epoch 20 " in resumed
    for file in ("policy/model.safetensors", "curves.csv"):
        assert (tmp_path / "whole" / file).read_bytes() == (tmp_path / "broken" / file).read_bytes()


TRAIN = """
import sys, torch
from pathlib import Path
from dvg_data.dataset import Dataset
from dvg_model.network import DVGFormer
from dvg_model.runtime.description import Network
from dvg_model.training.describe import describe_new
from dvg_model.training.recipe import Recipe
from dvg_model.training.trainer import Trainer

torch.manual_seed(0)
config, dataset = Network(variant="C", width=16, layers=1, heads=2), Dataset(Path(sys.argv[1]))
recipe = Recipe(epochs=2, batch=6, views=1, dropout=0, learning_rate=0.01)
Trainer(DVGFormer(config), describe_new(config, dataset), dataset, recipe, "").run(Path(sys.argv[2]), lambda x, *_: x)
"""


def test_two_processes_train_as_one_does_even_where_a_step_has_one_clip(dataset, tmp_path, monkeypatch):
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "GLOO_SOCKET_IFNAME": "lo", "WORLD_SIZE": "2"}
    pair = [
        subprocess.Popen(
            [sys.executable, "-c", TRAIN, dataset.folder, tmp_path / "two"],
            env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank, "LOCAL_WORLD_SIZE": "2"},
        )
        for rank in "01"
    ]
    assert [process.wait(200) for process in pair] == [0, 0]
    monkeypatch.setattr(sys, "argv", ["", dataset.folder, tmp_path / "one"])
    exec(TRAIN, {})
    one, two = (np.genfromtxt(tmp_path / name / "curves.csv", delimiter=",", skip_header=1) for name in ("one", "two"))
    assert len(one) == 4
    assert_allclose(one, two, atol=1e-4)
    one, two = (load_file(tmp_path / name / "state.safetensors")["predict.weight"] for name in ("one", "two"))
    assert_allclose(one, two, atol=1e-4)
