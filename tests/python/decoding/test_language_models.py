"""N-gram models and lexicons as people have them: other cases, marks, scripts and units."""

import itertools
import math
import unicodedata

import numpy as np
import pytest
from conftest import ROOT
from spoken import LETTERS, TOKENS, real_clip, speak

import librnnt
from librnnt import CtcDecoder, NgramModel, TransducerDecoder, Vocabulary
from librnnt.pyctcdecode import build_ctcdecoder

LOG_10 = math.log(10)
PLAIN = {"model_weight": 1.0, "word_bonus": 0.0}


@pytest.fixture
def model_of(tmp_path):
    numbers = itertools.count()

    def write(unigrams, bigrams=None, encoding="utf-8"):
        orders = [{"<s>": -99, "</s>": -1, "<unk>": -5} | unigrams, *([bigrams] if bigrams else [])]
        lines = ["\\data\\", *(f"ngram {n}={len(entries)}" for n, entries in enumerate(orders, 1))]
        for n, entries in enumerate(orders, 1):
            lines += [f"\\{n}-grams:", *(f"{score}\t{words}" for words, score in entries.items())]
        path = tmp_path / f"{next(numbers)}.arpa"
        path.write_bytes("\n".join([*lines, "\\end\\", ""]).encode(encoding))
        return path

    return write


def log10_of(text, model, tokens=None, **options):
    """What the model gives a text that is clearly said, with its end."""
    tokens = tokens or ["<pad>", "|", *sorted(set(text) - {" "})]
    decoder = CtcDecoder(Vocabulary(tokens), model, **PLAIN | options)
    found = decoder.decode(speak(text, tokens=tokens, lead=30))
    assert found.text == text
    return pytest.approx(found.language_model_score / LOG_10, abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "the cat.",
        "the, cat!?",
        "«the» „cat“",
        "¿the cat?",
        "'the' \u2018cat\u2019",
        "the—cat…",
        "the-cat",
        "the - cat।",
        "the,cat",
    ],
)
@pytest.mark.parametrize("others", [{}, {"cat.com": -7, "the-end": -7, "'tis": -7, "«guillemet": -7}])
def test_a_mark_makes_no_word_unknown(model_of, text, others):
    tokens = [*TOKENS, *sorted(set(text) - {" ", *TOKENS})]
    assert log10_of(text, model_of({"the": -1, "cat": -2} | others), tokens) == -4


def test_a_word_that_the_model_has_with_its_mark_is_that_word(model_of):
    model = model_of({"mr": -1, "mr.": -3, "it's": -4, "its": -1, "it": -1, "s": -1, "l'": -1.5, "eau": -2})
    tokens = [*TOKENS, ".", "\u2019"]
    assert [log10_of(text, model, tokens) for text in ("mr", "mr.", "it's", "it\u2019s", "l'eau")] == [
        -2,
        -4,
        -5,
        -5,
        -4.5,
    ]


@pytest.mark.parametrize("change", [str.lower, str.upper])
def test_a_true_cased_model_serves_a_vocabulary_of_one_case(model_of, change):
    model = model_of(
        {"das": -1, "Haus": -1.5, "aus": -3, "Essen": -2, "essen": -3, "Ärger": -4, "ich": -1},
        {"ich essen": -0.5},
    )
    tokens = ["<pad>", "|", *change("acdeghinrsuä")]
    texts = "das haus", "das essen", "ich essen", "ärger"
    assert [log10_of(change(text), model, tokens) for text in texts] == [-3.5, -4, -2.5, -5]


def test_where_both_have_both_cases_the_models_case_is_likelier(model_of):
    model = model_of({"das": -1, "Haus": -1.5, "Essen": -2, "essen": -3})
    tokens = ["<pad>", "|", *"adehnsuDEH"]
    texts = "Das Haus", "das haus", "Essen", "essen"
    assert [log10_of(text, model, tokens) for text in texts] == [-3.5, -5.5, -3, -4]
    assert log10_of("Das HAUS", model_of({"DAS": -1, "HAUS": -2}), [*tokens, *"AUS"]) == -4


@pytest.mark.parametrize("in_model", ["NFC", "NFD"])
@pytest.mark.parametrize("in_tokens", ["NFC", "NFD"])
@pytest.mark.parametrize("word", ["café", "việt", "한국"])
def test_accents_match_in_either_unicode_form(model_of, in_model, in_tokens, word):
    model, text = (
        model_of({unicodedata.normalize(in_model, word): -2}),
        unicodedata.normalize(in_tokens, word),
    )
    assert log10_of(text, model) == log10_of(text, model, lexicon=[word]) == -3
    assert text in NgramModel.load(model)


