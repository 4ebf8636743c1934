"""The seeds of a joiner's dropout, and its mask for a hidden layer that is in memory."""

import functools
from typing import cast

import torch
from torch import Tensor

from ._batches import can_branch
from ._errors import InputError
from ._internals import is_in_backward, not_compiled, outside_transforms
from ._operator.attributes import as_number

_MOST_DROPOUT = 0.999


def _signed(number: int, bits: int) -> int:
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


def seed_tensor(seed: int | Tensor | None, device: torch.device) -> Tensor:
    """The seed's low 64 bits, as two int32. Without a seed, they come from torch's generator."""
    if seed is None:
        return torch.randint(-(2**31), 2**31 - 1, (2,), dtype=torch.int32, device=device)
    if not isinstance(seed, Tensor):
        seed = torch.full((), _signed(int(as_number(seed)), 64), dtype=torch.int64, device=device)
    elif seed.shape == (2,) and seed.dtype == torch.int32:
        return seed.to(device)
    whole = seed.reshape(()).to(device, torch.int64)
    return torch.stack([whole, whole >> 32]).int()


def _advance(steps: Tensor, seed: int) -> Tensor:
    of_step = steps * 2**32 ^ seed
    steps.add_(1)
    return of_step


@functools.lru_cache(maxsize=4096)
def _remembered(seed: int, ticket: int) -> list[Tensor]:
    return []


def _next_seed(steps: Tensor, seed: int) -> Tensor:
    if not can_branch(steps):
        with outside_transforms():
            return _advance(steps, seed)
    # Activation checkpointing repeats a step in backward. It rewinds torch's generator, so a draw says which.
    remembered = _remembered(seed, int(torch.randint(2**62, (), device="cpu")))
    if not is_in_backward():
        remembered[:] = [_advance(steps, seed)]
    elif not remembered:
        raise InputError(
            "a joiner with a seed cannot repeat its dropout in a checkpoint that has preserve_rng_state "
            "off, or is inside an unbroken graph; leave out the seed, and use torch.manual_seed"
        )
    return remembered[0].clone()


_next_seed_eagerly = not_compiled(_next_seed)
_LIBRARY = torch.library.Library("librnnt", "FRAGMENT")
_LIBRARY.define("_next_seed(Tensor(a!) steps, int seed) -> Tensor", tags=torch.Tag.nondeterministic_seeded)
_LIBRARY.impl("_next_seed", _next_seed_eagerly, "CompositeExplicitAutograd")
torch.library.register_fake("librnnt::_next_seed", lambda steps, _: torch.empty_like(steps), lib=_LIBRARY)


def next_seed(steps: Tensor, seed: int) -> Tensor:
    """The seed of a module's next step, which this counts in `steps`. The first is `seed` itself."""
    seed = _signed(int(seed), 64)
    if not torch.compiler.is_compiling():
        return _next_seed(steps, seed)
    # A checkpoint inside a graph cannot repeat a change to a buffer, so the graph is broken if it may be.
    step = _next_seed_eagerly if can_branch(steps) else torch.ops.librnnt._next_seed
    return cast(Tensor, step(steps, seed))


def _folded(x: Tensor, shift: int) -> Tensor:
    """x ^ x >> shift, as if x had no sign."""
    return x ^ (x >> shift) & (1 << 8 * x.element_size() - shift) - 1


def _mixed(x: Tensor) -> Tensor:
    x = (x + _signed(0x9E3779B97F4A7C15, 64)) * _signed(0xBF58476D1CE4E5B9, 64)
    return _folded(_folded(x, 31) * _signed(0x94D049BB133111EB, 64), 29)


def dropped(
    hidden: Tensor, dropout: float, seed: int | Tensor | None, ranges: Tensor | None = None
) -> Tensor:
    """Dropout of (B, T, U + 1, D), or of the bands in `ranges`. A seed drops the fused joiner's units.

    The hash is that of src/core/dropout.h.
    """
    if not 0 <= dropout <= _MOST_DROPOUT:
        raise InputError(f"dropout is {dropout}; it must be in [0, {_MOST_DROPOUT}]")
    if seed is None or not dropout:
        return torch.nn.functional.dropout(hidden, dropout)
    b, t, u, units = [torch.arange(size, device=hidden.device) for size in hidden.shape]
    low, high = seed_tensor(seed, hidden.device).long().unbind()
    of_utterances = _mixed(_mixed(high * 2**32 | low & 2**32 - 1) + b)
    cells = t[:, None] * 2**32 | (u if ranges is None else ranges)
    keys = _mixed(of_utterances[:, None, None] + cells)[..., None]
    x = (units * 0x9E3779B9).int() + keys.int()
    x = _folded(x, 16) * _signed(0x85EBCA6B, 32) + (keys >> 32).int()
    x = _folded(_folded(x, 13) * _signed(0xC2B2AE35, 32), 16)
    # With its top bit flipped, an unsigned number compares as a signed one.
    is_kept = x ^ -(2**31) >= int(dropout * 2**32) - 2**31
    return hidden * is_kept / (1 - dropout)
