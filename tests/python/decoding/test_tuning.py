"""tune_weights finds weights that the decoder's own miss, and counts errors as jiwer does."""

import numpy as np
import pytest
from spoken import LETTERS, speak, write_model

from librnnt import CtcDecoder, tune_weights
from librnnt.decoding.tuning import _edit_distance

# The model prefers "the cat" by 2.5 ln 10 = 5.8, so only weights from 1.05 to 1.2 get all three right.
SCORES = [speak("the cut", {5: ("a", behind)}) for behind in (3, 6, 7)]
TEXTS = ["the cat", "The cat.", "\u201cthe CUT\u201d"]


@pytest.fixture
def decoder(tmp_path):
    return CtcDecoder(LETTERS, write_model(tmp_path), model_weight=0.1, word_bonus=0.5, class_margin=9)


def test_it_refines_to_weights_between_those_of_the_grid(decoder):
    seen = []
    tuning = tune_weights(decoder, iter(SCORES), TEXTS, model_weights=[0.75, 1.5], progress=seen.append)
    assert tuning.before == (0.1, 0.5, 2 / 6)
    assert (tuning.best.model_weight, tuning.best.error_rate) == (1.125, 0)
    assert (tuning.decoder.model_weight, tuning.decoder.word_bonus) == tuning.best[:2]
    assert [found.text for found in tuning.decoder.decode_batch(SCORES)] == ["the cat", "the cat", "the cut"]
    assert seen == tuning.trials
    assert decoder.model_weight == 0.1


def test_weights_that_cannot_be_bettered_are_kept(decoder):
    assert tune_weights(decoder, [speak("the cat")], ["the cat"]).best == (0.1, 0.5, 0)


def test_characters_can_be_counted(decoder):
    assert tune_weights(decoder, SCORES[:1], ["the cat"], split=list).before.error_rate == 1 / 7


@pytest.mark.frameworks
def test_errors_are_those_of_jiwer():
    import jiwer

    random = np.random.default_rng(0)
    for _ in range(200):
        said, found = (random.choice(["a", "bb", "c"], random.integers(n, 9)).tolist() for n in (1, 0))
        counts = jiwer.process_words(" ".join(said), " ".join(found))
        assert _edit_distance(said, found) == counts.substitutions + counts.deletions + counts.insertions


def test_bad_input_is_explained(decoder):
    with pytest.raises(ValueError, match="3 utterances and 1 texts"):
        tune_weights(decoder, SCORES, TEXTS[:1])
    with pytest.raises(ValueError, match="texts have no words"):
        tune_weights(decoder, SCORES, ["", " ", "..."])
    with pytest.raises(ValueError, match="no n-gram model"):
        tune_weights(CtcDecoder(LETTERS), SCORES, TEXTS)
