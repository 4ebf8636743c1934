"""How TransducerDecoder finds a model among named tensors, and what it refuses."""

import pickle
import re

import numpy as np
import pytest
from transducers import (
    BLANK_FIRST,
    BLANK_LAST,
    PIECES,
    Definition,
    assert_greedy,
    named_as,
    random_frames,
    random_weights,
)

from librnnt import TransducerDecoder, Vocabulary

FRAMES = random_frames(30)
EACH_TOOLKIT = pytest.mark.parametrize("toolkit", ["transformers", "nemo", "gigaam", "icefall"])


def model_of(toolkit):
    """Its tensors, its vocabulary, its definition and its limit on symbols."""
    if toolkit == "icefall":
        weights = random_weights(context=2, blank=0)
        return named_as(toolkit, weights), BLANK_FIRST, Definition(weights, 0), 1
    weights = random_weights()
    definition = Definition(weights, 6, activation="relu", starts_from_zeros=toolkit != "transformers")
    return named_as(toolkit, weights), BLANK_LAST, definition, 10


@EACH_TOOLKIT
@pytest.mark.parametrize("prefix", ["", "module._orig_mod."])
def test_each_layout_brings_its_defaults(toolkit, prefix):
    weights, vocabulary, definition, max_symbols = model_of(toolkit)
    others = dict.fromkeys(
        ["encoder.layers.0.output.weight", "ctc_decoder.embed.weight", "simple_lm_proj.bias"]
    )
    weights = {prefix + name: tensor for name, tensor in (weights | others).items()}
    for checkpoint in weights, {"model": weights, "epoch": 3}, {"state_dict": weights}:
        assert_greedy(
            TransducerDecoder(checkpoint, vocabulary).decode(FRAMES), definition, FRAMES, max_symbols
        )


def test_options_override_the_defaults():
    weights = random_weights()
    options = {"activation": "tanh", "starts_from_zeros": False}
    found = TransducerDecoder(named_as("nemo", weights), BLANK_LAST, **options).decode(FRAMES)
    assert_greedy(found, Definition(weights, 6), FRAMES)


def test_nemo_without_dropout_or_a_row_for_the_blank():
    weights, vocabulary, definition, _ = model_of("nemo")
    weights = {name.replace("joint_net.2", "joint_net.1"): tensor for name, tensor in weights.items()}
    weights["decoder.prediction.embed.weight"] = weights["decoder.prediction.embed.weight"][:-1]
    assert_greedy(TransducerDecoder(weights, vocabulary).decode(FRAMES), definition, FRAMES)


@pytest.mark.parametrize("context", [1, 2])
def test_icefalls_scales(context):
    weights = random_weights(context=context, blank=0)
    scaled = {}
    for number, (name, tensor) in enumerate(named_as("icefall", weights).items()):
        scale = "decoder.embedding.scale" if "embedding" in name else f"{name}_scale"
        scaled |= {name: tensor * np.exp(-number - 1), scale: np.array(number + 1.0)}
    if context == 1:
        weights["embedding"] = np.maximum(weights["embedding"], 0)
    assert_greedy(TransducerDecoder(scaled, BLANK_FIRST).decode(FRAMES), Definition(weights, 0), FRAMES, 1)
    del scaled["joiner.output_linear.bias_scale"]
    with pytest.raises(ValueError, match=r'"joiner\.output_linear\.bias_scale" is missing'):
        TransducerDecoder(scaled, BLANK_FIRST)


@pytest.mark.parametrize("dtype", ["float16", "float64", ">f4"])
def test_any_floats_in_any_order(dtype, tmp_path):
    weights = {
        name: tensor.astype(np.float16).astype(np.float32) for name, tensor in random_weights().items()
    }
    np.savez(tmp_path / "weights.npz", **{name: np.asfortranarray(x, dtype) for name, x in weights.items()})
    with np.load(tmp_path / "weights.npz") as file:
        decoder = TransducerDecoder(file, BLANK_LAST, activation="tanh")
    assert decoder.decode(FRAMES) == TransducerDecoder(weights, BLANK_LAST, activation="tanh").decode(FRAMES)


@EACH_TOOLKIT
def test_a_missing_tensor_is_named(toolkit):
    weights, vocabulary, *_ = model_of(toolkit)
    weights = {f"net.{name}": tensor for name, tensor in weights.items()}
    # Without its convolution, icefall's model is one with a context of one token.
    for name in weights.keys() - {"net.decoder.conv.weight"}:
        with pytest.raises(ValueError, match=f'"{re.escape(name)}" is missing'):
            TransducerDecoder({key: x for key, x in weights.items() if key != name}, vocabulary)


