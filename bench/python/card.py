"""What the benchmarks need on a GPU: batches that fit its memory, and its clock."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from race import Skip

Lengths = Sequence[tuple[int, int]]

tiny = False
"""Whether to cut every batch to almost nothing, for a rehearsal."""

_USABLE = 0.8
"""The share of the free memory that a workload may plan on. The rest is for workspaces and fragmentation."""


def padded(lengths: Lengths) -> tuple[int, int]:
    """T and U + 1."""
    return max(frames for frames, _ in lengths), max(count for _, count in lengths) + 1


def fit(
    name: str, device: str, lengths: Lengths, *, bytes_per_cell: int, bytes_per_frame: int = 0
) -> tuple[str, Lengths]:
    """The first utterances that fit the card once padded, and a name that says so if they are not all."""
    count = len(lengths)
    if tiny:
        count, lengths = min(count, 2), [(min(frames, 12), min(labels, 5)) for frames, labels in lengths]
    if device == "cuda":
        torch.cuda.empty_cache()
        free, _ = torch.cuda.mem_get_info()
        frames, rows = padded(lengths)
        count = min(count, int(_USABLE * free) // (frames * (rows * bytes_per_cell + bytes_per_frame)))
    if count == 0:
        raise Skip("one utterance exceeds the free memory")
    return (name if count == len(lengths) else f"{name}, {count} of {len(lengths)} utterances"), lengths[
        :count
    ]


def seconds_on_card(run: Callable[[], Any]) -> float:
    """From an idle card, so the time that the host takes to launch the work counts too."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda.synchronize()
    start.record()
    run()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / 1e3
