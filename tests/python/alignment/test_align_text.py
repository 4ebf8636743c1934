"""align_text, on made-up scores whose right times are known, and on one real clip."""

import itertools
import signal
import time
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spoken import LETTERS, TOKENS, real_clip, speak

import librnnt
from librnnt import Vocabulary, align_text


def times(aligned):
    return [(item.text, item.start, item.end) for item in aligned]


def assert_said(typed, said, tokens=TOKENS):
    """`typed` is spelt exactly as the tokens `said`: any other spelling would lower the confidence."""
    (segment,) = align_text(speak(said, tokens=tokens, lead=20), typed, Vocabulary(tokens))
    assert (segment.text, segment.start, segment.end) == (typed, 0, 2 * len(said) - 1)
    assert segment.confidence > 0.9999
    return segment.words


def test_other_speech_and_unspoken_text_shift_nothing():
    said = "welcome everybody the cat sat hmm well anyway it was here goodbye"
    segments = ["The cat sat.", "Nobody read this one.", "", "It was here!"]
    found = align_text(speak(said), segments, LETTERS)
    first, second = 2 * said.index("the cat"), 2 * said.index("it was")
    assert times(found) == [
        (segments[0], first, first + 21),
        (segments[1], None, None),
        ("", None, None),
        (segments[3], second, second + 21),
    ]
    assert [segment.spoken for segment in found] == [True, False, False, True]
    assert times(found[0].words)[1:] == [("cat", first + 8, first + 13), ("sat.", first + 16, first + 21)]
    assert [(word.spoken, word.confidence) for word in found[1].words] == [(False, 0)] * 4


def test_a_real_clip_gets_the_times_of_ctc_align():
    scores, vocabulary = real_clip()
    text = librnnt.CtcDecoder(vocabulary).decode(scores).text
    labels = vocabulary.spell(text)
    plain = librnnt.ctc_align(scores[None], [labels], [len(scores)], [len(labels)])
    (segment,) = align_text(scores, f"“{text.title()}.”", vocabulary)
    assert len(segment.words) == len(text.split())
    for word in segment.words:
        first = max(word.offset - 1, 0)
        last = first + len(word.text.strip("“.”")) - 1
        assert (word.start, word.end) == (plain.spans[0, first, 0], plain.spans[0, last, 1])


def test_the_text_of_other_audio_is_unspoken():
    scores, vocabulary = real_clip()
    found = align_text(scores, ["Please hold the line.", "Your call is important to us."], vocabulary)
    assert [segment.spoken for segment in found] == [False, False]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("“DON\u2019T,” she said…", "don't she said"),
        ("\u2018Well\u2019 (twice)", "well twice"),
        ("well-known—or not/never", "well known or not never"),
        ("\ufeff so\u00adft\u00a0 ﬁsh\r\n\tnow ", "soft fish now"),
        ("Café naïve Việt", "cafe naive viet"),
        (unicodedata.normalize("NFD", "Café naïve Việt"), "cafe naive viet"),
        ("Bjørn Łódź Straße Œuvre İzmir", "bjorn lodz strasse oeuvre izmir"),
        ("yes — no ... * maybe", "yes no maybe"),
        ("♪ la la ♪", "la la"),
        (">> yes --> no | so ~ on", "yes no so on"),
        ("Acme™ wins😀 \u2764\ufe0f", "acme wins"),
        ("_very_ \uff21\uff22", "very ab"),
    ],
)
def test_text_as_people_type_it(typed, said):
    words = assert_said(typed, said)
    assert [word.text for word in words] == typed.split()
    assert [typed[word.offset :][: len(word.text)] for word in words] == typed.split()
    assert [word.spoken for word in words] == [any(map(str.isalpha, word)) for word in typed.split()]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_only_the_accents_that_the_vocabulary_lacks_are_stripped(form):
    typed = unicodedata.normalize(form, "Été à Việt")
    assert_said(typed, "été a viêt", [*TOKENS, "é", "ê"])
    assert_said(typed, "e\u0301te\u0301 a viet", [*TOKENS, "\u0301"])


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("Καλός ΔΡΟΜΟΣ", "καλοσ δρομοσ"),
        ("مـــرحبا بک", "مرحبا بك"),
        ("كتاب علي", "کتاب علی"),
        ("Ёлка, мой друг!", "елка мой друг"),
        ("كَتَبَ، الولد؟", "كتب الولد"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
    ],
)
def test_other_alphabets(typed, said):
    assert len(assert_said(typed, said, ["<pad>", "|", *sorted(set(said) - {" "})])) == len(said.split())


