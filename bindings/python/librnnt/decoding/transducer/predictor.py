"""A transducer's predictor that is written in Python."""

import contextvars
import ctypes
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._inputs.arrays import Array, as_array, require_shape
from ..._native import declarations
from ..._native.interrupts import ask_model, interruptible
from ..._native.library import int32

__all__ = ["Predictor"]

_MOST_NUMBERS = 2**22

# Threads may share a model, and the library calls back on the thread that called it.
_errors: contextvars.ContextVar[list[BaseException]] = contextvars.ContextVar("errors")


class Predictor(Protocol):
    """The part of a transducer that reads the tokens so far, for a kind that TransducerDecoder cannot run.

    All that it remembers of a text is a row of numbers, its state, which the search copies and drops freely.

    >>> class NoRepeats:
    ...     state_size = 3
    ...
    ...     def advance(self, tokens, states):
    ...         counts = states + (tokens[:, None] == np.arange(3))
    ...         return -9 * counts, counts
    >>> vocabulary = librnnt.Vocabulary(["<blk>", "▁yes", "▁no"])
    >>> decoder = librnnt.TransducerDecoder(
    ...     {"output.weight": np.eye(3)}, vocabulary, activation="identity", predictor=NoRepeats()
    ... )
    >>> decoder.decode(np.array([[1.0, 5, 0], [1, 5, 4]])).text
    'yes no'
    """

    @property
    def state_size(self) -> int:
        """The numbers in a state."""

    def advance(self, tokens: NDArray[np.int32], states: NDArray[np.float32]) -> tuple[ArrayLike, ArrayLike]:
        """One step for each of N texts. tokens is (N,) and states is (N, state_size).

        Returns the outputs, (N, H), and the next states. The decoder applies the predictor's projection, if
        its weights hold one. An utterance begins with the token -1 and a state of zeros.
        """


class BoundPredictor:
    """A Predictor as the library calls it."""

    width = 0
    """H, which is known once the model is packed."""

    def __init__(self, predictor: Predictor) -> None:
        if not (hasattr(predictor, "advance") and hasattr(predictor, "state_size")):
            raise TypeError(
                f"predictor is a {type(predictor).__name__}; it must have the method advance and the "
                "attribute state_size (see librnnt.Predictor)"
            )
        self._predictor = predictor
        self._state_size = int32("predictor.state_size", predictor.state_size)
        if not 0 <= self._state_size <= _MOST_NUMBERS:
            raise ValueError(
                f"predictor.state_size is {self._state_size}; it must be in [0, {_MOST_NUMBERS}]"
            )
        self.callbacks = declarations.Predictor(
            state_bytes=4 * self._state_size, advance=declarations.PredictorAdvance(self._status)
        )

    def run(self, errors: list[BaseException], call: Callable[..., None], *arguments: Any) -> None:
        """Makes a call of the library, and raises the first of the `errors` that its callbacks caught."""
        outer = _errors.set(errors)
        try:
            with interruptible(errors):
                call(*arguments)
        finally:
            _errors.reset(outer)

    def _status(self, _context: int, *arguments: int) -> int:
        errors = _errors.get()
        try:
            if not errors:
                ask_model(self._advance, arguments)
        except BaseException as error:
            errors.append(error)
        return bool(errors)

    def _advance(self, count: int, tokens: int, states: int, next_states: int, outputs: int) -> None:
        # Copies, because the predictor may keep them and the library's memory is soon gone.
        given = (
            _view(tokens, np.int32, count).copy(),
            _view(states, np.float32, count, self._state_size).copy(),
        )
        predicted, after = self._predictor.advance(*given)
        _store("the predictor's output", predicted, "H", _view(outputs, np.float32, count, self.width))
        target = _view(next_states, np.float32, count, self._state_size)
        _store("the predictor's next state", after, "state_size", target)


def _view(address: int, dtype: type[np.generic], *shape: int) -> Array:
    memory = (ctypes.c_char * (4 * int(np.prod(shape)))).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


def _store(name: str, values: ArrayLike, axis: str, target: Array) -> None:
    array = as_array(name, values)
    require_shape(name, array, f"N, {axis}", {"N": len(target), axis: target.shape[1]})
    target[:] = array
