"""Images to frozen DINOv2 features. The weights come from Hugging Face on first use, and the graph is cached."""

import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from PIL import Image

from dvg_geometry.arrays import Array
from dvg_geometry.errors import DvgError
from dvg_geometry.files import cache_dir, written_whole

if TYPE_CHECKING:
    from dvg_model.runtime.engine import Engine

REPOSITORY = "facebook/dinov2-with-registers-small"
REVISION = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
FEATURE_WIDTH = 384

Precision = Literal["fp32", "fp16", "int8"]
Size = tuple[int, int]  # rows, columns


class Backbone:
    def __init__(
        self,
        image_size: Size,
        grid: Size,
        precision: Precision,
        engine: "Engine | None" = None,
        graph: Path | None = None,
    ) -> None:
        """By default on one core. `graph` stands in for the cached one."""
        from dvg_model.runtime.engine import Engine, Graphs

        self._image_size = image_size
        self._graphs = Graphs(engine or Engine(), {"backbone": graph or backbone_path(image_size, grid, precision)})

    def features(self, rgb: Array) -> Array:
        """(cells, 384) for an RGB image of any size."""
        return self.tokens(rgb)[1:]

    def tokens(self, rgb: Array) -> Array:
        """The class token, then the cells."""
        return self._graphs.run("backbone", "features", image=fit_image(rgb, self._image_size))[0]


def fit_image(rgb: Array, size: Size) -> Array:
    """Cover `size` with a bicubic resize, then crop the middle, as in DVGFormer's training."""
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise ValueError(f"an image must be height x width x 3 RGB bytes, not {rgb.shape} {rgb.dtype}")
    scale = max(size[0] / rgb.shape[0], size[1] / rgb.shape[1])
    rows, columns = (max(wanted, int(given * scale)) for wanted, given in zip(size, rgb.shape, strict=False))
    resized = np.asarray(Image.fromarray(rgb).resize((columns, rows), Image.Resampling.BICUBIC))
    top, left = (rows - size[0]) // 2, (columns - size[1]) // 2
    return np.ascontiguousarray(resized[top : top + size[0], left : left + size[1]])


def backbone_path(image_size: Size, grid: Size, precision: Precision) -> Path:
    """The cached graph, built now if there is none."""
    recipe = b"".join(
        Path(__file__).with_name(name).read_bytes() for name in ("backbone_graph.py", "nodes.py", "quantise.py")
    )
    key = hashlib.sha256(recipe + repr((REVISION, image_size, grid)).encode()).hexdigest()[:10]
    path = cache_dir("backbone") / f"dinov2-{'int8' if precision == 'int8' else 'fp32'}-{key}.onnx"
    if not path.exists():
        from dvg_model.runtime.backbone_graph import build_backbone

        model = build_backbone(_download_weights(), image_size, grid, precision == "int8")
        with written_whole(path) as scratch:
            scratch.write_bytes(model.SerializeToString())
    return path


def _download_weights() -> dict[str, Array]:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    except Exception as error:  # the hub, its HTTP client and safetensors share no narrower base
        raise DvgError(
            f"the backbone {REPOSITORY} could not be downloaded ({type(error).__name__}); connect to huggingface.co "
            f"once, or copy {cache_dir('backbone')} from a machine that has"
        ) from error
