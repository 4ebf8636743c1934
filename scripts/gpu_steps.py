"""The steps of `make gpu-check`: what each runs, and what counts as passing."""

import importlib.util
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from skipped import skips

ROOT = Path(__file__).resolve().parents[1]
CARRIED_PACKAGES = ROOT / ".deps" / "gpu-inputs" / "python"


class Failed(Exception):
    """Why a step failed."""


class Skipped(Exception):
    """Why a step does not apply to this machine."""


@dataclass(frozen=True)
class Setup:
    build: Path
    jobs: int
    cmake_flags: Sequence[str]
    rehearsal: bool
    without: Sequence[str]
    """Optional packages to treat as absent even if they are there."""

    @property
    def logs(self) -> Path:
        return self.build / ("gpu-rehearsal" if self.rehearsal else "gpu-check")

    def has(self, package: str) -> bool:
        return package not in self.without and importlib.util.find_spec(package) is not None

    def program(self, on_card: str, on_runner: str) -> Path:
        return self.build / "tests" / "runner" / on_runner if self.rehearsal else self.build / on_card


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    judge: Callable[[str], str] = lambda _log: ""
    """Called with the output of a command that succeeded. Says what was done, or raises."""
    environment: Mapping[str, str] = field(default_factory=dict)


def table_rows(log: str) -> list[str]:
    """A benchmark's rows, without their heading."""
    return [line for line in log.splitlines() if re.match(r"\| (?!workload )", line)]


def _judge_example(log: str) -> str:
    if "cost 2.60269" not in log:
        raise Failed("the cost is wrong")
    return ""


def _judge_catch(log: str) -> str:
    # Catch2 2 succeeds when no test matches.
    if not (found := re.search(r"All tests passed \(\d+ assertions? in (\d+) test cases?\)", log)):
        raise Failed("no test ran")
    return f"{found[1]} tests"


def _judge_benchmark(log: str) -> str:
    rows = table_rows(log)
    skipped = sum("skipped:" in row for row in rows)
    if skipped == len(rows):
        raise Failed("nothing was timed")
    return f"{len(rows) - skipped} times" + (f"; workloads skipped: {skipped}" if skipped else "")


def _toolkit(setup: Setup) -> Path:
    cache = setup.build / "CMakeCache.txt"
    found = cache.exists() and re.search(r"^CMAKE_CUDA_COMPILER:\w+=(.+)$", cache.read_text(), re.MULTILINE)
    if not found:
        raise Failed("run the steps configure and build first")
    return Path(found[1]).resolve().parents[1]


def _search_path(*folders: str | Path | None) -> str:
    return ":".join(str(folder) for folder in folders if folder)


def _finding_cublas() -> dict[str, str]:
    """A Toolkit need not have cuBLAS, and the loader does not know PyTorch's copy."""
    folders = [
        file.parent for folder in sys.path for file in Path(folder).glob("nvidia/*/lib/libcublas.so.*")
    ]
    return {"LD_LIBRARY_PATH": _search_path(os.environ.get("LD_LIBRARY_PATH"), *folders)}


def _tests(setup: Setup, tags: str, prefix: Sequence[str] = ()) -> Command:
    program = setup.program("tests/test_gpu", "test_runner")
    # The PTX runner has a cuBLAS of its own, which a real one must not replace.
    environment = {} if setup.rehearsal else _finding_cublas()
    return Command([*prefix, program, f"~[cpu]~[reference]{tags}", "-d", "yes"], _judge_catch, environment)


def configure(setup: Setup) -> Command:
    if setup.rehearsal:
        raise Skipped("a rehearsal uses the build as it is configured")
    python = sys.executable if setup.has("jax") else ""
    options = "CUDA=ON", "CUDA_ARCHITECTURES=native", "TESTS=ON", "BENCHMARKS=OFF", f"PYTHON={python}"
    return Command(
        ["cmake", "-S", ROOT, "-B", setup.build, *(f"-DRNNT_{x}" for x in options), *setup.cmake_flags]
    )


def build(setup: Setup) -> Command:
    targets = ("gpu_check_on_runner", "rnnt") if setup.rehearsal else ("gpu_check",)
    return Command(["cmake", "--build", setup.build, "-j", str(setup.jobs), "--target", *targets])


