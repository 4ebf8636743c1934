"""Errors and warnings that point at the user's own file, line or scores."""

import contextlib
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .arrays import Array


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


def warn(message: str) -> None:
    """Blames the line that called the package, however deep in it this is."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").split(".")[0] == "librnnt":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def warn_unless_normalised(rows: Array, remedy: str) -> None:
    """Looks at a few of the (N, V) rows, which are meant to be log-probabilities."""
    sample = rows[:: max(1, len(rows) // 4)].astype(np.float64)
    with np.errstate(all="ignore"):
        peaks = sample.max(axis=1, initial=-np.inf)
        log_sums = peaks + np.log(np.exp(sample - peaks[:, None]).sum(axis=1))
    # NaN and masked rows have outcomes of their own. bfloat16's rounding stays well below the limit.
    errors = log_sums[np.isfinite(log_sums) & (abs(log_sums) > 0.1)]
    if errors.size:
        warn(
            f"the scores are taken as log-probabilities, but one row's probabilities sum to "
            f"exp({errors[0]:.3g}), not 1. "
            f"If they are logits, pass {remedy}."
        )


def warn_unless_batch_is_normalised(batch: Array, lengths: Array, remedy: str) -> None:
    """warn_unless_normalised for the longest utterance of (B, T, V) rows."""
    if len(batch):
        longest = lengths.argmax()
        warn_unless_normalised(batch[longest, : max(0, lengths[longest])], remedy)
