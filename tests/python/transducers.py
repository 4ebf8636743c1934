"""Small random transducers, their names in each toolkit, and their definition as plain loops."""

import re

import numpy as np

import librnnt

PIECES = ["▁a", "▁b", "c", "d", "▁", "e"]
ENCODER_WIDTH, JOINER_WIDTH, PREDICTOR_WIDTH = 7, 12, 8
BLANK_LAST = librnnt.Vocabulary(PIECES, blank=len(PIECES))
BLANK_FIRST = librnnt.Vocabulary(["<blk>", *PIECES])

_LSTM = {
    "input_weight": "weight_ih",
    "input_bias": "bias_ih",
    "hidden_weight": "weight_hh",
    "hidden_bias": "bias_hh",
}
_MODULES = "embedding", "lstm", "predictor_projection", "encoder_projection", "output"
_TOOLKITS = {
    "transformers": "decoder.embedding decoder.lstm decoder.decoder_projector encoder_projector joint.head",
    "nemo": "decoder.prediction.embed decoder.prediction.dec_rnn.lstm joint.pred joint.enc joint.joint_net.2",
    "gigaam": "head.decoder.embed head.decoder.lstm head.joint.pred head.joint.enc head.joint.joint_net.1",
    "icefall": "decoder.embedding decoder.conv joiner.decoder_proj joiner.encoder_proj joiner.output_linear",
}


def random_weights(seed=1, *, extra_rows=0, layers=2, context=0, blank=-1, tokens=7):
    """With the names of rnnt_transducer.h. A context makes the predictor stateless."""
    hidden = PREDICTOR_WIDTH
    shapes = {
        "embedding": (tokens, hidden),
        "predictor_projection.weight": (JOINER_WIDTH, hidden),
        "predictor_projection.bias": (JOINER_WIDTH,),
        "encoder_projection.weight": (JOINER_WIDTH, ENCODER_WIDTH),
        "encoder_projection.bias": (JOINER_WIDTH,),
        "output.weight": (tokens + extra_rows, JOINER_WIDTH),
        "output.bias": (tokens + extra_rows,),
    }
    if context > 1:
        shapes["convolution.weight"] = hidden, 4, context
    for k in range(0 if context else layers):
        shapes |= {
            f"lstm.{k}.{name}": (4 * hidden, hidden) if "weight" in name else (4 * hidden,) for name in _LSTM
        }
    random = np.random.default_rng(seed)
    weights = {name: 0.6 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    # So that frames get any number of labels, and not either none or the most.
    weights["output.bias"][blank % tokens] += 1
    weights["predictor_projection.weight"] *= 1 if context else 2
    return weights


def random_frames(frames, seed=0, width=ENCODER_WIDTH):
    return np.random.default_rng([seed, 1]).standard_normal((frames, width), np.float32)


def named_as(toolkit, weights):
    modules = dict(zip(_MODULES, _TOOLKITS[toolkit].split(), strict=True))
    modules["convolution"] = modules["lstm"]  # A model has one or the other.

    def rename(name):
        if found := re.fullmatch(r"lstm\.(\d+)\.(.*)", name):
            return f"{modules['lstm']}.{_LSTM[found[2]]}_l{found[1]}"
        module, _, part = name.partition(".")
        return f"{modules[module]}.{part or 'weight'}"

    return {rename(name): tensor for name, tensor in weights.items()}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm_step(weights, x, state):
    """`state` is (layers, 2, H)."""
    after = np.empty_like(state)
    for k, (hidden, cell) in enumerate(state):
        gates = weights[f"lstm.{k}.input_weight"] @ x + weights[f"lstm.{k}.hidden_weight"] @ hidden
        i, f, g, o = np.split(gates + weights[f"lstm.{k}.input_bias"] + weights[f"lstm.{k}.hidden_bias"], 4)
        cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(g)
        x = sigmoid(o) * np.tanh(cell)
        after[k] = x, cell
    return x, after


class Definition:
    """In float64."""

    def __init__(
        self, weights, blank, *, activation="tanh", starts_from_zeros=False, durations=(), big_blanks=()
    ):
        self.weights = {name: tensor.astype(np.float64) for name, tensor in weights.items()}
        self.blank, self.durations, self.big_blanks = blank, durations, big_blanks
        self.activation = {"tanh": np.tanh, "relu": lambda x: np.maximum(x, 0), "sigmoid": sigmoid}[
            activation
        ]
        embedding = self.weights["embedding"]
        self.first = 0 * embedding[0] if starts_from_zeros else embedding[blank]
        self.steps = {}

    def linear(self, name, x):
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def predict(self, tokens):
        inputs = [self.first, *self.weights["embedding"][list(tokens)]]
        if "convolution.weight" in self.weights:
            kernel = self.weights["convolution.weight"]
            width, group, context = kernel.shape
            window = np.array(([np.zeros(width)] * context + inputs)[-context:]).T
            sums = [(kernel[i] * window[i // group * group :][:group]).sum() for i in range(width)]
            return np.maximum(sums, 0)
        return self.recur(tuple(tokens))[0] if "lstm.0.input_weight" in self.weights else inputs[-1]

    def recur(self, tokens):
        if tokens not in self.steps:
            layers = sum(name.endswith("input_weight") for name in self.weights)
            state = self.recur(tokens[:-1])[1] if tokens else np.zeros((layers, 2, PREDICTOR_WIDTH))
            x = self.weights["embedding"][tokens[-1]] if tokens else self.first
            self.steps[tokens] = lstm_step(self.weights, x, state)
        return self.steps[tokens]

    def logits(self, frames, tokens):
        predicted = self.linear("predictor_projection", self.predict(tokens))
        return self.linear("output", self.activation(self.linear("encoder_projection", frames) + predicted))

    def lattice(self, frames, tokens):
        """(1, T, U + 1, V + D), for a loss."""
        return np.stack([self.logits(frames, tokens[:u]) for u in range(len(tokens) + 1)], 1)[None]

    def greedy(self, frames, max_symbols=10):
        """The tokens, their frames and durations, and their probabilities."""
        tokens, starts, lengths, confidences = [], [], [], []
        t = symbols = 0
        while t < len(frames):
            row = self.logits(frames[t], tokens)
            classes, timing = np.split(row, [len(row) - len(self.durations)])
            token = classes.argmax()
            jump = self.durations[timing.argmax()] if self.durations else 0
            if token == self.blank:
                jump = max(jump, 1)
            elif self.blank - len(self.big_blanks) <= token < self.blank:
                jump = self.big_blanks[self.blank - 1 - token]
            else:
                tokens.append(token)
                starts.append(t)
                lengths.append(jump if self.durations else 1)
                confidences.append(1 / np.exp(classes - classes[token]).sum())
                jump = max(jump, symbols + 1 == max_symbols)
            t, symbols = t + jump, 0 if jump else symbols + 1
        return tokens, starts, lengths, confidences


def assert_greedy(found, definition, frames, max_symbols=10):
    *path, confidences = definition.greedy(frames, max_symbols)
    assert len(set(path[0])) > 1, "the model writes too little to test anything"
    assert [found.tokens, found.frames, found.durations] == path
    np.testing.assert_allclose(found.confidences, confidences, atol=1e-4)
