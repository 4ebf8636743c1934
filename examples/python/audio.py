"""Reads an audio file as speech models want it: one channel at 16 kHz. Needs soundfile and soxr."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

SAMPLE_RATE = 16000
SUFFIXES = (".aif", ".aiff", ".flac", ".mp3", ".ogg", ".opus", ".wav")


def read_audio(path: Path) -> NDArray[np.float32]:
    return np.concatenate(list(read_blocks(path)))


def read_blocks(path: Path) -> Iterator[NDArray[np.float32]]:
    """Ten seconds at a time, so that a long recording is never in memory."""
    with _opened(path) as sound:
        resampler = soxr.ResampleStream(sound.samplerate, SAMPLE_RATE, 1)
        is_last = False
        while not is_last:
            channels = sound.read(10 * sound.samplerate, dtype="float32", always_2d=True)
            if not np.isfinite(channels).all():
                raise ValueError(f"{path} has samples that are not finite")
            is_last = len(channels) == 0
            yield resampler.resample_chunk(channels.mean(1), last=is_last)


def seconds_of(path: Path) -> float:
    with _opened(path) as sound:
        return float(sound.frames / sound.samplerate)


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile would seek after each read, which garbles the next moments of an MP3."""
        return False


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        # libsndfile would not say why a file cannot be opened.
        with path.open("rb") as file, _Sequential(file) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} cannot be read as audio: {error.error_string}") from None
