"""Watches the joiner of train.py: how long it takes, and how many of its rows it computes in full."""

import time
from typing import Any

import torch
from torch import Tensor, nn


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


class JoinerMeter:
    """Hooks into both passes of a joiner that was made with return_full_rows."""

    def __init__(self, joiner: nn.Module) -> None:
        self._started = self._seconds = 0.0
        self._steps = self._rows = self._full_rows = 0
        joiner.register_forward_pre_hook(self._start)
        joiner.register_forward_hook(self._stop)
        joiner.register_forward_hook(self._count)
        joiner.register_full_backward_pre_hook(self._start)
        joiner.register_full_backward_hook(self._stop)

    def _start(self, *_: Any) -> None:
        self._started = _now()

    def _stop(self, *_: Any) -> None:
        self._seconds += _now() - self._started

    def _count(self, _: nn.Module, arguments: tuple[Tensor, ...], result: tuple[Tensor, Tensor]) -> None:
        *_others, frames, counts = arguments
        self._steps += 1
        self._rows += int((frames * (counts + 1)).sum())
        self._full_rows += int(result[1].sum())

    def report(self) -> str:
        """Covers the steps since the last report."""
        share, milliseconds = self._full_rows / self._rows, 1e3 * self._seconds / self._steps
        self._seconds, self._steps, self._rows, self._full_rows = 0.0, 0, 0, 0
        return f"{share:.1%} of rows in full, joiner {milliseconds:.1f} ms a step"
