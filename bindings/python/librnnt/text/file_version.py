"""Tells whether a model's file still has the content that was read from it."""

import stat
import zlib
from pathlib import Path

_READ_AT_ONCE = 1 << 20
# A larger file that has kept its size and its time is not read again by every worker.
_ALWAYS_COMPARED = 1 << 28


class FileVersion:
    """Make it as the file is opened. A large file's checksum waits until it is needed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size, self._time = self._stamp()
        self._checksum: int | None = None
        # A small file can be written twice within one tick of the clock.
        if self._size <= _READ_AT_ONCE:
            self._checksum = self._read_checksum()

    def describe(self) -> dict[str, int]:
        """For a pickle."""
        if self._checksum is None:
            self.require_unchanged()
            self._checksum = self._read_checksum()
        return {"size": self._size, "time": self._time, "checksum": self._checksum}

    def require(self, described: dict[str, int]) -> None:
        if (self._size, self._time) == (
            described["size"],
            described["time"],
        ) and self._size > _ALWAYS_COMPARED:
            self._checksum = described["checksum"]
        if self._size != described["size"] or self.describe()["checksum"] != described["checksum"]:
            raise changed(self._path)

    def require_unchanged(self) -> None:
        is_same = (
            self._stamp() == (self._size, self._time)
            if self._checksum is None
            else self._read_checksum() == self._checksum
        )
        if not is_same:
            raise changed(self._path)

    def _stamp(self) -> tuple[int, int]:
        """A pipe has the size -1."""
        status = self._path.stat()
        return status.st_size if stat.S_ISREG(status.st_mode) else -1, status.st_mtime_ns

    def _read_checksum(self) -> int:
        checksum = 0
        if self._size > 0:
            with self._path.open("rb") as file:
                while block := file.read(_READ_AT_ONCE):
                    checksum = zlib.crc32(block, checksum)
        return checksum


def changed(path: Path | list[Path]) -> ValueError:
    name = " or ".join(map(str, path)) if isinstance(path, list) else path
    return ValueError(
        f"{name} has changed since this model was loaded from it; put the old file back, or load the new one"
    )
