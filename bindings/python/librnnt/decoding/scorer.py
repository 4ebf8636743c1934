"""What a search adds to the acoustic score: a language model, a lexicon and hotwords."""

import copy
import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import byref
from typing import Any, NamedTuple

import numpy as np

from .._inputs.diagnostics import warn
from .._native.declarations import RNNT_UNLISTED_ARE_UNKNOWN, TextScoring
from .._native.handles import Handle, pack_strings, to_bytes
from .._native.interrupts import interruptible
from .._native.library import function
from ..text.lexicon import Lexicon, read_lexicon
from ..text.ngram import NgramModel
from ..text.vocabulary import Vocabulary
from .token_scorer import LanguageModel, Scorer

Hotwords = str | Iterable[str] | Mapping[str, float] | None
Model = NgramModel | LanguageModel | str | os.PathLike[str] | None

_create = function("rnnt_text_scorer_create")
_derive = function("rnnt_text_scorer_derive")


@dataclasses.dataclass(frozen=True)
class Weights:
    """The fields of rnnt_text_scoring."""

    model_weight: float
    word_bonus: float
    unknown_word_score: float
    unknown_byte_score: float
    closed: bool
    within_sentence: bool
    unlisted_words: int = RNNT_UNLISTED_ARE_UNKNOWN

    def describe(self) -> TextScoring:
        return TextScoring(**vars(self))


class CallScorer(NamedTuple):
    """The scorer of one call or stream."""

    handle: Handle
    callbacks: Scorer | None = None
    unspellable: tuple[str, ...] = ()

    def run(self, call: Callable[..., None], *arguments: Any) -> None:
        """Makes a call that Ctrl-C can end, and raises whatever a model in Python raised during it."""
        if self.callbacks is not None:
            self.callbacks.run(call, *arguments)
        else:
            with interruptible():
                call(*arguments)


class TextScorer:
    """Indexes the known words once, and derives the scorer of each call from that. Threads may share one."""

    def __init__(self, vocabulary: Vocabulary, model: Model, lexicon: Lexicon, weights: Weights) -> None:
        require_vocabulary(vocabulary)
        self.vocabulary = vocabulary
        self.model = NgramModel.load(model) if isinstance(model, (str, os.PathLike)) else model
        self.lexicon = read_lexicon(lexicon, vocabulary)
        self.weights = weights
        self._known = None if self.lexicon is None else to_bytes(" ".join(self.lexicon))
        self._plain = self._index()
        self._last: tuple[object, CallScorer] = None, self._plain

    def __reduce__(self) -> tuple[Any, ...]:
        return TextScorer, (self.vocabulary, self.model, self.lexicon, self.weights)

    def __copy__(self) -> "TextScorer":
        twin = object.__new__(TextScorer)
        vars(twin).update(vars(self))
        return twin

    def with_weights(self, **changes: Any) -> "TextScorer":
        """Shares the index. None keeps a value."""
        twin = copy.copy(self)
        given = {name: value for name, value in changes.items() if value is not None}
        twin.weights = dataclasses.replace(self.weights, **given)
        twin._plain = twin._derive(self._plain, (), ())
        twin._last = None, twin._plain
        return twin

    def for_call(self, hotwords: Hotwords, weight: float) -> CallScorer:
        has_callbacks = self._plain.callbacks is not None
        if hotwords is None and not has_callbacks:
            return self._plain
        phrases = () if hotwords is None else (hotwords,) if isinstance(hotwords, str) else tuple(hotwords)
        weights = tuple(hotwords.values()) if isinstance(hotwords, Mapping) else float(weight)
        if has_callbacks:
            # Each call has its own list of the model's states, which is freed with it.
            scorer = self._derive(self._index(), phrases, weights)
        else:
            key, scorer = self._last
            if key != (phrases, weights):
                scorer = self._derive(self._plain, phrases, weights)
                self._last = (phrases, weights), scorer
        if scorer.unspellable:
            _warn_of_unspellable(scorer.unspellable)
        return scorer

    def _index(self) -> CallScorer:
        ngrams, callbacks = None, None
        if isinstance(self.model, NgramModel):
            ngrams = self.model._handle
        elif self.model is not None:
            if not (hasattr(self.model, "start") and hasattr(self.model, "advance")):
                raise TypeError(
                    f"model is a {type(self.model).__name__}; it must be an NgramModel, the path of one, "
                    "or an object with the methods start and advance (see librnnt.LanguageModel)"
                )
            callbacks = Scorer(None, 0.0, self.model)
        scorer = CallScorer(Handle("rnnt_text_scorer_destroy"), callbacks)
        scorer.run(
            _create,
            self.vocabulary._handle,
            ngrams,
            self._known,
            len(self._known or b""),
            callbacks and callbacks.handle,
            byref(self.weights.describe()),
            byref(scorer.handle),
        )
        return scorer

    def _derive(
        self, base: CallScorer, phrases: tuple[str, ...], weights: float | tuple[float, ...]
    ) -> CallScorer:
        try:
            content, offsets = pack_strings(phrases)
        except TypeError:
            odd = next(phrase for phrase in phrases if not isinstance(phrase, str))
            raise TypeError(
                f"a hotword is {odd!r:.60}; they must be strings, or a dict from strings to weights"
            ) from None
        each = np.full(len(phrases), weights, np.float64)
        left_out = np.zeros(len(phrases), np.int32)
        handle = Handle("rnnt_text_scorer_destroy")
        base.run(
            _derive,
            base.handle,
            content,
            offsets.ctypes,
            each.ctypes,
            len(phrases),
            byref(self.weights.describe()),
            left_out.ctypes,
            byref(handle),
        )
        # Empty hotwords, as from a file's blank lines, are dropped without a warning.
        unspellable = tuple(phrases[i] for i in np.flatnonzero(left_out) if phrases[i].strip())
        return CallScorer(handle, base.callbacks, unspellable)


def require_vocabulary(vocabulary: object) -> None:
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(
            f"vocabulary is a {type(vocabulary).__name__}; make one with "
            "librnnt.Vocabulary(tokens, blank) or librnnt.Vocabulary.load(path)"
        )


def _warn_of_unspellable(phrases: tuple[str, ...]) -> None:
    more = f" and {len(phrases) - 20} more" if len(phrases) > 20 else ""
    named = ", ".join(map(repr, phrases[:20]))
    warn(f"the vocabulary cannot spell these hotwords, which are left out: {named}{more}")
