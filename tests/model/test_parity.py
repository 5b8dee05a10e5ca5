"""Against outputs of the authors' own implementation, and against transformers' DINOv2."""

import json
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from PIL import Image

from dvg_geometry.errors import DvgError
from dvg_model import Policy
from dvg_model.checkpoint import load_checkpoint
from dvg_model.runtime import backbone
from support import assert_refused, dvg


@pytest.fixture(scope="module")
def inputs(shared):
    return np.load(shared / "parity" / "inputs.npz")


@pytest.fixture(scope="module", params=["later-b", "later-c"])
def exported(request, shared, tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("parity"), shared / "parity" / request.param
    assert dvg("model", "import", source, "--out", folder / "checkpoint").returncode == 0
    done = dvg("model", "export", folder / "checkpoint", "--out", folder / "bundle", "--precision", "fp32")
    assert (done.returncode, done.stderr) == (0, "")
    return folder, np.load(source / "expected.npz")


def test_the_policy_reproduces_the_free_run(exported, inputs):
    folder, expected = exported
    policy = Policy.load(folder / "bundle")
    policy.reset(style="fpv", noise=inputs["noise"])
    motions = np.array([policy.step(image) for image in inputs["images"]])
    assert_allclose(policy.description.motion.apply(motions), expected["free_motions_normalised"], atol=5e-4, rtol=0)
    assert_allclose(motions, expected["free_motions"], atol=3e-4, rtol=0)


def test_executed_motions_replace_the_predicted_ones(exported, inputs):
    folder, expected = exported
    policy = Policy.load(folder / "bundle")
    policy.reset(style="fpv", noise=inputs["noise"])
    steps = zip(inputs["images"], [None, *inputs["executed_motions"]], strict=False)
    motions = np.array([policy.step(image, executed=executed) for image, executed in steps])
    # The fixture also forces motions within a chunk, which no vehicle can know yet: only each first is comparable.
    assert_allclose(
        policy.description.motion.apply(motions)[:, 0], expected["forced_motions_normalised"][:, 0], atol=5e-4
    )


def test_torch_reproduces_the_forced_run(exported, inputs):
    folder, expected = exported
    network, description = load_checkpoint(folder / "checkpoint")
    patches = torch.tensor(inputs["patch_features"]).float().reshape(4, 12, 21, 384).permute(0, 3, 1, 2)
    features = torch.nn.functional.adaptive_avg_pool2d(patches, (5, 9)).flatten(2).transpose(1, 2)
    poses = torch.tensor(description.pose.apply(expected["forced_poses"][:4]))
    motions = torch.tensor(description.motion.apply(inputs["executed_motions"]))
    with torch.no_grad():
        predicted = network(
            torch.tensor([1]), torch.tensor(inputs["noise"])[None].float(), features[None], poses[None], motions[None]
        )
    assert_allclose(predicted[0], expected["forced_motions_normalised"], atol=5e-5, rtol=0)


def test_int8_features_stay_close_to_transformers_on_real_stills(shared):
    from transformers import AutoModel

    stock = AutoModel.from_pretrained(backbone.REPOSITORY, revision=backbone.REVISION)
    quantised = backbone.Backbone((168, 294), (12, 21), "int8")  # every patch: pooling would flatter it
    stills = sorted((shared / "real" / "stills").glob("*.JPG"))
    assert len(stills) == 3
    for path in stills:
        rgb = backbone.fit_image(np.asarray(Image.open(path)), (168, 294))
        pixels = torch.tensor((rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float().permute(2, 0, 1)
        with torch.no_grad():
            wanted = stock(pixels[None]).last_hidden_state[0, 5:]
        assert torch.cosine_similarity(wanted, torch.tensor(quantised.features(rgb))).mean() >= 0.995


@pytest.mark.parametrize(("name", "cause"), [("first-release", "first release"), ("later-b-depth", "depth branch")])
def test_a_model_that_cannot_run_is_refused(shared, tmp_path, name, cause):
    assert_refused(dvg("model", "import", shared / "parity" / name, "--out", tmp_path / "out"), cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("layers", "fault"), [(3, "is missing"), (1, "belongs to no layer")])
def test_weights_that_do_not_fit_the_configuration_are_refused(shared, tmp_path, layers, fault):
    config = json.loads((shared / "parity" / "later-c" / "config.json").read_text())
    config["gpt2_config"]["n_layer"] = layers
    (tmp_path / "config.json").write_text(json.dumps(config))
    shutil.copy(shared / "parity" / "later-c" / "model.safetensors", tmp_path)
    with pytest.raises(DvgError, match=fault):
        load_checkpoint(tmp_path)
