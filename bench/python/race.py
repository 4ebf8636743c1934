"""Times several ways of doing one job in one interleaved run, and prints their medians."""

import ctypes
import fnmatch
import importlib
import random
import re
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Run = Callable[[], Any]
Contenders = Mapping[str, Run]

_HEADER = (Path(__file__).parents[1] / "workloads.h").read_text()
LIBRISPEECH = [(int(t), int(u)) for t, u in re.findall(r"\{(\d+), (\d+)\}", _HEADER)[:32]]

MEDIANS: dict[str, dict[str, float]] = {}
"""In seconds, by workload and contender."""

PATTERNS: list[str] = []
"""The contenders to run, as names that may hold wildcards; all if it is empty."""

SLOW_SECONDS = 10
"""A contender that takes longer than this runs only once."""

_Contender = TypeVar("_Contender")


class Skip(Exception):
    """Why a workload cannot run on this machine."""


def chosen(contenders: Mapping[str, _Contender]) -> dict[str, _Contender]:
    return {
        name: contender
        for name, contender in contenders.items()
        if not PATTERNS or any(fnmatch.fnmatchcase(name, pattern) for pattern in PATTERNS)
    }


def optional(module: str) -> Any:
    """A peer, or None if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def require_agreement(results: Mapping[str, Any], tolerance: float) -> None:
    """A wrong answer must not be timed."""
    for name, result in results.items():
        first = next(iter(results.values()))
        np.testing.assert_allclose(result, first, rtol=tolerance, err_msg=name)


def _resident_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_host_mib(run: Callable[[], Any]) -> float:
    """How far the process grows during one run, once freed memory has been given back."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident_mib("VmRSS")
    run()
    return _resident_mib("VmHWM") - before


def seconds_on_host(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def race(
    workload: str,
    contenders: Contenders,
    notes: Mapping[str, str] | None = None,
    seconds: float = 3,
    timed: Mapping[str, float] | None = None,
    stopwatch: Callable[[Callable[[], Any]], float] = seconds_on_host,
) -> None:
    """Each contender gets between 3 and 41 turns, in about `seconds`, and a slow one gets one.

    `timed` holds the seconds of the slow ones that have had their turn. Ratios are to the first contender.
    """
    contenders = chosen(contenders)
    times = {name: [timed[name]] if timed and name in timed else [] for name in contenders}
    for turn in range(41):
        for name in random.sample(list(contenders), len(contenders)):
            is_slow = min(times[name], default=0) > SLOW_SECONDS
            if not is_slow and (turn < 3 or sum(times[name]) < seconds):
                times[name].append(stopwatch(contenders[name]))
    medians = MEDIANS[workload] = {name: statistics.median(values) for name, values in times.items()}
    for name, median in medians.items():
        ratio = median / next(iter(medians.values()))
        remarks = (notes or {}).get(name), "one turn" if len(times[name]) == 1 else None
        note = ", ".join(filter(None, remarks))
        print(f"| {workload:14} | {name:32} | {1e3 * median:10.3f} | {ratio:7.2f} | {note} |", flush=True)


def race_with_memory(workload: str, contenders: Contenders) -> None:
    """A first turn measures memory, and is a slow contender's only one. Each returns a note on its result."""
    notes, timed = {}, {}

    def first_turn(name: str) -> None:
        start = time.perf_counter()
        notes[name] = contenders[name]()
        timed[name] = time.perf_counter() - start

    for name in chosen(contenders):
        peak = peak_host_mib(partial(first_turn, name))
        notes[name] = f"+{peak:.1f} MiB, {notes[name]}"
    race(workload, contenders, notes, timed=timed)


def race_tenfold(workload: str, _device: str, make: Callable[[int], Run]) -> None:
    """`make` prepares a run of so many times the usual size. Memory includes the run's results."""
    runs = chosen({"usual": make(1), "tenfold": make(10)})
    for run in runs.values():
        run()
    race(workload, runs, {size: f"+{peak_host_mib(run):.1f} MiB" for size, run in runs.items()})
