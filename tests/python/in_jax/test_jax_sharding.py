"""A batch that is sharded over devices stays so, and gives what it gives on one."""

import contextlib
import re
import sys
from functools import partial

import jax
import numpy as np
import pytest
from conftest import ROOT, random_batch, run
from numpy.testing import assert_allclose, assert_array_equal

import librnnt
import librnnt.jax as ours

Mesh, NamedSharding, P = jax.sharding.Mesh, jax.sharding.NamedSharding, jax.sharding.PartitionSpec
LOGITS, LABELS, FRAMES, COUNTS = random_batch(0, batch=4, frames=9, labels=3, classes=8)
TRANSCRIPTS = LABELS % 4 + 1, np.int32([9, 7, 8, 6]), COUNTS
ENCODER, PREDICTOR = LOGITS[:, :, 0], LOGITS[:, 0]
JOINER = ENCODER, PREDICTOR, LOGITS[0, :8, 1], LOGITS[1, 0, 1]
STARTS = np.minimum(np.arange(9, dtype=np.int32), COUNTS[:, None] - 1)
DROPOUT = {"dropout": 0.3, "seed": 2**40 + 5}
TDT, MULTIBLANK = {"blank": 5, "durations": [0, 1]}, {"blank": 7, "big_blank_durations": [2]}


def lattice(arcs, frames, counts):
    found = ours.rnnt_lattice(arcs, frames, counts)
    return found.costs + ours.choose_bands(found.posteriors, frames, counts, 2).sum(-1)


CASES = {
    "ctc": (ours.ctc_loss, (ENCODER,), TRANSCRIPTS),
    "rnnt": (ours.rnnt_loss, (LOGITS,), TRANSCRIPTS),
    "tdt": (partial(ours.tdt_loss, **TDT), (LOGITS,), TRANSCRIPTS),
    "multiblank": (partial(ours.multiblank_rnnt_loss, **MULTIBLANK), (LOGITS,), TRANSCRIPTS),
    "pruned": (ours.pruned_rnnt_loss, (LOGITS[:, :, :2],), (*TRANSCRIPTS, STARTS)),
    "lattice": (lattice, (LOGITS[..., :2],), TRANSCRIPTS[1:]),
    "simple": (
        partial(ours.simple_rnnt_loss, lm_only_scale=0.2, am_only_scale=0.1),
        (ENCODER * np.float32([1, 1, 1, 40])[:, None, None], PREDICTOR * 40),
        TRANSCRIPTS,
    ),
    "joiner": (partial(ours.joint_rnnt_loss, **DROPOUT), JOINER, TRANSCRIPTS),
    "tdt_joiner": (partial(ours.joint_tdt_loss, **TDT, **DROPOUT), JOINER, TRANSCRIPTS),
    "multiblank_joiner": (partial(ours.joint_multiblank_rnnt_loss, **MULTIBLANK), JOINER, TRANSCRIPTS),
}
KINDS = ["Auto", "Explicit"] if hasattr(jax, "set_mesh") else ["Auto"]
needs_explicit = pytest.mark.skipif(
    "Explicit" not in KINDS, reason="this JAX has no explicit meshes, so no test in this file tries them"
)
EACH_KIND = pytest.mark.parametrize("kind", ["Auto", pytest.param("Explicit", marks=needs_explicit)])


def mesh_of(kind, shape=(2,), names=("batch",)):
    types = {"axis_types": (jax.sharding.AxisType.Explicit,) * len(names)} if kind == "Explicit" else {}
    return Mesh(np.reshape(jax.devices("cpu")[: np.prod(shape)], shape), names, **types)


def within(mesh, kind):
    return jax.set_mesh(mesh) if kind == "Explicit" else contextlib.nullcontext()


def placed(arrays, mesh, split="batch"):
    """Only the batch has four entries along its first axis."""
    return [jax.device_put(x, NamedSharding(mesh, P(split) if len(x) == 4 else P())) for x in arrays]


def step_of(loss):
    def total(floats, integers):
        costs = loss(*floats, *integers)
        return (costs * np.float32([1, -2, 3, 0.5])).sum(), costs

    return jax.jit(jax.grad(total, has_aux=True))


def run_without_gathering(function, *arguments):
    compiled = function.lower(*arguments).compile()
    text = compiled.as_text()
    assert not [name for name in ("all-gather", "all-to-all", "collective-permute") if name in text]
    return compiled(*arguments)


