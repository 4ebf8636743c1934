"""Turns what users pass into the arrays of a padded batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._inputs import arrays
from .._native import tensors as _tensors
from .._native.table import Port


def is_traced(values: Any) -> bool:
    """jit turns a list of numbers into a list of tracers."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def is_on_host(values: Any) -> bool:
    if is_traced(values):
        return False
    return not isinstance(values, jax.Array) or all(device.platform == "cpu" for device in values.devices())


def as_array(name: str, values: Any) -> Any:
    """A JAX array if the values are one or are traced; else a NumPy array."""
    is_jax = isinstance(values, jax.Array) or is_traced(values)
    return jnp.asarray(values) if is_jax else arrays.as_array(name, values)


def _signed(labels: Any) -> Any:
    """The labels in a type that holds -1, the padding that is refused as a label."""
    if isinstance(labels, np.ndarray):
        return labels.astype(np.int64) if labels.dtype.kind == "u" else labels
    return labels.astype(jnp.promote_types(labels.dtype, jnp.int8))


def pad_labels(labels: Any) -> Any:
    """A list of transcripts of unequal lengths as an array; anything else as it is."""
    if not isinstance(labels, (list, tuple)):
        return labels
    if not all(isinstance(row, (list, tuple, range)) or getattr(row, "ndim", 0) == 1 for row in labels):
        return labels
    lengths = {len(row) for row in labels}
    if len(lengths) < 2:
        return labels
    rows = [_signed(as_array("labels", row)) if len(row) else np.zeros(0, np.int8) for row in labels]
    numpy: Any = jnp if is_traced(labels) else np
    return numpy.stack([numpy.pad(row, (0, max(lengths) - len(row)), constant_values=-1) for row in rows])


def fit_labels(labels: Any, width: int) -> Any:
    """Padded labels at the width that the scores imply. Lengths that need more are refused later."""
    labels = as_array("labels", labels)
    if isinstance(labels, np.ndarray):
        return arrays.fit_labels(labels, width)
    if labels.ndim != 2 or width in (-1, labels.shape[1]):
        return labels
    padding = (0, 0), (0, max(0, width - labels.shape[1]))
    return jnp.pad(_signed(labels)[:, :width], padding, constant_values=-1)


def trim_labels(labels: Any, label_lengths: Any) -> Any:
    """Without most of the padding that no transcript reaches, for which CTC would take memory on every frame.

    Each width is compiled anew, so it is a power of two.
    """
    if labels is None or label_lengths is None or not is_on_host(label_lengths):
        return labels
    labels, longest = as_array("labels", pad_labels(labels)), arrays.needed_width(label_lengths)
    if labels.ndim != 2 or longest is None:
        return labels
    width = 1 << longest.bit_length()
    return labels[:, :width] if width < labels.shape[1] else labels


def is_one_utterance(scores: Any, batched_rank: int, given: Mapping[str, Any]) -> bool:
    """The lengths and labels must agree that the batch axis is left out, or it is some other slip."""
    if scores.ndim != batched_rank - 1 or as_array("input_lengths", given["input_lengths"]).size != 1:
        return False
    if "labels" not in given:
        return bool(as_array("input_lengths", given["input_lengths"]).ndim == 0)
    return bool(as_array("labels", given["labels"]).ndim == 1)


def with_batch_axis(name: str, values: Any) -> Any:
    array = as_array(name, values)
    return array if name.endswith("_lengths") and array.ndim else array[None]


def as_batch(ports: Sequence[Port], inputs: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
    """An operator's inputs as a padded batch, and whether they were one utterance without that axis."""
    given = {port.name: inputs[port.name] for port in ports if inputs.get(port.name) is not None}
    for port in ports:
        if port.name not in given and not port.optional:
            raise TypeError(f"{port.name} is None")
    given |= {p.name: as_array(p.name, given[p.name]) for p in ports if p.is_float and p.name in given}
    if "labels" in given:
        given["labels"] = pad_labels(given["labels"])
    is_single = is_one_utterance(given[ports[0].name], len(ports[0].axes), given)
    for port in ports:
        if is_single and port.axes[0] == "B" and port.name in given:
            given[port.name] = with_batch_axis(port.name, given[port.name])
    for port in ports:
        if port.type == "real" and port.name in given:
            _tensors.check_kind(port, given[port.name].dtype.name)
            given[port.name] = given[port.name].astype(port.dtype(given[ports[0].name].dtype.name))
        elif (
            "labels" in given
            and "U+1" in port.axes
            and port.name in given
            and given[port.name].ndim == len(port.axes)
        ):
            given["labels"] = fit_labels(given["labels"], given[port.name].shape[port.axes.index("U+1")] - 1)
    return given, is_single


def convert(port: Port, given: Mapping[str, Any]) -> Any:
    """Integers that the host can read stay in NumPy, where they can be checked and nothing wraps."""
    values = given.get(port.name)
    if values is None:
        return None
    if not port.is_float and is_on_host(values):
        lengths = given.get("label_lengths") if port.name == "labels" else None
        return arrays.integers(port.name, values, port.type, lengths if is_on_host(lengths) else None)
    array = as_array(port.name, values)
    _tensors.check_kind(port, array.dtype.name)
    if port.is_float or array.dtype == port.type:
        return jnp.asarray(array)
    narrow = array.astype(port.type)
    return jnp.where(narrow.astype(array.dtype) == array, narrow, -1)
