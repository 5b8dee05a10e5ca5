"""Smaller weights: int8 products for a CPU, and fp16 storage for a GPU."""

from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper, numpy_helper

from dvg_geometry.arrays import Array
from dvg_model.runtime.nodes import MICROSOFT


def quantise(model: onnx.ModelProto, wanted: Callable[[str], bool]) -> None:
    """Replace each `x @ weight + bias` whose weight's name is wanted with one fused int8 node.

    Weights get a scale for each output column. Activations get one scale a call, found at run time.
    """
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    products = {n.output[0]: n for n in graph.node if n.op_type == "MatMul" and wanted(n.input[1])}
    nodes, replaced = [], set()
    for node in graph.node:
        if node.op_type == "Add" and node.input[0] in products:
            source, weight = products[node.input[0]].input
            replaced.add(weight)
            inputs = [source, f"{weight}.int8", f"{weight}.scale", "", node.input[1]]
            nodes.append(helper.make_node("DynamicQuantizeMatMul", inputs, list(node.output), domain=MICROSOFT))
        elif node.output[0] not in products:
            nodes.append(node)
    for name in sorted(replaced):
        for suffix, array in zip(("int8", "scale"), _to_int8(numpy_helper.to_array(constants.pop(name))), strict=True):
            constants[f"{name}.{suffix}"] = numpy_helper.from_array(array, f"{name}.{suffix}")
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, list(constants.values())))


def halve(model: onnx.ModelProto, wanted: Callable[[str], bool]) -> None:
    """Store each wanted weight in fp16. A CPU widens it again as it loads."""
    for tensor in model.graph.initializer:
        if wanted(name := tensor.name):
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("f2"), f"{name}.fp16"))
            model.graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def _to_int8(weight: Array) -> tuple[Array, Array]:
    """Integers, and a scale for each column.

    Without VNNI, x86 adds the products of two neighbouring rows in 16 bits. Rows whose sum stays within 128 cannot
    overflow that, so every CPU gives the same answer with its fastest kernel.
    """
    pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
    scale = np.maximum(np.abs(np.concatenate([weight, pairs])).max(axis=0), np.float32(1e-12)) / np.float32(127)
    return np.round(weight / scale).astype(np.int8), scale