def test_a_model_in_another_encoding_is_refused_where_it_would_not_match(model_of):
    path = model_of({"the": -1, "café": -2}, encoding="latin-1")
    for use in lambda: CtcDecoder(LETTERS, path), lambda: NgramModel.load(path).score("café"):
        with pytest.raises(ValueError, match=r'not UTF-8.*"caf\?".*iconv'):
            use()


def test_a_probability_above_one_is_refused_unless_it_is_rounding(model_of):
    with pytest.raises(ValueError, match=r'line 7: the log10 probability "0.25" is above 0'):
        NgramModel.load(model_of({"cat": 0.25}))
    assert NgramModel.load(model_of({"cat": 2e-7})).score("cat") == pytest.approx(-LOG_10)


WEATHER = ["<pad>", "<unk>", "|", *"今天气汽很好。"]


@pytest.mark.parametrize("has_space", [True, False])
@pytest.mark.parametrize(
    "entries",
    [
        (dict.fromkeys(WEATHER[3:9], -1), {"天 气": -0.1, "天 汽": -4}),
        (dict.fromkeys(["今天", "天气", "很", "好"], -1),),
        (dict.fromkeys(["今天", "天气", "天汽", "很好"], -2), {"今天 天气": -0.1}),
    ],
    ids=["characters", "words", "context"],
)
def test_a_chinese_model_chooses_the_homophone(model_of, entries, has_space):
    tokens = [token for token in WEATHER if has_space or token != "|"]
    scores, model = speak("今天天汽很好。", {3: ("气", 0.3)}, tokens=tokens), model_of(*entries)
    weights = {"output.weight": np.eye(len(tokens)), "embedding": np.zeros((len(tokens),) * 2)}
    greedy = TransducerDecoder(weights, Vocabulary(tokens), model, activation="relu", lattice="modified")
    assert CtcDecoder(Vocabulary(tokens)).decode(scores).text == "今天天汽很好。"
    assert CtcDecoder(Vocabulary(tokens), model).decode(scores).text == "今天天气很好。"
    assert build_ctcdecoder(tokens, model).decode(scores) == "今天天气很好。"
    assert greedy.decode(scores).text == "今天天气很好。"


def segmentations(text):
    if not text:
        yield []
    for end in range(1, len(text) + 1):
        yield from ([text[:end], *rest] for rest in segmentations(text[end:]))


@pytest.mark.parametrize("letters", ["研究生命", "กขคง", "កខគឃ"])
def test_a_text_without_spaces_scores_as_its_best_segmentation(model_of, letters):
    random = np.random.default_rng(0)
    words = sorted({*letters, *("".join(random.choice(list(letters), size)) for size in [2] * 8 + [3] * 6)})
    pairs = sorted({" ".join(random.choice(words, 2)) for _ in range(40)})
    path = model_of(*({key: -round(random.uniform(0.2, 3), 2) for key in keys} for keys in (words, pairs)))
    model = NgramModel.load(path)
    for _ in range(20):
        text = "".join(random.choice(list(letters), 8))
        best = max(model.score(" ".join(cut)) for cut in segmentations(text) if set(cut) <= set(words))
        assert log10_of(text, model, ["<pad>", *letters]) == best / LOG_10


def test_one_unknown_character_leaves_the_rest_to_the_model(model_of):
    model = model_of(dict.fromkeys(["今天", "天气", "很好"], -1))
    assert log10_of("汽今天天气很好", model, WEATHER, unknown_word_score=0, unknown_byte_score=0) == -9


def test_a_model_of_words_serves_byte_tokens_and_pieces(model_of):
    model = model_of(dict.fromkeys(["今天", "天气", "很", "好"], -1))
    tokens = ["<blk>", "▁", "今天天", "很好", *(f"<0x{byte:02X}>" for byte in range(256))]
    said = ["▁", "今天天", *(f"<0x{byte:02X}>" for byte in "气".encode()), "很好"]
    found = CtcDecoder(Vocabulary(tokens), model, **PLAIN).decode(speak(said, tokens=tokens, lead=30))
    assert (found.text, found.language_model_score) == ("今天天气很好", pytest.approx(-5 * LOG_10))


@pytest.mark.parametrize("gap", ["|", "<space>", "<SPACE>", "#", "</w>", None])
@pytest.mark.parametrize("longer", [[], ["SIL", "ch"]])
def test_a_model_of_characters(model_of, gap, longer):
    units = [*TOKENS[2:], *longer, *filter(None, [gap])]
    model = NgramModel.load(model_of(dict.fromkeys(units, -1.4), {"c a": -0.1, "c u": -4}))
    scores = speak("the cut sat", {5: ("a", 1)})
    assert CtcDecoder(LETTERS, model).decode(scores).text == "the cat sat"
    assert build_ctcdecoder(TOKENS, model, model.words).decode(scores) == "the cat sat"
    as_units = " ".join(gap or "" if letter == " " else letter for letter in "the cat")
    assert log10_of("the cat", model, TOKENS) == model.score(as_units) / LOG_10
    with pytest.raises(ValueError, match=r'of characters or tokens.*"the"'):
        CtcDecoder(LETTERS, model, lexicon=["the"])


