"""CTC decoding: greedy search, prefix beam search, and the same search as frames arrive."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Mapping, Sequence
from ctypes import c_double, c_int32, c_int64, c_void_p
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, describe_options, describe_rows, floats, integers, require_shape
from ._library import Outcome, Sized, function, int32, library
from ._scorer import LanguageModel, Scorer

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    score: float
    """The sum of the three parts below, which are natural logarithms."""
    frames: list[int]
    """Where each token begins, on the best path that survived."""
    acoustic_score: float
    language_model_score: float = 0.0
    hotword_score: float = 0.0


class Hypotheses(list[Hypothesis]):
    """An utterance's texts, best first. If there are none, `outcome` says why."""

    outcome = Outcome.OK


class SearchOptions(TypedDict, total=False):
    hotwords: Sequence[Sequence[int]] | None
    """Token sequences to favour, wherever they occur."""
    hotword_bonus: float | Sequence[float]
    """For each token of a hotword: one value, or one for each hotword. The default is 1."""
    language_model: LanguageModel | None
    max_classes: int
    """If positive, only so many of a frame's best classes make new hypotheses."""
    class_margin: float
    """If positive, only classes within this of the frame's best do."""
    score_margin: float
    """If positive, hypotheses this far below the best are dropped."""


class _Search(Sized):
    _fields_ = (
        *((name, c_int32) for name in ("beam_width", "nbest", "max_classes")),
        *((name, c_double) for name in ("class_margin", "score_margin")),
    )


def _prepare(beam_width: int, nbest: int, options: SearchOptions) -> tuple[_Search, Scorer]:
    known = SearchOptions.__annotations__
    if unknown := options.keys() - known:
        raise TypeError(f"the search has no option {min(unknown)!r}; it has {', '.join(known)}")
    # Checked here as well, because arrays are sized by nbest before the library sees it.
    if not 1 <= int32("nbest", nbest) <= int32("beam_width", beam_width) <= 65536:
        raise ValueError(
            f"nbest is {nbest} and beam_width is {beam_width}; 1 <= nbest <= beam_width <= 65536 must hold"
        )
    search = _Search(
        beam_width=beam_width,
        nbest=nbest,
        max_classes=int32("max_classes", options.get("max_classes", 0)),
        class_margin=options.get("class_margin", 0),
        score_margin=options.get("score_margin", 0),
    )
    hotwords = options.get("hotwords")
    if isinstance(hotwords, Mapping):
        raise TypeError("hotwords must be a list of token sequences; their bonuses go in hotword_bonus")
    bonus, model = options.get("hotword_bonus", 1.0), options.get("language_model")
    return search, Scorer(() if hotwords is None else hotwords, bonus, model)


class _Results:
    """The arrays that a search fills, in the order of its arguments."""

    def __init__(self, batch: int, nbest: int, max_tokens: int) -> None:
        self.tokens, self.frames = np.empty((2, batch, nbest, max_tokens), np.int32)
        self.lengths = np.empty((batch, nbest), np.int32)
        self.scores = np.empty((batch, nbest))
        self.parts = np.empty((batch, nbest, 3))
        self.counts, self.outcomes = np.empty((2, batch), np.int32)

    def pointers(self) -> list[int]:
        return [array.ctypes.data for array in vars(self).values()]

    def hypotheses(self, b: int) -> Hypotheses:
        found = Hypotheses(
            Hypothesis(
                self.tokens[b, n, :length].tolist(),
                float(self.scores[b, n]),
                self.frames[b, n, :length].tolist(),
                *self.parts[b, n].tolist(),
            )
            for n, length in enumerate(self.lengths[b, : self.counts[b]])
        )
        found.outcome = Outcome(self.outcomes[b])
        return found


def _batch(log_probs: ArrayLike, input_lengths: ArrayLike) -> tuple[Array, Array]:
    rows, lengths = floats("log_probs", log_probs), integers("input_lengths", input_lengths)
    require_shape("log_probs", rows, "B, T, V")
    require_shape("input_lengths", lengths, "B", {"B": len(rows)})
    return rows, lengths


_greedy_search = function("rnnt_ctc_greedy_search", *[c_void_p] * 9)
_beam_search = function("rnnt_ctc_beam_search", *[c_void_p] * 13)
_create = function("rnnt_ctc_stream_create", c_int64, *[c_void_p] * 4)
_feed = function("rnnt_ctc_stream_feed", *[c_void_p] * 3)
_finish = function("rnnt_ctc_stream_finish", c_void_p)
_read = function("rnnt_ctc_stream_read", c_void_p, c_int64, *[c_void_p] * 7)
_reset = function("rnnt_ctc_stream_reset", c_void_p)


