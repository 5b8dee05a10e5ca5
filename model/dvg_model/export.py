"""A network to a policy bundle."""

import hashlib
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.external_data_helper import set_external_data
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from dvg_geometry.files import require_unused, written_whole
from dvg_model.checkpoint import write_checkpoint
from dvg_model.network import DVGFormer
from dvg_model.perception import Disparity
from dvg_model.runtime import bundle
from dvg_model.runtime.backbone import FEATURE_WIDTH, Precision
from dvg_model.runtime.description import MOTIONS_PER_IMAGE, Description, Network
from dvg_model.runtime.engine import Engine
from dvg_model.runtime.guidance import condition_width
from dvg_model.runtime.nodes import MICROSOFT
from dvg_model.runtime.policy import Policy
from dvg_model.runtime.quantise import halve, quantise


def export_policy(network: DVGFormer, description: Description, folder: Path, depth_model: str = "") -> None:
    """An int8 bundle, with its checkpoint beside its graphs: it can be flown, exported again and fine-tuned."""
    require_unused(folder)
    with written_whole(folder) as scratch:
        export_bundle(network, description, scratch, "int8", depth_model)
        write_checkpoint(network, description, scratch)


def export_bundle(
    network: DVGFormer, description: Description, folder: Path, precision: Precision, depth_model: str = ""
) -> None:
    """`depth_model` names the frozen network of a depth branch, which goes into the bundle."""
    require_unused(folder)
    with written_whole(folder) as scratch:
        scratch.mkdir()
        if network.config.depth != "none":
            picture = {"image": torch.zeros(1, *network.config.image_size, 3, dtype=torch.uint8)}
            depth = to_onnx(Disparity(network.config, depth_model), picture, ["disparity"])
            (scratch / bundle.DEPTH).write_bytes(depth.SerializeToString())
        if network.guide and (form := network.config.guide):
            pair = {"thought": torch.zeros(2, network.config.width), "condition": torch.zeros(2, condition_width(form))}
            (scratch / bundle.GUIDE).write_bytes(to_onnx(network.guide, pair, ["motions"]).SerializeToString())
        graphs = {name: _trace(network.eval(), name) for name in bundle.graph_names(network.config)}
        if precision != "fp32":
            for graph in graphs.values():
                (quantise if precision == "int8" else halve)(graph, _block_weights(graph).__contains__)
        _save_sharing_weights(graphs, scratch)
        # Sky over ground, with some shapes in between.
        rows, columns = np.mgrid[:42, :74]
        drawn = np.stack([60 + 2 * columns, 200 - 3 * rows, 240 - 5 * rows], axis=-1)
        drawn[(columns % 25 < 7) & (rows > 10)] //= 3
        Image.fromarray(drawn.astype(np.uint8)).save(scratch / bundle.REFERENCE)
        motions = Policy(scratch, description, precision, Engine()).reference_motions(scratch)
        bundle.Manifest(
            description=description,
            precision=precision,
            sha256=bundle.hash_files(scratch, network.config),
            reference_motions=motions.ravel().tolist(),
        ).write(scratch / bundle.MANIFEST)


