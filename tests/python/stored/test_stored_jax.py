"""A program that a release exported from JAX gives its costs and gradient."""

import jax
import numpy as np
import pytest
from conftest import ROOT

import librnnt.jax  # noqa: F401 (it registers the program's custom call)


@pytest.mark.parametrize("release", ["1.1", "1.2"])
def test_an_exported_program(release):
    stored = ROOT / "tests" / "data" / release / "jax"
    if jax.__version_info__ < (0, 10):
        pytest.skip("JAX 0.10 exported it, and this one is older")
    program = jax.export.deserialize(bytearray((stored / "losses.exported").read_bytes()))
    with np.load(stored / "results.npz") as file:
        *arguments, costs, gradient = file.values()
    for found, expected in zip(program.call(*arguments), (costs, gradient), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=2e-5)
