import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from absent import standing_in_for

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RNNT_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / {"win32": "librnnt.dll", "darwin": "librnnt.dylib"}.get(sys.platform, "librnnt.so")


# Tests, and the programs that they start, use the package in the checkout with the library just built. With
# RNNT_INSTALLED they use the package that is installed, as a check of a wheel.
if os.environ.get("RNNT_INSTALLED"):
    os.environ["RNNT_LIBRARY"] = str(importlib.import_module("librnnt._native.library").PATH)
else:
    PACKAGE = str(ROOT / "bindings" / "python")
    sys.path.insert(0, PACKAGE)
    os.environ["PYTHONPATH"] = PACKAGE
    os.environ["RNNT_LIBRARY"] = str(LIBRARY)
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

# These download a model or need a toolkit, so they run only when named, as by `make test-toolkits`.
collect_ignore = ["models", "toolkits"]

FRAMEWORK_IMPORT = re.compile(r"^(import|from) (librnnt\.)?(torch|jax|transformers)", re.MULTILINE)
TRANSFORMERS_IMPORT = re.compile(r"^(import|from) transformers", re.MULTILINE)
FILES_LEFT_OUT = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="leave out the files that import PyTorch or JAX, and the tests marked `frameworks` or `slow`",
    )
    parser.addoption(
        "--without",
        action="append",
        default=[],
        choices=("jax", "torchaudio"),
        help="skip the tests that call this package, and still run the others in their files",
    )
    parser.addoption(
        "--no-transformers",
        action="store_true",
        help="leave out the files that import transformers, and name them",
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_collection(session):
    with standing_in_for(session.config.getoption("without")):
        yield


class LeftOut(pytest.File):
    """A file that is never imported. Unlike an ignored one, it may be named on the command line."""

    def collect(self):
        return []


def pytest_pycollect_makemodule(module_path, parent):
    for option, imports, packages in (
        ("quick", FRAMEWORK_IMPORT, "PyTorch or JAX"),
        ("no_transformers", TRANSFORMERS_IMPORT, "transformers"),
    ):
        if parent.config.getoption(option) and imports.search(module_path.read_text("utf-8")):
            parent.config.stash.setdefault(FILES_LEFT_OUT, {}).setdefault(packages, set()).add(
                module_path.name
            )
            return LeftOut.from_parent(parent, path=module_path)
    return None


def pytest_collection_modifyitems(config, items):
    unwanted = ["frameworks", "slow"] if config.getoption("quick") else []
    if sys.platform != "linux":
        unwanted.append("linux")
    left_out = [item for item in items if any(map(item.get_closest_marker, unwanted))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter, config):
    if sys.platform != "linux":
        terminalreporter.line(
            "Left out: the tests marked `linux`, which need its /proc, fork, pipes or linker"
        )
    for packages, files in config.stash.get(FILES_LEFT_OUT, {}).items():
        terminalreporter.line(f"Left out, as they import {packages}: {', '.join(sorted(files))}")


@pytest.fixture(autouse=True)
def seed_torch():
    """PyTorch seeds itself anew in each process, so a test could pass by luck."""
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def speech():
    """A trained model's tensors with peers' answers; see tests/data/README.md."""
    with np.load(ROOT / "tests" / "data" / "speech.npz") as file:
        arrays = dict(file)
    hidden = np.tanh(arrays["encoder"][:, :, None] + arrays["predictor"][:, None])
    return arrays | {"logits": hidden @ arrays["weight"].T + arrays["bias"]}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


def random_batch(seed, batch=3, frames=9, labels=4, classes=6, *, ctc=False, blank=0, dtype="float32"):
    """Logits, labels and both lengths; the first utterance fills the arrays."""
    random = np.random.default_rng(seed)
    shape = (batch, frames, classes) if ctc else (batch, frames, labels + 1, classes)
    input_lengths = random.integers(min(frames, 2 * labels) if ctc else 1, frames + 1, batch, np.int32)
    label_lengths = random.integers(1 if labels else 0, labels + 1, batch, np.int32)
    input_lengths[:1], label_lengths[:1] = frames, labels
    targets = (blank + random.integers(1, classes, (batch, labels), np.int32)) % classes
    return random.standard_normal(shape).astype(dtype), targets, input_lengths, label_lengths
