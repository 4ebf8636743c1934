"""CtcDecoder: its results, its models and lexicons, and that every way to call it agrees."""

import copy
import gc
import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from spoken import ARPA, LETTERS, TOKENS, real_clip, speak, write_model

import librnnt
from librnnt import CtcDecoder, Vocabulary

CUT = speak("the cut sat", {5: ("a", 1)})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return librnnt.NgramModel.load(write_model(tmp_path_factory.mktemp("model")))


def noisy(seed, frames):
    return 3 * np.random.default_rng(seed).standard_normal((frames, len(TOKENS)), np.float32)


def test_a_result_has_text_tokens_times_and_confidences():
    found = CtcDecoder(LETTERS).decode(speak("a cut", {3: ("a", 1)}))
    assert found.text == str(found) == LETTERS.decode(found.tokens) == "a cut"
    assert (found.frames, found.end_frames) == ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9])
    doubt = 1 / (1 + math.exp(-1))
    assert found.confidences == pytest.approx([1, 1, 1, doubt, 1], abs=1e-3)
    assert [word[:3] for word in found.words] == [("a", 0, 1), ("cut", 4, 9)]
    assert [word.confidence for word in found.words] == pytest.approx([1, doubt], abs=1e-3)
    assert found.score == found.acoustic_score == pytest.approx(math.log(doubt), abs=1e-2)


def test_no_frames_give_the_empty_text(model):
    found = CtcDecoder(LETTERS, model).decode(np.zeros((0, len(TOKENS))))
    assert (found.text, found.words, found.tokens) == ("", [], [])


def test_real_speech_gives_the_words_of_the_greedy_search():
    scores, vocabulary = real_clip()
    greedy = vocabulary.decode(librnnt.ctc_greedy_search(scores)[0].tokens)
    assert "leisure to consider how" in greedy
    assert CtcDecoder(vocabulary).decode(scores).text == greedy


@pytest.mark.parametrize("within_sentence", [False, True])
def test_the_model_changes_the_text_by_the_documented_score(model, within_sentence):
    assert CtcDecoder(LETTERS).decode(CUT).text == "the cut sat"
    decoder = CtcDecoder(LETTERS, model, model_weight=0.7, word_bonus=0.25, within_sentence=within_sentence)
    found = decoder.decode(CUT)
    ends = {"sentence_start": not within_sentence, "sentence_end": not within_sentence}
    assert found.text == "the cat sat"
    assert found.language_model_score == pytest.approx(0.7 * model.score(found.text, **ends) + 3 * 0.25)
    assert found.score == pytest.approx(found.acoustic_score + found.language_model_score)


def test_unpruned_it_equals_enumeration(model):
    vocabulary = Vocabulary(["<blank>", "\u2581c", "\u2581cat", "at", "\u2581is"])
    logits = np.random.default_rng(0).standard_normal((4, 5))
    probabilities = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    heard = {}
    for path in itertools.product(range(5), repeat=4):
        text = vocabulary.decode([token for token, _ in itertools.groupby(path)])
        heard[text] = heard.get(text, 0) + probabilities[range(4), path].prod()

    def score(text):
        words = sum(0.5 + (0 if word in model else -2 - 0.25 * len(word)) for word in text.split())
        return math.log(heard[text]) + 0.3 * model.score(text) + words

    weights = {"model_weight": 0.3, "word_bonus": 0.5, "unknown_word_score": -2, "unknown_byte_score": -0.25}
    decoder = CtcDecoder(vocabulary, model, beam_width=2000, class_margin=0, score_margin=0, **weights)
    found = {each.text: each.score for each in decoder.decode_nbest(logits, 2000)}
    assert found == pytest.approx({text: score(text) for text in heard}, abs=1e-5)
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_a_model_may_be_a_path_and_in_the_other_case(model, tmp_path):
    expected = CtcDecoder(LETTERS, model).decode(CUT)
    assert CtcDecoder(LETTERS, str(model.path)).decode(CUT) == expected
    shouted = CtcDecoder(LETTERS.upper(), model).decode(CUT, hotwords={"Sat": 0})
    assert (shouted.text, shouted.words[1].text, shouted.score) == ("THE CAT SAT", "CAT", expected.score)
    capitals = ARPA
    for word in ("the", "cat", "cut", "sat", "here", "is"):
        capitals = capitals.replace(word, word.upper())
    assert CtcDecoder(LETTERS, write_model(tmp_path, capitals)).decode(CUT) == expected


def test_a_model_in_another_script_is_refused(model):
    with pytest.raises(ValueError, match="can spell hardly any"):
        CtcDecoder(Vocabulary(["<pad>", "|", *"\u0434\u0436\u044f"]), model)


