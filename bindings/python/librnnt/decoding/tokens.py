"""CTC decoding: greedy search, prefix beam search, and the same search as frames arrive."""

from collections.abc import Callable, Sequence
from ctypes import byref, c_void_p
from typing import Any, NoReturn, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import Array, describe_options, describe_rows, floats, integers, require_shape
from .._inputs.batching import UNPADDED, takes_one_or_many
from .._inputs.options import DEFAULT_FALSE, documented, scores_may_be_named_log_probs, stated_log_probs
from .._inputs.scores import (
    are_normalised,
    are_probabilities,
    as_told_or_found,
    logarithms,
    padding_of,
    with_silence,
)
from .._native.declarations import RNNT_PART_ACOUSTIC, Search
from .._native.interrupts import interruptible
from .._native.library import Outcome, function, int32, unchecked
from .._native.one_call import OneCallAtATime
from .hypotheses import Hypotheses, Hypothesis, ResultArrays
from .token_scorer import LanguageModel, Scorer

__all__ = ["CtcStream", "Hypotheses", "Hypothesis", "SearchOptions", "ctc_beam_search", "ctc_greedy_search"]

_greedy_search = function("rnnt_ctc_greedy_search")
_beam_search = function("rnnt_ctc_beam_search")
_create_stream = function("rnnt_ctc_stream_create")
_feed_stream = function("rnnt_ctc_stream_feed")
_finish_stream = function("rnnt_ctc_stream_finish")
_read_stream = function("rnnt_ctc_stream_read")


class SearchOptions(TypedDict, total=False):
    """For annotating a dict of options that goes to both ctc_beam_search and CtcStream."""

    hotwords: Sequence[Sequence[int]] | None
    hotword_bonus: float | Sequence[float]
    language_model: LanguageModel | None
    max_classes: int
    class_margin: float
    score_margin: float


def _describe_search(
    beam_width: int, nbest: int, max_classes: int, class_margin: float, score_margin: float
) -> Search:
    # Checked here as well, because arrays are sized by nbest before the library sees it.
    if not 1 <= int32("nbest", nbest) <= int32("beam_width", beam_width) <= 65536:
        raise ValueError(
            f"nbest is {nbest} and beam_width is {beam_width}; 1 <= nbest <= beam_width <= 65536 must hold"
        )
    return Search(
        beam_width=beam_width,
        nbest=nbest,
        max_classes=int32("max_classes", max_classes),
        class_margin=class_margin,
        score_margin=score_margin,
    )


def _checked_batch(scores: ArrayLike, input_lengths: ArrayLike) -> tuple[Array, Array]:
    rows = floats("scores", scores)
    lengths = integers("input_lengths", input_lengths)
    require_shape("scores", rows, "B, T, V")
    require_shape("input_lengths", lengths, "B", {"B": len(rows)})
    return rows, lengths


@documented
@scores_may_be_named_log_probs
@takes_one_or_many(3)
def ctc_greedy_search(
    scores: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    *,
    blank: int = 0,
    log_probs: bool | None = None,
    normalize: bool = DEFAULT_FALSE,
    num_threads: int = 0,
) -> list[Hypotheses]:
    """For each utterance, the text of its best path. Arguments and results are as in ctc_beam_search.

    >>> librnnt.ctc_greedy_search(9 * np.eye(4)[[1, 1, 0, 1, 3]])[0].tokens
    [1, 1, 3]
    """
    rows, lengths = _checked_batch(scores, input_lengths)
    rows, log_probs = as_told_or_found(rows, lengths, stated_log_probs(log_probs, normalize), blank)
    batch, frames, classes = rows.shape
    results = ResultArrays(batch, nbest=1, max_tokens=frames)
    with interruptible():
        _greedy_search(
            rows.ctypes,
            lengths.ctypes,
            *results.text_pointers(),
            results.lengths.ctypes,
            results.scores.ctypes,
            results.outcomes.ctypes,
            byref(describe_rows(rows)),
            byref(describe_options(classes, blank, log_probs, num_threads)),
        )
    # Greedy search writes no count and no parts: it finds one text unless it fails, with an acoustic score.
    results.counts[:] = results.outcomes == Outcome.OK
    results.score_parts.fill(0)
    results.score_parts[..., RNNT_PART_ACOUSTIC] = results.scores
    return [results.hypotheses(utterance) for utterance in range(batch)]


@documented
@scores_may_be_named_log_probs
@takes_one_or_many(3)
def ctc_beam_search(
    scores: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    *,
    blank: int = 0,
    beam_width: int = 25,
    nbest: int = 1,
    log_probs: bool | None = None,
    normalize: bool = DEFAULT_FALSE,
    hotwords: Sequence[Sequence[int]] | None = None,
    hotword_bonus: float | Sequence[float] = 1.0,
    language_model: LanguageModel | None = None,
    max_classes: int = 0,
    class_margin: float = 0.0,
    score_margin: float = 0.0,
    num_threads: int = 0,
) -> list[Hypotheses]:
    """For each utterance, up to nbest texts.

    scores is (B, T, V): log-probabilities, logits or probabilities. One utterance, (T, V), gives its texts
    alone.

    >>> found = librnnt.ctc_beam_search(np.log([[0.6, 0.4], [0.6, 0.4]]), nbest=2)
    >>> [(hypothesis.tokens, round(hypothesis.score, 2)) for hypothesis in found]
    [([1], -0.45), ([], -1.02)]
    """
    rows, lengths = _checked_batch(scores, input_lengths)
    rows, log_probs = as_told_or_found(rows, lengths, stated_log_probs(log_probs, normalize), blank)
    batch, frames, classes = rows.shape
    search = _describe_search(beam_width, nbest, max_classes, class_margin, score_margin)
    scorer = Scorer(hotwords, hotword_bonus, language_model)
    results = ResultArrays(batch, nbest, max_tokens=frames)
    # With a model in Python, threads would only queue for the interpreter.
    threads = num_threads if language_model is None else 1
    scorer.run(
        _beam_search,
        rows.ctypes,
        lengths.ctypes,
        scorer.handle,
        *results.text_pointers(),
        *results.summary_pointers(),
        byref(search),
        byref(describe_rows(rows)),
        byref(describe_options(classes, blank, log_probs, threads)),
    )
    return [results.hypotheses(utterance) for utterance in range(batch)]


