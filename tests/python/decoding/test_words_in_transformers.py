"""transformers' pipeline and processor on librnnt.pyctcdecode, with a tiny model."""

import json
import shutil
import sys

import numpy as np
import pytest
from spoken import TOKENS, speak, write_model
from tiny_wav2vec2 import recording

from librnnt import pyctcdecode

pytestmark = pytest.mark.frameworks

CUT = speak("the cut sat", {5: ("a", 1)})


@pytest.fixture
def folder(tiny_wav2vec2):
    return tiny_wav2vec2


@pytest.fixture
def installed():
    pyctcdecode.install()
    yield
    for name in [name for name in sys.modules if name.split(".")[0] in ("pyctcdecode", "kenlm")]:
        del sys.modules[name]


def test_the_pipeline_takes_our_decoder(folder, tmp_path):
    from transformers import pipeline

    assert pipeline("automatic-speech-recognition", str(folder))(recording(CUT))["text"] == "the cut sat"
    decoder = pyctcdecode.build_ctcdecoder(TOKENS, write_model(tmp_path))
    recognize = pipeline("automatic-speech-recognition", str(folder), decoder=decoder)
    found = recognize(recording(CUT), return_timestamps="word")
    assert found["text"] == "the cat sat"
    assert found["chunks"][1] == {"text": "cat", "timestamp": (0.16, 0.26)}
    assert recognize(recording(CUT), decoder_kwargs={"hotwords": ["cut"]})["text"] == "the cut sat"


def test_the_processor_decodes_and_saves(folder, tmp_path, installed):
    import transformers

    processor = transformers.Wav2Vec2ProcessorWithLM(
        transformers.AutoFeatureExtractor.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
        pyctcdecode.build_ctcdecoder(TOKENS, write_model(tmp_path)),
    )
    assert processor.decode(CUT, n_best=2).text == ["the cat sat", "the cut sat"]
    padded = np.stack([CUT, np.where(np.arange(len(CUT))[:, None] < 6, CUT, -100)])
    found = processor.batch_decode(padded, pool="unused", output_word_offsets=True)
    assert found.text == ["the cat sat", "the"]
    assert found.word_offsets[1] == [{"word": "the", "start_offset": 0, "end_offset": 5}]
    assert processor.decode(CUT, alpha=0.0).text == "the cut sat"
    processor.save_pretrained(tmp_path / "saved")
    loaded = pyctcdecode.BeamSearchDecoderCTC.load_from_dir(tmp_path / "saved")
    assert loaded.decode_beams(CUT) == processor.decoder.decode_beams(CUT)


def test_the_pipeline_loads_a_models_own_decoder(folder, tmp_path, installed):
    from transformers import pipeline

    saved = shutil.copytree(folder, tmp_path / "saved")
    pyctcdecode.build_ctcdecoder(TOKENS, write_model(tmp_path)).save_to_dir(saved)
    settings = saved / "preprocessor_config.json"
    with_model = {"processor_class": "Wav2Vec2ProcessorWithLM"}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | with_model))
    assert pipeline("automatic-speech-recognition", str(saved))(recording(CUT))["text"] == "the cat sat"
