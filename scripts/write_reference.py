"""Writes docs/reference/ from the docstrings of the Python packages."""

import argparse
import ast
import importlib
import inspect
import itertools
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
# Each page has what its package exports from these modules, or else all that is left.
PAGES = {
    "words": ("Words and text", "librnnt", "ctc decoder predictor vocabulary ngram"),
    "results": ("Transcripts and subtitles", "librnnt", "results stream tuning text cues"),
    "tokens": ("Searching and aligning tokens", "librnnt", "tokens hypotheses forced token_scorer"),
    "numpy": ("Losses for NumPy, and the rest", "librnnt", ""),
    "torch-joiners": ("Joiners for PyTorch", "librnnt.torch", "joint joint_durations joint_modules"),
    "torch": ("PyTorch", "librnnt.torch", ""),
    "jax": ("JAX", "librnnt.jax", ""),
}


def call_of(name: str, function: Any) -> str:
    """Without annotations, which each version of NumPy and PyTorch prints its own way."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return textwrap.fill(f"{name}{inspect.Signature(bare)}", 110, subsequent_indent="    ")


def block(*parts: str | None) -> str:
    return "```text\n" + "\n\n".join(inspect.cleandoc(part) for part in parts if part) + "\n```"


def function_block(name: str, function: Any) -> str:
    # cleandoc would take the indent off a call's later lines, unless its first counts too.
    return block("\n" + call_of(name, function), function.__doc__)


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


def describe_class(name: str, kind: type) -> Iterator[str]:
    definition = definition_of(kind)
    written = {statement.name for statement in definition.body if isinstance(statement, ast.FunctionDef)}
    text = kind.__doc__ if ast.get_docstring(definition) else None
    call = "\n" + call_of(name, vars(kind)["__init__"]) if "__init__" in written else None
    if call or text:
        yield block(call, text)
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
    for key, value in members.items():
        if inspect.isfunction(value) or isinstance(value, classmethod):
            yield function_block(f"{name}.{key}", getattr(kind, key))


def pages() -> Iterator[tuple[Path, str]]:
    taken = set()
    for page, (title, package_name, modules) in PAGES.items():
        package = importlib.import_module(package_name)
        parts = [
            f"# {title}",
            f"From `{package_name}`. `scripts/write_reference.py` writes this page from its docstrings.",
        ]
        for name in package.__all__:
            value = getattr(package, name)
            is_here = not modules or value.__module__.rpartition(".")[2] in modules.split()
            if is_here and (package_name, name) not in taken:
                taken.add((package_name, name))
                parts.append(f"## {name}")
                parts += (
                    describe_class(name, value) if inspect.isclass(value) else [function_block(name, value)]
                )
        yield FOLDER / f"{page}.md", "\n\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is outdated")
    only_checks = parser.parse_args().check
    for path, text in pages():
        if not only_checks:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is outdated; run `make reference`")


if __name__ == "__main__":
    main()
