import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose

from dvg_geometry.errors import DvgError
from dvg_geometry.pose import Pose
from dvg_model import Policy, authors_layout
from dvg_model.checkpoint import load_checkpoint
from dvg_model.export import export_bundle
from dvg_model.network import DVGFormer
from dvg_model.runtime.backbone import Backbone, fit_image
from dvg_model.runtime.bundle import find_bundle
from dvg_model.runtime.decoder import Decoder
from dvg_model.runtime.description import Description, Network
from dvg_model.runtime.engine import Engine
from dvg_model.runtime.gpu import GpuEngine

IMAGES = np.random.default_rng(0).integers(0, 256, (7, 6, 10, 3), np.uint8)
STARTER = find_bundle("starter")


@pytest.fixture(scope="module")
def small_c(tmp_path_factory):
    torch.manual_seed(0)
    config = Network(variant="C", width=32, layers=2, heads=2, context_images=4)
    description = Description(
        network=config, pose=authors_layout.POSE, motion=authors_layout.MOTION, styles={}, provenance=""
    )
    network, folder = DVGFormer(config), tmp_path_factory.mktemp("c") / "bundle"
    export_bundle(network, description, folder, "fp32")
    return network, Policy.load(folder)


def test_past_its_context_the_window_slides_and_poses_start_anew(small_c):
    network, policy = small_c
    noise, description = np.linspace(-1, 1, 32), policy.description
    policy.reset("steady", noise=noise)
    motions = np.array([policy.step(image) for image in IMAGES])
    kept = [4, 5, 6]  # four images fit, and two are dropped at a time
    poses = np.array([Pose.identity().moved(motions[4:index]).vector() for index in kept])
    backbone = Backbone((168, 294), (5, 9), "fp32")
    features = np.array([backbone.features(IMAGES[index]) for index in kept])
    given = [noise, features, description.pose.apply(poses), description.motion.apply(motions[kept])]
    with torch.no_grad():
        wanted = network(torch.tensor([0]), *(torch.tensor(values).float()[None] for values in given))
    # Only the last chunk was predicted in this window.
    assert_allclose(description.motion.apply(motions[-1]), wanted[0, -1], atol=1e-4)


def test_the_next_window_is_read_two_images_at_a_time(small_c, tmp_path, monkeypatch):
    config = small_c[1].description.network.model_copy(update={"context_images": 30, "layers": 1})
    reads = []
    monkeypatch.setattr(Decoder, "__init__", lambda *_: None)
    monkeypatch.setattr(Decoder, "read_image", lambda self, frame, **_: reads[-1].append((id(self), frame)))
    monkeypatch.setattr(Decoder, "complete", lambda *_: np.zeros((5, 6)))
    monkeypatch.setattr(Policy, "see", lambda *_: {})
    policy = Policy(tmp_path, small_c[1].description.model_copy(update={"network": config}), "int8", Engine())
    for _ in range(61):
        reads.append([])
        policy.step(IMAGES[0])
    assert max(map(len, reads)) == 3
    first, second = ([frame for step in reads for one, frame in step if one == id(each)] for each in policy._decoders)
    assert (first, second) == ([*range(30), *range(16)], [*range(30), *range(30)])


def test_an_fp16_bundle_on_the_gpus_graphs_flies_like_fp32_past_its_context(small_c, tmp_path):
    network, exact = small_c
    export_bundle(network, exact.description, tmp_path / "half", "fp16")
    half = Policy.load(tmp_path / "half", provider=GpuEngine("cpu"))
    exact.reset()
    for image in IMAGES[:5]:
        assert_allclose(*(exact.description.motion.apply(each.step(image)) for each in (half, exact)), atol=0.01)


def test_a_pose_may_be_given_in_any_frame_and_with_either_sign(small_c):
    _, policy = small_c
    policy.reset()
    first, second = policy.step(IMAGES[0]), policy.step(IMAGES[1])
    elsewhere = Pose.identity().moved([50, -20, 7, 0.3, 2.0, -1.0])
    policy.reset()
    policy.step(IMAGES[0], pose=elsewhere.vector())
    assert_allclose(
        policy.step(IMAGES[1], pose=elsewhere.moved(first).vector() * np.repeat([1, -1], [3, 4])), second, atol=1e-5
    )


def test_reset_repeats_a_shot_and_the_seed_changes_it(small_c):
    _, policy = small_c
    shots = []
    for seed in (3, 4, 3):
        policy.reset(seed=seed)
        shots.append([policy.step(image) for image in IMAGES[:2]])
    assert np.array_equal(shots[0], shots[2])
    assert not np.allclose(shots[0], shots[1])


def test_bad_arguments_are_named(small_c):
    _, policy = small_c
    with pytest.raises(ValueError, match="RGB bytes"):
        policy.step(IMAGES[0] / 255)
    with pytest.raises(ValueError, match="executed must be finite"):
        policy.step(IMAGES[0], executed=np.full((5, 6), np.nan))
    with pytest.raises(ValueError, match="unknown style"):
        policy.reset("wild")


def test_an_image_is_cropped_about_its_middle_and_never_squeezed():
    tall = np.zeros((900, 294, 3), np.uint8)
    tall[366:534] = 200
    assert (fit_image(tall, (168, 294)) == 200).all()


def test_the_runtime_needs_no_torch():
    code = "import sys, dvg_model; dvg_model.Policy.load('starter'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_starter_is_small_int8_fused_and_of_fixed_shape():
    assert sum(path.stat().st_size for path in STARTER.rglob("*.*")) < 15e6
    graph = onnx.load(STARTER / "image.onnx").graph
    kinds = [node.op_type for node in graph.node]
    assert (kinds.count("GroupQueryAttention"), kinds.count("DynamicQuantizeMatMul")) == (4, 16)
    assert all(dim.dim_value > 0 for port in (*graph.input, *graph.output) for dim in port.type.tensor_type.shape.dim)


def test_the_starters_bundle_was_exported_from_its_checkpoint(tmp_path):
    export_bundle(*load_checkpoint(STARTER / "checkpoint"), tmp_path / "again", "int8")
    again, shipped = Policy.load(tmp_path / "again"), Policy.load(STARTER)
    assert_allclose(again.step(IMAGES[0]), shipped.step(IMAGES[0]), atol=1e-3)


def _edit_manifest(folder, change):
    manifest = json.loads((folder / "bundle.json").read_text())
    change(manifest)
    (folder / "bundle.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "weights.bin").write_bytes(b"cut"), "weights.bin does not match"),
        (lambda folder: (folder / "start.onnx").unlink(), "start.onnx"),
        (lambda folder: (folder / "bundle.json").write_text("{"), "is damaged"),
        (lambda folder: _edit_manifest(folder, lambda m: m.update(format_version=2)), "newer release"),
        (lambda folder: _edit_manifest(folder, lambda m: m["description"]["motion"].update(mean=[9] * 6)), "reference"),
        (
            lambda folder: _edit_manifest(folder, lambda m: m["description"]["network"].update(context_images=9)),
            "damaged",
        ),
    ],
)
def test_a_damaged_bundle_is_refused(tmp_path, damage, message):
    folder = shutil.copytree(STARTER, tmp_path / "bundle")
    damage(folder)
    with pytest.raises(DvgError, match=message):
        Policy.load(folder)
