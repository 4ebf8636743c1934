"""Recognises a toolkit's objects by name, and overrides the methods of one module, reversibly."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, SupportsIndex

import torch


class Change(NamedTuple):
    """One line of accelerate()'s report. Without `apply`, it says what is left as it was."""

    text: str
    apply: Callable[[], None] | None = None


def comes_from(definition: object, package: str) -> bool:
    return str(getattr(definition, "__module__", "")).partition(".")[0] == package


def is_a(value: object, package: str, *class_names: str) -> bool:
    """isinstance, without importing the package."""
    return any(kind.__name__ in class_names and comes_from(kind, package) for kind in type(value).__mro__)


def has_own_methods(value: object, package: str, class_name: str, *methods: str) -> bool:
    """Whether it is of that class, and nobody has replaced those methods."""
    kinds = original_class(value).__mro__
    for depth, kind in enumerate(kinds):
        if kind.__name__ == class_name and comes_from(kind, package):
            return not any(method in vars(heir) for heir in (value, *kinds[:depth]) for method in methods)
    return False


class Switched(torch.nn.Module):
    """The base of our overrides. switch() gives a module a class that derives from an override and its own.

    Unlike a method bound to the instance, a class follows the module into its copies and replicas.
    """

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        # Pickle finds classes by name, and ours has that of the original.
        state = super().__reduce_ex__(2)[2:]
        return new_switched_module, type(self).__bases__, *state


@functools.cache
def _switched_class(override: type, original: type) -> type[Any]:
    # Toolkits write the name of a class into their checkpoints.
    names = {"__module__": original.__module__, "__qualname__": original.__qualname__}
    return type(original.__name__, (override, original), names)


def new_switched_module(override: type, original: type) -> Any:
    """Pickles name this function and the overrides, so they must stay where they are."""
    return object.__new__(_switched_class(override, original))


def original_class(value: object) -> type:
    bases = type(value).__bases__
    return bases[1] if len(bases) == 2 and Switched in bases[0].__bases__ else type(value)


def switch(module: torch.nn.Module, override: type) -> None:
    module.__class__ = _switched_class(override, original_class(module))


def switching(text: str, module: torch.nn.Module, override: type[Switched]) -> Change:
    return Change(text, functools.partial(switch, module, override))


def switch_back(module: torch.nn.Module) -> None:
    module.__class__ = original_class(module)
