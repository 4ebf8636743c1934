"""What a release stored without a framework opens, and gives the results that it recorded."""

import json
import pickle

import numpy as np
import pytest
from conftest import ROOT
from users_side import copy_ngram_models, write_transducers

import librnnt
from librnnt import pyctcdecode
from librnnt.decoding.transducer.model import Choices

DATA = ROOT / "tests" / "data"
RELEASES = "1.1", "1.2"
EACH_RELEASE = pytest.mark.parametrize("release", RELEASES)
NBEST_SCORES = "[text.score for text in x.decode_nbest(scores, 8)]"


def read_json(release, path):
    return json.loads((DATA / release / path).read_bytes())


def inputs_of(release):
    return {name: np.float32(rows) for name, rows in read_json(release, "inputs.json").items()}


OBJECTS = {
    (release, name): results
    for release in RELEASES
    for name, results in read_json(release, "objects/results.json").items()
}
TRANSDUCERS = [key for key in OBJECTS if key[1].startswith("transducer_decoder")]
OTHERS = [key for key in OBJECTS if key not in TRANSDUCERS and key[1] != "tokenizer"]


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


def assert_gives(release, stored, results):
    """`results` has the value of each expression, in which x is the stored object."""
    assert results
    for expression, recorded in results.items():
        assert_matches(eval(expression, inputs_of(release) | {"x": stored}), recorded, expression)


def unpickled(release, name):
    return pickle.loads((DATA / release / "objects" / f"{name}.pickle").read_bytes())


def assert_pickle_works(release, name):
    stored = unpickled(release, name)
    assert_gives(release, stored, OBJECTS[release, name])
    assert_gives(release, pickle.loads(pickle.dumps(stored)), OBJECTS[release, name])


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    """The pickles name their models' files from here."""
    copy_ngram_models(DATA, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(("release", "name"), OTHERS)
def test_a_pickle(release, name, working_folder, monkeypatch):
    if (release, name) == ("1.1", "ctc_decoder_with_lexicon"):
        # A closed lexicon now keeps the paths outside the margins, so its texts may only gain.
        recorded = OBJECTS[release, name][NBEST_SCORES]
        found = eval(NBEST_SCORES, inputs_of(release) | {"x": unpickled(release, name)})
        assert len(found) == len(recorded) and np.all(np.subtract(found, recorded) > -1e-6)
        monkeypatch.delitem(OBJECTS[release, name], NBEST_SCORES)
    assert_pickle_works(release, name)


@pytest.mark.frameworks
@pytest.mark.parametrize(("release", "name"), TRANSDUCERS)
def test_a_pickled_transducer_decoder(release, name, working_folder, monkeypatch):
    pytest.importorskip("safetensors", reason="its weights are in a file, and safetensors is not installed")
    write_transducers(working_folder)
    if release == "1.1":
        assert np.isfinite(unpickled(release, name).decode(inputs_of(release)["scores"]).score)
        # The pickles have no `rescue`, and so take its default. 1.1 recorded the textbook search's results.
        monkeypatch.setattr(Choices, "rescue", False)
    assert_pickle_works(release, name)


@pytest.mark.frameworks
@EACH_RELEASE
def test_a_pickled_vocabulary_keeps_its_tokenizer(release):
    pytest.importorskip("tokenizers", reason="it spells with tokenizers, which is not installed")
    assert_pickle_works(release, "tokenizer")


@EACH_RELEASE
@pytest.mark.parametrize("form", ["binary", "text"])
def test_a_kaldi_file(release, form):
    path = DATA / release / "kaldi" / f"{form}.nnet"
    transform = librnnt.FeatureTransform.load(path)
    assert_gives(release, transform, read_json(release, "kaldi/results.json"))
    assert transform.dumps(binary=form == "binary") == path.read_bytes()


@EACH_RELEASE
@pytest.mark.parametrize("name", ["plain", "with_ngrams"])
def test_a_folder_of_pyctcdecode(release, name):
    decoder = pyctcdecode.BeamSearchDecoderCTC.load_from_dir(DATA / release / "pyctcdecode" / name)
    assert_gives(release, decoder, read_json(release, "pyctcdecode/results.json")[name])
