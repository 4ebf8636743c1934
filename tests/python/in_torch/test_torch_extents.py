"""Tensors that are larger than their lengths need: surplus is refused, and padded labels cost nothing."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import librnnt.torch as ours
from librnnt._native import op

LABELS, FRAMES, COUNTS = torch.tensor([[1, 2], [2, 0]]), torch.tensor([4, 3]), torch.tensor([2, 1])
ROWS = 4 * 3 + 3 * 2
TRANSDUCERS = [
    partial(ours.rnnt_loss, blank=0),
    partial(ours.tdt_loss, blank=3, durations=[0, 1]),
    partial(ours.multiblank_rnnt_loss, blank=5, big_blank_durations=[2]),
]


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


@pytest.mark.parametrize("rows", [ROWS - 1, ROWS + 1, 2 * 4 * 3])
@pytest.mark.parametrize("loss", TRANSDUCERS)
def test_packed_rows_must_match_the_lengths(device, loss, rows):
    with pytest.raises(ValueError, match=f"have {rows} rows, but the lengths make {ROWS}"):
        loss(torch.zeros(rows, 6, device=device), LABELS, FRAMES, COUNTS)


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
def test_surplus_rows_spoil_every_cost_when_the_lengths_are_on_a_gpu(device):
    given = (x.to(device) for x in (torch.zeros(ROWS + 1, 6), LABELS, FRAMES, COUNTS))
    assert ours.rnnt_loss(*given, blank=0, reduction="none").isnan().all()


def test_a_compiled_loss_refuses_surplus_rows():
    loss, rows = compiled(TRANSDUCERS[0]), torch.randn(ROWS, 6)
    assert_close(loss(rows, LABELS, FRAMES, COUNTS), TRANSDUCERS[0](rows, LABELS, FRAMES, COUNTS))
    with pytest.raises(ValueError, match=f"have {ROWS} rows, but the lengths make {ROWS - 5}"):
        loss(rows, LABELS, FRAMES - 1, COUNTS)


def test_a_compiled_loss_refuses_surplus_concatenated_targets():
    with pytest.raises(ValueError, match="holds 4 concatenated labels, but target_lengths makes 3"):
        compiled(ours.ctc_loss)(torch.zeros(4, 2, 3).log_softmax(-1), LABELS.flatten(), FRAMES, COUNTS)


@pytest.fixture
def workspaces(monkeypatch):
    """The bytes that each pass has asked for."""
    sizes, run = [], op.Pass.run
    monkeypatch.setattr(
        op.Pass, "run", lambda self, *more: (sizes.append(self.workspace_bytes), run(self, *more))
    )
    return sizes


def test_ctc_takes_no_memory_for_the_padding_of_targets(workspaces):
    log_probs = torch.randn(500, 2, 9).log_softmax(-1).requires_grad_()
    given = log_probs, F.pad(LABELS, (0, 4000)), [500, 400], COUNTS
    assert_close(ours.ctc_loss(*given), F.ctc_loss(*given[:2], torch.tensor(given[2]), COUNTS))
    assert max(workspaces) < 1e6


@pytest.mark.parametrize("wrap", [lambda loss: loss, compiled], ids=["eager", "compiled"])
def test_ctc_without_gradients_keeps_no_lattice(workspaces, wrap):
    log_probs = torch.randn(3000, 1, 9).log_softmax(-1).requires_grad_()
    given = log_probs, torch.arange(1000)[None] % 8 + 1, torch.tensor([3000]), torch.tensor([1000])
    with torch.no_grad():
        assert_close(wrap(ours.ctc_loss)(*given), F.ctc_loss(*given), rtol=1e-4, atol=0)
    assert max(workspaces) < 1e6
