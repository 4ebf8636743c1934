"""The forms in which PyTorch's functions take their arguments, and what they say of slips."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import tensor
from torch.func import functionalize
from torch.testing import assert_close
from torch_calls import batch

import librnnt.torch as ours

pytestmark = pytest.mark.filterwarnings("error:.*log_probs")

X, LABELS, FRAMES, COUNTS, CONCATENATED, BOUNDARY = batch()
LOG_PROBS = X[:, :, 0].log_softmax(-1)
RAGGED = [row[:count] for row, count in zip(LABELS.tolist(), COUNTS, strict=True)]
LAYER = X[0, :6, 1], X[1, 1, 1]


def joiner(function, **options):
    return lambda x, *others, **more: function(
        x[..., 0, :], x[..., 0, :, :], *LAYER, *others, **options, **more
    )


# Each takes (B, T, U + 1, V) or (T, U + 1, V), the transcripts, and a blank.
LOSSES = {
    "ctc": lambda x, *others, **options: ours.ctc_loss(
        x[..., 0, :].movedim(-2, 0).clone(), *others, fused_log_softmax=False, **options
    ),
    "rnnt": ours.rnnt_loss,
    "tdt": partial(ours.tdt_loss, durations=[0, 1]),
    "multiblank": partial(ours.multiblank_rnnt_loss, big_blank_durations=[2]),
    "joint": joiner(ours.joint_rnnt_loss),
    "joint_tdt": joiner(ours.joint_tdt_loss, durations=[0, 1]),
    "joint_multiblank": joiner(ours.joint_multiblank_rnnt_loss, big_blank_durations=[2]),
}


@pytest.fixture(params=LOSSES)
def loss(request):
    return partial(LOSSES[request.param], blank=-1, reduction="none")


def test_ragged_labels(loss):
    expected = loss(X, LABELS, FRAMES, COUNTS)
    for form in list, tuple, tensor, np.array:
        assert_close(loss(X, [form(row) for row in RAGGED], FRAMES, COUNTS), expected)
    assert_close(loss(X, [RAGGED[0], []], FRAMES, [2, 0]), loss(X, LABELS, FRAMES, [2, 0]))
    with pytest.raises(ValueError, match="utterance 1, position 1"):
        loss(X, RAGGED, FRAMES, [2, 2])


def test_one_utterance_without_a_batch_axis(loss):
    expected = loss(X, LABELS, FRAMES, COUNTS)[0]
    for transcript in (LABELS[0], FRAMES[0], COUNTS[0]), (RAGGED[0], 7, 2), (LABELS[0], [7], (2,)):
        assert_close(loss(X[0], *transcript), expected)


def test_lengths_and_options_may_be_tensors_or_numpys(loss):
    expected = loss(X, LABELS, FRAMES, COUNTS)
    for box in tensor, np.int64:
        lengths = [box(7), box(6)], (box(2), 1)
        assert_close(
            loss(X, LABELS, *lengths, blank=box(-1), clamp=box(0), zero_infinity=box(1) > 0), expected
        )
    assert_close(loss(X, LABELS.numpy(), FRAMES.numpy(), range(2, 0, -1)), expected)


def test_bad_input_is_also_the_peers_runtime_error(loss):
    for kind, arguments, options in (
        (ValueError, (LABELS, FRAMES + 1, COUNTS), {}),
        (ValueError, (LABELS + 2**32, FRAMES, COUNTS), {}),
        (ValueError, (LABELS, FRAMES[:1], COUNTS), {}),
        (ValueError, (LABELS, FRAMES, COUNTS), {"blank": 9}),
        (TypeError, (LABELS, FRAMES.float(), COUNTS), {}),
        (TypeError, (LABELS, FRAMES, COUNTS > 0), {}),
        (TypeError, (LABELS, FRAMES, COUNTS), {"blank": -1.0}),
    ):
        with pytest.raises(kind) as caught:
            loss(X, *arguments, **options)
        assert isinstance(caught.value, RuntimeError)


def test_a_blank_that_is_a_tensor_is_read_at_each_call():
    blank, given = tensor(0), (LOG_PROBS.transpose(0, 1), LABELS, FRAMES, COUNTS)
    for _ in range(2):
        assert_close(ours.ctc_loss(*given, blank=blank), F.ctc_loss(*given, blank=blank))
        blank += 4


def test_a_blank_among_the_targets_is_refused():
    with pytest.raises(ValueError, match="utterance 0, position 1 is 0"):
        ours.ctc_loss(torch.zeros(4, 1, 3), tensor([[1, 0]]), [4], [2])


def test_the_pruned_step_and_the_lattice_take_one_utterance():
    def step(x, labels, frames, counts, boundary):
        am, lm = x[..., 0, :], x[..., 0, :, :]
        simple, posteriors = ours.rnnt_loss_simple(
            lm, am, labels, tensor(0), boundary=boundary, reduction="none", return_grad=True
        )
        ranges = ours.get_rnnt_prune_ranges(*posteriors, boundary, tensor(2))
        logits = torch.add(*ours.do_rnnt_pruning(am, lm, ranges))
        pruned = ours.rnnt_loss_pruned(logits, labels, ranges, 0, boundary, reduction="none")
        fused = ours.joint_rnnt_loss(
            am, lm, *LAYER, labels, frames, counts, ranges=ranges, reduction="none", return_kept_cells=True
        )
        return simple, ranges, pruned, *fused, *ours.rnnt_lattice(x[..., :2], frames, counts)

    expected = [result[0] for result in step(X, RAGGED, FRAMES, COUNTS, BOUNDARY)]
    assert_close(step(X[0], LABELS[0], 7, 2, BOUNDARY[0]), expected)


def test_forced_align_takes_ragged_labels_and_one_utterance():
    paths, scores = ours.forced_align(LOG_PROBS, LABELS, FRAMES, COUNTS)
    assert_close(ours.forced_align(LOG_PROBS, RAGGED, [7, 6], blank=tensor(0)), (paths, scores))
    assert_close(ours.forced_align(LOG_PROBS[0], LABELS[0]), (paths[0], scores[0]))
    assert_close(ours.forced_align(LOG_PROBS[0], RAGGED[0], tensor(7), 2), (paths[0], scores[0]))


@pytest.mark.parametrize("kind", [ValueError, RuntimeError])
def test_forced_align_says_why_there_is_no_path(kind):
    with pytest.raises(kind, match="needs 4 frames and has 3"):
        ours.forced_align(torch.zeros(1, 3, 4), tensor([[1, 1, 2]]))
    with pytest.raises(kind, match="-inf"):
        ours.forced_align(tensor([[[0, -torch.inf]]]), tensor([[1]]))


@pytest.mark.parametrize("align", [ours.forced_align, functionalize(ours.forced_align)])
def test_forced_align_normalises_logits_and_probabilities(align):
    logits, labels = tensor([[[1.0, 9], [8, 2]]]), tensor([[1]])
    for scores in logits, logits.softmax(-1):
        torch.testing.assert_close(align(scores, labels), align(logits.log_softmax(-1), labels))
    # Neither padding nor a wildcard's column of zeros makes logits of log-probabilities.
    padded = F.pad(F.pad(LOG_PROBS, (0, 1)), (0, 0, 0, 1), value=9)
    assert torch.equal(
        align(padded, LABELS, FRAMES, COUNTS)[1][:, :-1], align(LOG_PROBS, LABELS, FRAMES, COUNTS)[1]
    )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("sizes", [((7,), (3,)), ((7, 6, 7), (3, 0, 1)), ((150, 99, 140), (40, 7, 30))])
def test_small_eager_calls_have_the_bits_of_the_operator(reduction, dtype, sizes):
    x, labels, frames, counts, concatenated, _ = batch(0, *sizes)
    as_given = partial(ours.ctc_loss, fused_log_softmax=False)
    for loss, scores, targets in (
        (ours.rnnt_loss, x, labels),
        (as_given, x[:, :, 0].contiguous().transpose(0, 1), labels.int()),
        (as_given, x[:, :, 0].transpose(0, 1).contiguous(), concatenated),
    ):
        scores = scores.to(dtype).requires_grad_()
        values = [
            way(scores, targets, frames, counts, reduction=reduction) for way in (loss, functionalize(loss))
        ]
        upstream = torch.randn_like(values[0])
        # A later call of the same shape must disturb neither the value nor the gradient.
        loss(-scores, targets, frames - 1, counts, reduction=reduction).sum().backward()
        assert_close(
            *[(value, *torch.autograd.grad(value, scores, upstream)) for value in values], rtol=0, atol=0
        )


def test_threads_do_not_share_a_calls_buffers():
    together = threading.Barrier(2, timeout=60)

    def losses(seed):
        x, *transcripts = batch(seed)[:4]
        x.requires_grad_()
        together.wait()
        return x, transcripts, [ours.rnnt_loss(x, *transcripts) for _ in range(50)]

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(losses, range(2)))
    for x, transcripts, values in results:
        expected = ours.rnnt_loss(x, *transcripts)
        assert all(value == expected for value in values)
        assert_close(torch.autograd.grad(values[0], x), torch.autograd.grad(expected, x))


def test_saved_tensor_hooks_may_change_the_layout():
    scores = LOG_PROBS.transpose(0, 1).requires_grad_()
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x.contiguous(), lambda x: x):
        hooked = ours.ctc_loss(scores, LABELS, FRAMES, COUNTS)
    plain = ours.ctc_loss(scores, LABELS, FRAMES, COUNTS)
    assert_close(torch.autograd.grad(hooked, scores), torch.autograd.grad(plain, scores))


def test_a_lazily_negated_view_is_read_as_its_values(loss):
    assert_close(loss(torch._neg_view(-X), LABELS, FRAMES, COUNTS), loss(X, LABELS, FRAMES, COUNTS))


def test_a_first_call_in_inference_mode_does_not_spoil_later_ones():
    for reduction in "none", "mean":
        given = torch.tensor([[1]]), [13], [1], 0, reduction
        scores = torch.randn(13, 1, 17).log_softmax(-1).requires_grad_()
        with torch.inference_mode():
            expected = ours.ctc_loss(scores, *given)
        value = ours.ctc_loss(scores, *given)
        value.backward()
        assert value == expected and scores.grad.any()
