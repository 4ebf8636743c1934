"""TransducerDecoder on ONNX files. tests/python/toolkits has those of the toolkits' own exporters."""

import os
import pickle
import sys

import exported
import numpy as np
import onnx
import pytest
import torch
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from transducers import (
    BLANK_FIRST,
    BLANK_LAST,
    ENCODER_WIDTH,
    PREDICTOR_WIDTH,
    Definition,
    assert_greedy,
    random_frames,
    random_weights,
)

from librnnt import TransducerDecoder
from librnnt.decoding.transducer.exports.head import read_export

FRAMES, TOKENS = random_frames(40), [0, 3, 1, 5]
WEIGHTS = random_weights()
LAYOUTS = [exported.decoder_joint, exported.decoder_and_joiner]


def definition_of(weights, **options):
    return Definition(weights, 6, activation="relu", **options)


def normalised(logits):
    return torch.as_tensor(logits).double().log_softmax(-1).numpy()


def distance_from_onnx_runtime(paths):
    """Of the log-probabilities, on average."""
    theirs = exported.logits_of(paths, FRAMES, [6, *TOKENS])
    ours = definition_of(read_export(paths)[0]).lattice(FRAMES, TOKENS)[0]
    return np.abs(normalised(theirs) - normalised(ours)).mean()


@pytest.mark.parametrize("export", LAYOUTS)
@pytest.mark.parametrize("durations", [(), (0, 1, 2, 3, 4)])
def test_an_lstm(export, durations, tmp_path):
    weights = random_weights(extra_rows=len(durations))
    paths = export(tmp_path, weights)
    assert distance_from_onnx_runtime(paths) < 1e-5
    for given in paths[0] if len(paths) == 1 else paths, [exported.encoder(tmp_path), *map(str, paths[::-1])]:
        found = TransducerDecoder(given, BLANK_LAST).decode(FRAMES)
        assert_greedy(found, definition_of(weights, durations=durations), FRAMES)


@pytest.mark.parametrize("activation", ["Tanh", "Sigmoid"])
def test_the_activation_is_the_graphs(activation, tmp_path):
    decoder = TransducerDecoder(exported.decoder_joint(tmp_path, WEIGHTS, activation=activation), BLANK_LAST)
    assert_greedy(decoder.decode(FRAMES), Definition(WEIGHTS, 6, activation=activation.lower()), FRAMES)


def test_unusual_durations_must_be_given(tmp_path):
    weights, durations = random_weights(extra_rows=4), (0, 1, 2, 4)
    paths = exported.decoder_joint(tmp_path, weights)
    with pytest.raises(ValueError, match="durations"):
        TransducerDecoder(paths, BLANK_LAST)
    found = TransducerDecoder(paths, BLANK_LAST, durations=durations).decode(FRAMES)
    assert_greedy(found, definition_of(weights, durations=durations), FRAMES)


@pytest.mark.parametrize("context", [2, 3])
def test_a_zipformer(context, tmp_path):
    weights = random_weights(context=context, blank=0)
    paths, definition = exported.zipformer(tmp_path, weights), Definition(weights, 0)
    projected = definition.linear("encoder_projection", FRAMES).astype(np.float32)
    (first,) = exported.run(paths[0], np.array([[-1] * (context - 1) + [0]]))
    (logits,) = exported.run(paths[1], projected[:1], first)
    np.testing.assert_allclose(logits, definition.logits(FRAMES[:1], []), atol=1e-5)
    assert_greedy(TransducerDecoder(paths, BLANK_FIRST).decode(projected), definition, FRAMES, 1)


def dynamic(kind, **options):
    return lambda path: quantization.quantize_dynamic(path, path, weight_type=kind, **options)


def in_blocks(**options):
    def change(path):
        quantizer = MatMulNBitsQuantizer(onnx.load(path), block_size=16, **options)
        quantizer.process()
        onnx.save(quantizer.model.model, path)

    return change


