"""librnnt.torch beside torchaudio and torch."""

import inspect
import re

import pytest
import torch
import torch.nn.functional as F
from conftest import random_batch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import librnnt.torch as ours

torchaudio = pytest.importorskip("torchaudio")


def tensors(device, *arguments, **options):
    logits, *transcripts = (
        torch.from_numpy(array).to(device) for array in random_batch(*arguments, **options)
    )
    return (logits.transpose(0, 1).contiguous() if options.get("ctc") else logits), *transcripts


def value_and_gradient(loss, logits):
    logits = logits.detach().requires_grad_()
    value = loss(logits)
    weights = torch.arange(1, value.numel() + 1, device=value.device).reshape(value.shape)
    return value, *torch.autograd.grad(value, logits, weights.to(value))


def assert_same(first, second, logits):
    assert_close(value_and_gradient(first, logits), value_and_gradient(second, logits), atol=3e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (ours.rnnt_loss, torchaudio.functional.rnnt_loss),
        (ours.RNNTLoss, torchaudio.transforms.RNNTLoss),
        (ours.forced_align, torchaudio.functional.forced_align),
        (ours.merge_tokens, torchaudio.functional.merge_tokens),
        (ours.ctc_loss, F.ctc_loss),
        (ours.CTCLoss, torch.nn.CTCLoss),
    ],
)
def test_signatures_begin_with_the_peers(mine, theirs):
    mine, theirs = (
        [(p.name, p.default) for p in inspect.signature(f).parameters.values()] for f in (mine, theirs)
    )
    assert mine[: len(theirs)] == theirs


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("options", [{}, {"blank": 2}, {"clamp": 0.1}, {"fused_log_softmax": False}])
def test_rnnt_equals_torchaudio(device, reduction, options):
    logits, *transcripts = tensors(device, 0, blank=options.get("blank", -1))
    assert_same(
        lambda x: ours.RNNTLoss(reduction=reduction, **options)(x, *transcripts),
        lambda x: torchaudio.functional.rnnt_loss(x, *transcripts, reduction=reduction, **options),
        logits,
    )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("form", ["padded", "concatenated", "tuples", "unbatched", "logits"])
def test_ctc_equals_torch(device, reduction, form):
    logits, labels, frames, counts = tensors(device, 1, ctc=True, blank=3)
    counts[1] = 0
    if form == "concatenated":
        labels = torch.cat([row[:count] for row, count in zip(labels.long(), counts, strict=True)])
    elif form == "tuples":
        frames, counts = tuple(frames.tolist()), tuple(counts.tolist())
    elif form == "unbatched":
        logits, labels, frames, counts = logits[:, 0], labels[0], frames[0], counts[0]
    loss = ours.CTCLoss(3, reduction, fused_log_softmax=form == "logits")
    assert_same(
        lambda x: loss(x if form == "logits" else x.log_softmax(-1), labels, frames, counts),
        lambda x: F.ctc_loss(x.log_softmax(-1), labels, frames, counts, 3, reduction),
        logits,
    )


def test_ctc_without_a_path_has_a_zero_gradient(device):
    transcripts = torch.tensor([[1, 1], [1, 2]]), [2, 2], [2, 2]
    logits = torch.randn(2, 2, 3, device=device).log_softmax(-1)
    costs, gradient = value_and_gradient(lambda x: ours.ctc_loss(x, *transcripts, reduction="none"), logits)
    assert costs[0] == torch.inf
    assert not gradient[:, 0].any()
    assert_same(
        lambda x: ours.ctc_loss(x.log_softmax(-1), *transcripts, zero_infinity=True),
        lambda x: F.ctc_loss(
            x.log_softmax(-1), transcripts[0].to(device), *transcripts[1:], zero_infinity=True
        ),
        logits,
    )


@pytest.mark.parametrize("fused", [True, False])
def test_gradcheck(device, fused):
    for loss, ctc in ((ours.rnnt_loss, False), (ours.ctc_loss, True)):
        logits, *transcripts = tensors(device, 2, 2, 5, 2, 3, ctc=ctc, dtype="float64")
        options = {"blank": 0, "reduction": "none", "fused_log_softmax": fused}
        assert torch.autograd.gradcheck(lambda x: loss(x, *transcripts, **options), logits.requires_grad_())  # noqa: B023


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_types_and_autocast(device, dtype):
    hidden, *transcripts = tensors(device, 3)
    layer = torch.nn.Linear(6, 6, device=device)
    with torch.autocast(device, dtype):
        logits = layer(hidden)
        costs = ours.rnnt_loss(logits, *transcripts, blank=0, reduction="none")
    assert (logits.dtype, costs.dtype) == (dtype, torch.float32)
    exact = value_and_gradient(
        lambda x: ours.rnnt_loss(x, *transcripts, blank=0, reduction="none"), logits.float()
    )
    assert_close(costs, exact[0])
    assert_close(
        torch.autograd.grad(costs, logits, torch.arange(1.0, 4, device=device))[0], exact[1].to(dtype)
    )


