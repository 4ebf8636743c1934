"""Reads a folder of WAV files and their transcripts, for train.py."""

import re
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transcripts import find

ALPHABET = "_ 'abcdefghijklmnopqrstuvwxyz"  # the first is the blank
BANDS = 40


@dataclass
class Recording:
    name: str
    text: str
    features: Tensor  # (frames, BANDS), a frame each 10 ms


def log_mel(path: Path) -> Tensor:
    try:
        with wave.open(str(path)) as file:
            if file.getsampwidth() != 2:
                raise wave.Error(f"it has {8 * file.getsampwidth()}-bit samples")
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(
                -1, file.getnchannels()
            )
            rate = file.getframerate()
    except (wave.Error, EOFError) as error:
        raise ValueError(f"{path} is not a 16-bit PCM WAV file: {error}") from None
    size = rate // 32
    audio = torch.from_numpy(np.pad(samples.mean(1) / 2**15, size)).float()
    power = (
        torch.stft(audio, size, rate // 100, window=torch.hann_window(size), return_complex=True).abs() ** 2
    )
    mels = torch.log1p(torch.linspace(0, rate / 2, len(power)) / 700)
    triangles = (1 - (mels[:, None] / mels[-1] * (BANDS + 1) - torch.arange(1, BANDS + 1)).abs()).relu()
    bands = (power.T @ triangles + 1e-6).log()
    return (bands - bands.mean(0)) / (bands.std() + 1e-3)


def load(folder: Path, transcripts: Path | None, longest_seconds: float = 8) -> list[Recording]:
    recordings, skipped = [], 0
    for path, name, text in find(folder, transcripts, [".wav"]):
        text = " ".join(re.sub(r'[-.,;:!?"]', " ", text.lower().replace("\u2019", "'")).split())
        features = log_mel(path) if text and set(text) <= set(ALPHABET[1:]) else None
        if features is None or len(features) > 100 * longest_seconds:
            skipped += 1
        else:
            recordings.append(Recording(name, text, features))
    why = f"skipped {skipped} that have no transcript, characters beyond a to z, or over {longest_seconds} s"
    if len(recordings) < 2:
        raise ValueError(f"{folder} has {len(recordings)} usable recordings ({why}); see --transcripts")
    print(f"{len(recordings)} recordings; {why}")
    return recordings
