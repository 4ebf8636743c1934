"""The transducer family beside the answers of k2 and NeMo."""

import itertools

import jax
import numpy as np
import pytest
import torch
from conftest import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from torch_calls import opcheck

import librnnt
import librnnt.jax
import librnnt.torch as ours

K2 = dict(np.load(ROOT / "tests" / "data" / "pruned.npz"))
NEMO = dict(np.load(ROOT / "tests" / "data" / "durations.npz"))
K2_LENGTHS = K2["boundary"][:, 3], K2["boundary"][:, 2]
KINDS = pytest.mark.parametrize(
    "kind", [f"{name}{delay}" for name in ("regular", "modified", "constrained") for delay in ("", "_delay")]
)
DTYPES = pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 2e-5)])


def settings(kind):
    return kind.split("_")[0], 0.05 if kind.endswith("delay") else 0.0


def tensor(array, device="cpu", dtype=torch.float32):
    made = torch.tensor(array, device=device)
    return made.to(dtype).requires_grad_() if made.is_floating_point() else made


def check(actual, expected, tolerance=2e-5):
    assert actual.shape == expected.shape
    assert_allclose(
        actual.detach().cpu() if torch.is_tensor(actual) else actual, expected, rtol=tolerance, atol=tolerance
    )


@KINDS
@DTYPES
def test_k2_functions(device, kind, dtype, tolerance):
    if kind.endswith("delay"):
        tolerance = max(tolerance, 1e-7)  # k2 computes the penalty in float32
    am, lm, symbols, boundary, logits = (
        tensor(K2[name], device, dtype) for name in ("am", "lm", "symbols", "boundary", "pruned_logits")
    )
    common = dict(
        zip(("rnnt_type", "delay_penalty"), settings(kind), strict=True), boundary=boundary, reduction="none"
    )
    simple = ours.rnnt_loss_simple(lm, am, symbols, 0, **common)
    smoothed, posteriors = ours.rnnt_loss_smoothed(lm, am, symbols, 0, 0.25, 0.1, return_grad=True, **common)
    for name, costs in (("simple", simple), ("smoothed", smoothed)):
        for key, found in zip(
            ("costs", "am_grad", "lm_grad"), (costs, *torch.autograd.grad(costs.sum(), (am, lm))), strict=True
        ):
            check(found, K2[f"{kind}/{name}_{key}"], tolerance)
    # k2 returns them positive too, but they were stored after its backward had scaled them by -1 in place.
    check(posteriors[0], -K2[f"{kind}/px_grad"], tolerance)
    check(posteriors[1], -K2[f"{kind}/py_grad"], tolerance)
    # The stored ranges were chosen from the stored, negated arrays.
    stored = (tensor(K2[f"{kind}/{name}"], device, dtype) for name in ("px_grad", "py_grad"))
    ranges = ours.get_rnnt_prune_ranges(*stored, boundary, 3)
    assert ranges.dtype == torch.int64
    assert_array_equal(ranges.cpu(), K2[f"{kind}/ranges"])
    costs = ours.rnnt_loss_pruned(logits, symbols, ranges, 0, **common)
    check(costs, K2[f"{kind}/pruned_costs"], tolerance)
    check(torch.autograd.grad(costs.sum(), logits)[0], K2[f"{kind}/pruned_grad"], tolerance)


@KINDS
def test_numpy_and_jax_equal_k2(kind):
    options = dict(zip(("lattice", "delay_penalty"), settings(kind), strict=True))
    given = K2["symbols"], *K2_LENGTHS

    def smoothed(am, lm):
        costs, posteriors = librnnt.jax.simple_rnnt_loss(
            am, lm, *given, lm_only_scale=0.25, am_only_scale=0.1, return_posteriors=True, **options
        )
        return costs.sum(), (
            costs,
            posteriors,
            librnnt.jax.choose_bands(posteriors, *K2_LENGTHS, 3, lattice=options["lattice"]),
        )

    gradients, (costs, posteriors, starts) = jax.jit(jax.grad(smoothed, (0, 1), has_aux=True))(
        K2["am"], K2["lm"]
    )
    for key, found in zip(("costs", "am_grad", "lm_grad"), (costs, *gradients), strict=True):
        check(found, K2[f"{kind}/smoothed_{key}"])
    assert_array_equal(librnnt.choose_bands(posteriors, *K2_LENGTHS, 3, lattice=options["lattice"]), starts)
    arguments = K2["pruned_logits"], *given, K2[f"{kind}/ranges"][..., 0]
    check(librnnt.jax.pruned_rnnt_loss(*arguments, **options), K2[f"{kind}/pruned_costs"])
    check(librnnt.pruned_rnnt_loss(*arguments, **options).gradients, K2[f"{kind}/pruned_grad"])


