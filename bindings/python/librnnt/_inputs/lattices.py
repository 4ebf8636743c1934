"""Puts a transducer's lattice into rnnt_options, for the calls that do not go through the operator table."""

from collections.abc import Sequence
from typing import get_args

from .._native.declarations import RNNT_MAX_DURATIONS, Options
from .._native.library import choice, constant, int32
from .options import Lattice


def read_durations(
    durations: Sequence[int] | None, big_blank_durations: Sequence[int] | None
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Both lists as tuples of int32. A model may have only one of them."""
    both = _integers("durations", durations), _integers("big_blank_durations", big_blank_durations)
    if all(both):
        raise ValueError("a model has durations or big_blank_durations, not both")
    return both


def set_lattice(options: Options, lattice: str, durations: Sequence[int], big_blanks: Sequence[int]) -> None:
    """`durations` and `big_blanks` come from read_durations."""
    choice("lattice", lattice, get_args(Lattice))
    jumps = durations or big_blanks
    if jumps and lattice != "regular":
        raise ValueError(f"the {lattice} lattice has no durations or big blanks")
    options.lattice = constant("lattice", "tdt" if durations else "multi_blank" if jumps else lattice)
    options.duration_count = len(jumps)
    options.durations[: len(jumps)] = jumps


def _integers(name: str, values: Sequence[int] | None) -> tuple[int, ...]:
    if values is None:
        return ()
    if not hasattr(values, "__len__") or len(values) > RNNT_MAX_DURATIONS:
        raise ValueError(
            f"{name} is {values!r:.80}; it must be a list of at most {RNNT_MAX_DURATIONS} integers"
        )
    return tuple(int32(f"each of {name}", value) for value in values)
