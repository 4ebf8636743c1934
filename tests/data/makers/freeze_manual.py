"""Keeps a release's snippets, its manual's names and those in its pickles: freeze_manual.py COMMIT.

Run it in a full clone, with that release of librnnt on the path.
"""

import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

from release import RELEASE

import librnnt.torch

(commit,) = sys.argv[1:]
(RELEASE / "manual").mkdir(parents=True, exist_ok=True)


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, encoding="utf-8").stdout


def names_in(text, is_reference):
    names = set(re.findall(r"(?<![\w/.-])(?:torch\.ops\.)?librnnt(?:\.[A-Za-z]\w*)+", text))
    for module, imported in re.findall(r"from (librnnt[\w.]*) import ([\w, ]+)", text):
        names |= {f"{module}.{name.split()[0]}" for name in imported.split(",")}
    if is_reference and (origin := re.search(r"^From (`.*`)\. `", text, re.M)):
        packages = re.findall(r"`(.*?)`", origin[1])
        for section in text.split("\n## ")[1:]:
            # On a page of several modules, a heading begins with its own.
            module, _, name = section.split()[0].rpartition(".")
            package = next(package for package in packages if package.endswith(module))
            members = re.findall(rf"^```text\n{name}(\.\w+)", section, re.M)
            members += [f".{member}" for member in re.findall(r"^- `(\w+)`", section, re.M)]
            names |= {f"{package}.{name}{member}" for member in ["", *members]}
    return names


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        print("Left out, as there is no such name:", name)
        return False
    return True


names = set()
for path in map(Path, git("ls-tree", "-r", "--name-only", commit, "README.md", "docs").split()):
    if path.suffix == ".md" and path.stem != "architecture":
        text = git("show", f"{commit}:{path}")
        names |= names_in(text, path.parent.name == "reference")
        if blocks := re.findall(r"^ *```(?:python|c)\n.*?^ *```\n", text, re.M | re.S):
            (RELEASE / "manual" / f"{path.stem}.txt").write_text("\n".join(blocks), "utf-8")
(RELEASE / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names) if exists(name)))

# A pickle names a class or a function by the module that defines it.
shown = [pkgutil.resolve_name(name) for name in (RELEASE / "names.txt").read_text().split()]
modules = [librnnt, *filter(inspect.ismodule, shown)]
never_pickled = "CtcStream", "TextStream", "Predictor"  # Streams refuse, and a protocol has no instances.
public = [
    getattr(x, name) for x in modules for name in getattr(x, "__all__", ()) if name not in never_pickled
]
defined = {
    f"{x.__module__}:{x.__qualname__}\n" for x in public if inspect.isclass(x) or inspect.isfunction(x)
}
(RELEASE / "pickled_names.txt").write_text("".join(sorted(defined)))
