"""The snippets of the manual and of each release print what they say, and the links lead somewhere."""

import ast
import re
import sys
from pathlib import Path

import pytest
from conftest import BUILD, FRAMEWORK_IMPORT, ROOT, run

GUIDES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md"]
PAGES = [*GUIDES, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# Only their snippets. A program that follows the manual of a release must keep working.
RELEASED_PAGES = sorted((ROOT / "tests" / "data").glob("*/manual/*.txt"))
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FENCED_BLOCK = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.M | re.S)
INDENTED_BLOCK = re.compile(r"(?<=\n\n)(?:    .*\n|\n(?=    ))+")
# Comments that begin a line, right below a call that prints, are its output.
SHOWN_OUTPUT = re.compile(r"(?:print|accelerate)\(.*\n((?:# .*\n)+)")
# Blocks of `python` and `c` run here. Those of `py` need a released model, and other languages a toolchain.
RUNNERS_ELSEWHERE = {
    "py": "tests/python/models/*.py",
    "rust": "bindings/rust/src/*.rs",
    "go": "bindings/go/*_test.go",
}


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def prose_of(page: Path) -> str:
    return FENCED_BLOCK.sub("", read(page))


def snippets(language: str) -> list:
    """Those of today's manual and of each release's. One that several have runs once, under all its names."""
    names = {}
    for page in [*PAGES, *RELEASED_PAGES]:
        title = f"{page.parents[1].name}/{page.stem}" if page in RELEASED_PAGES else page.name
        codes = [code for kind, code in FENCED_BLOCK.findall(read(page)) if kind == language]
        for i, code in enumerate(codes):
            names.setdefault(code, []).append(f"{title}-{i}")
    return [
        pytest.param(
            code, id="+".join(ids), marks=[pytest.mark.frameworks] if FRAMEWORK_IMPORT.search(code) else []
        )
        for code, ids in names.items()
    ]


def test_each_release_has_its_snippets():
    assert {page.parents[1].name for page in RELEASED_PAGES} >= {"1.0", "1.1", "1.2"}


@pytest.mark.parametrize("code", snippets("python"))
def test_python_snippet(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    printed = "".join(capsys.readouterr())
    for comments in SHOWN_OUTPUT.findall(code):
        assert "\n" + re.sub(r"^# ", "", comments, flags=re.M) in "\n" + printed


@pytest.mark.linux
@pytest.mark.parametrize("code", snippets("c"))
def test_c_snippet(code, tmp_path):
    flags = f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lrnnt"
    run("cc", "-std=c99", "-Wall", "-Werror", "-xc", "-", "-o", tmp_path / "snippet", *flags, input=code)
    run(tmp_path / "snippet", cwd=tmp_path)


@EACH_PAGE
def test_every_fenced_program_has_a_runner(page):
    languages = {language for language, _ in FENCED_BLOCK.findall(read(page))}
    for language in languages - {"python", "c", "sh", "text"}:
        assert language in RUNNERS_ELSEWHERE, f"no test runs a block that opens with ```{language}"
        runners = ROOT.glob(RUNNERS_ELSEWHERE[language])
        assert any(page.name in read(runner) for runner in runners), f"no test runs its {language} blocks"


def is_program(block: str) -> bool:
    """Whether it is C or Python, rather than commands, a formula or a picture."""
    if re.search(r"#include|\);$", block, re.M):
        return True
    try:
        statements = ast.parse("if True:\n" + block).body[0].body
    except SyntaxError:
        return False
    is_formula = all(isinstance(getattr(s, "value", None), ast.BinOp | ast.Compare) for s in statements)
    return not is_formula and bool(re.search(r"\(|\bimport ", block))


@EACH_PAGE
def test_no_program_hides_in_an_indented_block(page):
    assert [block for block in INDENTED_BLOCK.findall(prose_of(page)) if is_program(block)] == []


@EACH_PAGE
def test_commands_use_options_that_the_examples_have(page):
    text = read(page).replace("\\\n", " ")
    for script, arguments in re.findall(r"^ *python3? (examples/\S+)(.*)", text, re.M):
        options = re.findall(r" (--[\w-]+)", arguments)
        assert [option for option in options if f'"{option}"' not in read(ROOT / script)] == []


@pytest.mark.frameworks
def test_the_reference_is_that_of_the_docstrings():
    run(sys.executable, ROOT / "scripts" / "write_reference.py", "--check")


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link: str, page: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@EACH_PAGE
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_make_targets_and_scripts_exist(page):
    text = read(page)
    targets = set(re.findall(r"(?:`|^    )make ([a-z][\w-]*)", text, re.M))
    assert targets
    assert targets <= set(re.findall(r"^([\w-]+):", read(ROOT / "Makefile"), re.M))
    scripts = re.findall(r"`((?:\.ci|scripts)/[\w.-]+)", text)
    assert [script for script in scripts if not (ROOT / script).exists()] == []
