"""Feature transforms, compatible with Kaldi's nnet1."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._files import write_file
from ._inputs.arrays import Array, as_array, integers, require_shape
from ._native import declarations
from ._native.declarations import Options, TransformInfo
from ._native.library import function, int32, unchecked

_KINDS = {
    declarations.RNNT_STEP_SPLICE: "splice",
    declarations.RNNT_STEP_COPY: "copy_columns",
    declarations.RNNT_STEP_LENGTH_NORM: "length_norm",
    declarations.RNNT_STEP_ADD_SHIFT: "add_shift",
    declarations.RNNT_STEP_RESCALE: "rescale",
}


class Step(NamedTuple):
    kind: str
    indices: list[int]
    """A splice's offsets, or the columns to copy, counted from 0."""
    values: Array
    learn_rate_coef: float


_create = function("rnnt_transform_create")
_append = function("rnnt_transform_append")
_read = function("rnnt_transform_read")
_write = function("rnnt_transform_write")
_describe = function("rnnt_transform_get_info")
_get_step = function("rnnt_transform_get_step")
_get_parameters = function("rnnt_transform_get_parameters")
_set_parameters = function("rnnt_transform_set_parameters")
_update = function("rnnt_transform_update")
_sizes = function("rnnt_transform_sizes")
_forward = function("rnnt_transform_forward")
_backward = function("rnnt_transform_backward")


def _float32(name: str, values: ArrayLike, axes: str, extents: dict[str, int] | None = None) -> Array:
    array = as_array(name, values)
    if array.dtype.kind not in "fiu" and array.dtype.name != "bfloat16":
        raise TypeError(f"{name} has type {array.dtype}; it must hold real numbers")
    require_shape(name, array, axes, extents)
    return np.require(array, np.float32, ("C", "A"))


