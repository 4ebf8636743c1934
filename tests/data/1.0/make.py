"""Writes modules.pt beside itself. Run it with librnnt 1.0 on the path."""

from pathlib import Path

import torch

import librnnt
import librnnt.torch as ours

assert librnnt.__version__ == "1.0.0"
torch.manual_seed(0)
transcripts = torch.tensor([[1, 2], [2, 0]]), [5, 4], [2, 1]
logits = torch.randn(2, 5, 3, 6)
frames, states = torch.randn(2, 5, 4), torch.randn(2, 3, 4)
transform = librnnt.FeatureTransform(4).splice([-1, 0]).add_shift([0.5] * 8)

calls = {
    "RNNTLoss": (ours.RNNTLoss(), (logits, *transcripts)),
    "RNNTLoss with options": (
        ours.RNNTLoss(0, 0.5, "none", False, lattice="modified", delay_penalty=0.1, kernels="baseline"),
        (logits, *transcripts),
    ),
    "CTCLoss": (ours.CTCLoss(fused_log_softmax=True, clamp=0.5), (frames.transpose(0, 1), *transcripts)),
    "TDTLoss": (
        ours.TDTLoss(3, [0, 1], 0.05, fused_log_softmax=False, fastemit_lambda=0.1),
        (logits, *transcripts),
    ),
    "TDTLoss with omega": (ours.TDTLoss(3, [0, 1], omega=1.0, zero_infinity=True), (logits, *transcripts)),
    "JointRNNTLoss": (
        ours.JointRNNTLoss(4, 6, activation="relu", dropout=0.25, seed=7, delay_penalty=0.1),
        (frames, states, *transcripts),
    ),
    "FeatureTransform": (ours.FeatureTransform(transform), (frames, [5, 4])),
}
cases = {
    name: (module, module.state_dict(), arguments, module(*arguments).detach())
    for name, (module, arguments) in calls.items()
}
torch.save(cases, Path(__file__).with_name("modules.pt"))
