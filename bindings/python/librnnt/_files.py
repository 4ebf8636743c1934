"""Writes files so that a failure, such as a full disk, leaves the old ones whole."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


def write_file(path: str | os.PathLike[str], content: bytes) -> None:
    with writing(path, content):
        pass


@contextlib.contextmanager
def writing(path: str | os.PathLike[str], content: bytes) -> Iterator[None]:
    """The file changes only if the block succeeds. Nest these for files that belong together."""
    target = _regular_file(Path(path))
    if target is None:
        yield
        Path(path).write_bytes(content)
        return
    # Hidden, so that the readers of a folder ignore one that a crash has left.
    draft = target.with_name(f".librnnt-{os.urandom(8).hex()}")
    try:
        with _blaming(path):
            is_drafted = _write_draft(draft, target, content)
        yield
        with _blaming(path):
            if not (is_drafted and _replace(draft, target)):
                _overwrite(target, content)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _regular_file(path: Path) -> Path | None:
    """Where the symbolic links end. None for a pipe, a device, or an open descriptor such as /dev/stdout."""
    with contextlib.suppress(FileNotFoundError):
        path.stat()  # It refuses a loop of links.
    while True:
        folder = Path(os.path.realpath(path.parent))
        if folder.is_relative_to("/proc") or folder == Path("/dev/fd"):
            return None
        if not path.is_symlink():
            return folder / path.name if path.is_file() or not path.exists() else None
        path = folder / path.readlink()


def _write_draft(draft: Path, target: Path, content: bytes) -> bool:
    """False if no new file can stand for the old: that has hard links, another owner, or a locked folder."""
    old = target.stat() if target.exists() else None
    if old:
        os.close(os.open(target, os.O_WRONLY))  # Renaming would ignore that it is read-only.
        if old.st_nlink > 1:
            return False
    try:
        with draft.open("xb") as file:
            if old:
                new = draft.stat()
                if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                    os.chown(draft, old.st_uid, old.st_gid)
                shutil.copystat(target, draft)
                os.utime(draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if old and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL):
            return False
        raise
    return True


def _replace(draft: Path, target: Path) -> bool:
    """False for a file that is mounted by itself, as in a container, or that is open on Windows."""
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno in (errno.EBUSY, errno.EACCES):
            return False
        raise
    return True


def _overwrite(target: Path, content: bytes) -> None:
    """The file keeps its blocks until the end, so that there is room to put the old content back."""
    old = target.read_bytes()
    try:
        _write_over(target, content)
    except BaseException:
        _write_over(target, old)
        raise


def _write_over(target: Path, content: bytes) -> None:
    with target.open("r+b") as file:
        file.write(content)
        file.truncate()
