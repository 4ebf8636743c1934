"""Arc offsets and posteriors in every framework, against a recursion in float64 and finite differences."""

import itertools

import jax
import numpy as np
import pytest
import torch
from conftest import random_batch
from joiners import BLANK, EACH_LATTICE, LATTICES, assert_bounded, cells, peaked
from numpy.testing import assert_allclose, assert_array_equal
from torch.testing import assert_close

import librnnt
import librnnt.jax
import librnnt.torch as ours

KINDS = {
    "regular": ("rnnt_loss", {}),
    "modified": ("rnnt_loss", {"lattice": "modified"}),
    "constrained": ("rnnt_loss", {"lattice": "constrained"}),
    "tdt": ("tdt_loss", {"durations": [0, 1, 3], "sigma": 0.05}),
    "multiblank": ("multiblank_rnnt_loss", {"big_blank_durations": [2], "sigma": 0.05}),
}


def recursion(
    logits, labels, offsets, blank, lattice="regular", durations=(), big_blank_durations=(), sigma=0
):
    """One unpadded utterance's cost."""
    frames, count = len(logits), len(labels)
    tokens = logits[..., : logits.shape[-1] - len(durations)].log_softmax(-1)
    of_durations = logits[..., tokens.shape[-1] :].log_softmax(-1)
    arriving = {(0, 0): [logits.new_zeros(())]}
    for t, u in itertools.product(range(frames), range(count + 1)):
        if (t, u) not in arriving:
            continue
        stays = [(1, blank), *((frames, blank - 1 - i) for i, frames in enumerate(big_blank_durations))]
        arcs = [(step, 0, tokens[t, u, v] + offsets[t, u, 0]) for step, v in stays]
        if u < count:
            label = tokens[t, u, labels[u]] + offsets[t, u, 1]
            if lattice == "constrained":
                label = label + tokens[t, u + 1, blank] + offsets[t, u + 1, 0]
            arcs.append((int(lattice != "regular"), 1, label))
        if durations:
            arcs = [
                (step, climb, score + of_durations[t, u, i])
                for (_, climb, score), (i, step) in itertools.product(arcs, enumerate(durations))
                if (t + step < frames if climb else step > 0)
            ]
        alpha = torch.stack(arriving[t, u]).logsumexp(0)
        for step, climb, score in arcs:
            if score > -torch.inf:
                arriving.setdefault((t + step, u + climb), []).append(alpha + score - sigma)
    return -torch.stack(arriving[frames, count]).logsumexp(0)


def logits_of(encoder, predictor, weight, bias):
    return (encoder[:, :, None] + predictor[:, None]).tanh() @ weight.T + bias


def small_joiner(dtype=torch.float64, device="cpu"):
    """The joiner's inputs, then offsets of which a few are closed."""
    random = torch.Generator().manual_seed(0)
    shapes = (2, 7, 5), (2, 4, 5), (8, 5), (8,), (2, 7, 4, 2)
    arrays = [torch.randn(shape, generator=random, dtype=torch.float64) for shape in shapes]
    arrays[-1][0, 1, 2] = arrays[-1][0, 3, 0, 0] = arrays[-1][1, 2, 1, 1] = -torch.inf
    return [x.to(device, dtype).requires_grad_() for x in arrays]


