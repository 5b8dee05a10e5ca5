"""The frozen networks that look at pictures, in torch: the depth network, and the backbone for training on a GPU."""

import logging
from typing import Any

import torch
from torch import Tensor, nn

from dvg_geometry.errors import DvgError
from dvg_model.runtime import backbone
from dvg_model.runtime.backbone_graph import MEAN, PATCH, SPECIAL_TOKENS, STD, pooling
from dvg_model.runtime.description import Network


class NoDepthModel(DvgError):
    pass


class _Frozen(nn.Module):
    """Takes (images, rows, columns, 3) bytes of the network's image size."""

    def __init__(self, model: Any, size: tuple[int, ...], cells: tuple[int, int]) -> None:
        super().__init__()
        self.model = model.float().eval().requires_grad_(False)
        for name, values in {
            "mean": MEAN,
            "std": STD,
            "rows": pooling(size[0], cells[0]),
            "columns": pooling(size[1], cells[1]).T,
        }.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def _look(self, images: Tensor) -> Any:
        return self.model(
            ((images.float() / 255 - self.get_buffer("mean")) / self.get_buffer("std")).permute(0, 3, 1, 2)
        )

    def _pooled(self, maps: Tensor) -> Tensor:
        return self.get_buffer("rows") @ maps.float() @ self.get_buffer("columns")


class Features(_Frozen):
    def __init__(self, network: Network) -> None:
        self._patches = tuple(side // PATCH for side in network.image_size)
        model = _pretrained(
            "AutoModel", backbone.REPOSITORY, DvgError, "connect to huggingface.co once", backbone.REVISION
        )
        super().__init__(model, self._patches, network.grid)

    def forward(self, images: Tensor) -> Tensor:
        patches = self._look(images).last_hidden_state[:, SPECIAL_TOKENS:].transpose(1, 2).unflatten(2, self._patches)
        return self._pooled(patches).flatten(2).transpose(1, 2)


class Disparity(_Frozen):
    """Relative inverse depth, pooled for the network's depth branch."""

    def __init__(self, network: Network, source: str) -> None:
        fix = "connect to huggingface.co, or give a folder with a copy as --depth-model"
        model = _pretrained("DepthAnythingForDepthEstimation", source, NoDepthModel, fix)
        super().__init__(model, network.image_size, network.depth_grid)

    def forward(self, images: Tensor) -> Tensor:
        return self._pooled(self._look(images).predicted_depth)


def _pretrained(kind: str, source: str, failure: type[DvgError], fix: str, revision: str = "main") -> Any:
    """Only safetensors are read, and a tensor that is missing is an error."""
    import transformers

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        options = {"revision": revision, "use_safetensors": True, "output_loading_info": True}
        model, loaded = getattr(transformers, kind).from_pretrained(source, **options)
    except Exception as error:  # the hub, its HTTP client and transformers share no narrower base
        raise failure(f"the model {source} could not be loaded ({type(error).__name__}); {fix}") from error
    if loaded["missing_keys"]:
        raise DvgError(f"{source} lacks the tensor {min(loaded['missing_keys'])}; {fix}")
    return model
