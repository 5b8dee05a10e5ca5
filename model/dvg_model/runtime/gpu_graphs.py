"""A stored graph, rewritten for a GPU: fp16, and only standard operators, which TensorRT takes whole.

So every bundle runs on a GPU, with no torch and no second definition of the network. Normalisation is still worked
out in fp32, which is what `LayerNormalization` does by default.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from dvg_geometry.arrays import Array
from dvg_model.runtime.backbone_graph import WIDTH
from dvg_model.runtime.nodes import Nodes

HIDDEN = -3e4  # added to the score of a token that must not be seen; fp16 ends at 65504


def for_gpu(model: onnx.ModelProto) -> list[onnx.ModelProto]:
    """The graph; and, if it has an attention cache, a second that writes its new keys and values there.

    They are two because TensorRT does not promise that an output may lie over an input.
    """
    rewrite = _Rewrite(model)
    return [rewrite.main, *([rewrite.store()] if rewrite.fresh else [])]


class _Rewrite(Nodes):
    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__("gpu.")
        self._ports = {port.name: port for port in model.graph.input}
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self.constants += self._weights.values()
        self.fresh: dict[str, onnx.ValueInfoProto] = {}  # by the name of the cache that each belongs in
        self._mask, self._count = "", 0

        # What comes and goes keeps its type, but for the cache, which stays on the device.
        outputs = [port for port in model.graph.output if not port.name.startswith("present")]
        inner = {port.name: f"half.{port.name}" for port in outputs}
        for name, port in self._ports.items():
            if name.startswith("past"):
                port.type.tensor_type.elem_type = TensorProto.FLOAT16
            elif port.type.tensor_type.elem_type in (TensorProto.FLOAT, TensorProto.UINT8):
                inner[name] = self.node("Cast", self.node("Cast", name, to=TensorProto.FLOAT), to=TensorProto.FLOAT16)
        for node in model.graph.node:
            for names in (node.input, node.output):
                names[:] = [inner.get(name, name) for name in names]
            self._take(node)
        for port in outputs:
            self.node("Cast", inner[port.name], to=TensorProto.FLOAT, out=port.name)
        scales = {name for node in self.nodes if node.op_type == "Resize" for name in node.input[1:]}
        for tensor in self.constants:
            if tensor.data_type == TensorProto.FLOAT and tensor.name not in scales:
                tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("f2"), tensor.name))
        self.main = self.model(self._ports.values(), [*outputs, *self.fresh.values()])

    def store(self) -> onnx.ModelProto:
        store, shape = Nodes(), _shape(next(iter(self.fresh.values())))
        places = store.node("Add", np.broadcast_to(np.arange(-shape[2], 0, dtype="i4")[:, None], shape), "end")
        outputs = []
        for past, fresh in self.fresh.items():
            present = store.node(
                "ScatterElements", past, places, fresh.name, axis=2, out=past.replace("past", "present")
            )
            outputs.append(helper.make_value_info(present, self._ports[past].type))
        return store.model([self._ports[name] for name in ("end", *self.fresh)] + [*self.fresh.values()], outputs)

    def _take(self, node: onnx.NodeProto) -> None:
        given, out = list(node.input), node.output[0]
        options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "DynamicQuantizeMatMul":
            integers, scale = (numpy_helper.to_array(self._weights[name]) for name in given[1:3])
            self.node("Add", self.node("MatMul", given[0], integers * scale), given[4], out=out)
        elif node.op_type == "MultiHeadAttention":
            size = WIDTH // options["num_heads"]
            query, key, value = (self._by_head(name, size) for name in given)
            self._attend(query, key, value, size**-0.5, out)
        elif node.op_type == "GroupQueryAttention":
            self._attend_with_cache(given[0], given[3:5], options["scale"], out)
        elif node.op_type == "GatherND":  # on CUDA it talks to the host, which no CUDA graph can
            self.node("Gather", given[0], self.node("Squeeze", given[1], np.array([-1])), out=out)
        elif node.op_type == "Cast" and options["to"] == TensorProto.FLOAT:
            self.node("Cast", *given, to=TensorProto.FLOAT16, out=out)
        else:
            node.domain = ""  # Microsoft's Gelu is the standard one
            self.nodes.append(node)

    def _by_head(self, tokens: str, size: int) -> str:
        return self.node("Transpose", self.node("Reshape", tokens, np.array([0, 0, -1, size])), perm=(0, 2, 1, 3))

    def _attend(self, query: str, key: str, value: str, scale: float, out: str, mask: str = "") -> None:
        scores = self.node(
            "MatMul", self.node("Mul", query, np.array(scale)), self.node("Transpose", key, perm=(0, 1, 3, 2))
        )
        weights = self.node("Softmax", self.node("Add", scores, mask) if mask else scores)
        attended = self.node("Transpose", self.node("MatMul", weights, value), perm=(0, 2, 1, 3))
        self.node("Reshape", attended, np.array([0, 0, -1]), out=out)

    def _attend_with_cache(self, packed: str, caches: list[str], scale: float, out: str) -> None:
        """Over the whole cache, whose unused part is masked, and the new tokens after it."""
        _, heads, capacity, size = _shape(self._ports[caches[0]])
        if not self._mask:
            self._count = self._tokens_in(packed)
            self._mask = self._mask_of(capacity, self._count)
        parts = [f"{out}.query", *(f"{name.replace('past', 'fresh')}_of_{self._count}" for name in caches)]
        self.nodes.append(helper.make_node("Split", [self._by_head(packed, size)], parts, axis=1, num_outputs=3))
        for past, name in zip(caches, parts[1:], strict=True):
            self.fresh[past] = helper.make_tensor_value_info(name, TensorProto.FLOAT16, (1, heads, self._count, size))
        key, value = (self.node("Concat", *pair, axis=2) for pair in zip(caches, parts[1:], strict=True))
        self._attend(parts[0], key, value, scale, out, self._mask)

    def _tokens_in(self, packed: str) -> int:
        inferred = onnx.shape_inference.infer_shapes(self.model(self._ports.values(), [])).graph.value_info
        return _shape(next(each for each in inferred if each.name == packed))[1]

    def _mask_of(self, capacity: int, count: int) -> str:
        """Each token is seen by those for which `end` is above its threshold."""
        new: Array = np.where(np.tri(count, dtype=bool), 0, capacity)
        thresholds = np.hstack([np.broadcast_to(np.arange(capacity) + count, (count, capacity)), new]).astype("i4")
        return self.node("Where", self.node("Less", thresholds, "end"), np.array(0.0), np.array(HIDDEN))


def _shape(port: onnx.ValueInfoProto) -> list[int]:
    return [dimension.dim_value for dimension in port.type.tensor_type.shape.dim]
