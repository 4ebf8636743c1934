"""The arcs' log-probabilities for the joiner frames[t] + states[u], however far apart the rows peak.

Of the three ways in losses/smoothed.py, the first is taken for the whole batch, and the others for each
utterance that needs them.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from ..losses.smoothed import CERTAIN_MARGINS, LEAST_FLOAT32_PRODUCT, LEAST_FLOAT64_PRODUCT, cell_gradients
from ._shards import Result, on_shards
from ._versions import vary_together

Pair = tuple[jax.Array, jax.Array]
Arrays = tuple[jax.Array, ...]
_Carried = TypeVar("_Carried", bound=Arrays)

# Float64 factors peak at exp(this) rather than at 1, which lets the product use both halves of the range.
_HEADROOM = 330.0
_LEAST_WIDE_PRODUCT = LEAST_FLOAT64_PRODUCT * math.exp(_HEADROOM)


def pick_from_every_row(rows: jax.Array, classes: jax.Array) -> jax.Array:
    return jnp.take_along_axis(rows, classes[:, None], 2, mode="clip")


def pick_from_own_row(rows: jax.Array, classes: jax.Array) -> jax.Array:
    return jnp.take_along_axis(rows, classes[..., None], 2, mode="clip")[..., 0]


def _matmul(left: jax.Array, right: jax.Array) -> jax.Array:
    return jnp.matmul(left, right, precision="highest")


def _peaks(rows: jax.Array) -> jax.Array:
    """Each row's maximum; finite for a row of -inf, so that its arcs are -inf and not NaN."""
    return rows.max(-1, keepdims=True).clip(min=np.finfo(rows.dtype).min)


def _below_peak(rows: jax.Array) -> jax.Array:
    return rows - _peaks(rows)


def _least_product(rows: jax.Array) -> float:
    return LEAST_FLOAT64_PRODUCT if rows.dtype == jnp.float64 else LEAST_FLOAT32_PRODUCT


def _for_each(
    is_wanted: jax.Array, update: Callable[[jax.Array, _Carried], _Carried], arrays: _Carried
) -> _Carried:
    """arrays = update(i, arrays) for each i that is wanted. The others cost nothing."""

    def step(state: tuple[jax.Array, _Carried]) -> tuple[jax.Array, _Carried]:
        i = state[0].argmax()
        return state[0].at[i].set(False), update(i, state[1])

    if is_wanted.size == 0:
        return arrays
    return jax.lax.while_loop(lambda state: state[0].any(), step, (is_wanted, arrays))[1]


def _balanced(frames: jax.Array, states: jax.Array, is_wanted: jax.Array) -> Pair:
    """One utterance's rows in float64, with each class shifted from the wanted states to the frames.

    The loss does not see such a shift, so nothing keeps a model from drifting along it.
    """
    frames, states = _below_peak(frames.astype(jnp.float64)), _below_peak(states.astype(jnp.float64))
    # A class that is -inf throughout would cancel to NaN.
    shift = jnp.where(is_wanted[:, None], states, -jnp.inf).max(0).clip(min=-1e300)
    return _below_peak(frames + shift), jnp.where(is_wanted[:, None], states - shift, 0)


def _wide_exp(values: jax.Array, dtype: Any) -> jax.Array:
    """exp with the range of float64, but only the precision, and so the cost, of `dtype`."""
    if dtype == jnp.float64:
        return jnp.exp(values)
    exponent = jnp.floor(values / math.log(2)).clip(min=-1023)
    power = jax.lax.bitcast_convert_type(
        (exponent.astype(jnp.int32) + 1023).astype(jnp.int64) << 52, jnp.float64
    )
    return power * jnp.exp((values - exponent * math.log(2)).astype(dtype))


def _wide_factors(frames: jax.Array, states: jax.Array, dtype: Any) -> Pair:
    return _wide_exp(frames + _HEADROOM, dtype), _wide_exp(states + _HEADROOM, dtype)


