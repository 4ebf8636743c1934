"""Writes docs/reference/ from the docstrings of the Python packages.

help() shows a docstring alone, so each is complete. The pages say what they share once, and link to it.
"""

import argparse
import ast
import importlib
import inspect
import itertools
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from librnnt._inputs.options import _HELP

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
DROP_INS = "librnnt.pyctcdecode librnnt.torch.k2 librnnt.torch.speechbrain librnnt.torch.warprnnt_pytorch"
# Each page has what its packages export from these modules, or else all that is left.
PAGES = {
    "words": ("Words and text", "librnnt", "ctc decoder predictor vocabulary ngram"),
    "results": ("Transcripts and subtitles", "librnnt", "results stream tuning text aligned_text cues"),
    "tokens": ("Searching and aligning tokens", "librnnt", "tokens hypotheses forced token_scorer"),
    "numpy": ("Losses for NumPy, and the rest", "librnnt", ""),
    "torch-joiners": ("Joiners for PyTorch", "librnnt.torch", "joint joint_durations joint_modules"),
    "torch": ("PyTorch", "librnnt.torch", ""),
    "jax": ("JAX", "librnnt.jax", ""),
    "drop-ins": ("Drop-ins for other libraries", DROP_INS, ""),
}
# The tests run each example after these, and nothing else.
IMPORTS = {
    "Any example": "from pathlib import Path\nimport numpy as np\nimport librnnt",
    "For PyTorch": "import torch\nimport librnnt.torch",
    "For JAX": "import jax\nimport jax.numpy as jnp\nimport librnnt.jax",
}
ORIGIN = "`scripts/write_reference.py` writes this page from the docstrings."
# A shorter text is quicker to read again than to look up, and may lean on the line before it.
FEWEST_LINKED_WORDS = 10


def fenced(language: str, *parts: str) -> str:
    return f"```{language}\n" + "\n\n".join(parts) + "\n```"


def call_of(name: str, function: Any) -> str:
    """Without annotations, which each version of NumPy and PyTorch prints its own way."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    # Lines break only after commas, since a default may hold a space.
    call = re.sub("(?<!,) ", "\0", f"{name}{inspect.Signature(bare)}")
    return textwrap.fill(call, 110, subsequent_indent="    ").replace("\0", " ")


def fields_of(body: list[ast.stmt]) -> Iterator[str]:
    """A field's docstring is the string after it, which exists only in the source."""
    for statement, following in itertools.zip_longest(body, body[1:]):
        if isinstance(statement, ast.AnnAssign | ast.Assign):
            name = ast.unparse(statement).split(":")[0].split(" =")[0]
            text = ast.literal_eval(following.value) if isinstance(following, ast.Expr) else ""
            if not name.startswith("_"):
                yield f"- `{name}`" + (f": {' '.join(text.split())}" if text else "")


def definition_of(kind: type) -> ast.ClassDef:
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    assert isinstance(definition, ast.ClassDef)
    return definition


class Place(NamedTuple):
    title: str
    link: str


