"""librnnt.pyctcdecode keeps pyctcdecode's labels, scores, results and folders."""

import gzip
import json
import math
import pickle
import sys

import numpy as np
import pytest
from conftest import run
from spoken import ARPA, TOKENS, speak, write_model

from librnnt.pyctcdecode import Alphabet, BeamSearchDecoderCTC, build_ctcdecoder

CUT = speak("the cut sat", {5: ("a", 1)})


@pytest.fixture
def decoder(tmp_path):
    return build_ctcdecoder(TOKENS, str(write_model(tmp_path)))


@pytest.mark.parametrize(
    ("labels", "converted", "is_bpe"),
    [
        ("<pad> <s> <unk> | A", ["", "<s>", "\u2047", " ", "A"], False),
        ("a _ [PAD] [UNK]", ["a", "_", "", "\u2047"], False),
        ("a _", ["a", ""], False),
        ("a", ["a", ""], False),
        ("<unk> \u2581a _ |", ["\u2581\u2047\u2581", "\u2581a", "_", "|", ""], True),
        ("[PAD] [CLS] cat ##s", ["", "[CLS]", "\u2581cat", "s"], True),
    ],
)
def test_labels_are_converted(labels, converted, is_bpe):
    alphabet = Alphabet.loads(Alphabet.build_alphabet(labels.split()).dumps())
    assert (alphabet.labels, alphabet.is_bpe) == (converted, is_bpe)


def test_pieces_and_the_unknown_token_are_written():
    assert build_ctcdecoder(["[UNK]", "cat", "##s"]).decode(np.eye(4)[[1, 2, 3, 0, 2]]) == "cats \u2047 s"


def test_beams_have_its_layout_and_its_scores(decoder):
    (text, state, frames, acoustic, total), second = decoder.decode_beams(CUT)
    assert (text, second.text) == ("the cat sat", "the cut sat")
    assert frames == [("the", (0, 5)), ("cat", (8, 13)), ("sat", (16, 21))]
    assert acoustic == pytest.approx(-math.log(1 + math.e), abs=0.01)
    assert total - acoustic == pytest.approx(0.5 * math.log(10) * -1.1 + 3 * 1.5)
    assert decoder.decode_beams_batch(None, [CUT[:6], CUT])[1][0] == (text, frames, acoustic, total)
    assert decoder.decode_batch(None, [CUT[:6], CUT]) == ["the", decoder.decode(CUT)] == ["the", text]
    with pytest.raises(NotImplementedError, match=r"CtcDecoder\.stream"):
        decoder.decode_beams(CUT, lm_start_state=state)


def test_probabilities_are_recognised(decoder):
    logits = CUT.astype(np.float64)
    probabilities = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    assert decoder.decode_beams(probabilities)[0][3:] == pytest.approx(decoder.decode_beams(logits)[0][3:])


def test_each_word_of_a_hotword_earns_the_weight():
    scores = speak("my kat interrupted", {3: ("c", 1)})
    (best, *_) = build_ctcdecoder(TOKENS).decode_beams(scores, hotwords=["interrupted cat"], hotword_weight=8)
    assert (best.text, best.lm_score - best.logit_score) == ("my cat interrupted", pytest.approx(16))


@pytest.mark.parametrize("option", ["beam_prune_logp", "token_min_logp"])
def test_thresholds_prune(option):
    decode_beams = build_ctcdecoder(TOKENS).decode_beams
    assert [len(decode_beams(CUT, **{option: logp})) for logp in (-2, -0.5, 0)] == [2, 1, 1]


def test_weights_can_be_changed(decoder):
    decoder.reset_params(alpha=0.0, beta=None)
    assert decoder.decode(CUT) == "the cut sat"
    decoder.model_container[decoder._model_key].alpha = 2
    decoder.reset_params(beta=0.0, lm_score_boundary=False)
    (best, *_) = pickle.loads(pickle.dumps(decoder)).decode_beams(CUT)
    assert best.lm_score - best.logit_score == pytest.approx(2 * math.log(10) * -1.5)


