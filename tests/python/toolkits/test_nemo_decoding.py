"""TransducerDecoder against NeMo's greedy decoders, on tiny models of its own classes."""

import pytest
import torch
from nemo.collections.common.parts.adapter_modules import LinearAdapterConfig
from onnxruntime.quantization import QuantType, quantize_dynamic
from test_nemo import FUSED_WER, JOINER_WIDTH, LETTERS, MODULES, transducer

from librnnt import TransducerDecoder, Vocabulary

VOCABULARY = Vocabulary(LETTERS, blank=len(LETTERS))
LENGTHS = [40, 17, 33]
KINDS = {
    "rnnt": ("warprnnt_numba", {}),
    "tdt": ("tdt", {"durations": [0, 1, 2, 4]}),
    "multiblank": ("multiblank_rnnt", {"big_blank_durations": [2, 4]}),
}


def model_of(kind, strategy="greedy_batch", max_symbols=3, joint=None, **others):
    loss, durations = KINDS[kind]
    extra = {"num_extra_outputs": sum(map(len, durations.values()))}
    decoding = durations | {"model_type": kind, "strategy": strategy, "greedy": {"max_symbols": max_symbols}}
    model = transducer(loss, durations, extra | (joint or {}), decoding=decoding, **others).eval()
    torch.manual_seed(1)
    for name, weight in model.requires_grad_(False).named_parameters():
        # The blank's embedding is padding, and stays zero in training.
        if "embed" not in name:
            weight.normal_(std=0.6)
    output = model.joint.joint_net[-1].weight
    output -= output.mean(1, keepdim=True)  # Or one class would win everywhere.
    return model


def assert_same_paths(model, decoder):
    encoded = torch.randn(len(LENGTHS), 8, max(LENGTHS))
    (theirs,) = model.decoding.decoding(encoder_output=encoded, encoded_lengths=torch.tensor(LENGTHS))
    ours = decoder.decode_batch(encoded.transpose(1, 2), LENGTHS)
    assert len({token for found in ours for token in found.tokens}) > 1
    for found, wanted in zip(ours, theirs, strict=True):
        assert found.tokens == wanted.y_sequence.tolist()
        assert found.frames == torch.as_tensor(wanted.timestamp).tolist()
    return ours, theirs


@pytest.mark.parametrize("max_symbols", [1, 3, 10])
@pytest.mark.parametrize(
    ("kind", "strategy"),
    # Unbatched TDT skips one more frame after the last label that a frame allows, even if that label jumped.
    [("rnnt", "greedy"), ("rnnt", "greedy_batch"), ("tdt", "greedy_batch"), ("multiblank", "greedy")],
)
def test_greedy(kind, strategy, max_symbols):
    model = model_of(kind, strategy, max_symbols)
    assert_same_paths(model, TransducerDecoder(model, VOCABULARY))
    options = KINDS[kind][1] | {"max_symbols": max_symbols}
    assert_same_paths(model, TransducerDecoder(model.state_dict(), VOCABULARY, **options))


def test_durations():
    model = model_of("tdt")
    model.change_decoding_strategy({**model.cfg.decoding, "tdt_include_token_duration": True})
    ours, theirs = assert_same_paths(model, TransducerDecoder(model, VOCABULARY))
    assert [found.durations for found in ours] == [
        torch.as_tensor(each.token_duration).tolist() for each in theirs
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"joint": {"jointnet": {"activation": "tanh", "dropout": 0.2}}},
        {"joint": {"jointnet": {"activation": "sigmoid"}} | FUSED_WER},
        {"decoder": {"prednet": {"pred_rnn_layers": 3}}},
        {"decoder": {"blank_as_pad": False}, "strategy": "greedy"},
    ],
    ids=str,
)
def test_other_shapes(options):
    model = model_of("rnnt", **options)
    assert_same_paths(model, TransducerDecoder(model, VOCABULARY))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"decoder": {"prednet": {"rnn_hidden_size": 9}}}, "projection"),
        ({"decoder": {"normalization_mode": "layer"}}, "normalised"),
        ({"decoder": {"normalization_mode": "batch"}}, "normalised"),
        ({"decoder": {"_target_": MODULES + "StatelessTransducerDecoder"}}, "stateless"),
        ({"joint": {"_target_": MODULES + "HATJoint"}}, "HAT"),
    ],
    ids=str,
)
def test_variants_are_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        TransducerDecoder(model_of("rnnt", **options), VOCABULARY)


def test_adapters_are_refused():
    model = model_of("rnnt")
    model.joint.add_adapter("extra", LinearAdapterConfig(in_features=JOINER_WIDTH, dim=4))
    with pytest.raises(ValueError, match="adapters"):
        TransducerDecoder(model, VOCABULARY)


def test_a_projected_lstm_runs_as_a_predictor():
    model = model_of("rnnt", "greedy", decoder={"prednet": {"rnn_hidden_size": 9}})

    class Predictor:
        state_size = 6 + 9

        def advance(self, tokens, states):
            labels = torch.from_numpy(tokens)[:, None] % len(VOCABULARY)  # -1 becomes the blank.
            state = [part[None].contiguous() for part in torch.from_numpy(states).split([6, 9], 1)]
            outputs, after = model.decoder.predict(labels, state, add_sos=False)
            return outputs[:, 0], torch.cat(after, 2)[0]

    assert_same_paths(model, TransducerDecoder(model, VOCABULARY, predictor=Predictor()))


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive(kind, tmp_path):
    model, path = (
        model_of(kind, "greedy" if kind == "multiblank" else "greedy_batch"),
        tmp_path / "model.nemo",
    )
    model.save_to(str(path))
    assert_same_paths(model, TransducerDecoder(path, Vocabulary.load(path)))


def export(model, folder, parts):
    """As NeMo exports a whole model, or as sherpa-onnx's scripts export its parts."""
    if parts == "whole":
        model.export(str(folder / "model.onnx"))
    else:
        for name in "encoder", "decoder", "joint":
            getattr(model, name).export(str(folder / f"{name}.onnx"))
    return sorted(folder.glob("*.onnx"))


@pytest.mark.parametrize("parts", ["whole", "three"])
@pytest.mark.parametrize("kind", ["rnnt", "tdt"])
def test_an_export(kind, parts, tmp_path):
    layers = {"decoder": {"prednet": {"pred_rnn_layers": 2}}}
    paths, options = export(model_of(kind, **layers), tmp_path, parts), KINDS[kind][1] | {"max_symbols": 3}
    decoder = TransducerDecoder(paths, VOCABULARY, **options)
    assert_same_paths(model_of(kind, **layers), decoder)

    for path in paths:
        quantize_dynamic(path, path, weight_type=QuantType.QInt8)
    quantised, frames = TransducerDecoder(paths, VOCABULARY, **options), torch.randn(200, 3, 8)
    pairs = zip(decoder.decode_batch(frames), quantised.decode_batch(frames), strict=True)
    assert sum(exact.tokens == rounded.tokens for exact, rounded in pairs) > 180
