"""Tells log-probabilities from logits and probabilities, for the calls that were not told which they get."""

import numpy as np

from .arrays import Array

# bfloat16's rounding stays well below these.
_LOG_SUM_TOLERANCE = 0.1
_SUM_TOLERANCE = 0.02
_LEAST_PROBABILITY = 1e-15
_MASKED = -1e3


def _sample(rows: Array) -> Array:
    return rows[:: max(1, len(rows) // 4)].astype(np.float64)


def are_probabilities(rows: Array) -> bool:
    """Looks at a few of the (T, V) rows."""
    sample = _sample(rows)
    return sample.size > 0 and sample.min() >= 0 and bool(np.all(abs(sample.sum(1) - 1) < _SUM_TOLERANCE))


def are_normalised(rows: Array) -> bool:
    """Likewise. Rows with NaN, +inf or nothing but -inf have outcomes of their own, and do not count."""
    sample = _sample(rows)
    with np.errstate(all="ignore"):
        is_off = abs(np.log(np.exp(sample).sum(1))) > _LOG_SUM_TOLERANCE
    return not np.any(is_off & np.isfinite(sample.max(1, initial=-np.inf)))


def logarithms(probabilities: Array) -> Array:
    """A half type rounds small probabilities to 0, which must not forbid their classes."""
    wide = np.promote_types(probabilities.dtype, np.float32)
    return np.log(np.maximum(probabilities.astype(wide), _LEAST_PROBABILITY))


def as_told_or_found(batch: Array, lengths: Array, log_probs: bool | None) -> tuple[Array, bool]:
    """(B, T, V) scores for the library, and whether it is to use them as given."""
    if log_probs is not None or len(batch) == 0:
        return batch, bool(log_probs)
    longest = lengths.argmax()
    rows = batch[longest, : max(0, lengths[longest])]
    if are_probabilities(rows):
        return logarithms(batch), True
    low = np.any(batch[:, :, :1] < _MASKED, axis=2) & (np.arange(batch.shape[1]) < lengths[:, None])
    peaks = batch[low].max(1, initial=-np.inf)
    has_masked_frame = np.any(np.isfinite(peaks) & (peaks < _MASKED))
    return batch, not has_masked_frame and are_normalised(rows)
