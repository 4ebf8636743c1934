"""The drop-ins beside torch's and torchaudio's losses, as people train with them."""

import itertools

import pytest
import torch
import torchaudio
from torch.nn.functional import ctc_loss as torch_ctc_loss
from torch.nn.functional import one_hot

import librnnt.torch as ours
from librnnt.torch._operator import normalised

LABELS, CLASSES, SPACING = 6, 40, 4
FRAMES = LABELS * SPACING
TRANSCRIPTS = (
    torch.arange(1, 2 * LABELS + 1, dtype=torch.int32).reshape(2, LABELS),
    torch.tensor([FRAMES, FRAMES], dtype=torch.int32),
    torch.tensor([LABELS, LABELS], dtype=torch.int32),
)
MARGINS = 0, 4, 8, 11, 14, 18  # From a flat model to a nearly certain one.
SCALES = 1.0, 1024.0
ERROR_OF_REFERENCE = 1e-12  # torch's own, in float64
HALVES = torch.float16, torch.bfloat16
TYPES = [(dtype, False) for dtype in (*HALVES, torch.float32, torch.float64)] + [(h, True) for h in HALVES]


def ctc_logits(margin):
    path = torch.zeros(2, LABELS, SPACING, dtype=torch.long)
    path[:, :, 1] = TRANSCRIPTS[0]
    return torch.randn(FRAMES, 2, CLASSES) + margin * one_hot(path.flatten(1).T, CLASSES)


def transducer_logits(margin, classes=CLASSES):
    is_due = torch.arange(FRAMES)[:, None] > SPACING * torch.arange(LABELS + 1)
    best = is_due * torch.nn.functional.pad(TRANSCRIPTS[0].long(), (0, 1))[:, None]
    return torch.randn(2, FRAMES, LABELS + 1, classes) + margin * one_hot(best, classes)


def widened(x):
    return x.to(torch.promote_types(x.dtype, torch.float32))


def gradient(loss, logits, scale=1.0, autocast=False):
    logits = logits.clone().requires_grad_()
    with torch.autocast(logits.device.type, logits.dtype if autocast else torch.bfloat16, autocast):
        cost = loss(logits)
    (scale * cost).backward()
    return logits.grad.double() / scale


def check_beside(peer, loss, exact, make_logits, dtype, autocast):
    """Our error is at most three times the peer's, beyond the rounding of the result itself."""
    for margin, scale in itertools.product(MARGINS, SCALES):
        logits = make_logits(margin).to(dtype)
        right = gradient(exact, logits.double())
        errors = [(gradient(f, logits, scale, autocast) - right).norm() for f in (loss, peer)]
        limits = torch.finfo(dtype)
        subnormals = limits.tiny * limits.eps / scale * right.numel() ** 0.5
        rounding = 8 * limits.eps * right.norm() + subnormals + ERROR_OF_REFERENCE
        assert errors[0] <= 3 * errors[1] + rounding, (margin, scale)


def maybe_compiled(function, compiled):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", fullgraph=True) if compiled else function


def after_log_softmax(loss, **options):
    return lambda x: loss(widened(x.log_softmax(-1)), *TRANSCRIPTS, reduction="sum", **options)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("dtype", "autocast"), TYPES)
def test_ctc_is_as_accurate_as_torch(dtype, autocast, compiled):
    peer = after_log_softmax(torch_ctc_loss)
    loss = maybe_compiled(after_log_softmax(ours.ctc_loss), compiled)
    check_beside(peer, loss, peer, ctc_logits, dtype, autocast)


@pytest.mark.parametrize("dtype", HALVES)
def test_ctc_of_half_log_probabilities_is_as_accurate_as_torch(dtype):
    peer, module = after_log_softmax(torch_ctc_loss), ours.CTCLoss(reduction="sum")
    check_beside(peer, lambda x: module(x.log_softmax(-1), *TRANSCRIPTS), peer, ctc_logits, dtype, False)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(("dtype", "autocast"), TYPES)
def test_rnnt_is_as_accurate_as_torchaudio(dtype, autocast, fused, compiled):
    def calling(loss, cast):
        def call(x):
            scores = cast(x if fused else x.log_softmax(-1))
            return loss(scores, *TRANSCRIPTS, blank=0, reduction="sum", fused_log_softmax=fused)

        return call

    peer = calling(torchaudio.functional.rnnt_loss, torch.Tensor.float)  # It has no bfloat16 or float64.
    loss = maybe_compiled(calling(ours.rnnt_loss, lambda x: x), compiled)
    exact = lambda x: ours.rnnt_loss(x, *TRANSCRIPTS, blank=0, reduction="sum")  # noqa: E731
    check_beside(peer, loss, exact, transducer_logits, dtype, autocast)


def test_a_large_loss_scale_does_not_overflow_float16():
    found = gradient(after_log_softmax(ours.ctc_loss), ctc_logits(14).half(), 65536.0)
    assert found.isfinite().all()


