import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RNNT_BUILD", ROOT / "build")).resolve()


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
