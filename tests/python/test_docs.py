"""The manual's snippets run, and its links lead somewhere."""

import re
import sys

import pytest
from conftest import BUILD, FRAMEWORK_IMPORT, ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def marks_for(code):
    return [pytest.mark.frameworks] if FRAMEWORK_IMPORT.search(code) else []


def snippets(language):
    found = [(page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)) for page in PAGES]
    return [
        pytest.param(code, id=f"{page.name}-{i}", marks=marks_for(code))
        for page, codes in found
        for i, code in enumerate(codes)
    ]


@pytest.mark.parametrize("code", snippets("python"))
def test_python_snippet(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("code", snippets("c"))
def test_c_snippet(code, tmp_path):
    flags = f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lrnnt"
    run("cc", "-std=c99", "-Wall", "-Werror", "-xc", "-", "-o", tmp_path / "snippet", *flags, input=code)
    run(tmp_path / "snippet", cwd=tmp_path)


@pytest.mark.frameworks
def test_the_reference_is_that_of_the_docstrings():
    run(sys.executable, ROOT / "scripts" / "write_reference.py", "--check")


@EACH_PAGE
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES[:2], ids=lambda page: page.name)
def test_make_targets_and_scripts_exist(page):
    text = page.read_text()
    targets = set(re.findall(r"(?:`|^    )make ([a-z][\w-]*)", text, re.M))
    assert targets
    assert targets <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))
    scripts = re.findall(r"`((?:\.ci|scripts)/[\w.-]+)", text)
    assert [script for script in scripts if not (ROOT / script).exists()] == []
