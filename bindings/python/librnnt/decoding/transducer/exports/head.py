"""Joins the chains of an export's files into the tensors of rnnt_transducer.h."""

from pathlib import Path

from ...._inputs.arrays import Array
from ...._inputs.diagnostics import naming
from .graph import FLOATS, Graph, UnsupportedError
from .layers import ACTIVATIONS, Layer, composed
from .walk import Chain, Walk


def read_export(paths: list[Path]) -> tuple[dict[str, Array], str]:
    """Also gives the joiner's activation. An encoder among the files is left out."""
    joiners: list[tuple[Path, Chain]] = []
    predictors: list[tuple[Path, Chain]] = []
    encoders = []
    for path in paths:
        graph = Graph(path)
        with naming(path):
            chain = _main_chain(graph)
        if chain is None:
            encoders.append(path)
        else:
            (joiners if isinstance(chain.start, tuple) else predictors).append((path, chain))
    if not joiners:
        names = ", ".join(map(str, paths))
        raise ValueError(f"there is no joiner in {names}; pass decoder_joint, or the decoder and the joiner")
    for kind, found in ("joiner", [*dict(joiners)]), ("decoder", [*dict(predictors)]), ("encoder", encoders):
        if len(found) > 1:
            raise ValueError(f"{found[0]} and {found[1]} both seem to be the {kind}; pass one model's files")
    path, joiner = joiners[0]
    with naming(path):
        return _join(joiner, predictors[0][1] if predictors else None)


def _main_chain(graph: Graph) -> Chain | None:
    """A joiner's, or else a predictor's. None for an encoder."""
    walk, nodes = Walk(graph), graph.producers.values()
    floats = [name for name, kind in graph.inputs.items() if kind.elem_type in FLOATS]
    convolves = any(node.op_type in ("Conv", "ConvInteger") for node in nodes)
    if (floats and convolves and len(nodes) > 200) or (
        not any(map(walk.is_embedding, nodes)) and (convolves or len(floats) < 2)
    ):
        return None
    chains, failures = [], []
    for name in graph.float_outputs:
        try:
            if not walk.is_state(name):
                chains.append(walk.chain(name))
        except UnsupportedError as failure:
            failures.append(failure)
    # An export may also give the joiner's hidden layer, or what it computes from the logits.
    joiners = [chain for chain in chains if isinstance(chain.start, tuple) and "linear" in chain.kinds]
    outputs = [chain.layers[chain.kinds.index("linear")].node for chain in joiners]
    if other := next((node for node in outputs if node is not outputs[0]), None):
        raise UnsupportedError(other, "is a second output layer")
    if joiners:
        return _in_order_of_inputs(max(joiners, key=lambda chain: len(chain.layers)), floats)
    if failures:
        raise failures[0]
    chain = max(chains, key=lambda chain: len(chain.layers), default=None)
    if chain is None or chain.kinds[:1] != ["embedding"]:
        raise ValueError("it gives neither logits nor a predictor's output")
    return chain


def _in_order_of_inputs(joiner: Chain, inputs: list[str]) -> Chain:
    """Every exporter has the encoder's frames first."""
    first, second = sorted(_terms(joiner), key=lambda term: [*inputs, term.start].index(term.start))
    return Chain((first, second), joiner.layers)


def _terms(joiner: Chain) -> tuple[Chain, Chain]:
    assert isinstance(joiner.start, tuple)
    return joiner.start


def _width(layer: Layer) -> int:
    """Of its output."""
    if layer.kind == "lstm":
        return int(layer.tensors["hidden_weight"].shape[1])
    return int(layer.tensors["weight"].shape[1 if layer.kind == "embedding" else 0])


def _join(joiner: Chain, predictor: Chain | None) -> tuple[dict[str, Array], str]:
    frames, predicted = _terms(joiner)
    steps = list(predicted.layers)
    if predictor is not None:
        if predicted.kinds[:1] == ["embedding"]:
            raise ValueError("it holds a decoder already, and another file holds one too")
        width = _width([layer for layer in predictor.layers if layer.tensors][-1])

        def takes_predictor(term: Chain) -> bool:
            if term.kinds[:1] == ["linear"]:
                return bool(term.layers[0].tensors["weight"].shape[1] == width)
            return True

        if not takes_predictor(predicted) and takes_predictor(frames):
            frames, predicted = predicted, frames
        steps = [*predictor.layers, *predicted.layers]
        if predictor.kinds[-1:] == predicted.kinds[:1] == ["linear"] and takes_predictor(predicted):
            seam = len(predictor.layers)
            steps[seam - 1 : seam + 1] = [composed(steps[seam - 1], steps[seam])]

    tensors: dict[str, Array] = {}

    def take(rest: list[Layer], kind: str, name: str) -> bool:
        if not rest or rest[0].kind != kind:
            return False
        for part, tensor in rest.pop(0).tensors.items():
            tensors[name if kind == "embedding" else f"{name}.{part}"] = tensor
        return True

    if take(steps, "embedding", "embedding"):
        convolution = steps[:1]
        if take(steps, "convolution", "convolution"):
            if not take(steps, "relu", ""):
                raise UnsupportedError(convolution[0].node, "is not followed by ReLU")
        else:
            depth = 0
            while take(steps, "lstm", f"lstm.{depth}"):
                depth += 1
    take(steps, "linear", "predictor_projection")
    of_frames, of_sum = list(frames.layers), list(joiner.layers)
    take(of_frames, "linear", "encoder_projection")
    activation = of_sum.pop(0).kind if of_sum[0].kind in ACTIVATIONS.values() else "identity"
    take(of_sum, "linear", "output")
    take(of_sum, "softmax", "")
    if rest := steps + of_frames + of_sum:
        raise UnsupportedError(rest[0].node)
    return tensors, activation
