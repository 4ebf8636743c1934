"""Parakeet TDT's projected frames for any audio, computed as examples/python/transcribe.py does."""

import sys
from pathlib import Path

import numpy as np
import parakeet
import torch
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).parents[2] / "examples" / "python"))
from recognizers import Floats, Parakeet, frames_in_chunks


class Encoder:
    def __init__(self) -> None:
        self._recognizer = Parakeet(parakeet.MODEL, "cpu")
        weights = parakeet.download_weights(("encoder_projector.",))
        self._projection = weights["encoder_projector.weight"], weights["encoder_projector.bias"]

    def at_once(self, samples: Floats) -> NDArray[np.float16]:
        return self._project(self._recognizer.frames(samples))

    def in_windows(self, samples: Floats) -> NDArray[np.float16]:
        return self._project(np.concatenate(list(frames_in_chunks(self._recognizer, samples))))

    def _project(self, frames: Floats) -> NDArray[np.float16]:
        return torch.nn.functional.linear(torch.from_numpy(frames), *self._projection).half().numpy()
