"""CTC decoding: greedy search, prefix beam search, and the same search as frames arrive."""

import threading
from collections.abc import Callable, Sequence
from ctypes import byref, c_void_p
from typing import Any, NoReturn, TypedDict

from numpy.typing import ArrayLike

from .._inputs.arrays import Array, describe_options, describe_rows, floats, integers, require_shape
from .._inputs.batching import UNPADDED, takes_one_or_many
from .._inputs.diagnostics import warn_unless_batch_is_normalised, warn_unless_normalised
from .._inputs.options import DEFAULT_FALSE, documented, scores_may_be_named_log_probs, takes_log_probs
from .._native.declarations import RNNT_PART_ACOUSTIC, Search
from .._native.interrupts import interruptible
from .._native.library import Outcome, function, int32, unchecked
from .hypotheses import Hypotheses, Hypothesis, ResultArrays
from .token_scorer import LanguageModel, Scorer

__all__ = ["CtcStream", "Hypotheses", "Hypothesis", "SearchOptions", "ctc_beam_search", "ctc_greedy_search"]

_greedy_search = function("rnnt_ctc_greedy_search")
_beam_search = function("rnnt_ctc_beam_search")
_create_stream = function("rnnt_ctc_stream_create")
_feed_stream = function("rnnt_ctc_stream_feed")
_finish_stream = function("rnnt_ctc_stream_finish")
_read_stream = function("rnnt_ctc_stream_read")
_reset_stream = function("rnnt_ctc_stream_reset")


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
    """For each utterance, the text of its best path. Arguments and results are as in ctc_beam_search."""
    log_probs = takes_log_probs(log_probs, "normalize", normalize)
    rows, lengths = _checked_batch(scores, input_lengths)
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
    if log_probs:
        warn_unless_batch_is_normalised(rows, lengths, "normalize=True")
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

    scores is (B, T, V): log-probabilities, or with log_probs=False, logits. One utterance, (T, V), gives its
    texts alone.
    """
    log_probs = takes_log_probs(log_probs, "normalize", normalize)
    rows, lengths = _checked_batch(scores, input_lengths)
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
    if log_probs:
        warn_unless_batch_is_normalised(rows, lengths, "normalize=True")
    return [results.hypotheses(utterance) for utterance in range(batch)]


@documented
class CtcStream:
    """ctc_beam_search for one utterance whose frames arrive in chunks. Any chunking gives the same result.

    Call feed() for each chunk, best() at any time, and finish() at the end; reset() begins another utterance.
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
        log_probs = takes_log_probs(log_probs, "normalize", normalize)
        self._handle = c_void_p()
        # At exit, globals may be gone before __del__ runs.
        self._destroy = unchecked("rnnt_ctc_stream_destroy")
        self._busy = threading.Lock()
        self._nbest = nbest
        self._checks_next_chunk = log_probs
        search = _describe_search(beam_width, nbest, max_classes, class_margin, score_margin)
        self._scorer = Scorer(hotwords, hotword_bonus, language_model)
        options = describe_options(int32("classes", classes), blank, log_probs, num_threads=1)
        self._scorer.run(
            _create_stream, classes, self._scorer.handle, byref(search), byref(options), byref(self._handle)
        )

    def __del__(self) -> None:
        if hasattr(self, "_destroy"):  # A bad option stops __init__ before there is a handle.
            self._destroy(self._handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a CtcStream cannot be copied or pickled")

    def _call(self, call: Callable[..., None], *arguments: Any) -> None:
        """Runs a C function on the stream, which must not be in two calls at once."""
        # Waiting would hang if the second call came from the first one's language model.
        if not self._busy.acquire(blocking=False):
            raise RuntimeError(
                "this CtcStream is already in a call, from another thread or from its language model"
            )
        try:
            if call is _reset_stream:
                # Under the lock, so that no search needs the states, and before the reset adds a new one.
                self._scorer.forget_states()
            if call is _read_stream:  # This call is quick, and asks no language model.
                call(self._handle, *arguments)
            else:
                self._scorer.run(call, self._handle, *arguments)
        finally:
            self._busy.release()

    def feed(self, log_probs: ArrayLike) -> None:
        """Takes the next frames, (T, V). They are logits if the stream was made with log_probs=False."""
        rows = floats("log_probs", log_probs)
        require_shape("log_probs", rows, "T, V")
        batch_of_one = rows[None]
        self._call(_feed_stream, rows.ctypes, byref(describe_rows(batch_of_one)))
        if self._checks_next_chunk and len(rows):
            self._checks_next_chunk = False
            warn_unless_normalised(rows, "normalize=True to CtcStream")

    def best(self) -> Hypotheses:
        """The best texts so far."""
        # A first read, with a capacity of 0, tells how many tokens there are.
        summary = ResultArrays(1, self._nbest, max_tokens=0)
        self._call(_read_stream, 0, None, None, *summary.summary_pointers())
        longest = int(summary.lengths.max())
        results = ResultArrays(1, self._nbest, max_tokens=longest)
        self._call(_read_stream, longest, *results.text_pointers(), *results.summary_pointers())
        return results.hypotheses(0)

    def finish(self) -> Hypotheses:
        """Ends the utterance, and returns its texts."""
        self._call(_finish_stream)
        return self.best()

    def reset(self) -> None:
        """Begins a new utterance."""
        self._call(_reset_stream)
