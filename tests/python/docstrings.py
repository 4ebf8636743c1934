"""Runs the example in a docstring as a reader of the reference would: alone, after the stated imports."""

import doctest
import importlib
import inspect
import re

import pytest
from conftest import ROOT

SHARED_PAGE = ROOT / "docs" / "reference" / "shared.md"
IMPORTS = dict(re.findall(r"^# (.*)\n((?:(?:from|import) .*\n)+)", SHARED_PAGE.read_text("utf-8"), re.M))


def public_names(*packages, with_transformers=None):
    """Parameters for a test: all names, or only those whose examples do or do not need transformers."""
    found = {}
    for package in map(importlib.import_module, packages):
        for name in package.__all__:
            value = getattr(package, name)
            if with_transformers in (None, "from transformers import" in (value.__doc__ or "")):
                found.setdefault(value, f"{package.__name__}.{name}")
    return [pytest.param(value, id=name) for value, name in found.items()]


def run_example(value, framework=None):
    """Also runs those of a class's methods. Call it in a temporary folder."""
    # Not inspect.getdoc, which would let a class pass with the example of its base.
    assert ">>> " in (value.__doc__ or ""), f"the docstring of {value.__name__} has no example"
    methods = filter(inspect.isroutine, vars(value).values()) if inspect.isclass(value) else ()
    for owner in value, *methods:
        names = {"__name__": "__main__"}
        exec(IMPORTS["Any example"] + (IMPORTS[f"For {framework}"] if framework else ""), names)
        test = doctest.DocTestParser().get_doctest(owner.__doc__ or "", names, value.__name__, None, 0)
        report = []
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
        outcome = runner.run(test, out=report.append)
        assert not outcome.failed, "".join(report)
        assert not any(doctest.SKIP in example.options for example in test.examples), "a line is skipped"
