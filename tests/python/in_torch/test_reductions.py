"""Every PyTorch loss takes every reduction."""

import pytest
import torch
from torch.testing import assert_close

import librnnt.torch as ours
from librnnt.torch import k2

LABELS, FRAMES, COUNTS = torch.tensor([[1, 2, 3], [2, 1, 1], [1, 1, 1]]), [7, 6, 4], [3, 2, 0]
TRANSCRIPTS = LABELS, FRAMES, COUNTS
BOUNDARY = torch.tensor([[0, 0, count, frames] for count, frames in zip(COUNTS, FRAMES, strict=True)])
RANGES = torch.arange(4).expand(3, 7, 4)
TDT, BIG = {"blank": 0, "durations": [0, 1]}, {"blank": 7, "big_blank_durations": [2]}


def joiner(x):
    return x[:, :, 0], x[:, 0], x[0, :2].flatten(0, 1), None, *TRANSCRIPTS


LOSSES = {
    "rnnt": lambda x, r: ours.rnnt_loss(x, *TRANSCRIPTS, reduction=r),
    "ctc": lambda x, r: ours.CTCLoss(reduction=r)(x[:, :, 0].log_softmax(-1).transpose(0, 1), *TRANSCRIPTS),
    "tdt": lambda x, r: ours.tdt_loss(x, *TRANSCRIPTS, **TDT, reduction=r),
    "multiblank": lambda x, r: ours.multiblank_rnnt_loss(x, *TRANSCRIPTS, **BIG, reduction=r),
    "joint": lambda x, r: ours.joint_rnnt_loss(*joiner(x), reduction=r),
    "joint_tdt": lambda x, r: ours.joint_tdt_loss(*joiner(x), **TDT, reduction=r),
    "joint_multiblank": lambda x, r: ours.joint_multiblank_rnnt_loss(*joiner(x), **BIG, reduction=r),
    "simple": lambda x, r: ours.rnnt_loss_simple(x[:, 0], x[:, :, 0], LABELS, 0, BOUNDARY, reduction=r),
    "pruned": lambda x, r: ours.rnnt_loss_pruned(x, LABELS, RANGES, 0, BOUNDARY, reduction=r),
    "k2": lambda x, r: k2.rnnt_loss(x, LABELS, 0, BOUNDARY, reduction=r),
}
WEIGHTS = {"mean_batch": [1 / 3] * 3, "mean_by_length": [1 / 9, 1 / 6, 1 / 3], "mean_volume": [1 / 5] * 3}


@pytest.mark.parametrize("reduction", WEIGHTS)
@pytest.mark.parametrize("name", LOSSES)
def test_reduction_weighs_the_costs(name, reduction):
    x = torch.randn(3, 7, 4, 8, dtype=torch.float64, requires_grad=True)
    expected = LOSSES[name](x, "none") @ torch.tensor(WEIGHTS[reduction], dtype=torch.float64)
    actual = LOSSES[name](x, reduction)
    assert_close((actual, *torch.autograd.grad(actual, x)), (expected, *torch.autograd.grad(expected, x)))


@pytest.mark.parametrize("reduction", WEIGHTS)
def test_one_utterance_without_labels_keeps_its_cost(reduction):
    arguments = torch.randn(5, 1, 4), torch.zeros(0, dtype=torch.long), 5, 0
    assert_close(
        ours.rnnt_loss(*arguments, reduction=reduction), ours.rnnt_loss(*arguments, reduction="none")
    )
