"""Word n-gram language models, from ARPA text and KenLM's binary files."""

import ctypes
import functools
import gzip
import io
import os
import sys
import time
import zlib
from collections.abc import Callable
from ctypes import byref, c_double, c_int64
from pathlib import Path
from typing import Any

from .._native.declarations import RNNT_SENTENCE_END, RNNT_SENTENCE_START, NgramInfo, ReadFunction
from .._native.handles import Handle, to_bytes
from .._native.interrupts import ask_model, interruptible
from .._native.library import function
from .file_version import FileVersion

_load = function("rnnt_ngram_model_load")
_read = function("rnnt_ngram_model_read")
_get_info = function("rnnt_ngram_model_get_info")
_get_words = function("rnnt_ngram_model_get_words")
_score = function("rnnt_ngram_model_score")

_BINARY_START, _GZIP_START = b"mmap lm ", b"\x1f\x8b"
_SECONDS_BEFORE_PROGRESS = 2.0


class NgramModel:
    r"""Make one with `load`. It never changes, so any threads and decoders may share it.

    >>> arpa = "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-1 </s>\n-2 cat\n\\end\\\n"
    >>> _ = Path("tiny.arpa").write_text(arpa)
    >>> model = librnnt.NgramModel.load("tiny.arpa")
    >>> model.order, "cat" in model, round(model.score("cat"), 2)
    (1, True, -6.91)

    Attributes:
        path: The absolute path of its file. A pickle holds this and a checksum, and refuses a changed file.
        order: The number of words in its longest n-grams.
        entries: The number of n-grams of all orders.
    """

    def __init__(
        self, path: Path, *, _handle: Handle | None = None, _version: FileVersion | None = None
    ) -> None:
        if _handle is None or _version is None:
            raise TypeError("open a model with NgramModel.load(path)")
        self._handle = _handle
        self._info = NgramInfo()
        _get_info(_handle, byref(self._info))
        self.path = path
        self._version = _version
        self.order: int = self._info.order
        self.entries: int = self._info.entries

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, progress: bool | Callable[[int, int], object] = True
    ) -> "NgramModel":
        """Opens ARPA text or a KenLM binary, gzipped or not. The content tells which, not the name.

        A binary that is not gzipped is mapped into memory, and must not change while the model lives.

        Args:
            path: The model's file.
            progress: Whether a load that takes over two seconds shows how far it is, on stderr. Or a function
                to call with the bytes read so far and the file's size. A mapped file has no progress.

        Raises:
            ValueError: The file is cut off, corrupt or of another kind.
        """
        path, handle = Path(path), Handle("rnnt_ngram_model_destroy")
        with path.open("rb") as file, _ProgressLine(path.name) as show:
            version = FileVersion(path.absolute())
            try:
                if file.seekable() and file.peek().startswith(_BINARY_START):
                    with interruptible():
                        _load(os.fsencode(path), byref(handle))
                else:
                    _read_through(file, show if progress is True else progress or None, handle)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise ValueError(f"{path}: the gzip file is cut off or corrupt: {error}") from None
            except ValueError as error:
                error.args = (f"{path}: {error}",)
                raise
        return cls(path.absolute(), _handle=handle, _version=version)

    @functools.cached_property
    def words(self) -> tuple[str, ...]:
        """Every word, with <s>, </s> and <unk>. Empty if a binary was built without its words."""
        buffer = ctypes.create_string_buffer(self._info.word_bytes)
        _get_words(self._handle, buffer, len(buffer))
        return tuple(buffer.raw.decode(errors="surrogateescape").split("\n")[:-1])

    def score(self, text: str, *, sentence_start: bool = True, sentence_end: bool = True) -> float:
        """The natural logarithm of the probability of a text. Divide by ln 10 to compare with KenLM.

        Args:
            text: Words, between spaces, tabs or line ends. One that the model lacks is scored as <unk>.
            sentence_start: Whether the text follows <s>.
            sentence_end: Whether </s> follows the text.
        """
        boundaries = RNNT_SENTENCE_START * bool(sentence_start) | RNNT_SENTENCE_END * bool(sentence_end)
        return self._score(text, boundaries)[0]

    def _score(self, text: str, boundaries: int) -> tuple[float, int]:
        """Also the number of unknown words."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {type(text).__name__}")
        encoded, score, unknown = to_bytes(text), c_double(), c_int64()
        _score(self._handle, encoded, len(encoded), boundaries, byref(score), byref(unknown))
        return score.value, unknown.value

    def __contains__(self, word: str) -> bool:
        """Whether the model scores `word` as itself, not as <unk>."""
        return self._score(word, 0)[1] == 0 and word != "" and set(word).isdisjoint(" \t\r\n")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).load, (self.path,), self._version.describe()

    def __setstate__(self, described: dict[str, int]) -> None:
        self._version.require(described)

    def __copy__(self) -> "NgramModel":
        return self

    def __deepcopy__(self, memo: object) -> "NgramModel":
        return self

    def __repr__(self) -> str:
        return f"<NgramModel {str(self.path)!r}: order {self.order}, {self.entries} entries>"


def _read_through(
    file: io.BufferedReader, progress: Callable[[int, int], object] | None, handle: Handle
) -> None:
    """Feeds the library from Python, which decompresses and sees how far the file has been read."""
    size = os.fstat(file.fileno()).st_size if file.seekable() else 0
    source = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_START) else file
    errors: list[BaseException] = []

    def fill(address: int, capacity: int, counts: list[int]) -> None:
        counts.append(source.readinto((ctypes.c_char * capacity).from_address(address)))
        if progress is not None and size > 0:
            progress(file.tell(), size)

    def read(_context: int, address: int, capacity: int) -> int:
        counts: list[int] = []
        try:
            if not errors:
                ask_model(fill, (address, capacity, counts))
        except BaseException as error:
            errors.append(error)
        return -1 if errors else counts[0]

    with interruptible(errors):
        _read(ReadFunction(read), None, byref(handle))
    # The library stops at \end\, and gzip's checksum comes after that.
    while source is not file and source.read(1 << 20):
        pass


class _ProgressLine:
    """A percentage on stderr, once a load has turned out to be long."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._due = time.monotonic() + _SECONDS_BEFORE_PROGRESS
        self._percent: int | None = None

    def __call__(self, done: int, size: int) -> None:
        percent = 100 * done // size
        if percent != self._percent and time.monotonic() >= self._due:
            self._percent = percent
            print(f"\rLoading {self._name!r}: {percent}%", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> "_ProgressLine":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._percent is not None:
            print(file=sys.stderr)
