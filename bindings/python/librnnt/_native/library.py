"""Loads librnnt, and turns its statuses into exceptions."""

import ctypes
import enum
import functools
import operator
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import declarations

_FILE_NAME = {"win32": "librnnt.dll", "darwin": "librnnt.1.dylib"}.get(sys.platform, "librnnt.so.1")
PATH = Path(os.environ.get("RNNT_LIBRARY") or Path(__file__).parents[1] / _FILE_NAME)
library = ctypes.CDLL(str(PATH))

DTYPES = {
    "float32": declarations.RNNT_FLOAT32,
    "float64": declarations.RNNT_FLOAT64,
    "float16": declarations.RNNT_FLOAT16,
    "bfloat16": declarations.RNNT_BFLOAT16,
}
_EXCEPTIONS: dict[int, type[Exception]] = {
    declarations.RNNT_INVALID_ARGUMENT: ValueError,
    declarations.RNNT_BUFFER_TOO_SMALL: ValueError,
    declarations.RNNT_UNSUPPORTED: ValueError,
    declarations.RNNT_OUT_OF_MEMORY: MemoryError,
}


class Outcome(enum.IntEnum):
    """What became of one utterance.

    >>> loss = librnnt.ctc_loss(np.zeros((1, 1, 3)), [[1, 2]])  # Two labels, but one frame.
    >>> librnnt.Outcome(loss.outcomes[0]).name
    'NO_PATH'
    """

    OK = declarations.RNNT_OUTCOME_OK
    NO_PATH = declarations.RNNT_OUTCOME_NO_PATH
    NOT_FINITE = declarations.RNNT_OUTCOME_NOT_FINITE
    BAD_INPUT = declarations.RNNT_OUTCOME_BAD_INPUT


@functools.cache
def unchecked(name: str) -> Callable[..., Any]:
    """A C function, with the types that its header gives it."""
    call = library[name]
    call.restype, *call.argtypes = declarations.FUNCTIONS[name]
    return call


_last_error = unchecked("rnnt_last_error")


def function(name: str) -> Callable[..., None]:
    """A C function that returns a status, as one that raises."""
    call = unchecked(name)

    def checked(*arguments: Any) -> None:
        try:
            status = call(*arguments)
        except ctypes.ArgumentError as error:
            # ctypes wraps whatever is raised as it converts an argument, even Ctrl-C.
            if "KeyboardInterrupt" in str(error):
                raise KeyboardInterrupt from None
            raise
        if status:
            raise _EXCEPTIONS.get(status, RuntimeError)(_last_error().decode(errors="replace"))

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


def choice(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {'|'.join(choices)}")
    return value


def constant(group: str, name: str) -> int:
    """RNNT_ACTIVATION_TANH, for "activation" and "tanh"."""
    return int(getattr(declarations, f"RNNT_{group.upper()}_{name.upper()}"))


@dataclass(frozen=True)
class Capabilities:
    """What capabilities() returns.

    >>> has_cuda = librnnt.capabilities().cuda_version > 0
    """

    kernels: str
    threads: int
    cuda_version: int
    """As 1000 * major + 10 * minor; 0 in a build without CUDA."""
    gpu_count: int


def capabilities() -> Capabilities:
    """What this build and machine offer. Counting GPUs starts the CUDA driver, so do not fork after it.

    >>> librnnt.capabilities().threads >= 1
    True
    """
    options, found = declarations.Options(loc=declarations.RNNT_GPU), declarations.Capabilities()
    function("rnnt_get_capabilities")(ctypes.byref(options), ctypes.byref(found))
    return Capabilities(found.kernels_name.decode(), found.threads, found.cuda_version, found.gpu_count)


def version() -> str:
    number = unchecked("rnnt_version")()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"