PIECES = ["<blk>", "▁the", "▁c", "at", "ut"]


@pytest.mark.parametrize(
    "name", [PIECES.__getitem__, str, lambda token: chr(100 + token)], ids=["names", "numbers", "nemo"]
)
def test_a_model_of_pieces(model_of, name):
    after_c = {f"{name(2)} {name(3)}": -0.01, f"{name(2)} {name(4)}": -4}
    model = NgramModel.load(model_of({name(token): -1 for token in range(1, 5)}, after_c))
    scores = speak(["▁the", "▁c", "ut"], {2: ("at", 0.5)}, tokens=PIECES)
    found = CtcDecoder(Vocabulary(PIECES), model, **PLAIN).decode(scores)
    assert found.text == "the cat"
    assert found.language_model_score == pytest.approx(model.score(" ".join(map(name, found.tokens))))
    weights = {"output.weight": np.eye(5), "embedding": np.zeros((5, 5))}
    greedy = TransducerDecoder(weights, Vocabulary(PIECES), model, activation="relu", lattice="modified")
    assert greedy.decode(scores).text == "the cat"


def test_a_model_of_another_tokenizers_pieces_is_refused(model_of):
    with pytest.raises(ValueError, match=r'of pieces, such as "▁t".*this tokenizer'):
        CtcDecoder(Vocabulary(PIECES), model_of(dict.fromkeys(["▁t", "he", "▁ca", "t", "at"], -1)))
    for units in ["Ġthe", "Ġc", "at"], ["the", "c@@", "at"], [chr(code) for code in range(101, 130)]:
        with pytest.raises(ValueError, match="this tokenizer"):
            CtcDecoder(Vocabulary(PIECES), model_of(dict.fromkeys(units, -1)))


def test_an_alphabet_with_a_letter_that_the_vocabulary_lacks_is_not_nemos(model_of):
    letters = [chr(code) for code in range(0x430, 0x450)]
    tokens = ["<blk>", "|", *letters, *(f"<extra {number}>" for number in range(8000))]
    cat, whale = "\u043a\u043e\u0442", "\u043a\u0438\u0442"
    bigrams = {" ".join(cat[:2]): -0.1, " ".join(whale[:2]): -4}
    model = model_of(dict.fromkeys([*letters, "\u0451", "|"], -1.5), bigrams)
    scores = speak(whale, {1: (cat[1], 1)}, tokens=tokens, lead=20)
    assert CtcDecoder(Vocabulary(tokens), model).decode(scores).text == cat


def test_a_model_of_pieces_lists_each_text_once(model_of):
    tokens = [*PIECES, "▁cat"]
    scores = speak(["▁c", "at"], {0: ("▁cat", 0), 1: ("<blk>", 0)}, tokens=tokens)
    decoder = CtcDecoder(Vocabulary(tokens), model_of(dict.fromkeys(tokens[1:], -1)))
    texts = [found.text for found in decoder.decode_nbest(scores, 5)]
    assert "cat" in texts
    assert len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    ("typed", "said", "other_tokens"),
    [
        ("\u09b9\u09df", "\u09b9\u09df", ""),
        ("\u09b9\u09af\u09bc", "\u09b9\u09df", ""),
        ("\u095b\u0930", "\u095b\u0930", ""),
        ("vie\u0323\u0302t", "vie\u0323\u0302t", "\u1ec7"),
        ("\u0628\u0651\u064e", "\u0628\u0651\u064e", ""),
        ("STRASSE", "straße", ""),
        ("I\u015eIK", "\u0131\u015f\u0131k", "i"),
        ("I\u015f\u0131k", "\u0131\u015f\u0131k", "i"),
    ],
)
def test_a_word_matches_in_the_form_that_the_tokens_write(model_of, typed, said, other_tokens):
    tokens = ["<pad>", "|", *sorted(set(said)), *other_tokens]
    vocabulary, scores = Vocabulary(tokens), speak(said, tokens=tokens, lead=30)
    assert log10_of(said, model_of({typed: -1}), tokens) == -2
    assert CtcDecoder(vocabulary, lexicon=[typed], closed=True).decode(scores).text == said
    assert CtcDecoder(vocabulary).decode(scores, hotwords=[typed]).hotword_score > 0
    assert librnnt.align_text(scores, typed, vocabulary, skippable=False)[0].end > 0


