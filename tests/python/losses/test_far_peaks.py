"""The simple and smoothed losses beside the dense ones, where the rows peak far apart."""

import jax
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn.functional import pad

import librnnt.jax
import librnnt.torch as ours
from librnnt.torch.pruned import _sum_joiner

LABELS, FRAMES, COUNTS = np.int64([[1, 2, 1], [3, 5, 0]]), np.int64([7, 5]), np.int64([3, 2])
BOUNDARY = torch.tensor(np.stack([0 * COUNTS, 0 * FRAMES, COUNTS, FRAMES], 1))
SMOOTHING = 0.25, 0.125


def allow_64_bits(*arguments):
    """Imported late, so that the tests of PyTorch still run where there is no JAX."""
    return pytest.importorskip("librnnt.jax._versions").allow_64_bits(*arguments)


def spreads():
    random = np.random.default_rng(0)
    am, lm = random.standard_normal((2, 7, 6)), random.standard_normal((2, 4, 6))
    for scale in (1, 30, 300, 3000):
        yield f"scaled by {scale}", am * scale, lm * scale
    for gap in (70, 800, 1e5):
        drift = gap * random.standard_normal(6)
        yield f"drift of {gap}", am + drift, lm - drift
        peaks = (gap * np.eye(6)[random.integers(6, size=rows.shape[:2])] for rows in (am, lm))
        yield f"peaks of {gap}", am + next(peaks), lm + next(peaks)
        ahead = gap * (np.arange(4)[:, None] * np.eye(6)[0]), gap * np.arange(7)[:, None] / 2 * np.eye(6)[0]
        yield f"the blank {gap} a label ahead", am - ahead[1], lm + ahead[0]
    yield "one far frame", am + 5000 * (np.arange(7) == 3)[:, None] * np.eye(6)[1], lm + 5000 * np.eye(6)[2]
    for mask in (-1e30, -np.inf):
        masked = np.where(np.arange(6) == 4, mask, lm + 2000 * np.eye(6)[2])
        yield f"a class masked by {mask}", am + 2000 * np.eye(6)[0], masked


SPREADS = [(name, np.float32(am), np.float32(lm)) for name, am, lm in spreads()]


def dense(am, lm, lm_scale=0, am_scale=0):
    """Costs, posteriors and both gradients, from every cell's log-softmax in float64."""
    am, lm = (torch.tensor(np.float64(rows), requires_grad=True) for rows in (am, lm))
    scores = (1 - lm_scale - am_scale) * (am[:, :, None] + lm[:, None]).log_softmax(-1)
    if lm_scale:
        prior = lm.log_softmax(-1).clamp(min=-1e100).logsumexp((0, 1))
        scores = scores + lm_scale * lm.log_softmax(-1)[:, None]
        scores = scores + am_scale * (am + prior).log_softmax(-1)[:, :, None]
    classes = torch.stack([torch.zeros(2, 4).long(), pad(torch.tensor(LABELS), (0, 1))], -1)
    found = ours.rnnt_lattice(scores.gather(3, classes[:, None].expand(-1, 7, -1, -1)), FRAMES, COUNTS)
    gradients = torch.autograd.grad(found.costs.sum(), (am, lm))
    return found.costs.detach(), found.posteriors[..., 0], *gradients


def assert_equals_dense(results, dtype, *smoothing):
    for name, am, lm in SPREADS:
        found, expected = results(am.astype(dtype), lm.astype(dtype)), dense(am, lm, *smoothing)
        # Arcs are rounded to the type, and in smoothing so is each row's own log-softmax.
        largest = max(expected[0].max().item(), np.abs(am).max() if smoothing else 0, 50)
        tolerance = 4 * np.finfo(dtype).eps * largest
        for array, wanted in zip(found, expected, strict=True):
            assert_allclose(array, wanted, rtol=0, atol=tolerance, equal_nan=False, err_msg=name)


def torch_results(loss, device, *smoothing):
    def results(am, lm):
        am, lm = (torch.tensor(rows, device=device, requires_grad=True) for rows in (am, lm))
        labels = torch.tensor(LABELS, device=device)
        costs, (_, of_blanks) = loss(
            lm, am, labels, 0, *smoothing, boundary=BOUNDARY.to(device), reduction="none", return_grad=True
        )
        return [x.detach().cpu() for x in (costs, of_blanks.mT, *torch.autograd.grad(costs.sum(), (am, lm)))]

    return results


