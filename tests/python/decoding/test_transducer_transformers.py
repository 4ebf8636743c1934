"""TransducerDecoder on tiny Parakeets of transformers: as modules and files, and in the command."""

import json
import pickle
import sys

import pytest
import safetensors.torch
import soundfile
import tokenizers
import torch
import transformers
from transducers import BLANK_LAST, random_frames

from librnnt import TransducerDecoder, Vocabulary

BLANK, WIDTH = 6, 16
FRAMES = random_frames(30, width=WIDTH)


def parakeet(kind="TDT", seed=0, **settings):
    encoder = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    encoder |= {"num_mel_bins": 16, "subsampling_conv_channels": 4, "subsampling_factor": 2}
    config = getattr(transformers, f"Parakeet{kind}Config")(
        encoder_config=encoder, vocab_size=7, blank_token_id=BLANK, decoder_hidden_size=12, **settings
    )
    model = getattr(transformers, f"ParakeetFor{kind}")(config).eval().requires_grad_(False)
    torch.manual_seed(seed)
    for _, weight in sorted(model.named_parameters()):
        weight.normal_(std=0.5)
    # Or one class would win everywhere.
    model.joint.head.weight -= model.joint.head.weight.mean(1, keepdim=True)
    model.decoder.decoder_projector.weight *= 3
    model.joint.head.bias[BLANK] += 1
    model.generation_config.decoder_start_token_id = BLANK
    model.generation_config.suppress_tokens = list(range(7, model.joint.head.out_features)) or None
    return model


def features_for(model):
    """A random encoder makes all frames alike, so this also sets its projection to tell them apart."""
    features, projection = torch.randn(1, 60, 16), model.encoder_projector
    frames = model.encoder(features).last_hidden_state[0]
    projection.weight /= 2 * frames.std(0)
    projection.bias[:] = -projection.weight @ frames.mean(0)
    return features


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("TDT", {"seed": 4}),
        ("TDT", {"seed": 2, "durations": [0, 1, 2], "hidden_act": "tanh", "num_decoder_layers": 1}),
        ("RNNT", {"seed": 11}),
        ("RNNT", {"seed": 9, "max_symbols_per_step": 3, "hidden_act": "gelu", "num_decoder_layers": 3}),
    ],
    ids=str,
)
def test_greedy_equals_generate(kind, settings):
    model = parakeet(kind, **settings)
    features = features_for(model)
    # Its own limit on steps would end a text with many labels on each frame.
    theirs = model.generate(input_features=features, max_new_tokens=200)
    steps, jumps = theirs.sequences[0], theirs.durations[0]
    starts, is_label = jumps.cumsum(0) - jumps, steps != BLANK
    assert len(steps) < 200 and steps[is_label].unique().numel() > 1 and (~is_label).sum() > 1

    encoded = model.get_audio_features(features)
    # transformers' TDT has no limit on the labels of a frame.
    options = {"max_symbols": 200} if kind == "TDT" else {}
    for frames, projected in (encoded.last_hidden_state, False), (encoded.pooler_output, True):
        found = TransducerDecoder(model, BLANK_LAST, projected=projected, **options).decode(frames[0])
        assert (found.tokens, found.frames) == (steps[is_label].tolist(), starts[is_label].tolist())
        assert kind == "RNNT" or found.durations == jumps[is_label].tolist()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_every_source_gives_the_same(dtype, tmp_path):
    stated = {"durations": [0, 2, 3], "activation": "tanh", "max_symbols": 2}
    model = parakeet(durations=[0, 2, 3], hidden_act="tanh", max_symbols_per_step=2).to(dtype)
    arrays = {name: tensor.float().numpy() for name, tensor in model.named_parameters()}
    wanted = TransducerDecoder(arrays, BLANK_LAST, **stated).decode(FRAMES)
    assert wanted.tokens and wanted != TransducerDecoder(arrays, BLANK_LAST).decode(FRAMES)

    model.save_pretrained(tmp_path / "whole")
    model.save_pretrained(tmp_path / "shards", max_shard_size="4KB")
    assert len(list((tmp_path / "shards").glob("*.safetensors"))) > 2
    wrapped = torch.nn.ModuleDict({"inner": model})
    for source in (
        model,
        wrapped,
        tmp_path / "whole",
        tmp_path / "shards",
        f"{tmp_path}/whole/model.safetensors",
    ):
        assert TransducerDecoder(source, BLANK_LAST).decode(FRAMES) == wanted
    trainable = dict(model.requires_grad_().named_parameters())
    assert TransducerDecoder(trainable, BLANK_LAST, **stated).decode(FRAMES) == wanted
    assert (
        pickle.loads(pickle.dumps(TransducerDecoder(tmp_path / "whole", BLANK_LAST))).decode(FRAMES) == wanted
    )


