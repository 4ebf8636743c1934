"""The examples that need transformers are true."""

import pytest
import transformers  # noqa: F401  # It tells conftest.py which runs must leave this file out.
from docstrings import public_names, run_example


@pytest.mark.parametrize("value", public_names("librnnt.torch", with_transformers=True))
def test_example(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example(value, "PyTorch")
