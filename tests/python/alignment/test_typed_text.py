"""Transcripts as people type them, through a CTC model and through a transducer."""

import random

import numpy as np
import pytest
from spoken import LETTERS, TOKENS, real_clip, speak

import librnnt

PAUSE = ["<pad>"] * 15


@pytest.fixture(params=["ctc", "transducer"])
def align(request):
    if request.param == "ctc":
        return lambda scores, text, **options: librnnt.align_text(scores, text, LETTERS, **options)
    weights = {"output.weight": np.eye(len(TOKENS)), "embedding": np.zeros((len(TOKENS),) * 2)}
    return librnnt.TransducerDecoder(weights, LETTERS, activation="relu", lattice="modified").align


def spans(items):
    return [(item.start, item.end) for item in items]


def span_of(part, said):
    first = "".join(token if len(token) == 1 else "_" for token in said).index(part)
    return 2 * first, 2 * (first + len(part)) - 1


@pytest.mark.parametrize(
    "typed",
    [
        "No.",
        "DEFENDANT: No.",
        "Speaker 2: No.",
        "Dr. Ann Lee (sighing): No.",
        "[laughs] No.",
        "No. (He shakes his head.)",
        "*coughs* No.",
        "[00:01:07] No.",
        "00:01:07,200 --> 00:01:08,000\nNo.",
        "<v Ann> No.",
        "JOHN No.",
        ">> Mary: No.",
        "Ann Lee  1:07\nNo.",
    ],
)
def test_names_notes_and_time_stamps_are_shown_but_not_spoken(align, typed):
    said = "did you take the money no then who did it"
    found = align(speak(said), ["Did you take the money?", typed, "Then who did it?"])
    assert spans(found) == [
        span_of(part, said) for part in ("did you take the money", "no", "then who did it")
    ]
    assert [word.text for word in found[1].words if word.spoken] == ["No."]


def test_a_note_or_a_heading_that_is_read_out_gets_its_times(align):
    said = "one rule stands never ever lie"
    (found,) = align(speak(said), "One rule stands: never (ever) lie.")
    assert [word.start for word in found.words] == [0, 8, 18, 32, 44, 54]


@pytest.mark.parametrize(
    ("said", "typed"),
    [
        ("chapter twenty eight", "CHAPTER XXVIII"),
        ("henry the eighth", "Henry VIII"),
        ("walter junior's car", "Walter Jr.'s car"),
        ("ten kilometres", "10 km"),
        ("ask professor lee", "Ask Prof. Lee"),
        ("the eff bee eye came", "The FBI came"),
        ("third of april ninety nine", "03.04.1999"),
    ],
)
def test_short_forms_match_what_is_said_for_them(align, said, typed):
    whole = [*said, *PAUSE, *"it was a dark night"]
    assert spans(align(speak(whole), [typed, "It was a dark night."])) == [
        span_of(part, whole) for part in (said, "it was a dark night")
    ]


@pytest.mark.parametrize("place", range(1, 6))
def test_an_aside_between_any_two_words_moves_none(align, place):
    words = ["they", "drove", "north", "past", "lakes", "today"]
    said = " ".join([*words[:place], "hmm if you ask me quite a long trip", *words[place:]])
    (found,) = align(speak(said), " ".join(words))
    assert spans(found.words) == [span_of(word, said) for word in words]
    assert found.confidence < 0.6