@DTYPES
@pytest.mark.parametrize(
    ("name", "key", "list_name"),
    [("tdt_loss", "tdt", "durations"), ("multiblank_rnnt_loss", "multiblank", "big_blank_durations")],
)
def test_nemo_losses(device, name, key, list_name, dtype, tolerance):
    given = NEMO[f"{key}_logits"], NEMO["labels"], NEMO["input_lengths"], NEMO["label_lengths"]
    options = {"blank": -1, "sigma": float(NEMO["sigma"]), list_name: NEMO[list_name].tolist()}
    tensors = [tensor(array, device, dtype) for array in given]
    costs = getattr(ours, name)(*tensors, reduction="none", **options)
    check(costs, NEMO[f"{key}_costs"], tolerance)
    check(torch.autograd.grad(costs.sum(), tensors[0])[0], NEMO[f"{key}_grad"], tolerance)
    check(getattr(librnnt, name)(*given, **options).gradients, NEMO[f"{key}_grad"], tolerance)
    check(getattr(librnnt.jax, name)(*given, **options), NEMO[f"{key}_costs"])
    if dtype == torch.float32:
        opcheck(name, [x.detach() for x in tensors], **options)


@KINDS
def test_ranges_follow_the_posteriors(kind):
    labels, blanks, boundary = (
        tensor(array) for array in (-K2[f"{kind}/px_grad"], -K2[f"{kind}/py_grad"], K2["boundary"])
    )
    ranges = ours.get_rnnt_prune_ranges(labels, blanks, boundary, 3)
    assert blanks.mT.gather(2, ranges).sum() > 0.9 * blanks.sum()


def test_omega_switches_to_the_plain_loss_in_training():
    given = [tensor(NEMO[name]) for name in ("tdt_logits", "labels", "input_lengths", "label_lengths")]
    module = ours.TDTLoss(6, range(5), sigma=0.05, omega=1, reduction="none")
    check(module(*given), ours.rnnt_loss(given[0][..., :7], *given[1:], reduction="none").detach())
    check(module.eval()(*given), NEMO["tdt_costs"])


def test_pruned_step_equals_the_fused_joiner_with_ranges(device):
    am, lm, symbols, ranges, boundary = (
        tensor(K2[name], device) for name in ("am", "lm", "symbols", "regular/ranges", "boundary")
    )
    weight = torch.randn(7, 7, device=device)
    logits = torch.add(*ours.do_rnnt_pruning(am, lm, ranges)).tanh() @ weight.T
    losses = (
        ours.rnnt_loss_pruned(logits, symbols, ranges, 0, boundary),
        ours.joint_rnnt_loss(am, lm, weight, None, symbols, boundary[:, 3], boundary[:, 2], ranges=ranges),
    )
    torch.testing.assert_close(
        *[(loss, *torch.autograd.grad(loss, (am, lm))) for loss in losses], atol=1e-5, rtol=1e-5
    )
    lengths = boundary[:, 3], boundary[:, 2]
    opcheck("pruned_rnnt_loss", [logits.detach(), symbols, *lengths, ranges[..., 0]])
    opcheck("rnnt_lattice", [torch.randn(3, 14, 7, 2, device=device), *lengths])


@pytest.mark.parametrize(("count", "asked", "width"), [(10, 3, 6), (10, 11, 11), (10, 50, 11), (0, 5, 1)])
def test_ranges_widen_until_they_hold_a_path(count, asked, width):
    am, lm, symbols = (
        torch.zeros(1, 2, 4),
        torch.zeros(1, count + 1, 4),
        torch.ones(1, count, dtype=torch.int64),
    )
    full, posteriors = ours.rnnt_loss_simple(lm, am, symbols, 0, return_grad=True)
    ranges = ours.get_rnnt_prune_ranges(*posteriors, torch.tensor([[0, 0, count, 2]]), asked)
    pruned = ours.rnnt_loss_pruned(torch.add(*ours.do_rnnt_pruning(am, lm, ranges)), symbols, ranges, 0)
    assert ranges.shape == (1, 2, width)
    assert pruned == pytest.approx(full.item()) if width > count else full < pruned < torch.inf


