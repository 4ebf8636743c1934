"""NgramModel: what Python adds to the readers, which tests/lm covers."""

import copy
import csv
import gzip
import math
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import ROOT, run

from librnnt import NgramModel
from librnnt.text import ngram

DATA = ROOT / "tests" / "data" / "ngrams"
ROWS = list(csv.DictReader((DATA / "scores.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
FILES = list(ROWS[0])[1:]
ARPA = (DATA / "model.arpa").read_bytes()


def check_scores(model, name="model.arpa"):
    scores = [model.score(row["sentence"]) / math.log(10) for row in ROWS]
    assert scores == pytest.approx([float(row[name]) for row in ROWS], abs=1e-4, rel=0)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="lm"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", FILES)
def test_content_tells_the_format(name, saved):
    content = (DATA / name).read_bytes()
    check_scores(NgramModel.load(str(DATA / name)), name)
    check_scores(NgramModel.load(saved(content, "modèle.gz")), name)
    check_scores(NgramModel.load(saved(gzip.compress(content), "packed.arpa")), name)


def test_text_from_windows_in_a_gzip_of_two_parts(saved):
    text = b"\xef\xbb\xbf" + ARPA.replace(b"\n", b"\r\n").replace(b"\t", b" ")
    check_scores(NgramModel.load(saved(gzip.compress(text[:999]) + gzip.compress(text[999:]))))


@pytest.mark.parametrize("name", ["model.arpa", "trie.bin"])
@pytest.mark.linux
def test_a_pipe(name, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit((tmp_path / "pipe").write_bytes, (DATA / name).read_bytes())
        check_scores(NgramModel.load(tmp_path / "pipe"), name)


@pytest.mark.linux
def test_a_binary_is_mapped_while_its_model_lives(saved):
    def is_mapped():
        with open("/proc/self/maps") as maps:
            return str(path) in maps.read()

    path = saved((DATA / "probing.bin").read_bytes())
    model = NgramModel.load(path)
    assert is_mapped()
    path.unlink()
    check_scores(model)
    del model
    assert not is_mapped()


def test_words_and_boundaries(saved):
    model = NgramModel.load(
        saved(
            b"\\data\\\nngram 1=4\nngram 2=2\n\\1-grams:\n-99 <s>\n-4 </s>\n-2 a\n-3 caf\xe9\n"
            b"\\2-grams:\n-0.5 <s> a\n-0.25 a </s>\n\\end\\\n"
        )
    )
    assert (model.order, model.entries) == (2, 7)
    assert model.words == ("<unk>", "<s>", "</s>", "a", "caf\udce9")
    assert all(word in model for word in model.words[1:])
    assert not any(word in model for word in ("<unk>", "b", "", "a a", "a "))
    assert model.score("a") == pytest.approx(-0.75 * math.log(10))
    assert model.score("a", sentence_start=False) == pytest.approx(-2.25 * math.log(10))
    assert model.score("a", sentence_end=False) == pytest.approx(-0.5 * math.log(10))
    with pytest.raises(TypeError, match="text must be a str, not list"):
        model.score(["a"])


def test_a_pickle_finds_the_file_from_another_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(DATA)
    model = NgramModel.load("trie.bin")
    monkeypatch.chdir(tmp_path)
    check_scores(pickle.loads(pickle.dumps(model)))
    assert copy.deepcopy(model) is model


def test_threads_load_and_share_models():
    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(NgramModel.load, [DATA / "model.arpa", DATA / "array.bin"]):
            list(pool.map(check_scores, [model] * 8))


PACKED = gzip.compress(ARPA)
BAD_FILES = {
    "line 9: expected a log10 probability": ARPA.replace(b"\n0\t<s>", b"\nx\t<s>"),
    "line 2: the file is cut off": gzip.compress(ARPA[:14]),
    "binary is cut off": (DATA / "trie.bin").read_bytes()[:9000],
    "is empty": b"",
    "is UTF-16": ARPA.decode().encode("utf-16"),
    "gzip file is cut off or corrupt: Compressed file ended": PACKED[:9000],
    "gzip file is cut off or corrupt: Error": PACKED[:10] + b"\xff" * 99,
    # The checksum comes long after the last line that the library reads.
    "gzip file is cut off or corrupt: CRC": gzip.compress(ARPA + b"\n" * 10**6)[:-8] + bytes(8),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(cause, saved):
    with pytest.raises(ValueError, match=f"broken.lm: .*{cause}"):
        NgramModel.load(saved(BAD_FILES[cause], "broken.lm"))


def test_slips(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        NgramModel.load(tmp_path / "absent")
    with pytest.raises(PermissionError if sys.platform == "win32" else IsADirectoryError):
        NgramModel.load(tmp_path)
    with pytest.raises(TypeError, match=r"NgramModel\.load\(path\)"):
        NgramModel(DATA / "trie.bin")


@pytest.mark.linux
def test_a_false_count_takes_no_memory(saved):
    path = saved(ARPA.replace(b"ngram 2=", b"ngram 2=99999"))
    script = """
import re, sys, librnnt
def peak(): return int(re.findall(r"VmPeak:\\s+(\\d+)", open("/proc/self/status").read())[0])
before = peak()
try: librnnt.NgramModel.load(sys.argv[1])
except ValueError: print(peak() - before)
"""
    assert int(run(sys.executable, "-c", script, path)) < 20_000


def test_progress(saved, monkeypatch, capsys):
    path = saved(ARPA.replace(b"\t", b" " * 300))
    seen = []
    NgramModel.load(path, progress=lambda done, size: seen.append(done / size))
    assert len(set(seen)) > 3
    assert seen == sorted(seen)
    assert seen[-1] == 1

    monkeypatch.setattr(ngram, "_SECONDS_BEFORE_PROGRESS", math.inf)
    NgramModel.load(path)
    monkeypatch.setattr(ngram, "_SECONDS_BEFORE_PROGRESS", 0)
    NgramModel.load(path, progress=False)
    assert capsys.readouterr().err == ""
    NgramModel.load(path)
    assert capsys.readouterr().err.endswith("\rLoading 'lm': 100%\n")


def test_what_progress_raises_ends_the_load():
    with pytest.raises(ZeroDivisionError):
        NgramModel.load(DATA / "model.arpa", progress=lambda done, size: 1 / 0)


@pytest.mark.linux
def test_ctrl_c_ends_a_load(tmp_path):
    def write_until_the_reader_leaves():
        with open(tmp_path / "pipe", "wb", buffering=0) as pipe, pytest.raises(BrokenPipeError):
            for count in range(1000):
                pipe.write(b"prose\n" * 200_000)
                if count == 0:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    os.mkfifo(tmp_path / "pipe")
    # A shell's background job starts with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with ThreadPoolExecutor() as pool:
            writer = pool.submit(write_until_the_reader_leaves)
            with pytest.raises(KeyboardInterrupt):
                NgramModel.load(tmp_path / "pipe")
            writer.result()
    finally:
        signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("prose", [0, 1 << 15], ids=["small", "large"])
def test_a_pickle_refuses_a_file_that_has_changed(saved, prose):
    content = (
        b"x" * 63 + b"\n"
    ) * prose + b"\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-4 </s>\n-2 a\n\\end\\\n"
    path = saved(content)
    stored = pickle.dumps(NgramModel.load(path))
    path.write_bytes(content.replace(b"-2 a", b"-3 a"))
    with pytest.raises(ValueError, match="has changed since this model was loaded"):
        pickle.loads(stored)
    path.write_bytes(content)
    assert pickle.loads(stored).score("a") == pytest.approx(-6 * math.log(10))


def test_a_bad_header_is_refused_before_the_rest_is_inflated(saved):
    path, read = saved(gzip.compress(b"mmap lm " + np.random.default_rng(0).bytes(1 << 22), 1)), []
    with pytest.raises(ValueError, match="first line is damaged"):
        NgramModel.load(path, progress=lambda done, _: read.append(done))
    assert max(read) < 1 << 19
