"""DINOv2 ViT-S/14 with registers as an ONNX graph, built straight from its weights, so that no torch is needed.

The graph takes RGB bytes and gives patch features, pooled to a grid.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper
from PIL import Image

from dvg_geometry.arrays import Array
from dvg_model.runtime.nodes import MICROSOFT, Nodes
from dvg_model.runtime.quantise import quantise

WIDTH, HEADS, LAYERS, PATCH = 384, 6, 12, 14
SPECIAL_TOKENS = 5  # the class token and four registers
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
# These products meet outliers that one int8 scale cannot hold: in layer 4, a register at thirty times any patch.
KEPT_IN_FP32 = ("encoder.layer.0.mlp.fc2", "encoder.layer.4.mlp.fc2")


def build_backbone(
    weights: dict[str, Array], image_size: tuple[int, int], grid: tuple[int, int], int8: bool
) -> onnx.ModelProto:
    """Sizes are rows, then columns."""
    patches = (image_size[0] // PATCH, image_size[1] // PATCH)
    graph = _Graph(weights)
    tokens = graph.embed(patches)
    for layer in range(LAYERS):
        tokens = graph.block(tokens, layer)
    averages = np.kron(*(pooling(size, cells) for size, cells in zip(patches, grid, strict=True)))
    averages = np.pad(averages, ((1, 0), (SPECIAL_TOKENS, 0)))
    averages[0, 0] = 1  # the class token comes first
    pooled = graph.node("MatMul", averages, graph.normalise(tokens))
    graph.linear(pooled, graph.spread.T * weights["layernorm.weight"], weights["layernorm.bias"], "unspread")
    graph.nodes[-1].output[0] = "features"

    image = helper.make_tensor_value_info("image", TensorProto.UINT8, (*image_size, 3))
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, (1, len(averages), WIDTH))
    model = graph.model([image], [features])
    if int8:
        quantise(model, lambda name: name.startswith("encoder.") and not name.startswith(KEPT_IN_FP32))
    return model


class _Graph(Nodes):
    """The residual stream is held in a rotated basis, `spread`.

    A few of DINOv2's channels are ten times the rest, which wastes most of int8's range. A rotation spreads them over
    all channels and folds into the weights. This one keeps the mean's axis, so LayerNorm is unchanged by it.
    """

    def __init__(self, weights: dict[str, Array]) -> None:
        super().__init__()
        self.weights = weights
        seeds = np.random.RandomState(0).standard_normal((2, WIDTH, WIDTH))
        seeds[:, :, 0] = 1
        self.spread = np.linalg.qr(seeds[0])[0] @ np.linalg.qr(seeds[1])[0].T

    def linear(self, source: str, weight: Array, bias: Array, name: str) -> str:
        return self.node("Add", self.node("MatMul", source, self.constant(weight, name)), bias)

    def normalise(self, tokens: str) -> str:
        return self.node("LayerNormalization", tokens, np.ones(WIDTH), epsilon=1e-6)

    def read(self, normalised: str, norm: str, *names: str) -> str:
        """Linear layers that read the stream, side by side, with their LayerNorm's gain and bias folded in."""
        weight = np.concatenate([self.weights[f"{name}.weight"] for name in names]).T.astype(float)
        bias = np.concatenate([self.weights[f"{name}.bias"] for name in names]) + self.weights[f"{norm}.bias"] @ weight
        return self.linear(normalised, self.spread.T * self.weights[f"{norm}.weight"] @ weight, bias, names[0])

    def write(self, source: str, name: str, layer_scale: str) -> str:
        """A linear layer that adds to the stream, with its layer scale folded in."""
        onward = self.weights[f"{layer_scale}.lambda1"][:, None] * self.spread
        return self.linear(
            source, self.weights[f"{name}.weight"].T @ onward, self.weights[f"{name}.bias"] @ onward, name
        )

    def embed(self, patches: tuple[int, int]) -> str:
        weights = {name.removeprefix("embeddings."): values for name, values in self.weights.items()}
        kernel = weights["patch_embeddings.projection.weight"].transpose(2, 3, 1, 0) / STD[:, None]
        positions = weights["position_embeddings"][0]
        side = math.isqrt(len(positions) - 1)
        resized = np.kron(*(_bicubic(side, size) for size in patches)) @ positions[1:]
        bias = weights["patch_embeddings.projection.bias"] - np.einsum("yxcd,c->d", kernel, MEAN) + resized
        special = np.concatenate([weights["cls_token"] + positions[0], weights["register_tokens"]], axis=1)

        pixels = self.node("Reshape", "image", np.array([patches[0], PATCH, patches[1], PATCH * 3]))
        pixels = self.node("Transpose", pixels, perm=(0, 2, 1, 3))
        pixels = self.node("Reshape", pixels, np.array([1, -1, PATCH * PATCH * 3]))
        pixels = self.node("Cast", pixels, to=TensorProto.FLOAT)
        tokens = self.linear(pixels, kernel.reshape(-1, WIDTH) / 255 @ self.spread, bias @ self.spread, "patches")
        return self.node("Concat", special @ self.spread, tokens, axis=1)

    def block(self, tokens: str, layer: int) -> str:
        at = f"encoder.layer.{layer}."
        normalised = self.normalise(tokens)
        projected = [
            self.read(normalised, at + "norm1", f"{at}attention.attention.{n}") for n in ("query", "key", "value")
        ]
        attended = self.node("MultiHeadAttention", *projected, num_heads=HEADS, domain=MICROSOFT)
        tokens = self.node("Add", tokens, self.write(attended, at + "attention.output.dense", at + "layer_scale1"))

        hidden = self.node("Gelu", self.read(self.normalise(tokens), at + "norm2", at + "mlp.fc1"), domain=MICROSOFT)
        return self.node("Add", tokens, self.write(hidden, at + "mlp.fc2", at + "layer_scale2"))


def _bicubic(size: int, resized: int) -> Array:
    """The matrix of an antialiased bicubic resize along one axis."""
    return np.asarray(Image.fromarray(np.eye(size, dtype=np.float32)).resize((size, resized), Image.Resampling.BICUBIC))


def pooling(size: int, cells: int) -> Array:
    """The matrix of adaptive average pooling along one axis. Its cells overlap."""
    cell, index = np.arange(cells)[:, None], np.arange(size)
    covered = (index >= cell * size // cells) & (index < np.ceil((cell + 1) * size / cells))
    return covered / covered.sum(axis=1, keepdims=True)
