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

from ..losses.smoothed import LEAST_FLOAT32_PRODUCT, LEAST_FLOAT64_PRODUCT, cell_gradients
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


def _is_far(product: jax.Array) -> jax.Array:
    return product < (LEAST_FLOAT64_PRODUCT if product.dtype == jnp.float64 else LEAST_FLOAT32_PRODUCT)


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
    divisors = jnp.where(has_weight & ~is_beyond, product, jnp.inf)
    *of_arcs, of_rest = cell_gradients(*upstream, blanks, labelled, rest, divisors)
    gradients = left * _matmul(of_rest, right), right * _matmul(of_rest.T, left), *of_arcs

    def by_class(t: jax.Array, found: Arrays) -> Arrays:
        terms = jnp.where(is_beyond[t, :, None], jnp.exp(_below_peak(frames[t] + states).astype(dtype)), 0)
        blanks, labelled, others = _without_arcs(terms, classes, blank)
        of_blanks, of_labels, of_rest = cell_gradients(
            upstream[0][t], upstream[1][t], blanks, labelled, others.sum(-1), terms.sum(-1).clip(min=1)
        )
        rows = others * of_rest[:, None]
        of_frames, of_states = found[0].at[t].add(rows.sum(0)), found[1] + rows
        return of_frames, of_states, found[2].at[t].add(of_blanks), found[3].at[t].add(of_labels)

    return _for_each(is_beyond.any(1), by_class, tuple(x.astype(dtype) for x in gradients))


def _classes(labels: jax.Array, blank: int) -> jax.Array:
    """A label for every state."""
    return jnp.pad(labels, ((0, 0), (0, 1)), constant_values=blank)


def _forward_here(blank: int, _: Any, frames: jax.Array, states: jax.Array, labels: jax.Array) -> Any:
    frame_peaks, shifted_states = _peaks(frames), _below_peak(states)
    classes = _classes(labels, blank)
    of_frames = pick_from_every_row(frames, classes) - frame_peaks
    left = jnp.exp(frames - frame_peaks)
    blanks, labelled, right = _without_arcs(jnp.exp(shifted_states), classes, blank)
    rest = _matmul(left, right.mT)
    terms = left[:, :, blank, None] * blanks[:, None], jnp.exp(of_frames) * labelled[:, None], rest
    product = terms[0] + terms[1] + rest
    log_sums, is_far = jnp.log(product), _is_far(product)
    blanks = of_frames[..., -1:] + shifted_states[:, None, :, blank] - log_sums
    labelled = (of_frames + pick_from_own_row(shifted_states, classes)[:, None] - log_sums)[..., :-1]

    def repair(b: jax.Array, arcs: Pair) -> Pair:
        far = _far_arcs(frames[b], states[b], labels[b], blank, is_far[b])
        return (
            arcs[0].at[b].set(jnp.where(is_far[b], far[0], arcs[0][b])),
            arcs[1].at[b].set(jnp.where(is_far[b, :, :-1], far[1], arcs[1][b])),
        )

    return *_for_each(is_far.any((1, 2)), repair, (blanks, labelled)), left, right, *terms


def _backward_here(blank: int, _: Any, *operands: jax.Array) -> Sequence[jax.Array]:
    frames, states, labels, left, right, blanks, labelled, rest, of_blanks, of_labels = operands
    classes, of_labels = _classes(labels, blank), jnp.pad(of_labels, ((0, 0), (0, 0), (0, 1)))
    product = blanks + labelled + rest
    is_far = _is_far(product)
    divisors = jnp.where(is_far, jnp.inf, product)
    *of_arcs, of_rest = cell_gradients(of_blanks, of_labels, blanks, labelled, rest, divisors)
    near: Arrays = left * _matmul(of_rest, right), right * _matmul(of_rest.mT, left), *of_arcs

    def repair(b: jax.Array, found: Arrays) -> Arrays:
        far = _far_gradients(frames[b], states[b], classes[b], blank, (of_blanks[b], of_labels[b]))
        return tuple(whole.at[b].set(own) for whole, own in zip(found, far, strict=True))

    needs = (is_far & ((of_blanks != 0) | (of_labels != 0))).any((1, 2))
    of_frames, of_states, blanks, labelled = _for_each(needs, repair, near)
    gradients = jnp.concatenate([labelled[..., :-1], blanks.sum(2, keepdims=True)], 2)
    of_frames = jax.vmap(lambda rows, at, values: rows.at[:, at].add(values))(of_frames, classes, gradients)
    utterance, state = jnp.arange(len(classes))[:, None], jnp.arange(classes.shape[1])
    of_states = of_states.at[:, :, blank].add(blanks.sum(1))
    return of_frames, of_states.at[utterance, state, classes].add(labelled.sum(1))


def _forward(blank: int, frames: jax.Array, states: jax.Array, labels: jax.Array) -> tuple[Pair, Any]:
    cells, arcs = (*frames.shape[:2], states.shape[1]), (*frames.shape[:2], labels.shape[1])
    results = [
        Result(shape, frames.dtype) for shape in (cells, arcs, frames.shape, states.shape, *[cells] * 3)
    ]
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