def _far_arcs(frames: jax.Array, states: jax.Array, labels: jax.Array, blank: int, is_far: jax.Array) -> Pair:
    """One utterance's arc scores, right only in the cells whose product underflowed."""
    dtype = frames.dtype
    frames, states = _balanced(frames, states, is_far.any(0))
    left, right = _wide_factors(frames, states, dtype)
    product = _matmul(left, right.T)

    def by_class(t: jax.Array, found: Pair) -> Pair:
        logits = frames[t] + states
        peaks = _peaks(logits)[:, 0]
        sums = jnp.exp((logits - peaks[:, None]).astype(dtype)).sum(-1).clip(min=1)
        return found[0].at[t].set(peaks), found[1].at[t].set(jnp.log(sums).astype(jnp.float64))

    is_beyond = is_far & (product < _LEAST_WIDE_PRODUCT)
    found = jnp.zeros_like(product), jnp.log(product) - 2 * _HEADROOM
    peaks, log_sums = _for_each(is_beyond.any(1), by_class, found)
    blanks = frames[:, blank, None] + states[:, blank] - peaks - log_sums
    logits = frames[:, labels] + states[jnp.arange(len(labels)), labels]
    return blanks.astype(dtype), (logits - peaks[:, :-1] - log_sums[:, :-1]).astype(dtype)


def _without_arcs(terms: jax.Array, classes: jax.Array, blank: int) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Of rows with a label each: the blank's term, the label's, and the row with 0 in their places."""
    every = jnp.arange(terms.shape[-1])
    labelled = jnp.take_along_axis(terms, classes[..., None], -1, mode="clip")[..., 0]
    others = jnp.where((every == blank) | (every == classes[..., None]), 0, terms)
    return terms[..., blank], jnp.where(classes == blank, 0, labelled), others


def _far_gradients(
    frames: jax.Array, states: jax.Array, classes: jax.Array, blank: int, upstream: Pair
) -> Arrays:
    """Of one utterance: the gradients of the frames and states, less those of the arcs' logits, and those."""
    dtype, has_weight = frames.dtype, (upstream[0] != 0) | (upstream[1] != 0)
    frames, states = _balanced(frames, states, has_weight.any(0))
    left, right = _wide_factors(frames, states, dtype)
    blanks, labelled, right = _without_arcs(right, classes, blank)
    blanks, labelled = left[:, blank, None] * blanks, left[:, classes] * labelled
    rest = _matmul(left, right.T)
    product = blanks + labelled + rest
    is_beyond = has_weight & (product < _LEAST_WIDE_PRODUCT)
    inverses = jnp.where(has_weight & ~is_beyond, 1 / product, 0)
    *of_arcs, of_rest = cell_gradients(*upstream, blanks, labelled, rest, inverses)
    gradients = left * _matmul(of_rest, right), right * _matmul(of_rest.T, left), *of_arcs

    def by_class(t: jax.Array, found: Arrays) -> Arrays:
        terms = jnp.where(is_beyond[t, :, None], jnp.exp(_below_peak(frames[t] + states).astype(dtype)), 0)
        blanks, labelled, others = _without_arcs(terms, classes, blank)
        of_blanks, of_labels, of_rest = cell_gradients(
            upstream[0][t], upstream[1][t], blanks, labelled, others.sum(-1), 1 / terms.sum(-1).clip(min=1)
        )
        rows = others * of_rest[:, None]
        of_frames, of_states = found[0].at[t].add(rows.sum(0)), found[1] + rows
        return of_frames, of_states, found[2].at[t].add(of_blanks), found[3].at[t].add(of_labels)

    return _for_each(is_beyond.any(1), by_class, tuple(x.astype(dtype) for x in gradients))


def _classes(labels: jax.Array, blank: int) -> jax.Array:
    """A label for every state."""
    return jnp.pad(labels, ((0, 0), (0, 1)), constant_values=blank)


def _without_blank(rows: jax.Array, blank: int) -> Pair:
    """The other classes' logits, and in float64 the blank's, less the peak of the other classes."""
    others = jnp.where(jnp.arange(rows.shape[-1]) == blank, -jnp.inf, rows)
    peaks = _peaks(others)
    blanks = rows[..., blank, None].astype(jnp.float64) - peaks
    # +inf must give NaN, as it does in any other class.
    return others - peaks, jnp.where(blanks < jnp.inf, blanks, jnp.nan)


