"""What a bug report needs to say about the installation."""

import contextlib
import os
import platform
from importlib import metadata

from ._native.library import PATH, capabilities, version

_PACKAGES = "numpy", "torch", "jax", "transformers"
_VARIABLES = "OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "CUDA_VISIBLE_DEVICES", "RNNT_LIBRARY"


def show_config() -> None:
    """Prints the version, CPU kernels, threads and CUDA support, to paste into a bug report.

    It imports no framework. Like capabilities(), it starts the CUDA driver, so do not fork after it.

    >>> librnnt.show_config()
    librnnt ...
    CPU kernels ...
    """
    found = capabilities()
    major, minor = found.cuda_version // 1000, found.cuda_version % 1000 // 10
    lines = {
        "librnnt": f"{version()}, from {PATH}",
        "CPU kernels": found.kernels,
        "Threads": f"{found.threads}, of {os.cpu_count()} cores",
        "CUDA": f"{major}.{minor}, with {found.gpu_count} GPUs" if major else "not in this build",
        "System": platform.platform(),
        "Python": platform.python_version(),
    }
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            lines[package] = metadata.version(package)
    lines |= {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    width = max(map(len, lines))
    for name, value in lines.items():
        print(f"{name:{width}}  {value}")
