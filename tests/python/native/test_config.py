"""show_config()."""

import os
import sys

import numpy as np
from conftest import run

import librnnt


def test_it_reports_the_installation_without_importing_a_framework():
    program = "import sys, librnnt; librnnt.show_config(); assert not {'torch', 'jax'} & set(sys.modules)"
    printed = run(sys.executable, "-c", program, env=os.environ | {"OMP_NUM_THREADS": "1"})
    lines = {name: value.strip() for name, value in (line.split("  ", 1) for line in printed.splitlines())}
    found = librnnt.capabilities()
    assert lines["librnnt"].startswith(f"{librnnt.__version__}, from ")
    assert lines["CPU kernels"] == found.kernels
    assert lines["Threads"].startswith("1, of ")
    assert (lines["CUDA"] == "not in this build") == (found.cuda_version == 0)
    assert (lines["numpy"], lines["OMP_NUM_THREADS"]) == (np.__version__, "1")
