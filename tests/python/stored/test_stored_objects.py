"""What 1.1 stored without a framework opens, and gives the results that 1.1 recorded."""

import json
import pickle

import numpy as np
import pytest
from conftest import ROOT
from users_side import copy_ngram_models, write_transducers

import librnnt
from librnnt import pyctcdecode
from librnnt.decoding.transducer.model import Choices

STORED = ROOT / "tests" / "data" / "1.1"


def read_json(path):
    return json.loads((STORED / path).read_bytes())


INPUTS = {name: np.float32(rows) for name, rows in read_json("inputs.json").items()}
OBJECTS = read_json("objects/results.json")
FOLDERS = read_json("pyctcdecode/results.json")
NBEST_SCORES = "[text.score for text in x.decode_nbest(scores, 8)]"
TRANSDUCERS = [name for name in OBJECTS if name.startswith("transducer_decoder")]


def assert_matches(value, recorded, where):
    """A recorded dict is an object: its class's name, its public attributes, and any items."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(recorded, dict):
        special = {"class": lambda: type(value).__name__, "items": lambda: list(value)}
        for name, part in recorded.items():
            found = special[name]() if name in special else getattr(value, name)
            assert_matches(found, part, f"{where}.{name}")
    elif isinstance(recorded, list):
        assert len(value) == len(recorded), where
        for i, part in enumerate(recorded):
            assert_matches(value[i], part, f"{where}[{i}]")
    elif isinstance(recorded, float):
        assert value == pytest.approx(recorded, rel=1e-5, abs=1e-5), where
    else:
        assert value == recorded, where


def assert_gives(stored, results):
    """`results` has the value of each expression, in which x is the stored object."""
    assert results
    for expression, recorded in results.items():
        assert_matches(eval(expression, INPUTS | {"x": stored}), recorded, expression)


def assert_pickle_works(name):
    stored = pickle.loads((STORED / "objects" / f"{name}.pickle").read_bytes())
    assert_gives(stored, OBJECTS[name])
    assert_gives(pickle.loads(pickle.dumps(stored)), OBJECTS[name])


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    """The pickles name their models' files from here."""
    copy_ngram_models(STORED.parent, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", [name for name in OBJECTS if name not in (*TRANSDUCERS, "tokenizer")])
def test_a_pickle(name, working_folder, monkeypatch):
    if name == "ctc_decoder_with_lexicon":
        # A closed lexicon now keeps the paths outside the margins, so its texts may only gain.
        recorded = OBJECTS[name][NBEST_SCORES]
        stored = pickle.loads((STORED / "objects" / f"{name}.pickle").read_bytes())
        found = eval(NBEST_SCORES, INPUTS | {"x": stored})
        assert len(found) == len(recorded) and np.all(np.subtract(found, recorded) > -1e-6)
        monkeypatch.delitem(OBJECTS[name], NBEST_SCORES)
    assert_pickle_works(name)


@pytest.mark.frameworks
@pytest.mark.parametrize("name", TRANSDUCERS)
def test_a_pickled_transducer_decoder(name, working_folder, monkeypatch):
    pytest.importorskip("safetensors", reason="its weights are in a file, and safetensors is not installed")
    write_transducers(working_folder)
    stored = pickle.loads((STORED / "objects" / f"{name}.pickle").read_bytes())
    assert np.isfinite(stored.decode(INPUTS["scores"]).score)
    # The pickles have no `rescue`, and so take its default. 1.1 recorded the textbook search's results.
    monkeypatch.setattr(Choices, "rescue", False)
    assert_pickle_works(name)


@pytest.mark.frameworks
def test_a_pickled_vocabulary_keeps_its_tokenizer():
    pytest.importorskip("tokenizers", reason="it spells with tokenizers, which is not installed")
    assert_pickle_works("tokenizer")


@pytest.mark.parametrize("form", ["binary", "text"])
def test_a_kaldi_file(form):
    path = STORED / "kaldi" / f"{form}.nnet"
    transform = librnnt.FeatureTransform.load(path)
    assert_gives(transform, read_json("kaldi/results.json"))
    assert transform.dumps(binary=form == "binary") == path.read_bytes()


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_of_pyctcdecode(name):
    decoder = pyctcdecode.BeamSearchDecoderCTC.load_from_dir(STORED / "pyctcdecode" / name)
    assert_gives(decoder, FOLDERS[name])
