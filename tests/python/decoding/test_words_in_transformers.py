"""transformers' pipeline and processor on librnnt.pyctcdecode, and transcribe.py, all with a tiny model."""

import json
import shutil
import sys
import warnings

import numpy as np
import pytest
from conftest import ROOT
from spoken import TOKENS, speak, write_model
from tiny_wav2vec2 import recording, save_model

from librnnt import pyctcdecode

pytestmark = pytest.mark.frameworks

CUT = speak("the cut sat", {5: ("a", 1)})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"))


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


@pytest.fixture
def transcribe(folder, tmp_path, monkeypatch, capsys):
    """Runs the example beside cut.wav, and returns its exit status and what it printed."""
    import soundfile

    monkeypatch.syspath_prepend(ROOT / "examples" / "python")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    soundfile.write("cut.wav", recording(CUT), 16000)
    from transcribe import main

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["transcribe.py", "--model", str(folder), *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return call


def test_transcribe_with_a_model_and_hotwords(transcribe, tmp_path):
    (tmp_path / "hotwords.txt").write_bytes(b"\xef\xbb\xbfCat\r\n\r\n")
    assert transcribe("cut.wav")[:2] == (0, "the cut sat\n")
    assert transcribe("cut.wav", "--language-model", write_model(tmp_path))[:2] == (0, "the cat sat\n")
    assert transcribe("cut.wav", "--hotword-file", "hotwords.txt")[:2] == (0, "the cat sat\n")
    assert transcribe("cut.wav", "--hotword", "cut", "--hotword-weight", -2)[:2] == (0, "the cat sat\n")


def test_transcribe_times_the_words_of_a_recording_of_several_chunks(transcribe):
    import soundfile

    soundfile.write("long.flac", recording(speak("is here " * 140)), 16000)
    status, output, _ = transcribe("long.flac", "--times")
    expected = [
        f"{(16 * repeat + start) / 50:.2f}\t{(16 * repeat + end) / 50:.2f}\t1.00\t{word}"
        for repeat in range(140)
        for word, start, end in [("is", 0, 3), ("here", 6, 13)]
    ]
    assert (status, output.splitlines()) == (0, expected)


def test_transcribe_goes_on_after_a_bad_file(transcribe, tmp_path):
    import soundfile

    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write("short.wav", np.zeros(10), 16000)
    status, output, errors = transcribe("text.wav", "missing.wav", "short.wav", "cut.wav")
    assert (status, output) == (1, "short.wav\t\ncut.wav\tthe cut sat\n")
    assert "text.wav cannot be read as audio" in errors
    assert "missing.wav" in errors
