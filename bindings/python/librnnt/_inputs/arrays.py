"""Turns what users pass into arrays that the library can read."""

import ctypes
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native.declarations import RNNT_LOG_PROBS, RNNT_LOGITS, Options, Shape
from .._native.library import DTYPES, function, int32
from .._native.tensors import has_usable_strides

Array = NDArray[Any]

# NumPy works the name out each time, in Python.
dtype_name = functools.cache(lambda dtype: dtype.name)


def as_array(name: str, values: ArrayLike) -> Array:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array; pad it ({error})") from None


def plain_tensor(values: Any) -> Any:
    """NumPy cannot read PyTorch's tensors on a GPU, with a gradient or in bfloat16. Others pass unchanged."""
    if not hasattr(values, "is_floating_point"):
        return values
    values = values.detach().cpu()
    return values.float() if str(values.dtype) == "torch.bfloat16" else values


def element_strides(array: Array) -> tuple[int, ...]:
    return tuple([stride // array.itemsize for stride in array.strides])


def floats(name: str, values: ArrayLike, *, strided: bool = True) -> Array:
    """Copies only what the library could not read where it lies."""
    array = as_array(name, values)
    if dtype_name(array.dtype) not in DTYPES:
        raise TypeError(f"{name} has type {array.dtype}; it must be one of {', '.join(DTYPES)}")
    usable = array.flags.c_contiguous or (strided and has_usable_strides(array.shape, element_strides(array)))
    if usable and array.flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def integers(name: str, values: ArrayLike, dtype: str = "int32", lengths: ArrayLike | None = None) -> Array:
    """Narrows without wrapping. With `lengths`, the rest of each row is padding and may hold anything."""
    array = as_array(name, values)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} has type {array.dtype}; it must hold integers")
    if array.dtype == dtype:
        return array if array.flags.carray else np.array(array, order="C")
    narrow = array.astype(dtype, order="C")
    if np.count_nonzero(wrapped := narrow != array):
        if lengths is not None and array.ndim == 2 and np.shape(lengths) == array.shape[:1]:
            wrapped &= np.arange(array.shape[1]) < np.asarray(lengths)[:, None]
        if wrapped.any():
            index = tuple(np.argwhere(wrapped)[0])
            place = "".join(
                f" {axis} {i}," for axis, i in zip(("utterance", "position"), index, strict=False)
            )
            raise ValueError(f"{name}:{place[:-1]} is {array[index]}, which does not fit {dtype}")
    return narrow


def fit_labels(labels: ArrayLike, width: int) -> Array:
    """Padded labels at the width that the logits imply. Lengths that need more are refused later."""
    array = as_array("labels", labels)
    if array.ndim != 2 or width < 0:
        return array
    if array.shape[1] >= width:
        return array[:, :width]
    padding = np.full((len(array), width - array.shape[1]), -1)
    # NumPy would join uint64 and int64 as floats.
    return (
        np.hstack([array.astype(np.int64) if array.dtype.kind == "u" else array, padding])
        if array.size
        else padding
    )


def needed_width(label_lengths: ArrayLike) -> int | None:
    """The length of the longest transcript; None for lengths that will be refused."""
    counts = integers("label_lengths", label_lengths).ravel().tolist()
    return max(counts) if counts and min(counts) >= 0 else None


def trim_labels(labels: ArrayLike, label_lengths: ArrayLike) -> ArrayLike:
    """Without the padding that no transcript reaches, for which CTC would take memory on every frame."""
    if labels is None or label_lengths is None:
        return labels
    array = as_array("labels", labels)
    return array[:, : needed_width(label_lengths)] if array.ndim == 2 else array


WRONG_ROW_COUNT = (
    "packed logits have {total} rows, but the lengths make {needed}: each utterance has "
    "frames * (labels + 1). Correct the lengths, or give padded logits all four axes"
)


def packed_offsets(total_rows: int, input_lengths: ArrayLike, label_lengths: ArrayLike) -> Array:
    """The first row of each utterance, then the end. Lengths that are bad in themselves are refused later."""
    frames, counts = integers("input_lengths", input_lengths), integers("label_lengths", label_lengths)
    rows = frames * (counts.astype(np.int64) + 1) if frames.shape == counts.shape else frames
    offsets = np.append(0, np.cumsum(rows, dtype=np.int64))
    if offsets[-1] != total_rows and frames.shape == counts.shape and (rows >= 0).all():
        raise ValueError(WRONG_ROW_COUNT.format(total=total_rows, needed=offsets[-1]))
    return offsets


def require_shape(name: str, array: Array, axes: str, extents: Mapping[str, int] | None = None) -> None:
    """`axes` is such as "B, T, V"; those named in `extents` must have that size."""
    known = extents or {}
    names = axes.split(", ")
    if array.ndim != len(names) or any(
        known.get(axis, size) != size for axis, size in zip(names, array.shape, strict=True)
    ):
        given = "".join(f", with {axis} = {size}" for axis, size in known.items())
        raise ValueError(f"{name} has shape {array.shape}; it must be ({axes}){given}")


def transcripts(
    batch: int, labels: ArrayLike, input_lengths: ArrayLike, label_lengths: ArrayLike
) -> list[Array]:
    arrays = {
        "labels": integers("labels", labels, lengths=label_lengths),
        "input_lengths": integers("input_lengths", input_lengths),
        "label_lengths": integers("label_lengths", label_lengths),
    }
    for name, array in arrays.items():
        require_shape(name, array, "B, U" if name == "labels" else "B", {"B": batch})
    return list(arrays.values())


def describe_rows(rows: Array, max_labels: int = 0) -> Shape:
    """The shape of (B, T, V) or (B, T, U + 1, V) scores."""
    shape = Shape(dtype=DTYPES[rows.dtype.name], max_labels=max_labels, classes=rows.shape[-1])
    shape.batch, shape.max_frames = rows.shape[:2]
    if not rows.flags.c_contiguous:
        shape.strides[: rows.ndim - 1] = element_strides(rows)[:-1]
    return shape


def describe_options(classes: int, blank: int, log_probs: bool, num_threads: int) -> Options:
    blank = int32("blank", blank)
    return Options(
        blank=blank + classes if -classes <= blank < 0 else blank,
        input_kind=RNNT_LOG_PROBS if log_probs else RNNT_LOGITS,
        num_threads=int32("num_threads", num_threads),
    )


def seed_words(seed: int) -> list[int]:
    """The low 64 bits, as two int32."""
    return [((int(seed) >> shift) + 2**31) % 2**32 - 2**31 for shift in (0, 32)]


_check_labels = function("rnnt_check_labels")


def check_labels(
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    frames: int,
    classes: int,
    blank: int,
) -> None:
    """Refuses the labels that a loss would refuse, for code that indexes scores with them in Python."""
    arrays = transcripts(len(as_array("labels", labels)), labels, input_lengths, label_lengths)
    batch, width = arrays[0].shape
    structs = (
        Shape(batch=batch, max_frames=frames, max_labels=width, classes=classes),
        describe_options(classes, blank, False, 0),
    )
    _check_labels(*(array.ctypes for array in arrays), None, *map(ctypes.byref, structs))