@documented
class CtcStream:
    """ctc_beam_search for one utterance whose frames arrive in chunks. Any chunking gives the same result.

    Call feed() for each chunk, best() at any time, and finish() at the end; reset() begins another utterance.

    >>> stream = librnnt.CtcStream(classes=4)
    >>> stream.feed(9 * np.eye(4)[[1, 0, 3]])
    >>> stream.feed(9 * np.eye(4)[[3, 0, 2]])
    >>> stream.finish()[0].tokens
    [1, 3, 2]
    """

    def __init__(
        self,
        classes: int,
        *,
        blank: int = 0,
        beam_width: int = 25,
        nbest: int = 1,
        log_probs: bool | None = None,
        normalize: bool = DEFAULT_FALSE,
        hotwords: Sequence[Sequence[int]] | None = None,
        hotword_bonus: float | Sequence[float] = 1.0,
        language_model: LanguageModel | None = None,
        max_classes: int = 0,
        class_margin: float = 0.0,
        score_margin: float = 0.0,
    ) -> None:
        self._log_probs = stated_log_probs(log_probs, normalize)
        self._handle = c_void_p()
        # At exit, globals may be gone before __del__ runs.
        self._destroy = unchecked("rnnt_ctc_stream_destroy")
        self._alone = OneCallAtATime()
        self._nbest = nbest
        self._takes_logarithms: bool | None = None if self._log_probs is None else False
        self._frames = 0  # fed before their kind was known
        self._search = _describe_search(beam_width, nbest, max_classes, class_margin, score_margin)
        self._scorer = Scorer(hotwords, hotword_bonus, language_model)
        self._classes, self._blank = int32("classes", classes), blank
        self._open(self._log_probs is not False)

    def _open(self, log_probs: bool) -> None:
        options, old, new = (
            describe_options(self._classes, self._blank, log_probs, 1),
            self._handle,
            c_void_p(),
        )
        settings = self._scorer.handle, byref(self._search), byref(options)
        self._scorer.run(_create_stream, self._classes, *settings, byref(new))
        self._handle = new
        self._destroy(old)

    def __del__(self) -> None:
        if hasattr(self, "_destroy"):  # A bad option stops __init__ before there is a handle.
            self._destroy(self._handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a CtcStream cannot be copied or pickled")

    def _run(self, call: Callable[..., None], *arguments: Any) -> None:
        self._scorer.run(call, self._handle, *arguments)

    def _feed(self, rows: Array) -> None:
        is_padding = padding_of(rows) & (self._log_probs is None)
        if self._takes_logarithms is None:
            # Only the first frame of speech, so that the chunks do not matter.
            first = rows[~is_padding][:1]
            self._takes_logarithms = are_probabilities(first) if len(first) else None
            if len(first) and not self._takes_logarithms and not are_normalised(first):
                self._open(log_probs=False)
                leading = np.zeros((self._frames, rows.shape[1]))
                self._feed_rows(with_silence(leading, padding_of(leading), self._blank))
            self._frames += len(rows)
        rows = logarithms(rows) if self._takes_logarithms else rows
        self._feed_rows(with_silence(rows, is_padding, self._blank))

    def _feed_rows(self, rows: Array) -> None:
        self._run(_feed_stream, rows.ctypes, byref(describe_rows(rows[None])))

    def _read(self) -> Hypotheses:
        # A first read, with a capacity of 0, tells how many tokens there are.
        summary = ResultArrays(1, self._nbest, max_tokens=0)
        _read_stream(self._handle, 0, None, None, *summary.summary_pointers())
        longest = int(summary.lengths.max())
        results = ResultArrays(1, self._nbest, max_tokens=longest)
        _read_stream(self._handle, longest, *results.text_pointers(), *results.summary_pointers())
        return results.hypotheses(0)

    def _finish(self) -> Hypotheses:
        self._run(_finish_stream)
        self._takes_logarithms = bool(self._takes_logarithms)
        return self._read()

    def _reset(self) -> None:
        self._scorer.forget_states()
        self._frames = 0
        self._takes_logarithms = None if self._log_probs is None else False
        self._open(self._log_probs is not False)

    def feed(self, log_probs: ArrayLike) -> None:
        """Takes the next frames, (T, V). An utterance's first frame shows what kind of scores it has."""
        rows = floats("log_probs", log_probs)
        require_shape("log_probs", rows, "T, V")
        self._alone.run(self._feed, rows)

    def best(self) -> Hypotheses:
        """The best texts so far."""
        return self._alone.run(self._read)

    def finish(self) -> Hypotheses:
        """Ends the utterance, and returns its texts."""
        return self._alone.run(self._finish)

    def reset(self) -> None:
        """Begins a new utterance."""
        self._alone.run(self._reset)
