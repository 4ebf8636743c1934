"""The bounded joiner on the released weights of Parakeet TDT. `make test-models` runs these."""

import sys

import pytest
import torch
from conftest import ROOT
from torch.testing import assert_close

import librnnt.torch as ours

sys.path.append(str(ROOT / "bench" / "python"))
import parakeet

TDT = {"blank": parakeet.BLANK, "durations": parakeet.DURATIONS, "reduction": "none"}
SHORTEST = 6


@pytest.fixture(scope="module")
def batch():
    return parakeet.load()


def fused(inputs, transcripts, **options):
    """The costs, and each utterance's share of rows that were computed in full."""
    costs, full_rows = ours.joint_tdt_loss(
        *inputs, *transcripts, activation="relu", return_full_rows=True, **TDT, **options
    )
    _, frames, counts = transcripts
    return costs, full_rows / (frames * (counts + 1))


def shortest(inputs, transcripts):
    """One utterance without padding, for what computes every row."""
    encoder, predictor, weight, bias = inputs
    labels, frames, counts = (x[SHORTEST, None] for x in transcripts)
    rows = encoder[SHORTEST, None, : int(frames)], predictor[SHORTEST, None, : int(counts) + 1]
    return (*rows, weight, bias), (labels, frames, counts)


def test_costs_from_few_rows(batch):
    costs, shares = fused(batch.inputs, batch.transcripts)
    # A float32 logit is a sum of 640 products, and a path adds up a hundred of them or more.
    assert_close(costs.double(), batch.costs, rtol=0, atol=2e-4)
    assert shares.min() > 0 and shares.mean() < 0.06 and shares.max() < 0.12


def test_bfloat16_costs_from_few_rows(batch):
    halves = [x.bfloat16() for x in batch.inputs]
    costs, shares = fused(halves, batch.transcripts)
    assert shares.min() > 0 and shares.mean() < 0.06 and shares.max() < 0.12
    # Rounding the inputs changes the model, by about bfloat16's spacing.
    assert_close(costs.double(), batch.costs, rtol=2**-7, atol=0)

    # Against that changed model only float32's error is left, on kernels that do not round the hidden layer.
    inputs, transcripts = shortest(halves, batch.transcripts)
    encoder, predictor, weight, bias = (x.float() for x in inputs)
    logits = torch.nn.functional.linear((encoder[:, :, None] + predictor[:, None]).relu(), weight, bias)
    cost, _ = fused(inputs, transcripts, kernels="avx2")
    assert_close(cost, ours.tdt_loss(logits, *transcripts, **TDT), rtol=0, atol=2e-4)


def test_gradients_equal_those_from_every_row(batch):
    inputs, transcripts = shortest(batch.inputs, batch.transcripts)
    leaves = [x.clone().requires_grad_() for x in inputs]
    bounded, share = fused(leaves, transcripts)
    dense, whole = fused(leaves, transcripts, every_row=True)
    assert share < 0.12 and whole == 1
    assert_close(bounded, dense, rtol=1e-6, atol=0)
    for found, wanted in zip(*(torch.autograd.grad(cost, leaves) for cost in (bounded, dense)), strict=True):
        assert_close(found, wanted, rtol=0, atol=2e-5 * float(wanted.abs().max()))
