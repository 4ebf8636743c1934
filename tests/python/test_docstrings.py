"""Each public name that needs only NumPy has a true example, and the reference's links lead somewhere."""

import inspect
import re
import runpy
import sys

import pytest
from conftest import ROOT
from docstrings import SHARED_PAGE, public_names, run_example
from test_docs import leads_somewhere, prose_of

REFERENCE = sorted(SHARED_PAGE.parent.glob("*.md"))


@pytest.fixture
def without_pyctcdecode():
    """The example of install() takes these names for the whole process."""

    def take_out():
        names = [name for name in sys.modules if name.partition(".")[0] in ("pyctcdecode", "kenlm")]
        return {name: sys.modules.pop(name) for name in names}

    before = take_out()
    yield
    take_out()
    sys.modules.update(before)


@pytest.mark.parametrize("value", public_names("librnnt", "librnnt.pyctcdecode"))
def test_example(value, tmp_path, monkeypatch, without_pyctcdecode):
    monkeypatch.chdir(tmp_path)
    run_example(value)


@pytest.mark.parametrize(
    ("docstring", "complaint"),
    [
        (None, "has no example"),
        ("Only words.", "has no example"),
        (">>> 1 + 1\n3", "Expected"),
        (">>> torch.zeros(1).item()\n0.0", "NameError"),
        (">>> 1 + 1  # doctest: +SKIP\n3", "is skipped"),
    ],
)
def test_a_missing_or_false_example_fails(docstring, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run_example(type("Sample", (), {"__doc__": docstring}))


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_the_links_of_the_reference(page):
    links = re.findall(r"\]\(([^)]+)\)", prose_of(page))
    assert links
    assert [link for link in set(links) if not leads_somewhere(link, page)] == []


def test_the_reference_says_a_shared_text_once_and_links_to_it():
    writer = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["Writer"]()
    prose = "This sentence is long enough to be worth a link to it."
    option = "width: This line, too, is long enough to be worth a link."
    docstring = inspect.cleandoc(f"""{prose}

        >>> 1
        1

        Options:
            {option}
            blank: The blank's class; a negative one counts from the end.
            seed: Not the usual meaning.
        """)
    entries = []
    for page in "first", "second":
        writer.heading(page, "f", f"{page}.f")
        entries.append("\n".join(writer.docstring("f()", docstring)))
    first, second = entries
    for text, link in (prose, "[`first.f`](first.md#f)"), (option, "[width](first.md#f)"):
        assert text in first and link not in first
        assert link in second and text not in second
    for kept in "f()", ">>> 1\n1", "[blank](shared.md#blank)", "seed: Not the usual meaning.":
        assert kept in first and kept in second
