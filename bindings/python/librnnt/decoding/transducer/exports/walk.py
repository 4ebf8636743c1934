"""Walks back from an output of a graph, to the layers that compute it for one frame and one token.

Quantised weights become floats, and the rounding of activations is left out.
"""

import dataclasses

import numpy as np
from onnx import NodeProto

from ...._inputs.arrays import Array
from . import layers
from .graph import FLOATS, LAYOUT, Graph, UnsupportedError, attributes, input_of
from .layers import Layer

_LSTMS = "LSTM", "DynamicQuantizeLSTM"
_MOVES = (*LAYOUT, "Cast", "Reshape")
_PICKS = (*_MOVES, "Slice", "Split", "Gather")
_ONE, _ZERO = np.ones((), np.float32), np.zeros((), np.float32)


@dataclasses.dataclass(frozen=True, eq=False)
class Chain:
    """Layers in a row. They begin at an input of the graph, or at the joiner's sum of two chains."""

    start: "str | tuple[Chain, Chain]"
    layers: tuple[Layer, ...] = ()

    @property
    def kinds(self) -> list[str]:
        return [layer.kind for layer in self.layers]

    def then(self, layer: Layer) -> "Chain":
        if self.kinds[-1:] == [layer.kind] == ["linear"]:
            return self.with_last(layers.composed(self.layers[-1], layer))
        if self.kinds == ["embedding"] and layer.kind == "relu":
            table = self.layers[0]
            return self.with_last(table._replace(tensors={"weight": np.maximum(table.tensors["weight"], 0)}))
        return Chain(self.start, (*self.layers, layer))

    def with_last(self, layer: Layer) -> "Chain":
        return Chain(self.start, (*self.layers[:-1], layer))


