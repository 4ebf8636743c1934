"""librnnt.jax under JAX's transformations, beside PyTorch."""

import functools
import re

import numpy as np
import pytest
import torch
from conftest import random_batch
from numpy.testing import assert_allclose

import librnnt
import librnnt.torch

jax = pytest.importorskip("jax")
import librnnt.jax as ours  # noqa: E402

LOSSES = pytest.mark.parametrize("name", ["rnnt_loss", "ctc_loss"])


@pytest.fixture(autouse=True, params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def platform(request):
    if request.param == "gpu" and jax.default_backend() != "gpu":
        pytest.skip("no GPU")
    with jax.default_device(jax.devices(request.param)[0]):
        yield request.param


def batch_for(name, seed=0, **sizes):
    return random_batch(seed, ctc=name == "ctc_loss", **sizes)


@LOSSES
@pytest.mark.parametrize(
    "transform", [lambda f: f, jax.jit, jax.checkpoint], ids=["eager", "jit", "checkpoint"]
)
def test_values_and_gradients_equal_pytorchs(name, transform):
    logits, *transcripts = batch_for(name)
    weights = np.float32([1, -2, 3])
    loss = transform(lambda *arguments: (getattr(ours, name)(*arguments) * weights).sum())
    value, gradient = jax.value_and_grad(loss)(logits, *transcripts)

    tensor = torch.from_numpy(logits).requires_grad_()
    scores = tensor.transpose(0, 1) if name == "ctc_loss" else tensor
    options = {"blank": 0, "reduction": "none", "fused_log_softmax": True}
    expected = getattr(librnnt.torch, name)(
        scores, *map(torch.from_numpy, transcripts), **options
    ) @ torch.from_numpy(weights)
    expected.backward()
    assert_allclose([value, loss(logits, *transcripts)], expected.item(), rtol=1e-5)
    assert_allclose(gradient, tensor.grad, atol=1e-5)


def test_it_is_a_custom_call_with_options_and_half_types():
    logits, *transcripts = random_batch(1, blank=5)
    halves = jax.numpy.asarray(logits, "bfloat16")
    options = {"blank": -1, "fastemit_lambda": 0.5, "log_probs": True}
    step = jax.jit(jax.grad(lambda x: ours.rnnt_loss(x, *transcripts, **options).sum()))
    text = step.lower(halves).as_text()
    assert "custom_call @librnnt" in text
    assert "callback" not in text
    expected = librnnt.rnnt_loss(np.asarray(halves), *transcripts, **options).gradients
    assert_allclose(np.float32(step(halves)), np.float32(expected), atol=2**-7)


@LOSSES
def test_vmap(name):
    logits, *transcripts = batch_for(name)
    stacked = np.stack([logits, 2 * logits])
    gradients = jax.vmap(jax.grad(lambda x: getattr(ours, name)(x, *transcripts).sum()))(stacked)
    for scores, gradient in zip(stacked, gradients, strict=True):
        assert_allclose(gradient, getattr(librnnt, name)(scores, *transcripts).gradients, atol=1e-5)


@LOSSES
def test_shard_map(name, platform):
    if hasattr(jax, "shard_map"):
        shard_map = jax.shard_map
    else:
        from jax.experimental.shard_map import shard_map as old_shard_map

        shard_map = functools.partial(old_shard_map, check_rep=False)
    arguments = batch_for(name, batch=4)
    spec = jax.sharding.PartitionSpec("batch")
    mesh = jax.sharding.Mesh(jax.devices(platform)[:2], ("batch",))
    sharded = shard_map(getattr(ours, name), mesh=mesh, in_specs=spec, out_specs=spec)
    value, gradient = jax.jit(jax.value_and_grad(lambda *given: sharded(*given).sum()))(*arguments)
    expected = getattr(librnnt, name)(*arguments)
    assert_allclose(value, expected.costs.sum(), rtol=1e-6)
    assert_allclose(gradient, expected.gradients, atol=1e-5)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_by_default_a_log_softmax_in_front_does_no_harm(dtype):
    """As in optax, rows are normalised again, so their gradient is small and survives a cast."""
    path, transcripts = [0, 1, 0, 2, 2, 0, 3, 0], ([[1, 2, 3]], [8], [3])
    scores = np.random.default_rng(0).standard_normal((1, 8, 50)) + 14 * np.eye(50)[path]
    logits = jax.numpy.asarray(scores, dtype)
    expected = librnnt.ctc_loss(np.float64(logits), *transcripts).gradients
    found = jax.grad(lambda x: ours.ctc_loss(jax.nn.log_softmax(x), *transcripts).sum())(logits)
    # bfloat16 rounds a log-probability near -14 by up to 1/32.
    limit = 0.04 if dtype == "bfloat16" else 1e-5
    assert np.linalg.norm(np.float64(found) - expected) < limit * np.linalg.norm(expected)


def test_empty_and_wide_labels():
    assert ours.rnnt_loss(np.zeros((1, 3, 1, 4)), [[]], [3], [0]) == pytest.approx([4.158883])
    assert jax.jit(ours.rnnt_loss)(
        np.zeros((1, 2, 2, 3)), *map(np.int32, ([[1, 7]], [2], [1]))
    ) == pytest.approx([2.602690])


@pytest.mark.parametrize("name", ["ctc_loss", "rnnt_loss", "joint_rnnt_loss", "simple_rnnt_loss"])
def test_ragged_labels_and_one_utterance(name):
    logits, labels, frames, _ = random_batch(0)
    rows, counts = (logits[:, :, 0], logits[:, 0]), [4, 2, 0]
    scores = {"ctc_loss": rows[:1], "rnnt_loss": (logits,)}.get(name, rows)
    layer = (logits[0, :6, 0], None) if name == "joint_rnnt_loss" else ()
    loss = jax.jit(getattr(ours, name)) if name == "simple_rnnt_loss" else getattr(ours, name)
    expected = loss(*scores, *layer, labels, frames, counts)
    ragged = [row[:count].tolist() for row, count in zip(labels, counts, strict=True)]
    assert_allclose(loss(*scores, *layer, ragged, frames, counts), expected, rtol=1e-6)
    alone = loss(*(array[1] for array in scores), *layer, ragged[1], frames[1], 2)
    assert alone.shape == ()
    assert_allclose(alone, expected[1], rtol=1e-6)


def test_a_length_cannot_reach_past_a_ragged_row():
    with pytest.raises(ValueError, match="utterance 1, position 1 is -1"):
        ours.ctc_loss(np.zeros((2, 5, 3), "f"), [[1, 2], [1]], [5, 5], [2, 2])


def test_jacobian_and_disabled_jit():
    logits, *transcripts = batch_for("ctc_loss")
    expected = librnnt.ctc_loss(logits, *transcripts)
    assert_allclose(jax.jacrev(ours.ctc_loss)(logits, *transcripts).sum(0), expected.gradients, atol=1e-5)
    with jax.disable_jit():
        assert_allclose(ours.ctc_loss(logits, *transcripts), expected.costs, rtol=1e-6)


@pytest.mark.parametrize(
    ("position", "spoil", "error", "text"),
    [
        (0, lambda a: a.astype(np.int32), TypeError, "logits has type int32"),
        (0, lambda a: a[0], ValueError, "logits has 3 axes"),
        (1, lambda a: a[:2], ValueError, "labels must be (B,U)"),
        (1, lambda a: a * 0, ValueError, "utterance 0, position 0 is 0"),
        (1, lambda a: np.full(a.shape, 2**32 + 1), ValueError, "position 0 is 4294967297"),
        (2, lambda a: a + 1, ValueError, "input_lengths[0] is 10"),
    ],
)
def test_bad_input_is_named(position, spoil, error, text):
    arguments = list(random_batch(0))
    arguments[position] = spoil(arguments[position])
    with pytest.raises(error, match=re.escape(text)):
        ours.rnnt_loss(*arguments)


def test_bad_labels_under_jit(platform):
    logits, labels, *lengths = random_batch(0)
    if platform == "gpu":
        assert np.isnan(jax.jit(ours.rnnt_loss)(logits, labels * 0, *lengths)).all()
        return
    with pytest.raises((ValueError, RuntimeError), match="utterance 0, position 0 is 0"):
        jax.jit(ours.rnnt_loss)(logits, labels * 0, *lengths).block_until_ready()


def test_ctc_takes_no_memory_for_the_padding_of_labels():
    logits, labels, frames, counts = random_batch(0, ctc=True)

    def gradient_for(labels):
        return jax.jit(jax.grad(lambda x: ours.ctc_loss(x, labels, frames, counts).sum()))

    wide = gradient_for(np.pad(labels, ((0, 0), (0, 4000))))
    assert wide.lower(logits).compile().memory_analysis().temp_size_in_bytes < 4 * 4000
    assert_allclose(wide(logits), gradient_for(labels)(logits))


@pytest.mark.parametrize("lattice", ["regular", "modified", "constrained"])
def test_the_gradient_from_a_lattice_s_posteriors_is_that_of_a_second_sweep(lattice):
    arcs = np.random.default_rng(0).standard_normal((5, 6, 4, 2), np.float32)
    arcs[1:3, 0, 0, 0], arcs[3] = np.nan, -np.inf

    def gradient(clamp):
        def costs(arcs):
            return librnnt.jax.rnnt_lattice(arcs, [5] * 5, [2] * 5, lattice=lattice, clamp=clamp).costs

        return jax.vjp(costs, arcs)[1](np.float32([3, 0, 1, np.inf, 0]))[0]

    np.testing.assert_allclose(gradient(clamp=0.0), gradient(clamp=2.0), rtol=1e-6)