def static(path):
    state, tokens = np.zeros((2, 1, PREDICTOR_WIDTH), np.float32), np.array([[6, *TOKENS]], np.int32)
    names = [each.name for each in onnx.load(path).graph.input]
    batches = iter([dict(zip(names, [FRAMES.T[None].copy(), tokens, state, state], strict=True))])

    class Reader(quantization.CalibrationDataReader):
        def get_next(self):
            return next(batches, None)

    quantization.quantize_static(path, path, Reader(), op_types_to_quantize=["MatMul", "Add", "Relu"])


def half(path):
    onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)


def external(path):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=64)


# ONNX Runtime rounds activations too, so 8 bits leave a distance. A wrong weight leaves more than 1.
@pytest.mark.parametrize(
    ("change", "node", "distance"),
    [
        (dynamic(quantization.QuantType.QInt8, reduce_range=True), "DynamicQuantizeLSTM", 0.05),
        (dynamic(quantization.QuantType.QUInt8), "MatMulInteger", 0.05),
        (dynamic(quantization.QuantType.QInt8, reduce_range=True, per_channel=True), "MatMulInteger", 0.05),
        (static, "QuantizeLinear", 0.1),
        (in_blocks(is_symmetric=True), "MatMulNBits", 1e-4),
        (in_blocks(is_symmetric=False), "MatMulNBits", 1e-4),
        (half, "Cast", 0.01),
        (external, "LSTM", 1e-5),
    ],
    ids=["int8", "uint8", "channels", "static", "4 bits", "4 bits and zero points", "half", "external"],
)
def test_other_kinds_of_weights(change, node, distance, tmp_path):
    (path,) = exported.decoder_joint(tmp_path, WEIGHTS)
    change(path)
    assert node in {each.op_type for each in onnx.load(path).graph.node}
    assert distance_from_onnx_runtime([path]) < distance
    found = TransducerDecoder(path, BLANK_LAST).decode(FRAMES)
    assert_greedy(found, definition_of(read_export([path])[0]), FRAMES)


@pytest.mark.filterwarnings("ignore")
@torch.no_grad()
def test_pytorchs_own_exporter(tmp_path):
    class Head(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.lstm = torch.nn.Embedding(7, 8), torch.nn.LSTM(8, 8, 2, batch_first=True)
            self.a, self.b, self.c = (torch.nn.Linear(*shape) for shape in [(7, 12), (8, 12), (12, 7)])

        def forward(self, frames, tokens, hidden, cell):
            x, state = self.lstm(self.table(tokens), (hidden, cell))
            return self.c((self.a(frames)[:, :, None] + self.b(x)[:, None]).relu()), *state

    head = Head().eval()
    lstm = [name for name in WEIGHTS if name.startswith("lstm")]
    names = "encoder_projection", "predictor_projection", "output"
    order = ["embedding", *sorted(lstm, key=lambda name: (name[5], "bias" in name, "hidden" in name))]
    order += [f"{name}.{part}" for name in names for part in ("weight", "bias")]
    for parameter, name in zip(head.parameters(), order, strict=True):
        parameter.copy_(torch.from_numpy(WEIGHTS[name]))
    states = torch.zeros(2, 1, 8), torch.zeros(2, 1, 8)
    inputs = torch.zeros(1, 1, ENCODER_WIDTH), torch.zeros(1, 1, dtype=torch.long), *states
    torch.onnx.export(head, inputs, tmp_path / "head.onnx", verbose=False)
    found = TransducerDecoder(tmp_path / "head.onnx", BLANK_LAST).decode(FRAMES)
    assert_greedy(found, definition_of(WEIGHTS), FRAMES)


def norm(graph, x):
    return graph.node("LayerNormalization", x, np.ones(12, np.float32), name="culprit")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"change": norm}, "LayerNormalization node 'culprit'"),
        ({"change": lambda graph, x: graph.node("Mul", x, x, name="culprit")}, "Mul node 'culprit'"),
        ({"change": lambda graph, x: graph.node("Add", x, x, name="culprit")}, "Add node 'culprit'"),
        ({"change": lambda graph, x: graph.node("Mul", x, np.float32(2))}, "Mul node .* scales"),
        ({"change": lambda graph, x: graph.node("Tanh", x)}, "Relu node"),
        ({"change": lambda graph, x: graph.node("Relu", x, domain="own")}, "domain 'own'"),
        ({"activation": "Softplus"}, "Softplus node"),
        ({"lstm": {"clip": 3.0}}, "LSTM node .* clip=3"),
        ({"lstm": {"direction": "reverse"}}, "LSTM node .* direction"),
    ],
)
def test_a_node_that_cannot_be_run_is_named(options, message, tmp_path):
    with pytest.raises(ValueError, match=rf"one\.onnx.*{message}"):
        TransducerDecoder(exported.decoder_joint(tmp_path, WEIGHTS, **options), BLANK_LAST)


