"""Hotwords as text fix a near miss, and nothing else."""

import numpy as np
import pytest
from spoken import LETTERS, TOKENS, real_clip, speak, write_model

from librnnt import CtcDecoder, Vocabulary

DECODER = CtcDecoder(LETTERS)
WEIGHTS = pytest.mark.parametrize("weight", [{}, {"hotword_weight": 10}, {"hotword_weight": 1e6}])


def near_miss(text):
    return speak(text, {text.index("k"): ("c", 1)})


@WEIGHTS
@pytest.mark.parametrize(
    ("said", "expected"),
    [("kat is here", "cat is here"), ("see my kat", "see my cat"), ("my kattle", "my kattle")],
)
def test_whole_words_match_the_first_and_last_too(said, expected, weight):
    assert DECODER.decode(near_miss(said)).text == said
    assert DECODER.decode(near_miss(said), hotwords=["cat"], **weight).text == expected


@WEIGHTS
def test_no_weight_writes_a_hotword_into_silence(weight):
    silence = np.zeros((60, len(TOKENS)), np.float32)
    silence[:, 0] = 10
    assert DECODER.decode(silence, hotwords=["museum"], **weight).text == ""


@WEIGHTS
def test_a_phrase_that_is_partly_spoken_evicts_nothing(weight):
    scores, vocabulary = real_clip()
    decoder = CtcDecoder(vocabulary)
    plain = decoder.decode(scores)
    found = decoder.decode(
        scores, hotwords=["mister john dashwood had then leisure museum of history"], **weight
    )
    assert "leisure to consider how" in plain.text
    assert (found.text, found.hotword_score) == (plain.text, 0)
    assert found.score == pytest.approx(plain.score, abs=0.01)


def test_ten_thousand_hotwords_leave_clear_speech_alone():
    scores, vocabulary = real_clip()
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (10000, 7))
    decoder = CtcDecoder(vocabulary)
    assert decoder.decode(scores, hotwords=map("".join, letters)).text == decoder.decode(scores).text


def test_weights_are_for_each_character_and_each_call():
    scores = near_miss("my kat")
    assert DECODER.decode(scores, hotwords="my cat", hotword_weight=2).hotword_score == pytest.approx(12)
    assert DECODER.decode(scores, hotwords={"cat": 0.5, "my": 1}).hotword_score == pytest.approx(3.5)
    assert DECODER.decode(scores, hotwords={"cat": 0.1}).text == "my kat"
    assert DECODER.decode(scores, hotwords={"kat": -1}).text == "my cat"
    assert DECODER.decode(scores, hotwords=[]) == DECODER.decode(scores)


def test_a_list_that_changes_between_calls_is_read_again():
    hotwords = ["cat"]
    assert DECODER.decode(near_miss("kat"), hotwords=hotwords).text == "cat"
    hotwords[0] = "dog"
    assert DECODER.decode(near_miss("kat"), hotwords=hotwords).text == "kat"


@pytest.mark.parametrize(
    "typed", ["cat's", "CAT'S", " Cat\u2019s\r\n", "\ufeffcat's", "\uff43at's", "cat's!"]
)
def test_hotwords_are_taken_as_people_type_them(typed):
    assert DECODER.decode(near_miss("kat's"), hotwords=[typed]).text == "cat's"
    assert CtcDecoder(LETTERS.upper()).decode(near_miss("kat's"), hotwords=[typed]).text == "CAT'S"


@pytest.mark.parametrize("hyphen", ["-", "\u2011"])
def test_a_hyphen_is_a_space_only_where_the_vocabulary_has_none(hyphen):
    assert DECODER.decode(near_miss("jean luk"), hotwords=[f"Jean{hyphen}Luc"]).text == "jean luc"
    tokens = [*TOKENS, "-"]
    scores = speak("jean-luk", {7: ("c", 1)}, tokens=tokens)
    assert CtcDecoder(Vocabulary(tokens)).decode(scores, hotwords=[f"Jean{hyphen}Luc"]).text == "jean-luc"


def test_a_turkish_capital_i_matches_a_small_one():
    assert DECODER.decode(near_miss("inki"), hotwords=["\u0130nci"]).text == "inci"


@pytest.mark.parametrize("pieces", [["\u2581k", "at"], ["\u2581", "k", "a", "t"]])
def test_any_spelling_in_pieces_matches(pieces):
    tokens = ["<blk>", "\u2581", "\u2581cat", "\u2581c", "\u2581k", "at", *"ckat"]
    place = next(i for i, piece in enumerate(pieces) if "k" in piece)
    scores = speak(pieces, {place: (pieces[place].replace("k", "c"), 1)}, tokens=tokens)
    assert CtcDecoder(Vocabulary(tokens)).decode(scores, hotwords=["cat"]).text == "cat"


def test_a_hotword_need_not_be_in_the_model(tmp_path):
    decoder, scores = CtcDecoder(LETTERS, write_model(tmp_path)), speak("the kat", {4: ("c", 4)})
    assert decoder.decode(scores).text == "the cat"
    assert decoder.decode(scores, hotwords=["kat"]).text == "the kat"


def test_those_that_cannot_be_spelt_are_reported_and_the_rest_used():
    for _ in range(2):
        with pytest.warns(UserWarning, match="cannot spell these hotwords.*: 'R2D2', '!'$") as caught:
            assert DECODER.decode(near_miss("kat"), hotwords=["R2D2", "", "cat", "!"]).text == "cat"
        assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("hotwords", "error", "message"),
    [
        ([[3, 1, 20]], TypeError, "must be strings"),
        ([("cat", 2.0)], TypeError, "a dict from strings to weights"),
        ({"cat": float("nan")}, ValueError, "weight of hotword 0 is nan"),
    ],
)
def test_bad_hotwords_are_explained(hotwords, error, message):
    with pytest.raises(error, match=message):
        DECODER.decode(near_miss("kat"), hotwords=hotwords)
