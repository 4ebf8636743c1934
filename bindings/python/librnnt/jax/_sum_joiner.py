"""The arcs' log-probabilities for the joiner frames[t] + states[u], however far apart the rows peak.

Of the three ways in losses/smoothed.py, the first is taken for the whole batch, and the others for each
utterance that needs them.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..losses.smoothed import LEAST_FLOAT32_PRODUCT, LEAST_FLOAT64_PRODUCT
from ._shards import Result, on_shards
from ._versions import vary_together

Pair = tuple[jax.Array, jax.Array]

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


def _for_each(is_wanted: jax.Array, update: Callable[[jax.Array, Pair], Pair], arrays: Pair) -> Pair:
    """arrays = update(i, arrays) for each i that is wanted. The others cost nothing."""

    def step(state: tuple[jax.Array, Pair]) -> tuple[jax.Array, Pair]:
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


def _far_softmax_sums(frames: jax.Array, states: jax.Array, weights: jax.Array) -> Pair:
    """Of one utterance: each cell's softmax times its weight, summed for each frame and for each state."""
    dtype, has_weight = frames.dtype, weights != 0
    frames, states = _balanced(frames, states, has_weight.any(0))
    left, right = _wide_factors(frames, states, dtype)
    product = _matmul(left, right.T)
    is_beyond = has_weight & (product < _LEAST_WIDE_PRODUCT)
    scaled = jnp.where(has_weight & ~is_beyond, weights / product, 0)
    sums = (left * _matmul(scaled, right)).astype(dtype), (right * _matmul(scaled.T, left)).astype(dtype)

    def by_class(t: jax.Array, found: Pair) -> Pair:
        terms = jnp.exp(_below_peak(frames[t] + states).astype(dtype))
        terms = jnp.where(is_beyond[t, :, None], terms * (weights[t] / terms.sum(-1))[:, None], 0)
        return found[0].at[t].add(terms.sum(0)), found[1] + terms

    return _for_each(is_beyond.any(1), by_class, sums)


def _forward_here(blank: int, _: Any, frames: jax.Array, states: jax.Array, labels: jax.Array) -> Any:
    frame_peaks, shifted_states = _peaks(frames), _below_peak(states)
    left, right = jnp.exp(frames - frame_peaks), jnp.exp(shifted_states)
    product = _matmul(left, right.mT)
    log_sums, is_far = jnp.log(product), _is_far(product)
    blanks = (frames[:, :, blank, None] - frame_peaks) + shifted_states[:, None, :, blank] - log_sums
    of_states = pick_from_own_row(shifted_states[:, :-1], labels)[:, None]
    labelled = (pick_from_every_row(frames, labels) - frame_peaks) + of_states - log_sums[..., :-1]

    def repair(b: jax.Array, arcs: Pair) -> Pair:
        far = _far_arcs(frames[b], states[b], labels[b], blank, is_far[b])
        return (
            arcs[0].at[b].set(jnp.where(is_far[b], far[0], arcs[0][b])),
            arcs[1].at[b].set(jnp.where(is_far[b, :, :-1], far[1], arcs[1][b])),
        )

    return *_for_each(is_far.any((1, 2)), repair, (blanks, labelled)), left, right, product


def _backward_here(blank: int, _: Any, *operands: jax.Array) -> Sequence[jax.Array]:
    frames, states, labels, left, right, product, of_blanks, of_labels = operands
    weights, is_far = -of_blanks - jnp.pad(of_labels, ((0, 0), (0, 0), (0, 1))), _is_far(product)
    scaled = jnp.where(is_far, 0, weights / product)
    near = left * _matmul(scaled, right), right * _matmul(scaled.mT, left)

    def repair(b: jax.Array, sums: Pair) -> Pair:
        far = _far_softmax_sums(frames[b], states[b], weights[b])
        return sums[0].at[b].set(far[0]), sums[1].at[b].set(far[1])

    of_frames, of_states = _for_each((is_far & (weights != 0)).any((1, 2)), repair, near)
    classes = jnp.pad(labels, ((0, 0), (0, 1)), constant_values=blank)
    gradients = jnp.concatenate([of_labels, of_blanks.sum(2, keepdims=True)], 2)
    of_frames = jax.vmap(lambda rows, at, values: rows.at[:, at].add(values))(of_frames, classes, gradients)
    utterance, state = jnp.arange(len(labels))[:, None], jnp.arange(labels.shape[1])
    of_states = of_states.at[:, :, blank].add(of_blanks.sum(1))
    return of_frames, of_states.at[utterance, state, labels].add(of_labels.sum(1))


def _forward(blank: int, frames: jax.Array, states: jax.Array, labels: jax.Array) -> tuple[Pair, Any]:
    cells, arcs = (*frames.shape[:2], states.shape[1]), (*frames.shape[:2], labels.shape[1])
    results = [Result(shape, frames.dtype) for shape in (cells, arcs, frames.shape, states.shape, cells)]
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
