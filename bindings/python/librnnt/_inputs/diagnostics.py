"""Errors and warnings that point at the user's own file or line."""

import contextlib
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Whatever goes wrong in parsing `path` becomes a ValueError that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: it is not UTF-8 text; save it as that ({error})") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}: it is not valid JSON ({error})") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except (KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise ValueError(f"{path}: it is not laid out as such a file is ({error!r})") from None


def refuse_lfs_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(23) == b"version https://git-lfs":
            raise ValueError(f"{path} is a Git LFS pointer; run `git lfs pull` to get the file")


def warn(message: str) -> None:
    """Blames the line that called the package, however deep in it this is."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").split(".")[0] == "librnnt":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)
