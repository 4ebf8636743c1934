"""PyTorch modules and state dicts that 1.0 saved still load and run."""

import pickle

import pytest
import torch
from conftest import ROOT
from torch.testing import assert_close

import librnnt
import librnnt.torch as ours

# As in make.py beside the pickles, except for values that the state dict must bring.
REMADE = {
    "RNNTLoss": lambda: ours.RNNTLoss(),
    "RNNTLoss with options": lambda: ours.RNNTLoss(
        0, 0.5, "none", False, lattice="modified", delay_penalty=0.1, kernels="baseline"
    ),
    "CTCLoss": lambda: ours.CTCLoss(fused_log_softmax=True, clamp=0.5),
    "TDTLoss": lambda: ours.TDTLoss(3, [0, 1], 0.05, fused_log_softmax=False, fastemit_lambda=0.1),
    "TDTLoss with omega": lambda: ours.TDTLoss(3, [0, 1], omega=1.0, zero_infinity=True),
    "JointRNNTLoss": lambda: ours.JointRNNTLoss(
        4, 6, activation="relu", dropout=0.25, seed=7, delay_penalty=0.1
    ),
    "FeatureTransform": lambda: ours.FeatureTransform(
        librnnt.FeatureTransform(4).splice([-1, 0]).add_shift([0.0] * 8)
    ),
}


def saved(name):
    return torch.load(ROOT / "tests" / "data" / "modules-1.0" / "modules.pt", weights_only=False)[name]


@pytest.mark.parametrize("name", REMADE)
def test_a_pickled_module_runs(name):
    module, _, (scores, *others), expected = saved(name)
    result = module(scores.requires_grad_(), *others)
    assert_close(result, expected)
    result.sum().backward()
    assert scores.grad.isfinite().all() and scores.grad.any()


def test_a_pickled_joiner_takes_the_newer_options():
    module, _, arguments, expected = saved("JointRNNTLoss")
    loss, full_rows = module(*arguments, every_row=True, return_full_rows=True)
    assert_close(loss, expected)
    assert full_rows.tolist() == [5 * 3, 4 * 2]


@pytest.mark.parametrize("name", REMADE)
def test_a_new_module_takes_the_state_dict_and_pickles(name):
    old, state, arguments, expected = saved(name)
    module = REMADE[name]()
    module.load_state_dict(state)
    assert_close(pickle.loads(pickle.dumps(module))(*arguments), expected)
    assert getattr(module, "options", None) == getattr(old, "options", None)
