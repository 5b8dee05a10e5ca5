import pytest
import torch

from dvg_data.dataset import Dataset
from rig.clips import write_dataset


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return Dataset(write_dataset(tmp_path_factory.mktemp("data") / "turns"))


@pytest.fixture(scope="session")
def depth_model(tmp_path_factory):
    """Depth Anything's architecture, tiny and with random weights."""
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Config

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1, "image_size": 56}
    backbone = Dinov2Config(**sizes, out_indices=[1, 2], reshape_hidden_states=False)
    necks = {"reassemble_hidden_size": 16, "reassemble_factors": [2, 1], "neck_hidden_sizes": [4, 4]}
    config = DepthAnythingConfig(backbone_config=backbone, **necks, fusion_hidden_size=4, head_hidden_size=4)
    model, folder = DepthAnythingForDepthEstimation(config), tmp_path_factory.mktemp("depth")
    with torch.no_grad():
        for name, values in model.named_parameters():
            values.normal_(0, 0.2).add_(0.5 * name.startswith("head.conv3"))
    model.save_pretrained(folder)
    return str(folder)
