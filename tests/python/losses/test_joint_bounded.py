"""The bounded joiner of every lattice, in PyTorch and JAX."""

from functools import partial

import jax
import numpy as np
import pytest
import torch
from joiners import (
    BLANK,
    CLASSES,
    EACH_LATTICE,
    LATTICES,
    WIDTH,
    assert_bounded,
    assert_float32_close,
    cells,
    peaked,
    unfused,
)
from numpy.testing import assert_array_equal
from torch.testing import assert_close
from torch_calls import opcheck

import librnnt.jax
import librnnt.torch as ours

MODULES = {
    "rnnt_loss": ours.JointRNNTLoss,
    "tdt_loss": ours.JointTDTLoss,
    "multiblank_rnnt_loss": ours.JointMultiblankRNNTLoss,
}


def joiner(package, name):
    return partial(getattr(package, f"joint_{name}"), **LATTICES[name])


def tensors(device, inputs, transcripts):
    leaves = [torch.tensor(x, device=device, requires_grad=True) for x in inputs]
    return leaves, [torch.tensor(x, device=device) for x in transcripts]


def module_with(name, layer, **options):
    module = MODULES[name](WIDTH, CLASSES, reduction="none", **LATTICES[name], **options)
    module.load_state_dict({"output.weight": layer[0], "output.bias": layer[1]})
    return module.to(layer[0].device)


def check(costs, leaves, expected):
    gradients = torch.autograd.grad(costs.sum(), leaves)
    assert_float32_close(costs.detach().cpu(), [x.cpu() for x in gradients], expected)


@EACH_LATTICE
def test_function_equals_the_unfused_loss(device, name):
    problem = peaked()
    leaves, transcripts = tensors(device, *problem)
    loss = partial(joiner(ours, name), *leaves, *transcripts, reduction="none", return_full_rows=True)
    costs, kept_cells, full_rows = loss(return_kept_cells=True)
    check(costs, leaves, unfused(name, *problem, **LATTICES[name]))
    assert_bounded(full_rows.cpu(), problem[1])
    assert (kept_cells <= full_rows).all()
    assert_array_equal(loss(every_row=True)[1].cpu(), cells(problem[1]))


@EACH_LATTICE
def test_module_equals_the_unfused_loss(device, name):
    problem = peaked(1)
    (encoder, predictor, *layer), transcripts = tensors(device, *problem)
    module = module_with(name, layer, dropout=0.5, every_row=True, fastemit_lambda=0.1).eval()
    loss = partial(module, encoder, predictor, *transcripts)
    costs, full_rows = loss(every_row=False, return_full_rows=True)
    expected = unfused(name, *problem, **LATTICES[name], fastemit_lambda=0.1)
    check(costs, (encoder, predictor, *module.parameters()), expected)
    assert_bounded(full_rows.cpu(), problem[1])
    assert_array_equal(loss(return_full_rows=True)[1].cpu(), cells(problem[1]))
    module.train()
    assert (loss(seed=1) == loss(seed=1)).all() and (loss(seed=1) != loss(seed=2)).all()


def test_omega_switches_to_the_plain_loss_of_the_token_rows(device):
    inputs, given = peaked(2)
    (encoder, predictor, *layer), transcripts = tensors(device, inputs, given)
    module = module_with("tdt_loss", layer, omega=1)
    leaves, count = (encoder, predictor, *module.parameters()), len(module.durations)
    costs, (*of_inputs, of_weight, of_bias) = unfused(
        "rnnt_loss", [*inputs[:2], inputs[2][:-count], inputs[3][:-count]], given, blank=BLANK
    )
    gradients = *of_inputs, np.pad(of_weight, ((0, count), (0, 0))), np.pad(of_bias, (0, count))
    check(module(encoder, predictor, *transcripts), leaves, (costs, gradients))
    expected = unfused("tdt_loss", inputs, given, **LATTICES["tdt_loss"])
    check(module.eval()(encoder, predictor, *transcripts), leaves, expected)


def test_omega_is_a_probability():
    (encoder, predictor, *_), transcripts = tensors("cpu", *peaked(batch=1, frames=4, labels=2))
    module = ours.JointTDTLoss(WIDTH, CLASSES, blank=-1, durations=[0, 1], omega=0.25, bias=False)
    tdt = module.eval()(encoder, predictor, *transcripts)
    plain_batches = sum(bool(module.train()(encoder, predictor, *transcripts) != tdt) for _ in range(200))
    assert 25 < plain_batches < 75
    with pytest.raises(ValueError, match="omega is 2"):
        ours.JointTDTLoss(WIDTH, CLASSES, blank=-1, durations=[0, 1], omega=2)