def test_weights_on_a_device(device):
    model = parakeet()
    wanted = TransducerDecoder(model, BLANK_LAST).decode(FRAMES)
    assert TransducerDecoder(model.to(device), BLANK_LAST).decode(FRAMES) == wanted
    with pytest.raises(ValueError, match=r'"joint\.head\.weight" is on the meta device'):
        TransducerDecoder(model.to("meta"), BLANK_LAST)


def test_only_the_needed_tensors_are_read(tmp_path):
    tensors = parakeet().state_dict() | {"encoder.unreadable": torch.ones(3).to(torch.float8_e4m3fn)}
    safetensors.torch.save_file(tensors, tmp_path / "head.safetensors")
    assert TransducerDecoder(tmp_path / "head.safetensors", BLANK_LAST).durations == (0, 1, 2, 3, 4)
    tensors["joint.head.bias"] = tensors["joint.head.bias"].to(torch.float8_e4m3fn)
    safetensors.torch.save_file(tensors, tmp_path / "narrow.safetensors")
    with pytest.raises(TypeError, match=r'"joint\.head\.bias" has type F8_E4M3'):
        TransducerDecoder(tmp_path / "narrow.safetensors", BLANK_LAST)


@pytest.fixture
def folder(tmp_path):
    parakeet().save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", lambda content: content[:-9], "not a whole safetensors file"),
        ("model.safetensors", lambda content: b"", "not a whole safetensors file"),
        (
            "model.safetensors",
            lambda content: b"version https://git-lfs.github.com/spec/v1\n",
            "git lfs pull",
        ),
        ("config.json", lambda content: content[:-9], r"config\.json: it is not valid JSON"),
        ("config.json", lambda content: content.replace(b'"relu"', b'"silu"'), "activation is 'silu'"),
    ],
)
def test_a_damaged_folder(folder, name, change, message):
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        TransducerDecoder(folder, BLANK_LAST)


def test_a_config_as_windows_saves_it(folder):
    config = json.loads((folder / "config.json").read_text()) | {"durations": [0, 1, 2, 4, 8]}
    (folder / "config.json").write_text(json.dumps(config, indent=1), "utf-8-sig", newline="\r\n")
    assert TransducerDecoder(folder, BLANK_LAST).durations == (0, 1, 2, 4, 8)


def test_what_a_folder_may_lack(folder, monkeypatch):
    with pytest.raises(ValueError, match="give the vocabulary blank=6"):
        TransducerDecoder(folder, Vocabulary(list("abcdefg")))
    with monkeypatch.context() as patch, pytest.raises(ImportError, match="pip install safetensors"):
        patch.setitem(sys.modules, "safetensors", None)
        TransducerDecoder(folder, BLANK_LAST)
    (folder / "model.safetensors").unlink()
    with pytest.raises(FileNotFoundError, match=r"has neither model\.safetensors"):
        TransducerDecoder(folder, BLANK_LAST)
    (folder / "adapter_config.json").write_text("{}")
    with pytest.raises(ValueError, match="holds adapters"):
        TransducerDecoder(folder, BLANK_LAST)


@pytest.mark.parametrize("kind", ["TDT", "RNNT"])
def test_the_command_takes_parakeet(kind, tmp_path, command):
    model, features = parakeet(kind), transformers.ParakeetFeatureExtractor(feature_size=16)
    pieces = tokenizers.models.BPE({token: i for i, token in enumerate(BLANK_LAST.tokens)}, [])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(pieces))
    for part in model, features, tokenizer:
        part.save_pretrained(tmp_path)
    samples = (torch.rand(16000) - 0.5).numpy()
    soundfile.write(tmp_path / "noise.wav", samples, 16000, "FLOAT")
    soundfile.write(tmp_path / "short.wav", samples[:100], 16000)
    encoded = model.encoder(**features(samples, sampling_rate=16000, return_tensors="pt"))
    wanted = TransducerDecoder(model, BLANK_LAST).decode(encoded.last_hidden_state[0, :50])

    status, output, _ = command("transcribe", "--model", ".", "short.wav", "noise.wav", "--times")
    lines = [line.split("\t") for line in output.splitlines()]
    assert status == 0
    assert lines and [(name, float(start), text) for name, start, *_, text in lines] == [
        ("noise.wav", word.start / 50, word.text) for word in wanted.words
    ]
    (tmp_path / "noise.txt").write_text(wanted.text)
    status, output, _ = command("align", "--model", ".", "noise.wav", "noise.txt", "--format", "json")
    (segment,) = json.loads(output)["segments"]
    assert [word["start"] for word in segment["words"]] == [word.start / 50 for word in wanted.words]
