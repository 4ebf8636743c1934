"""The fused RNN-T joiner in PyTorch and JAX, with too few classes for the bound."""

import jax
import pytest
import torch
from joiners import arrays
from numpy.testing import assert_allclose
from torch.testing import assert_close
from torch_calls import opcheck

import librnnt
import librnnt.jax
import librnnt.torch as ours


def tensors(device, *arguments, **options):
    inputs, transcripts = arrays(*arguments, **options)
    return [torch.tensor(x, device=device, requires_grad=True) for x in inputs], [
        torch.tensor(x, device=device) for x in transcripts
    ]


@pytest.mark.parametrize("activation", ["tanh", "relu", "identity", "sigmoid", "gelu", "leaky_relu"])
@pytest.mark.parametrize("bias", [True, False])
def test_module_equals_the_unfused_loss(device, activation, bias):
    (encoder, predictor, *_), transcripts = tensors(device)
    module = (
        ours.JointRNNTLoss(10, 6, bias=bias, activation=activation, dropout=0.5, reduction="sum")
        .to(device)
        .eval()
    )
    fused = module(encoder, predictor, *transcripts)
    unfused = ours.rnnt_loss(
        module.logits(encoder[:, :, None], predictor[:, None]), *transcripts, 0, reduction="sum"
    )
    leaves = encoder, predictor, *module.parameters()
    assert_close(
        *[(loss, *torch.autograd.grad(loss, leaves)) for loss in (fused, unfused)], atol=2e-5, rtol=1e-5
    )
    with torch.no_grad():
        assert module(encoder, predictor, *transcripts) == fused
        assert module.train()(encoder, predictor, *transcripts) != fused


def test_dropout_repeats_in_backward_and_follows_the_generator(device):
    inputs, transcripts = tensors(device, 1, 2, 4, 2, "float64")
    assert torch.autograd.gradcheck(
        lambda *x: ours.joint_rnnt_loss(*x, *transcripts, dropout=0.3, seed=2**40), inputs
    )
    losses = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        losses.append(ours.joint_rnnt_loss(*inputs, *transcripts, dropout=0.3))
    assert losses[0] == losses[1] != losses[2]


def test_autocast_and_a_frozen_encoder(device):
    inputs, transcripts = tensors(device)
    inputs[0] = inputs[0].detach().bfloat16()
    with torch.autocast(device, torch.bfloat16):
        loss, kept = ours.joint_rnnt_loss(*inputs, *transcripts, return_kept_cells=True)
    assert_close(loss, ours.joint_rnnt_loss(*(x.bfloat16() for x in inputs), *transcripts))
    assert kept.shape == (3,)
    assert [gradient.dtype for gradient in torch.autograd.grad(loss, inputs[1:])] == [torch.float32] * 3


def test_opcheck_and_compile(device):
    inputs, transcripts = tensors(device)
    opcheck("joint_rnnt_loss", [*inputs, *transcripts])  # the operator of 1.0
    compiled = torch.compile(ours.joint_rnnt_loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for seed in range(4):
        inputs, transcripts = tensors(device, seed, 2 + seed, 17 + seed, 7 + 5 * seed)
        with torch._dynamo.config.patch(error_on_recompile=seed > 0):
            losses = [function(*inputs, *transcripts) for function in (compiled, ours.joint_rnnt_loss)]
        assert_close(*[(loss, *torch.autograd.grad(loss, inputs)) for loss in losses])


def test_jax_equals_numpy_also_with_a_shared_layer_under_shard_map():
    inputs, transcripts = arrays(batch=4)

    def total(loss):
        return jax.jit(jax.grad(lambda x: loss(*x, *transcripts).sum()))(inputs)

    expected = librnnt.joint_rnnt_loss(*inputs, *transcripts, dropout=0.2, seed=5).gradients
    for actual, wanted in zip(
        total(lambda *x: librnnt.jax.joint_rnnt_loss(*x, dropout=0.2, seed=5)), expected, strict=True
    ):
        assert_allclose(actual, wanted, atol=1e-5)
    costs = [
        librnnt.jax.joint_rnnt_loss(*inputs, *transcripts, dropout=0.2, seed=jax.random.key(i))[0]
        for i in (0, 0, 1)
    ]
    assert costs[0] == costs[1] != costs[2]

    if not hasattr(jax, "shard_map"):
        pytest.skip("this JAX has no jax.shard_map, for the test's last part")
    split, shared = jax.sharding.PartitionSpec("batch"), jax.sharding.PartitionSpec()
    mesh = jax.sharding.Mesh(jax.devices("cpu"), ("batch",))
    specs = (split, split, shared, shared, split, split, split)
    sharded = jax.shard_map(librnnt.jax.joint_rnnt_loss, mesh=mesh, in_specs=specs, out_specs=split)
    for actual, wanted in zip(total(sharded), total(librnnt.jax.joint_rnnt_loss), strict=True):
        assert_allclose(actual, wanted, atol=1e-4)


def test_jit_changes_neither_a_seed_nor_lists():
    inputs, (labels, frames, counts) = arrays()

    def costs(seed, *transcripts):
        return librnnt.jax.joint_rnnt_loss(*inputs, *transcripts, dropout=0.5, seed=seed)

    for seed in (1, -3):
        given = seed, labels.tolist(), frames.tolist(), counts.tolist()
        assert (jax.jit(costs)(*given) == costs(*given)).all()
