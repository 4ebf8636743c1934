"""Reads an audio file as speech models want it: one channel at 16 kHz. Needs soundfile and soxr."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

SAMPLE_RATE = 16000
SUFFIXES = (".aif", ".aiff", ".flac", ".mp3", ".ogg", ".opus", ".wav")


def read_audio(path: Path) -> NDArray[np.float32]:
    try:
        # libsndfile would not say why a file cannot be opened.
        with path.open("rb") as file:
            channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} cannot be read as audio: {error.error_string}") from None
    if not np.isfinite(channels).all():
        raise ValueError(f"{path} has samples that are not finite")
    return np.asarray(soxr.resample(channels.mean(1), rate, SAMPLE_RATE))
