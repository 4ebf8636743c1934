"""Tells log-probabilities from logits and probabilities, for the calls that were not told which they get."""

import numpy as np

from .arrays import Array

# bfloat16's rounding stays well below these.
_LOG_SUM_TOLERANCE = 0.1
_SUM_TOLERANCE = 0.02
_LEAST_PROBABILITY = 1e-15
# transformers pads its predictions with this, and masks are lower still.
_HIGHEST_MASK = -100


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
    return np.asarray(np.log(np.maximum(probabilities.astype(wide), _LEAST_PROBABILITY)))


def padding_of(scores: Array) -> Array:
    """Which frames are all zeros, or all one mask. Few pass the first test, so this reads little."""
    first = scores[..., 0] if scores.shape[-1] else np.ones(scores.shape[:-1])
    is_padding: Array = (first == 0) | ((first <= _HIGHEST_MASK) & (first > -np.inf))
    if is_padding.any():
        is_padding[is_padding] = np.all(scores[is_padding] == first[is_padding][:, None], axis=-1)
    return is_padding


def with_silence(scores: Array, is_padding: Array, blank: int) -> Array:
    """Logarithms with a certain blank in place of their padding."""
    if not is_padding.any() or not -scores.shape[-1] <= blank < scores.shape[-1]:
        return scores
    silent = scores.copy()
    silent[is_padding] = np.log(_LEAST_PROBABILITY)
    silent[is_padding, blank] = 0
    return silent


def as_told_or_found(batch: Array, lengths: Array, log_probs: bool | None, blank: int) -> tuple[Array, bool]:
    """(B, T, V) scores for the library, and whether it is to use them as given."""
    if log_probs is not None or len(batch) == 0:
        return batch, bool(log_probs)
    is_frame = np.arange(batch.shape[1]) < lengths[:, None]
    is_padding = padding_of(batch) & is_frame
    is_speech = is_frame & ~is_padding
    longest = is_speech.sum(1).argmax()
    frames = np.flatnonzero(is_speech[longest])
    rows = batch[longest, _sample(frames).astype(int)]
    # Zeros alone are logits that favour no class.
    if len(rows) == 0:
        return batch, False
    if are_probabilities(rows):
        return with_silence(logarithms(batch), is_padding, blank), True
    return with_silence(batch, is_padding, blank), are_normalised(rows)
