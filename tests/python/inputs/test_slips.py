"""What people pass by mistake is accepted, or pointed out."""

import warnings
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import librnnt

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.standard_normal((2, 6, 3, 8))
FRAMES = LOGITS[:, :, 0]
LAYER = RANDOM.standard_normal((8, 8)), RANDOM.standard_normal(8)
TDT = {"blank": 0, "durations": [0, 1]}
MULTI_BLANK = {"blank": 7, "big_blank_durations": [2]}


def joiner(function, **options):
    return lambda encoder, predictor, *rest: function(encoder, predictor, *LAYER, *rest, **options)


CALLS = {
    "ctc_loss": (librnnt.ctc_loss, [FRAMES]),
    "ctc_align": (partial(librnnt.ctc_align, normalize=True), [FRAMES]),
    "rnnt_loss": (librnnt.rnnt_loss, [LOGITS]),
    "rnnt_align": (librnnt.rnnt_align, [LOGITS]),
    "tdt_loss": (partial(librnnt.tdt_loss, **TDT), [LOGITS]),
    "multiblank_rnnt_loss": (partial(librnnt.multiblank_rnnt_loss, **MULTI_BLANK), [LOGITS]),
    "joint_rnnt_loss": (joiner(librnnt.joint_rnnt_loss), [FRAMES, LOGITS[:, 0]]),
    "joint_tdt_loss": (joiner(librnnt.joint_tdt_loss, **TDT), [FRAMES, LOGITS[:, 0]]),
}


def arrays_of(result):
    for value in vars(result).values():
        yield from value[:2] if isinstance(value, tuple) else [value]


@pytest.mark.parametrize("name", CALLS)
def test_ragged_labels_and_no_lengths(name):
    call, scores = CALLS[name]
    expected = call(*scores, [[1, 2], [1, 0]], [6, 6], [2, 1])
    for transcripts in ([[[1, 2], [1]], [6, 6], [2, 1]], [[np.uint8([1, 2]), (1,)]]):
        for actual, wanted in zip(arrays_of(call(*scores, *transcripts)), arrays_of(expected), strict=True):
            assert_array_equal(actual, wanted, strict=True)
    assert call(*scores, [[1, 2], []]).outcomes.tolist() == [0, 0]
    with pytest.raises(ValueError, match="utterance 1, position 1 is -1"):
        call(*scores, [[1, 2], [1]], [6, 6], [2, 2])
    with pytest.raises(TypeError, match="labels has type float"):
        call(*scores, [[1, 2], [1.5]])


@pytest.mark.parametrize("name", CALLS)
def test_one_utterance_needs_no_batch_axis(name):
    call, scores = CALLS[name]
    expected = call(*(x[:1] for x in scores), [[1, 2]], [6], [2])
    for lengths in (), (6, 2), ([6], [2]):
        found = call(*(x[0] for x in scores), [1, 2], *lengths)
        for actual, wanted in zip(arrays_of(found), arrays_of(expected), strict=True):
            assert_array_equal(actual, wanted[0], strict=True)


@pytest.mark.parametrize("search", [librnnt.ctc_greedy_search, librnnt.ctc_beam_search])
def test_a_search_takes_one_utterance_and_no_lengths(search):
    batch = search(FRAMES, [6, 6], normalize=True)
    assert search(FRAMES, normalize=True) == batch
    assert search(FRAMES[1], normalize=True) == batch[1]
    assert search(FRAMES[1], 4, normalize=True) == search(FRAMES, [6, 4], normalize=True)[1]


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda x, log_probs=True: librnnt.rnnt_align(x[None], [1], log_probs=log_probs), "log_probs=False"),
        (
            lambda x, log_probs=True: librnnt.rnnt_align(x, [[1]], [1], [1], log_probs=log_probs),
            "log_probs=False",
        ),
    ],
)
def test_logits_as_log_probabilities_get_a_warning(call, remedy):
    logits = np.array([[1.0, 9], [8, 2]])
    for mistaken in logits, logits - 30:
        with pytest.warns(UserWarning, match=remedy) as caught:
            call(mistaken)
        assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        call(logits, log_probs=False)
        call((logits - np.logaddexp(*logits.T)[:, None]).astype(np.float16))


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"hotwords": ["cat"]}, "token numbers.*librnnt.CtcDecoder"),
        ({"hotwords": "cat"}, "token numbers.*librnnt.CtcDecoder"),
        ({"hotwords": {"cat": 2.0}}, "token numbers.*librnnt.CtcDecoder"),
        ({"language_model": "lm.arpa"}, "language_model is a str; .* start and advance.*librnnt.CtcDecoder"),
    ],
)
def test_text_in_place_of_tokens_is_explained(options, text):
    with pytest.raises(TypeError, match=text):
        librnnt.ctc_beam_search(FRAMES, normalize=True, **options)
