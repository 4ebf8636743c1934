"""Owns the library's handles, and passes it lists of strings."""

import itertools
from collections.abc import Sequence
from ctypes import c_void_p

import numpy as np
from numpy.typing import NDArray

from .library import unchecked


class Handle(c_void_p):
    """Null until a call fills it in. It is destroyed with its last reference."""

    def __init__(self, destructor: str) -> None:
        super().__init__()
        self._destroy = unchecked(destructor)  # At exit, globals may be gone before __del__ runs.

    def __del__(self) -> None:
        self._destroy(self)


def to_bytes(text: str) -> bytes:
    """Tokens that hold part of a character keep its bytes as surrogates, as file names do."""
    return text.encode(errors="surrogateescape")


def pack_strings(strings: Sequence[str]) -> tuple[bytes, NDArray[np.int64]]:
    """Their bytes and offsets, which are a list of strings in rnnt_text.h."""
    joined = "".join(strings)
    sizes = map(len, strings if joined.isascii() else map(to_bytes, strings))
    return to_bytes(joined), np.fromiter(itertools.chain([0], sizes), np.int64, len(strings) + 1).cumsum()