def ranges_with_one_odd_clip(frames, score=0.0):
    am, lm, symbols = torch.zeros(3, 40, 4), torch.zeros(3, 31, 4), torch.ones(3, 30, dtype=torch.int64)
    am[1, :, 1] = score
    boundary = torch.tensor([[0, 0, 30, 40], [0, 0, 30, frames], [0, 0, 20, 35]])
    _, posteriors = ours.rnnt_loss_simple(lm, am, symbols, 0, boundary, return_grad=True)
    ranges = ours.get_rnnt_prune_ranges(*posteriors, boundary, 5)
    logits = torch.add(*ours.do_rnnt_pruning(am, lm, ranges))
    return ranges.shape[2], ours.rnnt_loss_pruned(logits, symbols, ranges, 0, boundary, reduction="none")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("frames", "score"), [(0, 0), (2, -np.inf), (2, np.nan)])
def test_a_clip_without_a_path_widens_no_bands(frames, score):
    width, costs = ranges_with_one_odd_clip(frames, score)
    assert width == 5
    assert costs.isfinite().tolist() == [True, False, True]


@pytest.mark.filterwarnings("error")
def test_a_clip_that_needs_far_wider_bands_is_named():
    assert ranges_with_one_odd_clip(5)[0] == 7
    with pytest.warns(
        UserWarning, match="utterance 1 .* 16 cells, where s_range is 5.* leave such clips out"
    ):
        width, costs = ranges_with_one_odd_clip(2)
    assert width == 16
    assert costs.isfinite().all()


@pytest.mark.parametrize("gap", [200.0, 5000.0])
def test_rows_that_peak_far_apart(gap):
    am, lm, symbols = np.zeros((1, 3, 4), "f"), np.zeros((1, 2, 4), "f"), [[1]]
    am[..., 2] = lm[..., 3] = gap
    leaves = tensor(lm), tensor(am)
    loss = ours.rnnt_loss_smoothed(*leaves, tensor(symbols), 0)
    assert all(x.isfinite().all() for x in (loss, *torch.autograd.grad(loss, leaves)))
    value, gradient = jax.value_and_grad(lambda x: librnnt.jax.simple_rnnt_loss(x, lm, symbols, [3], [1])[0])(
        am
    )
    assert np.isfinite([value, *gradient.ravel()]).all()
    exact = librnnt.rnnt_loss(am[:, :, None] + lm[:, None], symbols, [3], [1])
    assert value == pytest.approx(exact.costs[0])
    assert_allclose(gradient, exact.gradients.sum(2), atol=2e-3)
    if gap < 600:
        assert ours.rnnt_loss_simple(*leaves, tensor(symbols), 0).item() == pytest.approx(exact.costs[0])


@pytest.mark.parametrize("junk", [np.nan, np.inf, -np.inf])
def test_the_smoothed_loss_ignores_junk_in_padding(junk):
    def results(padding):
        am, lm = K2["am"].astype("f"), K2["lm"].astype("f")
        for b, (frames, count) in enumerate(zip(*K2_LENGTHS, strict=True)):
            am[b, frames:] = lm[b, count + 1 :] = padding
        leaves = tensor(lm), tensor(am)
        loss = ours.rnnt_loss_smoothed(*leaves, tensor(K2["symbols"]), 0, boundary=tensor(K2["boundary"]))
        of_lm, of_am = torch.autograd.grad(loss, leaves)
        value, gradients = jax.value_and_grad(
            lambda *x: librnnt.jax.simple_rnnt_loss(*x, K2["symbols"], *K2_LENGTHS, am_only_scale=0.1).sum(),
            (0, 1),
        )(am, lm)
        # As in k2, finite padding of lm has a part in the prior, and so a gradient.
        is_row = np.arange(lm.shape[1]) <= K2_LENGTHS[1][:, None]
        return loss.detach(), of_am, of_lm[is_row], value, gradients[0], gradients[1][is_row]

    for found, expected in zip(results(junk), results(0), strict=True):
        assert_allclose(found, expected, equal_nan=False)


def test_junk_in_one_utterance_stays_out_of_the_others_smoothed_loss():
    def total(am, lm):
        return librnnt.jax.simple_rnnt_loss(am, lm, K2["symbols"], *K2_LENGTHS, am_only_scale=0.1).sum()

    step = jax.jit(jax.grad(total, (0, 1)))
    for junk, side, row in itertools.product((np.nan, np.inf), (0, 1), (0, -1)):
        rows = [K2["am"].astype("f"), K2["lm"].astype("f")]
        rows[side][1, row, 2] = junk
        am, lm = map(tensor, rows)
        boundary = tensor(K2["boundary"])
        costs = ours.rnnt_loss_smoothed(lm, am, tensor(K2["symbols"]), 0, boundary=boundary, reduction="none")
        is_padding = row == -1
        assert costs.isfinite().tolist() == [True, is_padding, True]
        for gradient in *torch.autograd.grad(costs.sum(), (am, lm)), *step(*rows):
            assert np.isfinite(np.asarray(gradient)).all((1, 2)).tolist() == [True, is_padding, True]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("use_hat_loss", [False, True])
