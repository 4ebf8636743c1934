"""Hotwords and lexicons match other cases, possessives and attached particles, but no other words."""

import string

import pytest
from spoken import speak, write_model

from librnnt import CtcDecoder, Vocabulary

TOKENS = ["<pad>", "|", *string.ascii_letters, *"'\u2019.éÉмМиИрР한빛빗은에서는들나무"]
BOTH_CASES = Vocabulary(TOKENS)


def earned(said, hotwords):
    found = CtcDecoder(BOTH_CASES).decode(speak(said, tokens=TOKENS), hotwords=hotwords)
    assert found.text == said
    return found.hotword_score


def is_known(said, word):
    decoder = CtcDecoder(BOTH_CASES, lexicon=[word])
    return decoder.decode(speak(said, tokens=TOKENS)).language_model_score == 0


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("cache", "Cache"),
        ("cache", "CACHE."),
        ("élan", "Élan"),
        ("мир", "Мир"),
        ("o'brien", "O'Brien"),
        ("Cathy", "Cathy's"),
        ("cathy", "Cathy\u2019s."),
        ("cathy", "CATHY'S"),
        ("James", "James'"),
        ("Ankara", "Ankara'da"),
        ("한빛", "한빛은"),
        ("한빛", "한빛들에서는"),
    ],
)
def test_other_forms_match(word, said):
    assert earned(said, [word]) == len(word)
    assert earned(said, {word: -0.5}) == -0.5 * len(word)
    assert is_known(said, word)


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("Cathy", "cathy"),
        ("iPhone", "IPhone"),
        ("cat", "Catalogue"),
        ("cat", "cats"),
        ("cat", "bobcat's"),
        ("don", "don't"),
        ("brien", "O'Brien"),
        ("한빛", "한빛나무"),
    ],
)
def test_other_words_do_not(word, said):
    assert earned(said, [word]) == 0
    assert not is_known(said, word)


@pytest.mark.parametrize(
    ("hotwords", "said", "bonus"),
    [
        (["bank of it"], "Bank of IT's", 7),
        (["Europe"], "L'Europe", 6),
        (["Cathy"], "'Cathy'", 5),
        (["cathy", "Cathy"], "Cathy", 5),
        (["Ann", "Ann's"], "Ann's", 5),
        (["NASA"], "NASA", 4),
        (["NASA"], "Nasa", 2),
    ],
)
def test_what_a_match_earns(hotwords, said, bonus):
    assert earned(said, hotwords) == bonus


@pytest.mark.parametrize(
    ("word", "said", "meant", "expected"),
    [
        ("Cathy", "Kathy's", "C", "Cathy's"),
        ("cache", "Kache", "C", "Cache"),
        ("CACHE", "Kache", "C", "Cache"),
    ],
)
def test_a_near_miss_is_fixed_with_few_capitals(word, said, meant, expected):
    tokens = ["<pad>", "|", *string.ascii_lowercase, *"'CK"]
    vocabulary, scores = Vocabulary(tokens), speak(said, {0: (meant, 1)}, tokens=tokens)
    assert CtcDecoder(vocabulary).decode(scores, hotwords=[word]).text == expected
    assert CtcDecoder(vocabulary, lexicon=[word], closed=True).decode(scores).text == expected


def test_mixed_case_is_kept_beside_a_model_in_one_case(tmp_path):
    decoder = CtcDecoder(BOTH_CASES, write_model(tmp_path))
    scores = speak("The cat", {4: ("C", 1)}, tokens=TOKENS)
    assert decoder.decode(scores).text == "The cat"
    assert decoder.decode(scores, hotwords=["Cat"]).text == "The Cat"
