"""Each message that the troubleshooting page quotes is still in the source."""

import functools
import re

import pytest
from conftest import ROOT

# The page has the library's messages as bold code, with ... for the parts that vary.
MESSAGES = re.findall(r"\*\*`(.+?)`\*\*", (ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8"))
SOURCES = "src/**/*.cpp", "src/**/*.h", "src/**/*.cu", "cmake/*.cmake", "bindings/python/librnnt/**/*.py"
# Where one string literal ends, and the next line goes on with it.
SEAM = re.compile(r'"\n\s*f?"')


@functools.cache
def source() -> str:
    """With each message on one line."""
    paths = [path for pattern in SOURCES for path in ROOT.glob(pattern)]
    return "\n".join(SEAM.sub("", path.read_text(encoding="utf-8")) for path in paths)


def is_in_source(message: str) -> bool:
    return bool(re.search(".+".join(map(re.escape, message.split("..."))), source()))


def test_the_messages_are_found_on_the_page():
    assert len(MESSAGES) > 40


def test_a_changed_message_is_noticed():
    assert is_in_source("the scores have ... classes")
    assert not is_in_source("the scores have ... columns of classes")


@pytest.mark.parametrize("message", MESSAGES)
def test_message_is_in_the_source(message):
    assert is_in_source(message)