def test_a_lexicon_favours_its_words_and_a_closed_one_allows_no_others():
    scores = speak("the kat", {4: ("c", 3)})
    mild = {"lexicon": ["The", "CAT"], "unknown_word_score": -1, "unknown_byte_score": 0}
    assert CtcDecoder(LETTERS, **mild).decode(scores).text == "the kat"
    assert CtcDecoder(LETTERS, lexicon=["the", "cat"]).decode(scores).text == "the cat"
    closed = CtcDecoder(LETTERS, closed=True, **mild)
    assert [found.text for found in closed.decode_nbest(scores, 5)] == ["the cat"]
    assert closed.decode(scores, hotwords=["kat"]).text == "the kat"
    with pytest.raises(ValueError, match=r"no text fits scores.*closed lexicon"):
        closed.decode(np.where(speak("dog") > 0, 0, -np.inf))


@pytest.mark.parametrize(
    "content",
    [b"the\ncat\n", b"\xef\xbb\xbfcat\r\n\r\nthe", b" the\tt h e |\rcat 7\r", b"the\xc2\xa0\ncat \n"],
)
def test_a_lexicon_file_as_people_save_it(tmp_path, content):
    (tmp_path / "words.txt").write_bytes(content)
    decoder = CtcDecoder(LETTERS, lexicon=tmp_path / "words.txt", closed=True)
    assert decoder.decode(speak("the kat", {4: ("c", 3)})).text == "the cat"


def test_a_lexicon_file_in_another_encoding_is_named(tmp_path):
    (tmp_path / "words.txt").write_text("the\ncat\n", encoding="utf-16")
    with pytest.raises(ValueError, match=r"words\.txt: it is not UTF-8"):
        CtcDecoder(LETTERS, lexicon=tmp_path / "words.txt")


class Dislikes:
    def __init__(self, token):
        self.token = TOKENS.index(token)

    def start(self):
        return 0

    def advance(self, state, token):
        return 0, -3.0 * (token == self.token)


def test_a_model_in_python_scores_tokens_and_its_exceptions_come_through():
    decoder = CtcDecoder(LETTERS, Dislikes("u"))
    stream = decoder.stream()
    stream.feed(CUT)
    assert decoder.decode(CUT).text == decoder.decode_batch([CUT])[0].text == stream.finish().text
    assert decoder.decode(CUT).text == "the cat sat"
    decoder.model.advance = lambda state, token: 1 / 0
    with pytest.raises(ZeroDivisionError):
        decoder.decode(CUT)


def test_batches_equal_single_calls(model, monkeypatch):
    decoder = CtcDecoder(LETTERS, model)
    lengths = [9, 30, 0, 17]
    padded = np.stack([noisy(seed, 30) for seed in range(4)])
    separate = [rows[:length] for rows, length in zip(padded, lengths, strict=True)]
    expected = [decoder.decode(rows, hotwords=["cat"]) for rows in separate]
    time_first = np.ascontiguousarray(padded.swapaxes(0, 1))
    for batch in padded, list(padded), time_first.swapaxes(0, 1):
        assert decoder.decode_batch(batch, lengths, hotwords=["cat"], num_threads=2) == expected
    assert decoder.decode_batch(iter(separate), hotwords=["cat"]) == expected
    assert decoder.decode(time_first[:, 1], hotwords=["cat"]) == expected[1]
    assert decoder.decode_batch_nbest(separate, nbest=3) == [decoder.decode_nbest(x, 3) for x in separate]
    assert decoder.decode_batch([]) == []
    monkeypatch.setattr("librnnt._inputs.frames._MAX_PADDED_BYTES", 2 * separate[3].nbytes)
    assert decoder.decode_batch(separate, hotwords=["cat"]) == expected


@pytest.mark.parametrize("dtype", ["float16", "float64", ">f4"])
def test_other_types_of_scores(model, dtype):
    assert CtcDecoder(LETTERS, model).decode(CUT.astype(dtype)).text == "the cat sat"


@pytest.mark.parametrize("chunk", [1, 7, 100])
def test_a_stream_equals_the_offline_search(model, chunk):
    decoder, scores = CtcDecoder(LETTERS.upper(), model), noisy(0, 40)
    stream = decoder.stream(nbest=3, hotwords=["a cat"])
    for _ in range(2):
        for first in range(0, len(scores), chunk):
            stream.feed(scores[first : first + chunk])
            assert stream.best().end_frames[-1:] <= [first + chunk]
        assert stream.finish() == stream.nbest()[0]
        assert stream.nbest() == decoder.decode_nbest(scores, 3, hotwords=["a cat"])
        with pytest.raises(ValueError, match="finished"):
            stream.feed(scores)
        stream.reset()


