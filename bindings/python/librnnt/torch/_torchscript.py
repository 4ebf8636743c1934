"""Lets torch.fx, torch.jit.trace and torch.jit.script record a public function or module as one node.

They cannot follow its Python: a trace would freeze every width and choice, and TorchScript knows too little
of the language. The node is an operator of torch.ops.librnnt_recorded, which runs the function itself.
Saved files name those operators, so their schemas may only grow by arguments with defaults.
"""

import collections
import collections.abc
import functools
import inspect
import json
import linecache
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor
from torch.fx import Proxy

from .._inputs.options import DEFAULT_FALSE, DEFAULT_TRUE
from ._batches import Labels, Lengths, as_labels, as_tensor
from ._errors import InputError
from ._internals import tree_leaves
from ._operator.attributes import as_durations, as_number

_Function = TypeVar("_Function", bound=Callable[..., Any])

_CLASSES: dict[str, type["Scriptable"]] = {}

LIBRARY = torch.library.Library("librnnt_recorded", "FRAGMENT")


def define_opaque(name: str, schema: str, body: Callable[..., Any]) -> None:
    # "Conservative" keeps TorchScript from merging or folding calls, which may draw random numbers.
    LIBRARY.define(name + schema, "CONSERVATIVE")
    LIBRARY.impl(name, body, "CompositeImplicitAutograd")


def _has_soft_default(parameter: inspect.Parameter) -> bool:
    """Such a default differs from the equal bool, so it travels as None."""
    return parameter.default is DEFAULT_TRUE or parameter.default is DEFAULT_FALSE


def _type_of(parameter: inspect.Parameter) -> tuple[str, bool]:
    """As a schema spells it, and whether it may be None."""
    annotation = parameter.annotation
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    choices = typing.get_args(annotation) if is_union else (annotation,)
    generics: dict[Any, str] = {typing.Literal: "str", collections.abc.Sequence: "int[]"}
    name = generics.get(typing.get_origin(choices[0])) or choices[0].__name__
    return name, type(None) in choices or _has_soft_default(parameter)


def _script_parameter(parameter: inspect.Parameter) -> str:
    name, is_optional = _type_of(parameter)
    annotation = "List[int]" if name == "int[]" else name
    text = f"{parameter.name}: {f'Optional[{annotation}]' if is_optional else annotation}"
    if parameter.default is parameter.empty:
        return text
    default = None if _has_soft_default(parameter) else parameter.default
    return f"{text} = {float(default) if name == 'float' and default is not None else default!r}"


def _scriptable_twin(function: Callable[..., Any]) -> Any:
    """The function's signature in TorchScript, without the options that change its result's type."""
    name, signature = function.__name__, inspect.signature(function)
    kept = [p for p in signature.parameters.values() if not p.name.startswith("return_")]
    arguments = ["False" if key.startswith("return_") else key for key in signature.parameters]
    scope: dict[str, Any] = {"__name__": __name__, "torch": torch, "Tensor": Tensor}
    scope |= {generic: getattr(typing, generic) for generic in ("List", "Optional")}
    result = "found[0], found[1]" if typing.get_origin(signature.return_annotation) is tuple else "found[0]"
    if fields := getattr(signature.return_annotation, "_fields", None):
        scope["Result"] = collections.namedtuple("Result", fields)
        result = f"Result({', '.join(f'found[{i}]' for i in range(len(fields)))})"
    source = (
        f"def {name}({', '.join(map(_script_parameter, kept))}):\n"
        f"    found = torch.ops.librnnt_recorded.{name}({', '.join(arguments)})\n"
        f"    return {result}\n"
    )
    # TorchScript reads a function's source, through this cache.
    path = f"<librnnt.torch.{name}>"
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    exec(compile(source, path, "exec"), scope)
    return scope[name]


def recordable(function: _Function) -> _Function:
    """Registers a function that begins with `if is_recorded(...): return record(function, locals())`."""
    # In PyTorch 2.6, fx fails on two unions that are equal but not the same object.
    seen: dict[Any, Any] = {}
    function.__annotations__.update(
        {name: seen.setdefault(x, x) for name, x in function.__annotations__.items()}
    )
    parameters = list(inspect.signature(function).parameters.values())

    def body(*values: Any) -> Any:
        # The dispatcher leaves out the last arguments if they have their defaults.
        given = {p.name: values[i] if i < len(values) else p.default for i, p in enumerate(parameters)}
        left_out = [p.name for p in parameters if given[p.name] is None and _has_soft_default(p)]
        return tree_leaves(function(**{key: value for key, value in given.items() if key not in left_out}))

    declared = [f"{_type_of(p)[0]}{'?' * _type_of(p)[1]} {p.name}" for p in parameters]
    # Files of 1.1 lack the parameters from arc_offsets on.
    names = [*(p.name for p in parameters), "arc_offsets"]
    for i in range(names.index("arc_offsets"), len(parameters)):
        declared[i] += f"={parameters[i].default}"
    schema = f"({', '.join(declared)}) -> Tensor[]"
    define_opaque(function.__name__, schema, body)
    if "int? seed" in declared:  # A trace would fix a tensor that stands for an int.
        define_opaque(f"{function.__name__}_seeded", schema.replace("int? seed", "Tensor seed"), body)
    vars(function)["__prepare_scriptable__"] = functools.cache(lambda: _scriptable_twin(function))
    return function


