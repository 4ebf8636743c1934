"""PyTorch modules and state dicts that the releases saved still load and run."""

import pickle

import pytest
import torch
from conftest import ROOT
from torch.testing import assert_close

import librnnt
import librnnt.torch as ours
from librnnt.torch import warprnnt_pytorch

# As in the scripts that wrote the pickles, except for values that the state dict must bring.
REMADE_1_0 = {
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
REMADE_1_1 = {
    "RNNTLoss": lambda: ours.RNNTLoss(),
    "RNNTLoss with options": lambda: ours.RNNTLoss(
        0,
        0.5,
        "mean_volume",
        log_probs=True,
        label_windows=torch.tensor([[[0, 2], [1, 4]]] * 2),
        kernels="baseline",
    ),
    "CTCLoss": lambda: ours.CTCLoss(3, "mean_batch", True, log_probs=False, clamp=0.5),
    "TDTLoss": lambda: ours.TDTLoss(3, [0, 1], 0.05, log_probs=True, fastemit_lambda=0.1),
    "JointRNNTLoss": lambda: ours.JointRNNTLoss(
        4, 6, activation="gelu", dropout=0.25, seed=7, every_row=True
    ),
    "JointTDTLoss": lambda: ours.JointTDTLoss(4, 6, blank=3, durations=[0, 1], sigma=0.05, bias=False),
    "JointTDTLoss with omega": lambda: ours.JointTDTLoss(4, 6, blank=3, durations=[0, 1], omega=1.0),
    "JointMultiblankRNNTLoss": lambda: ours.JointMultiblankRNNTLoss(
        4, 6, blank=5, big_blank_durations=[2], sigma=0.05, reduction="none"
    ),
    "FeatureTransform": lambda: ours.FeatureTransform(
        librnnt.FeatureTransform(4)
        .splice([-1, 0])
        .copy_columns([0, 3, 5])
        .length_norm()
        .add_shift([0.0] * 3)
        .rescale([1.0] * 3, 0)
    ),
    "warprnnt_pytorch.RNNTLoss": lambda: warprnnt_pytorch.RNNTLoss(3, 0.25, "sum"),
}
REMADE = {"1.0": REMADE_1_0, "1.1": REMADE_1_1, "1.2": REMADE_1_1}
EACH_MODULE = pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release, names in REMADE.items() for name in names]
)


def saved(release, name):
    return torch.load(ROOT / "tests" / "data" / release / "modules.pt", weights_only=False)[name]


def options_of(module):
    options = getattr(module, "options", None)
    return options and {name: x.tolist() if torch.is_tensor(x) else x for name, x in options.items()}


@EACH_MODULE
def test_a_pickled_module_runs(release, name):
    module, _, (scores, *others), expected = saved(release, name)
    result = module(scores.requires_grad_(), *others)
    assert_close(result, expected)
    result.sum().backward()
    assert scores.grad.isfinite().all() and scores.grad.any()


def test_a_pickled_joiner_takes_the_newer_options():
    module, _, arguments, expected = saved("1.0", "JointRNNTLoss")
    loss, full_rows = module(*arguments, every_row=True, return_full_rows=True)
    assert_close(loss, expected)
    assert full_rows.tolist() == [5 * 3, 4 * 2]


@EACH_MODULE
def test_a_new_module_takes_the_state_dict_and_pickles(release, name):
    old, state, arguments, expected = saved(release, name)
    module = REMADE[release][name]()
    module.load_state_dict(state)
    assert_close(pickle.loads(pickle.dumps(module))(*arguments), expected)
    assert options_of(module) == options_of(old)