@pytest.fixture(params=["as it is", "as on a GPU", "as in a CUDA graph"])
def way(request, monkeypatch):
    if request.param != "as it is":
        monkeypatch.setattr(_sum_joiner, "_may_use_float32", lambda rows: False)
    if request.param == "as in a CUDA graph":
        monkeypatch.setattr(_sum_joiner, "_can_choose", lambda rows: False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_torch(device, way, dtype):
    assert_equals_dense(torch_results(ours.rnnt_loss_simple, device), dtype)
    assert_equals_dense(torch_results(ours.rnnt_loss_smoothed, device, *SMOOTHING), dtype, *SMOOTHING)


def nearly_certain(offset):
    """Rows whose one likely path errs by about 1e-7 a step. `offset` moves their peaks apart."""
    random = np.random.default_rng(1)
    am, lm = random.standard_normal((2, 7, 6)), random.standard_normal((2, 4, 6))
    am[..., 0] += 16
    am[..., 1:] -= 32
    for b, u in np.argwhere(np.arange(3) < COUNTS[:, None]):
        am[b, 2 * u + 1, LABELS[b, u]] += 32
        lm[b, u, LABELS[b, u]] += 32
    # Two classes that each row rules out for the other, so that no shift between am and lm closes the gap.
    am, lm = (np.pad(rows, ((0, 0), (0, 0), (0, 2))) for rows in (am, lm))
    am[..., 6], am[..., 7], lm[..., 6], lm[..., 7] = offset, -2 * offset - 50, -2 * offset - 50, offset
    return np.float32(am), np.float32(lm)


def assert_keeps_its_digits(gradients_of):
    for offset in 0, 100, 2000:
        am, lm = nearly_certain(offset)
        costs, _, *expected = dense(am, lm)
        assert costs.max() < 1e-4
        for found, wanted in zip(gradients_of(am, lm), expected, strict=True):
            assert np.linalg.norm(np.asarray(found) - wanted.numpy()) < 1e-3 * wanted.norm(), offset


def test_torch_on_a_nearly_certain_model(device, way):
    assert_keeps_its_digits(lambda *rows: torch_results(ours.rnnt_loss_simple, device)(*rows)[2:])


def test_jax_on_a_nearly_certain_model():
    def total(am, lm):
        return librnnt.jax.simple_rnnt_loss(am, lm, LABELS, FRAMES, COUNTS).sum()

    assert_keeps_its_digits(jax.jit(jax.grad(total, (0, 1))))


def test_smoothing_and_hat_on_a_nearly_certain_model():
    noise = torch.randn(3, 1, 4, 6, generator=torch.Generator().manual_seed(0))
    am, lm = noise[0], noise[1, :, :1] + 16 * torch.eye(6)[0]
    no_labels = torch.zeros(1, 0, dtype=torch.int64)
    logits = noise[2, :, :2] + 16 * torch.tensor([[-1, 0, 1, 0, 0, 0], [1, 0, 0, 0, 0, 0]])

    def gradients(dtype):
        leaves = [x.to(dtype, copy=True).requires_grad_() for x in (am, lm, logits[:, None])]
        smoothed = ours.rnnt_loss_smoothed(leaves[1], leaves[0], no_labels, 0)
        hat = ours.rnnt_loss_pruned(leaves[2], [[2]], torch.tensor([[[0, 1]]]), 0, use_hat_loss=True)
        return torch.autograd.grad(smoothed + hat, leaves)

    def total(am, lm):
        scales = {"lm_only_scale": 0.1, "am_only_scale": 0.1}
        return librnnt.jax.simple_rnnt_loss(am, lm, no_labels.numpy(), [4], [0], **scales).sum()

    expected = gradients(torch.float64)
    in_jax = jax.jit(jax.grad(total, (0, 1)))(am.numpy(), lm.numpy())
    for found, wanted in zip([*gradients(torch.float32), *in_jax], [*expected, *expected[:2]], strict=True):
        assert 0 < wanted.norm() < 1e-4
        assert np.linalg.norm(np.asarray(found) - wanted.numpy()) < 1e-3 * wanted.norm()


def test_torch_compiled(device):
    compiled = torch.compile(ours.rnnt_loss_simple, fullgraph=True, backend="aot_eager")
    assert_equals_dense(torch_results(compiled, device), "float32")


@pytest.mark.parametrize(("dtype", "smoothing"), [("float32", ()), ("float64", SMOOTHING)])
def test_jax(dtype, smoothing):
    scales = dict(zip(("lm_only_scale", "am_only_scale"), smoothing, strict=False))

    def total(am, lm):
        found = librnnt.jax.simple_rnnt_loss(am, lm, LABELS, FRAMES, COUNTS, return_posteriors=True, **scales)
        return found[0].sum(), (found[0], found[1][..., 0])

    step = jax.jit(jax.grad(total, (0, 1), has_aux=True))

    def results(am, lm):
        gradients, found = step(am, lm)
        return *found, *gradients

    if dtype == "float64":
        with allow_64_bits():
            assert_equals_dense(results, dtype, *smoothing)
    else:
        assert_equals_dense(results, dtype, *smoothing)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_opposite_peaks_leave_two_equal_classes(device, dtype):
    jax_loss = jax.jit(lambda am, lm: librnnt.jax.simple_rnnt_loss(am, lm, [[1]], [2], [1]))
    for gap in (60, 800, 6e4) if dtype == "float16" else (60, 800, 1e30):
        am, lm = np.float32([[[0, -gap]] * 2]), np.float32([[[-gap, 0]] * 2])
        tensors = [torch.tensor(rows, device=device).to(getattr(torch, dtype)) for rows in (lm, am)]
        labels = torch.tensor([[1]], device=device)
        assert ours.rnnt_loss_simple(*tensors, labels, 0).item() == pytest.approx(1.386294)
        assert jax_loss(*(jax.numpy.asarray(rows, dtype) for rows in (am, lm))) == pytest.approx([1.386294])


def test_a_cell_with_every_class_masked_has_no_arcs(device):
    am, lm = np.float32([[[0, 0], [0, -np.inf]]]), np.float32([[[-np.inf, 0], [0, 0]]])
    expected = librnnt.rnnt_loss(am[:, :, None] + lm[:, None], [[1]], [2], [1])
    leaves = [torch.tensor(rows, device=device, requires_grad=True) for rows in (lm, am)]
    cost = ours.rnnt_loss_simple(*leaves, torch.tensor([[1]]), 0)
    step = jax.jit(jax.value_and_grad(lambda x: librnnt.jax.simple_rnnt_loss(x, lm, [[1]], [2], [1])[0]))
    for value, gradient in (cost.item(), torch.autograd.grad(cost, leaves)[1].cpu()), step(am):
        assert value == pytest.approx(np.log(2))
        assert_allclose(gradient, expected.gradients.sum(2), atol=1e-6, equal_nan=False)


def test_a_far_blank_needs_no_slower_way(monkeypatch):
    monkeypatch.delattr(_sum_joiner, "_logits_by_span")
    for _, am, lm in (case for case in SPREADS if case[0].startswith("the blank")):
        assert torch_results(ours.rnnt_loss_simple, "cpu")(am, lm)[0].isfinite().all()


@pytest.mark.parametrize("far_frames", [slice(0), slice(2), slice(-2, None)])
def test_a_long_utterance_wherever_it_is_far(far_frames):
    noise = torch.randn(1, 203, 6, generator=torch.Generator().manual_seed(0))
    am, lm, labels = noise[:, :200], noise[:, 200:] + 90 * torch.eye(6)[2], torch.tensor([[2, 3]])
    am[:, far_frames] += 90 * (torch.eye(6)[1] - torch.eye(6)[2])
    leaves = am.requires_grad_(), lm.requires_grad_()
    found = ours.rnnt_loss_simple(lm, am, labels, 0)
    expected = ours.rnnt_loss(am.double()[:, :, None] + lm[:, None], labels, [200], [2], 0).float()
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, leaves) for x in (found, expected)), atol=1e-4, rtol=1e-4
    )


def test_an_infinite_blank_is_not_finite():
    am, lm = np.float32([[[np.inf, 0], [0, 0]]]), np.zeros((1, 2, 2), np.float32)
    assert ours.rnnt_loss_simple(torch.tensor(lm), torch.tensor(am), [[1]], 0).isnan()
    assert np.isnan(librnnt.jax.simple_rnnt_loss(am, lm, [[1]], [2], [1]))


def test_the_torch_operator_under_torch_func():
    am, lm = (torch.tensor(np.stack([case[i] for case in SPREADS[:4]])) for i in (1, 2))
    labels = torch.tensor(LABELS)

    def total(am, lm):
        return sum(arcs.sum() for arcs in _sum_joiner.joint_arcs(am, lm, labels, 0))

    found = torch.func.vmap(torch.func.grad(total, (0, 1)))(am, lm)
    for i in range(4):
        leaves = am[i].requires_grad_(), lm[i].requires_grad_()
        torch.testing.assert_close([x[i] for x in found], list(torch.autograd.grad(total(*leaves), leaves)))
    torch.library.opcheck(torch.ops.librnnt._sum_joiner, (*leaves, labels, 0))
