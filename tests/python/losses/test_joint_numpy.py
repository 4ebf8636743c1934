"""The fused joiner and packed rows on NumPy arrays, for every lattice."""

import dataclasses

import numpy as np
import pytest
from joiners import (
    EACH_LATTICE,
    LATTICES,
    arrays,
    assert_bounded,
    assert_float32_close,
    cells,
    peaked,
    unfused,
)
from numpy.testing import assert_allclose, assert_array_equal

import librnnt


def fused(name, inputs, transcripts, **options):
    return getattr(librnnt, f"joint_{name}")(*inputs, *transcripts, **LATTICES[name], **options)


def test_trained_model(speech):
    names = "encoder", "predictor", "weight", "bias"
    result = librnnt.joint_rnnt_loss(
        *(speech[name] for name in (*names, "labels", "input_lengths", "label_lengths"))
    )
    assert_allclose(result.costs, speech["rnnt_costs"], rtol=1e-6)
    for name, gradient in zip(names, result.gradients, strict=True):
        expected = speech[f"{name}_grad"]
        assert_allclose(gradient, expected, atol=1e-5 * np.abs(expected).max())
    assert 0.04 < result.kept_cells.sum() / (speech["input_lengths"] @ (speech["label_lengths"] + 1)) < 0.08


@EACH_LATTICE
@pytest.mark.parametrize("options", [{}, {"fastemit_lambda": 0.25}, {"clamp": 0.05}], ids=str)
def test_the_bounded_joiner_equals_the_unfused_loss(name, options):
    inputs, transcripts = peaked()
    result = fused(name, inputs, transcripts, **options)
    expected = unfused(name, inputs, transcripts, **LATTICES[name], **options)
    assert_float32_close(result.costs, result.gradients, expected)
    assert_bounded(result.full_rows, transcripts)
    assert (result.kept_cells <= result.full_rows).all()


@EACH_LATTICE
@pytest.mark.parametrize(
    ("dtype", "options"),
    [("float32", {"every_row": True}), ("float32", {"occupancy_floor": -1}), ("float64", {})],
    ids=["asked", "no floor", "float64"],
)
def test_when_every_row_is_computed(name, dtype, options):
    inputs, transcripts = peaked(1)
    result = fused(name, [x.astype(dtype) for x in inputs], transcripts, **options)
    assert_array_equal(result.full_rows, cells(transcripts))
    assert_float32_close(result.costs, result.gradients, unfused(name, inputs, transcripts, **LATTICES[name]))


@EACH_LATTICE
def test_neither_a_raised_floor_nor_inference_changes_the_costs(name):
    inputs, transcripts = peaked(2)
    usual = fused(name, inputs, transcripts)
    raised = fused(name, inputs, transcripts, occupancy_floor=0.01)
    alone = fused(name, inputs, transcripts, gradients=False)
    assert (raised.kept_cells < usual.kept_cells).all()
    assert alone.gradients is None
    for result in (raised, alone):
        assert_array_equal(result.costs, usual.costs)
        assert_bounded(result.full_rows, transcripts)


@EACH_LATTICE
def test_dropout_drops_the_same_units_with_and_without_the_bound(name):
    inputs, transcripts = peaked(3)
    result = fused(name, inputs, transcripts, dropout=0.1, seed=7)
    dense = fused(name, [x.astype("float64") for x in inputs], transcripts, dropout=0.1, seed=7)
    assert_float32_close(result.costs, result.gradients, (dense.costs, dense.gradients))
    assert_bounded(result.full_rows, transcripts)
    assert (result.costs != fused(name, inputs, transcripts, dropout=0.1, seed=8).costs).all()


def test_the_result_keeps_its_four_fields():
    result = fused("rnnt_loss", *peaked())
    costs, gradients, outcomes, kept_cells = dataclasses.astuple(result)
    assert librnnt.JointLoss(costs, gradients, outcomes, kept_cells).full_rows is None


@EACH_LATTICE
def test_packed_rows_equal_padded_ones(name):
    (encoder, predictor, weight, _), transcripts = peaked(frames=9, labels=4)
    logits = np.tanh(encoder[:, :, None] + predictor[:, None]) @ weight.T

    def pack(padded):
        utterances = zip(padded, *transcripts[1:], strict=True)
        return np.concatenate([rows[:t, : u + 1].reshape(t * (u + 1), -1) for rows, t, u in utterances])

    padded, packed = (
        getattr(librnnt, name)(x, *transcripts, **LATTICES[name]) for x in (logits, pack(logits))
    )
    assert_array_equal(packed.costs, padded.costs)
    assert_array_equal(packed.gradients, pack(padded.gradients))


@pytest.mark.parametrize(
    ("position", "spoil", "text"),
    [
        (1, lambda x: x[..., :9], "predictor must be .* has size 9 and encoder makes D 10"),
        (1, lambda x: x[:2], "predictor must be .* has size 2 and encoder makes B 3"),
        (2, lambda x: x.T, "weight must be .* has size 6 and encoder makes D 10"),
        (3, lambda x: x[:5], "bias must be .* has size 5 and weight makes V 6"),
        (2, lambda x: x.astype("float64"), "weight has type float64; it must be float32"),
    ],
)
def test_mismatched_dimensions_are_named(position, spoil, text):
    inputs, transcripts = arrays()
    inputs[position] = spoil(inputs[position])
    with pytest.raises(ValueError, match=text):
        librnnt.joint_rnnt_loss(*inputs, *transcripts)
