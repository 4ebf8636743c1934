"""What a search adds to the acoustic score: a language model, a lexicon and hotwords."""

import copy
import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import byref
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._inputs.diagnostics import naming, warn
from .._native.declarations import TextScoring
from .._native.handles import Handle, pack_strings, to_bytes
from .._native.interrupts import interruptible
from .._native.library import function
from ..text.ngram import NgramModel, _get_words
from ..text.spelling import Case, case_of, in_case, letter_pairs
from ..text.vocabulary import Vocabulary
from .token_scorer import LanguageModel, Scorer

Hotwords = str | Iterable[str] | Mapping[str, float] | None
Model = NgramModel | LanguageModel | str | os.PathLike[str] | None
Lexicon = Iterable[str] | str | os.PathLike[str] | None

_HYPHENS_AS_SPACES = str.maketrans("-\u2010\u2011", "   ")

_with_cases = function("rnnt_vocabulary_with_cases")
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
        self.lexicon = _read_lexicon(lexicon)
        self.weights = weights
        case = _case_to_search_in(vocabulary, self.model) if isinstance(self.model, NgramModel) else None
        self._in_model_case = vocabulary if case is None else vocabulary._in_case(case)
        self._cased = Handle("rnnt_vocabulary_destroy")
        letters, other = letter_pairs(), None if case is None else self._in_model_case._handle
        _with_cases(vocabulary._handle, letters.ctypes, len(letters), other, byref(self._cased))
        self._known = None if self.lexicon is None else to_bytes(self._normalize_lexicon(self.lexicon))
        self._plain = self._index()
        self._last: tuple[object, CallScorer] = None, self._plain
        if isinstance(self.model, NgramModel) and not _separates_words(vocabulary):
            warn(
                "no token of the vocabulary separates words, so the n-gram model takes each text as one "
                "word; if its words are the tokens, as Chinese characters may be, give the vocabulary "
                'style="words"'
            )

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

    def _normalize_lexicon(self, words: tuple[str, ...]) -> str:
        if isinstance(self.model, NgramModel):
            # Words must stay as the model spells them.
            return in_case(" ".join(words), self._in_model_case.case)
        # A word in one case matches in either, and a vocabulary may lack some capitals.
        return self.vocabulary.normalize(" ".join(word.lower() if word.isupper() else word for word in words))

    def _normalize(self, typed: str) -> str:
        text = self.vocabulary.normalize(typed)
        # Small letters in place of capitals that the vocabulary lacks must not look like a choice of case.
        return self.vocabulary.normalize(typed.lower()) if typed.isupper() and not text.isupper() else text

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
            self._cased,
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
        for phrase in phrases:
            if not isinstance(phrase, str):
                raise TypeError(
                    f"a hotword is {phrase!r:.60}; they must be strings, or a dict from strings to weights"
                )
        texts = list(map(self._normalize, phrases))
        if self.vocabulary._fewest_tokens("-") is None:
            texts = [text.translate(_HYPHENS_AS_SPACES) for text in texts]
        content, offsets = pack_strings(texts)
        each = np.full(len(phrases), weights, np.float64)
        left_out = np.zeros(len(phrases), np.int32)
        handle = Handle("rnnt_text_scorer_destroy")
        _derive(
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


def _separates_words(vocabulary: Vocabulary) -> bool:
    # Twice, since a space at either end of a text is dropped.
    return " " in vocabulary.decode(np.tile(np.arange(len(vocabulary)), 2))


def _read_lexicon(lexicon: Lexicon) -> tuple[str, ...] | None:
    if lexicon is None:
        return None
    if isinstance(lexicon, (str, os.PathLike)):
        with naming(Path(lexicon)):
            lines = Path(lexicon).read_text(encoding="utf-8-sig").split("\n")
        # The first field, so that a lexicon with spellings or counts will do.
        lexicon = [line.split()[0] for line in lines if line.strip()]
    words = tuple(lexicon)
    if not any(map(str.strip, words)):
        raise ValueError("lexicon has no words; pass None for no lexicon")
    return words


def _case_to_search_in(vocabulary: Vocabulary, model: NgramModel) -> Case | None:
    """The n-gram model's case; None if the vocabulary already has it."""
    sample = [word for word in _some_words(model) if word[:1] not in "<["]
    case = case_of(sample)
    if case is None and vocabulary.case == "upper" and any(map(str.islower, sample)):
        case = "lower"  # A model with both cases still has most of its words in small letters.
    return None if case == vocabulary.case else case


def _some_words(model: NgramModel) -> list[str]:
    """About 2000 words, evenly spread. As strings, all of them would take more memory than the decoder."""
    content = np.empty(model._info.word_bytes, np.uint8)
    _get_words(model._handle, content.ctypes, len(content))
    ends = np.flatnonzero(content == ord("\n"))
    places = range(1, len(ends), len(ends) // 2000 + 1)
    return [content[ends[i - 1] + 1 : ends[i]].tobytes().decode(errors="replace") for i in places]


def _warn_of_unspellable(phrases: tuple[str, ...]) -> None:
    more = f" and {len(phrases) - 20} more" if len(phrases) > 20 else ""
    named = ", ".join(map(repr, phrases[:20]))
    warn(f"the vocabulary cannot spell these hotwords, which are left out: {named}{more}")
