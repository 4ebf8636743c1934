"""Alignment through the joiner of Parakeet TDT. `make test-models` runs this."""

import sys

import numpy as np
import torch
from conftest import ROOT

import librnnt

sys.path.append(str(ROOT / "bench" / "python"))
import parakeet


def test_its_greedy_tokens_align_to_nearly_all_their_greedy_frames():
    with np.load(ROOT / "tests" / "data" / "parakeet.npz") as file:
        tokens, frames, durations = (file[f"greedy_{name}"] for name in ("tokens", "frames", "durations"))
        encoder, lengths = file["encoder"], file["input_lengths"]
    weights, is_token = parakeet.download_weights(), tokens >= 0
    predictor = parakeet.predict(weights, torch.from_numpy(tokens.clip(0)))
    head = weights["joint.head.weight"], weights["joint.head.bias"]
    counts = is_token.sum(1)
    found = librnnt.joint_rnnt_align(
        encoder,
        predictor,
        *head,
        tokens,
        lengths,
        counts,
        blank=-1,
        activation="relu",
        durations=parakeet.DURATIONS,
    )
    assert abs(found.frames - frames).max() <= 1
    assert (found.frames == frames)[is_token].mean() > 0.9
    assert (found.durations == durations)[is_token].mean() > 0.85
    assert found.full_rows.sum() < 0.03 * (lengths * (counts + 1)).sum()
