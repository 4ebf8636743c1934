"""Each public name for PyTorch has a true example. See also test_accelerate_docstrings.py."""

import pytest
from docstrings import public_names, run_example

import librnnt.torch

PACKAGES = [librnnt.torch.__name__ + name for name in ("", ".k2", ".speechbrain", ".warprnnt_pytorch")]


@pytest.mark.parametrize("value", public_names(*PACKAGES, with_transformers=False))
def test_example(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example(value, "PyTorch")