class _Streaming(nn.Module):
    """Appends one graph's tokens to the cache, so that they end at `end`, and predicts from the last."""

    def __init__(self, network: DVGFormer, graph: str, names: list[str]) -> None:
        super().__init__()
        self.network, self.graph, self.names = network, graph, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        given, config = dict(zip(self.names, tensors, strict=True)), self.network.config
        size, padded, last = config.width // config.heads, config.cache_shape[3], given["end"] - 1
        present: list[Tensor] = []

        def attend(layer: int, packed: Tensor) -> Tensor:
            if padded != size:
                packed = functional.pad(packed.reshape(1, -1, 3 * config.heads, size), (0, padded - size)).flatten(2)
            attended, *cache = torch.onnx.ops.symbolic_multi_out(
                f"{MICROSOFT}::GroupQueryAttention",
                [packed, None, None, given[f"past_key_{layer}"], given[f"past_value_{layer}"], last, given["end"]],
                {"num_heads": config.heads, "kv_num_heads": config.heads, "scale": size**-0.5},
                dtypes=[torch.float32] * 3,
                shapes=[(1, packed.shape[1], config.heads * padded), config.cache_shape, config.cache_shape],
                version=1,
            )
            present.extend(cache)
            return attended if padded == size else attended.reshape(1, -1, config.heads, padded)[..., :size].flatten(2)

        thought = self.network.read(self._tokens(given), attend, slice(-1, None))
        return self.network.predict(thought), *[thought] * bool(config.guide), *present

    def _tokens(self, given: dict[str, Tensor]) -> Tensor:
        network, frame = self.network, given["frame"]
        if self.graph == "motion":
            return network.motion_tokens(given["motion"], frame, given["step"])[0]
        cells = network.cells(given["features"], given.get("disparity")) if "features" in given else None
        parts = [network.image_tokens(cells, given.get("pose"), frame)[0]]
        if self.graph == "start":
            parts.insert(0, network.prefix_tokens(given["style"], given["noise"], cells))
        elif "previous" in given:
            parts.insert(0, network.motion_tokens(given["previous"], frame - 1, torch.arange(MOTIONS_PER_IMAGE))[0])
        return torch.cat(parts, dim=1)


def _example_inputs(config: Network, graph: str) -> dict[str, Tensor]:
    inputs = {"frame": torch.ones(1, dtype=torch.int64), "end": torch.ones(1, dtype=torch.int32)}
    if graph == "motion":
        inputs |= {"motion": torch.zeros(1, 1, 1, 6), "step": torch.zeros(1, dtype=torch.int64)}
    else:
        if graph == "start" or config.design.every_image:
            inputs["features"] = torch.zeros(1, 1, config.grid[0] * config.grid[1], FEATURE_WIDTH)
            inputs |= {} if config.depth == "none" else {"disparity": torch.zeros(1, 1, *config.depth_grid)}
        if config.design.pose_token:
            inputs["pose"] = torch.zeros(1, 1, 7)
        if graph == "start":
            inputs |= {"style": torch.zeros(1, dtype=torch.int64), "noise": torch.zeros(1, config.width)}
        elif config.motion_tokens:
            inputs["previous"] = torch.zeros(1, 1, MOTIONS_PER_IMAGE, 6)
    for layer in range(config.layers):
        inputs |= {f"past_{kind}_{layer}": torch.zeros(config.cache_shape) for kind in ("key", "value")}
    return inputs


def _trace(network: DVGFormer, graph: str) -> onnx.ModelProto:
    inputs = _example_inputs(network.config, graph)
    outputs = ["prediction", "thought"] if network.config.guide else ["prediction"]
    outputs += [name.replace("past", "present") for name in inputs if name.startswith("past")]
    return to_onnx(_Streaming(network, graph, list(inputs)), inputs, outputs)


def to_onnx(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter's notes hold stack traces, with this machine's paths in them.
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer):
        part.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    return model


def _block_weights(model: onnx.ModelProto) -> set[str]:
    """The matrices of the transformer's blocks. Embeddings and the output are small and sensitive, and stay fp32."""
    users = {node.input[0]: node for node in model.graph.node if node.op_type == "Add"}
    products = [node for node in model.graph.node if node.op_type == "MatMul" and node.output[0] in users]
    return {node.input[1] for node in products if ".blocks." in users[node.output[0]].input[1]}


def _save_sharing_weights(graphs: dict[str, onnx.ModelProto], folder: Path) -> None:
    """The graphs use the same matrices, which are stored once."""
    offsets: dict[bytes, int] = {}
    with (folder / bundle.WEIGHTS).open("wb") as file:
        for name, model in graphs.items():
            for tensor in model.graph.initializer:
                if len(data := tensor.raw_data) >= 1024:
                    digest = hashlib.sha256(data).digest()
                    if digest not in offsets:
                        offsets[digest] = file.tell()
                        file.write(data + bytes(-len(data) % 64))
                    set_external_data(tensor, bundle.WEIGHTS, offsets[digest], len(data))
                    tensor.ClearField("raw_data")
            (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
