"""Checks and batches the frames that a decoder takes, cheaply: a short search takes only microseconds."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._native.declarations import Shape
from .._native.library import DTYPES
from .arrays import Array, describe_rows, floats, integers, plain_tensor, require_shape

_DTYPE_NUMBERS = {np.dtype(name): DTYPES[name] for name in ("float32", "float64", "float16")}
_MAX_PADDED_BYTES = 256 << 20


def _frames(name: str, values: Any) -> Array:
    return floats(name, plain_tensor(values))


def one_utterance(name: str, values: ArrayLike) -> tuple[Array, Shape]:
    """The frames, and their shape as a batch of one."""
    is_ready = type(values) is np.ndarray and values.dtype in _DTYPE_NUMBERS and values.flags.carray
    rows: Array = values if is_ready else _frames(name, values)  # type: ignore[assignment]
    if rows.ndim != 2:
        advice = f"; pass {name}[0], or give a batch to decode_batch" if rows.ndim == 3 else ""
        raise ValueError(f"{name} has shape {rows.shape}; it must have two axes, with frames first{advice}")
    if not is_ready:
        return rows, describe_rows(rows[None])
    return rows, Shape(dtype=_DTYPE_NUMBERS[rows.dtype], batch=1, max_frames=len(rows), classes=rows.shape[1])


class Batch(NamedTuple):
    rows: Array
    lengths: Array
    places: list[int]
    """Where each utterance was among the caller's."""


def batches(
    name: str, values: ArrayLike | Iterable[ArrayLike], input_lengths: ArrayLike | None, width: str
) -> Iterator[Batch]:
    """A padded array as it is, or separate utterances in groups of similar length.

    `width` is what messages call the last axis.
    """
    if hasattr(values, "__array__"):
        rows = _frames(name, values)
        require_shape(name, rows, f"B, T, {width}")
        given = np.full(len(rows), rows.shape[1]) if input_lengths is None else input_lengths
        lengths = integers("input_lengths", given)
        require_shape("input_lengths", lengths, "B", {"B": len(rows)})
        yield Batch(rows, lengths, list(range(len(rows))))
        return
    utterances = [_frames(f"{name}[{i}]", rows) for i, rows in enumerate(values)]  # type: ignore[arg-type]
    for i, rows in enumerate(utterances):
        require_shape(f"{name}[{i}]", rows, f"T, {width}", {width: utterances[0].shape[-1]} if i else None)
    if input_lengths is not None:
        utterances = _cut(utterances, integers("input_lengths", input_lengths))
    places: list[int] = []
    for place in sorted(range(len(utterances)), key=lambda i: -len(utterances[i])):
        longest = utterances[places[0] if places else place]
        is_full = (len(places) + 1) * longest.nbytes > _MAX_PADDED_BYTES
        if places and (is_full or utterances[place].dtype != longest.dtype):
            yield _pad(utterances, places)
            places = []
        places.append(place)
    if places:
        yield _pad(utterances, places)


def _cut(utterances: list[Array], lengths: Array) -> list[Array]:
    require_shape("input_lengths", lengths, "B", {"B": len(utterances)})
    for i, (rows, length) in enumerate(zip(utterances, lengths, strict=True)):
        if not 0 <= length <= len(rows):
            raise ValueError(f"input_lengths[{i}] is {length}; it must be in [0, {len(rows)}]")
    return [rows[:length] for rows, length in zip(utterances, lengths, strict=True)]


def _pad(utterances: list[Array], places: list[int]) -> Batch:
    longest = utterances[places[0]]
    lengths = np.array([len(utterances[place]) for place in places], np.int32)
    if len(places) == 1:
        return Batch(longest[None], lengths, places)
    rows = np.empty((len(places), *longest.shape), longest.dtype)
    for padded, place in zip(rows, places, strict=True):
        padded[: len(utterances[place])] = utterances[place]
    return Batch(rows, lengths, places)
