"""The keyword options of the losses, which every framework shares. See docs/losses.md."""

from typing import Literal, TypedDict

Lattice = Literal["regular", "modified", "constrained"]


class LossOptions(TypedDict, total=False):
    zero_infinity: bool
    """An utterance with no path costs 0, not inf."""
    clamp: float
    """If positive, clips each element of the logits' gradient, before any upstream scale."""
    kernels: Literal["best", "baseline", "avx2", "avx512", "avx512bf16"]
    """The highest CPU kernel set to use."""


class EmissionOptions(LossOptions, total=False):
    fastemit_lambda: float
    """Weighs the gradient of label arcs by 1 plus this; the cost is unchanged."""
    occupancy_floor: float
    """Cells less likely than this get no gradient. 0 means 2^-30, or none in float64; -1 means none."""


class TransducerOptions(EmissionOptions, total=False):
    lattice: Lattice
    delay_penalty: float
    """What a label loses for each frame that it is later."""


class JointOptions(TransducerOptions, total=False):
    activation: Literal["tanh", "relu", "identity"]
    dropout: float
    """The probability that a hidden unit is dropped, after the activation."""
    band_width: int
    """With band_starts (B, T): only so many cells of each frame, from its start, have arcs."""
