"""The options of an operator, checked here because the dispatcher's messages are obscure."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._native.table import OPERATORS
from .._errors import InputTypeError

_PYTHON_TYPES: dict[str, Any] = {
    "int": (int, torch.SymInt),
    "float": (float, int, torch.SymFloat, torch.SymInt),
    "bool": int,
    "str": str,
    "int[]": (list, tuple),
}
_ATTRIBUTE_TYPES = {
    name: {attribute.name: attribute.type for attribute in operator.attributes}
    for name, operator in OPERATORS.items()
}


def as_number(value: Any) -> Any:
    """A NumPy scalar or a tensor of one element as Python's number, as torch's functions take them."""
    is_boxed = value.numel() == 1 if isinstance(value, Tensor) else isinstance(value, np.generic)
    return value.item() if is_boxed else value


def as_durations(name: str, values: Iterable[int]) -> tuple[int, ...]:
    durations = tuple([as_number(value) for value in values])
    for duration in durations:
        if not isinstance(duration, (int, torch.SymInt)):
            raise InputTypeError(f"{name} must hold integers, not {type(duration).__name__}")
    return durations


def checked_attributes(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    attributes = {}
    for key, given in options.items():
        kind = _ATTRIBUTE_TYPES[name][key]
        value = given if isinstance(given, _PYTHON_TYPES[kind]) else as_number(given)
        if not isinstance(value, _PYTHON_TYPES[kind]):
            raise InputTypeError(f"{key} must be {kind}, not {type(value).__name__}")
        attributes[key] = value
    if "clamp" in attributes:  # torchaudio spells "no clamp" as -1
        attributes["clamp"] = max(attributes["clamp"], 0.0)
    return attributes
