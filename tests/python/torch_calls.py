"""A small call of every PyTorch function and module, for tests that must hold for all of them."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.testing import assert_close

import librnnt
import librnnt.torch as ours
from librnnt._native.table import OPERATORS


class Batch(NamedTuple):
    """Every call takes these, and makes whatever else it needs from the first."""

    x: Tensor
    """(B, T, U + 1, 6)"""
    labels: Tensor
    frames: Tensor
    counts: Tensor
    concatenated: Tensor
    boundary: Tensor


def batch(seed=0, frames=(7, 6), counts=(2, 1)):
    random = torch.Generator().manual_seed(seed)
    x = torch.randn(len(frames), max(frames), max(counts) + 1, 6, generator=random)
    labels = torch.randint(1, 3, (len(frames), max(counts)), generator=random)
    concatenated = torch.cat([row[:count] for row, count in zip(labels, counts, strict=True)])
    boundary = torch.tensor([[0, 0, count, length] for count, length in zip(counts, frames, strict=True)])
    return Batch(x, labels, torch.tensor(frames), torch.tensor(counts), concatenated, boundary)


def other_batch():
    """Differs in every size."""
    return batch(1, (9, 11, 8), (4, 3, 1))


# These are written in the Python that TorchScript knows.


def ctc(x, labels, frames, counts, concatenated, boundary):
    return ours.ctc_loss(x[:, :, 0].transpose(0, 1).log_softmax(-1), labels, frames, counts)


def ctc_concatenated(x, labels, frames, counts, concatenated, boundary):
    return ours.ctc_loss(x[:, :, 0].transpose(0, 1), concatenated, frames, counts, fused_log_softmax=True)


def rnnt(x, labels, frames, counts, concatenated, boundary):
    return ours.rnnt_loss(x, labels, frames, counts, reduction="none")


def rnnt_inplace(x, labels, frames, counts, concatenated, boundary):
    return ours.rnnt_loss(x.log_softmax(-1) + 0, labels, frames, counts, log_probs=True, inplace=True)


def packed(x, labels, frames, counts, concatenated, boundary):
    # At full length, padded logits are also packed.
    return ours.rnnt_loss(
        x.flatten(0, 2), labels, frames.max().expand_as(frames), counts.max().expand_as(counts)
    )


def tdt(x, labels, frames, counts, concatenated, boundary):
    return ours.tdt_loss(x, labels, frames, counts, blank=3, durations=[0, 1], sigma=0.05)


def multiblank(x, labels, frames, counts, concatenated, boundary):
    return ours.multiblank_rnnt_loss(x, labels, frames, counts, blank=5, big_blank_durations=[2])


def lattice(x, labels, frames, counts, concatenated, boundary):
    return ours.rnnt_lattice(x[:, :, :, :2], frames, counts).costs


def joint(x, labels, frames, counts, concatenated, boundary):
    encoder, predictor, weight, bias = x[:, :, 0], x[:, 0], x[0, :6, 1], x[1, 1, 1]
    return ours.joint_rnnt_loss(encoder, predictor, weight, bias, labels, frames, counts, dropout=0.2, seed=3)


def joint_tdt(x, labels, frames, counts, concatenated, boundary):
    encoder, predictor, weight = x[:, :, 0], x[:, 0], x[0, :6, 1]
    return ours.joint_tdt_loss(
        encoder, predictor, weight, None, labels, frames, counts, blank=3, durations=[0, 1]
    )


def joint_multiblank(x, labels, frames, counts, concatenated, boundary):
    encoder, predictor, weight = x[:, :, 0], x[:, 0], x[0, :6, 1]
    return ours.joint_multiblank_rnnt_loss(
        encoder, predictor, weight, None, labels, frames, counts, blank=5, big_blank_durations=[2]
    )


def with_offsets(x, labels, frames, counts, concatenated, boundary):
    encoder, predictor, weight, offsets = x[:, :, 0], x[:, 0], x[0, :6, 1], x[:, :, :, 4:]
    fused = ours.joint_tdt_loss(
        encoder,
        predictor,
        weight,
        None,
        labels,
        frames,
        counts,
        blank=3,
        durations=[0, 1],
        arc_offsets=offsets,
    )
    return fused + ours.tdt_loss(x, labels, frames, counts, blank=3, durations=[0, 1], delay_penalty=0.1)


def simple(x, labels, frames, counts, concatenated, boundary):
    return ours.rnnt_loss_simple(x[:, 0], x[:, :, 0], labels, 0, boundary)


def smoothed(x, labels, frames, counts, concatenated, boundary):
    return ours.rnnt_loss_smoothed(x[:, 0], x[:, :, 0], labels, 0, boundary=boundary)


def pruned(x, labels, frames, counts, concatenated, boundary):
    of_blanks = x[:, :, :, 0].sigmoid().transpose(1, 2)
    of_labels = torch.nn.functional.pad(of_blanks[:, 1:], (0, 1))
    ranges = ours.get_rnnt_prune_ranges(of_labels, of_blanks, boundary, 2)
    am, lm = ours.do_rnnt_pruning(x[:, :, 0], x[:, 0], ranges)
    return ours.rnnt_loss_pruned((am + lm).tanh(), labels, ranges, 0, boundary)


def align(x, labels, frames, counts, concatenated, boundary):
    log_probs = x[:, :, 0].log_softmax(-1)
    paths, scores = ours.forced_align(log_probs, labels, frames, counts)
    return log_probs.gather(2, paths.long().unsqueeze(2)).sum() + scores.sum()


FUNCTIONS = [
    ctc,
    ctc_concatenated,
    rnnt,
    rnnt_inplace,
    packed,
    tdt,
    multiblank,
    lattice,
    joint,
    joint_tdt,
    joint_multiblank,
    with_offsets,
    simple,
    smoothed,
    pruned,
    align,
]


class Calls(torch.nn.Module):
    def __init__(self, function: Callable) -> None:
        super().__init__()
        self.function = function

    def forward(self, x, labels, frames, counts, concatenated, boundary):
        return self.function(x, labels, frames, counts, concatenated, boundary)


class AllModules(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ctc = ours.CTCLoss(zero_infinity=True, log_probs=False)
        self.rnnt = ours.RNNTLoss(0, reduction="sum", fastemit_lambda=0.1, lattice="modified")
        self.tdt = ours.TDTLoss(3, [0, 1], 0.05)
        self.joint = ours.JointRNNTLoss(6, 5, activation="relu")
        self.joint_tdt = ours.JointTDTLoss(6, 7, blank=0, durations=[0, 1, 2], bias=False)
        self.joint_multiblank = ours.JointMultiblankRNNTLoss(6, 5, blank=4, big_blank_durations=[2])
        self.features = ours.FeatureTransform(librnnt.FeatureTransform(6).splice([1]).rescale([0.5] * 6))

    def forward(self, x, labels, frames, counts, concatenated, boundary):
        encoder, predictor = self.features(x[:, :, 0], frames), x[:, 0]
        losses = [
            self.ctc(encoder.transpose(0, 1), labels, frames, counts),
            self.rnnt(x, labels, frames, counts),
            self.tdt(x, labels, frames, counts),
            self.joint(encoder, predictor, labels, frames, counts),
            self.joint_tdt(encoder, predictor, labels, frames, counts),
            self.joint_multiblank(encoder, predictor, labels, frames, counts),
            self.joint.logits(encoder, encoder).mean(),
            self.features(encoder[0]).mean(),
        ]
        return torch.stack(losses)


def value_and_gradient(call, given):
    x = given.x.detach().requires_grad_()
    value = call(x, *given[1:])
    return value, *torch.autograd.grad(value.sum(), x)


def assert_same(call, eager, given):
    assert_close(value_and_gradient(call, given), value_and_gradient(eager, given))


def opcheck(name, inputs, **attributes):
    operator = OPERATORS[name]
    inputs = [*inputs, *[None] * (len(operator.inputs) - len(inputs))]
    inputs = [x.requires_grad_() if x is not None and x.is_floating_point() else x for x in inputs]
    values = [attributes.get(attribute.name, attribute.default) for attribute in operator.attributes]
    torch.library.opcheck(getattr(torch.ops.librnnt, name), (*inputs, *values, True))
