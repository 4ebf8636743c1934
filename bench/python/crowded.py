"""Small losses when every core has a process of its own, as under torchrun. Run as a program, it is one."""

import os
import statistics
import subprocess
import sys
import time

import numpy as np

import librnnt

SECONDS, TURNS = 0.5, 7


def serve(shape: list[int]) -> None:
    """For each line of input, a number of threads, prints the calls a second."""
    logits = np.random.default_rng(0).standard_normal(shape, np.float32)
    loss, count = (librnnt.rnnt_loss, shape[2] - 1) if len(shape) == 4 else (librnnt.ctc_loss, shape[1] // 4)
    transcripts = np.ones((shape[0], count), np.int32), [shape[1]] * shape[0], [count] * shape[0]
    for line in sys.stdin:
        began, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < SECONDS:
            loss(logits, *transcripts, num_threads=int(line))
            calls += 1
        print(calls / elapsed, flush=True)


def total_rate(workers: list[subprocess.Popen[str]], threads: int) -> float:
    for worker in workers:
        print(threads, file=worker.stdin, flush=True)
    return sum(float(worker.stdout.readline()) for worker in workers if worker.stdout)


def crowded(name: str, _device: str, shape: tuple[int, ...]) -> None:
    # New programs, since a forked child would run on one thread.
    command = [sys.executable, __file__, *map(str, shape)]
    workers = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        for _ in os.sched_getaffinity(0)
    ]
    total_rate(workers, 1)  # until all have started
    turns = [(total_rate(workers, 1), total_rate(workers, 0)) for _ in range(TURNS)]
    for worker in workers:
        worker.communicate()
    alone, default = map(statistics.median, zip(*turns, strict=True))
    for contender, rate in ("one thread each", alone), ("default threads", default):
        milliseconds = 1e3 * len(workers) / rate
        note = f"{len(workers)} processes; {rate / alone:.2f} of the rate"
        print(f"| {name:14} | {contender:32} | {milliseconds:10.3f} | {alone / rate:7.2f} | {note} |")


WORKLOADS = {
    "crowded-single": (crowded, (1, 300, 61, 28)),
    "crowded-small": (crowded, (4, 50, 11, 28)),
    "crowded-ctc": (crowded, (8, 150, 28)),
}

if __name__ == "__main__":
    serve([int(extent) for extent in sys.argv[1:]])
