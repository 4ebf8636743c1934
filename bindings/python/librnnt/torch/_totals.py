"""Checks that lengths account for all of a packed or concatenated tensor. A surplus would be misread."""

import torch
from torch import Tensor

from ._errors import InputError
from ._operator.call import is_eager
from ._operator.dispatcher import define


def _checked(sizes: Tensor, total: int, complaint: str) -> Tensor:
    if not sizes.is_cpu:
        return sizes.where(sizes.sum() == total, -1)
    values = sizes.tolist()
    # The library has a better message for a negative length.
    if sum(values) != total and min(values, default=0) >= 0:
        raise InputError(complaint.format(total=total, needed=sum(values)))
    return sizes.clone()


define(
    "checked_sizes",
    "(Tensor sizes, SymInt total, str complaint) -> Tensor",
    _checked,
    lambda sizes, total, complaint: torch.empty_like(sizes),
)


def checked_sizes(sizes: Tensor, total: int, complaint: str) -> Tensor:
    """The int64 sizes, (B,), if their sum is `total`. `complaint` may hold {total} and {needed}.

    A GPU is not waited for: there all sizes become -1, which makes every utterance bad input.
    """
    check = _checked if is_eager((sizes,)) else torch.ops.librnnt.checked_sizes
    return check(sizes, total, complaint)
