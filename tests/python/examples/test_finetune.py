"""examples/python/finetune.py, on a tiny random Parakeet and tones that stand for words."""

import csv
import importlib
import re
import sys
import types

import numpy as np
import pytest
import soundfile
import tokenizers
import torch
import transformers
from conftest import ROOT

WORDS = ["do", "re", "mi", "fa"]
TOKENS = ["<unk>", "<pad>", *WORDS, "<blank>"]
BLANK = len(TOKENS) - 1


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A folder like that of the released model."""
    folder = tmp_path_factory.mktemp("released")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({t: i for i, t in enumerate(TOKENS)}, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.ParakeetTokenizer(tokenizer_object=words, unk_token="<unk>", pad_token="<pad>")
    tokenizer.add_tokens(["<blank>"], special_tokens=True)
    features = transformers.ParakeetFeatureExtractor(feature_size=16)
    transformers.ParakeetProcessor(features, tokenizer).save_pretrained(folder)
    encoder = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    encoder |= {"subsampling_conv_channels": 8, "num_mel_bins": 16, "initializer_range": 0.2}
    encoder |= {"layerdrop": 0.0, "dropout": 0.0, "scale_input": False}
    sizes = {"vocab_size": len(TOKENS), "decoder_hidden_size": 32, "initializer_range": 0.2}
    torch.manual_seed(0)
    model = transformers.ParakeetForTDT(
        transformers.ParakeetTDTConfig(encoder_config=encoder, blank_token_id=BLANK, pad_token_id=1, **sizes)
    )
    model.generation_config.decoder_start_token_id = BLANK
    model.generation_config.suppress_tokens = list(range(len(TOKENS), len(TOKENS) + 5))  # the durations
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "recordings"
    folder.mkdir()
    random = np.random.default_rng(0)
    for index in range(24):
        words = [0, 1, 2, *random.integers(4, size=1 + index % 2)]
        tones = np.concatenate([np.sin(np.arange(960) * 0.6 * (word + 1)) for word in words])
        soundfile.write(folder / f"{index}.wav", tones / 2 + random.normal(0, 0.01, len(tones)), 8000)
        (folder / f"{index}.txt").write_text(" ".join(WORDS[w] for w in words) + "\r\n", encoding="utf-8-sig")
    return folder


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "python")
    return importlib.import_module


@pytest.fixture
def finetune(example, released, folder, monkeypatch):
    """Runs the program in this process, which has already spent seconds on importing transformers."""

    def run(name, *options):
        output = folder.parent / name
        monkeypatch.setattr(
            sys, "argv", ["finetune.py", str(folder), str(output), f"--model={released}", *options]
        )
        example("finetune").main()
        return output

    return run


def column(path, name):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file, dialect="excel-tab")]


def test_it_lowers_the_error_rate_on_held_out_recordings(finetune, capsys):
    """Every sentence starts with the same three words, which a model learns in few steps."""
    output = finetune("tuned", "--epochs=40", "--batch-size=24", "--learning-rate=2e-2", "--encoder-layers=0")
    printed = capsys.readouterr()
    assert "librnnt: ParakeetForTDT uses" in printed.err
    before, after = map(float, re.findall(r"word error rate ([\d.]+)%", printed.out))
    assert before > 90
    assert after < 70
    assert set(column(output / "held_out.tsv", "text")[0].split()) <= set(WORDS)


def test_it_trains_in_bfloat16(finetune):
    runs = finetune("single", "--epochs=1"), finetune("mixed", "--epochs=1", "--bfloat16")
    single, mixed = (np.array(column(output / "losses.tsv", "loss"), float) for output in runs)
    assert (single != mixed).all()
    np.testing.assert_allclose(mixed, single, rtol=0.1)


@pytest.mark.parametrize(("layers", "changed"), [(0, set()), (1, {"layers.1"})])
def test_it_follows_the_unswitched_loss_and_saves_what_learned(finetune, released, capsys, layers, changed):
    options = "--epochs=2", "--batch-size=12", "--learning-rate=1e-3", f"--encoder-layers={layers}"
    theirs = finetune("theirs", *options, "--unswitched")
    assert "librnnt:" not in capsys.readouterr().err
    ours = finetune("ours", *options)
    losses = [np.array(column(output / "losses.tsv", "loss"), float) for output in (ours, theirs)]
    assert len(losses[0]) >= 4
    np.testing.assert_allclose(*losses, rtol=1e-4)

    old, new = (transformers.ParakeetForTDT.from_pretrained(path).state_dict() for path in (released, ours))
    differing = [name.split(".") for name in old if not torch.equal(old[name], new[name])]
    assert {name[0] for name in differing} - {"encoder"} == {"encoder_projector", "decoder", "joint"}
    assert {".".join(name[1:3]) for name in differing if name[0] == "encoder"} == changed


def test_labels_keep_the_space_before_a_digit(example):
    """As in the released tokenizer, the digit is an added token and trailing spaces are stripped."""
    vocabulary = {piece: index for index, piece in enumerate(["<unk>", "<pad>", "\u2581", "a", "4"])}
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], unk_token="<unk>"))
    pieces.normalizer = tokenizers.normalizers.Strip(left=False)
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    pieces.add_tokens([tokenizers.AddedToken("4", normalized=False)])
    assert pieces.encode("a 4").ids == [2, 3, 4]
    processor = types.SimpleNamespace(tokenizer=types.SimpleNamespace(backend_tokenizer=pieces))
    assert example("finetune").spell(processor, "a 4") == [2, 3, 2, 4]


def test_it_says_what_it_skips_and_holds_out_whole_sentences(example, folder, capsys):
    for index, text in enumerate(["...", "do [cough]", "sol"]):
        (folder / f"{index}.txt").write_text(text)
    soundfile.write(folder / "3.wav", np.zeros(0), 8000)
    soundfile.write(folder / "4.wav", np.zeros(16000), 8000)
    (folder / "._5.wav").write_text("metadata")
    corpus = example("corpus")
    utterances = corpus.load(folder, None, 1, lambda text: text != "sol")
    assert len(utterances) == 19
    assert re.findall(r"skipped (\d+)", capsys.readouterr().out) == ["1", "1", "1", "2"]
    training, held_out = corpus.split(utterances, 0.3)
    assert len(training) + len(held_out) == 19
    assert not {item.text for item in training} & {item.text for item in held_out}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("recordings/7.wav", b"not audio", "7.wav cannot be read as audio"),
        ("recordings/7.txt", "do".encode("utf-16"), "7.txt is not UTF-8"),
        ("tuned/model.safetensors", b"an earlier result", "tuned is not empty"),
    ],
)
def test_it_names_a_bad_file(finetune, tmp_path, file, content, message):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        finetune("tuned")
    assert (tmp_path / file).read_bytes() == content


def test_it_refuses_a_folder_with_too_little(finetune, folder):
    for text, message in [("do", "leaves none to train on"), ("", "no usable recordings")]:
        for path in folder.glob("*.txt"):
            path.write_text(text)
        with pytest.raises(SystemExit, match=message):
            finetune("tuned")
    folder.rename(folder.with_name("elsewhere"))
    with pytest.raises(SystemExit, match="recordings is not a folder"):
        finetune("tuned")


@pytest.mark.parametrize(("name", "rate"), [("a.wav", 8000), ("a.flac", 44100), ("a.aiff", 16000)])
def test_audio_becomes_one_channel_at_16_khz(example, tmp_path, name, rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
    soundfile.write(tmp_path / name, np.stack([0.8 * tone, 0.2 * tone], 1), rate)
    expected = 0.5 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    samples = example("audio").read_audio(tmp_path / name)
    np.testing.assert_allclose(samples[400:-400], expected[400:-400], atol=1e-3)