def test_a_stream_outlives_its_decoder(tmp_path):
    stream = CtcDecoder(Vocabulary(TOKENS), write_model(tmp_path)).stream(hotwords=["sat"])
    gc.collect()
    stream.feed(CUT)
    assert stream.finish().text == "the cat sat"


def test_replace_equals_a_new_decoder_and_leaves_the_old_one(model):
    decoder, options = CtcDecoder(LETTERS, model), {"model_weight": 0, "word_bonus": -1, "beam_width": 3}
    assert decoder.replace(**options).decode(CUT) == CtcDecoder(LETTERS, model, **options).decode(CUT)
    assert decoder.replace(**options).decode(CUT).text == "the cut sat"
    assert decoder.decode(CUT).text == "the cat sat"


def test_decoders_and_results_can_be_copied_and_pickled(model):
    decoder = CtcDecoder(LETTERS, model, lexicon=["the", "cut"], beam_width=7).replace(word_bonus=3)
    expected = decoder.decode(CUT)
    for twin in copy.deepcopy(decoder), pickle.loads(pickle.dumps(decoder)):
        assert twin.decode(CUT) == pickle.loads(pickle.dumps(expected))


def test_threads_share_a_decoder_with_their_own_hotwords(model):
    decoder = CtcDecoder(LETTERS, model)
    scores = speak("the kit", {5: ("a", 1), 4: ("b", 1)})
    words = ["kat", "bit", "bat", "kit"] * 25
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda word: decoder.decode(scores, hotwords=[word]).text, words))
    assert found == [f"the {word}" for word in words]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: d.decode(CUT[None]), ValueError, "give a batch to decode_batch"),
        (lambda d: d.decode(CUT.T), ValueError, "classes must be the last axis"),
        (lambda d: d.decode(np.zeros((3, 30))), ValueError, "give it blank=29"),
        (lambda d: d.decode(CUT.argmax(1)), TypeError, "type int64"),
        (lambda d: d.decode(CUT * np.nan), ValueError, "scores holds NaN"),
        (lambda d: d.decode_batch([CUT[:2], CUT * np.nan]), ValueError, r"scores\[1\] holds NaN"),
        (lambda d: d.decode_batch([CUT, CUT[:, 1:]]), ValueError, r"scores\[1\] has shape"),
        (lambda d: d.decode_batch([CUT], [99]), ValueError, r"input_lengths\[0\] is 99"),
        (lambda d: d.decode_batch(CUT[None], [99]), ValueError, r"input_lengths\[0\] is 99"),
        (lambda d: d.decode_nbest(CUT, 9, beam_width=3), ValueError, "nbest is 9"),
        (lambda d: d.replace(model_weight=-1), ValueError, "model_weight"),
        (lambda d: d.replace(class_margin=-1).decode(CUT), ValueError, "class_margin"),
        (lambda d: pickle.dumps(d.stream()), TypeError, "cannot be copied"),
        (lambda d: CtcDecoder(TOKENS), TypeError, "librnnt.Vocabulary"),
        (lambda d: CtcDecoder(LETTERS, 3), TypeError, "must be an NgramModel"),
        (lambda d: CtcDecoder(LETTERS, "missing.arpa"), FileNotFoundError, "missing.arpa"),
        (lambda d: CtcDecoder(LETTERS, closed=True), ValueError, "neither a lexicon nor a model"),
        (lambda d: CtcDecoder(LETTERS, lexicon=[]), ValueError, "lexicon has no words"),
    ],
)
def test_bad_input_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call(CtcDecoder(LETTERS))


def test_the_beam_widens_to_nbest():
    decoder = CtcDecoder(Vocabulary(["<blk>", *"abcde"]), beam_width=2)
    assert [found.text for found in decoder.decode_nbest(-np.arange(6.0)[None], 4)] == ["", "a", "b", "c"]


def test_a_model_whose_words_are_the_tokens(tmp_path):
    model, tokens = write_model(tmp_path), ["<blk>", "the", "cat", "cut"]
    scores = speak(["the", "cut"], {1: ("cat", 1)}, tokens=tokens)
    assert CtcDecoder(librnnt.Vocabulary(tokens, style="words"), model).decode(scores).text == "the cat"
    assert CtcDecoder(librnnt.Vocabulary(tokens), model).decode(scores).tokens == [1, 2]


@pytest.mark.frameworks
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_are_taken_as_a_model_gives_them(dtype):
    import torch

    decoder, scores = CtcDecoder(LETTERS), torch.tensor(CUT).to(getattr(torch, dtype)).requires_grad_()
    expected = decoder.decode(scores.detach().float().numpy())
    assert decoder.decode(scores) == expected
    assert decoder.decode_batch(scores[None]) == decoder.decode_batch([scores]) == [expected]
