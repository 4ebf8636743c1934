"""icefall's model with `import librnnt.torch.k2 as k2`, against the same with the real k2.

ICEFALL and K2 name checkouts of the two, and REAL_K2_PYTHON a Python that has k2 installed.
"""

import functools
import importlib
import os
import subprocess
import sys
import types
from unittest import mock

import icefall_steps
import pytest
import torch

import librnnt.torch.k2

VOCABULARY = librnnt.Vocabulary(["<blk>", *"abcdef"])


class RaggedTensor:
    """As much of k2's as the recipe uses to pad its labels."""

    num_axes, dtype, device = 2, torch.int32, torch.device("cpu")

    def __init__(self, rows):
        self.rows = [torch.as_tensor(row) for row in rows]
        self.dim0 = len(rows)
        splits = torch.tensor([0, *map(len, rows)]).cumsum(0)
        self.shape = types.SimpleNamespace(row_splits=lambda axis: splits)

    def tot_size(self, axis):
        return self.dim0

    def to(self, device):
        return self

    def pad(self, mode, padding_value):
        return torch.nn.utils.rnn.pad_sequence(self.rows, True, padding_value)


def concatenate(parts, axis):
    return RaggedTensor([torch.cat(rows) for rows in zip(*(part.rows for part in parts), strict=True)])


@pytest.fixture(scope="module")
def with_real_k2(tmp_path_factory):
    path = tmp_path_factory.mktemp("icefall") / "steps.pt"
    subprocess.run([os.environ["REAL_K2_PYTHON"], icefall_steps.__file__, path], check=True)
    return torch.load(path)


@pytest.fixture(scope="module", autouse=True)
def k2_without_losses():
    k2 = mock.MagicMock(RaggedTensor=RaggedTensor, __name__="k2")
    k2.ragged.cat = concatenate
    sys.modules.update({"k2": k2, "k2.version": k2.version})


@pytest.mark.parametrize("case", icefall_steps.CASES)
def test_same_losses_and_gradients(case, with_real_k2):
    weights, their_losses, their_gradients = with_real_k2[case]
    _, losses, gradients = icefall_steps.step(librnnt.torch.k2, case, weights)
    assert their_losses.isfinite().all()
    torch.testing.assert_close(losses, their_losses, rtol=1e-5, atol=0)
    torch.testing.assert_close(gradients, their_gradients, rtol=1e-4, atol=1e-4)


def head_and_its_path(context):
    """Random modules and frames, and the tokens and their frames by a loop over the modules."""
    _, decoder, joiner, _ = icefall_steps.import_recipe()
    parts = {"decoder": decoder.Decoder(7, 8, 0, context), "joiner": joiner.Joiner(6, 8, 13, 7)}
    model, frames = torch.nn.ModuleDict(parts).eval().requires_grad_(False), torch.randn(60, 6)
    for weight in model.parameters():
        weight.normal_(std=0.6)
    history, starts = [-1] * (context - 1) + [0], []
    for t, frame in enumerate(frames):
        predicted = model.decoder(torch.tensor([history[-context:]]), need_pad=False)
        if token := int(model.joiner(frame[None, None], predicted).argmax()):
            history.append(token)
            starts.append(t)
    assert len(set(history[context:])) > 1
    return model, frames, (history[context:], starts)


@pytest.mark.parametrize("context", [1, 2, 3])
def test_decoding_equals_a_loop_over_its_modules(context):
    model, frames, path = head_and_its_path(context)
    found = librnnt.TransducerDecoder(model, VOCABULARY).decode(frames)
    assert (found.tokens, found.frames) == path


@pytest.mark.parametrize("context", [1, 2, 3])
def test_its_own_export(context, tmp_path, monkeypatch):
    model, frames, path = head_and_its_path(context)
    monkeypatch.setitem(sys.modules, "train", mock.MagicMock())
    monkeypatch.setattr(torch.onnx, "export", functools.partial(torch.onnx.export, dynamo=False))
    exporter = importlib.import_module("export-onnx")
    exporter.convert_scaled_to_non_scaled(model, inplace=True, is_onnx=True)
    files = [str(tmp_path / f"{name}.onnx") for name in ("decoder", "joiner")]
    decoder = exporter.OnnxDecoder(model.decoder, model.joiner.decoder_proj)
    exporter.export_decoder_model_onnx(
        decoder, files[0], use_int32_inputs=0, dynamic_axes=1, opset_version=13
    )
    joiner = exporter.OnnxJoiner(model.joiner.output_linear)
    exporter.export_joiner_model_onnx(joiner, files[1], dynamic_axes=1, opset_version=13)
    projected = model.joiner.encoder_proj(frames)
    decoder = librnnt.TransducerDecoder(files, VOCABULARY)
    found = decoder.decode(projected)
    assert (found.tokens, found.frames) == path

    for file in files:
        kinds = {"op_types_to_quantize": ["MatMul", "Gather"], "weight_type": exporter.QuantType.QInt8}
        exporter.quantize_dynamic(file, file, **kinds)
    quantised, clips = librnnt.TransducerDecoder(files, VOCABULARY), torch.randn(200, 2, 13)
    pairs = zip(decoder.decode_batch(clips), quantised.decode_batch(clips), strict=True)
    assert sum(exact.tokens == rounded.tokens for exact, rounded in pairs) > 180
