"""Draws the tutorial's picture: the occupancy of each cell of a real utterance's lattice."""

import argparse
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm

import librnnt

SPEECH = Path(__file__).parents[1] / "tests" / "data" / "speech.npz"
ALPHABET = "_ 'abcdefghijklmnopqrstuvwxyz"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    with np.load(SPEECH) as file:
        shortest = int(file["label_lengths"].argmin())
        frames, count = int(file["input_lengths"][shortest]), int(file["label_lengths"][shortest])
        labels = file["labels"][shortest, :count]
        hidden = np.tanh(file["encoder"][shortest, :frames, None] + file["predictor"][shortest, : count + 1])
        logits = (hidden @ file["weight"].T + file["bias"]).astype(np.float64)

    # The gradient of a log-probability is minus the probability that a path takes its arc.
    log_probs = logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)
    gradients = librnnt.rnnt_loss(log_probs, labels, log_probs=True).gradients
    assert gradients is not None
    occupancy = -gradients.sum(axis=-1)
    best = librnnt.rnnt_align(logits, labels).frames

    figure, axis = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    image = axis.imshow(
        occupancy.T.clip(1e-12), origin="lower", aspect="auto", cmap="Blues", norm=LogNorm(1e-9, 1)
    )
    axis.step(
        [0, *best, frames - 1], [*range(count + 1), count], "#e8590c", where="post", label="The best path"
    )
    axis.set(xlabel="Frame, t", ylabel="Labels written, u")
    words = list(re.finditer(r"\S+", "".join(ALPHABET[label] for label in labels)))
    axis.set_yticks([(word.start() + word.end()) / 2 for word in words], [word[0] for word in words])
    axis.tick_params(axis="y", length=0)
    axis.legend(loc="lower right", frameon=False)
    figure.colorbar(image, label="Occupancy")
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    main()
