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
RUNNER = BUILD / "tests" / "runner"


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
os.environ["RNNT_INSTALL_FOR_TESTS"] = "1"  # see cmake/Install.cmake

# These download a model or need a toolkit, so they run only when named, as by `make test-toolkits`.
collect_ignore = ["models", "toolkits"]

FRAMEWORK_IMPORT = re.compile(r"^(import|from) (librnnt\.)?(torch|jax|transformers)", re.MULTILINE)
TRANSFORMERS_IMPORT = re.compile(r"^(import|from) (transformers|onnx|yaml)", re.MULTILINE)
NEEDS_FRAMEWORKS = "Left to `make test`, for PyTorch or JAX"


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
        help="leave out the files that import transformers, onnx or yaml, and name them",
    )
    parser.addoption(
        "--runner",
        action="store_true",
        help="give PyTorch the cards of tests/runner, for the tests marked `gpu`",
    )


def pytest_configure(config):
    if config.getoption("runner"):
        os.environ["RNNT_LIBRARY"] = str(RUNNER / "librnnt_on_runner.so")
        importlib.import_module("on_runner")


@pytest.hookimpl(hookwrapper=True)
def pytest_collection(session):
    with standing_in_for(session.config.getoption("without")):
        yield


class WholeFile(pytest.Item):
    """Stands for all the tests of a file in the reports."""

    def runtest(self):
        raise AssertionError("this item must be skipped")

    def reportinfo(self):
        return self.path, 0, self.name


class LeftOut(pytest.File):
    """A file that is never imported. Unlike an ignored one, it is reported, and may be named in a command."""

    def collect(self):
        yield WholeFile.from_parent(self, name="*")


def pytest_pycollect_makemodule(module_path, parent):
    for option, imports, reason in (
        ("quick", FRAMEWORK_IMPORT, NEEDS_FRAMEWORKS),
        ("no_transformers", TRANSFORMERS_IMPORT, "Left to `make test`, for transformers, onnx or yaml"),
    ):
        if parent.config.getoption(option) and imports.search(module_path.read_text("utf-8")):
            file = LeftOut.from_parent(parent, path=module_path)
            file.add_marker(pytest.mark.skip(reason=reason))
            return file
    return None


def pytest_collection_modifyitems(config, items):
    """Skips rather than deselects, so that the reports name each test and its reason."""
    is_quick = config.getoption("quick")
    for marker, is_unwanted, reason in (
        ("linux", sys.platform != "linux", "Needs Linux's /proc, fork, pipes or linker"),
        ("release", config.getoption("markexpr") != "release", "Left to `.ci/release`"),
        ("frameworks", is_quick, NEEDS_FRAMEWORKS),
        ("slow", is_quick, "Left to `make test`, as slow"),
    ):
        for item in items:
            if is_unwanted and item.get_closest_marker(marker):
                item.add_marker(pytest.mark.skip(reason=reason))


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
        pytest.skip("no GPU; `.ci/release` runs it on the PTX runner")
    return request.param


@pytest.fixture(scope="session")
def tiny_wav2vec2(tmp_path_factory):
    return importlib.import_module("tiny_wav2vec2").save_model(tmp_path_factory.mktemp("wav2vec2"))


@pytest.fixture
def command(tiny_wav2vec2, tmp_path, monkeypatch, capsys):
    """Runs a verb of librnnt in `tmp_path`. Gives its exit status, its output and its messages."""
    from librnnt.command.main import main

    def call(verb, *arguments):
        capsys.readouterr()
        try:
            status = main([verb, "--model", str(tiny_wav2vec2), *map(str, arguments)])
        except SystemExit as stopped:
            status = stopped.code
        return status, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return call


def random_batch(seed, batch=3, frames=9, labels=4, classes=6, *, ctc=False, blank=0, dtype="float32"):
    """Logits, labels and both lengths; the first utterance fills the arrays."""
    random = np.random.default_rng(seed)
    shape = (batch, frames, classes) if ctc else (batch, frames, labels + 1, classes)
    input_lengths = random.integers(min(frames, 2 * labels) if ctc else 1, frames + 1, batch, np.int32)
    label_lengths = random.integers(1 if labels else 0, labels + 1, batch, np.int32)
    input_lengths[:1], label_lengths[:1] = frames, labels
    targets = (blank + random.integers(1, classes, (batch, labels), np.int32)) % classes
    return random.standard_normal(shape).astype(dtype), targets, input_lengths, label_lengths
