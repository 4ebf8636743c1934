"""Runs clang-tidy on many files, in a fraction of the time that it takes on each alone.

Most of that time goes on the system's headers. So files that are compiled alike are joined into one, and
the headers are read once. A joined file can only acquit: whatever it objects to is checked again alone.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BATCH_FILES = 24
MATCHERS = "-clang-analyzer-*"
ANALYSER = "-bugprone-*,-misc-*,-modernize-*,-performance-*,-readability-*"
# The analyser tries unvisited code first. Its default, 225000 steps, mostly adds paths through the same code.
ANALYSER_STEPS = "-Xclang", "-analyzer-config", "-Xclang", "max-nodes=25000"
# clang-tidy refuses to run with no check at all.
ONLY_COMPILE = "-*,misc-unused-alias-decls"


@dataclass(frozen=True)
class Tidy:
    flags: tuple[str, ...]
    scratch: Path

    def run(self, file: Path, checks: str, *more_flags: str) -> str:
        """The objections, if any."""
        options = "--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"--checks={checks}"
        flags = *self.flags, *more_flags, *ANALYSER_STEPS, "-Wno-unknown-warning-option", "-ferror-limit=0"
        done = subprocess.run(["clang-tidy", *options, file, "--", *flags], capture_output=True, text=True)
        return f"{done.stdout}{done.stderr}clang-tidy failed on {file}\n" if done.returncode else ""

    def suspects(self, files: list[Path], checks: str) -> list[Path]:
        """The files that draw objections when joined; all of them if an objection lies elsewhere."""
        texts = [file.read_text() + "\n" for file in files]
        first_lines = list(accumulate((text.count("\n") for text in texts), initial=1))
        folders = sorted({f"-iquote{file.parent}" for file in files})
        with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix, dir=self.scratch) as joined:
            joined.writelines(texts)
            joined.flush()
            objections = self.run(Path(joined.name), checks, *folders)
        if not objections:
            return []
        places = re.findall(r"^(.+?):(\d+):\d+: error: ", objections, re.MULTILINE)
        if not places or any(name != joined.name for name, _ in places):
            return files
        return [files[i] for i in sorted({bisect_right(first_lines, int(line)) - 1 for _, line in places})]

    def alone(self, files: list[Path], checks: str) -> str:
        return "".join(self.run(file, checks) for file in files)

    def together(self, files: list[Path], checks: str) -> str:
        if len(files) == 1:
            return self.alone(files, checks)
        # Two files may each have a private function of the same name.
        clashing = self.suspects(files, ONLY_COMPILE)
        if not clashing:
            return self.alone(self.suspects(files, checks), checks)
        if clashing == files:
            clashing = files[len(files) // 2 :]
        others = [file for file in files if file not in clashing]
        return self.together(others, checks) + self.together(clashing, checks)


def flags_by_file(build: Path) -> dict[Path, tuple[str, ...]]:
    """Some files are built several ways; checking the last is enough."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # Another compiler's precompiled header is of no use, and would hide a missing #include.
        command = re.sub(r" (-Xclang )?-include(-pch)? (-Xclang )?\S*cmake_pch\S*", "", entry["command"])
        words = shlex.split(command)
        flags[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    return flags


def neighbour(file: Path, built: Iterable[Path]) -> Path:
    """Lends its flags to a file that this build leaves out."""
    candidates = (other for other in built if other.suffix == file.suffix)
    return max(candidates, key=lambda other: len(os.path.commonpath([file, other])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--analyser", action="store_true", help="run the path analyser instead, on each file")
    arguments = parser.parse_args()
    flags = flags_by_file(arguments.build)
    alike = defaultdict(list)
    for file in map(Path.resolve, arguments.files):
        alike[flags.get(file) or flags[neighbour(file, flags)]].append(file)

    # Given a caller, the analyser would try a function only with that caller's arguments.
    size, checks = (1, ANALYSER) if arguments.analyser else (BATCH_FILES, MATCHERS)
    batches = [
        (Tidy(shared, arguments.build.resolve()), files[first : first + size])
        for shared, files in alike.items()
        for first in range(0, len(files), size)
    ]
    batches.sort(key=lambda batch: -len(batch[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objections = "".join(pool.map(lambda batch: batch[0].together(batch[1], checks), batches))
    sys.exit(objections or None)


if __name__ == "__main__":
    main()
