"""Lets torch.jit.script compile our modules, as one operator that runs the module's own forward."""

import functools
import inspect
import json
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from ._errors import InputError
from ._recording import define_opaque

_Forward = TypeVar("_Forward", bound=Callable[..., Any])

_CLASSES: dict[str, type["Scriptable"]] = {}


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


def scripted_as(twin: Callable[..., Tensor]) -> Callable[[_Forward], _Forward]:
    """TorchScript compiles the twin's source in place of this method's, whose signature it cannot read."""

    def decorate(forward: _Forward) -> _Forward:
        vars(forward).update(__signature__=inspect.signature(forward), __wrapped__=twin)
        return forward

    return decorate
