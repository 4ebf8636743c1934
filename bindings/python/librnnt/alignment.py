"""Forced alignment: the best path of a known transcript."""

import ctypes
from collections.abc import Sequence
from ctypes import c_size_t, c_void_p
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, describe_options, describe_rows, fit_labels, floats, require_shape, transcripts
from ._library import Options, Shape, choice, function
from ._options import Lattice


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
    function(f"{name}_size", *[c_void_p] * 3)(*structs, ctypes.byref(size))
    workspace = np.empty(size.value, np.uint8)
    pointers = [None if array is None else array.ctypes.data for array in (*arrays, workspace)]
    function(name, *[c_void_p] * len(pointers), c_size_t, c_void_p, c_void_p)(*pointers, size, *structs)


def ctc_align(
    log_probs: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int = 0,
    normalize: bool = False,
    num_threads: int = 0,
) -> CtcAlignment:
    """The best CTC path through log_probs (B, T, V). With normalize, they may be raw logits."""
    rows = floats("log_probs", log_probs)
    require_shape("log_probs", rows, "B, T, V")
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
    options = describe_options(classes, blank, not normalize, num_threads)
    _align("rnnt_ctc_align", (rows, *given, None, *results), describe_rows(rows, width), options)
    return found


def rnnt_align(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int = 0,
    log_probs: bool = False,
    lattice: Lattice = "regular",
    num_threads: int = 0,
) -> TransducerAlignment:
    """The best transducer path through logits (B, T, U + 1, V)."""
    rows = floats("logits", logits)
    require_shape("logits", rows, "B, T, U + 1, V")
    batch, width = len(rows), rows.shape[2] - 1
    if width < 0:
        raise ValueError(f"logits has shape {rows.shape}, but needs at least one row a frame")
    given = transcripts(batch, fit_labels(labels, width), input_lengths, label_lengths)
    found = TransducerAlignment(
        np.empty((batch, width), np.int32), np.empty(batch), np.empty(batch, np.int32)
    )
    options = describe_options(rows.shape[3], blank, log_probs, num_threads)
    options.lattice = choice("lattice", lattice, get_args(Lattice))
    arrays = rows, *given, None, None, None, None, found.frames, found.scores, found.outcomes
    _align("rnnt_transducer_align", arrays, describe_rows(rows, width), options)
    return found