@EACH_LATTICE
def test_autocast(device, name):
    problem = peaked(3)
    leaves, transcripts = tensors(device, *problem)
    with torch.autocast(device, torch.bfloat16):
        loss, full_rows = joiner(ours, name)(*leaves, *transcripts, return_full_rows=True)
    assert_close(loss, joiner(ours, name)(*(x.bfloat16() for x in leaves), *transcripts, every_row=True))
    assert_bounded(full_rows.cpu(), problem[1])
    assert [gradient.dtype for gradient in torch.autograd.grad(loss, leaves)] == [torch.float32] * 4


@EACH_LATTICE
def test_opcheck_and_compile(device, name):
    leaves, transcripts = tensors(device, *peaked())
    operator = "joint_transducer_loss" if name == "rnnt_loss" else f"joint_{name}"
    opcheck(operator, [*leaves, *transcripts], **LATTICES[name])
    module = module_with(name, leaves[2:], return_full_rows=True)
    torch.compiler.reset()
    compiled = torch.compile(module, fullgraph=True, dynamic=True, backend="aot_eager")
    for seed in range(3):
        (encoder, predictor, *_), transcripts = tensors(device, *peaked(seed, 3 + seed, 31 + seed, 15 + seed))
        with torch._dynamo.config.patch(error_on_recompile=seed > 0):
            results = [function(encoder, predictor, *transcripts) for function in (compiled, module)]
        leaves = encoder, predictor, *module.parameters()
        assert_close(*[(*result, *torch.autograd.grad(result[0].sum(), leaves)) for result in results])


@pytest.mark.parametrize("name", ["tdt_loss", "multiblank_rnnt_loss"])
def test_packed_rows_equal_padded_ones(device, name):
    _, (labels, frames, counts) = tensors(device, *peaked(frames=9, labels=4))
    logits = torch.randn(4, 9, 5, CLASSES, device=device, requires_grad=True)
    rows = torch.cat([x[:t, : u + 1].flatten(0, 1) for x, t, u in zip(logits, frames, counts, strict=True)])
    losses = [getattr(ours, name)(x, labels, frames, counts, **LATTICES[name]) for x in (rows, logits)]
    assert_close(*[(loss, *torch.autograd.grad(loss, logits)) for loss in losses])
    offsets = torch.nn.functional.pad((frames * (counts + 1)).cumsum(0), (1, 0))
    opcheck(f"packed_{name}", [rows.detach(), labels, frames, counts, offsets], **LATTICES[name])


@EACH_LATTICE
@pytest.mark.parametrize("transform", ["jit", "vmap", "shard_map"])
def test_jax_equals_the_unfused_loss(name, transform):
    inputs, transcripts = peaked(4)
    loss = plain = partial(joiner(librnnt.jax, name), return_full_rows=True)
    if transform == "vmap":

        def loss(*arrays):
            axes = 0, 0, None, None, 0, 0, 0
            alone = [x if axis is None else x[:, None] for x, axis in zip(arrays, axes, strict=True)]
            return [x[:, 0] for x in jax.vmap(plain, axes)(*alone)]

    elif transform == "shard_map":
        if not hasattr(jax, "shard_map"):
            pytest.skip("this JAX has no jax.shard_map")
        split, shared = jax.sharding.PartitionSpec("batch"), jax.sharding.PartitionSpec()
        mesh = jax.sharding.Mesh(jax.devices("cpu"), ("batch",))
        specs = split, split, shared, shared, split, split, split
        loss = jax.shard_map(plain, mesh=mesh, in_specs=specs, out_specs=split)

    def total(arrays):
        costs, full_rows = loss(*arrays, *transcripts)
        return costs.sum(), (costs, full_rows)

    gradients, (costs, full_rows) = jax.jit(jax.grad(total, has_aux=True))(inputs)
    assert_float32_close(costs, gradients, unfused(name, inputs, transcripts, **LATTICES[name]))
    assert_bounded(full_rows, transcripts)
    assert_array_equal(plain(*inputs, *transcripts, every_row=True)[1], cells(transcripts))
