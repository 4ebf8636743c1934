"""Compares a toolkit's training step before and after it is switched."""

import contextlib
import random
from typing import NamedTuple
from unittest import mock

import torch

from librnnt.torch import accelerate

JOINER_WIDTH = 13  # No other axis of any model here has this size.
MOST_FRAMES = 32  # of any batch here, in all; each has more cells than that


class Step(NamedTuple):
    loss: torch.Tensor
    gradients: dict
    made_logits: bool


def step(model, loss_of):
    """Forward and backward. Whatever makes a lattice's logits saves its hidden layer for backward."""
    shapes = []

    def note(tensor):
        shapes.append(tensor.shape)
        return tensor

    torch.manual_seed(1)
    random.seed(1)
    model.zero_grad()
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        loss = loss_of(model)
    loss.sum().backward()
    gradients = {
        name: torch.zeros_like(weight) if weight.grad is None else weight.grad.clone()
        for name, weight in model.named_parameters()
    }
    made_logits = any(shape[-1:] == (JOINER_WIDTH,) and shape[:-1].numel() > MOST_FRAMES for shape in shapes)
    return Step(loss.detach(), gradients, made_logits)


def assert_same(ours, theirs):
    largest = max(float(gradient.abs().max()) for gradient in theirs.gradients.values())
    assert theirs.loss.isfinite().all() and largest > 1e-3
    torch.testing.assert_close(ours.loss, theirs.loss, rtol=1e-5, atol=0)
    torch.testing.assert_close(ours.gradients, theirs.gradients, rtol=1e-4, atol=2e-5 * largest)


@contextlib.contextmanager
def forbidding(*functions, ctc=True):
    """Fails if one of these, each given as (owner, name), is called, or PyTorch's CTC loss."""
    with contextlib.ExitStack() as stack:
        for owner, name in [*functions, *[(torch, "ctc_loss")] * ctc]:
            stack.enter_context(mock.patch.object(owner, name, side_effect=AssertionError(f"{name} ran")))
        yield


def assert_switches(model, loss_of, old_losses=(), *, fused, fuse=True):
    """`fused` is whether the logits must vanish, or None for a model that has no joiner."""
    before = step(model, loss_of)
    accelerate(model, fuse=fuse)
    with forbidding(*old_losses):
        after = step(model, loss_of)
    assert_same(after, before)
    assert (before.made_logits, after.made_logits) == (fused is not None, fused is False)
    return before


class _OnGpu(torch.Tensor):
    is_cuda = True


@contextlib.contextmanager
def simulated_gpu(loss_class, gpu_rnnt):
    """Lets a Numba loss of NeMo, or ESPnet's copy of it, run its CUDA kernels in Numba's simulator."""
    from numba import cuda
    from numba.cuda.simulator.kernel import FakeCUDAKernel

    forward = loss_class.forward

    def on_gpu(self, acts, *given, **named):
        return forward(self, acts.as_subclass(_OnGpu), *given, **named).as_subclass(torch.Tensor)

    def log_softmax(self, acts, denominators):
        # The simulator lacks the warp shuffles of this one kernel.
        denominators[:] = -acts.view(-1, self.alphabet_size_).logsumexp(1).numpy()

    def as_array(tensor, **_):
        return tensor.detach().as_subclass(torch.Tensor).numpy()

    launch = FakeCUDAKernel.__call__

    def launch_on_arrays(kernel, *arguments):
        return launch(kernel, *[as_array(x) if torch.is_tensor(x) else x for x in arguments])

    stand_ins = {"select_device": mock.Mock(), "external_stream": mock.Mock(), "as_cuda_array": as_array}
    with (
        mock.patch.multiple(cuda, create=True, **stand_ins),
        mock.patch.object(FakeCUDAKernel, "__call__", launch_on_arrays),
        mock.patch.object(torch.cuda, "current_stream"),
        mock.patch.object(gpu_rnnt.GPURNNT, "log_softmax", log_softmax),
        mock.patch.object(gpu_rnnt.gpu_rnnt_kernel, "GPU_RNNT_THREAD_SIZE", 8),
        mock.patch.object(loss_class, "forward", on_gpu),
    ):
        yield
