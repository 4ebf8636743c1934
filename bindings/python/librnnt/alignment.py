"""Forced alignment: the best path of a known transcript."""

import ctypes
from collections.abc import Sequence
from ctypes import c_size_t, c_void_p
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import (
    Array,
    as_array,
    describe_options,
    describe_rows,
    fit_labels,
    floats,
    integers,
    packed_offsets,
    require_shape,
    transcripts,
)
from ._forgiving import UNPADDED, takes_one_or_many, warn_unless_batch_is_normalised, warn_unless_normalised
from ._interrupts import interruptible
from ._library import choice, function
from ._options import (
    DEFAULT_FALSE,
    Lattice,
    documented,
    scores_may_be_named_log_probs,
    takes_log_probs,
)
from ._structs import Options, Shape


@dataclass(frozen=True)
class CtcAlignment:
    """Padding and failed utterances hold -1 in the integers, and 0 in frame_scores and confidences."""

    paths: Array
    """(B, T): the class of each frame, blanks included."""
    scores: Array
    """(B,): the log-probability of each path."""
    spans: Array
    """(B, U, 2): the first frame of each label, and the frame after its last."""
    confidences: Array
    """(B, U): each label's mean probability over its span."""
    frame_scores: Array
    """(B, T): the log-probability of each frame's class."""
    outcomes: Array


@dataclass(frozen=True)
class TransducerAlignment:
    frames: Array
    """(B, U): the frame at which each label is emitted, or -1."""
    scores: Array
    outcomes: Array


def _align(name: str, arrays: Sequence[Array | None], shape: Shape, options: Options) -> None:
    structs = ctypes.byref(shape), ctypes.byref(options)
    size = c_size_t()
    function(f"{name}_workspace_size", *[c_void_p] * 3)(*structs, ctypes.byref(size))
    workspace = np.empty(size.value, np.uint8)
    pointers = [None if array is None else array.ctypes.data for array in (*arrays, workspace)]
    with interruptible():
        function(name, *[c_void_p] * len(pointers), c_size_t, c_void_p, c_void_p)(*pointers, size, *structs)


@documented
@scores_may_be_named_log_probs
@takes_one_or_many(3)
def ctc_align(
    scores: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int = 0,
    log_probs: bool | None = None,
    normalize: bool = DEFAULT_FALSE,
    num_threads: int = 0,
) -> CtcAlignment:
    """The best CTC path through scores (B, T, V): log-probabilities, or with log_probs=False, logits."""
    log_probs = takes_log_probs(log_probs, "normalize", normalize)
    rows = floats("scores", scores)
    require_shape("scores", rows, "B, T, V")
    batch, frames, classes = rows.shape
    given = transcripts(batch, labels, input_lengths, label_lengths)
    width = given[0].shape[1]
    found = CtcAlignment(
        paths=np.empty((batch, frames), np.int32),
        scores=np.empty(batch),
        spans=np.empty((batch, width, 2), np.int32),
        confidences=np.empty((batch, width)),
        frame_scores=np.empty((batch, frames)),
        outcomes=np.empty(batch, np.int32),
    )
    results = found.paths, found.frame_scores, found.spans, found.confidences, found.scores, found.outcomes
    options = describe_options(classes, blank, log_probs, num_threads)
    _align("rnnt_ctc_align", (rows, *given, None, *results), describe_rows(rows, width), options)
    if log_probs:
        warn_unless_batch_is_normalised(rows, given[1], "normalize=True", stacklevel=4)
    return found


@documented
@takes_one_or_many(4)
def rnnt_align(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int = 0,
    log_probs: bool = False,
    num_threads: int = 0,
    label_windows: ArrayLike | None = None,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
) -> TransducerAlignment:
    """The best transducer path. The arguments are those of rnnt_loss."""
    rows = floats("logits", logits, strided=np.ndim(logits) != 2)
    if rows.ndim == 2:
        given = transcripts(len(as_array("labels", labels)), labels, input_lengths, label_lengths)
        offsets = packed_offsets(input_lengths, label_lengths)
        shape = describe_rows(rows[None], given[0].shape[1])
        shape.batch, shape.total_rows = len(given[0]), len(rows)
    else:
        require_shape("logits", rows, "B, T, U + 1, V")
        if rows.shape[2] == 0:
            raise ValueError(f"logits has shape {rows.shape}, but needs at least one row a frame")
        given = transcripts(len(rows), fit_labels(labels, rows.shape[2] - 1), input_lengths, label_lengths)
        offsets = None
        shape = describe_rows(rows, rows.shape[2] - 1)
    batch, width = given[0].shape
    windows = None if label_windows is None else integers("label_windows", label_windows)
    if windows is not None:
        require_shape("label_windows", windows, "B, U, 2", {"B": batch, "U": width, "2": 2})
    found = TransducerAlignment(
        np.empty((batch, width), np.int32), np.empty(batch), np.empty(batch, np.int32)
    )
    options = describe_options(shape.classes, blank, log_probs, num_threads)
    options.lattice, options.delay_penalty = choice("lattice", lattice, get_args(Lattice)), delay_penalty
    arrays = rows, *given, None, offsets, None, windows, found.frames, found.scores, found.outcomes
    _align("rnnt_transducer_align", arrays, shape, options)
    if log_probs and offsets is not None:
        warn_unless_normalised(rows[: offsets[-1]], "log_probs=False", stacklevel=3)
    elif log_probs:
        warn_unless_batch_is_normalised(rows[:, :, 0], given[1], "log_probs=False", stacklevel=3)
    return found