@pytest.mark.parametrize("order", [(1, 0, 2, 3), (3, 2, 1, 0), (0, 2, 1, 3)])
def test_any_layout_and_integers_from_either_device(device, order):
    logits, *transcripts = tensors(device, 4)
    view = logits.permute(order).contiguous().permute(order)
    wide = (
        F.pad(transcripts[0].long(), (0, 2), value=2**40).cpu(),
        transcripts[1].long(),
        transcripts[2].cpu(),
    )
    assert_close(
        value_and_gradient(lambda x: ours.rnnt_loss(x, *wide, blank=0), view),
        value_and_gradient(lambda x: ours.rnnt_loss(x, *transcripts, blank=0), logits),
    )


def test_expanded_and_packed_logits(device):
    logits, labels, frames, counts = tensors(device, 5)

    def loss(x):
        return ours.rnnt_loss(x, labels, frames, counts, blank=0, reduction="none")

    def pack(x):
        return torch.cat(
            [row[:t, : u + 1].flatten(0, 1) for row, t, u in zip(x, frames, counts, strict=True)]
        )

    assert_same(lambda x: loss(pack(x)), loss, logits)
    for part in (logits[0], logits[0, 0, 0]):
        assert_same(lambda x: loss(x.expand_as(logits)), lambda x: loss(x.expand_as(logits).clone()), part)


@pytest.mark.parametrize("ctc", [False, True])
def test_inplace_consumes_the_logits_once(device, ctc):
    source, *transcripts = tensors(device, 6, ctc=ctc)
    loss = ours.ctc_loss if ctc else ours.rnnt_loss
    options = {"blank": 0, "fused_log_softmax": True}
    expected = value_and_gradient(lambda x: loss(x, *transcripts, **options), source)
    logits = source.requires_grad_() + 0
    value = loss(logits, *transcripts, **options, inplace=True)
    value.backward(retain_graph=True)
    assert_close((value, source.grad), expected)
    assert_close(logits, source.grad)
    with pytest.raises(RuntimeError, match="only once"):
        value.backward()
    # tanh needs its own result, which is gone.
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss(source.tanh(), *transcripts, **options, inplace=True).backward()
    with pytest.raises(RuntimeError, match="checkpointing"):
        checkpoint(
            lambda x: loss(x.tanh(), *transcripts, **options, inplace=True), source, use_reentrant=False
        )


def test_backward_twice_and_no_second_derivative(device):
    logits, *transcripts = tensors(device, 7)
    value = ours.rnnt_loss(logits.requires_grad_(), *transcripts, blank=0)
    (first,) = torch.autograd.grad(value, logits, create_graph=True)
    assert torch.equal(first, torch.autograd.grad(value, logits, retain_graph=True)[0])
    with pytest.raises(RuntimeError, match="no second derivative"):
        (first.sum() + value).backward()
    with torch.inference_mode():
        assert ours.rnnt_loss(logits, *transcripts, blank=0) == value


def test_forward_mode_is_refused_rather_than_zero():
    logits, *transcripts = tensors("cpu", 7)
    with pytest.raises(RuntimeError, match="functorch"):
        torch.func.jvp(lambda x: ours.rnnt_loss(x, *transcripts, blank=0), (logits,), (logits,))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        ours.rnnt_loss(torch.autograd.forward_ad.make_dual(logits, logits), *transcripts, blank=0)


def test_checkpointing_and_tracing_give_the_eager_result():
    logits, *transcripts = tensors("cpu", 7)

    def loss(x):
        return ours.rnnt_loss(x.tanh(), *transcripts, blank=0)

    assert_same(loss, lambda x: checkpoint(loss, x, use_reentrant=False), logits)
    assert make_fx(loss)(logits * 0)(logits) == loss(logits)


def test_unsigned_and_float_labels():
    labels = torch.tensor([[1, 2]], dtype=torch.uint8)
    with pytest.raises(ValueError, match="position 2 is -1"):
        ours.rnnt_loss(torch.zeros(1, 4, 4, 300), labels, [4], [3], 0)
    assert 299 in ours.forced_align(torch.eye(300)[None, -5:].flip(1), labels, blank=299)[0]
    scores = torch.zeros(5, 1, 3).log_softmax(-1)
    assert ours.ctc_loss(scores, labels.float(), [5], [2]) == ours.ctc_loss(scores, labels, [5], [2])
    with pytest.raises(ValueError, match="position 0"):
        ours.ctc_loss(scores, torch.tensor([1.7, 2]), [5], [2])