def _forward_here(blank: int, _: Any, frames: jax.Array, states: jax.Array, labels: jax.Array) -> Any:
    classes = _classes(labels, blank)
    (left, frame_margins), (right, state_margins) = (
        _without_blank(frames, blank),
        _without_blank(states, blank),
    )
    margins = (frame_margins + state_margins.mT).astype(frames.dtype)
    logits = pick_from_every_row(left, classes) + pick_from_own_row(right, classes)[:, None]
    left, right = jnp.exp(left), _without_arcs(jnp.exp(right), classes, blank)[2]
    certain = CERTAIN_MARGINS[frames.dtype.itemsize]
    terms = jnp.exp(margins.clip(max=certain)), jnp.exp(logits), _matmul(left, right.mT)
    log_sums = jnp.log((terms[0] + terms[1] + terms[2]) / terms[0].clip(min=1))
    blanks, labelled = margins.clip(max=0) - log_sums, (logits - margins.clip(min=0) - log_sums)[..., :-1]
    least = math.log(_least_product(frames))
    # Backward compares the sums themselves, which may round the other way.
    has_far = log_sums.min((1, 2), initial=0) < least + 1

    def repair(b: jax.Array, arcs: Pair) -> Pair:
        is_far = log_sums[b] < least
        far = _far_arcs(frames[b], states[b], labels[b], blank, is_far)
        return (
            arcs[0].at[b].set(jnp.where(is_far, far[0], arcs[0][b])),
            arcs[1].at[b].set(jnp.where(is_far[:, :-1], far[1], arcs[1][b])),
        )

    return *_for_each(has_far, repair, (blanks, labelled)), left, right, *terms, has_far


def _backward_here(blank: int, _: Any, *operands: jax.Array) -> Sequence[jax.Array]:
    frames, states, labels, left, right, *terms, has_far, of_blanks, of_labels = operands
    classes, of_labels = _classes(labels, blank), jnp.pad(of_labels, ((0, 0), (0, 0), (0, 1)))
    product, least = terms[0] + terms[1] + terms[2], _least_product(frames)
    inverses = jnp.where(product < least, 0, 1 / product)
    *of_arcs, of_rest = cell_gradients(of_blanks, of_labels, terms[0], terms[1], terms[2], inverses)
    near: Arrays = left * _matmul(of_rest, right), right * _matmul(of_rest.mT, left), *of_arcs

    def has_far_weight(b: jax.Array, found: tuple[jax.Array]) -> tuple[jax.Array]:
        is_needed = (inverses[b] == 0) & ((of_blanks[b] != 0) | (of_labels[b] != 0))
        return (found[0].at[b].set(is_needed.any()),)

    def repair(b: jax.Array, found: Arrays) -> Arrays:
        far = _far_gradients(frames[b], states[b], classes[b], blank, (of_blanks[b], of_labels[b]))
        return tuple(whole.at[b].set(own) for whole, own in zip(found, far, strict=True))

    (needs,) = _for_each(has_far, has_far_weight, (has_far,))
    of_frames, of_states, blanks, labelled = _for_each(needs, repair, near)
    gradients = jnp.concatenate([labelled[..., :-1], blanks.sum(2, keepdims=True)], 2)
    of_frames = jax.vmap(lambda rows, at, values: rows.at[:, at].add(values))(of_frames, classes, gradients)
    utterance, state = jnp.arange(len(classes))[:, None], jnp.arange(classes.shape[1])
    of_states = of_states.at[:, :, blank].add(blanks.sum(1))
    return of_frames, of_states.at[utterance, state, classes].add(labelled.sum(1))


def _forward(blank: int, frames: jax.Array, states: jax.Array, labels: jax.Array) -> tuple[Pair, Any]:
    cells, arcs = (*frames.shape[:2], states.shape[1]), (*frames.shape[:2], labels.shape[1])
    shapes = cells, arcs, frames.shape, states.shape, *[cells] * 3
    results = [*(Result(shape, frames.dtype) for shape in shapes), Result(cells[:1], np.bool_)]
    operands = frames, states, labels
    blanks, labelled, *kept = on_shards(functools.partial(_forward_here, blank), operands, results)
    return (blanks, labelled), (*operands, *kept)


def _backward(blank: int, kept: Sequence[jax.Array], upstream: Pair) -> tuple[jax.Array | None, ...]:
    results = [Result(kept[i].shape, kept[i].dtype, gradient_of=i) for i in (0, 1)]
    return *on_shards(functools.partial(_backward_here, blank), [*kept, *upstream], results), None


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _apply(blank: int, frames: jax.Array, states: jax.Array, labels: jax.Array) -> Pair:
    return _forward(blank, frames, states, labels)[0]


_apply.defvjp(_forward, _backward)
_run = jax.jit(_apply, static_argnums=0)


def joint_arcs(frames: jax.Array, states: jax.Array, labels: jax.Array, blank: int) -> Pair:
    """As in the Framework of losses/smoothed.py."""
    arcs: Pair = _run(blank, *vary_together([frames, states, labels]))
    return arcs
