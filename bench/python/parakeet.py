"""The joiner of NVIDIA's Parakeet TDT on eight real utterances, for benchmarks and tests.

The encoder's output is in tests/data/. The predictor and the output layer come from the released model, which
is downloaded once: 2.5 GB.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, pad

MODEL = "nvidia/parakeet-tdt-0.6b-v3"
BLANK, DURATIONS = 8192, (0, 1, 2, 3, 4)
_UTTERANCES = Path(__file__).parents[2] / "tests" / "data" / "parakeet.npz"


class Batch(NamedTuple):
    inputs: tuple[Tensor, Tensor, Tensor, Tensor]
    """The encoder, predictor, weight and bias, in float32. The activation is ReLU."""
    transcripts: tuple[Tensor, Tensor, Tensor]
    """The labels and both lengths."""
    costs: Tensor
    """Of the dense TDT loss in float64."""


def download_weights(prefixes: tuple[str, ...] = ("decoder.", "joint.")) -> dict[str, Tensor]:
    """By default, all but the encoder's."""
    # Imported here, so that the benchmarks can be listed without them.
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(MODEL, "model.safetensors"), "pt") as file:
        names = [name for name in file.keys() if name.startswith(prefixes)]  # noqa: SIM118
        return {name: file.get_tensor(name) for name in names}


def frames() -> list[NDArray[np.float32]]:
    """The encoder's output for each utterance, already projected."""
    with np.load(_UTTERANCES) as file:
        return [
            rows[:n].astype(np.float32)
            for rows, n in zip(file["encoder"], file["input_lengths"], strict=True)
        ]


def make_lstm(weights: dict[str, Tensor]) -> torch.nn.LSTM:
    width = weights["decoder.embedding.weight"].shape[1]
    lstm = torch.nn.LSTM(width, width, num_layers=2, batch_first=True)
    lstm.load_state_dict({name: weights[f"decoder.lstm.{name}"] for name in lstm.state_dict()})
    return lstm


@torch.no_grad()
def predict(weights: dict[str, Tensor], labels: Tensor) -> Tensor:
    """(B, U + 1, D): the predictor's output after each number of labels. The blank starts a transcript."""
    embedding = weights["decoder.embedding.weight"]
    states, _ = make_lstm(weights)(embedding[pad(labels.long(), (1, 0), value=BLANK)])
    return linear(
        states, weights["decoder.decoder_projector.weight"], weights["decoder.decoder_projector.bias"]
    )


def load(excerpt: Path | None = None) -> Batch:
    """With a file of `save_excerpt`, nothing is downloaded."""
    with np.load(_UTTERANCES) as file:
        names = "encoder", "labels", "input_lengths", "label_lengths", "tdt_costs"
        encoder, labels, frames, counts, costs = (torch.from_numpy(file[name]) for name in names)
    if excerpt:
        predictor, weight, bias = (x.float() for x in torch.load(excerpt))
    else:
        weights = download_weights()
        predictor, weight, bias = (
            predict(weights, labels),
            weights["joint.head.weight"],
            weights["joint.head.bias"],
        )
    return Batch((encoder.float(), predictor, weight, bias), (labels, frames, counts), costs)


def save_excerpt(path: Path) -> None:
    """All that a batch takes from the model, in bfloat16, for a machine that has no network."""
    torch.save([x.bfloat16() for x in load().inputs[1:]], path)


if __name__ == "__main__":
    save_excerpt(Path(sys.argv[1]))
