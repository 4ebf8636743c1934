"""The losses through PyTorch, forward and backward."""

from collections.abc import Callable, Sequence
from functools import partial

import card
import torch
from race import LIBRISPEECH, Run, Skip, optional, peak_host_mib, race, require_agreement, seconds_on_host
from steps import boundary_of, has_warp_transducer, race_steps, transcripts, warp_transducer

import librnnt.torch

Lengths = Sequence[tuple[int, int]]


def rnnt(name: str, device: str, lengths: Lengths, classes: int) -> None:
    # The logits, and up to three more such tensors in a peer's step.
    name, lengths = card.fit(name, device, lengths, bytes_per_cell=4 * 4 * classes)
    given = labels, frames, counts = transcripts(lengths, classes, device)
    logits = torch.randn(
        len(lengths), int(frames.max()), labels.shape[1] + 1, classes, device=device, requires_grad=True
    )
    losses = {"librnnt": lambda: librnnt.torch.rnnt_loss(logits, *given, 0, reduction="sum")}
    if has_warp_transducer(device):
        losses["warp-transducer"] = lambda: warp_transducer(logits, *given)
    # Its offsets are 32-bit.
    if (torchaudio := optional("torchaudio")) and logits.numel() < 2**31:
        losses["torchaudio"] = lambda: torchaudio.functional.rnnt_loss(logits, *given, 0, reduction="sum")
    if k2 := optional("fast_rnnt"):
        losses["k2"] = lambda: k2.rnnt_loss(
            logits, labels.long(), 0, boundary_of(frames, counts), reduction="sum"
        )
    race_steps(name, losses, [logits])


def after_torch(name: str, device: str, lengths: Lengths, classes: int) -> None:
    """Right after a threaded operation of PyTorch's, whose team is then still spinning."""
    given = labels, frames, _ = transcripts(lengths, classes, device)
    logits = torch.randn(len(lengths), int(frames.max()), labels.shape[1] + 1, classes, requires_grad=True)
    default = torch.get_num_threads()

    def step(threads: int) -> None:
        torch.set_num_threads(threads)
        torch.autograd.grad(librnnt.torch.rnnt_loss(logits, *given, 0, reduction="sum"), logits)
        torch.set_num_threads(default)

    def stopwatch(run: Run) -> float:
        logits.detach().sum()
        return seconds_on_host(run)

    contenders = {f"{default} threads": partial(step, default), "one thread": partial(step, 1)}
    race(name, contenders, stopwatch=stopwatch)


def nemo(name: str, device: str, lengths: Lengths, classes: int) -> None:
    """NeMo's default loss, before and after accelerate(). On a CPU it takes seconds for a small batch."""
    if not (theirs := optional("nemo.collections.asr.losses.rnnt")):
        raise Skip("it needs NeMo, as in `make bench-nemo`")
    labels, frames, counts = transcripts(lengths, classes, device)
    logits = torch.randn(
        len(lengths), int(frames.max()), labels.shape[1] + 1, classes, device=device, requires_grad=True
    )
    # NeMo's blank is the last class.
    given = {"log_probs": logits, "targets": labels - 1, "input_lengths": frames, "target_lengths": counts}
    plain = theirs.RNNTLoss(classes - 1)
    switched = librnnt.torch.accelerate(theirs.RNNTLoss(classes - 1), quiet=True)
    race_steps(name, {"librnnt": lambda: switched(**given), "NeMo": lambda: plain(**given)}, [logits])


def ctc(name: str, device: str, lengths: Lengths, classes: int) -> None:
    # PyTorch's two lattices have two float32 states a label.
    name, lengths = card.fit(name, device, lengths, bytes_per_cell=16, bytes_per_frame=4 * 4 * classes)
    given = labels, frames, counts = transcripts(lengths, classes, device)
    logits = torch.randn(int(frames.max()), len(lengths), classes, device=device, requires_grad=True)
    torch_loss = torch.nn.functional.ctc_loss
    wide = labels.long()
    losses = {
        "librnnt": lambda: librnnt.torch.ctc_loss(logits, *given, 0, "sum", fused_log_softmax=True),
        "librnnt after log_softmax": lambda: librnnt.torch.ctc_loss(logits.log_softmax(-1), *given, 0, "sum"),
        "torch": lambda: torch_loss(logits.log_softmax(-1), wide, frames, counts, 0, "sum"),
    }
    # cuDNN takes only concatenated int32 labels on the host, at most 255 of them, and equal lengths.
    if logits.is_cuda and labels.shape[1] < 256 and len(set(lengths)) == 1:
        on_host = labels.flatten().cpu(), frames.cpu(), counts.cpu()
        losses["torch, cuDNN"] = lambda: torch_loss(logits.log_softmax(-1), *on_host, 0, "sum")
    race_steps(name, losses, [logits])


def tiny_ctc(name: str, device: str, calls: int) -> None:
    """Mostly Python's time. A turn is many calls, so that the clock's own does not count."""
    labels, frames, counts = (tensor.long() for tensor in transcripts([(20, 3)], 10, device))
    log_probs = torch.randn(20, 1, 10, device=device).log_softmax(-1).requires_grad_()

    def steps(loss: Callable[..., torch.Tensor]) -> Callable[[], float]:
        def run() -> float:
            for _ in range(calls):
                value = loss(log_probs, labels, frames, counts)
                torch.autograd.grad(value, log_probs)
            return value.item()

        return run

    contenders = {"librnnt": steps(librnnt.torch.ctc_loss), "torch": steps(torch.nn.functional.ctc_loss)}
    require_agreement({name: run() for name, run in contenders.items()}, 1e-5)
    race(name, contenders, dict.fromkeys(contenders, f"{calls} calls"))


def align(name: str, device: str, frames: int, count: int) -> None:
    labels, _, _ = transcripts([(frames, count)], 32, device)
    log_probs = torch.randn(1, frames, 32, device=device).log_softmax(-1)
    contenders: dict[str, Callable[[], float]] = {
        "librnnt": lambda: librnnt.torch.forced_align(log_probs, labels)[1].sum().item()
    }
    if (torchaudio := optional("torchaudio")) and frames * count < 2**30:
        contenders["torchaudio"] = lambda: (
            torchaudio.functional.forced_align(log_probs, labels)[1].sum().item()
        )
    require_agreement({name: run() for name, run in contenders.items()}, 1e-4)
    race(name, contenders, {name: f"+{peak_host_mib(run):.0f} MiB" for name, run in contenders.items()})


WORKLOADS = {
    "libri": (rnnt, LIBRISPEECH[:8], 500),
    "wide": (rnnt, [(150, 20)] * 16, 5000),
    "long": (rnnt, [(1500, 300)], 50),
    "chars": (rnnt, [(150, 40)] * 16, 28),
    "chars-threads": (after_torch, [(150, 40)] * 16, 28),
    "nemo": (nemo, [(150, 40)] * 4, 1025),
    "ctc-libri": (ctc, LIBRISPEECH, 500),
    "ctc-chars": (ctc, [(150, 40)] * 64, 28),
    "ctc-wide": (ctc, [(150, 20)] * 64, 5000),
    "ctc-long": (ctc, [(3000, 800)] * 4, 32),
    "tiny-ctc": (tiny_ctc, 100),
    "align": (align, 30000, 8000),
    "align-hour": (align, 180000, 50000),
}

GPU_WORKLOADS = {
    "rnnt-500": (rnnt, LIBRISPEECH, 500),
    "rnnt-4096": (rnnt, LIBRISPEECH[:8], 4096),
    **{name: workload for name, workload in WORKLOADS.items() if name.startswith("ctc")},
}
