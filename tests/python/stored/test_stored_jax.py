"""A program that 1.1 exported from JAX gives its costs and gradient."""

import jax
import numpy as np
import pytest
from conftest import ROOT

import librnnt.jax  # noqa: F401 (it registers the program's custom call)

STORED = ROOT / "tests" / "data" / "1.1" / "jax"


def test_an_exported_program():
    if jax.__version_info__ < (0, 10):
        pytest.skip("JAX 0.10 exported it, and this one is older")
    program = jax.export.deserialize(bytearray((STORED / "losses.exported").read_bytes()))
    with np.load(STORED / "results.npz") as file:
        *arguments, costs, gradient = file.values()
    for found, expected in zip(program.call(*arguments), (costs, gradient), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=2e-5)
