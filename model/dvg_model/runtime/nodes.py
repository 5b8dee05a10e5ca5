"""ONNX graphs, written a node at a time."""

from collections.abc import Iterable
from typing import Any

import onnx
from onnx import helper, numpy_helper

from dvg_geometry.arrays import Array

MICROSOFT = "com.microsoft"


class Nodes:
    def __init__(self, prefix: str = "") -> None:
        """`prefix` keeps new names apart from those of nodes that are taken over."""
        self._prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, values: Array, name: str = "constant") -> str:
        """Floats become fp32."""
        name = f"{self._prefix}{name}.{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(values.astype("f4") if values.dtype.kind == "f" else values, name)
        )
        return name

    def node(self, kind: str, *inputs: str | Array, out: str = "", **attributes: Any) -> str:
        out = out or f"{self._prefix}{kind}.{len(self.nodes)}"
        sources = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        self.nodes.append(helper.make_node(kind, sources, [out], **attributes))
        return out

    def model(self, inputs: Iterable[onnx.ValueInfoProto], outputs: Iterable[onnx.ValueInfoProto]) -> onnx.ModelProto:
        used = {name for node in self.nodes for name in node.input}
        constants = [tensor for tensor in self.constants if tensor.name in used]
        graph = helper.make_graph(self.nodes, "dvg", list(inputs), list(outputs), constants)
        versions = {"": 20} | {node.domain: 1 for node in self.nodes if node.domain}
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid(*each) for each in versions.items()], ir_version=9
        )
