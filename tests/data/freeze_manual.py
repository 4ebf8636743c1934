"""Keeps a release's snippets, and the names that its manual shows: freeze_manual.py RELEASE COMMIT.

Run it in a full clone, with that release, or a later one, on the path.
"""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import librnnt.torch  # noqa: F401 (it registers torch.ops.librnnt)

release, commit = sys.argv[1:]
folder = Path(__file__).with_name(release)
(folder / "manual").mkdir(parents=True, exist_ok=True)


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, encoding="utf-8").stdout


def names_in(text, is_reference):
    names = set(re.findall(r"(?<![\w/.-])(?:torch\.ops\.)?librnnt(?:\.[A-Za-z]\w*)+", text))
    for module, imported in re.findall(r"from (librnnt[\w.]*) import ([\w, ]+)", text):
        names |= {f"{module}.{name.split()[0]}" for name in imported.split(",")}
    if is_reference:
        package = re.search(r"^From `(.*?)`", text, re.M)[1]
        for section in text.split("\n## ")[1:]:
            name = section.split()[0]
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
            (folder / "manual" / f"{path.stem}.txt").write_text("\n".join(blocks), "utf-8")
(folder / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names) if exists(name)))
