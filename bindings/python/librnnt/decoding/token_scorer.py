"""Hands hotwords and a Python language model to the decoder."""

import ctypes
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from ctypes import c_double, c_int64, c_void_p
from typing import Any, Protocol

import numpy as np

from .._inputs.arrays import integers, require_shape
from .._native import declarations
from .._native.interrupts import ask_model, interruptible
from .._native.library import function, unchecked


class LanguageModel(Protocol):
    """What a search needs of your own model of tokens. Any object with these methods will do.

    A state is a hashable value that sums up the tokens so far. Each distinct one is kept until the search
    ends. Scores are added as given, so include any weight. Two more members are optional. finish(state) gives
    the score of ending the text. max_score is an upper limit on the scores of advance, and lets the search
    skip most calls.

    >>> class NoTwos:
    ...     def start(self):
    ...         return None
    ...
    ...     def advance(self, state, token):
    ...         return None, -np.inf if token == 2 else 0.0
    >>> librnnt.ctc_beam_search(np.log([[0.1, 0.3, 0.6]]), language_model=NoTwos())[0].tokens
    [1]
    """

    def start(self) -> Hashable:
        """The state before any token."""

    def advance(self, state: Any, token: int) -> tuple[Hashable, float]:
        """The state after `token`, and its score."""


_create = function("rnnt_scorer_create")


class Scorer:
    """The library sees a model's state as its index in a list."""

    def __init__(
        self,
        hotwords: Sequence[Sequence[int]] | None,
        bonus: float | Sequence[float],
        model: LanguageModel | None,
    ) -> None:
        self.handle = c_void_p()
        self._destroy = unchecked("rnnt_scorer_destroy")
        if isinstance(hotwords, Mapping) and not any(isinstance(word, str) for word in hotwords):
            raise TypeError("hotwords must be a list of token sequences; their bonuses go in hotword_bonus")
        hotwords = [] if hotwords is None else list(hotwords)
        if any(isinstance(word, str) for word in hotwords):
            raise TypeError(
                "hotwords are sequences of token numbers here, such as [[3, 1, 20]], not text; "
                "librnnt.CtcDecoder takes hotwords as text"
            )
        if model is not None and not (hasattr(model, "start") and hasattr(model, "advance")):
            raise TypeError(
                f"language_model is a {type(model).__name__}; it must be an object with the methods start "
                "and advance (see librnnt.LanguageModel). "
                "librnnt.CtcDecoder takes n-gram models and their files"
            )
        self._states: list[Hashable] = []
        self._indices: dict[Hashable, int] = {}
        self.errors: list[BaseException] = []
        self._callbacks = None if model is None else _wrap(model, self._states, self._indices, self.errors)
        words = [integers("hotwords", word) for word in hotwords]
        for word in words:
            require_shape("each of hotwords", word, "tokens")
        tokens = np.concatenate([np.empty(0, np.int32), *words])
        offsets = np.cumsum([0, *map(len, words)], dtype=np.int64)
        bonuses = np.array(np.full(len(words), bonus) if np.ndim(bonus) == 0 else bonus, np.float64)
        require_shape("hotword_bonus", bonuses, "hotwords", {"hotwords": len(words)})
        callbacks = self._callbacks and ctypes.byref(self._callbacks)
        _create(
            tokens.ctypes,
            offsets.ctypes,
            bonuses.ctypes,
            len(words),
            callbacks,
            None,
            ctypes.byref(self.handle),
        )

    def __del__(self) -> None:
        self._destroy(self.handle)

    def run(self, call: Callable[..., None], *arguments: Any) -> None:
        """Makes a call of the library, and raises whatever the model raised during it."""
        with interruptible(None if self._callbacks is None else self.errors):
            call(*arguments)

    def forget_states(self) -> None:
        self._states.clear()
        self._indices.clear()


def _wrap(
    model: LanguageModel, states: list[Hashable], indices: dict[Hashable, int], errors: list[BaseException]
) -> declarations.LanguageModel:
    def index_of(state: Hashable) -> int:
        if indices.setdefault(state, len(states)) == len(states):
            states.append(state)
        return indices[state]

    index_at, score_at = c_int64.from_address, c_double.from_address

    def start(state: int) -> None:
        index_at(state).value = index_of(model.start())

    def advance(state: int, token: int, next_state: int, score: int) -> None:
        after, score_at(score).value = model.advance(states[index_at(state).value], token)
        index_at(next_state).value = index_of(after)

    def finish(state: int, score: int) -> None:
        score_at(score).value = model.finish(states[index_at(state).value]) if hasattr(model, "finish") else 0

    def guarded(callback: Callable[..., None]) -> Callable[..., int]:
        def status(_context: int, *arguments: Any) -> int:
            try:
                if not errors:
                    ask_model(callback, arguments)
            except BaseException as error:
                errors.append(error)
            return bool(errors)

        return status

    return declarations.LanguageModel(
        state_bytes=8,
        max_score=getattr(model, "max_score", math.inf),
        start=declarations.LanguageModelStart(guarded(start)),
        advance=declarations.LanguageModelAdvance(guarded(advance)),
        finish=declarations.LanguageModelFinish(guarded(finish)),
    )