def test_unigrams_are_the_known_words(tmp_path):
    decoder = build_ctcdecoder(TOKENS, write_model(tmp_path), ["the", "cut", "sat", "dog"])
    assert decoder.decode(CUT) == "the cut sat"
    decoder.save_to_dir(tmp_path / "saved")
    assert (tmp_path / "saved/language_model/unigrams.txt").read_text() == "cut\nsat\nthe\n"
    with pytest.raises(ValueError, match="none of the unigrams"):
        build_ctcdecoder(TOKENS, write_model(tmp_path), ["THE"])


def test_a_saved_folder_is_as_pyctcdecode_reads_it(tmp_path):
    (tmp_path / "words.gz").write_bytes(gzip.compress(ARPA.encode()))
    decoder, folder = (
        build_ctcdecoder(TOKENS, tmp_path / "words.gz", alpha=np.float32(0.25)),
        tmp_path / "saved",
    )
    decoder.save_to_dir(folder)
    files = {path.name: path.read_text() for path in (folder / "language_model").iterdir()}
    assert files.keys() == {"attrs.json", "unigrams.txt", "words.arpa"}
    assert files["words.arpa"] == ARPA
    settings = {"alpha": 0.25, "beta": 1.5, "unk_score_offset": -10.0, "score_boundary": True}
    assert json.loads(files["attrs.json"]) == settings
    loaded = BeamSearchDecoderCTC.load_from_dir(folder)
    assert loaded.decode_beams(CUT) == decoder.decode_beams(CUT)

    loaded.save_to_dir(folder)
    other = build_ctcdecoder(TOKENS, write_model(tmp_path, ARPA.replace("-2.5", "-0.1")))
    with pytest.raises(FileExistsError, match="another model"):
        other.save_to_dir(folder)
    assert {path.name: path.read_text() for path in (folder / "language_model").iterdir()} == files


def test_a_folder_without_a_model(tmp_path):
    build_ctcdecoder(TOKENS).save_to_dir(tmp_path)
    assert BeamSearchDecoderCTC.load_from_dir(tmp_path).decode(CUT) == "the cut sat"
    (tmp_path / "config.json").touch()
    with pytest.raises(FileNotFoundError, match="language_model"):
        BeamSearchDecoderCTC.load_from_dir(tmp_path)


def test_a_folder_edited_on_windows(tmp_path):
    build_ctcdecoder(TOKENS, write_model(tmp_path), ["the", "cut", "sat"]).save_to_dir(tmp_path / "saved")
    expected = BeamSearchDecoderCTC.load_from_dir(tmp_path / "saved").decode_beams(CUT)
    for path in (tmp_path / "saved").rglob("*.*"):
        path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert BeamSearchDecoderCTC.load_from_dir(tmp_path / "saved").decode_beams(CUT) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("alphabet.json", '{"labels": ["a"', r"alphabet\.json: it is not valid JSON"),
        ("alphabet.json", '{"labels": ["a"], "is_bpe": false}', r"alphabet\.json: no label is"),
        ("language_model/attrs.json", '{"alpha": 1}', r"attrs\.json: .*beta"),
        (
            "language_model/attrs.json",
            '{"alpha": NaN, "beta": 1, "unk_score_offset": -1, "score_boundary": true}',
            r"attrs\.json: alpha is nan",
        ),
        ("language_model/second.bin", "", r"must hold one \.arpa .* not 2"),
    ],
)
def test_a_bad_folder_is_explained(decoder, tmp_path, name, content, message):
    decoder.save_to_dir(tmp_path / "saved")
    (tmp_path / "saved" / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        BeamSearchDecoderCTC.load_from_dir(tmp_path / "saved")


def test_install_gives_the_package_its_name():
    program = """if True:
        import librnnt.pyctcdecode as ours
        ours.install(), ours.install()
        import kenlm, pyctcdecode.constants
        from pyctcdecode.decoder import build_ctcdecoder
        print(build_ctcdecoder is ours.build_ctcdecoder, pyctcdecode.constants.DEFAULT_BEAM_WIDTH)"""
    assert run(sys.executable, "-c", program) == "True 100\n"
