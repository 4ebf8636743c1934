import re

import numpy as np
import pytest
from conftest import ROOT, random_batch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import librnnt
from librnnt import Outcome

LOSSES = pytest.mark.parametrize("loss", [librnnt.rnnt_loss, librnnt.ctc_loss])


def batch_for(loss, seed=0, **sizes):
    return random_batch(seed, ctc=loss is librnnt.ctc_loss, **sizes)


def test_versions_agree():
    assert f'version = "{librnnt.__version__}"' in (ROOT / "pyproject.toml").read_text()
    assert librnnt.capabilities().threads >= 1


def test_basics_from_lists():
    assert librnnt.rnnt_loss(np.zeros((1, 2, 2, 3)), [[1]], [2], [1]).costs == pytest.approx([2.602690])
    result = librnnt.ctc_loss([[[0.0] * 3] * 2], [[1]], [2], [1])
    assert_allclose(result.gradients, [[[0, -1 / 3, 1 / 3]] * 2], atol=1e-12)
    assert result.outcomes.tolist() == [Outcome.OK]


def test_trained_model(speech):
    transcripts = speech["labels"], speech["input_lengths"], speech["label_lengths"]
    result = librnnt.rnnt_loss(speech["logits"], *transcripts)
    assert_allclose(result.costs, speech["rnnt_costs"], rtol=1e-6)
    assert_allclose(result.gradients.sum((0, 1, 2), np.float64), speech["bias_grad"], atol=2e-4)
    result = librnnt.ctc_loss(speech["ctc_logits"], *transcripts)
    assert_allclose(result.costs, speech["ctc_costs"], rtol=1e-6)
    assert_allclose(result.gradients, speech["ctc_grad"], atol=1e-5)
    aligned = librnnt.ctc_align(speech["ctc_logits"], *transcripts, normalize=True)
    assert_allclose(aligned.scores, speech["ctc_best_path_scores"], rtol=1e-6)
    assert (librnnt.rnnt_align(speech["logits"], *transcripts).scores <= -speech["rnnt_costs"]).all()


