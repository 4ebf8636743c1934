"""The modules that stand in for other packages', and HAT, against definitions. None needs a toolkit."""

import math
import sys
import types

import pytest
import torch
from conftest import random_batch
from definitions import transducer_costs

from librnnt.torch import k2, speechbrain, warprnnt_pytorch


def batch(**options):
    return [
        torch.from_numpy(array) for array in random_batch(1, frames=6, labels=3, dtype="float64", **options)
    ]


def with_nan_padding(logits, frames, counts):
    is_padding = torch.arange(logits.shape[1])[:, None, None] >= frames[:, None, None, None]
    is_padding = is_padding | (torch.arange(logits.shape[2])[:, None] > counts[:, None, None, None])
    assert is_padding.any()
    return logits.masked_fill(is_padding, math.nan)


def with_gradient(loss_of, scores):
    """Each cost gets a weight of its own."""
    scores = scores.clone().requires_grad_()
    loss = loss_of(scores)
    weighted = loss.reshape(-1) * torch.arange(2, loss.numel() + 2)
    return loss.detach(), torch.autograd.grad(weighted.sum(), scores)[0]


def assert_same(ours, our_scores, theirs, their_scores):
    torch.testing.assert_close(with_gradient(ours, our_scores), with_gradient(theirs, their_scores))


def reduced(costs, reduction):
    return costs if reduction == "none" else getattr(costs, reduction)()


def boundary_of(frames, counts):
    return torch.stack([0 * counts, 0 * frames, counts, frames], 1).long()


@pytest.mark.parametrize(
    ("loss", "blank", "reduction", "fastemit_lambda"),
    [
        (warprnnt_pytorch.rnnt_loss, 0, "mean", 0.001),
        (warprnnt_pytorch.RNNTLoss(), 0, "mean", 0.001),
        (warprnnt_pytorch.RNNTLoss(2, 0.25, "sum"), 2, "sum", 0.25),
        (lambda *given: warprnnt_pytorch.rnnt_loss(*given, 2, "none", 0.25), 2, "none", 0.25),
    ],
)
def test_warprnnt_pytorch(loss, blank, reduction, fastemit_lambda):
    logits, *given = batch(blank=blank)

    def definition(x):
        return reduced(
            transducer_costs(x.log_softmax(-1), *given, blank, fastemit_lambda), reduction
        ).reshape(-1)

    assert_same(lambda x: loss(x, *given), with_nan_padding(logits, *given[1:]), definition, logits)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("use_torchaudio", [False, True])
def test_speechbrain_transducer(reduction, use_torchaudio):
    logits, labels, frames, counts = batch()

    def costs(x):
        return transducer_costs(x.log_softmax(-1), labels, frames, counts)

    def ours(x):
        return speechbrain.transducer_loss(x, labels, frames / 6, counts / 3, 0, reduction, use_torchaudio)

    expected = with_gradient(lambda x: reduced(costs(x), reduction), logits)
    if not use_torchaudio:
        trained_on = "none" if reduction == "none" else "sum"
        gradient = with_gradient(lambda x: reduced(costs(x), trained_on), logits)[1]
        expected = reduced(costs(logits) / frames, reduction), gradient
    torch.testing.assert_close(with_gradient(ours, with_nan_padding(logits, frames, counts)), expected)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none", "batchmean", "batch"])
def test_speechbrain_ctc(reduction):
    logits, labels, frames, counts = batch(ctc=True)
    frames[1:], counts[1:] = torch.tensor([4, 1]), 2  # The last has no path.

    def definition(x):
        log_probs = x.log_softmax(-1).transpose(0, 1)
        costs = torch.nn.functional.ctc_loss(log_probs, labels, frames, counts, 0, "none", True)
        costs = costs / counts if reduction in ("mean", "batch") else costs
        return reduced(costs, {"batchmean": "mean", "batch": "none"}.get(reduction, reduction))

    def ours(x):
        return speechbrain.ctc_loss(x.log_softmax(-1), labels, frames / 6, counts / 3, 0, reduction)

    assert_same(ours, logits, definition, logits)


def torchs_ctc(log_probs, labels, frames, counts):
    return torch.nn.functional.ctc_loss(log_probs.transpose(0, 1), labels, frames, counts, 0, "none", True)


@pytest.mark.parametrize("place", [0, 1, 2])
def test_speechbrains_unk_is_the_blank(place):
    logits, labels, frames, counts = batch()
    frames[0], counts[0], labels[0, place] = 6, 3, 0
    given = labels, frames / 6, counts / 3, 0, "none"
    assert_same(
        lambda x: speechbrain.transducer_loss(x, *given, use_torchaudio=True),
        logits,
        lambda x: transducer_costs(x.log_softmax(-1), labels, frames, counts),
        logits,
    )
    assert_same(
        lambda x: speechbrain.ctc_loss(x.log_softmax(-1), *given),
        logits[:, :, 0],
        lambda x: torchs_ctc(x.log_softmax(-1), labels, frames, counts),
        logits[:, :, 0],
    )
    labels[0, place - 1] = 6
    for loss, scores in (speechbrain.transducer_loss, logits), (speechbrain.ctc_loss, logits[:, :, 0]):
        with pytest.raises(ValueError, match="label"):
            loss(scores, *given)