@pytest.mark.parametrize("word", ["1984", "$5.50,", "21st", "&", "Ωμέγα", "°", "℃", "+", ">"])
def test_what_cannot_be_spelt_matches_any_speech(word):
    (segment,) = align_text(speak("it was something long ago"), f"It was {word} long ago", LETTERS)
    assert times(segment.words)[1:4] == [("was", 6, 11), (word, 14, 31), ("long", 34, 41)]


def test_a_picture_takes_no_speech():
    found = align_text(speak("well now the cat sat and so on"), ["♪", ">> The cat sat ♪"], LETTERS)
    assert [(segment.start, segment.end) for segment in found] == [(None, None), (18, 39)]


def test_a_word_may_be_partly_a_wildcard():
    (segment,) = align_text(speak("read catch twenty two now"), "Read Catch-22 now", LETTERS)
    assert times(segment.words)[1] == ("Catch-22", 10, 41)


@pytest.mark.parametrize("space", [[], ["|"]])
def test_each_character_of_a_script_without_spaces_is_a_word(space):
    words = assert_said("他说「你好」。", "他说你好", ["<pad>", *space, *"你好他说"])
    assert times(words) == [("他", 0, 1), ("说", 2, 3), ("「你", 4, 5), ("好」。", 6, 7)]


def test_spaces_and_numbers_within_such_a_script():
    tokens = [*TOKENS, *"我有个ที่นี"]
    words = assert_said("我有 OK ที่นี่", "我有 ok ที่นี่", tokens)
    assert times(words)[1:] == [("有", 2, 3), ("OK", 6, 9), ("ที่", 12, 17), ("นี่", 18, 23)]
    (segment,) = align_text(speak("我有ten个", tokens=tokens), "我有10个", Vocabulary(tokens))
    assert times(segment.words) == [("我", 0, 1), ("有", 2, 3), ("10", 4, 9), ("个", 10, 11)]


def test_characters_that_share_a_piece_are_one_word():
    tokens = ["<blk>", "▁", "▁the", "東京", "東", "京", "です", "で", "す", "へ"]
    words = assert_said("東京へ、です。", ["東京", "へ", "です"], tokens)
    assert times(words) == [("東京", 0, 1), ("へ、", 2, 3), ("です。", 4, 5)]


def test_pieces():
    tokens = ["<blk>", "▁", "▁the", "▁c", "at", "s", "a", "t"]
    words = assert_said("The cats sat.", ["▁the", "▁c", "at", "s", "▁", "s", "at"], tokens)
    assert times(words) == [("The", 0, 1), ("cats", 2, 7), ("sat.", 10, 13)]
    assert_said("The cats.", ["the", "cat", "##s"], ["[PAD]", "the", "cat", "##s"])


def test_bytes_spell_letters_but_not_digits():
    tokens = ["<blk>", "▁caf", "▁two", *(f"<0x{byte:02X}>" for byte in range(256))]
    said = ["▁caf", "<0xC3>", "<0xA9>", "▁two", "▁caf"]
    (segment,) = align_text(speak(said, tokens=tokens, lead=20), "Café, 2 caf", Vocabulary(tokens))
    assert times(segment.words) == [("Café,", 0, 5), ("2", 6, 7), ("caf", 8, 9)]
    assert min(word.confidence for word in segment.words) > 0.99


def test_phonemes_are_taken_as_they_are():
    tokens = ["<blk>", "@", "a:", "?", "T"]
    said = ["?", "a:", "T", "@"]
    (segment,) = align_text(speak(said, tokens=tokens), " ".join(said), Vocabulary(tokens, style="words"))
    assert [word.start for word in segment.words] == [0, 2, 4, 6]


def test_case_and_punctuation_need_not_be_the_models():
    tokens = [*TOKENS, *"ABCDEFGHIJKLMNOPQRSTUVWXYZ", *',.?-"']
    for typed in "“Well, is Ann well-off?”", "WELL IS ANN WELL OFF", "well; is ann well off!":
        (segment,) = align_text(
            speak("Well, is Ann well-off?", tokens=tokens, lead=20), typed, Vocabulary(tokens)
        )
        assert (segment.start, segment.end, round(segment.confidence, 4)) == (0, 41, 1)