SMALL = torch.tensor([[1, 2, 1], [2, 0, 0]]), torch.tensor([7, 5]), torch.tensor([3, 2])
SCALES = torch.tensor([1.0, -2.0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fused", [True, False], ids=["joiner", "logits"])
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_costs_gradients_and_posteriors_equal_the_recursion(kind, fused, dtype, device):
    name, options = KINDS[kind]
    *exact, offsets = small_joiner()
    logits = logits_of(*exact)
    expected = torch.stack(
        [
            recursion(logits[b, :frames], labels[:count], offsets[b], 4, **options)
            for b, (labels, frames, count) in enumerate(zip(*SMALL, strict=True))
        ]
    )
    gradients = torch.autograd.grad((expected * SCALES).sum(), [*exact, offsets])

    *joiner, offsets = inputs = small_joiner(dtype, device)
    loss, scores = (
        (getattr(ours, f"joint_{name}"), joiner) if fused else (getattr(ours, name), [logits_of(*joiner)])
    )
    given = {"arc_offsets": offsets, "return_posteriors": True, "reduction": "none"}
    costs, posteriors = loss(*scores, *SMALL, blank=4, **options, **given)
    found = torch.autograd.grad((costs * SCALES.to(device)).sum(), inputs)
    tolerance = 1e-11 if dtype == torch.float64 else 1e-5
    wanted = expected, *gradients, -gradients[-1] / SCALES[:, None, None, None]
    assert_close(
        (costs, *found, posteriors),
        wanted,
        atol=tolerance,
        rtol=tolerance,
        check_dtype=False,
        check_device=False,
    )
    assert not posteriors.requires_grad


@pytest.mark.parametrize("kind", KINDS)
def test_finite_differences(kind):
    name, options = KINDS[kind]

    def loss(*arrays):
        return getattr(ours, f"joint_{name}")(*arrays[:4], *SMALL, blank=4, arc_offsets=arrays[4], **options)

    assert torch.autograd.gradcheck(loss, small_joiner())


def off_course(shape):
    """Pays every path to emit its labels much later than the model would."""
    offsets = np.zeros((*shape, 2), np.float32)
    offsets[..., 1] = 6.0 * (np.arange(shape[1])[:, None] - shape[1] / 2)
    return offsets


def on(device, arrays):
    return [torch.tensor(x, device=device, requires_grad=True) for x in arrays]


@EACH_LATTICE
def test_the_bound_follows_offsets_that_move_the_best_path(name, device):
    arrays, transcripts = peaked(batch=2)
    offsets = off_course((2, 40, 15))
    loss, given = getattr(ours, f"joint_{name}"), [torch.tensor(x) for x in transcripts]
    options = {**LATTICES[name], "reduction": "none", "return_posteriors": True, "return_full_rows": True}

    def step(inputs):
        costs, full_rows, posteriors = loss(*inputs[:4], *given, arc_offsets=inputs[4], **options)
        return full_rows.cpu(), [
            x.cpu() for x in (costs, posteriors, *torch.autograd.grad(costs.sum(), inputs))
        ]

    full_rows, found = step(on(device, [*arrays, offsets]))
    _, expected = step(on("cpu", [x.astype(np.float64) for x in (*arrays, offsets)]))
    assert_bounded(full_rows, transcripts)
    for own, wanted in zip(found, expected, strict=True):
        assert_close(own.double(), wanted, rtol=0, atol=1e-4 * wanted.abs().max().item())
    _, (_, plain, *_) = step(on("cpu", [*arrays, 0 * offsets]))
    assert (plain[..., 1] * found[1][..., 1]).sum() < 0.2 * transcripts[2].sum()


@EACH_LATTICE
def test_offsets_of_zero_and_posteriors_change_no_bit(name):
    arrays, transcripts = peaked()
    loss = getattr(librnnt, f"joint_{name}")
    plain = loss(*arrays, *transcripts, **LATTICES[name])
    assert plain.posteriors is None
    for more in {"return_posteriors": True}, {"arc_offsets": np.zeros((4, 40, 15, 2))}:
        found = loss(*arrays, *transcripts, **LATTICES[name], **more)
        for own, wanted in zip((found.costs, *found.gradients), (plain.costs, *plain.gradients), strict=True):
            assert_array_equal(own, wanted)
        has_label = np.arange(15) < transcripts[2][:, None]
        assert_allclose(found.posteriors[..., 1].sum(1), has_label, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_closed_cells_get_no_row(kind, device):
    name, options = KINDS[kind]
    (*joiner, _), labels = small_joiner(torch.float32, device), [x[:1] for x in SMALL]
    joiner[:2] = joiner[0][:1], joiner[1][:1]
    t, u = torch.arange(7)[:, None], torch.arange(4)
    is_open = (t - 2 * u).abs() <= 2
    offsets = torch.where(is_open, 0.0, -torch.inf)[None, :, :, None].expand(1, 7, 4, 2).to(device)
    given = {"blank": 4, "arc_offsets": offsets, **options}
    cost, full_rows = getattr(ours, f"joint_{name}")(*joiner, *labels, return_full_rows=True, **given)
    assert 0 < full_rows <= is_open.sum()
    unreadable = logits_of(*joiner).where(is_open[..., None].to(device), torch.nan)
    assert_close(getattr(ours, name)(unreadable, *labels, **given), cost)


@EACH_LATTICE
def test_windows_and_the_delay_penalty_equal_their_offsets(name):
    arrays, transcripts = peaked(batch=2)
    arrays = [x.astype(np.float64) for x in arrays]
    centres = np.arange(14) * (transcripts[1] / transcripts[2])[:, None]
    windows = (centres[..., None] + [-2, 4]).astype(np.int32)
    t = np.arange(40)[:, None]
    is_within = (t >= windows[:, None, :, 0]) & (t <= windows[:, None, :, 1])
    offsets = np.zeros((2, 40, 15, 2))
    offsets[:, :, :14, 1] = np.where(is_within, 0.3 * ((transcripts[1][:, None, None] - 1) / 2 - t), -np.inf)
    loss, timing = getattr(librnnt, f"joint_{name}"), {"label_windows": windows, "delay_penalty": 0.3}
    found = loss(*arrays, *transcripts, **LATTICES[name], **timing)
    expected = loss(*arrays, *transcripts, **LATTICES[name], arc_offsets=offsets, every_row=True)
    assert np.isfinite(found.costs).all()
    for own, wanted in zip(
        (found.costs, *found.gradients), (expected.costs, *expected.gradients), strict=True
    ):
        assert_allclose(own, wanted, atol=1e-9)
    assert (found.full_rows < 0.4 * cells(transcripts)).all()
    frames = librnnt.joint_rnnt_align(*arrays, *transcripts, **LATTICES[name], **timing).frames
    assert ((frames < 0) | ((frames >= windows[..., 0]) & (frames <= windows[..., 1]))).all()


@pytest.mark.parametrize("kind", KINDS)
def test_numpy_and_jax_agree_with_pytorch(kind):
    name, options = KINDS[kind]
    *joiner, offsets = inputs = small_joiner(torch.float32)
    options = {"blank": 4, "return_posteriors": True, **options}
    cost, posteriors = getattr(ours, f"joint_{name}")(
        *joiner, *SMALL, arc_offsets=offsets, reduction="sum", **options
    )
    gradients = torch.autograd.grad(cost, inputs)
    arrays, transcripts = [x.detach().numpy() for x in inputs], [x.numpy() for x in SMALL]

    found = getattr(librnnt, f"joint_{name}")(*arrays[:4], *transcripts, arc_offsets=arrays[4], **options)
    assert_array_equal(found.posteriors, posteriors)
    logits = logits_of(*joiner).detach().numpy()
    for package in librnnt, librnnt.jax:
        found = getattr(package, name)(
            logits[0], *[x[0] for x in transcripts], arc_offsets=arrays[4][0], **options
        )
        assert_allclose(found.posteriors if package is librnnt else found[-1], posteriors[0], atol=1e-5)

    def total(arrays):
        costs, found = getattr(librnnt.jax, f"joint_{name}")(
            *arrays[:4], *transcripts, arc_offsets=arrays[4], **options
        )
        return costs.sum(), found

    of_arrays, found = jax.jit(jax.grad(total, has_aux=True))([jax.numpy.asarray(x) for x in arrays])
    for own, wanted in zip((found, *of_arrays), (posteriors, *gradients), strict=True):
        assert_array_equal(own, wanted)


def test_bands_and_packed_rows_take_the_offsets_of_their_cells(device):
    *joiner, offsets = small_joiner(torch.float32, device)
    options = {"blank": 4, "return_posteriors": True}
    ranges = (torch.tensor([[0, 0, 0, 1, 1, 1, 1], [0] * 7])[..., None] + torch.arange(3)).to(device)
    in_band = (ranges[..., None] == torch.arange(4, device=device)).any(2)
    banded = offsets.where(in_band[..., None], -torch.inf)
    expected = ours.joint_rnnt_loss(*joiner, *SMALL, arc_offsets=banded, **options)
    assert_close(
        ours.joint_rnnt_loss(*joiner, *SMALL, ranges=ranges, arc_offsets=offsets, **options), expected
    )

    def packed(padded):
        return torch.cat([padded[0].flatten(0, 1), padded[1, :5, :3].flatten(0, 1)])

    cost, posteriors = ours.rnnt_loss(
        packed(logits_of(*joiner)), *SMALL, arc_offsets=packed(banded), **options
    )
    assert_close((cost, posteriors), (expected[0], packed(expected[1])))


def test_outcomes_reach_the_posteriors_of_their_utterance_alone():
    logits, *transcripts = random_batch(0)
    offsets = np.zeros((3, 9, 5, 2))
    offsets[0, 0, 0], offsets[1, 0, 0, 0] = -np.inf, np.nan
    found = librnnt.rnnt_loss(logits, *transcripts, arc_offsets=offsets)
    assert found.outcomes.tolist() == [
        librnnt.Outcome.NO_PATH,
        librnnt.Outcome.NOT_FINITE,
        librnnt.Outcome.OK,
    ]
    assert not found.posteriors[0].any()
    assert np.isnan(found.posteriors[1, 0, 0]).all()
    assert found.costs[2] == librnnt.rnnt_loss(logits, *transcripts).costs[2]


def test_offsets_may_make_a_cost_negative():
    logits, *transcripts = random_batch(0, batch=1)
    found = librnnt.rnnt_loss(logits, *transcripts, arc_offsets=np.full((1, 9, 5, 2), 5.0))
    assert_allclose(found.costs, librnnt.rnnt_loss(logits, *transcripts).costs - 5 * (9 + 4), rtol=1e-6)


@pytest.mark.parametrize("package", [librnnt, ours, librnnt.jax], ids=lambda package: package.__name__)
def test_misshapen_offsets_are_named(package):
    logits, *transcripts = random_batch(0)
    convert = torch.tensor if package is ours else np.asarray
    given = [convert(x) for x in (logits, *transcripts)]
    with pytest.raises(ValueError, match=r"arc_offsets must be \(B,T,U\+1,2\), but its axis 2 has size 4"):
        package.rnnt_loss(*given, blank=0, arc_offsets=convert(np.zeros((3, 9, 4, 2))))
    with pytest.raises(TypeError, match="arc_offsets has type int32"):
        package.rnnt_loss(*given, blank=0, arc_offsets=convert(np.zeros((3, 9, 5, 2), np.int32)))


@pytest.mark.parametrize("inplace", [False, True])
def test_the_offsets_alone_may_need_a_gradient_and_have_another_type(inplace):
    *joiner, offsets = small_joiner()
    logits = logits_of(*joiner).detach().bfloat16()
    before = logits.clone()
    options = {"return_posteriors": True, "reduction": "sum", "inplace": inplace}
    cost, posteriors = ours.rnnt_loss(logits, *SMALL, arc_offsets=offsets, **options)
    cost.backward()
    assert_close((offsets.grad, logits), (-posteriors.double(), before))


@pytest.mark.filterwarnings("ignore:.*fused")
@pytest.mark.parametrize("omega", [0, 1])
def test_a_module_gives_the_same_whether_or_not_it_can_fuse(omega):
    encoder, predictor, _, _, offsets = small_joiner(torch.float32)
    module = ours.JointTDTLoss(5, 8, blank=4, durations=[0, 1, 3], omega=omega, delay_penalty=0.1)
    options = {"arc_offsets": offsets, "return_posteriors": True, "return_kept_cells": True}
    cost, _, posteriors = module(encoder, predictor, *SMALL, **options)
    module.output.register_forward_hook(lambda *_: None)
    assert_close(module(encoder, predictor, *SMALL, **options)[::2], (cost, posteriors))


@EACH_LATTICE
def test_a_labels_confidence_is_its_probability_where_it_is_emitted(name):
    arrays, transcripts = peaked(batch=2)
    logits = logits_of(*map(torch.tensor, arrays))
    probabilities = logits[..., : logits.shape[-1] - len(LATTICES[name].get("durations", ()))].softmax(-1)
    assert probabilities.shape[-1] > BLANK
    options = {**LATTICES[name], "delay_penalty": 0.1}
    for found in (
        librnnt.joint_rnnt_align(*arrays, *transcripts, **options),
        librnnt.rnnt_align(logits, *transcripts, **options),
    ):
        b, u = np.indices(found.frames.shape)
        expected = np.where(found.frames < 0, 0, probabilities.numpy()[b, found.frames, u, transcripts[0]])
        assert_allclose(found.confidences, expected, rtol=1e-4)
