"""The manual's snippets run, and its links lead somewhere."""

import re

import pytest
from conftest import BUILD, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def snippets(language):
    found = [(page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)) for page in PAGES]
    return [
        pytest.param(code, id=f"{page.name}-{i}") for page, codes in found for i, code in enumerate(codes)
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


@EACH_PAGE
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
