"""What only a GPU does: launches, pinned memory, graphs and a second card."""

from unittest import mock

import pytest
import torch
from conftest import random_batch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import librnnt.torch as ours
from librnnt._native import op
from librnnt._native.table import OPERATORS
from librnnt.torch import _batches
from librnnt.torch._operator import call

on_gpu = pytest.mark.parametrize("device", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)


def ctc_batch(device, integers=torch.int64):
    logits, *transcripts = map(torch.from_numpy, random_batch(1, ctc=True))
    log_probs = logits.transpose(0, 1).log_softmax(-1).contiguous()
    return log_probs.to(device).requires_grad_(), *[x.to(device, integers) for x in transcripts]


def joiner_batch(device):
    generator = torch.Generator().manual_seed(2)
    arrays = [torch.randn(shape, generator=generator) for shape in ((3, 9, 8), (3, 5, 8), (6, 8), (6,))]
    transcripts = [torch.from_numpy(x).long().to(device) for x in random_batch(2)[1:]]
    return [x.to(device).requires_grad_() for x in arrays], transcripts


def joiner_step(arrays, transcripts):
    loss = ours.joint_rnnt_loss(*arrays, *transcripts)
    return loss.detach(), *torch.autograd.grad(loss, arrays)


def assert_as_on_the_cpu(found, expected):
    assert_close(found, expected, check_device=False, atol=1e-4, rtol=1e-4)


class Launches(TorchDispatchMode):
    """PyTorch's operations that compute on a GPU."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        if getattr(result, "is_cuda", False) and not function.is_view and "empty" not in str(function):
            self.names.append(str(function))
        return result


@on_gpu
@pytest.mark.parametrize(("reduction", "most"), [("none", 0), ("sum", 2), ("mean", 4)])
def test_pytorch_adds_few_launches_to_ctc(device, reduction, most, monkeypatch):
    log_probs, *transcripts = ctc_batch(device)
    upstream = torch.ones_like(ours.ctc_loss(log_probs, *transcripts, reduction=reduction))
    # Or being watched would send the loss the compilers' way.
    monkeypatch.setattr(call, "is_dispatch_observed", lambda: False)
    with Launches() as launches:
        loss = ours.ctc_loss(log_probs, *transcripts, reduction=reduction)
        torch.autograd.grad(loss, log_probs, upstream)
    assert len(launches.names) <= most, launches.names


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("integers", [torch.uint8, torch.int32, torch.int64])
def test_the_mean_by_length_keeps_the_costs_precision(device, dtype, integers):
    costs, lengths = torch.tensor([1.0, 2, 3], dtype=dtype), torch.tensor([0, 7, 200], dtype=integers)
    found = _batches.reduce(costs.to(device), "mean_by_length", lengths.to(device))
    expected = torch.tensor((1 + 2 / 7 + 3 / 200) / 3, dtype=dtype)
    assert_close(found.cpu(), expected, atol=0, rtol=4 * torch.finfo(dtype).eps)


@on_gpu
@pytest.mark.parametrize("reduction", ["mean", "mean_volume"])
@pytest.mark.parametrize("integers", [torch.int32, torch.int64])
def test_pinned_transcripts_may_be_refilled_at_once(device, reduction, integers):
    log_probs, *transcripts = ctc_batch("cpu", integers)
    expected = ours.ctc_loss(log_probs, *transcripts, reduction=reduction)
    log_probs, pinned = log_probs.to(device), [x.pin_memory() for x in transcripts]
    ours.ctc_loss(log_probs, *pinned)  # The first call waits for the GPU.
    copies = mock.Mock(side_effect=torch.Tensor.to)
    # Only a function is bound to its tensor.
    with mock.patch.object(torch.Tensor, "to", lambda *args, **kwargs: copies(*args, **kwargs)):
        loss = ours.ctc_loss(log_probs, *pinned, reduction=reduction)
    for tensor in pinned:
        tensor.zero_()
    assert_as_on_the_cpu(loss, expected)
    # An idle GPU could win the race.
    sources = [copy.args[0] for copy in copies.call_args_list if copy.kwargs.get("non_blocking")]
    assert sources and not {x.data_ptr() for x in sources} & {x.data_ptr() for x in pinned}


@on_gpu
def test_a_cuda_graph_replays_the_joiner_with_other_data(device):
    arrays, transcripts = joiner_batch(device)
    joiner_step(arrays, transcripts)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = joiner_step(arrays, transcripts)
    on_cpu = joiner_batch("cpu")
    for (encoder, *_), (_, frames, _) in on_cpu, (arrays, transcripts):
        encoder.detach().mul_(2)
        frames.fill_(5)
    graph.replay()
    assert_as_on_the_cpu(found, joiner_step(*on_cpu))


def test_compiled_cuda_graphs_leave_out_just_the_operators_that_wait():
    if not hasattr(torch.Tag, "cudagraph_unsafe"):
        pytest.skip("this PyTorch cannot keep an operator out of its CUDA graphs")
    from torch._inductor.utils import get_first_incompatible_cudagraph_node

    def is_left_out(name):
        graph = torch.fx.Graph()
        graph.output(graph.call_function(getattr(torch.ops.librnnt, name).default))
        return get_first_incompatible_cudagraph_node(torch.fx.GraphModule({}, graph)) is not None

    for name in OPERATORS:
        for form in name, f"{name}_gradients":
            assert not hasattr(torch.ops.librnnt, form) or is_left_out(form) == ("joint_" in name)
    assert all(map(is_left_out, ["joint_tdt_loss", "_sum_joiner", "_sum_joiner_backward", "band_offsets"]))


@on_gpu
def test_a_second_card_that_is_not_the_current_one(device):
    if torch.cuda.device_count() < 2:
        pytest.skip("only one GPU")
    expected = joiner_step(*joiner_batch("cpu"))
    for card in "cuda:0", "cuda:1", "cuda:0":
        found = joiner_step(*joiner_batch(card))
        assert {x.device for x in found} == {torch.device(card)}
        assert_as_on_the_cpu(found, expected)


class CTCLoss(torch.nn.Module):
    """As much of NeMo's as accelerate() reads."""

    __module__ = "nemo"
    blank, config_reduction, zero_infinity = 0, "sum", False

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))


@on_gpu
def test_accelerate_on_a_card(device):
    log_probs, *transcripts = ctc_batch(device)
    loss = ours.accelerate(CTCLoss().to(device))(log_probs.transpose(0, 1), *transcripts)
    assert_as_on_the_cpu(loss, torch.nn.functional.ctc_loss(*ctc_batch("cpu"), reduction="sum"))


@on_gpu
def test_accelerate_refuses_a_card_that_the_library_cannot_use(device):
    model = CTCLoss().to(device)
    refusing = mock.patch.object(op.Pass, "run", side_effect=RuntimeError("built without CUDA"))
    with refusing, pytest.raises(RuntimeError, match="without CUDA"):
        ours.accelerate(model)
    assert type(model) is CTCLoss
