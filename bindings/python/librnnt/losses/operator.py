"""Runs an operator of the table on NumPy arrays.

A loss's options have the names of the table's attributes, so each function hands on its locals().
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import Array, dtype_name, element_strides, floats, integers
from .._native import op as _op
from .._native import tensors as _tensors
from .._native.open_lattice import operator_for
from .._native.table import Operator

Gradients = TypeVar("Gradients")
AnyLoss = TypeVar("AnyLoss", bound="Loss[Any]")


def _form(array: Array) -> _tensors.Form:
    strides = None if array.flags.c_contiguous else element_strides(array)
    return dtype_name(array.dtype), array.shape, strides, -1


def describe(arrays: Sequence[Array | None]) -> _tensors.Forms:
    return tuple([None if x is None else _form(x) for x in arrays])


def _addresses(arrays: Sequence[Array | None]) -> list[int]:
    return [0 if x is None else x.ctypes.data for x in arrays]


def convert_inputs(operator: Operator, given: Mapping[str, ArrayLike | None]) -> list[Array | None]:
    arrays: list[Array | None] = []
    for port in operator.inputs:
        values = given.get(port.name)
        if values is None:
            if not port.optional:
                raise TypeError(f"{port.name} is None")
            arrays.append(None)
        elif port.type == "real" and arrays[0] is not None:
            arrays.append(
                np.ascontiguousarray(floats(port.name, values), port.dtype(dtype_name(arrays[0].dtype)))
            )
        elif port.is_float:
            arrays.append(floats(port.name, values, strided=port.strided))
        else:
            lengths = given.get("label_lengths") if port.name == "labels" else None
            arrays.append(integers(port.name, values, port.type, lengths))
    return arrays


class Run:
    """A forward pass, from which a backward pass can follow. `options` is as in _op.create."""

    def __init__(
        self,
        name: str,
        inputs: Mapping[str, ArrayLike | None],
        options: Mapping[str, Any],
        *,
        for_backward: bool,
        threads: int,
    ) -> None:
        self._op = _op.create(name, options)
        self._threads = threads
        self._inputs = convert_inputs(self._op.operator, inputs)
        assert self._inputs[0] is not None
        dtype, forms = self._inputs[0].dtype, describe(self._inputs)
        ports = self._op.operator.outputs
        self._outputs = [
            None
            if port.hidden and not for_backward
            else np.empty(shape, dtype if port.type == "float" else port.dtype(dtype_name(dtype)))
            for port, shape in zip(ports, _op.output_shapes(self._op, forms), strict=True)
        ]
        self._forms = forms + describe(self._outputs)
        self._addresses = _addresses(self._inputs + self._outputs)
        self._run(_op.FORWARD if for_backward else _op.INFERENCE)
        self.outputs = {
            port.name: array for port, array in zip(ports, self._outputs, strict=True) if array is not None
        }

    def _run(self, which: int, *gradients: Array | None) -> None:
        prepared = _op.prepare(self._op, which, self._threads, self._forms + describe(gradients))
        workspace = None if prepared.is_self_contained else np.empty(prepared.workspace_bytes, np.uint8)
        prepared.run(self._addresses + _addresses(gradients), *_addresses([workspace]))

    def backward(self, upstream: Array) -> dict[str, Array]:
        """The gradients of the inputs but the offsets, given that of the first output."""
        ports = self._op.operator.inputs
        gradients = [
            np.empty(array.shape, array.dtype)
            if port.differentiable and port.type == "float" and array is not None
            else None
            for port, array in zip(ports, self._inputs, strict=True)
        ]
        self._run(_op.BACKWARD, *gradients, upstream, *[None] * (len(self._outputs) - 1))
        return {port.name: array for port, array in zip(ports, gradients, strict=True) if array is not None}


@dataclass(frozen=True)
class Loss(Generic[Gradients]):
    """What a NumPy loss returns.

    >>> loss = librnnt.ctc_loss(np.zeros((1, 1, 2)), [[1]])
    >>> print(loss.costs.round(2), loss.gradients.round(2))
    [0.69] [[[ 0.5 -0.5]]]
    """

    costs: Array
    """(B,): minus the log-probability of each transcript; float32 unless the input is float64."""
    gradients: Gradients | None
    """Of the sum of the costs; None with gradients=False."""
    outcomes: Array
    """(B,) Outcome values."""
    # Not a field, so that the constructor and dataclasses.astuple() keep their values.
    posteriors = cast("Array | None", None)
    """With return_posteriors or arc_offsets, of which they are minus the gradient."""


def run_transducer(name: str, inputs: Mapping[str, ArrayLike | None], arguments: Mapping[str, Any]) -> Run:
    """`arguments` are those of the loss's function."""
    inputs = {**inputs, "label_windows": arguments["label_windows"], "arc_offsets": arguments["arc_offsets"]}
    name, options = operator_for(name, inputs, arguments, arguments["return_posteriors"])
    return Run(name, inputs, options, for_backward=arguments["gradients"], threads=arguments["num_threads"])


def with_outputs(loss: AnyLoss, run: Run, *names: str) -> AnyLoss:
    """Sets the attributes that are no fields."""
    vars(loss).update({name: run.outputs[name] for name in names if name in run.outputs})
    return loss


def loss_of(run: Run) -> Loss[Array]:
    costs = run.outputs["costs"]
    gradients = run.backward(np.ones_like(costs))["logits"] if "saved" in run.outputs else None
    return with_outputs(Loss(costs, gradients, run.outputs["outcomes"]), run, "posteriors")
