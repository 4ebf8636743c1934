"""A save that fails leaves the old files whole, and one that succeeds changes only their content."""

import contextlib
import errno
import os
from pathlib import Path

import numpy as np
import pytest
from spoken import TOKENS, speak, write_model

import librnnt
from librnnt.pyctcdecode import build_ctcdecoder

pytestmark = pytest.mark.linux

TRANSFORM = librnnt.FeatureTransform(440).add_shift(np.ones(440))


@contextlib.contextmanager
def failing_beyond(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("old", [None, b"short", b"long" * 999], ids=["none", "short", "long"])
def test_a_failed_save_changes_nothing(tmp_path, old):
    path = tmp_path / "old.srt"
    transcript = librnnt.CtcDecoder(librnnt.Vocabulary(TOKENS)).decode(speak("the cat sat"))
    if old:
        path.write_bytes(old)
    before = contents(tmp_path)
    with failing_beyond(20):
        TRANSFORM.save(path)
    with failing_beyond(20):
        librnnt.write_cues(path, transcript, 0.02)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("had_model", [False, True])
def test_a_decoders_files_change_together(tmp_path, had_model):
    model, folder = write_model(tmp_path), tmp_path / "saved"
    build_ctcdecoder(TOKENS[::-1], model if had_model else None).save_to_dir(folder)
    decoder, before = build_ctcdecoder(TOKENS, model, alpha=0.25), contents(folder)
    for size in 20, model.stat().st_size - 1:
        with failing_beyond(size):
            decoder.save_to_dir(folder)
        assert contents(folder) == before


def test_a_decoder_without_a_model_is_not_saved_beside_one(tmp_path):
    folder = tmp_path / "saved"
    build_ctcdecoder(TOKENS, write_model(tmp_path)).save_to_dir(folder)
    before = contents(folder)
    with pytest.raises(FileExistsError, match="language_model; remove that"):
        build_ctcdecoder(TOKENS[::-1]).save_to_dir(folder)
    assert contents(folder) == before


def test_links_and_permissions_stay(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    link.symlink_to("real")
    TRANSFORM.save(link, binary=False)
    (plain := tmp_path / "plain").touch()
    assert real.stat().st_mode == plain.stat().st_mode
    real.chmod(0o640)
    TRANSFORM.save(link)
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (TRANSFORM.dumps(), 0o640)


@pytest.mark.parametrize("old", [b"short", b"long" * 999], ids=["short", "long"])
def test_a_file_with_two_names_is_overwritten_or_put_back(tmp_path, old):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_bytes(old)
    os.link(first, second)
    with failing_beyond(20):
        TRANSFORM.save(first)
    assert second.read_bytes() == old
    TRANSFORM.save(first)
    assert second.read_bytes() == TRANSFORM.dumps()


def test_a_file_that_cannot_be_replaced_is_overwritten(tmp_path, monkeypatch):
    def as_if_mounted(*_):
        raise OSError(errno.EBUSY, "busy")

    (path := tmp_path / "mounted").touch()
    monkeypatch.setattr(Path, "replace", as_if_mounted)
    TRANSFORM.save(path)
    assert contents(tmp_path) == {path: TRANSFORM.dumps()}


def test_pipes_and_open_descriptors_are_written_to(tmp_path, capfdbinary):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        TRANSFORM.save(pipe)
        assert reader.read() == TRANSFORM.dumps()
    TRANSFORM.save("/dev/stdout")
    assert capfdbinary.readouterr().out == TRANSFORM.dumps()
    with (tmp_path / "redirected").open("w+b") as file:
        TRANSFORM.save(f"/dev/fd/{file.fileno()}")
        assert file.read() == TRANSFORM.dumps()


def test_an_error_names_the_callers_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/transform'"):
        TRANSFORM.save(tmp_path / "absent" / "transform")
