"""Chinese, Japanese, Thai, Khmer and Burmese have words, hotwords and subtitles too."""

import numpy as np
import pytest
from spoken import speak

import librnnt
from librnnt import CtcDecoder, Vocabulary


def tokens_of(text):
    return ["<blk>", "|", *sorted(set(text) - {" "})]


@pytest.mark.parametrize("letters", ["甲乙丙丁戊", "あいうえお", "กขคงจ", "ກຂຄງຈ", "កខគឃង", "ကခဂဃင", "ཀཁགངཅ"])
def test_a_hotword_matches_within_a_sentence(letters):
    tokens = ["<blk>", *letters]
    scores = speak([letters[i] for i in (0, 1, 3, 4)], {2: (letters[2], 1)}, tokens=tokens)
    assert CtcDecoder(Vocabulary(tokens)).decode(scores, hotwords=[letters[1:3]]).tokens == [1, 2, 3, 5]


@pytest.mark.parametrize(
    "words",
    [["他", "说", "「你", "好」。"], ["用", "iPhone", "吧,", " OK", " 了"], ["ที่", "นี่"], ["ខ្មែ", "រ"]],
)
def test_a_transcript_has_the_words_of_an_alignment(words):
    text = "".join(words)
    vocabulary, scores = Vocabulary(tokens_of(text)), speak(text, tokens=tokens_of(text))
    found = CtcDecoder(vocabulary).decode(scores)
    (aligned,) = librnnt.align_text(scores, text, vocabulary)
    assert found.text == text
    assert (
        [word.text for word in found.words]
        == [word.text for word in aligned.words]
        == list(map(str.strip, words))
    )
    assert [word.start for word in found.words] == [word.start for word in aligned.words]


def test_characters_that_share_a_piece_are_one_word_and_bytes_are_one_character():
    tokens = ["<blk>", "▁東京", "へ", *(f"<0x{byte:02X}>" for byte in "行".encode())]
    found = CtcDecoder(Vocabulary(tokens)).decode(speak(tokens[1:], tokens=tokens))
    assert [word[:3] for word in found.words] == [("東京", 0, 1), ("へ", 2, 3), ("行", 4, 9)]


def test_a_stream_settles_before_the_end():
    text = "今天天气很好。「我们」去公园"
    stream, counts = CtcDecoder(Vocabulary(tokens_of(text))).stream(), []
    for chunk in np.split(speak(text, tokens=tokens_of(text)), len(text)):
        stream.feed(chunk)
        counts.append(len(stream.settled()))
    assert counts == [0, 1, 2, 3, 4, 5, 5, 5, 6, 7, 7, 8, 9, 10]
    assert stream.finish().words == stream.settled()


def test_subtitles_break_at_pauses_and_add_no_spaces():
    sentence = "今天天气很好。"
    tokens = tokens_of(sentence)
    scores = np.concatenate([speak(sentence, tokens=tokens), speak(["<blk>"] * 50, tokens=tokens)] * 3)
    found = CtcDecoder(Vocabulary(tokens)).decode(scores)
    assert librnnt.to_srt(found, 0.04).splitlines()[2::4] == [sentence] * 3
    assert len(librnnt.to_ctm(found, 0.04).splitlines()) == 18
