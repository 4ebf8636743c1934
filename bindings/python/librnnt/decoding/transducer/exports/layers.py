"""The nodes that hold weights, each as a layer with PyTorch's shapes and float32 numbers."""

from typing import NamedTuple

import numpy as np
from onnx import NodeProto

from ...._inputs.arrays import Array
from .graph import Graph, UnsupportedError, attributes, input_of

PRODUCTS = "MatMul", "Gemm", "MatMulInteger", "DynamicQuantizeMatMul", "MatMulNBits"
ACTIVATIONS = {
    "Relu": "relu",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "LeakyRelu": "leaky_relu",
    "Gelu": "gelu",
}


class Layer(NamedTuple):
    kind: str
    """"embedding", "linear", "convolution", "lstm", "softmax" or an activation."""
    node: NodeProto
    tensors: dict[str, Array]


def _affine(kind: str, node: NodeProto, weight: Array, bias: Array | float = 0.0) -> Layer:
    return Layer(kind, node, {"weight": weight, "bias": np.zeros(len(weight), np.float32) + np.ravel(bias)})


def _require(node: NodeProto, usual: dict[str, object]) -> None:
    """`usual` has the one value that each of these attributes may have."""
    for name, value in attributes(node).items():
        if name in usual and value != usual[name]:
            raise UnsupportedError(node, f"has {name}={value!r}")


def read_activation(node: NodeProto) -> Layer:
    _require(node, {"alpha": float(np.float32(0.01)), "approximate": b"none"})
    return Layer(ACTIVATIONS[node.op_type], node, {})


def read_product(graph: Graph, node: NodeProto) -> Layer:
    if node.op_type == "MatMulNBits":
        return _affine("linear", node, _unpack_blocks(graph, node), graph.weight(node, 5, 0))
    matrix, own = graph.weight(node, 1), attributes(node)
    if matrix.ndim != 2:
        raise UnsupportedError(node, f"multiplies by a tensor of the shape {matrix.shape}")
    if node.op_type == "Gemm":
        _require(node, {"transA": 0})
        weight = own.get("alpha", 1) * (matrix if own.get("transB") else matrix.T)
        return _affine("linear", node, weight, own.get("beta", 1) * graph.weight(node, 2, 0))
    if node.op_type == "DynamicQuantizeMatMul":
        matrix = (matrix - graph.weight(node, 3, 0)) * graph.weight(node, 2)
        return _affine("linear", node, matrix.T, graph.weight(node, 4, 0))
    # MatMulInteger's scale is a later Mul.
    return _affine("linear", node, (matrix - graph.weight(node, 3, 0)).T)


def _unpack_blocks(graph: Graph, node: NodeProto) -> Array:
    """Each row has blocks of small integers, low bits first, with a scale and a zero point for each block."""
    own = attributes(node)
    rows, bits, block = own["N"], own.get("bits", 4), own["block_size"]
    if input_of(node, 4) or bits not in (2, 4, 8):
        raise UnsupportedError(node, "packs its weights in an unusual way")

    def unpack(place: int) -> Array:
        packed = graph.weight(node, place).astype(np.uint8).reshape(rows, -1, 1)
        return np.asarray(packed >> np.arange(0, 8, bits, dtype=np.uint8) & 2**bits - 1).reshape(rows, -1)

    scales = graph.weight(node, 2).reshape(rows, -1, 1)
    zeros = graph.weight(node, 3, 2 ** (bits - 1))
    if (stored := graph.constant(input_of(node, 3))) is not None:
        zeros = (unpack(3)[:, : scales.shape[1]] if stored.dtype == np.uint8 else zeros).reshape(scales.shape)
    values = unpack(1).reshape(rows, -1, block).astype(np.float32)
    return np.asarray((values - zeros) * scales).reshape(rows, -1)[:, : own["K"]]


def read_convolution(graph: Graph, node: NodeProto) -> Layer:
    _require(node, {"dilations": [1], "strides": [1], "pads": [0, 0], "auto_pad": b"NOTSET"})
    kernel = graph.weight(node, 1)
    if node.op_type == "ConvInteger":
        return _affine("convolution", node, kernel - graph.weight(node, 3, 0).reshape(-1, 1, 1))
    return _affine("convolution", node, kernel, graph.weight(node, 2, 0))


def read_lstm(graph: Graph, node: NodeProto) -> Layer:
    usual = {"direction": b"forward", "activations": [b"Sigmoid", b"Tanh", b"Tanh"], "input_forget": 0}
    _require(node, usual | {"clip": None})
    if graph.weight(node, 7, 0).any():
        raise UnsupportedError(node, "has peepholes")
    matrices = [graph.weight(node, place)[0] for place in (1, 2)]
    if node.op_type == "DynamicQuantizeLSTM":
        matrices = [
            ((matrix - graph.weight(node, place + 1).ravel()) * graph.weight(node, place).ravel()).T
            for matrix, place in zip(matrices, (8, 10), strict=True)
        ]
    biases = np.zeros(2 * len(matrices[0]), np.float32) + graph.weight(node, 3, 0).ravel()
    names = "input_weight", "hidden_weight", "input_bias", "hidden_bias"
    tensors = zip(names, [*matrices, *np.split(biases, 2)], strict=True)
    return Layer("lstm", node, {name: _in_our_order(tensor) for name, tensor in tensors})


def _in_our_order(gates: Array) -> Array:
    entry, output, forget, cell = np.split(gates, 4)
    return np.concatenate([entry, forget, cell, output])


def scaled(layer: Layer, node: NodeProto, factor: Array, shift: Array) -> Layer:
    """The layer, and then `factor * x + shift`, each with one number or with one for each output."""
    if max(factor.squeeze().ndim, shift.squeeze().ndim) > 1 or "weight" not in layer.tensors:
        raise UnsupportedError(node, f"scales or shifts the output of {layer.node.op_type}")
    weight, factor, shift = layer.tensors["weight"], factor.ravel(), shift.ravel()
    if layer.kind == "embedding":
        return layer._replace(tensors={"weight": weight * factor + shift})
    return _affine(layer.kind, layer.node, (weight.T * factor).T, layer.tensors["bias"] * factor + shift)


def composed(first: Layer, second: Layer) -> Layer:
    weight, bias = second.tensors["weight"], second.tensors["bias"]
    return _affine(
        "linear", second.node, weight @ first.tensors["weight"], weight @ first.tensors["bias"] + bias
    )
