"""examples/python/train.py, on tones that stand for letters."""

import re
import subprocess
import sys
import wave

import numpy as np
import pytest
from conftest import ROOT, run

TRAIN = ROOT / "examples" / "python" / "train.py"
pytestmark = pytest.mark.frameworks


def write_wave(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((samples * 9000).astype("<i2").tobytes())


@pytest.fixture
def folder(tmp_path):
    """Many short recordings, which leave the model little doubt about when to emit each letter.

    Given long tones it spreads a letter over many frames, and greedy search drops some by chance.
    Every twelfth recording is held out, so one wrong letter is 3% of the 33.
    """
    random = np.random.default_rng(0)
    lines = []
    for index in range(122):
        letters = random.permutation(4)[:3]
        tones = np.concatenate([np.sin(np.arange(240) * 0.4 * (letter + 1)) for letter in letters])
        tones += random.normal(0, 0.05, len(tones))
        write_wave(tmp_path / f"{index}.wav", tones)
        lines.append(f"{index}: {''.join('ABCD'[letter] for letter in letters)}.")
    (tmp_path / "list").write_text("\r\n".join(lines), encoding="utf-8-sig")
    return tmp_path


@pytest.mark.parametrize(
    "launcher",
    [
        (),
        (
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:0",  # any free port
            "--local-addr=127.0.0.1",
        ),
    ],
    ids=["alone", "torchrun"],
)
def test_it_learns_decodes_and_draws(folder, launcher, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    output = run(sys.executable, *launcher, TRAIN, folder, "--transcripts=list", "--epochs=16", cwd=folder)
    assert "122 recordings" in output
    rates = [float(rate) for rate in re.findall(r"error rate ([\d.]+)%", output)]
    assert len(rates) == 2
    assert max(rates) < 25
    assert (folder / "alignment.png").read_bytes().startswith(b"\x89PNG")


def test_word_pieces_reach_the_same_loss_with_and_without_the_bound(tmp_path, monkeypatch):
    """The bound needs many classes, and a lattice so large that its corners are unlikely from the start."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefgh"), 3)) for _ in range(100)]
    for index in range(9):
        write_wave(tmp_path / f"{index}.wav", random.uniform(-1, 1, 16000))
        (tmp_path / f"{index}.txt").write_text(" ".join(random.choice(words, 20)))
    epochs = []
    for flags in ((), ("--every-row",)):
        output = run(sys.executable, TRAIN, tmp_path, "--epochs=3", "--pieces=160", *flags, cwd=tmp_path)
        lines = re.findall(r"epoch \d+: loss ([\d.]+), ([\d.]+)% of rows in full, joiner [\d.]+ ms", output)
        epochs.append(np.array(lines, float).T)
    (losses, shares), (dense_losses, dense_shares) = epochs
    np.testing.assert_allclose(losses, dense_losses, rtol=1e-3)
    assert dense_shares.tolist() == [100] * 3
    assert shares.max() < 95


def test_it_names_a_transcript_in_another_encoding(folder):
    (folder / "0.txt").write_text("abc", encoding="utf-16")
    done = subprocess.run([sys.executable, TRAIN, folder], capture_output=True, text=True)
    assert "0.txt is not UTF-8 text" in done.stderr
