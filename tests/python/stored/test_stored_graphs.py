"""The graphs, accelerated models and functions that a release saved from PyTorch give its results."""

import pickle

import pytest
import stand_in_toolkits
import torch
from conftest import ROOT
from torch.testing import assert_close

import librnnt.torch as ours

DATA = ROOT / "tests" / "data"

pytestmark = [
    pytest.mark.filterwarnings("error:librnnt"),
    pytest.mark.filterwarnings("ignore:.*torch.jit.*(deprecated|not supported)"),
]


@pytest.fixture(params=["1.1", "1.2"])
def stored(request):
    return DATA / request.param / "torch"


def assert_gives_its_results(call, path, results="results.pt"):
    (first, *others), *expected = torch.load(path.with_name(results))[path.name]
    value = call(first.requires_grad_(), *others)
    assert_close([value, *torch.autograd.grad(value.sum(), first)], expected, rtol=1e-5, atol=2e-5)


def assert_graph_gives_its_results(monkeypatch, call, path, *results):
    """One call in 1.1's graphs gives padded logits as packed ones. Its refusal would hide the rest."""
    if path.parents[1].name == "1.1":
        with pytest.raises((ValueError, RuntimeError), match="packed logits have 96 rows"):
            assert_gives_its_results(call, path, *results)
        monkeypatch.setattr("librnnt.torch._transducer.checked_sizes", lambda sizes, total, complaint: sizes)
    assert_gives_its_results(call, path, *results)


@pytest.mark.skipif(torch.__version__ < "2.16", reason="PyTorch 2.16 exported these, and this one is older")
@pytest.mark.parametrize("name", ["functions.pt2", "operators.pt2"])
def test_an_exported_graph(stored, name):
    assert_gives_its_results(torch.export.load(stored / name).module(), stored / name)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.parametrize("name", ["traced.jit", "scripted.jit"])
def test_a_torchscript_file(monkeypatch, stored, name):
    path = stored / name
    assert_graph_gives_its_results(monkeypatch, torch.jit.load(path), path, "torchscript_results.pt")


def test_a_pickled_fx_graph(monkeypatch, stored):
    path = stored / "graph.fx"
    assert_graph_gives_its_results(monkeypatch, torch.load(path, weights_only=False), path)


@pytest.mark.parametrize("toolkit", stand_in_toolkits.MODELS)
def test_an_accelerated_model_runs_and_can_be_restored(stored, toolkit):
    path = stored / f"accelerated_{toolkit}.pt"
    with stand_in_toolkits.installed():
        model = torch.load(path, weights_only=False)
    assert_gives_its_results(model, path)
    with pytest.raises(stand_in_toolkits.NotSwitched):
        assert_gives_its_results(ours.restore(model), path)


@pytest.mark.parametrize("function", ["k2", "speechbrain_transducer", "warprnnt_pytorch"])
def test_a_pickled_function(stored, function):
    path = stored / f"function_{function}.pickle"
    assert_gives_its_results(pickle.loads(path.read_bytes()), path)


def test_speechbrains_pickled_ctc_loss():
    path = DATA / "1.2" / "torch" / "function_speechbrain_ctc.pickle"
    assert_gives_its_results(pickle.loads(path.read_bytes()), path)


def test_speechbrains_pickled_ctc_loss_of_1_1():
    """Its rows are not normalised. SpeechBrain's gradient then has their exp, which 1.1's lacked."""
    stored, name = DATA / "1.1" / "torch", "function_speechbrain_ctc.pickle"
    (rows, labels, frames, counts, blank), value, gradient = torch.load(stored / "results.pt")[name]
    is_frame = torch.arange(rows.shape[1]) < (frames * rows.shape[1]).round()[:, None]
    shares = is_frame / (counts * labels.shape[1])[:, None] / len(rows)
    expected = value, gradient + rows.exp() * shares[..., None]
    loss = pickle.loads((stored / name).read_bytes())(rows.requires_grad_(), labels, frames, counts, blank)
    assert_close((loss, *torch.autograd.grad(loss, rows)), expected)


def test_pickled_token_spans(stored):
    spans = pickle.loads((stored / "token_spans.pickle").read_bytes())
    assert spans == [ours.TokenSpan(1, 1, 3, 0.25), ours.TokenSpan(2, 4, 5, 0.5)]
