"""Lets a test file import a package that is absent, so that only the tests that use it are skipped."""

import contextlib
import sys
import types

import pytest


class Absent(types.ModuleType):
    """A package and all that is in it. Naming one is harmless, as among a test's parameters; a call skips."""

    __all__ = ()

    def __getattr__(self, name):
        # Python and pytest probe every module for private names.
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *_arguments, **_keywords):
        pytest.skip(f"no {self.__name__}", allow_module_level=True)

    # To inspect a function is also to use it.
    __signature__ = property(__call__)


@contextlib.contextmanager
def standing_in_for(packages):
    """Only while the files are imported: other libraries would take a stand-in for the real package."""
    modules = {name: Absent(name) for name in packages}
    if "jax" in modules:
        import librnnt

        librnnt.jax = modules["librnnt.jax"] = Absent("jax")
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
