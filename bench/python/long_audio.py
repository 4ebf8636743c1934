"""Joins utterances into a long recording, with pauses, noise, and stretches that hold no speech."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SAMPLE_RATE, FRAME = 16000, 1280
PAUSE_SECONDS, INTERLUDE_SECONDS, CONTROL_SECONDS = (0.2, 4), (5, 12), (5, 30)
SPEECH_SECONDS_PER_INTERLUDE = 12
# Levels are in decibels from that of speech. The pauses of a clean recording are zeros.
SPEECH_RMS, GAIN_DB, FAINT_DB = 0.05, (-6, 6), -35
BACKGROUND_DB = {"clean": -np.inf, "noisy": -12, "interludes": -50, "controls": -50}
STRETCHES = "zeros", "faint noise", "loud noise", "music"


class Piece(NamedTuple):
    kind: str
    """'speech', 'pause', or one of STRETCHES."""
    samples: Floats
    """Whole frames."""
    text: str = ""


def at_level(samples: Floats, decibels: float) -> Floats:
    return samples * np.float32(SPEECH_RMS * 10 ** (decibels / 20) / samples.std())


def noise(count: int, draw: Generator) -> Floats:
    """Of a colour between white and pink."""
    hertz = np.maximum(np.fft.rfftfreq(count, 1 / SAMPLE_RATE), 50)
    spectrum = np.fft.rfft(draw.normal(size=count)) * hertz ** -draw.uniform(0, 0.5)
    return np.fft.irfft(spectrum, count).astype(np.float32)


def silence(seconds: float) -> Floats:
    return np.zeros(FRAME * int(np.ceil(seconds * SAMPLE_RATE / FRAME)), np.float32)


def pause(draw: Generator) -> Piece:
    return Piece("pause", silence(np.exp(draw.uniform(*np.log(PAUSE_SECONDS)))))


def stretch(kind: str, seconds: float, music: Sequence[Floats], draw: Generator) -> Piece:
    samples = silence(seconds)
    if kind == "music":
        track = music[int(draw.integers(len(music)))]
        samples = track[draw.integers(len(track) - len(samples)) :][: len(samples)]
    elif kind != "zeros":
        samples = noise(len(samples), draw)
    decibels = draw.uniform(*GAIN_DB) + (FAINT_DB if kind == "faint noise" else 0)
    return Piece(kind, at_level(samples, decibels) if samples.any() else samples)


def arrange(
    condition: str,
    seconds: float,
    speech: Iterator[tuple[str, Floats]],
    music: Sequence[Floats],
    draw: Generator,
) -> list[Piece]:
    """Pieces that last at least `seconds`. In controls, only the stretches count towards that."""
    kinds = itertools.cycle(draw.permutation(STRETCHES).tolist())
    counted = STRETCHES if condition == "controls" else (*STRETCHES, "speech", "pause")
    pieces = [pause(draw)]
    for text, samples in speech:
        spoken = np.pad(at_level(samples, draw.uniform(*GAIN_DB)), (0, -len(samples) % FRAME))
        pieces += Piece("speech", spoken, text), pause(draw)
        interlude_is_due = draw.uniform(0, SPEECH_SECONDS_PER_INTERLUDE) < len(samples) / SAMPLE_RATE
        if condition == "controls" or (condition == "interludes" and interlude_is_due):
            lengths = CONTROL_SECONDS if condition == "controls" else INTERLUDE_SECONDS
            pieces += stretch(next(kinds), draw.uniform(*lengths), music, draw), pause(draw)
        if sum(len(piece.samples) for piece in pieces if piece.kind in counted) >= seconds * SAMPLE_RATE:
            return pieces
    raise ValueError("a voice has too little speech; ask for fewer minutes, or add voices")


def mix(condition: str, pieces: Sequence[Piece], draw: Generator) -> Floats:
    """The background stops for the stretches, so that zeros are zeros."""
    samples = np.concatenate([piece.samples for piece in pieces])
    has_background = np.repeat([p.kind not in STRETCHES for p in pieces], [len(p.samples) for p in pieces])
    samples[has_background] += at_level(noise(len(samples), draw), BACKGROUND_DB[condition])[has_background]
    return samples