def is_recorded(first: object, second: object) -> bool:
    """Whether torch.fx or torch.jit.trace is recording a call that has these arguments."""
    return isinstance(first, Proxy) or isinstance(second, Proxy) or torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]


def _traced_argument(parameter: inspect.Parameter, value: Any) -> Any:
    kind, _ = _type_of(parameter)
    if value is None or value is DEFAULT_TRUE or value is DEFAULT_FALSE:
        return None
    if parameter.annotation == Labels:
        return as_labels(parameter.name, value)
    if parameter.annotation in (Lengths, Lengths | None):
        return as_tensor(parameter.name, value)
    if kind == "int[]":
        return as_durations(parameter.name, value)
    is_seed = parameter.name == "seed" and isinstance(value, Tensor)
    return value if kind == "Tensor" or is_seed else as_number(value)


def record(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """Adds the call to the graph that is being recorded, and gives its result."""
    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    if proxy := [x for x in arguments.values() if isinstance(x, Proxy)][:1]:
        given = {p.name: arguments[p.name] for p in parameters if arguments[p.name] is not p.default}
        return proxy[0].tracer.create_proxy("call_function", function, (), given)
    suffix = "_seeded" if isinstance(arguments.get("seed"), Tensor) else ""
    operator = getattr(torch.ops.librnnt_recorded, function.__name__ + suffix)
    first, *others = operator(*[_traced_argument(p, arguments[p.name]) for p in parameters])
    if hasattr(signature.return_annotation, "_fields"):
        return signature.return_annotation(first, *others)
    if arguments.get("return_grad"):
        return first, tuple(others)
    return (first, *others) if others else first


def as_one_node(scores: object, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls the function; or, if torch.fx is recording `scores`, has its graph call it on every run."""
    if isinstance(scores, Proxy):
        return scores.tracer.create_proxy("call_function", function, arguments, {})
    return function(*arguments)


class Scriptable(torch.nn.Module):
    """A module that a description and a list of weights can rebuild."""

    __jit_ignored_attributes__: ClassVar[list[str]] = ["options"]
    _described: ClassVar[tuple[str, ...]]
    """The attributes that forward reads, besides the weights."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "_described" in vars(cls):
            _CLASSES[cls.__name__] = cls

    def _describe(self) -> str:
        ours = next(cls for cls in type(self).__mro__ if "_described" in vars(cls))
        attributes = {name: getattr(self, name) for name in self._described}
        return json.dumps([ours.__name__, attributes], default=_encode)

    def _take_weights(self, weights: Sequence[Tensor]) -> None:
        """Puts them where forward looks for them."""

    def __prepare_scriptable__(self) -> "Scriptable":
        # PyTorch puts what this returns in the caller's model, so it must not be a stand-in.
        self._description = self._describe()
        return self


def _encode(value: Any) -> Any:
    """Tensors and NumPy's numbers, for JSON."""
    return {"tensor": value.tolist()} if isinstance(value, Tensor) else value.tolist()


@functools.lru_cache(maxsize=64)
def _decode(description: str) -> Any:
    return json.loads(
        description, object_hook=lambda x: torch.tensor(x["tensor"], device="cpu") if "tensor" in x else x
    )


def run_module(description: str, training: bool, weights: list[Tensor], arguments: list[Tensor]) -> Tensor:
    name, attributes = _decode(description)
    module = object.__new__(_CLASSES[name])
    vars(module).update(attributes, training=training)
    module._take_weights(weights)
    result = module.forward(*arguments)
    if not isinstance(result, Tensor):
        raise InputError(f"a scripted {name} returns only the loss, so it cannot have return_ options")
    return result


define_opaque(
    "module", "(str description, bool training, Tensor[] weights, Tensor[] arguments) -> Tensor", run_module
)


def scripted_as(twin: Callable[..., Tensor]) -> Callable[[_Function], _Function]:
    """TorchScript compiles the twin's source in place of this method's, whose signature it cannot read."""

    def decorate(forward: _Function) -> _Function:
        vars(forward).update(__signature__=inspect.signature(forward), __wrapped__=twin)
        return forward

    return decorate
