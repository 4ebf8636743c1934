"""Feature transforms as a module."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import features
from ._batches import Lengths, as_tensor, require_tensor
from ._errors import InputError
from ._internals import ConvertsItself
from ._operator.buffers import dtype_name
from ._operator.call import call
from ._torchscript import Scriptable, define_opaque, is_recorded, run_module, scripted_as


class FeatureTransform(Scriptable, ConvertsItself):
    """A copy of a librnnt.FeatureTransform whose values are parameters, frozen where the coefficient is 0.

    It computes in float32. Converting it to another type sets the type of its results, and rounds no values.

    >>> module = librnnt.torch.FeatureTransform(librnnt.FeatureTransform(2).add_shift([0, 10]))
    >>> optimizer = torch.optim.SGD(module.parameter_groups(learn_rate=0.1))
    >>> module(torch.ones(1, 2)).tolist()
    [[1.0, 11.0]]
    """

    _described = "_input_dim", "_steps", "_result_type"
    _result_type = "float32"

    def __init__(self, transform: features.FeatureTransform) -> None:
        super().__init__()
        if not isinstance(transform, features.FeatureTransform):
            raise TypeError(f"transform must be a librnnt.FeatureTransform, not {type(transform).__name__}")
        steps = transform.steps
        self._model = transform.dumps()
        self._input_dim = transform.input_dim
        self._steps = [(step.kind, step.indices) for step in steps]
        learned = [step for step in steps if step.values.size]
        self._coefficients = [step.learn_rate_coef for step in learned]
        self.values = torch.nn.ParameterList(
            torch.nn.Parameter(torch.tensor(step.values), step.learn_rate_coef != 0) for step in learned
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> FeatureTransform:
        return cls(features.FeatureTransform.load(path))

    def to_numpy(self) -> features.FeatureTransform:
        """A librnnt.FeatureTransform with the current values, which can save them for Kaldi."""
        transform = features.FeatureTransform.loads(self._model)
        transform.parameters = [number for values in self.values for number in values.tolist()]
        return transform

    def parameter_groups(self, learn_rate: float) -> list[dict[str, Any]]:
        """For an optimiser, with each rate scaled by its step's coefficient."""
        return [
            {"params": [values], "lr": learn_rate * scale}
            for values, scale in zip(self.values, self._coefficients, strict=True)
        ]

    def _conversion(self, convert: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
        result = convert(torch.empty(0, dtype=getattr(torch, self._result_type), device="cpu"))
        self._result_type = dtype_name(result)

        # A shift cancels a mean that may be far larger than what is left, so it needs all its digits.
        def without_rounding(values: Tensor) -> Tensor:
            converted = convert(values)
            is_rounded = converted.element_size() < values.element_size()
            return values.to(converted.device, torch.float32) if is_rounded else converted

        return without_rounding

    def _take_weights(self, weights: Sequence[Tensor]) -> None:
        vars(self)["values"] = weights

    def _scripted(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        weights: list[Tensor] = []
        for values in self.values:
            weights.append(values)
        output: Tensor = torch.ops.librnnt_recorded.transform(self._description, weights, features, lengths)
        return output

    @scripted_as(_scripted)
    def forward(self, features: Tensor, lengths: Lengths | None = None) -> Tensor:
        """One (T, D) matrix, or (B, T, D) with lengths. The result is 0 on padding."""
        if is_recorded(features, lengths):
            if lengths is not None and not isinstance(lengths, torch.fx.Proxy):
                lengths = as_tensor("lengths", lengths)
            recorded: Tensor = torch.ops.librnnt_recorded.transform(
                self._describe(), list(self.values), features, lengths
            )
            return recorded
        if require_tensor("features", features, 2, 3).shape[-1] != self._input_dim:
            raise InputError(
                f"features has {features.shape[-1]} columns; the transform takes {self._input_dim}"
            )
        frames = (features[None] if features.dim() == 2 else features).float()
        inputs = {"lengths": None if lengths is None else as_tensor("lengths", lengths)}
        if features.dim() == 2 and inputs["lengths"] is not None:
            inputs["lengths"] = inputs["lengths"].reshape(-1)
        values = iter([vector.float() for vector in self.values])
        for kind, indices in self._steps:
            inputs["features"] = frames
            inputs["values"] = next(values) if kind in ("add_shift", "rescale") else None
            (frames,) = call(
                kind, inputs, {"offsets" if kind == "splice" else "columns": indices} if indices else {}
            )
        # FSDP and TorchScript convert the values without telling the module.
        converted = [vector.dtype for vector in self.values if vector.dtype != torch.float32]
        frames = frames.to(converted[0] if converted else getattr(torch, self._result_type))
        return frames[0] if features.dim() == 2 else frames


def _transform(description: str, values: list[Tensor], features: Tensor, lengths: Tensor | None) -> Tensor:
    return run_module(description, False, values, [features] if lengths is None else [features, lengths])


# The transform has an operator of its own, since its lengths are optional, unlike other modules' arguments.
define_opaque(
    "transform", "(str description, Tensor[] values, Tensor features, Tensor? lengths) -> Tensor", _transform
)
