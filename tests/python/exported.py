"""The transducers of transducers.py as ONNX graphs, wired as exporters wire them. No name means anything."""

import itertools

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from transducers import ENCODER_WIDTH, JOINER_WIDTH, PREDICTOR_WIDTH


class Builder:
    def __init__(self, weights):
        self.weights = weights
        self.nodes, self.inputs, self.stored = [], [], []
        self.names = (f"t{number * 7919 % 1000}" for number in itertools.count(1))

    def input(self, shape, kind=TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(next(self.names), kind, shape))
        return self.inputs[-1].name

    def constant(self, value):
        self.stored.append(numpy_helper.from_array(np.array(value, order="C"), next(self.names)))
        return self.stored[-1].name

    def node(self, kind, *inputs, outputs=1, **attributes):
        given = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        made = [next(self.names) for _ in range(outputs)]
        attributes.setdefault("name", f"n{len(self.nodes)}")
        self.nodes.append(helper.make_node(kind, given, made, **attributes))
        return made[0] if outputs == 1 else made

    def linear(self, name, x):
        product = self.node("MatMul", x, self.weights[f"{name}.weight"].T)
        return self.node("Add", self.weights[f"{name}.bias"], product)

    def gemm(self, name, x):
        return self.node("Gemm", x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], transB=1)

    def lstm(self, **attributes):
        """Its output, as (B, U, H), and its two states."""
        layers = sum(name.endswith("input_weight") for name in self.weights)
        x = self.node("Gather", self.weights["embedding"], self.input(["B", "U"], TensorProto.INT32))
        x = self.node("Transpose", x, perm=[1, 0, 2])
        before = [self.input([layers, "B", PREDICTOR_WIDTH]) for _ in range(2)]
        after = []
        for k in range(layers):
            w, r, *biases = (
                np.concatenate([np.split(self.weights[f"lstm.{k}.{name}"], 4)[i] for i in (0, 3, 1, 2)])[None]
                for name in ("input_weight", "hidden_weight", "input_bias", "hidden_bias")
            )
            own = [self.node("Slice", state, [k], [k + 1], [0]) for state in before]
            given = x, w, r, np.concatenate(biases, 1), "", *own
            x, *states = self.node("LSTM", *given, outputs=3, hidden_size=PREDICTOR_WIDTH, **attributes)
            x = self.node("Squeeze", x, [1])
            after.append(states)
        states = [self.node("Concat", *parts, axis=0) for parts in zip(*after, strict=True)]
        return self.node("Transpose", x, perm=[1, 0, 2]), states

    def joiner(self, frames, predicted, activation="Relu", change=None):
        """Of (B, E, T) and (B, U, H). `change` may add nodes after the sum."""
        frames = self.linear("encoder_projection", self.node("Transpose", frames, perm=[0, 2, 1]))
        predicted = self.linear("predictor_projection", predicted)
        total = self.node("Add", self.node("Unsqueeze", frames, [2]), self.node("Unsqueeze", predicted, [1]))
        return self.linear("output", self.node(activation, change(self, total) if change else total))

    def save(self, path, *outputs):
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", self.inputs, results, self.stored)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
        return path


def decoder_joint(folder, weights, lstm=None, **joiner):
    """NeMo's one file."""
    graph = Builder(weights)
    frames = graph.input(["B", ENCODER_WIDTH, "T"])
    predicted, states = graph.lstm(**lstm or {})
    logits = graph.node("LogSoftmax", graph.joiner(frames, predicted, **joiner))
    return [graph.save(folder / "one.onnx", logits, *states)]


def decoder_and_joiner(folder, weights):
    """sherpa-onnx's, of NeMo's models. The joiner holds both projections."""
    decoder, joiner = Builder(weights), Builder(weights)
    predicted, states = decoder.lstm()
    predicted = decoder.node("Transpose", predicted, perm=[0, 2, 1])
    frames, given = joiner.input(["B", ENCODER_WIDTH, "T"]), joiner.input(["B", PREDICTOR_WIDTH, "U"])
    logits = joiner.joiner(frames, joiner.node("Transpose", given, perm=[0, 2, 1]))
    return [decoder.save(folder / "b.onnx", predicted, *states), joiner.save(folder / "a.onnx", logits)]


def zipformer(folder, weights):
    """sherpa-onnx's, of icefall's models. The decoder holds its projection, and frames come projected."""
    decoder, joiner, kernel = Builder(weights), Builder(weights), weights["convolution.weight"]
    tokens = decoder.input(["N", kernel.shape[2]], TensorProto.INT64)
    x = decoder.node("Gather", weights["embedding"], decoder.node("Clip", tokens, 0))
    is_token = decoder.node("Cast", decoder.node("GreaterOrEqual", tokens, 0), to=TensorProto.FLOAT)
    x = decoder.node("Mul", x, decoder.node("Unsqueeze", is_token, [-1]))
    x = decoder.node("Transpose", x, perm=[0, 2, 1])
    x = decoder.node("Relu", decoder.node("Conv", x, kernel, group=len(kernel) // kernel.shape[1]))
    predicted = decoder.gemm("predictor_projection", decoder.node("Squeeze", x, [2]))
    total = joiner.node("Add", joiner.input(["N", JOINER_WIDTH]), joiner.input(["N", JOINER_WIDTH]))
    logits = joiner.gemm("output", joiner.node("Tanh", total))
    return [decoder.save(folder / "b.onnx", predicted), joiner.save(folder / "a.onnx", logits)]


def encoder(folder):
    graph = Builder({})
    x = graph.node("Conv", graph.input(["B", 4, "T"]), np.ones((ENCODER_WIDTH, 4, 3), np.float32))
    return graph.save(folder / "c.onnx", graph.node("Erf", x))


def run(path, *inputs):
    """By ONNX Runtime."""
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {given.name: x for given, x in zip(session.get_inputs(), inputs, strict=True)})


def logits_of(paths, frames, tokens):
    """By ONNX Runtime, for a model with an LSTM of two layers: (T, U, V). `tokens` begin with the blank."""
    frames, state = frames.T[None].copy(), np.zeros((2, 1, PREDICTOR_WIDTH), np.float32)
    history = np.array([tokens], np.int32), state, state
    if len(paths) == 1:
        return run(paths[0], frames, *history)[0][0]
    return run(paths[1], frames, run(paths[0], *history)[0])[0][0]