@pytest.mark.parametrize("penalty", [0.1, 2.0, None], ids=["slight", "large", "logits"])
def test_speechbrain_ctc_of_rows_that_are_not_normalised(penalty):
    logits, labels, frames, counts = batch(ctc=True)
    rows = logits if penalty is None else logits.log_softmax(-1) - penalty * (torch.arange(6) == 0)
    assert_same(
        lambda x: speechbrain.ctc_loss(x, labels, frames / 6, counts / 3, 0, "none"),
        rows,
        lambda x: torchs_ctc(x, labels, frames, counts),
        rows,
    )


def test_compiled_speechbrain_losses_take_the_blank_as_a_label():
    logits, labels, frames, counts = batch()
    frames[0], counts[0], labels[0, 1] = 6, 3, 0

    def loss(x):
        given = labels, frames / 6, counts / 3, 0
        return speechbrain.transducer_loss(x, *given) + speechbrain.ctc_loss(
            x[:, :, 0].log_softmax(-1), *given
        )

    assert_same(torch.compile(loss, backend="aot_eager"), logits, loss, logits)


def test_k2_rnnt_loss():
    logits, labels, frames, counts = batch(blank=2)
    assert_same(
        lambda x: k2.rnnt_loss(x, labels, 2, boundary_of(frames, counts)),
        with_nan_padding(logits, frames, counts),
        lambda x: transducer_costs(x.log_softmax(-1), labels, frames, counts, 2).mean(),
        logits,
    )


def test_other_names_are_the_real_k2s(monkeypatch):
    real = types.ModuleType("k2")
    real.RaggedTensor = object()
    monkeypatch.setitem(sys.modules, "k2", real)
    assert k2.RaggedTensor is real.RaggedTensor
    monkeypatch.setitem(sys.modules, "k2", k2)
    with pytest.raises(AttributeError, match="real k2"):
        _ = k2.RaggedTensor


@pytest.mark.parametrize("blank", [0, 2])
@pytest.mark.parametrize("width", [2, 4])
def test_hat(blank, width):
    logits, labels, frames, counts = batch(blank=blank)
    frames[1:], counts[1:] = torch.tensor([4, 5]), torch.tensor([2, 1])
    starts = torch.arange(6).minimum((counts[:, None] + 1 - width).clamp(min=0))
    ranges = starts[..., None] + torch.arange(width)
    band = ranges[..., None].expand(-1, -1, -1, 6)

    def definition(x):
        is_blank, p_blank = torch.arange(6) == blank, x[..., blank, None].sigmoid()
        p = torch.where(is_blank, p_blank, (1 - p_blank) * x.masked_fill(is_blank, -math.inf).softmax(-1))
        outside = torch.full_like(x, -1e4).scatter(2, band, 0.0)
        return transducer_costs(p.log() + outside, labels, frames, counts, blank)

    def ours(x):
        boundary = boundary_of(frames, counts)
        return k2.rnnt_loss_pruned(
            x.gather(2, band), labels, ranges, blank, boundary, "regular", 0, "none", True
        )

    assert_same(ours, with_nan_padding(logits, frames, counts), definition, logits)


def hat(logits, labels, frames, counts, blank=0, **options):
    ranges = torch.arange(4).expand(3, 6, 4)
    boundary = boundary_of(frames, counts)
    return k2.rnnt_loss_pruned(logits, labels, ranges, blank, boundary, use_hat_loss=True, **options)


LOSSES = {
    "warprnnt_pytorch": warprnnt_pytorch.rnnt_loss,
    "speechbrain": lambda x, y, t, u, **options: speechbrain.transducer_loss(
        x, y, t / 6, u / 3, 0, **options
    ),
    "k2": lambda x, y, t, u, **options: k2.rnnt_loss(x, y, 0, boundary_of(t, u), **options),
    "hat": hat,
}


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_bad_input_is_refused(loss):
    logits, labels, frames, counts = batch()
    for bad_label in (-1, 6) if loss is LOSSES["speechbrain"] else (-1, 0, 6):
        with pytest.raises(ValueError, match=r"label|symbols|targets"):
            loss(logits, torch.full_like(labels, bad_label), frames, counts)
    for lengths in [(frames + 1, counts), (frames, counts + 1), (frames[:2], counts[:2])]:
        with pytest.raises(ValueError):
            loss(logits, labels, *lengths)
    with pytest.raises(ValueError, match="reduction"):
        loss(logits, labels, frames, counts, reduction="average")


@pytest.mark.parametrize("loss", [speechbrain.transducer_loss, speechbrain.ctc_loss])
def test_speechbrain_refuses_whole_lengths(loss):
    scores, labels, frames, counts = batch(ctc=loss is speechbrain.ctc_loss)
    with pytest.raises(ValueError):
        loss(scores, labels, frames, counts, 0)


@pytest.mark.parametrize("options", [{"blank": 6}, {"clamp": 1.0}, {"log_probs": True}, {"inplace": True}])
def test_hat_refuses_what_it_cannot_do(options):
    with pytest.raises(ValueError, match=r"termination_symbol|use_hat_loss"):
        hat(*batch(), **options)
