"""Completes a batch: pads ragged labels, works out missing lengths, and takes one utterance alone."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_array, plain_tensor

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class _Unpadded:
    def __repr__(self) -> str:
        return "UNPADDED"


# The default of both lengths, which takes_one_or_many replaces. None is refused, as it may come from a bug.
UNPADDED = cast(ArrayLike, _Unpadded())

_WITH_A_BATCH_AXIS = ("predictor", "labels", "label_windows", "band_starts", "arc_offsets")


def _is_list_of_rows(labels: Any) -> bool:
    return isinstance(labels, (list, tuple)) and len(labels) > 0 and all(np.ndim(row) == 1 for row in labels)


def _padded(rows: list[Array]) -> Array:
    """Pads with -1, so that a length beyond a row's end is refused."""
    # An empty list would make all the labels floats, and an unsigned row cannot hold the padding.
    kinds = [np.int64 if row.dtype.kind == "u" else row.dtype for row in rows if row.size]
    padded = np.full((len(rows), max(map(len, rows))), -1, np.result_type(np.int32, *kinds))
    for into, row in zip(padded, rows, strict=True):
        into[: len(row)] = row
    return padded


def _complete(given: dict[str, Any], scores: Array, ndim: int) -> None:
    """Pads ragged labels, and works out the lengths that are left out."""
    if "input_lengths" not in given:
        if scores.ndim != ndim:
            raise TypeError(
                f"input_lengths can be left out only of a batch with {ndim} axes, or of one utterance"
            )
        given["input_lengths"] = np.full(len(scores), scores.shape[1])
    if "labels" not in given:
        return
    if _is_list_of_rows(given["labels"]):
        rows = [np.asarray(row) for row in given["labels"]]
        given["labels"], counts = _padded(rows), [len(row) for row in rows]
    else:
        shape = as_array("labels", given["labels"]).shape
        counts = list(shape[-1:]) * shape[0] if shape else []
    given.setdefault("label_lengths", counts)


def _without_batch_axis(result: Any) -> Any:
    if not dataclasses.is_dataclass(result):
        return result[0]
    for name, value in vars(result).items():
        if isinstance(value, tuple):  # JointGradients; the weight's and the bias's have no batch axis
            joiner: Any = value
            own = joiner._replace(encoder=joiner.encoder[0], predictor=joiner.predictor[0])
        else:
            own = None if value is None else value[0]
        object.__setattr__(result, name, own)
    return result


def takes_one_or_many(
    ndim: int,
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """For a function whose first argument is a batch with `ndim` axes.

    It then also takes ragged lists of labels, no lengths where nothing is padded, and one utterance without
    the batch axis, whose results have none either.
    """

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        signature = inspect.signature(function)
        names = list(signature.parameters)
        first = names[0]

        # Binding takes a tenth of a small loss's time.
        @functools.cache
        def is_well_formed(count: int, keywords: tuple[str, ...]) -> bool:
            try:
                signature.bind(*range(count), **dict.fromkeys(keywords))
            except TypeError:
                return False
            return True

        @functools.wraps(function)
        def forgiving(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
            if not is_well_formed(len(arguments), tuple(keywords)):
                return function(*arguments, **keywords)  # Python's own TypeError is the clearest
            bound = (*zip(names, arguments, strict=False), *keywords.items())
            given: dict[str, Any] = {name: value for name, value in bound if value is not UNPADDED}
            given[first] = as_array(first, given[first])
            labels = given.get("labels", ())
            is_one = given[first].ndim == ndim - 1 and not _is_list_of_rows(labels) and np.ndim(labels) == 1
            if is_one:
                for name in (first, *_WITH_A_BATCH_AXIS):
                    if given.get(name) is not None:
                        given[name] = as_array(name, given[name])[None]
                for name in ("input_lengths", "label_lengths"):
                    if given.get(name) is not None:
                        given[name] = as_array(name, given[name]).reshape(-1)
            _complete(given, given[first], ndim)
            result = cast(Any, function)(**given)
            return cast(_Result, _without_batch_axis(result) if is_one else result)

        return forgiving

    return decorate


def takes_any_tensors(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Lets a function that needs no gradients take PyTorch's tensors, such as a model's parameters."""

    @functools.wraps(function)
    def reading(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        named = {name: plain_tensor(value) for name, value in keywords.items()}
        return function(*map(plain_tensor, arguments), **named)

    return reading