def assert_sharded_and_equal(found, expected, floats):
    for array, wanted in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert np.isfinite(wanted).all()
        assert_allclose(array, wanted, rtol=1e-5, atol=1e-5)
    for gradient, array in zip(found[0], floats, strict=True):
        assert gradient.sharding.is_equivalent_to(array.sharding, array.ndim)


@pytest.mark.parametrize("name", CASES)
def test_the_batch_stays_sharded(name):
    loss, floats, integers = CASES[name]
    expected = step_of(loss)(floats, integers)
    for kind in KINDS:
        mesh = mesh_of(kind)
        given = placed(floats, mesh), placed(integers, mesh)
        with within(mesh, kind):
            found = run_without_gathering(step_of(loss), *given)
        assert_sharded_and_equal(found, expected, given[0])
        assert found[1].sharding.is_equivalent_to(given[1][-1].sharding, 1)


@pytest.mark.parametrize(("name", "kind"), [*(("ctc", kind) for kind in KINDS), ("simple", KINDS[-1])])
def test_costs_alone_with_transcripts_that_are_not_sharded(name, kind):
    loss, floats, integers = CASES[name]
    costs = jax.jit(lambda *scores: loss(*scores, *integers))
    found = run_without_gathering(costs, *placed(floats, mesh_of(kind)))
    assert found.sharding.shard_shape((4,)) == (2,)
    assert_allclose(found, costs(*floats), rtol=1e-5)


@EACH_KIND
def test_vmap_over_sharded_utterances(kind):
    mesh = mesh_of(kind)
    step = jax.jit(jax.vmap(jax.value_and_grad(ours.rnnt_loss)))
    with within(mesh, kind):
        costs, gradients = run_without_gathering(step, *placed([LOGITS, *TRANSCRIPTS], mesh))
    expected = librnnt.rnnt_loss(LOGITS, *TRANSCRIPTS)
    assert_allclose(costs, expected.costs, rtol=1e-6)
    assert_allclose(gradients, expected.gradients, atol=1e-6)


def dropping(encoder, predictor, *transcripts, seed=DROPOUT["seed"]):
    """The costs and the encoder's gradient."""
    costs, pull_back = jax.vjp(
        lambda x: ours.joint_rnnt_loss(x, predictor, *JOINER[2:], *transcripts, dropout=0.3, seed=seed),
        encoder,
    )
    return costs, *pull_back(costs * 0 + 1)


def shard_map(function, mesh, is_checked):
    specs = {"mesh": mesh, "in_specs": P("batch"), "out_specs": P("batch")}
    if hasattr(jax, "shard_map"):
        return jax.shard_map(function, **specs, check_vma=is_checked)
    from jax.experimental.shard_map import shard_map as old_shard_map

    return old_shard_map(function, **specs, check_rep=False)


