"""The graphs, accelerated models and functions that 1.1 saved from PyTorch give its results and gradients."""

import pickle

import pytest
import stand_in_toolkits
import torch
from conftest import ROOT
from torch.testing import assert_close

import librnnt.torch as ours

STORED = ROOT / "tests" / "data" / "1.1" / "torch"

pytestmark = [
    pytest.mark.filterwarnings("error:librnnt"),
    pytest.mark.filterwarnings("ignore:.*torch.jit.*(deprecated|not supported)"),
]


def assert_gives_its_results(call, name, results="results.pt"):
    (first, *others), *expected = torch.load(STORED / results)[name]
    value = call(first.requires_grad_(), *others)
    assert_close([value, *torch.autograd.grad(value.sum(), first)], expected, rtol=1e-5, atol=2e-5)


def assert_gives_its_results_given_surplus_rows(monkeypatch, *arguments):
    """One call in these graphs gives padded logits as packed ones. Its refusal would hide the rest."""
    with pytest.raises((ValueError, RuntimeError), match="packed logits have 96 rows"):
        assert_gives_its_results(*arguments)
    monkeypatch.setattr("librnnt.torch._transducer.checked_sizes", lambda sizes, total, complaint: sizes)
    assert_gives_its_results(*arguments)


@pytest.mark.skipif(torch.__version__ < "2.16", reason="PyTorch 2.16 exported these, and this one is older")
@pytest.mark.parametrize("name", ["functions.pt2", "operators.pt2"])
def test_an_exported_graph(name):
    assert_gives_its_results(torch.export.load(STORED / name).module(), name)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.parametrize("name", ["traced.jit", "scripted.jit"])
def test_a_torchscript_file(monkeypatch, name):
    assert_gives_its_results_given_surplus_rows(
        monkeypatch, torch.jit.load(STORED / name), name, "torchscript_results.pt"
    )


def test_a_pickled_fx_graph(monkeypatch):
    assert_gives_its_results_given_surplus_rows(
        monkeypatch, torch.load(STORED / "graph.fx", weights_only=False), "graph.fx"
    )


@pytest.mark.parametrize("toolkit", stand_in_toolkits.MODELS)
def test_an_accelerated_model_runs_and_can_be_restored(toolkit):
    name = f"accelerated_{toolkit}.pt"
    with stand_in_toolkits.installed():
        model = torch.load(STORED / name, weights_only=False)
    assert_gives_its_results(model, name)
    with pytest.raises(stand_in_toolkits.NotSwitched):
        assert_gives_its_results(ours.restore(model), name)


@pytest.mark.parametrize("function", ["k2", "speechbrain_transducer", "warprnnt_pytorch"])
def test_a_pickled_function(function):
    name = f"function_{function}.pickle"
    assert_gives_its_results(pickle.loads((STORED / name).read_bytes()), name)


def test_speechbrains_pickled_ctc_loss():
    """Its rows are not normalised. SpeechBrain's gradient then has their exp, which 1.1's lacked."""
    name = "function_speechbrain_ctc.pickle"
    (rows, labels, frames, counts, blank), value, gradient = torch.load(STORED / "results.pt")[name]
    is_frame = torch.arange(rows.shape[1]) < (frames * rows.shape[1]).round()[:, None]
    shares = is_frame / (counts * labels.shape[1])[:, None] / len(rows)
    expected = value, gradient + rows.exp() * shares[..., None]
    loss = pickle.loads((STORED / name).read_bytes())(rows.requires_grad_(), labels, frames, counts, blank)
    assert_close((loss, *torch.autograd.grad(loss, rows)), expected)


def test_pickled_token_spans():
    spans = pickle.loads((STORED / "token_spans.pickle").read_bytes())
    assert spans == [ours.TokenSpan(1, 1, 3, 0.25), ours.TokenSpan(2, 4, 5, 0.5)]
