"""Parakeet TDT's projected frames for any audio, computed as the librnnt command does."""

import numpy as np
import parakeet
from numpy.typing import NDArray

from librnnt.command.audio import Floats
from librnnt.command.recognizer import Recognizer


class Encoder:
    def __init__(self) -> None:
        self._recognizer = Recognizer(parakeet.MODEL)

    def at_once(self, samples: Floats) -> NDArray[np.float16]:
        return self._recognizer.frames(samples).astype(np.float16)

    def in_windows(self, samples: Floats) -> NDArray[np.float16]:
        return np.concatenate(list(self._recognizer.frames_in_windows([samples]))).astype(np.float16)
