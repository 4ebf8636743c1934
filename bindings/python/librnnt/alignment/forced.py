"""Forced alignment: the best path of a known transcript."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import c_size_t
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import (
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
from .._inputs.batching import UNPADDED, takes_any_tensors, takes_one_or_many
from .._inputs.diagnostics import warn
from .._inputs.lattices import read_durations, set_lattice
from .._inputs.options import (
    DEFAULT_FALSE,
    Activation,
    Lattice,
    documented,
    scores_may_be_named_log_probs,
    stated_log_probs,
)
from .._inputs.scores import are_normalised, as_told_or_found
from .._native.declarations import Joiner, Options, Shape, Sized
from .._native.interrupts import interruptible
from .._native.library import DTYPES, choice, constant, function


@dataclass(frozen=True)
class CtcAlignment:
    """What ctc_align returns.

    For padding, and for an utterance whose outcome is not OK, paths and spans hold -1, and frame_scores and
    confidences 0.

    >>> found = librnnt.ctc_align(9 * np.eye(4)[[0, 1, 1, 0, 3]], [1, 3])
    >>> print(found.paths, found.confidences.round(2))
    [0 1 1 0 3] [1. 1.]
    """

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
    """What rnnt_align and joint_rnnt_align return.

    >>> logits = np.zeros((1, 3, 2, 2))
    >>> logits[0, 1, 0, 1] = 2
    >>> found = librnnt.rnnt_align(logits, [[1]])
    >>> print(found.frames, found.confidences.round(2))
    [[1]] [[0.88]]
    """

    frames: Array
    """(B, U): the frame at which each label is emitted, or -1."""
    scores: Array
    """(B,): the log-probability of each path."""
    outcomes: Array
    # Not fields, so that the constructor and dataclasses.astuple() keep three values.
    durations = cast("Array | None", None)
    """(B, U): the frames that each label lasts, or -1. In TDT that may be 0; otherwise it is 1."""
    confidences = cast("Array | None", None)
    """(B, U): the probability of each label in the cell where it is emitted, or 0."""
    full_rows = cast("Array | None", None)
    """(B,), from joint_rnnt_align: the cells whose logits were all computed."""


def _empty_alignment(batch: int, width: int) -> TransducerAlignment:
    found = TransducerAlignment(
        np.empty((batch, width), np.int32), np.empty(batch), np.empty(batch, np.int32)
    )
    vars(found).update(durations=np.empty_like(found.frames), confidences=np.empty((batch, width)))
    return found


def _describe_lattice(classes: int, log_probs: bool, arguments: Mapping[str, Any]) -> Options:
    """`arguments` are those of either transducer's function."""
    durations, big_blanks = read_durations(arguments["durations"], arguments["big_blank_durations"])
    options = describe_options(
        classes - len(durations), arguments["blank"], log_probs, arguments["num_threads"]
    )
    set_lattice(options, arguments["lattice"], durations, big_blanks)
    options.delay_penalty, options.sigma = arguments["delay_penalty"], arguments["sigma"]
    return options


def _windows(label_windows: ArrayLike | None, labels: Array) -> Array | None:
    if label_windows is None:
        return None
    windows = integers("label_windows", label_windows)
    require_shape("label_windows", windows, "B, U, 2", {"B": len(labels), "U": labels.shape[1], "2": 2})
    return windows


def _align(name: str, arrays: Sequence[Array | None], *given: Sized) -> None:
    """`given` are the structs that end the call."""
    structs = [ctypes.byref(struct) for struct in given]
    size = c_size_t()
    function(name.removesuffix("_labels") + "_workspace_size")(*structs, ctypes.byref(size))
    workspace = np.empty(size.value, np.uint8)
    pointers = [None if array is None else array.ctypes.data for array in (*arrays, workspace)]
    with interruptible():
        function(name)(*pointers, size, *structs)


@documented
@scores_may_be_named_log_probs
@takes_any_tensors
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
    """The best CTC path through scores (B, T, V): log-probabilities, logits or probabilities.

    >>> logits = 9 * np.eye(4)[[0, 1, 1, 0, 3]]
    >>> librnnt.ctc_align(logits, labels=[1, 3]).spans.tolist()
    [[1, 3], [4, 5]]
    """
    rows = floats("scores", scores)
    require_shape("scores", rows, "B, T, V")
    batch, frames, classes = rows.shape
    given = transcripts(batch, labels, input_lengths, label_lengths)
    rows, log_probs = as_told_or_found(rows, given[1], stated_log_probs(log_probs, normalize), blank)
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
    return found