class Writer:
    """Describes one name after another, and remembers where it first said each thing."""

    def __init__(self) -> None:
        self.said = {f"{name}: {text}": Place(name, f"shared.md#{name}") for name, text in _HELP.items()}
        self.place = Place("", "")

    def heading(self, page: str, heading: str, title: str) -> str:
        self.place = Place(title, f"{page}.md#{heading.lower().replace('.', '')}")
        return f"## {heading}"

    def earlier_place(self, text: str) -> Place | None:
        words = text.split()
        key = " ".join(words)
        place = self.said.get(key)
        if place is None and len(words) >= FEWEST_LINKED_WORDS:
            self.said[key] = self.place
        return place

    def docstring(self, call: str | None, docstring: str | None) -> Iterator[str]:
        paragraphs = inspect.cleandoc(docstring).split("\n\n") if docstring else []
        examples = [text for text in paragraphs if text.startswith(">>> ")]
        lists = [text for text in paragraphs if re.match(r"Options.*:\n", text)]
        prose = [text for text in paragraphs if text not in examples + lists]
        notes, links = [], []
        if twin := self.earlier_place(" ".join(prose)):
            prose = []
            notes.append(f"Described under [`{twin.title}`]({twin.link}).")
        for text in lists:
            label, *options = re.split(r"\n(?=    \w+: )", text)
            own = []
            for option in options:
                if place := self.earlier_place(option):
                    links.append(f"[{option.partition(':')[0].strip()}]({place.link})")
                else:
                    own.append(option)
            if own:
                prose.append("\n".join([label, *own]))
            elif label != "Options:":
                notes.append(label)
        if links:
            has_label = bool(notes) and notes[-1].endswith(":")
            notes.append(("" if has_label else "Shared options: ") + ", ".join(links) + ".")
        if parts := [call, *prose] if call else prose:
            yield fenced("text", *parts)
        if notes:
            yield " ".join(notes)
        if examples:
            yield fenced("pycon", *examples)

    def function(self, name: str, function: Any) -> Iterator[str]:
        return self.docstring(call_of(name, function), function.__doc__)

    def kind(self, name: str, kind: type) -> Iterator[str]:
        definition = definition_of(kind)
        written = {statement.name for statement in definition.body if isinstance(statement, ast.FunctionDef)}
        call = call_of(name, vars(kind)["__init__"]) if "__init__" in written else None
        yield from self.docstring(call, kind.__doc__ if ast.get_docstring(definition) else None)
        fields: list[str] = []
        members: dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            if base.__module__.startswith("librnnt"):
                fields += fields_of(definition_of(base).body)
                members |= {key: value for key, value in vars(base).items() if not key.startswith("_")}
        properties = [
            f"- `{key}`" + (f": {' '.join(value.__doc__.split())}" if value.__doc__ else "")
            for key, value in members.items()
            if type(value).__name__ in ("property", "cached_property")
        ]
        if attributes := fields + properties:
            yield "\n".join(attributes)
        title, link = self.place
        for key, value in members.items():
            if inspect.isfunction(value) or isinstance(value, classmethod):
                self.place = Place(f"{title}.{key}", link)
                yield from self.function(f"{name}.{key}", getattr(kind, key))


def shared_page() -> list[str]:
    others = ", ".join(f"[{title}]({page}.md)" for page, (title, _, _) in PAGES.items())
    parts = ["# What the pages share", f"{ORIGIN} The others are: {others}.", "## Imports"]
    parts.append("Each example runs by itself after these imports. Some write a file in the current folder.")
    parts.append(fenced("python", *(f"# {who}\n{imports}" for who, imports in IMPORTS.items())))
    parts += ["## Options", "These mean the same in every call that links to them."]
    for name, text in sorted(_HELP.items()):
        parts += [f"### {name}", text]
    return parts


def pages() -> Iterator[tuple[str, list[str]]]:
    yield "shared", shared_page()
    writer = Writer()
    taken: dict[Any, str] = {}
    for page, (title, packages, modules) in PAGES.items():
        sources = ", ".join(f"`{package}`" for package in packages.split())
        parts = [
            f"# {title}",
            f"From {sources}. {ORIGIN} The examples need [these imports](shared.md#imports).",
        ]
        for package in map(importlib.import_module, packages.split()):
            prefix = package.__name__.rpartition(".")[2] + "." if packages == DROP_INS else ""
            exported_again = []
            for name in package.__all__:
                value = getattr(package, name)
                if value in taken:
                    exported_again.append(f"[{name}]({taken[value]})")
                elif not modules or value.__module__.rpartition(".")[2] in modules.split():
                    parts.append(writer.heading(page, prefix + name, f"{package.__name__}.{name}"))
                    parts += (writer.kind if inspect.isclass(value) else writer.function)(name, value)
                    taken[value] = writer.place.link
            if prefix and exported_again:
                parts.append(f"`{package.__name__}` also has {', '.join(exported_again)}.")
        yield page, parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is outdated")
    only_checks = parser.parse_args().check
    for page, parts in pages():
        path, text = FOLDER / f"{page}.md", "\n\n".join(parts) + "\n"
        if not only_checks:
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is outdated; run `make reference`")


if __name__ == "__main__":
    main()