class FeatureTransform:
    """A chain of steps on float32 frames. Load one, or start from the input's dimension and add steps.

    Each method that adds a step returns the transform. To run it, call transform(features, lengths=None) on
    one (T, D) matrix or a padded batch, (B, T, D).

    >>> transform = librnnt.FeatureTransform(1).splice([-1, 0]).add_shift([0, 10])
    >>> transform.save("final.feature_transform")
    >>> librnnt.FeatureTransform.load("final.feature_transform")([[1.0], [2.0]]).tolist()
    [[1.0, 11.0], [1.0, 12.0]]
    """

    def __init__(self, input_dim: int) -> None:
        self._handle = c_void_p()
        self._destroy = unchecked("rnnt_transform_destroy")
        _create(int32("input_dim", input_dim), ctypes.byref(self._handle))

    def __del__(self) -> None:
        self._destroy(self._handle)

    @classmethod
    def loads(cls, data: bytes | str) -> FeatureTransform:
        """From a Kaldi model, text or binary, or from a prototype."""
        encoded = data.encode() if isinstance(data, str) else bytes(data)
        transform, handle = cls(1), c_void_p()
        _read(encoded, len(encoded), ctypes.byref(handle))
        transform._destroy(transform._handle)
        transform._handle = handle
        return transform

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> FeatureTransform:
        """Reads a file that holds what loads() takes."""
        try:
            return cls.loads(Path(path).read_bytes())
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def _written(self, form: int) -> bytes:
        size = c_size_t()
        _write(self._handle, form, None, 0, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        _write(self._handle, form, buffer, size, ctypes.byref(size))
        return buffer.raw

    def dumps(self, *, binary: bool = True) -> bytes:
        """As a Kaldi model, in its binary or its text form."""
        return self._written(declarations.RNNT_FORMAT_BINARY if binary else declarations.RNNT_FORMAT_TEXT)

    def save(self, path: str | os.PathLike[str], *, binary: bool = True) -> None:
        """Writes dumps() to a file. If that fails, an older file stays whole."""
        write_file(path, self.dumps(binary=binary))

    def __str__(self) -> str:
        return self._written(declarations.RNNT_FORMAT_SUMMARY).decode().rstrip()

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            (type(self).loads, (self.dumps(),))
            if self._info().step_count
            else (type(self), (self.input_dim,))
        )

    def _add(
        self, kind: int, indices: ArrayLike = (), values: ArrayLike = (), coefficient: float = 0
    ) -> FeatureTransform:
        picks, numbers = integers("indices", indices), _float32("values", values, "D")
        require_shape("indices", picks, "count")
        step = declarations.Step(
            kind=kind,
            count=int32("count", picks.size + numbers.size),
            learn_rate_coef=coefficient,
        )
        _append(self._handle, ctypes.byref(step), picks.ctypes, numbers.ctypes)
        return self

    def splice(self, offsets: ArrayLike) -> FeatureTransform:
        """Adds a step that puts the frames at these offsets side by side. Edge frames repeat."""
        return self._add(declarations.RNNT_STEP_SPLICE, offsets)

    def copy_columns(self, columns: ArrayLike) -> FeatureTransform:
        """Adds a step that picks these columns, counted from 0."""
        return self._add(declarations.RNNT_STEP_COPY, columns)

    def length_norm(self) -> FeatureTransform:
        """Adds a step that scales each frame to unit length."""
        return self._add(declarations.RNNT_STEP_LENGTH_NORM)

    def add_shift(self, values: ArrayLike, learn_rate_coef: float = 1.0) -> FeatureTransform:
        """Adds a step that adds a learned vector. learn_rate_coef scales its updates; 0 freezes it."""
        return self._add(declarations.RNNT_STEP_ADD_SHIFT, (), values, learn_rate_coef)

    def rescale(self, values: ArrayLike, learn_rate_coef: float = 1.0) -> FeatureTransform:
        """Adds a step that multiplies by a learned vector. learn_rate_coef is as in add_shift."""
        return self._add(declarations.RNNT_STEP_RESCALE, (), values, learn_rate_coef)

    def _info(self) -> TransformInfo:
        _describe(self._handle, ctypes.byref(info := TransformInfo()))
        return info

    @property
    def input_dim(self) -> int:
        return int(self._info().input_dim)

    @property
    def output_dim(self) -> int:
        return int(self._info().output_dim)

    @property
    def steps(self) -> list[Step]:
        found, values, step = [], self.parameters, declarations.Step()
        for index in range(self._info().step_count):
            _get_step(self._handle, index, ctypes.byref(step), None)
            learned = step.count if _KINDS[step.kind] in ("add_shift", "rescale") else 0
            indices = np.empty(step.count - learned, np.int32)
            _get_step(self._handle, index, ctypes.byref(step), indices.ctypes)
            found.append(Step(_KINDS[step.kind], indices.tolist(), values[:learned], step.learn_rate_coef))
            values = values[learned:]
        return found

    @property
    def parameters(self) -> Array:
        """A read-only copy of the values of all steps, in order. Assign to change them."""
        values = np.empty(self._info().parameter_count, np.float32)
        _get_parameters(self._handle, values.ctypes, values.size)
        values.flags.writeable = False
        return values

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        array = _float32("parameters", values, "count")
        _set_parameters(self._handle, array.ctypes, array.size)

    def update(self, gradient: ArrayLike, learn_rate: float) -> None:
        """Gradient descent: each parameter falls by learn_rate * its learn_rate_coef * its gradient."""
        array = _float32("gradient", gradient, "count")
        _update(self._handle, array.ctypes, array.size, learn_rate)

    def _features(self, features: ArrayLike) -> Array:
        array = as_array("features", features)
        return _float32("features", array, "T, D" if array.ndim == 2 else "B, T, D", {"D": self.input_dim})

    def _run(
        self, call: Any, features: Array, lengths: ArrayLike | None, others: list[Array], threads: int
    ) -> None:
        batch, frames = (1, *features.shape)[-3:-1]
        counts = None if lengths is None else integers("lengths", lengths)
        if counts is not None:
            require_shape("lengths", counts, "B", {"B": batch})
        options = ctypes.byref(Options(num_threads=int32("num_threads", threads)))
        sizes = {_forward: c_size_t(), _backward: c_size_t()}
        _sizes(self._handle, batch, frames, options, *map(ctypes.byref, sizes.values()))
        workspace = np.empty(sizes[call].value, np.uint8)
        arrays = (None if array is None else array.ctypes for array in (features, counts, *others))
        call(self._handle, None, *arrays, batch, frames, workspace.ctypes, workspace.size, options)

    def __call__(
        self, features: ArrayLike, lengths: ArrayLike | None = None, *, num_threads: int = 0
    ) -> Array:
        """One (T, D) matrix, or (B, T, D) with lengths; padding comes out as 0."""
        array = self._features(features)
        output = np.empty((*array.shape[:-1], self.output_dim), np.float32)
        self._run(_forward, array, lengths, [output], num_threads)
        return output

    def backward(
        self,
        features: ArrayLike,
        output_gradient: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        num_threads: int = 0,
    ) -> tuple[Array, Array]:
        """The gradients of the features and of the parameters."""
        array = self._features(features)
        extents = dict(zip("BTE"[-array.ndim :], (*array.shape[:-1], self.output_dim), strict=True))
        upstream = _float32("output_gradient", output_gradient, ", ".join(extents), extents)
        gradients = np.empty_like(array), np.empty(self._info().parameter_count, np.float32)
        self._run(_backward, array, lengths, [upstream, *gradients], num_threads)
        return gradients
