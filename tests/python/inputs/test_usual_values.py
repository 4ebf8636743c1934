"""The values that Rust, Go and the headers call usual are Python's defaults."""

import re

import pytest
from conftest import ROOT

from librnnt._inputs import defaults

RUST, GO = "bindings/rust/src/", "bindings/go/"
MARGINS = "{CLASS_MARGIN} for classes and {SCORE_MARGIN} for scores are usual"

# Each is a file, and a phrase in it with defaults in place of its numbers.
PHRASES = [
    ("include/rnnt_align.h", "penalties are {FILLER_PENALTY} for fillers and {SKIP_PENALTY} for skips"),
    ("include/rnnt_text.h", "it has no default, and {MODEL_WEIGHT} is usual"),
    ("include/rnnt_text.h", MARGINS),
    ("include/rnnt_transducer.h", "score_margin, of which {TRANSDUCER_SCORE_MARGIN} is usual"),
    (
        "include/rnnt_transducer.h",
        "model_weight {TRANSDUCER_MODEL_WEIGHT}, word_bonus {TRANSDUCER_WORD_BONUS},",
    ),
    (
        RUST + "text_scorer.rs",
        "model_weight: {TRANSDUCER_MODEL_WEIGHT}, word_bonus: {TRANSDUCER_WORD_BONUS},",
    ),
    (GO + "text_scorer.go", "ModelWeight: {TRANSDUCER_MODEL_WEIGHT}, WordBonus: {TRANSDUCER_WORD_BONUS},"),
    (RUST + "segments.rs", "Self {{ filler_penalty: {FILLER_PENALTY}, skip_penalty: {SKIP_PENALTY} }}"),
    (RUST + "text_scorer.rs", "model_weight: {MODEL_WEIGHT}, word_bonus: {WORD_BONUS},"),
    (RUST + "text_scorer.rs", "unknown_word_score: {UNKNOWN_WORD_SCORE},"),
    (RUST + "text_scorer.rs", "unknown_byte_score: {UNKNOWN_BYTE_SCORE},"),
    (RUST + "text_scorer.rs", "a weight, of which {HOTWORD_WEIGHT} is usual"),
    (RUST + "text_search.rs", MARGINS),
    (RUST + "text_search.rs", "`score_margin` of {TRANSDUCER_SCORE_MARGIN} is usual"),
    (GO + "segments.go", "{{FillerPenalty: {FILLER_PENALTY}, SkipPenalty: {SKIP_PENALTY}}}"),
    (GO + "text_scorer.go", "ModelWeight: {MODEL_WEIGHT}, WordBonus: {WORD_BONUS},"),
    (GO + "text_scorer.go", "UnknownWordScore: {UNKNOWN_WORD_SCORE},"),
    (GO + "text_scorer.go", "UnknownByteScore: {UNKNOWN_BYTE_SCORE}}}"),
    (GO + "text_scorer.go", "// 0 means {HOTWORD_WEIGHT},"),
    (GO + "text_search.go", MARGINS),
    (GO + "text_search.go", "ScoreMargin of {TRANSDUCER_SCORE_MARGIN} is usual"),
]


def plain(text):
    """On one line, without the marks that continue a comment, or the point of a whole number in Rust."""
    return re.sub(r"(?<=\d)\.(?=,| })", "", re.sub(r"\s*\n\s*(?:\* |///? )?", " ", text))


@pytest.mark.parametrize(("path", "phrase"), PHRASES)
def test_a_usual_value_is_the_default(path, phrase):
    values = {name: f"{value:g}" for name, value in vars(defaults).items() if isinstance(value, float)}
    expected = phrase.format(**values)
    is_there = expected in plain((ROOT / path).read_text(encoding="utf-8"))
    assert is_there, f"to agree with defaults.py, {path} must say: {expected}"
