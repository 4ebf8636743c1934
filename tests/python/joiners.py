"""Problems for the fused joiner's tests, and their answers from the unfused losses in float64."""

import numpy as np
import pytest
from conftest import random_batch
from numpy.testing import assert_allclose

import librnnt

WIDTH, CLASSES, BLANK = 12, 300, 290

# By the name of the plain loss; its joiner has "joint_" in front.
LATTICES = {
    "rnnt_loss": {"blank": BLANK},
    "tdt_loss": {"blank": BLANK, "durations": [0, 1, 2, 4], "sigma": 0.05},
    "multiblank_rnnt_loss": {"blank": BLANK, "big_blank_durations": [2, 4], "sigma": 0.05},
}
EACH_LATTICE = pytest.mark.parametrize("name", LATTICES)


def arrays(seed=0, batch=3, frames=9, labels=4, dtype="float32"):
    random = np.random.default_rng(seed)
    shapes = (batch, frames, 10), (batch, labels + 1, 10), (6, 10), (6,)
    return [random.standard_normal(shape).astype(dtype) for shape in shapes], random_batch(
        seed, batch, frames, labels
    )[1:]


def peaked(seed=0, batch=4, frames=40, labels=14):
    """A joiner that is as sure of its alignment as a trained one, so that the bound spares most rows.

    Hidden unit 0 is positive where a cell is ahead of an even pace through the transcript, and negative
    behind it. It raises the blanks' logits.
    """
    random = np.random.default_rng(seed)
    input_lengths = random.integers(frames * 3 // 4, frames + 1, batch, np.int32)
    label_lengths = random.integers(labels * 3 // 4, labels + 1, batch, np.int32)
    input_lengths[0], label_lengths[0] = frames, labels
    shapes = (batch, frames, WIDTH), (batch, labels + 1, WIDTH), (CLASSES, WIDTH), (CLASSES,)
    encoder, predictor, weight, bias = (0.4 * random.standard_normal(shape, np.float32) for shape in shapes)
    encoder[..., 0] = -np.arange(frames) * (label_lengths / input_lengths)[:, None]
    predictor[..., 0] = np.arange(labels + 1)
    weight[:, 0] = 0
    weight[BLANK - 2 : BLANK + 1, 0] = 16
    targets = random.integers(0, BLANK - 2, (batch, labels), np.int32)
    return [encoder, predictor, weight, bias], (targets, input_lengths, label_lengths)


def cells(transcripts):
    _, input_lengths, label_lengths = transcripts
    return np.asarray(input_lengths) * (np.asarray(label_lengths) + 1)


def unfused(name, inputs, transcripts, **options):
    """The costs and the four gradients of a tanh joiner, by the chain rule."""
    encoder, predictor, weight, bias = (np.asarray(x, np.float64) for x in inputs)
    hidden = np.tanh(encoder[:, :, None] + predictor[:, None])
    loss = getattr(librnnt, name)(hidden @ weight.T + bias, *transcripts, **options)
    of_sums = loss.gradients @ weight * (1 - hidden**2)
    of_weight = np.tensordot(loss.gradients, hidden, ((0, 1, 2), (0, 1, 2)))
    return loss.costs, (of_sums.sum(2), of_sums.sum(1), of_weight, loss.gradients.sum((0, 1, 2)))


def assert_float32_close(costs, gradients, expected):
    assert_allclose(costs, expected[0], rtol=1e-6)
    for gradient, wanted in zip(gradients, expected[1], strict=True):
        assert_allclose(gradient, wanted, rtol=0, atol=2e-5 * np.abs(wanted).max())


def assert_bounded(full_rows, transcripts):
    """Each utterance computed some of its rows in full, and was spared many."""
    shares = np.asarray(full_rows) / cells(transcripts)
    assert ((shares > 0) & (shares < 0.8)).all(), shares
