"""Cuts a text file into the segments that are looked for in its recording."""

import html
import re
from typing import NamedTuple

SENTENCE_END = re.compile(
    r"""
    [.?!…؟।።\u06d4\u0589]+
      (?: ["'“”\u2019«»)\]*_] | [ \u00a0\u202f]»(?=\s) | \[\d+\] )*  # closing marks, and a footnote's number
      \s+
    | [。\uff1f\uff01]+ [」』”\uff09]* \s*
    | \n\s*\n\s*
    """,
    re.VERBOSE,
)
ABBREVIATION = re.compile(r"\b(?:[A-HJ-Z]|[Mm]rs?|Ms|[Dd]r|Prof|St|vs|e\.g|i\.e)\.$")
# Chinese and Japanese have no spaces, so a line that is wrapped must not gain one.
WRAP_WITHOUT_SPACE = re.compile(r"(?<=[\u3001-\u9fff\uff0c])\n(?=[\u3001-\u9fff])")
# Of SRT and WebVTT.
CUE_TIMES = re.compile(r"^ *[\d:.,]{7,13}[ \t]*-->[ \t]*[\d:.,]{7,13}.*", re.MULTILINE)
NOT_A_CUE = re.compile(
    r"""
    (?: \AWEBVTT | (?<=\n\n)(?:NOTE|STYLE|REGION)(?=\s) ) .* (?:\n(?!.*-->).+)*
    | (?: (?<=\n\n).+\n | ^\d+[ ]*\n )? ^(?=.*-->)[\d:., \t]+-->.*  # a cue's name or number, and its times
    """,
    re.MULTILINE | re.VERBOSE,
)
MARKUP = re.compile(r"<rt>.*?</rt>|</?[A-Za-z][^<>\n]*>|<[\d:.]+>|\{\\[^{}\n]*\}")


class Sentence(NamedTuple):
    text: str
    line: int


def sentence_ends(text: str) -> list[int]:
    """A blank line ends a sentence too. A single line end does not, since prose is often wrapped."""
    ends = [0]
    for match in SENTENCE_END.finditer(text):
        is_abbreviation = ABBREVIATION.search(text, max(match.start() - 5, 0), match.start() + 1)
        first_letter = next(filter(str.isalpha, text[ends[-1] : match.start()]), None)
        is_list_number = first_letter is None
        # A small letter tells nothing in a text whose sentences begin with one.
        is_mid_sentence = text[match.end() : match.end() + 1].islower() and not (first_letter or "").islower()
        goes_on = is_abbreviation or is_list_number or is_mid_sentence
        if match[0].count("\n") > 1 or not goes_on:
            ends.append(match.end())
    return ends[1:]


def _cues_of(subtitles: str) -> str:
    """Only their text, which stays on its lines."""
    text = NOT_A_CUE.sub(lambda found: "\n" * found[0].count("\n"), subtitles)
    return html.unescape(MARKUP.sub("", text))


def split(text: str, by_lines: bool) -> list[Sentence]:
    """A text with no end of a sentence in it is split into lines, and subtitles into their cues."""
    if text.startswith("WEBVTT") or CUE_TIMES.search(text):
        text = _cues_of(text)
    ends = [] if by_lines else sentence_ends(text.rstrip())
    ends = ends or [match.end() for match in re.finditer("\n", text)]
    sentences, line = [], 1
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        piece = text[start:end]
        if any(map(str.isalnum, piece)):
            first_line = line + piece.removesuffix(piece.lstrip()).count("\n")
            sentences.append(Sentence(WRAP_WITHOUT_SPACE.sub("", piece).strip(), first_line))
        line += piece.count("\n")
    return sentences
