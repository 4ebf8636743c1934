"""An ONNX file as nodes and constants."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, TensorProto
from onnx.reference import ReferenceEvaluator

from ...._inputs.arrays import Array
from ...._inputs.diagnostics import refuse_lfs_pointer

# They keep the numbers of one frame or one token in their order.
LAYOUT = "Identity", "Transpose", "Squeeze", "Unsqueeze", "Flatten"
FLOATS = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE
# What exporters and quantisers leave to be computed from constants. None can loop.
_FOLDED = (*LAYOUT, "Constant", "Cast", "Reshape", "Concat", "Slice", "Split", "Mul", "Add", "Exp")


class UnsupportedError(ValueError):
    def __init__(self, node: NodeProto, reason: str = "has no place in a usual transducer") -> None:
        name = node.name or next(iter(node.output), "")
        super().__init__(f"the decoder cannot run the {node.op_type} node {name!r}, which {reason}")


def attributes(node: NodeProto) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def input_of(node: NodeProto, place: int) -> str:
    """Empty for an optional one that is left out."""
    return str(node.input[place]) if place < len(node.input) else ""


class Graph:
    def __init__(self, path: Path) -> None:
        refuse_lfs_pointer(path)
        try:
            model = onnx.load(path, "protobuf", load_external_data=False)
        except DecodeError:
            model = onnx.ModelProto()
        # The operator sets come after the graph.
        if not (model.graph.output and model.opset_import):
            raise ValueError(f"{path} is cut off, or is no ONNX file")
        self.path = path
        self.producers: dict[str, NodeProto] = {}
        self._stored: dict[str, TensorProto] = {}
        self._constants: dict[str, Array | None] = {}
        self._opsets = {each.domain: each.version for each in model.opset_import}
        self._add(model.graph)
        self.inputs = {x.name: x.type.tensor_type for x in model.graph.input if x.name not in self._stored}
        self.float_outputs = [x.name for x in model.graph.output if x.type.tensor_type.elem_type in FLOATS]

    def _add(self, graph: onnx.GraphProto) -> None:
        self._stored |= {tensor.name: tensor for tensor in graph.initializer}
        for node in graph.node:
            self.producers |= dict.fromkeys(filter(None, node.output), node)
            for branch in attributes(node).values() if node.op_type == "If" else ():
                self._add(branch)

    def origin(self, name: str, through: Collection[str]) -> str:
        """Goes back through the first inputs of such nodes."""
        node = self.producers.get(name)
        return self.origin(node.input[0], through) if node and node.op_type in through else name

    def constant(self, name: str) -> Array | None:
        """None if it depends on the graph's inputs."""
        if name not in self._constants:
            self._constants[name] = self._read(name) if name in self._stored else self._fold(name)
        return self._constants[name]

    def weight(self, node: NodeProto, place: int, default: float | None = None) -> Array:
        """An input that must be constant, as float32."""
        if not input_of(node, place) and default is not None:
            return np.array(default, np.float32)
        found = self.constant(input_of(node, place))
        if found is None:
            raise UnsupportedError(node, "has weights that are not constant")
        return found.astype(np.float32, copy=False)

    def _read(self, name: str) -> Array:
        tensor = self._stored[name]
        entries = {entry.key: entry.value for entry in tensor.external_data}
        place = Path(entries.get("location", self.path.name))
        if place.anchor or ".." in place.parts:
            raise ValueError(f"the tensor {name!r} is in {place}, which is outside the model's folder")
        try:
            if tensor.data_location == TensorProto.EXTERNAL:
                # onnx follows no links, of which the Hugging Face cache is made.
                data = np.memmap(self.path.parent / place, mode="r")[int(entries.get("offset", 0)) :]
                content = data[: int(entries.get("length", len(data)))].tobytes()
                tensor = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=content)
            return onnx.numpy_helper.to_array(tensor)
        except (ValueError, OSError) as error:
            raise ValueError(f"the tensor {name!r} is missing from {place}, or cut off ({error})") from None

    def _fold(self, name: str) -> Array | None:
        node = self.producers.get(name)
        if node is None or node.op_type not in (*_FOLDED, "DequantizeLinear"):
            return None
        given = {each: self.constant(each) for each in node.input if each}
        if any(value is None for value in given.values()):
            return None
        if node.op_type == "DequantizeLinear":
            return self._dequantize(node)
        try:
            results: Any = ReferenceEvaluator(node, opsets=self._opsets).run([name], given)
        except (RuntimeError, AssertionError) as error:
            raise UnsupportedError(node, f"fails ({error})") from None
        return np.asarray(results[0])

    def _dequantize(self, node: NodeProto) -> Array:
        values, axis = self.weight(node, 0), attributes(node).get("axis", 1)

        def spread(factors: Array) -> Array:
            if factors.size == 1:
                return factors.reshape(())
            if block := attributes(node).get("block_size"):
                return np.asarray(factors.take(np.arange(values.shape[axis]) // block, axis))
            return np.moveaxis(factors.reshape(-1, *[1] * (values.ndim - 1)), 0, axis)

        return np.asarray((values - spread(self.weight(node, 2, 0))) * spread(self.weight(node, 1)))
