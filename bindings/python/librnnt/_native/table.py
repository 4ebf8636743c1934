"""The operator table's descriptions, read once. Each framework's adapter is built from them."""

import functools
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import declarations
from .declarations import AttributeInfo, OpInfo, PortInfo
from .library import constant, unchecked

_ATTRIBUTE_TYPES = {
    declarations.RNNT_ATTRIBUTE_INT: "int",
    declarations.RNNT_ATTRIBUTE_FLOAT: "float",
    declarations.RNNT_ATTRIBUTE_BOOL: "bool",
    declarations.RNNT_ATTRIBUTE_CHOICE: "str",
    declarations.RNNT_ATTRIBUTE_INTS: "int[]",
}
_PORT_TYPES = {constant("port", name): name for name in ("float", "real", "int32", "int64", "uint8")}
_PORT_FLAGS = "optional", "hidden", "differentiable", "backward_reads", "strided", "in_place"


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str  # as PyTorch's schemas spell it
    default: Any  # None if it must be given


@dataclass(frozen=True)
class Port:
    name: str
    type: str  # "float", "real" or an integer dtype
    axes: tuple[str, ...]
    optional: bool
    hidden: bool
    differentiable: bool
    backward_reads: bool
    strided: bool
    in_place: bool

    @functools.cached_property
    def is_float(self) -> bool:
        return self.type in ("float", "real")

    def dtype(self, float_dtype: str) -> str:
        if self.type == "real":
            return "float64" if float_dtype == "float64" else "float32"
        return float_dtype if self.type == "float" else self.type


@dataclass(frozen=True)
class Operator:
    name: str
    attributes: tuple[Attribute, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    formulas: str
    visible: int
    """The number of outputs before the hidden ones."""

    @functools.cached_property
    def places(self) -> dict[str, int]:
        """The index of each input."""
        return {port.name: i for i, port in enumerate(self.inputs)}

    def output_shapes(
        self,
        shapes: Sequence[Sequence[Any] | None],
        float_dtype: str,
        attributes: Mapping[str, Any],
        minimum: Callable[[Any, Any], Any] = min,
    ) -> list[tuple[Any, ...]]:
        """From the published formulas, so that extents may be symbols."""
        names = {**attributes, "r": 8 if float_dtype == "float64" else 4, "min": minimum, "len": len}
        for port, shape in zip(self.inputs, shapes, strict=True):
            if shape is None:
                continue
            if len(shape) != len(port.axes):
                raise ValueError(
                    f"{self.name}: {port.name} has {len(shape)} axes; it must be ({','.join(port.axes)})"
                )
            for axis, size in zip(port.axes, shape, strict=True):
                names.setdefault(axis[0], size - 1 if axis.endswith("+1") else size)
        for formula in filter(None, self.formulas.split(";")):
            letter, expression = formula.split("=", 1)
            names[letter.strip()] = eval(expression, names)
        return [tuple(eval(axis, names) for axis in port.axes) for port in self.outputs]


def _attribute(info: AttributeInfo) -> Attribute:
    kind = _ATTRIBUTE_TYPES[info.type]
    text = info.default_value and info.default_value.decode()
    parse: Callable[[str], Any] = {"str": str, "float": float}.get(kind, json.loads)
    return Attribute(info.name.decode(), kind, None if text is None else parse(text))


def _port(info: PortInfo) -> Port:
    flags = {name: bool(info.flags & constant("port", name)) for name in _PORT_FLAGS}
    return Port(info.name.decode(), _PORT_TYPES[info.type], tuple(info.axes.decode().split(",")), **flags)


def _operator(info: OpInfo) -> Operator:
    outputs = tuple(_port(item.contents) for item in info.outputs[: info.output_count])
    return Operator(
        info.name.decode(),
        tuple(
            _attribute(item.contents)
            for item in (info.attributes[: info.attribute_count] if info.attributes else ())
        ),
        tuple(_port(item.contents) for item in info.inputs[: info.input_count]),
        outputs,
        info.formulas.decode(),
        sum(not port.hidden for port in outputs),
    )


_infos = itertools.takewhile(bool, map(unchecked("rnnt_op_describe"), itertools.count()))
OPERATORS = {info.contents.name.decode(): _operator(info.contents) for info in _infos}