@LOSSES
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(data=st.data())
def test_any_view_gives_the_bits_of_a_copy(loss, data):
    logits, *transcripts = batch_for(loss, dtype=data.draw(st.sampled_from(["f2", "f4", "f8", ">f4"])))
    order = data.draw(st.permutations(range(logits.ndim)))
    steps = [data.draw(st.sampled_from([1, 2, -1])) for _ in order]
    memory = np.zeros(
        [logits.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], logits.dtype
    )
    view = memory[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = logits
    wide = [
        array.astype(data.draw(st.sampled_from(["i8", "u1", "i2", ">i4"])), order="F")
        for array in transcripts
    ]
    expected, actual = loss(logits, *transcripts), loss(view, *wide)
    assert_array_equal(actual.costs, expected.costs)
    assert_array_equal(actual.gradients, expected.gradients)


@LOSSES
def test_broadcast_logits_and_costs_alone(loss):
    logits, *transcripts = batch_for(loss)
    view = np.broadcast_to(logits.reshape(-1, 6)[0], logits.shape)
    result = loss(view, *transcripts, gradients=False)
    assert result.gradients is None
    assert_array_equal(result.costs, loss(view.copy(), *transcripts).costs)


@LOSSES
def test_empty_transcripts_and_batches(loss):
    shape = (1, 3, 4) if loss is librnnt.ctc_loss else (1, 3, 1, 4)
    assert loss(np.zeros(shape), [[]], [3], [0]).costs == pytest.approx([4.158883])
    assert loss(np.zeros(shape)[:, :0], [[]], [0], [0]).costs == [0]
    assert loss(np.zeros(shape)[:0], np.zeros((0, 0)), [], []).costs.shape == (0,)


@LOSSES
def test_label_padding_may_be_wide_and_hold_anything(loss):
    logits, labels, frames, counts = batch_for(loss)
    wide = np.hstack([labels, np.full((3, 5), 2**40)])
    assert_array_equal(loss(logits, wide, frames, counts).costs, loss(logits, labels, frames, counts).costs)
    assert_array_equal(
        loss(logits, labels[:, :1], frames, [1] * 3).costs, loss(logits, labels, frames, [1] * 3).costs
    )


def test_packed_logits_and_negative_blank():
    logits, labels, frames, counts = random_batch(1, blank=5)
    rows = [row[:t, : u + 1].reshape(-1, 6) for row, t, u in zip(logits, frames, counts, strict=True)]
    packed = librnnt.rnnt_loss(np.concatenate(rows), labels, frames, counts, blank=-1)
    padded = librnnt.rnnt_loss(logits, labels, frames, counts, blank=5)
    assert_array_equal(packed.costs, padded.costs)
    assert_array_equal(packed.gradients[: len(rows[0])], padded.gradients[0].reshape(-1, 6))


def test_no_path():
    arguments = np.zeros((2, 3, 3), np.float32), [[1, 1]] * 2, [2, 3], [2, 2]
    result = librnnt.ctc_loss(*arguments)
    assert result.costs == pytest.approx([np.inf, 3.295837])
    assert result.outcomes.tolist() == [Outcome.NO_PATH, Outcome.OK]
    assert not result.gradients[0].any()
    assert librnnt.ctc_loss(*arguments, zero_infinity=True).costs[0] == 0
    assert librnnt.ctc_align(*arguments, normalize=True).paths.tolist() == [[-1, -1, -1], [1, 0, 1]]


@pytest.mark.parametrize(
    "function", [librnnt.rnnt_loss, librnnt.ctc_loss, librnnt.ctc_align, librnnt.rnnt_align]
)
@pytest.mark.parametrize(
    ("position", "spoil", "error", "text"),
    [
        (0, lambda a: a.astype(np.int64), TypeError, "has type int64"),
        (0, lambda a: a[None, None], ValueError, "must be (B,"),
        (1, lambda a: a.astype(float), TypeError, "labels has type float64"),
        (1, lambda a: a[:2], ValueError, "labels"),
        (1, lambda a: a[0], ValueError, "labels"),
        (1, lambda a: [[1, 2], 1], ValueError, "labels is not a rectangular array"),
        (1, lambda a: a * 0, ValueError, "utterance 0, position 0 is 0"),
        (1, lambda a: np.full(a.shape, 2**32 + 1), ValueError, "utterance 0, position 0 is 4294967297"),
        (2, lambda a: a + 100, ValueError, "input_lengths[0] is 109"),
        (2, lambda a: a.astype(np.int64) + 2**32, ValueError, "input_lengths: utterance 0 is 4294967305"),
        (2, lambda a: None, TypeError, "input_lengths"),
        (3, lambda a: -a, ValueError, "label_lengths[0] is -4"),
        (3, lambda a: a[:1], ValueError, "label_lengths"),
    ],
)
def test_bad_arrays_are_named(function, position, spoil, error, text):
    arguments = list(random_batch(0, ctc=function.__name__.startswith("ctc")))
    arguments[position] = spoil(arguments[position])
    with pytest.raises(error, match=re.escape(text)):
        function(*arguments)


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ({"blank": 6}, "blank is 6"),
        ({"blank": -7}, "blank is -7"),
        ({"blank": 2**32}, "blank is '4294967296'"),
        ({"blank": 1.5}, "blank is '1.5'; it must be an integer"),
        ({"num_threads": 2**32 + 1}, "num_threads is 4294967297"),
        ({"lattice": "%s"}, "rnnt_loss: lattice is '%s'; it must be one of regular|modified|constrained"),
        ({"clamp": float("nan")}, "clamp is 'nan'"),
    ],
)
def test_bad_options_are_named(option, text):
    with pytest.raises(ValueError, match=re.escape(text)):
        librnnt.rnnt_loss(*random_batch(0), **option)


def test_unknown_options_are_type_errors():
    logits, *transcripts = random_batch(0)
    with pytest.raises(TypeError, match=r"rnnt_loss\(\) got an unexpected keyword argument 'fastemit'"):
        librnnt.rnnt_loss(logits, *transcripts, fastemit=0.1)
    with pytest.raises(TypeError, match="unexpected keyword argument 'beam'"):
        librnnt.ctc_beam_search(logits[:, :, 0], transcripts[1], beam=3)


def test_alignment_takes_the_layouts_and_options_of_the_loss():
    logits, labels, frames, counts = random_batch(1)
    packed = np.concatenate(
        [x[:t, : u + 1].reshape(-1, 6) for x, t, u in zip(logits, frames, counts, strict=True)]
    )
    padded = librnnt.rnnt_align(logits, labels, frames, counts)
    assert (librnnt.rnnt_align(packed, labels, frames, counts).frames == padded.frames).all()
    is_label = padded.frames >= 0
    assert padded.frames.max() > 0
    for options in ({"delay_penalty": 100}, {"label_windows": np.zeros((3, 4, 2), int)}):
        assert (librnnt.rnnt_align(logits, labels, frames, counts, **options).frames[is_label] == 0).all()