def test_forced_align_and_merge_tokens_equal_torchaudio(device):
    logits, labels, frames, counts = tensors(device, 8, 3, 40, 9, ctc=True)
    log_probs = logits.transpose(0, 1).log_softmax(-1)
    paths, scores = ours.forced_align(log_probs, labels, frames, counts)
    for b, (t, u) in enumerate(zip(frames, counts, strict=True)):
        alone = log_probs[b : b + 1, :t].contiguous(), labels[b : b + 1, :u].contiguous()
        expected = torchaudio.functional.forced_align(*alone)
        assert_close(ours.forced_align(*alone), expected)
        spans = torchaudio.functional.merge_tokens(expected[0][0], expected[1][0])
        assert [(s.token, s.start, len(s), s.score) for s in ours.merge_tokens(paths[b], scores[b])] == [
            (s.token, s.start, len(s), pytest.approx(s.score)) for s in spans
        ]
    with pytest.raises(ValueError, match="targets: utterance 0 has no path"):
        ours.forced_align(log_probs[:, :3], labels)


@pytest.mark.parametrize(
    ("spoil", "error", "text"),
    [
        (lambda a: {"logits": a["logits"].long()}, TypeError, "logits has type int64"),
        (lambda a: {"logits": a["logits"][0]}, ValueError, "logits has 3 axes"),
        (lambda a: {"logits": [1.0]}, TypeError, "logits must be a tensor"),
        (lambda a: {"targets": a["targets"].float()}, TypeError, "targets"),
        (lambda a: {"targets": a["targets"][:2]}, ValueError, "targets"),
        (lambda a: {"targets": a["targets"].to("meta")}, ValueError, "meta"),
        (lambda a: {"targets": a["targets"] * 0 + 6}, ValueError, "utterance 0, position 0 is 6"),
        (lambda a: {"targets": a["targets"].long() * 0 + 2**32 + 1}, ValueError, "position 0 is 4294967297"),
        (lambda a: {"logit_lengths": a["logit_lengths"] + 1}, ValueError, "logit_lengths"),
        (lambda a: {"logit_lengths": None}, TypeError, "logit_lengths"),
        (lambda a: {"target_lengths": a["target_lengths"][:1]}, ValueError, "target_lengths"),
        (lambda a: {"blank": 6}, ValueError, "blank is 6"),
        (lambda a: {"blank": 0.5}, TypeError, "blank must be int"),
        (lambda a: {"reduction": "max"}, ValueError, "reduction is 'max'"),
        (lambda a: {"log_probs": True, "fused_log_softmax": True}, TypeError, "fused_log_softmax"),
        (lambda a: {"fastemit": 1}, TypeError, "unexpected keyword argument 'fastemit'"),
    ],
)
def test_bad_input_is_named(device, spoil, error, text):
    logits, *transcripts = tensors("cpu", 9)
    names = "logits", "targets", "logit_lengths", "target_lengths", "blank"
    arguments = dict(zip(names, (logits.to(device), *transcripts, 0), strict=True))
    with pytest.raises(error, match=re.escape(text)):
        ours.rnnt_loss(**arguments | spoil(arguments))


def test_concatenated_targets_must_match_their_lengths():
    with pytest.raises(ValueError, match="targets holds 3 concatenated labels"):
        ours.ctc_loss(torch.zeros(5, 2, 3), torch.tensor([1, 2, 1]), [5, 5], [2, 2])


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
def test_side_stream_and_bad_device_labels_without_synchronising(device):
    logits, labels, frames, counts = tensors(device, 10)
    expected = ours.rnnt_loss(logits, labels, frames, counts, blank=0, reduction="none")
    labels = labels.long()
    labels[1, 0] = 2**32 + 1
    torch.cuda.synchronize()
    torch.cuda.set_sync_debug_mode("error")
    try:
        with torch.cuda.stream(torch.cuda.Stream()):
            costs = ours.rnnt_loss(logits, labels, frames, counts, blank=0, reduction="none")
    finally:
        torch.cuda.set_sync_debug_mode("default")
    torch.cuda.synchronize()
    assert costs[1].isnan()
    assert_close(costs[::2], expected[::2])


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
def test_a_cuda_graph_replays_with_other_lengths_and_refuses_host_ones(device):
    logits, labels, frames, counts = tensors(device, 11)
    ours.rnnt_loss(logits, labels, frames, counts, blank=0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = ours.rnnt_loss(logits, labels, frames, counts, blank=0)
        with pytest.raises(ValueError, match="CUDA graph"):
            ours.rnnt_loss(logits, labels, [9, 9, 9], counts, blank=0)
    frames.fill_(5)
    graph.replay()
    assert loss == ours.rnnt_loss(logits, labels, frames, counts, blank=0)