def two_softmaxes(x):
    return torch.cat([x[..., :CLASSES].log_softmax(-1), x[..., CLASSES:].log_softmax(3)], -1)


def tdt_logits(margin):
    is_label = transducer_logits(100).argmax(-1) > 0
    return torch.cat([transducer_logits(margin), margin * one_hot(1 - is_label.long(), 2)], -1)


AS_GIVEN = {
    "ctc": (ours.ctc_loss, {}, ctc_logits, lambda x: x.log_softmax(2).float()),
    "rnnt": (ours.rnnt_loss, {}, transducer_logits, lambda x: x.log_softmax(-1)),
    "tdt": (ours.tdt_loss, {"durations": [0, 1]}, tdt_logits, two_softmaxes),
}


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("name", AS_GIVEN)
def test_rows_used_as_given_keep_their_accuracy_after_a_half_log_softmax(name, dtype):
    function, options, make_logits, normalise = AS_GIVEN[name]

    def loss(scores, fused):
        return function(scores, *TRANSCRIPTS, blank=0, reduction="sum", fused_log_softmax=fused, **options)

    logits = make_logits(12).to(dtype)
    right = gradient(lambda x: loss(x, True), logits.double())
    found = gradient(lambda x: loss(normalise(x), False), logits, 1024.0)
    # A log-probability near -12 is rounded by up to 4 eps, and so is its probability, relatively.
    assert (found - right).norm() < 4 * torch.finfo(dtype).eps * right.norm()


def with_blank_penalty(scores):
    with torch.no_grad():
        scores[..., 0] -= 2
    return scores


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.log_softmax(-1) - 0.5,
        lambda x: x.log_softmax(0),
        lambda x: x.log_softmax(-1).transpose(0, 2),
        lambda x: x.log_softmax(-1).flip(0) * 2,
        lambda x: with_blank_penalty(x.log_softmax(-1).float()),
    ],
    ids=["shifted", "over frames", "transposed", "scaled", "written to"],
)
def test_other_half_scores_are_still_used_as_given(change):
    scores = change(torch.randn(FRAMES, 2, FRAMES).bfloat16().requires_grad_())
    leaf = scores.detach().requires_grad_()
    found, right = (
        torch.autograd.grad(ours.ctc_loss(x, *TRANSCRIPTS, fused_log_softmax=False), x)[0]
        for x in (scores, leaf)
    )
    assert torch.equal(found, right)
    assert (found <= 0).all()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    "scores",
    [lambda x: x, lambda x: x.softmax(-1), lambda x: x.log_softmax(0), lambda x: x.log_softmax(-1) + 0.3],
    ids=["logits", "probabilities", "wrong axis", "priors"],
)
def test_ctc_refuses_rows_that_are_not_normalised(scores, compiled):
    loss = maybe_compiled(lambda x: ours.ctc_loss(x, *TRANSCRIPTS), compiled)
    remedies = "not normalised.*frame .* of utterance 0.*fused_log_softmax=True.*fused_log_softmax=False"
    with pytest.raises(RuntimeError, match=remedies):
        loss(scores(ctc_logits(3)).requires_grad_())


def test_ctc_names_the_row_and_ignores_padding(device):
    scores = ctc_logits(3).log_softmax(-1).to(device)
    scores[-1, 1] += 0.5
    with pytest.raises(ValueError, match=f"^ctc_loss: .*frame {FRAMES - 1} of utterance 1 is 0.5, not 0"):
        normalised._checked_gpus.clear()
        ours.ctc_loss(scores, *TRANSCRIPTS)
    assert ours.ctc_loss(scores, TRANSCRIPTS[0], [FRAMES, FRAMES - 1], TRANSCRIPTS[2]).isfinite()


@pytest.mark.parametrize("classes", [2, 29, 500, 32000])
@pytest.mark.parametrize("dtype", HALVES)
def test_ctc_accepts_any_rounded_log_softmax(dtype, classes):
    spreads = torch.logspace(-3, 1.5, 60)[:, None, None]
    scores = (spreads * torch.randn(60, 2, classes)).to(dtype).log_softmax(-1)
    for given in scores, scores.float():
        assert ours.ctc_loss(given, [[1], [1]], [60, 60], [1, 1]).isfinite()


def test_masked_and_broken_rows_keep_their_outcomes():
    scores = ctc_logits(3).log_softmax(-1)
    scores[3, 0], scores[5, 1, 2] = -torch.inf, torch.nan
    costs = ours.ctc_loss(scores, *TRANSCRIPTS, reduction="none")
    assert costs[0].isposinf() and costs[1].isnan()


def test_label_priors_get_their_true_gradient():
    priors = torch.randn(CLASSES, dtype=torch.float64).log_softmax(0)
    module = ours.CTCLoss(fused_log_softmax=False)
    logits = ctc_logits(3).double().requires_grad_()
    assert torch.autograd.gradcheck(
        lambda x: module(x.log_softmax(-1) - 0.3 * priors, *TRANSCRIPTS), logits, fast_mode=True
    )