@pytest.mark.parametrize("pieces", [False, True])
def test_neighbouring_unknown_words_stay_apart(model_of, pieces):
    model = model_of(dict.fromkeys(["turn", "on", "the", "light"], -1))
    if pieces:
        tokens = ["<blk>", "▁the", "▁dash", "▁wood", "wood"]
        scores = speak(tokens[1:4], {2: ("wood", 2)}, tokens=tokens)
    else:
        tokens, scores = TOKENS, speak("the dash wood", {8: ("<pad>", 2)})
    assert CtcDecoder(Vocabulary(tokens), model).decode(scores).text == "the dash wood"
    assert (
        CtcDecoder(Vocabulary(tokens), model_of({"the": -1, "dashwood": -3})).decode(scores).text
        == "the dashwood"
    )


def test_a_small_model_changes_no_word_of_clear_speech(model_of):
    scores, vocabulary = real_clip()
    model = model_of(dict.fromkeys(["turn", "on", "the", "light", "and"], -1))
    assert CtcDecoder(vocabulary, model).decode(scores).text == CtcDecoder(vocabulary).decode(scores).text


@pytest.mark.parametrize("hotwords", [None, ["zebra"]])
def test_a_word_outside_a_closed_lexicon_costs_only_itself(hotwords):
    scores, vocabulary = real_clip()
    words = CtcDecoder(vocabulary).decode(scores).text.split()
    for place, word in enumerate(words):
        if len(word) > 3 and words.count(word) == 1:
            decoder = CtcDecoder(vocabulary, lexicon=[*set(words) - {word}, word + "ly"], closed=True)
            found = decoder.decode(scores, hotwords=hotwords).text.split()
            assert set(found) <= {*words, word + "ly", *(hotwords or ())}
            assert found[:place] == words[:place]
            assert found[len(found) - len(words[place + 1 :]) :] == words[place + 1 :]


def test_the_drop_in_keeps_the_score_of_a_word_that_is_no_unigram():
    model = NgramModel.load(ROOT / "tests" / "data" / "cats.arpa")
    best = build_ctcdecoder(TOKENS, model, ["cot"], alpha=0.5, beta=1.5).decode_beams(speak("cat", lead=40))[
        0
    ]
    assert best.lm_score - best.logit_score == pytest.approx(0.5 * (model.score("cat") - 10 * LOG_10) + 1.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("the\tt h e |\nok\to k a y |\n", "line 2 spells 'ok' as 'okay'"),
        ("THE T H E |\nOK O K A Y |\n", "line 2 spells 'OK' as 'OKAY'"),
        ("the 0.5 _t h e\nok 1.0 _o k a y\n", "line 2 spells 'ok' as 'okay'"),
        ("the,100\ncat,7\n", "line 1 begins with 'the,100'"),
    ],
)
def test_a_lexicon_file_that_would_be_misread_is_refused(tmp_path, content, message):
    (tmp_path / "lexicon.txt").write_text(content)
    with pytest.raises(ValueError, match=f"lexicon.txt: {message}"):
        CtcDecoder(LETTERS, lexicon=tmp_path / "lexicon.txt")


@pytest.mark.parametrize(
    "content", ["THE t h e |\ncat c a t |\n", "the DH AH\ncat K AE T\n", "the 9\ncat 7\n"]
)
def test_a_lexicon_file_may_have_plain_spellings_pronunciations_or_counts(tmp_path, content):
    (tmp_path / "lexicon.txt").write_text(content)
    decoder = CtcDecoder(LETTERS, lexicon=tmp_path / "lexicon.txt")
    assert decoder.decode(speak("the kat", {4: ("c", 3)})).text == "the cat"


def test_tuning_counts_the_characters_of_a_script_without_spaces(model_of):
    decoder = CtcDecoder(Vocabulary(WEATHER), model_of({"今天": -1}))
    tuning = librnnt.tune_weights(
        decoder, [speak("今天天汽", tokens=WEATHER, lead=30)], ["今天天气。"], refinements=0
    )
    assert tuning.best.error_rate == 0.25


def test_a_transducer_backs_out_of_a_word_that_a_closed_lexicon_cannot_end():
    tokens = ["<blk>", "▁lei", "sure", "ly", "▁con", "sid", "er", "▁pru", "dent"]
    weights = {"output.weight": np.eye(len(tokens)), "embedding": np.zeros((len(tokens),) * 2)}
    design = {"activation": "relu", "lattice": "modified", "closed": True}
    decoder = TransducerDecoder(
        weights, Vocabulary(tokens), lexicon=["leisurely", "consider", "prudent"], **design
    )
    said = [token for token in tokens[1:] if token != "ly"]
    assert decoder.decode(speak(said, tokens=tokens)).text.endswith("consider prudent")