def test_a_file_that_is_cut_off(tmp_path):
    (path,) = exported.decoder_joint(tmp_path, WEIGHTS)
    content = path.read_bytes()
    for size in *range(0, len(content), 97), *range(len(content) - 12, len(content)):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"one\.onnx is cut off"):
            TransducerDecoder(path, BLANK_LAST)


def test_external_weights_that_are_cut_off_missing_or_elsewhere(tmp_path):
    (tmp_path / "model").mkdir()
    (path,) = exported.decoder_joint(tmp_path / "model", WEIGHTS)
    external(path)
    weights = path.with_name("weights")
    (tmp_path / "private").write_bytes(content := weights.read_bytes())
    for damage in lambda: weights.write_bytes(content[:-9]), weights.unlink:
        damage()
        with pytest.raises(ValueError, match="missing from weights, or cut off"):
            TransducerDecoder(path, BLANK_LAST)
    for place in "../private", str(tmp_path / "private"):
        model = onnx.load(path, load_external_data=False)
        for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
            entry.value = place if entry.key == "location" else entry.value
        path.write_bytes(model.SerializeToString())
        with pytest.raises(ValueError, match="private, which is outside"):
            TransducerDecoder(path, BLANK_LAST)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_external_weights_in_a_cache_of_links(link, tmp_path):
    (tmp_path / "snapshot").mkdir()
    (path,) = exported.decoder_joint(tmp_path / "snapshot", WEIGHTS)
    external(path)
    for blob, file in enumerate([path, path.with_name("weights")]):
        link(file.rename(tmp_path / str(blob)), file)
    assert_greedy(TransducerDecoder(path, BLANK_LAST).decode(FRAMES), definition_of(WEIGHTS), FRAMES)


def test_the_wrong_files(tmp_path):
    decoder, joiner = exported.decoder_and_joiner(tmp_path, WEIGHTS)
    (whole,) = exported.decoder_joint(tmp_path, WEIGHTS)
    for given, message in [
        (decoder, "no joiner"),
        (exported.encoder(tmp_path), "no joiner"),
        (joiner, "only a joiner"),
        ([], "is empty"),
        (["model.nemo"], "not in a list"),
        ([whole, "tokens.txt"], "Vocabulary.load"),
        ("model.ort", "pass the .onnx file"),
        ([whole, decoder], "holds a decoder already"),
        ([whole, joiner], "both seem to be the joiner"),
    ]:
        with pytest.raises(ValueError, match=message):
            TransducerDecoder(given, BLANK_LAST)


def test_a_pickle_holds_the_paths(tmp_path):
    decoder = TransducerDecoder(exported.decoder_and_joiner(tmp_path, WEIGHTS), BLANK_LAST)
    stored = pickle.dumps(decoder)
    assert pickle.loads(stored).decode(FRAMES) == decoder.decode(FRAMES)
    exported.decoder_and_joiner(tmp_path, random_weights(2))
    with pytest.raises(ValueError, match=r"a\.onnx has changed"):
        pickle.loads(stored)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        TransducerDecoder(tmp_path / "one.onnx", BLANK_LAST)