def test_an_aside_in_real_speech():
    scores, vocabulary = real_clip()
    (plain,) = librnnt.align_text(scores, librnnt.CtcDecoder(vocabulary).decode(scores).text, vocabulary)
    cut, aside = plain.words[len(plain.words) // 2].start - 1, scores[::-1][20:120]
    (found,) = librnnt.align_text(np.r_[scores[:cut], aside, scores[cut:]], plain.text, vocabulary)
    assert [word.start for word in found.words] == [
        word.start + 100 * (word.start > cut) for word in plain.words
    ]


@pytest.mark.parametrize("lead", [8, 12, 50])
def test_a_short_sentence_in_long_pieces_is_not_made_up_in_a_pause(lead):
    pieces = librnnt.Vocabulary(["<blk>", "▁yes", "▁no", "▁maybe"])
    scores = lead * np.eye(4)[[0, 1, 0, 0, 0, 2, 0]]
    found = librnnt.align_text(scores, ["Yes.", "Maybe?", "No!"], pieces)
    assert spans(found) == [(1, 2), (None, None), (5, 6)]


def test_a_long_piece_does_not_take_the_place_of_another():
    pieces = librnnt.Vocabulary(["<blk>", "▁yes", "▁no", "▁certainly"])
    found = librnnt.align_text(50 * np.eye(4)[[0, 1, 0, 1, 0, 2, 0]], ["Yes.", "Certainly.", "No!"], pieces)
    assert [segment.spoken for segment in found] == [True, False, True]


def test_a_code_is_read_in_groups_and_two_numbers_part_at_the_pause(align):
    code = [*"four oh", *PAUSE[:7], *" seven two"]
    said = [*"dial ", *code, *PAUSE[:11], *" twelve men came"]
    found = align(speak(said), ["Dial 4072", "12 men came"])
    assert spans(found) == [(0, 2 * (5 + len(code)) - 1), span_of("twelve men came", said)]


def test_a_number_alone_is_spoken_only_where_the_speech_is_of_its_length(align):
    for between, is_spoken in (
        ("twelve", True),
        ("um", False),
        ("and here we digress for quite a while", False),
    ):
        found = align(speak(f"the cat sat {between} it was here"), ["The cat sat.", "12", "It was here."])
        assert [segment.spoken for segment in found] == [True, is_spoken, True]


def test_a_phrase_in_common_with_other_audio_is_unspoken_but_a_sentence_sought_alone_is_found(align):
    scores = speak("welcome to the library you have two books that are overdue since last spring")
    text = ["Good morning.", "Rain is coming.", "You have", "Bring a coat.", "Buses run late.", "Stay dry."]
    assert not any(segment.spoken for segment in align(scores, text))
    assert align(scores, "You have")[0].spoken
    assert align(speak("well no then"), "No.")[0].spoken


def test_a_long_text_is_anchored_through_an_introduction_a_repeat_and_unread_pages(align):
    draw = random.Random(0)
    sentences = [" ".join("".join(draw.choices("aeiklmnost", k=5)) for _ in range(8)) for _ in range(700)]
    intro, read, unread = sentences[:100], sentences[100:400], sentences[400:]
    said = " ".join([*intro, *read[:80], read[79], *read[80:]])
    typed = [*read[:150], *unread, *read[150:]]
    found = align(speak(said), typed)
    for segment, text in zip(found, typed, strict=True):
        assert segment.start in ({2 * said.find(text), 2 * said.rfind(text)} if text in read else {None})
    (whole,) = align(speak(" ".join(read)), " ".join(read))
    assert [word.start for word in whole.words] == list(range(0, 12 * 8 * len(read), 12))


def test_a_long_text_that_repeats_itself_has_no_anchors_and_keeps_pace(align):
    line = "the cat sat on the mat and "
    found = align(speak(line * 400), [line] * 400)
    assert [segment.start for segment in found] == list(range(0, 800 * len(line), 2 * len(line)))


def test_a_transducer_that_writes_digits_matches_words():
    tokens = ["<blk>", "▁Chapter", "▁", "2", "8", ".", "▁It", "▁rained", *"twenyigh"]
    weights = {"output.weight": np.eye(len(tokens)), "embedding": np.zeros((len(tokens),) * 2)}
    decoder = librnnt.TransducerDecoder(
        weights, librnnt.Vocabulary(tokens), activation="relu", lattice="modified"
    )
    found = decoder.align(speak(tokens[1:8], tokens=tokens), ["Chapter twenty eight", "it rained"])
    assert spans(found) == [(0, 7), (10, 13)]


def test_a_few_pages_are_found_in_a_book_whole(align):
    draw = np.random.default_rng(0)
    words = [
        "".join(draw.choice(list("abcdefghijklmnopqrstuvwxyz"), 5, replace=False)) for _ in range(150000)
    ]
    book = [" ".join(words[at : at + 15]) for at in range(0, len(words), 15)]
    read = [*range(3000, 3006), *range(7000, 7006)]
    found = align(speak(" ".join(book[i] for i in read)), book)
    assert [i for i, segment in enumerate(found) if segment.spoken] == read
