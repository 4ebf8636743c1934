"""The operations on tensors at their usual size and at ten times that: time, and peak memory."""

from collections.abc import Callable
from typing import Any

import torch
from joint import plant_alignment
from race import Run, race_tenfold
from steps import transcripts
from torch import Tensor

import librnnt
import librnnt.torch as ours

TDT: dict[str, Any] = {"blank": 0, "durations": range(5)}


def batch(size: int, frames: int, count: int, classes: int, factor: int) -> tuple[int, int, int, Any]:
    """Frames and labels grow alike, so that the lattice has `factor` times the cells."""
    frames, count = round(frames * factor**0.5), round(count * factor**0.5)
    return size, frames, count + 1, transcripts([(frames, count)] * size, classes, "cpu")


def step(loss: Callable[..., Tensor], *shapes: tuple[int, ...]) -> Run:
    leaves = [torch.randn(shape, requires_grad=True) for shape in shapes]
    return lambda: torch.autograd.grad(loss(*leaves), leaves)


def transducer(loss: Callable[..., Tensor], **options: Any) -> Callable[[int], Run]:
    def make(factor: int) -> Run:
        *cells, given = batch(1, 1500, 300, 40, factor)
        return step(lambda x: loss(x, *given, blank=-1, **options), (*cells, 50))

    return make


def lattice(factor: int) -> Run:
    *cells, given = batch(1, 1500, 300, 2, factor)
    return step(lambda x: ours.rnnt_lattice(x, *given[1:]).costs.sum(), (*cells, 2))


def ctc(factor: int) -> Run:
    size, frames, _, given = batch(4, 3000, 800, 32, factor)
    return step(lambda x: ours.ctc_loss(x, *given, fused_log_softmax=True), (frames, size, 32))


def joint(factor: int) -> Run:
    size, frames, rows, given = batch(4, 350, 80, 500, factor)
    return step(
        lambda encoder, predictor, weight: ours.joint_rnnt_loss(
            encoder, predictor, weight / 23, None, *given, every_row=True
        ),
        *((size, frames, 512), (size, rows, 512), (500, 512)),
    )


def peaked_tdt_joiner(factor: int) -> tuple[list[Tensor], Any]:
    """The encoder, predictor and weight of a model that is as sure as a trained one, and its transcripts."""
    classes = 2048  # The bound needs four times as many as an utterance has distinct labels.
    size, frames, rows, given = batch(2, 350, 80, classes, factor)
    encoder, predictor = torch.randn(size, frames, 512), torch.randn(size, rows, 512)
    weight = torch.randn(classes + len(TDT["durations"]), 512) / 23
    plant_alignment(encoder, predictor, weight, *given[1:])
    return [encoder, predictor, weight], given


def joint_tdt(factor: int) -> Run:
    inputs, given = peaked_tdt_joiner(factor)
    encoder, predictor, weight = (x.requires_grad_() for x in inputs)
    return lambda: torch.autograd.grad(
        ours.joint_tdt_loss(encoder, predictor, weight, None, *given, **TDT), inputs
    )


def joint_align(factor: int) -> Run:
    (encoder, predictor, weight), given = peaked_tdt_joiner(factor)
    return lambda: librnnt.joint_rnnt_align(encoder, predictor, weight, None, *given, **TDT)


def pruned(factor: int) -> Run:
    size, frames, rows, (labels, _, _) = batch(8, 350, 80, 500, factor)

    def three_calls(am: Tensor, lm: Tensor, logits: Tensor) -> Tensor:
        simple, posteriors = ours.rnnt_loss_smoothed(lm, am, labels, 0, 0.25, 0.0, return_grad=True)
        ranges = ours.get_rnnt_prune_ranges(posteriors[0], posteriors[1], None, 5)
        return torch.add(ours.rnnt_loss_pruned(logits, labels, ranges, 0), simple)

    return step(three_calls, (size, frames, 500), (size, rows, 500), (size, frames, 5, 500))


def ctc_align(factor: int) -> Run:
    size, frames, _, given = batch(1, 30000, 8000, 32, factor)
    logits = torch.randn(size, frames, 32)
    return lambda: librnnt.ctc_align(logits, *given, normalize=True)


def transducer_align(**options: Any) -> Callable[[int], Run]:
    def make(factor: int) -> Run:
        *cells, given = batch(1, 1500, 300, 40, factor)
        logits = torch.randn(*cells, 50)
        return lambda: librnnt.rnnt_align(logits, *given, **options)

    return make


def search(function: Callable[..., Any]) -> Callable[[int], Run]:
    def make(factor: int) -> Run:
        logits = 5 * torch.randn(1, 3000 * factor, 500)
        return lambda: function(logits, [3000 * factor], normalize=True)

    return make


def features(factor: int) -> Run:
    transform = librnnt.FeatureTransform(40).splice(range(-5, 6)).length_norm().add_shift([1] * 440)
    return step(lambda x: ours.FeatureTransform(transform)(x).sum(), (36000 * factor, 40))


OPERATIONS = {
    "rnnt": transducer(ours.rnnt_loss),
    "tdt": transducer(ours.tdt_loss, durations=range(5)),
    "multiblank": transducer(ours.multiblank_rnnt_loss, big_blank_durations=[2, 4, 8]),
    "rnnt_align": transducer_align(),
    "tdt_align": transducer_align(**TDT),
    "greedy": search(librnnt.ctc_greedy_search),
    "beam": search(librnnt.ctc_beam_search),
    **{
        make.__name__: make
        for make in (lattice, ctc, joint, joint_tdt, joint_align, pruned, ctc_align, features)
    },
}
WORKLOADS = {f"x10-{name}": (race_tenfold, make) for name, make in OPERATIONS.items()}