def test_the_pruned_step_in_half_types_only_rounds_its_gradients(dtype, use_hat_loss):
    symbols, boundary = tensor(K2["symbols"]), tensor(K2["boundary"])

    def results(wide, autocast=False):
        am, lm, logits = (tensor(K2[name], dtype=dtype).to(wide) for name in ("am", "lm", "pruned_logits"))
        with torch.autocast("cpu", dtype, autocast):
            simple, posteriors = ours.rnnt_loss_smoothed(
                lm, am, symbols, 0, boundary=boundary, return_grad=True
            )
            ranges = ours.get_rnnt_prune_ranges(*posteriors, boundary, 3)
            loss = simple + ours.rnnt_loss_pruned(
                logits, symbols, ranges, 0, boundary, use_hat_loss=use_hat_loss
            )
            return loss, ranges, *(x.to(dtype) for x in torch.autograd.grad(loss, (am, lm, logits)))

    for autocast in False, True:
        torch.testing.assert_close(results(dtype, autocast), results(torch.float32))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_simple_loss_keeps_its_precision_under_autocast(dtype):
    am, lm = tensor([[[0.0, -16, -16]] * 4]), tensor([[[-16.0, 0, -16]] * 2])
    expected = ours.rnnt_loss_simple(lm, am, tensor([[1]]), 0)
    with torch.autocast("cpu", dtype):
        assert ours.rnnt_loss_simple(lm, am, tensor([[1]]), 0) == expected


def test_a_bad_label_that_was_traced_spoils_only_its_utterance():
    def total(am, lm, symbols):
        costs = librnnt.jax.simple_rnnt_loss(am, lm, symbols, *K2_LENGTHS, am_only_scale=0.1)
        return costs.sum(), costs

    symbols = K2["symbols"].copy()
    symbols[1, 0] = 0
    gradient, costs = jax.jit(jax.grad(total, 1, has_aux=True))(K2["am"], K2["lm"], symbols)
    assert np.isfinite(costs).tolist() == np.isfinite(gradient).all((1, 2)).tolist() == [True, False, True]


def test_the_pruned_step_compiles():
    am, lm, symbols, boundary = (tensor(K2[name]) for name in ("am", "lm", "symbols", "boundary"))

    def step(am, lm):
        simple, posteriors = ours.rnnt_loss_simple(lm, am, symbols, 0, boundary, return_grad=True)
        ranges = ours.get_rnnt_prune_ranges(*posteriors, boundary, 3)
        logits = torch.add(*ours.do_rnnt_pruning(am, lm, ranges))
        return simple + ours.rnnt_loss_pruned(logits, symbols, ranges, 0, boundary)

    torch.testing.assert_close(torch.compile(step, fullgraph=True, backend="aot_eager")(am, lm), step(am, lm))


def test_bad_input_is_named():
    am, lm, symbols, boundary, logits, ranges = (
        tensor(K2[name]) for name in ("am", "lm", "symbols", "boundary", "pruned_logits", "regular/ranges")
    )
    for call, text in (
        (lambda: ours.rnnt_loss_simple(lm, am, symbols + 7, 0, boundary), "utterance 0, position 0"),
        (lambda: ours.rnnt_loss_simple(lm[:, 1:], am, symbols, 0, boundary), "lm is"),
        (lambda: ours.rnnt_loss_simple(lm, am, symbols, 0, boundary + 1), "boundary must begin"),
        (lambda: ours.rnnt_loss_simple(lm, am, symbols, 0, boundary, "odd"), "'odd'; it must be one of"),
        (lambda: ours.rnnt_loss_pruned(logits, symbols, ranges + 9, 0, boundary), "frame 0 is 9.*ranges"),
        (lambda: ours.do_rnnt_pruning(am, lm, ranges + 9), "ranges must be in"),
        (
            lambda: ours.tdt_loss(logits, symbols, [1] * 3, [1] * 3, blank=0, durations=[0]),
            "a blank needs one",
        ),
        (
            lambda: ours.tdt_loss(logits, symbols, [1] * 3, [1] * 3, blank=0, durations=range(99)),
            "at most 16",
        ),
    ):
        with pytest.raises(ValueError, match=text):
            call()