def in_halves(function):
    def split(*arrays):
        found = function(*(x.reshape(2, len(x) // 2, *x.shape[1:]) for x in arrays))
        return [x.reshape(-1, *x.shape[2:]) for x in found]

    return split


SPLITS = {
    "shard_map": lambda: jax.jit(shard_map(dropping, mesh_of("Auto"), True)),
    "unchecked shard_map": lambda: jax.jit(shard_map(dropping, mesh_of("Auto"), False)),
    "pmap": lambda: in_halves(jax.pmap(dropping, devices=jax.devices("cpu"))),
    "vmap": lambda: jax.vmap(dropping),
    "two vmaps": lambda: jax.jit(in_halves(jax.vmap(jax.vmap(dropping)))),
    "sharded vmap": lambda: lambda *x: jax.jit(jax.vmap(dropping))(*placed(x, mesh_of(KINDS[-1]))),
}


@pytest.mark.parametrize("split", SPLITS)
def test_the_parts_of_a_batch_drop_the_units_that_the_whole_would(split):
    copies = [np.repeat(x[:1], 4, 0) for x in (ENCODER, PREDICTOR, *TRANSCRIPTS)]
    costs, gradient = SPLITS[split]()(*copies)
    expected = librnnt.joint_rnnt_loss(*copies[:2], *JOINER[2:], *copies[2:], **DROPOUT)
    assert len(set(costs.tolist())) == 4
    assert_allclose(costs, expected.costs, rtol=1e-5)
    assert_allclose(gradient, expected.gradients[0], atol=1e-5)


def test_a_seed_that_vmap_maps_is_used_as_given():
    given, seeds = (ENCODER, PREDICTOR, *TRANSCRIPTS), np.int32([5, 6, 7, 8])
    costs, _ = jax.vmap(lambda seed, *x: dropping(*x, seed=seed))(seeds, *given)
    alone = [
        librnnt.joint_rnnt_loss(
            *(x[b] for x in given[:2]), *JOINER[2:], *(x[b] for x in TRANSCRIPTS), dropout=0.3, seed=5 + b
        ).costs
        for b in range(4)
    ]
    assert_allclose(costs, alone, rtol=1e-5)


@pytest.mark.parametrize("sharded_pass", ["forward", "backward"])
def test_passes_that_are_sharded_differently(sharded_pass):
    mesh = mesh_of("Auto")
    specs = [P("batch"), P()] if sharded_pass == "forward" else [P(), P("batch")]
    logits = jax.device_put(LOGITS, NamedSharding(mesh, specs[0]))
    _, pull_back = jax.vjp(lambda x: ours.rnnt_loss(x, *TRANSCRIPTS), logits)
    pull_back, ones = jax.device_put((pull_back, np.ones(4, "f")), NamedSharding(mesh, specs[1]))
    assert_allclose(pull_back(ones)[0], librnnt.rnnt_loss(LOGITS, *TRANSCRIPTS).gradients, atol=1e-6)


@EACH_KIND
def test_sharded_classes_are_gathered(kind):
    mesh = mesh_of(kind)
    logits = jax.device_put(ENCODER, NamedSharding(mesh, P(None, None, "batch")))
    with within(mesh, kind):
        gradient = jax.grad(lambda x: ours.ctc_loss(x, *TRANSCRIPTS).sum())(logits)
    assert_allclose(gradient, librnnt.ctc_loss(ENCODER, *TRANSCRIPTS).gradients, atol=1e-6)


def test_a_sharded_program_can_be_exported():
    export = pytest.importorskip("jax.export", reason="this JAX needs absl-py to export")
    (logits,) = placed([ENCODER], mesh_of("Auto"))
    costs = jax.jit(lambda x: ours.ctc_loss(x, *TRANSCRIPTS))
    allowed = [export.DisabledSafetyCheck.custom_call("librnnt")]
    assert_array_equal(export.export(costs, disabled_checks=allowed)(logits).call(logits), costs(logits))


def test_a_sharded_program_can_be_lowered_for_another_platform():
    (logits,) = placed([ENCODER], mesh_of("Auto"))
    traced = jax.jit(lambda x: ours.ctc_loss(x, *TRANSCRIPTS)).trace(logits)
    assert "librnnt" in traced.lower(lowering_platforms=("cuda",)).as_text()


def test_a_compilation_cache_can_tell_the_options_apart():
    (logits,) = placed([ENCODER], mesh_of("Auto"))

    def program(blank):
        text = jax.jit(lambda x: ours.ctc_loss(x, *TRANSCRIPTS, blank=blank)).lower(logits).as_text()
        return re.sub(
            r'backend_config = "\d+"', "", text
        )  # an address, which the cache may be told to ignore

    assert program(0) == program(0) != program(7)


@pytest.mark.slow
def test_meshes_of_several_axes():
    """In a process of its own, since the number of devices is fixed at the start."""
    run(sys.executable, "-m", "in_jax.test_jax_sharding", cwd=ROOT / "tests" / "python")


def check_meshes_of_several_axes():
    loss, floats, integers = CASES["joiner"]
    expected = step_of(loss)(floats, integers)
    for kind, split in zip(KINDS * 3, ["a", ("c", "a"), "c"], strict=False):
        mesh = mesh_of(kind, (2, 3, 2), ("a", "b", "c"))
        given = placed(floats, mesh, split), placed(integers, mesh, split)
        with within(mesh, kind):
            assert_sharded_and_equal(run_without_gathering(step_of(loss), *given), expected, given[0])


def check_that_replicas_drop_the_same_units():
    mesh = mesh_of("Auto", (2, 2), ("batch", "model"))
    copies = [np.repeat(x[:1], 4, 0) for x in (ENCODER, PREDICTOR, *TRANSCRIPTS)]
    copies[2][2:, -1] += 1
    copies[4][:] = 2  # So the labels differ only in their padding.

    def of_each_replica(*given):
        return jax.lax.all_gather(dropping(*given)[0], "model", axis=1).std(1), dropping(*given)[0]

    unchecked = jax.jit(shard_map(of_each_replica, mesh, False))(*copies)
    assert_array_equal(unchecked[0], 0)
    for costs in unchecked[1], jax.jit(shard_map(dropping, mesh, True))(*copies)[0]:
        assert len(set(costs.tolist())) == 4


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 12)
    check_meshes_of_several_axes()
    check_that_replicas_drop_the_same_units()