def ctc_greedy_search(
    log_probs: ArrayLike,
    input_lengths: ArrayLike,
    *,
    blank: int = 0,
    normalize: bool = False,
    num_threads: int = 0,
) -> list[Hypotheses]:
    """For each utterance, the text of its best path. Arguments and results are as in ctc_beam_search."""
    rows, lengths = _batch(log_probs, input_lengths)
    results = _Results(len(rows), 1, rows.shape[1])
    structs = describe_rows(rows), describe_options(rows.shape[2], blank, not normalize, num_threads)
    _greedy_search(
        rows.ctypes,
        lengths.ctypes,
        *results.pointers()[:4],
        results.outcomes.ctypes,
        *map(ctypes.byref, structs),
    )
    results.counts[:] = results.outcomes == Outcome.OK
    results.parts[..., 0], results.parts[..., 1:] = results.scores, 0
    return [results.hypotheses(b) for b in range(len(rows))]


def ctc_beam_search(
    log_probs: ArrayLike,
    input_lengths: ArrayLike,
    *,
    blank: int = 0,
    beam_width: int = 25,
    nbest: int = 1,
    normalize: bool = False,
    num_threads: int = 0,
    **options: Unpack[SearchOptions],
) -> list[Hypotheses]:
    """For each utterance of log_probs (B, T, V), up to nbest texts. With normalize, pass raw logits."""
    rows, lengths = _batch(log_probs, input_lengths)
    search, scorer = _prepare(beam_width, nbest, options)
    results = _Results(len(rows), nbest, rows.shape[1])
    # Threads would only queue for the interpreter.
    threads = num_threads if options.get("language_model") is None else 1
    structs = search, describe_rows(rows), describe_options(rows.shape[2], blank, not normalize, threads)
    scorer.run(
        _beam_search,
        rows.ctypes,
        lengths.ctypes,
        scorer.handle,
        *results.pointers(),
        *map(ctypes.byref, structs),
    )
    return [results.hypotheses(b) for b in range(len(rows))]


class CtcStream:
    """ctc_beam_search for one utterance whose frames arrive in chunks. Any chunking gives the same result."""

    def __init__(
        self,
        classes: int,
        *,
        blank: int = 0,
        beam_width: int = 25,
        nbest: int = 1,
        normalize: bool = False,
        **options: Unpack[SearchOptions],
    ) -> None:
        self._handle = c_void_p()
        self._destroy = library.rnnt_ctc_stream_destroy
        self._busy = threading.Lock()
        self._nbest = nbest
        search, self._scorer = _prepare(beam_width, nbest, options)
        structs = search, describe_options(int32("classes", classes), blank, not normalize, 1), self._handle
        self._scorer.run(_create, classes, self._scorer.handle, *map(ctypes.byref, structs))

    def __del__(self) -> None:
        self._destroy(self._handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a CtcStream cannot be copied or pickled")

    def _call(self, call: Any, *arguments: Any) -> None:
        if not self._busy.acquire(blocking=False):
            raise RuntimeError(
                "this CtcStream is already in a call, from another thread or from its language model"
            )
        try:
            if call is _reset:
                self._scorer.forget_states()
            self._scorer.run(call, self._handle, *arguments)
        finally:
            self._busy.release()

    def feed(self, log_probs: ArrayLike) -> None:
        """Takes the next frames, (T, V)."""
        rows = floats("log_probs", log_probs)
        require_shape("log_probs", rows, "T, V")
        self._call(_feed, rows.ctypes, ctypes.byref(describe_rows(rows[None])))

    def best(self) -> Hypotheses:
        """The best texts so far."""
        sizes = _Results(1, self._nbest, 0)
        self._call(_read, 0, None, None, *sizes.pointers()[2:])
        longest = int(sizes.lengths.max())
        results = _Results(1, self._nbest, longest)
        self._call(_read, longest, *results.pointers())
        return results.hypotheses(0)

    def finish(self) -> Hypotheses:
        """Ends the utterance, and returns its texts."""
        self._call(_finish)
        return self.best()

    def reset(self) -> None:
        """Begins a new utterance."""
        self._call(_reset)
