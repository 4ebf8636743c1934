"""What the decoders of CTC models and of transducers share: their scorer, their margins and their calls."""

import abc
import copy
import functools
from collections.abc import Callable, Iterable
from ctypes import byref, c_int32, c_void_p
from typing import Any, ClassVar, TypeVar

from numpy.typing import ArrayLike

from .._inputs.arrays import Array, describe_rows
from .._inputs.frames import batches, one_utterance
from .._native.declarations import Options, Search, Shape
from .._native.handles import Handle
from .._native.library import int32
from ..text.ngram import NgramModel
from ..text.vocabulary import Vocabulary
from .results import Transcript, destroy_transcripts, read_transcripts
from .scorer import CallScorer, Hotwords, Model, TextScorer
from .stream import TextStream
from .token_scorer import LanguageModel
from .tokens import _describe_search

_Self = TypeVar("_Self", bound="TextDecoder")


def usual_word_bonus(model: Model, with_ngrams: float) -> float:
    has_ngrams = model is not None and not hasattr(model, "advance")
    return with_ngrams if has_ngrams else 0.0


class TextDecoder(abc.ABC):
    _INPUT: ClassVar[str]
    """What messages call the frames."""
    _WIDTH: ClassVar[str]
    """And their last axis."""

    _search: Search
    _scorer: TextScorer

    @property
    def vocabulary(self) -> Vocabulary:
        return self._scorer.vocabulary

    @property
    def model(self) -> NgramModel | LanguageModel | None:
        return self._scorer.model

    @property
    def model_weight(self) -> float:
        return self._scorer.weights.model_weight

    @property
    def word_bonus(self) -> float:
        return self._scorer.weights.word_bonus

    def replace(
        self: _Self,
        *,
        beam_width: int | None = None,
        model_weight: float | None = None,
        word_bonus: float | None = None,
        unknown_word_score: float | None = None,
        unknown_byte_score: float | None = None,
        closed: bool | None = None,
        within_sentence: bool | None = None,
        class_margin: float | None = None,
        score_margin: float | None = None,
        max_classes: int | None = None,
    ) -> _Self:
        """A decoder with these options changed. It shares the model's index, so this is quick."""
        twin, search = copy.copy(self), self._search
        twin._search = _describe_search(
            search.beam_width if beam_width is None else beam_width,
            1,
            search.max_classes if max_classes is None else max_classes,
            search.class_margin if class_margin is None else class_margin,
            search.score_margin if score_margin is None else score_margin,
        )
        twin._scorer = self._scorer.with_weights(
            model_weight=model_weight,
            word_bonus=word_bonus,
            unknown_word_score=unknown_word_score,
            unknown_byte_score=unknown_byte_score,
            closed=closed,
            within_sentence=within_sentence,
        )
        return twin

    @abc.abstractmethod
    def _check(self, rows: Array) -> None:
        """Raises if the last axis does not fit the model."""

    @abc.abstractmethod
    def _call(
        self,
        rows: int,
        lengths: Any,
        scorer: CallScorer,
        search: Search,
        shape: Shape,
        options: Options,
        found: c_void_p,
    ) -> None:
        """The library's search of a batch."""

    @abc.abstractmethod
    def _open(self, scorer: CallScorer, search: Search, options: Options, stream: Handle) -> None:
        """Makes the library's stream."""

    def _run(self, scorer: CallScorer, call: Callable[..., None], *arguments: Any) -> None:
        scorer.run(call, *arguments)

    def _search_for(self, beam_width: int | None, nbest: int) -> Search:
        usual = self._search
        if beam_width is None and nbest == 1:
            return usual
        width = max(usual.beam_width, int32("nbest", nbest)) if beam_width is None else beam_width
        return _describe_search(width, nbest, usual.max_classes, usual.class_margin, usual.score_margin)

    def _decode(
        self, frames: ArrayLike, search: Search, hotwords: Hotwords, weight: float, options: Options
    ) -> list[Transcript]:
        rows, shape = one_utterance(self._INPUT, frames)
        self._check(rows)
        scorer = self._scorer.for_call(hotwords, weight)
        found, length = c_void_p(), c_int32(min(len(rows), 2**31 - 1))
        try:
            self._call(rows.ctypes.data, byref(length), scorer, search, shape, options, found)
            return read_transcripts(found, 0, self._INPUT)
        finally:
            destroy_transcripts(found)

    def _decode_batch(
        self,
        frames: ArrayLike | Iterable[ArrayLike],
        input_lengths: ArrayLike | None,
        search: Search,
        hotwords: Hotwords,
        weight: float,
        options: Options,
    ) -> list[list[Transcript]]:
        scorer = self._scorer.for_call(hotwords, weight)
        if scorer.callbacks is not None:
            # With a model in Python, threads would only queue for the interpreter.
            options = Options(num_threads=1)
        texts = {}
        for rows, lengths, places in batches(self._INPUT, frames, input_lengths, self._WIDTH):
            self._check(rows)
            found = c_void_p()
            try:
                self._call(
                    rows.ctypes.data, lengths.ctypes, scorer, search, describe_rows(rows), options, found
                )
                for utterance, place in enumerate(places):
                    name = f"{self._INPUT}[{place}]"
                    texts[place] = read_transcripts(found, utterance, name)
            finally:
                destroy_transcripts(found)
        return [texts[place] for place in range(len(texts))]

    def _stream(self, search: Search, hotwords: Hotwords, weight: float, options: Options) -> TextStream:
        scorer = self._scorer.for_call(hotwords, weight)
        run, handle = functools.partial(self._run, scorer), Handle("rnnt_text_stream_destroy")
        run(self._open, scorer, search, options, handle)
        return TextStream(handle, scorer, self._check, run)
