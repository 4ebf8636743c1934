"""Errors that say which of the user's files is at fault."""

import contextlib
import json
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
