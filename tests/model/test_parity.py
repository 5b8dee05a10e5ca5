"""Against outputs of the authors' own implementation, and against transformers' DINOv2."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from PIL import Image
from safetensors.torch import load_file
from torch.nn.functional import adaptive_avg_pool2d, gelu, linear

from dvg_geometry.errors import DvgError
from dvg_model import Policy
from dvg_model.checkpoint import load_checkpoint
from dvg_model.export import export_bundle
from dvg_model.runtime import backbone
from dvg_model.runtime.decoder import Decoder
from dvg_model.runtime.description import STYLES
from dvg_model.runtime.engine import Engine
from dvg_model.training.samples import poses_before
from support import assert_refused, dvg

pytestmark = pytest.mark.xdist_group("parity")


@pytest.fixture(scope="module")
def inputs(shared):
    return np.load(shared / "parity" / "inputs.npz")


@pytest.fixture(scope="module", params=["later-b", "later-c", "later-b-depth", "first-release"])
def case(request, shared, inputs, depth_model, tmp_path_factory):
    """The fixtures' disparity stands in for a depth network's, so it replaces what the bundle's own one gives."""
    source, folder = shared / "parity" / request.param, tmp_path_factory.mktemp("parity") / "bundle"
    (network, description), expected = load_checkpoint(source), np.load(source / "expected.npz")
    export_bundle(network, description, folder, "fp32", depth_model)
    patches = torch.tensor(inputs["patch_features"]).float().reshape(4, 12, 21, 384).permute(0, 3, 1, 2)
    seen = {
        "features": adaptive_avg_pool2d(patches, (5, 9)).flatten(2).transpose(1, 2),
        "disparity": adaptive_avg_pool2d(torch.tensor(inputs["disparity"]).float(), description.network.depth_grid),
    }
    style = int(expected["style_requested"])
    if request.param == "first-release":  # which ignored the request, and asked a classifier of its own
        weights, logit = load_file(source / "model.safetensors"), patches[0].mean(dim=(1, 2))
        for layer in (2, 4, 6):
            logit = linear(
                logit if layer == 2 else gelu(logit),
                *(weights[f"predict_drone_type.{layer}.{part}"].float() for part in ("weight", "bias")),
            )
        assert float(logit) == pytest.approx(expected["style_logit"], abs=1e-4)
        style = int(logit > 0)
    return SimpleNamespace(
        network=network, description=description, folder=folder, expected=expected, seen=seen, style=style
    )


def fly(case, inputs, executed, style):
    policy, disparities = Policy.load(case.folder), iter(case.seen["disparity"].numpy())
    policy._depth = policy._depth and SimpleNamespace(run=lambda *_, image: next(disparities))
    policy.reset(STYLES[style], noise=inputs["noise"])
    return np.array(
        [policy.step(image, executed=flown) for image, flown in zip(inputs["images"], executed, strict=False)]
    )


def test_the_policy_reproduces_the_free_run_and_honours_the_style(case, inputs):
    motions, normalised = fly(case, inputs, [None] * 4, case.style), case.description.motion.apply
    assert_allclose(normalised(motions), case.expected["free_motions_normalised"], atol=5e-4, rtol=0)
    assert_allclose(motions, case.expected["free_motions"], atol=3e-4, rtol=0)
    assert np.abs(normalised(fly(case, inputs, [None], 1 - case.style)) - normalised(motions[:1])).max() > 0.05


def test_executed_motions_replace_the_predicted_ones(case, inputs):
    motions = case.description.motion.apply(fly(case, inputs, [None, *inputs["executed_motions"]], case.style))
    # The fixture also forces motions within a chunk, which no vehicle can know yet: only each first is comparable.
    assert_allclose(motions[:, 0], case.expected["forced_motions_normalised"][:, 0], atol=5e-4)


def test_the_graphs_reproduce_the_forced_run(case, inputs):
    decoder, forced = (
        Decoder(case.folder, case.network.config, Engine()),
        case.description.motion.apply(inputs["executed_motions"]),
    )
    for frame, pose in enumerate(case.description.pose.apply(case.expected["forced_poses"][:4])):
        seen = {name: values[frame].numpy() for name, values in case.seen.items()}
        first = decoder.read_image(
            frame, style=case.style, noise=inputs["noise"], pose=pose, previous=forced[frame - 1], **seen
        )
        assert_allclose(
            decoder.complete(first, forced[frame]), case.expected["forced_motions_normalised"][frame], atol=5e-5
        )


@pytest.mark.parametrize("run", ["free", "forced"])
def test_torch_reproduces_both_runs(case, inputs, run):
    given = {name: values[None] for name, values in case.seen.items()}
    given |= {"style": torch.tensor([case.style]), "noise": torch.tensor(inputs["noise"])[None].float()}
    motions = case.description.motion.apply(inputs["executed_motions"])
    for _ in range(20 if run == "free" else 1):  # each pass settles at least one more motion
        poses = case.description.pose.apply(poses_before(case.description.motion.undo(motions))[:4])
        with torch.no_grad():
            motions = case.network(**given, poses=torch.tensor(poses)[None], motions=torch.tensor(motions)[None])[
                0
            ].numpy()
    assert_allclose(motions, case.expected[f"{run}_motions_normalised"], atol=5e-5, rtol=0)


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


@pytest.mark.slow
def test_one_command_imports_by_name_and_the_result_flies(shared, depth_model, tmp_path):
    """The hub is a cache that holds the first release's fixture."""
    backbone.backbone_path((168, 294), (5, 9), "int8")  # while the real hub is in reach
    cached = tmp_path / "hub" / "models--someone--flyer"
    shutil.copytree(shared / "parity" / "first-release", cached / "snapshots" / ("a" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("a" * 40)
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = dvg("model", "import", "someone/flyer", "--out", tmp_path / "policy", "--depth-model", depth_model, **hub)
    assert (done.returncode, done.stderr) == (0, "")
    policy = Policy.load(tmp_path / "policy")
    assert policy.step(np.zeros((90, 160, 3), np.uint8)).std() > 0
    assert [policy.description.scale(style).speed_mps for style in ("fpv", "steady")] == [15, 7.5]

    done = dvg("model", "import", "someone/flyer", "--out", tmp_path / "kept", **hub)
    assert "cannot fly yet" in done.stdout and load_checkpoint(tmp_path / "kept")[0].config.depth == "pooled"
    assert_refused(dvg("model", "import", "someone/else", "--out", tmp_path / "none", **hub), "could not be downloaded")


@pytest.mark.parametrize(("layers", "fault"), [(3, "is missing"), (1, "belongs to no layer")])
def test_weights_that_do_not_fit_the_configuration_are_refused(shared, tmp_path, layers, fault):
    config = json.loads((shared / "parity" / "later-c" / "config.json").read_text())
    config["gpt2_config"]["n_layer"] = layers
    (tmp_path / "config.json").write_text(json.dumps(config))
    shutil.copy(shared / "parity" / "later-c" / "model.safetensors", tmp_path)
    with pytest.raises(DvgError, match=fault):
        load_checkpoint(tmp_path)
