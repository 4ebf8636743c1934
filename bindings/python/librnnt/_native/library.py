"""Loads librnnt, and turns its statuses into exceptions."""

import ctypes
import enum
import operator
import os
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .structs import CapabilityInfo, Options

_FILE_NAME = {"win32": "librnnt.dll", "darwin": "librnnt.1.dylib"}.get(sys.platform, "librnnt.so.1")
PATH = Path(os.environ.get("RNNT_LIBRARY") or Path(__file__).parents[1] / _FILE_NAME)
library = ctypes.CDLL(str(PATH))
library.rnnt_last_error.restype = c_char_p

DTYPES = ("float32", "float64", "float16", "bfloat16")
_EXCEPTIONS: dict[int, type[Exception]] = {1: ValueError, 2: ValueError, 3: ValueError, 6: MemoryError}


class Outcome(enum.IntEnum):
    """What became of one utterance."""

    OK = 0
    NO_PATH = 1
    NOT_FINITE = 2
    BAD_INPUT = 3


def function(name: str, *argument_types: Any) -> Callable[..., None]:
    """A C function that returns a status, as one that raises."""
    call = library[name]
    call.argtypes = argument_types

    def checked(*arguments: Any) -> None:
        if status := call(*arguments):
            raise _EXCEPTIONS.get(status, RuntimeError)(library.rnnt_last_error().decode(errors="replace"))

    return checked


def int32(name: str, value: Any) -> int:
    """ctypes would wrap a large value without a word."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not -(2**31) <= number < 2**31:
        raise ValueError(f"{name} is {number}, which does not fit 32 bits")
    return number


def choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {'|'.join(choices)}")
    return choices.index(value)


@dataclass(frozen=True)
class Capabilities:
    kernels: str
    threads: int
    cuda_version: int
    """As 1000 * major + 10 * minor; 0 in a build without CUDA."""
    gpu_count: int


def capabilities() -> Capabilities:
    """What this build and machine offer. Counting GPUs starts the CUDA driver, so do not fork after it."""
    found = CapabilityInfo()
    function("rnnt_get_capabilities", c_void_p, c_void_p)(ctypes.byref(Options(loc=1)), ctypes.byref(found))
    return Capabilities(found.kernels_name.decode(), found.threads, found.cuda_version, found.gpu_count)


def version() -> str:
    number = library.rnnt_version()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"
