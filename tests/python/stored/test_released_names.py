"""Every name that a release's manual shows, or that its pickles can hold, still leads to something."""

import importlib
import pkgutil
import re

import pytest
from conftest import ROOT

PACKAGES = [
    "librnnt",
    *(pytest.param(f"librnnt.{name}", marks=pytest.mark.frameworks) for name in ("torch", "jax")),
]


def package_of(name):
    return next((f"librnnt.{part}" for part in re.split("[.:]", name) if part in ("torch", "jax")), "librnnt")


def resolves(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


@pytest.mark.parametrize("package", PACKAGES)
@pytest.mark.parametrize("release", ["1.0", "1.1", "1.2"])
@pytest.mark.parametrize("file", ["names.txt", "pickled_names.txt"])
def test_the_names_resolve(file, release, package):
    importlib.import_module(package)
    shown = (ROOT / "tests" / "data" / release / file).read_text().split()
    names = [name for name in shown if package_of(name) == package]
    assert names
    assert [name for name in names if not resolves(name)] == []