@documented
@takes_any_tensors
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
    durations: Sequence[int] | None = None,
    big_blank_durations: Sequence[int] | None = None,
    sigma: float = 0.0,
) -> TransducerAlignment:
    """The best transducer path. The arguments are those of rnnt_loss, tdt_loss or multiblank_rnnt_loss.

    >>> logits = np.zeros((1, 4, 3, 5))
    >>> logits[0, 1, 0, 2] = logits[0, 3, 1, 4] = 9  # Class 2 on frame 1, then class 4 on frame 3.
    >>> librnnt.rnnt_align(logits, [[2, 4]]).frames.tolist()
    [[1, 3]]
    """
    rows = floats("logits", logits, strided=np.ndim(logits) != 2)
    if rows.ndim == 2:
        given = transcripts(len(as_array("labels", labels)), labels, input_lengths, label_lengths)
        offsets = packed_offsets(len(rows), input_lengths, label_lengths)
        shape = describe_rows(rows[None], given[0].shape[1])
        shape.batch, shape.total_rows = len(given[0]), len(rows)
    else:
        require_shape("logits", rows, "B, T, U + 1, V")
        if rows.shape[2] == 0:
            raise ValueError(f"logits has shape {rows.shape}, but needs at least one row a frame")
        given = transcripts(len(rows), fit_labels(labels, rows.shape[2] - 1), input_lengths, label_lengths)
        offsets = None
        shape = describe_rows(rows, rows.shape[2] - 1)
    options = _describe_lattice(shape.classes, log_probs, locals())
    found, windows = _empty_alignment(*given[0].shape), _windows(label_windows, given[0])
    results = found.frames, found.durations, found.confidences, found.scores, found.outcomes
    _align(
        "rnnt_transducer_align_labels", (rows, *given, None, offsets, None, windows, *results), shape, options
    )
    if log_probs and len(given[1]):
        first_rows = rows if offsets is not None else rows[given[1].argmax(), : max(0, given[1].max()), 0]
        if not are_normalised(first_rows[:, : shape.classes - len(() if durations is None else durations)]):
            warn(
                "the scores are taken as log-probabilities, but do not sum to 1. "
                "If they are logits, pass log_probs=False."
            )
    return found


@documented
@takes_any_tensors
@takes_one_or_many(3)
def joint_rnnt_align(
    encoder: ArrayLike,
    predictor: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int = 0,
    activation: Activation = "tanh",
    durations: Sequence[int] | None = None,
    big_blank_durations: Sequence[int] | None = None,
    sigma: float = 0.0,
    lattice: Lattice = "regular",
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
    num_threads: int = 0,
) -> TransducerAlignment:
    """rnnt_align of activation(encoder[:, :, None] + predictor[:, None]) @ weight.T + bias, never stored.

    encoder is (B, T, D), predictor (B, U + 1, D) and weight (V, D). Mixed types are widened.

    >>> encoder, predictor = 9 * np.eye(3)[None, [0, 1, 0, 2]], np.zeros((1, 3, 3))
    >>> librnnt.joint_rnnt_align(encoder, predictor, np.eye(3), None, [[1, 2]]).frames.tolist()
    [[1, 3]]
    """
    named = {"encoder": encoder, "predictor": predictor, "weight": weight, "bias": bias}
    inputs = {name: floats(name, array, strided=False) for name, array in named.items() if array is not None}
    dtype = np.result_type(*inputs.values())
    inputs = {name: array.astype(dtype, copy=False) for name, array in inputs.items()}
    require_shape("encoder", inputs["encoder"], "B, T, D")
    batch, frames, width = inputs["encoder"].shape
    require_shape("predictor", inputs["predictor"], "B, U + 1, D", {"B": batch, "D": width})
    require_shape("weight", inputs["weight"], "V, D", {"D": width})
    classes, most_labels = len(inputs["weight"]), inputs["predictor"].shape[1] - 1
    if bias is not None:
        require_shape("bias", inputs["bias"], "V", {"V": classes})
    if most_labels < 0:
        raise ValueError(f"predictor has shape {inputs['predictor'].shape}, but needs a row for the start")
    given = transcripts(batch, fit_labels(labels, most_labels), input_lengths, label_lengths)

    options = _describe_lattice(classes, False, locals())
    choice("activation", activation, get_args(Activation))
    joiner = Joiner(activation=constant("activation", activation), width=width)
    shape = Shape(
        dtype=DTYPES[dtype.name],
        batch=batch,
        max_frames=frames,
        max_labels=most_labels,
        classes=classes,
    )
    found, full_rows = _empty_alignment(batch, most_labels), np.empty(batch, np.int32)
    object.__setattr__(found, "full_rows", full_rows)
    arrays = *map(inputs.get, named), *given, None, None, _windows(label_windows, given[0])
    results = found.frames, found.durations, found.confidences, found.scores, found.outcomes, full_rows
    _align("rnnt_joint_align_labels", (*arrays, *results), joiner, shape, options)
    return found
