"""Each public name for JAX has a true example."""

import pytest
from docstrings import public_names, run_example

import librnnt.jax


@pytest.mark.parametrize("value", public_names(librnnt.jax.__name__))
def test_example(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example(value, "JAX")
