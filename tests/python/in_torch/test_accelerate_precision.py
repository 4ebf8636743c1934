"""Mixed precision through accelerate(), against transformers' losses. The other toolkits are in toolkits/."""

import copy

import pytest
import torch
import transformers
from definitions import transducer_costs
from toolkit_precision import (
    BLANK_FIRST,
    BLANK_LAST,
    CLASSES,
    COUNTS,
    EACH_PRECISION,
    FRAMES,
    LABELS,
    assert_as_accurate,
    ctc_logits,
    exact_ctc,
    exact_transducer,
    joiner_inputs,
    lattice_logits,
    passing_through,
)

from librnnt.torch import accelerate, k2, speechbrain, tdt_loss

pytestmark = pytest.mark.filterwarnings("error:librnnt")

ENCODER = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
ENCODER |= {"subsampling_conv_channels": 4, "num_mel_bins": 16}


def parakeet(kind, dtype, **settings):
    config = getattr(transformers, f"Parakeet{kind}Config")(encoder_config=ENCODER, **settings)
    return getattr(transformers, f"ParakeetFor{kind}")(config).to(dtype).train()


def before_and_after(model, loss_of):
    return loss_of(accelerate(copy.deepcopy(model), quiet=True)), loss_of(model)


@EACH_PRECISION
def test_ctc(dtype, autocast):
    def loss_of(model):
        return lambda logits: model.loss_function(logits, LABELS, FRAMES, BLANK_LAST, reduction="sum")

    losses = before_and_after(parakeet("CTC", dtype), loss_of)
    assert_as_accurate(*losses, exact_ctc, ctc_logits, BLANK_LAST, dtype, autocast)


def logits_of(model, scores):
    if len(scores) == 1:
        return scores[0]
    return model.joint(encoder_hidden_states=scores[0][:, :, None], decoder_hidden_states=scores[1][:, None])


def transducer(kind, dtype, classes=CLASSES, **settings):
    sizes = {"vocab_size": classes, "decoder_hidden_size": CLASSES, "blank_token_id": 0, "pad_token_id": 0}
    model = parakeet(kind, dtype, **sizes, **settings)
    model.joint.activation = torch.nn.Identity()
    passing_through(model.joint.head)
    return model


@EACH_PRECISION
@pytest.mark.parametrize("inputs_of", [lattice_logits, joiner_inputs])
def test_rnnt(inputs_of, dtype, autocast):
    def loss_of(model):
        return lambda *x: model.loss_function(logits_of(model, x), LABELS, FRAMES, COUNTS, 0, reduction="sum")

    losses = before_and_after(transducer("RNNT", torch.float32 if autocast else dtype), loss_of)
    assert_as_accurate(*losses, exact_transducer, inputs_of, BLANK_FIRST, dtype, autocast)


@EACH_PRECISION
@pytest.mark.parametrize("inputs_of", [lattice_logits, joiner_inputs])
def test_tdt(inputs_of, dtype, autocast):
    def loss_of(model):
        def loss(*scores):
            logits = logits_of(model, scores)
            given = logits[..., :-2], logits[..., -2:], LABELS, FRAMES, COUNTS, 0, [0, 1]
            return model.loss_function(*given, reduction="sum")

        return loss

    def exact(*scores, blank):
        logits = scores[0] if len(scores) == 1 else scores[0][:, :, None] + scores[1][:, None]
        return tdt_loss(logits, LABELS, FRAMES, COUNTS, blank=blank, durations=[0, 1], reduction="sum")

    model = transducer("TDT", torch.float32 if autocast else dtype, CLASSES - 2, durations=[0, 1])
    assert_as_accurate(*before_and_after(model, loss_of), exact, inputs_of, BLANK_FIRST, dtype, autocast)


@EACH_PRECISION
def test_ctc_after_a_log_softmax(dtype, autocast):
    """NeMo, ESPnet and SpeechBrain hand over log-probabilities, and their switches share this loss."""

    def ours(logits):
        return speechbrain.ctc_loss(logits.log_softmax(-1), LABELS, FRAMES / 5, COUNTS / 2, 0, "sum")

    def theirs(logits):
        log_probs = logits.log_softmax(-1).float().transpose(0, 1)
        return torch.nn.functional.ctc_loss(log_probs, LABELS, FRAMES, COUNTS, 0, "sum")

    assert_as_accurate(ours, theirs, exact_ctc, ctc_logits, BLANK_FIRST, dtype, autocast)


@EACH_PRECISION
@pytest.mark.parametrize("pruned", [False, True])
def test_k2(pruned, dtype, autocast):
    """Against k2's formula, in the float32 to which icefall casts: the logits less their logsumexp."""
    boundary = torch.stack([0 * COUNTS, 0 * FRAMES, COUNTS, FRAMES], 1)

    def ours(logits):
        if not pruned:
            return k2.rnnt_loss(logits, LABELS, 0, boundary, reduction="sum")
        ranges = torch.arange(3).expand(2, 5, 3)
        return k2.rnnt_loss_pruned(logits, LABELS, ranges, 0, boundary, reduction="sum")

    def theirs(logits):
        return transducer_costs(logits.float() - logits.float().logsumexp(3, True), LABELS, FRAMES, COUNTS)

    assert_as_accurate(ours, theirs, exact_transducer, lattice_logits, BLANK_FIRST, dtype, autocast)