@EACH_TOOLKIT
@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x[:-2],
        lambda x: x[None],
        lambda x: x.ravel()[0],
        lambda x: x * np.nan,
        lambda x: x.astype("int8"),
    ],
    ids=["short", "another axis", "a number", "nan", "integers"],
)
def test_a_spoilt_tensor_is_named(toolkit, spoil):
    weights, vocabulary, *_ = model_of(toolkit)
    for name, tensor in weights.items():
        with pytest.raises((ValueError, TypeError), match=re.escape(name)):
            TransducerDecoder(weights | {name: spoil(tensor)}, vocabulary)


@pytest.mark.parametrize(
    ("toolkit", "name", "reason"),
    [
        ("nemo", "decoder.prediction.dec_rnn.lstm.weight_hr_l0", "the LSTM has a projection"),
        ("nemo", "decoder.prediction.dec_rnn.layers.0.cell.layernorm_i.weight", "normalised"),
        ("nemo", "decoder.prediction.embeds.0.weight", "NeMo's stateless"),
        ("nemo", "joint.adapter_layer.extra.module.0.weight", "adapters"),
        ("nemo", "joint.blank_pred.2.weight", "HAT"),
        ("transformers", "joint.head.lora_A.default.weight", "adapters"),
        ("transformers", "decoder.lstm.weight_ih_l0_reverse", "no place"),
        ("icefall", "joiner.inner_linear.weight", "no place"),
    ],
)
def test_variants_are_refused(toolkit, name, reason):
    weights, vocabulary, *_ = model_of(toolkit)
    with pytest.raises(ValueError, match=f'"{re.escape(name)}" cannot be used: .*{reason}'):
        TransducerDecoder(weights | {name: np.ones(3)}, vocabulary)


def test_durations_are_guessed_only_where_they_are_certain():
    weights = random_weights(extra_rows=3)
    assert TransducerDecoder(named_as("transformers", weights), BLANK_LAST).durations == (0, 1, 2)
    with pytest.raises(ValueError, match=r"durations=\(0, 1, 2\) for TDT, or its big_blank_durations"):
        TransducerDecoder(named_as("nemo", weights), BLANK_LAST)


@pytest.mark.parametrize(
    ("toolkit", "vocabulary", "message"),
    [
        ("nemo", Vocabulary(PIECES), "give it blank=6"),
        ("nemo", BLANK_FIRST, "blank is 0, but that of this NeMo model is 6"),
        ("transformers", Vocabulary([*PIECES, "<blank>"], 0), "give the vocabulary blank=6"),
        ("transformers", Vocabulary(PIECES[:3], blank=3), "has 4 tokens.*Is it this model's"),
        ("icefall", BLANK_LAST, "give the vocabulary blank=0"),
    ],
)
def test_a_vocabulary_that_does_not_fit(toolkit, vocabulary, message):
    with pytest.raises(ValueError, match=message):
        TransducerDecoder(model_of(toolkit)[0], vocabulary)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"weights": [1.0]}, TypeError, "weights is a list"),
        ({"weights": {}}, ValueError, "no transducer"),
        ({"weights": "absent.safetensors"}, FileNotFoundError, "absent.safetensors"),
        ({"vocabulary": PIECES}, TypeError, "vocabulary is a list"),
        ({"activation": "swish"}, ValueError, "activation is 'swish'"),
        ({"weight_bits": 4}, ValueError, "weight_bits is 4"),
        ({"max_symbols": 0}, ValueError, "max_symbols is 0"),
        ({"durations": 3}, ValueError, "durations is 3"),
        ({"durations": (0, 1)}, ValueError, "10 rows, 2 of them for durations"),
        ({"durations": (0, 1, 1)}, ValueError, "durations"),
        ({"durations": (0, 1, 2.5)}, TypeError, "each of durations"),
        ({"durations": (0, 1, 2), "big_blank_durations": [2]}, ValueError, "not both"),
        ({"lattice": "modified"}, ValueError, "modified lattice has no durations"),
        ({"predictor": len}, TypeError, "librnnt.Predictor"),
    ],
    ids=str,
)
def test_bad_options(options, error, message):
    usual = {"weights": named_as("transformers", random_weights(extra_rows=3)), "vocabulary": BLANK_LAST}
    with pytest.raises(error, match=message):
        TransducerDecoder(**usual | options)


def test_two_models_are_refused():
    weights = model_of("nemo")[0]
    both = {prefix + name: tensor for prefix in ("student.", "teacher.") for name, tensor in weights.items()}
    with pytest.raises(ValueError, match=r"several models.*student.*teacher"):
        TransducerDecoder(both, BLANK_LAST)


def test_the_decoder_keeps_its_own_copy():
    weights = random_weights()
    decoder = TransducerDecoder(weights, BLANK_LAST, activation="tanh")
    before = decoder.decode(FRAMES)
    for tensor in weights.values():
        tensor[:] = 0
    assert decoder.decode(FRAMES) == before
    with pytest.raises(TypeError, match="only if its weights came from a file"):
        pickle.dumps(decoder)
