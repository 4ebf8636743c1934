"""Puts a transducer's lattice into rnnt_options, for the calls that do not go through the operator table."""

from collections.abc import Sequence
from typing import get_args

from .._native.library import choice, int32
from .._native.structs import MAX_DURATIONS, Options
from .options import Lattice

_TDT, _MULTI_BLANK = 3, 4


def read_durations(
    durations: Sequence[int] | None, big_blank_durations: Sequence[int] | None
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Both as tuples, of which at least one is empty."""
    both = _integers("durations", durations), _integers("big_blank_durations", big_blank_durations)
    if all(both):
        raise ValueError("a model has durations or big_blank_durations, not both")
    return both


def set_lattice(options: Options, lattice: str, durations: Sequence[int], big_blanks: Sequence[int]) -> None:
    """The last two are from read_durations."""
    number, jumps = choice("lattice", lattice, get_args(Lattice)), durations or big_blanks
    if jumps and number:
        raise ValueError(f"the {lattice} lattice has no durations or big blanks")
    options.lattice = _TDT if durations else _MULTI_BLANK if jumps else number
    options.duration_count = len(jumps)
    options.durations[: len(jumps)] = jumps


def _integers(name: str, values: Sequence[int] | None) -> tuple[int, ...]:
    if values is None:
        return ()
    if not hasattr(values, "__len__") or len(values) > MAX_DURATIONS:
        raise ValueError(f"{name} is {values!r:.80}; it must be a list of at most {MAX_DURATIONS} integers")
    return tuple(int32(f"each of {name}", value) for value in values)