def test_the_best_path_of_any_spelling_equals_enumeration():
    tokens = ["<blk>", "a", "b", "ab", "ba", "aba", "bb"]
    paths = np.array(list(itertools.product(range(len(tokens)), repeat=5)))
    texts = np.array(["".join(tokens[v] for v, _ in itertools.groupby(path) if v) for path in paths])
    random = np.random.default_rng(0)
    for word in ["aba", "abab", "abba", "aab", "babab"] * 8:
        # Within the reach of no penalty: every class is near the best, which is never the blank.
        scores = random.uniform(0, 4, (5, len(tokens)))
        scores[:, 0] = scores[:, 1:].max(1) - random.uniform(0.1, 2, 5)
        scores -= np.logaddexp.reduce(scores, 1, keepdims=True)
        best = max(paths[texts == word], key=lambda path: scores[range(5), path].sum())
        start, end = np.flatnonzero(best)[[0, -1]] + [0, 1]
        (found,) = align_text(scores, word, Vocabulary(tokens), skippable=False, filler_penalty=1e3)
        assert (found.start, found.end) == (start, end)
        assert found.confidence == pytest.approx(np.exp(scores[range(5), best])[start:end].mean())


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.text(" a'-.1é\u0301\u200d北京「」ที่\udc80"), max_size=3))
def test_any_text_comes_back_whole_and_in_order(segments):
    segments = ["a " * (20 + sum(map(len, segments))), *segments]
    for tokens in [*TOKENS, "北", "-"], ["<blk>", "▁", "▁a", "a", "a.", "北京", "北", "京", "é"]:
        scores = np.zeros((40 * len(segments[0]), len(tokens)))
        found = align_text(scores, segments, Vocabulary(tokens), skippable=False)
        assert [segment.text for segment in found] == segments
        for segment in found:
            assert "".join(word.text for word in segment.words) == "".join(segment.text.split())
        edges = [t for segment in found for w in segment.words if w.spoken for t in (w.start, w.end)]
        assert edges == sorted(edges)


def test_options():
    scores, segments = speak("the cat sat hello there"), ["the cat sat", "good night"]

    def spoken(**options):
        return [segment.spoken for segment in align_text(scores, segments, LETTERS, **options)]

    assert spoken() == spoken(skippable=[False, True]) == [True, False]
    assert spoken(skippable=False) == spoken(skippable=np.array([True, False])) == [True, True]
    assert spoken(skip_penalty=1000) == spoken(filler_penalty=100, skip_penalty=100) == [True, True]


def test_nothing_to_align():
    assert align_text(speak("cat"), [], LETTERS) == []
    assert not any(segment.spoken for segment in align_text(speak("cat"), ["", " ", "…"], LETTERS))
    assert times(align_text(np.zeros((0, len(LETTERS))), "cat", LETTERS)) == [("cat", None, None)]


def test_any_float_type_and_layout():
    scores = speak("oh the cat")
    for form in scores.astype("float16"), np.asfortranarray(scores), np.repeat(scores, 2, 0)[::2]:
        assert times(align_text(form, iter(["the cat"]), LETTERS)) == [("the cat", 6, 19)]


@pytest.mark.frameworks
def test_a_models_own_output():
    import torch

    scores = torch.tensor(speak("oh the cat"), requires_grad=True)
    for form in scores, scores.bfloat16():
        assert times(align_text(form, "the cat", LETTERS)) == [("the cat", 6, 19)]
        assert librnnt.ctc_align(form, LETTERS.spell("oh the cat"), log_probs=False).spans[-1, 0] == 18


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"segments": "Привет, как дела?"}, ValueError, "only 0 of 3 words, and not 'Привет,'"),
        ({"segments": ["cat", 3]}, TypeError, r"segments\[1\] is 3"),
        ({"segments": b"cat"}, TypeError, "segments is a bytes"),
        ({"segments": {"first": "cat"}}, TypeError, "segments is a dict"),
        ({"vocabulary": TOKENS}, TypeError, "must be a librnnt.Vocabulary"),
        ({"scores": speak("cat")[:, :-1]}, ValueError, "28 classes and the vocabulary has 29"),
        ({"scores": speak("cat").T}, ValueError, "classes must be the last axis"),
        ({"scores": speak("cat")[None]}, ValueError, r"must be \(T, V\)"),
        ({"scores": speak("cat", {1: ("x", np.nan)})}, ValueError, "NaN"),
        ({"segments": "the cat sat", "skippable": False}, ValueError, "do not fit the 6 frames"),
        ({"skippable": [True, False]}, ValueError, "each of the 1 segments"),
        ({"skippable": [0]}, ValueError, "True or False"),
        ({"filler_penalty": -1}, ValueError, "filler_penalty"),
        ({"skip_penalty": np.nan}, ValueError, "skip_penalty"),
    ],
)
def test_bad_input(change, error, message):
    with pytest.raises(error, match=message):
        align_text(**{"scores": speak("cat"), "segments": "cat", "vocabulary": LETTERS} | change)


@pytest.mark.linux
def test_ctrl_c_ends_a_long_search():
    scores = np.broadcast_to(speak("a")[0], (2_000_000, len(LETTERS)))
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    began = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            align_text(scores, ["abcdefghij" * 10] * 500, LETTERS)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert time.process_time() - began < 5