def example(setup: Setup) -> Command:
    return Command([setup.program("examples/stream", "stream_on_runner")], _judge_example)


def suite(setup: Setup) -> Command:
    return _tests(setup, "~[slow][small]" if setup.rehearsal else "~[slow]")


def slow_suite(setup: Setup) -> Command:
    if setup.rehearsal:
        raise Skipped("`.ci/cuda` runs these on the PTX runner")
    return _tests(setup, "[slow]")


def sanitize(setup: Setup, tool: str) -> Command:
    if setup.rehearsal:
        raise Skipped("compute-sanitizer needs a card")
    program = shutil.which("compute-sanitizer", path=_toolkit(setup) / "bin") or "compute-sanitizer"
    # The library checks each call's status itself, and some tests provoke errors.
    words = [program, "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
    if tool == "racecheck":
        words += ["--kernel-name", "kns=rnnt"]  # not cuBLAS's kernels
    return _tests(setup, "[small]", words)


def benchmark(setup: Setup) -> Command:
    program = setup.program("bench/bench_gpu", "bench_gpu_on_runner")
    return Command([program, "--tiny"] if setup.rehearsal else [program], _judge_benchmark)


def torch_benchmark(setup: Setup) -> Command:
    where = "--rehearse" if setup.rehearsal else "--device=cuda"
    environment = {
        "RNNT_LIBRARY": str(setup.build / "librnnt.so"),
        "PYTHONPATH": _search_path(ROOT / "bindings/python", os.environ.get("PYTHONPATH")),
    }
    return Command([sys.executable, ROOT / "bench/python/run.py", where], _judge_benchmark, environment)


def xla(setup: Setup) -> Command:
    if not setup.has("jax"):
        raise Skipped("this Python has no JAX")
    return Command(["cmake", "--build", setup.build, "-j", str(setup.jobs), "--target", "rnnt_xla"])


def frameworks(setup: Setup) -> Command:
    report = setup.logs / "frameworks.xml"

    def judge(_log: str) -> str:
        reasons = Counter(_short_reason(reason) for reason, _ in skips(str(report)))
        passed = sum(1 for _ in ElementTree.parse(report).iter("testcase")) - reasons.total()
        skipped = "".join(f"; {count} skipped: {reason}" for reason, count in reasons.items())
        if passed == 0 and setup.rehearsal:
            raise Skipped(f"these tests need a card{skipped}")
        if passed == 0:
            raise Failed(f"every test was skipped{skipped}")
        return f"{passed} tests{skipped}"

    # Handlers that failed to build are the step xla's failure, and should not stop PyTorch's tests.
    usable = {"jax": (setup.build / "librnnt_xla.so").exists(), "torchaudio": True}
    without = [f"--without={name}" for name in usable if not (usable[name] and setup.has(name))]
    without.append("--no-transformers")  # none of those files tests the GPU
    options = "-v", "-m", "gpu", "--continue-on-collection-errors", "--durations=10", f"--junitxml={report}"
    environment = {
        "RNNT_BUILD": str(setup.build),
        "PYTHONPATH": _search_path(CARRIED_PACKAGES, os.environ.get("PYTHONPATH")),
        # The machine's own plugins were made for another pytest.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    return Command(
        [sys.executable, "-m", "pytest", ROOT / "tests/python", *options, *without], judge, environment
    )


def _short_reason(reason: str) -> str:
    """For a whole file, pytest gives the place too."""
    return found[1] if (found := re.search(r"Skipped: (.*).\)$", reason)) else reason


@dataclass(frozen=True)
class Step:
    command: Callable[[Setup], Command]
    share: int
    """The seconds that earlier steps must leave for it."""
    builds: bool = False
    """Such a step has no time limit, and its failure ends the check."""


# The most informative come first.
STEPS = {
    "configure": Step(configure, 0, builds=True),
    "build": Step(build, 0, builds=True),
    "example": Step(example, 10),
    "suite": Step(suite, 70),
    "benchmark": Step(benchmark, 25),
    "torch-benchmark": Step(torch_benchmark, 70),
    "xla": Step(xla, 30),
    "frameworks": Step(frameworks, 100),
    "memcheck": Step(lambda setup: sanitize(setup, "memcheck"), 35),
    "racecheck": Step(lambda setup: sanitize(setup, "racecheck"), 35),
    "slow-suite": Step(slow_suite, 35),
}
