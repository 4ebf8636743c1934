"""Builds, tests and times the CUDA engine on this machine's GPU, with no network. See CONTRIBUTING.md."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from gpu_steps import ROOT, STEPS, Command, Failed, Setup, Skipped, table_rows

TOTAL_SECONDS = 570
"""Leaves some of ten minutes for the report."""


def execute(command: Command, log: Path, limit: float | None) -> str:
    """Says what the command did, or raises why it failed."""
    with log.open("w") as output:
        print("$", *command.words, file=output, flush=True)
        try:
            process = subprocess.Popen(
                command.words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=ROOT,
                env={**os.environ, "PYTHONUNBUFFERED": "1", **command.environment},
                start_new_session=True,
            )
        except OSError as error:
            raise Failed(f"{command.words[0]}: {error.strerror}") from None
    try:
        status = process.wait(limit)
    except subprocess.TimeoutExpired:
        # So that pytest reports the failures that it has seen.
        os.killpg(process.pid, signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(3)
        raise Failed("out of time; run it alone") from None
    finally:
        # Whatever it started would keep the card's memory from the next step.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    if status != 0:
        raise Failed(f"exit status {status}")
    return command.judge(log.read_text(errors="replace"))


def run_step(name: str, setup: Setup, limit: float | None) -> tuple[str, str]:
    """The result, and a remark on it."""
    log = setup.logs / f"{name}.log"
    log.write_text("")
    try:
        return "passed", execute(STEPS[name].command(setup), log, limit)
    except Skipped as reason:
        return "skipped", str(reason)
    except Failed as reason:
        print(*log.read_text(errors="replace").splitlines()[-30:], sep="\n")
        return "FAILED", str(reason)


def describe_card() -> str:
    query = "nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"
    try:
        cards = subprocess.run(query, capture_output=True, text=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):
        return "a card that nvidia-smi could not name"
    return "; ".join(sorted(set(cards.splitlines()))) + " (card, memory, driver)"


def write_benchmarks(setup: Setup) -> str:
    """One table from the latest log of each benchmark, so that either can be rerun alone."""
    rows = [
        f"| {door} {row}"
        for door, name in (("C", "benchmark"), ("PyTorch", "torch-benchmark"))
        if (log := setup.logs / f"{name}.log").exists()
        for row in table_rows(log.read_text(errors="replace"))
    ]
    if not rows:
        (setup.logs / "benchmarks.md").unlink(missing_ok=True)
        return ""
    if setup.rehearsal:
        source, unit = "A rehearsal on the CPU, at tiny sizes. These are NOT the times of a GPU.", "CPU ms"
    else:
        source, unit = f"Measured by `make gpu-check` with CUDA events, on {describe_card()}.", "Median ms"
    heading = f"| Through | Workload | Contender | {unit} | Ratio | Notes |\n|---|---|---|---|---|---|"
    lines = (
        source,
        "Ratios are to a workload's first row. Notes give the peak memory of a step.",
        "",
        heading,
        *rows,
    )
    text = "\n".join(lines) + "\n"
    (setup.logs / "benchmarks.md").write_text(text)
    return text


def parse_arguments() -> tuple[Setup, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"by default all: {', '.join(STEPS)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build-gpu", help="the build's folder")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--rehearse", action="store_true", help="use the PTX runner of a build that `make test` configured"
    )
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        choices=("jax", "torchaudio"),
        help="act as if it were absent",
    )
    parser.add_argument("--cmake-flags", nargs=argparse.REMAINDER, default=[], help="all further arguments")
    given = parser.parse_args()
    if unknown := set(given.steps) - set(STEPS):
        parser.error(f"no step {', '.join(unknown)}; there are {', '.join(STEPS)}")
    setup = Setup(given.build.resolve(), given.jobs, given.cmake_flags, given.rehearse, given.without)
    return setup, [name for name in STEPS if name in given.steps or not given.steps]


def main() -> None:
    setup, names = parse_arguments()
    # As an exception, so that the running step is stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    setup.logs.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + TOTAL_SECONDS
    summary = "A rehearsal: nothing here ran on a GPU.\n\n" if setup.rehearsal else ""
    summary += "| Step | Result | Seconds | Remark |\n|---|---|---|---|\n"
    failed, benchmarks = False, ""
    for index, name in enumerate(names):
        print(f"== {name}", flush=True)
        step, start = STEPS[name], time.monotonic()
        reserved = sum(STEPS[later].share for later in names[index + 1 :])
        limit = None if step.builds else max(step.share, deadline - start - reserved)
        result, remark = run_step(name, setup, limit)
        print(f"{result}{remark and ': '}{remark}", flush=True)
        failed |= result == "FAILED"
        # After each step, in case the whole check is cut short.
        summary += f"| {name} | {result} | {time.monotonic() - start:.0f} | {remark} |\n"
        (setup.logs / "summary.md").write_text(summary)
        if name.endswith("benchmark"):
            benchmarks = write_benchmarks(setup)
        if step.builds and result == "FAILED":
            break
    print(f"\n{benchmarks}\n{summary}\nThe logs and these tables are in {setup.logs}")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
