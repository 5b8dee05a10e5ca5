"""Each model of the paper's Table 2 trains, exports and flies."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from dvg.evaluation import protocol
from dvg.evaluation.agents import agent_for
from dvg.evaluation.episode import Episode
from dvg_geometry.pose import Pose
from dvg_model import Policy
from dvg_model.export import export_bundle
from dvg_model.network import DVGFormer
from dvg_model.perception import Disparity
from dvg_model.runtime.backbone import Backbone, fit_image
from dvg_model.runtime.description import DESIGNS, Network
from dvg_model.training.describe import describe_new
from dvg_model.training.recipe import Recipe
from dvg_model.training.samples import poses_before
from dvg_model.training.trainer import Trainer

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 6, 10, 3), np.uint8)


def test_the_variants_have_the_inputs_of_the_papers_table():
    networks = [Network(variant=name) for name in DESIGNS]
    assert [network.tokens_per_image for network in networks] == [2, 46, 52, 46, 47, 51, 47, 46, 46]
    assert [network.variant for network in networks if network.design.predicts_pose] == ["A", "V1", "V2"]
    assert [(network.context_images, network.depth) for network in networks[-2:]] == [(6, "none"), (30, "strided")]


@pytest.mark.parametrize("variant", DESIGNS)
def test_it_trains_exports_and_flies(variant, dataset, depth_model, town, tmp_path):
    torch.manual_seed(0)
    config = Network(variant=variant, width=16, layers=1, heads=2)
    network, description = DVGFormer(config), describe_new(config, dataset)
    recipe = Recipe(epochs=3, learning_rate=0.01, views=1)
    curves = Trainer(network, description, dataset, recipe, depth_model).run(tmp_path / "run", lambda items, *_: items)
    assert curves.validation[-1][1] < curves.validation[0][1]

    export_bundle(network, description, tmp_path / "bundle", "fp32", depth_model)
    policy, noise = Policy.load(tmp_path / "bundle"), np.linspace(-1, 1, 16)
    policy.reset("fpv", noise=noise)
    motions = np.array([policy.step(image) for image in IMAGES])
    poses, backbone = poses_before(motions), Backbone(config.image_size, config.grid, "fp32")
    given = [
        noise,
        [*map(backbone.features, IMAGES)],
        description.pose.apply(poses[:3]),
        description.motion.apply(motions),
    ]
    inputs = [torch.tensor(np.array(values)).float()[None] for values in given]
    if variant == "V6":
        inputs.append(
            Disparity(config, depth_model)(torch.tensor(np.array([fit_image(i, (168, 294)) for i in IMAGES])))[None]
        )
        assert inputs[-1].std() > 0.005
    with torch.no_grad():
        wanted = network.eval()(torch.tensor([1]), *inputs)[0].numpy()
    if config.design.predicts_pose:
        for pose, target in zip(poses[1:], description.pose.undo(wanted[:, 0]), strict=True):
            assert_allclose(Pose.from_vector(pose).matrix(), Pose.from_vector(target).matrix(), atol=2e-3)
    else:
        assert_allclose(description.motion.apply(motions), wanted, atol=2e-4)

    episode = Episode(town, protocol.first_start(town, "steady"), "fpv", None, False, 1)
    agent = agent_for(str(tmp_path / "bundle"), episode, 0)
    while not episode.over:
        episode.advance(agent())
    assert episode.row()["speed_mps"] > 1
