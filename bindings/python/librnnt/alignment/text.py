"""Times for a text as people type it, which may not quite match its audio."""

from collections.abc import Iterable
from ctypes import byref
from typing import Any

from numpy.typing import ArrayLike

from .._inputs.arrays import describe_rows, floats, plain_tensor, require_shape
from .._native import declarations
from .._native.declarations import Options
from .._native.library import function
from ..decoding.aligned_text import AlignedSegment, aligned
from ..decoding.ctc import check_scores
from ..text.vocabulary import Vocabulary

_align = function("rnnt_ctc_align_text")


def align_text(
    scores: ArrayLike,
    segments: str | Iterable[str],
    vocabulary: Vocabulary,
    *,
    filler_penalty: float = declarations.RNNT_FILLER_PENALTY,
    skip_penalty: float = declarations.RNNT_SKIP_PENALTY,
    skippable: bool | Iterable[bool] = True,
) -> list[AlignedSegment]:
    """Finds each segment of a text, such as its sentences, in a CTC model's scores for one recording.

    scores is (T, V): logits, log-probabilities or probabilities. A single string is one segment. The
    recording may hold other speech between any two words, and may lack some segments. Speakers' names and
    notes need not be spoken. A number or an abbreviation, such as "1984", matches any speech.

    >>> vocabulary = librnnt.Vocabulary(["<blk>", "▁yes", "▁no"])
    >>> scores = 9 * np.eye(3)[[0, 1, 0, 0, 2]]
    >>> [(found.start, found.end) for found in librnnt.align_text(scores, ["Yes.", "No!"], vocabulary)]
    [(1, 2), (4, 5)]

    Options:
        filler_penalty: The cost of each frame of speech that belongs to no segment. Higher finds segments in
            worse audio, and in the wrong audio.
        skip_penalty: The cost of calling a segment unspoken, for each of its letters.
        skippable: Whether segments may be unspoken: one answer for all, or one for each.
    """
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(f"vocabulary is a {type(vocabulary).__name__}; it must be a librnnt.Vocabulary")
    rows = floats("scores", plain_tensor(scores))
    require_shape("scores", rows, "T, V")
    check_scores(rows, vocabulary)

    def run(*text: Any) -> None:
        _align(rows.ctypes, *text[:-1], byref(describe_rows(rows[None])), byref(Options()), text[-1])

    return aligned(run, len(rows), segments, vocabulary, filler_penalty, skip_penalty, skippable)