class Walk:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._chains: dict[str, Chain] = {}

    def chain(self, name: str) -> Chain:
        if name not in self._chains:
            is_input = name in self._graph.inputs
            self._chains[name] = Chain(name) if is_input else self._follow(self._graph.producers[name], name)
        return self._chains[name]

    def is_embedding(self, node: NodeProto) -> bool:
        return node.op_type.startswith("Gather") and self._is_tokens(node.input[1])

    def is_state(self, name: str) -> bool:
        """Whether it only passes an LSTM's state in or out."""
        name = self._graph.origin(name, _PICKS)
        node = self._graph.producers.get(name)
        if node is not None and node.op_type == "Concat":
            return all(map(self.is_state, node.input))
        return name in self._graph.inputs or bool(node and node.op_type in _LSTMS and name != node.output[0])

    def _follow(self, node: NodeProto, name: str) -> Chain:
        graph, kind = self._graph, node.op_type
        if node.domain not in ("", "ai.onnx", "com.microsoft"):
            raise UnsupportedError(node, f"is of the domain {node.domain!r}")
        if kind in LAYOUT or (kind == "Cast" and attributes(node)["to"] in FLOATS):
            return self._before(node)
        if kind == "DynamicQuantizeLinear" and name == node.output[0]:
            return self._before(node)
        if kind in layers.PRODUCTS:
            return self._before(node).then(layers.read_product(graph, node))
        if kind in layers.ACTIVATIONS:
            return self._before(node).then(layers.read_activation(node))
        if kind in ("Conv", "ConvInteger"):
            return self._before(node).then(layers.read_convolution(graph, node))
        if kind in ("LogSoftmax", "Softmax"):
            return self._before(node).then(Layer("softmax", node, {}))
        if kind in _LSTMS and name == node.output[0]:
            return self._lstm(node)
        if kind == "Gather" and self.is_embedding(node) and not attributes(node).get("axis"):
            return Chain(node.input[1], (Layer("embedding", node, {"weight": graph.weight(node, 0)}),))
        rules = {
            "Add": self._add,
            "Mul": self._multiply,
            "DequantizeLinear": self._dequantize,
            "Reshape": self._reshape,
            "If": self._either,
        }
        if kind not in rules:
            raise UnsupportedError(node)
        return rules[kind](node)

    def _before(self, node: NodeProto, place: int = 0) -> Chain:
        if self._graph.constant(node.input[place]) is not None:
            raise UnsupportedError(node, "takes a constant in place of a frame")
        return self.chain(node.input[place])

    def _is_tokens(self, name: str) -> bool:
        """icefall's -1, before the first token, may be clipped to 0 and masked later."""
        name = self._graph.origin(name, _MOVES)
        node = self._graph.producers.get(name)
        if node is not None and node.op_type in ("Clip", "Max") and not input_of(node, 2):
            return self._is_zero(input_of(node, 1)) and self._is_tokens(node.input[0])
        return name in self._graph.inputs and self._graph.inputs[name].elem_type not in FLOATS

    def _is_zero(self, name: str) -> bool:
        found = self._graph.constant(name)
        return found is not None and not found.any()

    def _is_mask_of_tokens(self, name: str) -> bool:
        node, comparison = self._graph.producers.get(self._graph.origin(name, _MOVES)), "GreaterOrEqual"
        if node is not None and node.op_type == "Not":
            node, comparison = self._graph.producers.get(node.input[0]), "Less"
        if node is None or node.op_type != comparison:
            return False
        return self._is_tokens(node.input[0]) and self._is_zero(node.input[1])

    def _lstm(self, node: NodeProto) -> Chain:
        for name in filter(None, node.input[5:7]):
            if not (self.is_state(name) or self._is_zero(self._graph.origin(name, (*_PICKS, "Expand")))):
                raise UnsupportedError(node, "does not start from the state that it is given")
        return self._before(node).then(layers.read_lstm(self._graph, node))

    def _factor(self, name: str) -> Array | None:
        """A constant. An activation's own scale is 1, as it is not rounded here."""
        node = self._graph.producers.get(name)
        if node is not None and node.op_type == "DynamicQuantizeLinear" and name == node.output[1]:
            return _ONE
        if node is not None and node.op_type == "Cast":
            return self._factor(node.input[0])
        if node is not None and node.op_type == "Mul":
            first, second = map(self._factor, node.input)
            return None if first is None or second is None else first * second
        found = self._graph.constant(name)
        return None if found is None else found.astype(np.float32)

    def _scale(self, node: NodeProto, place: int, factor: Array, shift: Array) -> Chain:
        chain = self._before(node, place)
        if not chain.layers:
            raise UnsupportedError(node, "scales or shifts a frame or the joiner's sum")
        return chain.with_last(layers.scaled(chain.layers[-1], node, factor, shift))

    def _add(self, node: NodeProto) -> Chain:
        for place in 0, 1:
            if (shift := self._factor(node.input[1 - place])) is not None:
                return self._scale(node, place, _ONE, shift)
        terms = self._before(node, 0), self._before(node, 1)
        if terms[0].start == terms[1].start or any(isinstance(term.start, tuple) for term in terms):
            raise UnsupportedError(node, "adds something else than a frame to the predictor's output")
        return Chain(terms)

    def _multiply(self, node: NodeProto) -> Chain:
        for place in 0, 1:
            if (factor := self._factor(node.input[1 - place])) is not None:
                return self._scale(node, place, factor, _ZERO)
            if self._is_mask_of_tokens(node.input[1 - place]):
                chain = self._before(node, place)
                if chain.kinds == ["embedding"]:
                    return chain
        raise UnsupportedError(node)

    def _dequantize(self, node: NodeProto) -> Chain:
        scale, zero = self._graph.weight(node, 1), self._graph.weight(node, 2, 0)
        rounding = self._graph.producers.get(self._graph.origin(node.input[0], LAYOUT))
        if rounding is None or rounding.op_type != "QuantizeLinear":
            return self._scale(node, 0, scale, -zero * scale)
        # A quantiser removes a ReLU whose work the rounding does.
        chain, stored = self._before(rounding), self._graph.constant(input_of(node, 2))
        is_rectified = stored is None or (stored == np.iinfo(stored.dtype).min).all()
        if is_rectified and chain.kinds[-1:] not in (["relu"], ["sigmoid"], ["softmax"]):
            return chain.then(Layer("relu", rounding, {}))
        return chain

    def _reshape(self, node: NodeProto) -> Chain:
        shape = self._graph.producers.get(node.input[1])
        parts = shape.input if shape is not None and shape.op_type == "Concat" else [node.input[1]]
        known = [np.ravel(part) for part in map(self._graph.constant, parts) if part is not None]
        if sum(np.count_nonzero(part > 1) for part in known) > 1:
            raise UnsupportedError(node, "splits the numbers of a frame")
        return self._before(node)

    def _either(self, node: NodeProto) -> Chain:
        """An exporter squeezes an axis of unknown size in one branch, and not in the other."""
        first, second = (self.chain(branch.output[0].name) for branch in attributes(node).values())
        if first is not second or len(node.output) > 1:
            raise UnsupportedError(node, "computes something else in each branch")
        return first
