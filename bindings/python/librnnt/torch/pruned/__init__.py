"""k2's pruned RNN-T: a cheap loss chooses bands, and the joiner runs only within them."""

from .bands import do_rnnt_pruning, get_rnnt_prune_ranges, rnnt_loss_pruned
from .smoothed import rnnt_loss_simple, rnnt_loss_smoothed

__all__ = [
    "do_rnnt_pruning",
    "get_rnnt_prune_ranges",
    "rnnt_loss_pruned",
    "rnnt_loss_simple",
    "rnnt_loss_smoothed",
]
