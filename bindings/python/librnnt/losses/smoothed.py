"""The arc scores of k2's simple and smoothed losses, for any framework that can differentiate them.

The joiner is a sum, encoder[t] + predictor[u], so no (B, T, U + 1, V) tensor is needed: an arc's logit is one
entry of each, and the normalisers of all cells are one matrix product. An arc's score then mixes three
log-probabilities of its class:

    joint      log_softmax(encoder[t] + predictor[u])     weight 1 - lm_only_scale - am_only_scale
    lm only    log_softmax(predictor[u])                  weight lm_only_scale
    am only    log_softmax(encoder[t] + log(prior))       weight am_only_scale

The product is of each row's exponentials, relative to its peak. It underflows for a cell whose two rows have
no likely class in common. Then it is taken in float64, and where that underflows too, class by class.
It leaves out the terms of a cell's two arcs, which are added afterwards: see cell_gradients.

The peaks leave out the blank too, since a model may put it any distance from the other classes. A cell's
margin is its blank's logit less the two peaks. Where that is positive, arcs are taken relative to the blank.
"""

# PyTorch 2.6 cannot compile the annotations of nested functions.
from __future__ import annotations

import math
from typing import Any, Protocol

Array = Any
"""A tensor or array of the framework. Indexing, arithmetic and .clip are alike in all."""

LEAST_FLOAT32_PRODUCT, LEAST_FLOAT64_PRODUCT = 1e-25, 1e-280
"""Above these, the terms that underflowed do not matter, and a gradient over the product cannot overflow."""

CERTAIN_MARGINS = {4: 40.0, 8: 300.0}
"""By the bytes of a float. The blank's term is cut to exp(this), beside which the others are negligible."""


class Framework(Protocol):
    """The steps that each framework spells, or rounds, in its own way."""

    def is_within(self, lengths: Array, padded: Array) -> Array:
        """(B, N): which entries of `padded`, (B, N, ...), are not padding."""

    def where(self, condition: Array, values: Array, otherwise: float) -> Array: ...

    def joint_arcs(self, frames: Array, states: Array, labels: Array, blank: int) -> tuple[Array, Array]:
        """log_softmax(frames[t] + states[u]) at the blank, (B, T, U + 1), and at the label, (B, T, U)."""

    def log_softmax(self, rows: Array) -> Array:
        """Its gradient must keep its digits at a class that is nearly certain."""

    def has_finite_peak(self, rows: Array) -> Array:
        """(B, N, 1): which rows have a softmax."""

    def log_sum_of_rows(self, rows: Array) -> Array:
        """(V,): the logsumexp of each class, over all rows of the batch."""

    def arcs_of_frames(self, rows: Array, labels: Array, blank: int) -> tuple[Array, Array]:
        """rows[b, t, blank], (B, T, 1), and rows[b, t, labels[b, u]], (B, T, U)."""

    def pick_from_own_row(self, rows: Array, classes: Array) -> Array:
        """(B, U): rows[b, u, classes[b, u]]."""


def cell_gradients(
    of_blanks: Array, of_labels: Array, blanks: Array, labelled: Array, rest: Array, inverses: Array
) -> tuple[Array, Array, Array]:
    """From the gradients of a cell's arcs, those of their logits, and of each other logit over its term.

    The terms of the cell's softmax are the blank's, the label's and the rest; `inverses` is 1 / their sum.
    An arc's 1 - p is taken as the sum of the other terms, which keeps its digits when p is nearly 1.
    """
    of_blanks, of_labels = of_blanks * inverses, of_labels * inverses
    # In place where the framework allows it: new arrays cost more than this arithmetic.
    of_rest, exchange = -of_blanks, of_blanks * labelled
    of_rest -= of_labels
    exchange -= of_labels * blanks
    of_blanks *= rest
    of_blanks += exchange
    of_labels *= rest
    of_labels -= exchange
    return of_blanks, of_labels, of_rest


def _without_padding(framework: Framework, rows: Array, lengths: Array) -> Array:
    """NaN in padding would reach the gradient of the other rows, through the matrix product."""
    is_row = framework.is_within(lengths, rows)
    return framework.where(is_row[..., None], rows, 0)


def smoothed_arcs(
    framework: Framework,
    encoder: Array,
    predictor: Array,
    labels: Array,
    input_lengths: Array,
    label_lengths: Array,
    *,
    blank: int,
    lm_only_scale: float,
    am_only_scale: float,
    are_labels_checked: bool,
) -> tuple[Array, Array]:
    """The scores of the blank arcs, (B, T, U + 1), and of the label arcs, (B, T, U).

    encoder is (B, T, V), predictor (B, U + 1, V) and labels (B, U); the blank is in [0, V).
    """
    classes = encoder.shape[2]
    safe_labels = labels.clip(0, classes - 1)

    def arcs_of_states(rows: Array) -> tuple[Array, Array]:
        return rows[:, None, :, blank], framework.pick_from_own_row(rows[:, :-1], safe_labels)[:, None]

    frames = _without_padding(framework, encoder, input_lengths)
    states = _without_padding(framework, predictor, label_lengths + 1)
    blank_arcs, label_arcs = framework.joint_arcs(frames, states, safe_labels, blank)
    if not are_labels_checked:
        # They were traced or on a GPU. A bad one makes its utterance's cost NaN.
        is_bad = (labels < 0) | (labels >= classes) | (labels == blank)
        is_bad = is_bad & framework.is_within(label_lengths, labels)
        label_arcs = label_arcs + framework.where(~is_bad, 0 * safe_labels, math.nan)[:, None]
    if lm_only_scale or am_only_scale:
        joint_scale = 1 - lm_only_scale - am_only_scale
        blank_arcs, label_arcs = joint_scale * blank_arcs, joint_scale * label_arcs

    if lm_only_scale:
        lm_blanks, lm_labels = arcs_of_states(framework.log_softmax(states))
        blank_arcs = blank_arcs + lm_only_scale * lm_blanks
        label_arcs = label_arcs + lm_only_scale * lm_labels
    if am_only_scale:
        # As in k2, the prior is the mean over every row of the batch, padding included. Junk counts as 0.
        usable = framework.where(framework.has_finite_peak(predictor), predictor, 0)
        # A class that is -inf in every row would give the sum a NaN gradient.
        log_prior = framework.log_sum_of_rows(framework.log_softmax(usable).clip(min=-1e30))
        # The NaN gradient of one utterance would reach all the others through the prior.
        is_sound = (framework.has_finite_peak(frames).all(1) & framework.has_finite_peak(states).all(1))[:, 0]
        if not are_labels_checked:
            is_sound = is_sound & ~is_bad.any(1)
        own_prior = framework.where(is_sound[:, None], log_prior, 0)
        am_scores = framework.log_softmax(frames + own_prior[:, None])
        am_blanks, am_labels = framework.arcs_of_frames(am_scores, safe_labels, blank)
        blank_arcs = blank_arcs + am_only_scale * am_blanks
        label_arcs = label_arcs + am_only_scale * am_labels
    return blank_arcs, label_arcs
