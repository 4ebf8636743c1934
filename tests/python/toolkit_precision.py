"""Compares the accuracy of a toolkit's gradient before and after the switch, in each precision."""

import itertools

import pytest
import torch
from definitions import transducer_costs

CLASSES, BLANK_FIRST, BLANK_LAST = 8, 0, 7
LABELS, FRAMES, COUNTS = torch.tensor([[1, 2], [3, 4]]), torch.tensor([5, 5]), torch.tensor([2, 2])
PATH = torch.tensor([[-1, 1, -1, 2, -1], [-1, 3, -1, 4, -1]])  # -1 is the blank
MARGINS = 0, 6, 12, 18  # from flat to nearly certain
EACH_PRECISION = pytest.mark.parametrize(
    ("dtype", "autocast"),
    [(torch.float32, False), *itertools.product([torch.float16, torch.bfloat16], [False, True])],
    ids=str,
)


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(shape[1]))


def ctc_logits(margin, blank):
    """(B, T, V)"""
    return [noise(2, 5, CLASSES) + margin * torch.eye(CLASSES)[PATH.where(PATH >= 0, blank)]]


def joiner_inputs(margin, blank):
    """An encoder's and a predictor's outputs. Their sum is a lattice's logits, in which PATH stands out."""
    of_frames = torch.eye(CLASSES)[PATH] * (PATH >= 0)[..., None]
    of_states = torch.nn.functional.pad(torch.eye(CLASSES)[LABELS], (0, 0, 0, 1))
    encoder = 2 * of_frames + 3 * torch.eye(CLASSES)[blank]
    return [noise(2, 5, CLASSES) + margin * encoder, noise(2, 3, CLASSES) + 2 * margin * of_states]


def lattice_logits(margin, blank):
    encoder, predictor = joiner_inputs(margin, blank)
    return [encoder[:, :, None] + predictor[:, None]]


def exact_ctc(logits, blank):
    log_probs = logits.log_softmax(-1).transpose(0, 1)
    return torch.nn.functional.ctc_loss(log_probs, LABELS, FRAMES, COUNTS, blank, "sum")


def exact_transducer(*scores, blank):
    """Of the logits, or of a joiner's inputs."""
    logits = scores[0] if len(scores) == 1 else scores[0][:, :, None] + scores[1][:, None]
    return transducer_costs(logits.log_softmax(-1), LABELS, FRAMES, COUNTS, blank).sum()


def passing_through(layer):
    """Makes an output layer the identity."""
    torch.nn.init.eye_(layer.weight)
    torch.nn.init.zeros_(layer.bias)
    return layer


def gradient(loss_of, inputs, scale=1.0, autocast=False):
    leaves = [x.clone().requires_grad_() for x in inputs]
    with torch.autocast("cpu", inputs[0].dtype if autocast else None, enabled=autocast):
        loss = loss_of(*leaves)
    return torch.cat([x.flatten() for x in torch.autograd.grad(scale * loss.sum(), leaves)]).double() / scale


def assert_as_accurate(ours, theirs, exact, inputs_of, blank, dtype, autocast):
    """Each loss is the sum of the costs. Ours is at most three times as far off, beyond rounding."""
    for margin, scale in itertools.product(MARGINS, [1.0, 1024.0]):
        inputs = [x.to(dtype) for x in inputs_of(margin, blank)]
        truth = gradient(lambda *scores: exact(*scores, blank=blank), [x.double() for x in inputs])
        our_error, their_error = [
            (gradient(loss_of, inputs, scale, autocast) - truth).norm() for loss_of in (ours, theirs)
        ]
        rounding = ((scale * truth).to(dtype).double() / scale - truth).norm()
        assert their_error.isfinite()
        assert our_error <= 3 * their_error + rounding, f"at a margin of {margin} and a scale of {scale}"
