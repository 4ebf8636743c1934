import copy
import math

import numpy as np
import pytest
from conftest import ROOT

import librnnt
from librnnt import CtcStream, Outcome, ctc_beam_search

RANDOM = np.random.default_rng(0).standard_normal((2, 12, 4))


def texts(hypotheses):
    return [(h.tokens, pytest.approx(h.score, abs=1e-6)) for h in hypotheses]


class Bigrams:
    """Dislikes rising pairs, and ending on 1."""

    def start(self):
        return None

    def advance(self, state, token):
        return token, -1.0 if state is not None and token > state else 0.25

    def finish(self, state):
        return -2.0 if state == 1 else 0.0


def test_scores_frames_and_fewer_hypotheses_than_asked_for():
    (found,) = ctc_beam_search(np.log([[[0.6, 0.4]] * 2]), [2], beam_width=5, nbest=5)
    assert texts(found) == [([1], -0.446287), ([], -1.021651)]
    log_probs = np.log([[[0.1, 0.9], [0.9, 0.1], [0.1, 0.9]]])
    for search in (ctc_beam_search, librnnt.ctc_greedy_search):
        ((best,),) = search(log_probs, [3])
        assert (best.tokens, best.frames, best.score) == ([1, 1], [0, 2], pytest.approx(-0.316082, abs=1e-6))


def test_an_unpruned_score_is_minus_the_loss():
    for best in ctc_beam_search(RANDOM[:1], [5], beam_width=400, nbest=6, normalize=True, blank=-1)[0]:
        loss = librnnt.ctc_loss(RANDOM[:1], [best.tokens], [5], [len(best.tokens)], blank=3)
        assert best.score == pytest.approx(-loss.costs[0])


def test_hotwords():
    log_probs = np.log([[[0.1, 0.4, 0.5]]])
    assert texts(ctc_beam_search(log_probs, [1], hotwords=[[1, 2]], hotword_bonus=3)[0]) == [([2], -0.693147)]
    ((best,),) = ctc_beam_search(log_probs, [1], hotwords=[[2, 2], [1]], hotword_bonus=[1, 3])
    assert (best.tokens, best.hotword_score, best.acoustic_score) == ([1], 3, pytest.approx(math.log(0.4)))


@pytest.mark.parametrize("bonus", [1.0, 3.0])
@pytest.mark.parametrize("options", [{}, {"beam_width": 1}, {"score_margin": 5.0}])
@pytest.mark.parametrize(
    "phrase",
    [
        "mister john dashwood had then leisure museum of history",
        "consider how much there is a zebra crossing",
    ],
)
def test_a_phrase_that_is_partly_spoken_destroys_no_words(phrase, options, bonus):
    clip = np.load(ROOT / "tests" / "data" / "wav2vec2.npz")
    hotword = [clip["vocabulary"].tolist().index(letter) for letter in phrase.replace(" ", "|")]
    (plain,) = ctc_beam_search(clip["log_probs"], **options)
    assert "leisure|to|consider|how" in "".join(clip["vocabulary"][plain.tokens])
    (found,) = ctc_beam_search(clip["log_probs"], hotwords=[hotword], hotword_bonus=bonus, **options)
    # The phrase may be forced on the speech only where its bonus pays for that.
    assert found.score >= plain.score - 1e-3
    assert found.tokens == plain.tokens or (bonus > 1 and found.hotword_score > 0)


def test_language_model_and_streaming():
    options = {"nbest": 3, "normalize": True, "language_model": Bigrams(), "hotwords": [[3, 1]]}
    offline = ctc_beam_search(RANDOM, [12, 12], **options)
    stream = CtcStream(4, **options)
    for frames, expected in zip(RANDOM, offline, strict=True):
        for chunk in np.split(frames, [0, 1, 5]):
            stream.feed(chunk)
            assert stream.best()
        assert stream.finish() == expected
        stream.reset()
        tokens = expected[0].tokens
        pairs = sum(Bigrams().advance(*pair)[1] for pair in zip([None, *tokens], tokens, strict=False))
        assert expected[0].language_model_score == pytest.approx(pairs + Bigrams().finish(tokens[-1]))


def test_an_exception_in_the_model_reaches_the_caller():
    class Broken(Bigrams):
        def advance(self, state, token):
            raise KeyError(token)

    with pytest.raises(KeyError):
        ctc_beam_search(RANDOM, [12, 12], language_model=Broken())
    stream = CtcStream(4, language_model=Broken())
    with pytest.raises(KeyError):
        stream.feed(RANDOM[0])
    with pytest.raises(ValueError, match="reset"):
        stream.best()


def test_nan_is_an_outcome_of_its_own_utterance():
    spoiled = RANDOM.copy()
    spoiled[0, 3, 1] = np.nan
    for search in (ctc_beam_search, librnnt.ctc_greedy_search):
        first, second = search(spoiled, [12, 12], normalize=True)
        assert (first, first.outcome) == ([], Outcome.NOT_FINITE)
        assert second == search(RANDOM, [12, 12], normalize=True)[1]


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"beam_width": 0}, "beam_width is 0"),
        ({"beam_width": 2, "nbest": 3}, "nbest is 3"),
        ({"hotwords": [[4]]}, "hotword"),
        ({"hotwords": [1, 2]}, "hotwords"),
        ({"hotwords": [[1]], "hotword_bonus": [1, 2]}, "hotword_bonus"),
        ({"score_margin": -1}, "score_margin is -1"),
        ({"input_lengths": [13, 1]}, "input_lengths"),
    ],
)
def test_bad_input_is_named(options, text):
    with pytest.raises(ValueError, match=text):
        ctc_beam_search(RANDOM, **{"input_lengths": [12, 12]} | options)


def test_a_stream_refuses_to_be_copied_and_hotwords_are_no_mapping():
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(librnnt.CtcStream(5, hotwords=None))
    with pytest.raises(TypeError, match="hotword_bonus"):
        librnnt.CtcStream(5, hotwords={(1, 2): 9.0})
