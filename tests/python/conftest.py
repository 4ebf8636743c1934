import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RNNT_BUILD", ROOT / "build")).resolve()


# Tests, and the programs that they start, use the package in the checkout with the library just built.
PACKAGE = str(ROOT / "bindings" / "python")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = PACKAGE
os.environ["RNNT_LIBRARY"] = str(BUILD / "librnnt.so")
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def speech():
    """A trained model's tensors with peers' answers; too large to keep in the repository."""
    path = Path(os.environ.get("RNNT_SPEECH_DATA", ROOT.parent / "shared" / "data" / "speech.npz"))
    if not path.exists():
        pytest.skip(f"{path} is absent; set RNNT_SPEECH_DATA")
    with np.load(path) as file:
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
