"""Alignment with durations, and through the joiner."""

import dataclasses

import numpy as np
import pytest

import librnnt

LATTICES = {
    "regular": {},
    "modified": {"lattice": "modified", "delay_penalty": 0.1},
    "tdt": {"durations": (0, 1, 2, 4), "sigma": 0.05},
    "multi-blank": {"big_blank_durations": (2, 4)},
}
LABELS, FRAMES, COUNTS = [[1, 2, 2, 5], [7, 3, 0, 0]], [12, 9], [4, 2]


def joiner(classes=100):
    normal = np.random.default_rng(0).normal
    return [normal(size=shape).astype(np.float32) for shape in [(2, 12, 8), (2, 5, 8), (classes, 8), classes]]


def logits_of(encoder, predictor, weight, bias):
    return np.maximum(encoder[:, :, None] + predictor[:, None], 0) @ weight.T + bias


def test_a_planted_tdt_path_comes_back_with_its_durations():
    logits = np.zeros((7, 4, 3 + 3), np.float32)
    # Cell, token and duration; the blank is 2.
    for t, u, token, duration in (
        (0, 0, 2, 1),
        (1, 0, 0, 0),
        (1, 1, 1, 2),
        (3, 2, 2, 2),
        (5, 2, 0, 1),
        (6, 3, 2, 1),
    ):
        logits[t, u, [token, 3 + duration]] = 9
    found = librnnt.rnnt_align(logits, [0, 1, 0], blank=-1, durations=[0, 1, 2])
    assert (found.frames.tolist(), found.durations.tolist()) == ([1, 1, 5], [0, 2, 1])
    assert -0.01 < found.scores <= -librnnt.tdt_loss(logits, [0, 1, 0], blank=2, durations=[0, 1, 2]).costs


@pytest.mark.parametrize("options", LATTICES.values(), ids=LATTICES)
def test_the_joiner_equals_its_logits(options):
    inputs, transcripts = joiner(), (LABELS, FRAMES, COUNTS)
    expected = librnnt.rnnt_align(logits_of(*inputs), *transcripts, blank=-1, **options)
    found = librnnt.joint_rnnt_align(*inputs, *transcripts, blank=-1, activation="relu", **options)
    np.testing.assert_array_equal(found.frames, expected.frames)
    np.testing.assert_array_equal(found.durations, expected.durations)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-5)
    assert found.durations[1, 2:].tolist() == [-1, -1]
    assert (found.full_rows <= [12 * 5, 9 * 3]).all()


def test_one_utterance_of_mixed_types_without_a_bias():
    encoder, predictor, weight, _ = joiner()
    half = encoder[0].astype(np.float16)
    found = librnnt.joint_rnnt_align(half, predictor[0], weight, None, LABELS[0], activation="relu")
    expected = librnnt.rnnt_align(logits_of(half[None], predictor[:1], weight, 0)[0], LABELS[0])
    assert (found.frames.tolist(), found.durations.tolist()) == (expected.frames.tolist(), [1] * 4)
    assert len(dataclasses.astuple(found)) == 3


def test_windows_pin_the_labels():
    inputs, windows = joiner(), np.tile(np.array([[1], [3], [3], [8]]), (2, 1, 2))
    for found in (
        librnnt.joint_rnnt_align(*inputs, LABELS, FRAMES, COUNTS, label_windows=windows),
        librnnt.rnnt_align(logits_of(*inputs), LABELS, FRAMES, COUNTS, label_windows=windows),
    ):
        assert found.frames.tolist() == [[1, 3, 3, 8], [1, 3, -1, -1]]
        assert found.durations.tolist() == [[1, 1, 1, 1], [1, 1, -1, -1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"durations": [0, 1], "big_blank_durations": [2]}, "not both"),
        ({"durations": [0, 1], "lattice": "modified"}, "no durations"),
        ({"durations": [1, 1]}, "twice"),
        ({"activation": "swish"}, "activation"),
        ({"weight": np.zeros((100, 9), np.float32)}, "weight has shape"),
        ({"bias": np.zeros(99, np.float32)}, "bias has shape"),
        ({"predictor": np.zeros((2, 3, 8), np.float32)}, "label_lengths"),
    ],
)
def test_bad_input(change, message):
    inputs = dict(zip(("encoder", "predictor", "weight", "bias"), joiner(), strict=True))
    with pytest.raises(ValueError, match=message):
        librnnt.joint_rnnt_align(**inputs | change, labels=LABELS, input_lengths=FRAMES, label_lengths=COUNTS)


@pytest.mark.frameworks
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_models_own_parameters(dtype):
    import torch

    tensors = [torch.nn.Parameter(torch.tensor(array).to(getattr(torch, dtype))) for array in joiner()]
    arrays, transcripts = [tensor.detach().float().numpy() for tensor in tensors], (LABELS, FRAMES, COUNTS)
    expected = librnnt.joint_rnnt_align(*arrays, *transcripts, activation="relu")
    found = librnnt.joint_rnnt_align(*tensors, *transcripts, activation="relu")
    np.testing.assert_array_equal(found.scores, expected.scores)
    logits = torch.tensor(logits_of(*arrays), requires_grad=True)
    found = librnnt.rnnt_align(logits=logits, labels=LABELS, input_lengths=FRAMES, label_lengths=COUNTS)
    np.testing.assert_array_equal(found.frames, expected.frames)
