"""Finds the words of a text as people type it, and what a vocabulary can write of each."""

import itertools
import re
import unicodedata
from typing import NamedTuple

from .spelling import Substitutes, in_case
from .vocabulary import Vocabulary

# Thai, Lao, Myanmar, Khmer, kana and ideographs.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af]"
)
# Unicode calls these punctuation, but readers say them.
_SPOKEN_MARKS = "#%&@§‰\u066a\uff03\uff05\uff06\uff20"
# Pictures, such as "♪" and emoji, are not read out. Unicode files these with them.
_SPOKEN_SYMBOLS = "°\ufffd"
_TATWEEL = "\u0640"  # The tatweel only stretches an Arabic word.
_UNSPOKEN_SIGNS = "|~™\ufe0e\ufe0f" + _TATWEEL
_ARROW_OR_RULE = re.compile("[-<=>]{2,}")  # such as the ">>" with which captions mark a new speaker
# Models that write punctuation write these. They seldom write quotation marks and brackets.
_SENTENCE_MARKS = ".,?!¿¡،؟।\u0f0b、。\uff0c\uff1f\uff01"
_APOSTROPHES = "'\u2019\u2018\u02bc\u00b4`"
_MARKS_WITHIN_WORDS = "-\u2010\u2011·"
_LETTERS_WITHOUT_PARTS = {"æ": "ae", "œ": "oe", "ß": "ss", "ð": "d", "þ": "th", "\u0131": "i"}
# The final sigma, and the two letters that Arabic and Persian keyboards encode differently.
_TWINS = {"ς": "\u03c3", "ك": "ک", "ک": "ك", "ي": "ی", "ی": "ي"}

WILDCARD = None


class TypedWord(NamedTuple):
    start: int
    end: int
    is_joined: bool
    """No space lies between it and the word before."""


def find_words(text: str) -> list[TypedWord]:
    """What lies between spaces. In a script without spaces, each character with its marks is a word."""
    words = []
    for match in re.finditer(r"\S+", text):
        cuts = _cuts(match[0]) if UNSPACED.search(match[0]) else []
        for start, end in itertools.pairwise([0, *cuts, len(match[0])]):
            words.append(TypedWord(match.start() + start, match.start() + end, start > 0))
    return words


def _cuts(run: str) -> list[int]:
    cuts = []
    before, opening = "", None  # the last letter, digit or symbol, and a bracket that has opened since
    for place, character in enumerate(run):
        category = unicodedata.category(character)
        if category in ("Ps", "Pi") and opening is None:
            opening = place
        elif category[0] != "M" and not _is_silent(character):
            if before and UNSPACED.search(before + character):
                cuts.append(place if opening is None else opening)
            before, opening = character, None
    return cuts


def _is_silent(character: str) -> bool:
    category = unicodedata.category(character)
    if character in _UNSPOKEN_SIGNS:
        return True
    if category == "So":  # Symbols that stand for letters, such as "№" and "℃", are said.
        return character not in _SPOKEN_SYMBOLS and unicodedata.is_normalized("NFKC", character)
    return (category[0] == "P" and character not in _SPOKEN_MARKS) or category in ("Cc", "Cf", "Sk")


class Respeller:
    """Writes typed words in one vocabulary's characters."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        tokens = [token for i, token in enumerate(vocabulary.tokens) if vocabulary._is_text(i)]
        self._whole_words = frozenset(tokens if vocabulary._style == "words" else ())
        self._alphabet = frozenset("".join(tokens))
        self._substitutes = Substitutes(self._alphabet)
        self._has_bytes = vocabulary._substitutes is None
        self._known: dict[str, list[str | None]] = {}

    def parts(self, word: str) -> list[str | None]:
        """What is said for it: "Catch-22" may be ["CATCH", WILDCARD]. Punctuation alone has no parts."""
        if word not in self._known:
            self._known[word] = [word] if word in self._whole_words else self._find_parts(word)
        return self._known[word]

    def _find_parts(self, word: str) -> list[str | None]:
        if _ARROW_OR_RULE.fullmatch(word):
            return []
        word = unicodedata.normalize("NFC", in_case(word, self._vocabulary.case))
        written = "".join(self._write(word, place) for place in range(len(word)))
        parts: list[str | None] = []
        for piece in written.split():
            if all(map(_is_silent, piece)):
                continue
            # Some vocabularies have a mark only within longer tokens.
            forms = piece, "".join(itertools.filterfalse(_is_silent, piece))
            part = next(filter(self._can_spell, forms), WILDCARD)
            if part is not WILDCARD or parts[-1:] != [WILDCARD]:
                parts.append(part)
        return parts

    def _can_spell(self, piece: str) -> bool:
        # Bytes can spell digits and symbols too, but a model that wrote them would have tokens for them.
        lacking = set(piece) - self._alphabet
        is_written = all(unicodedata.category(character)[0] in "LM" for character in lacking)
        return is_written and bool(self._vocabulary._fewest_tokens(piece))

    def _write(self, word: str, place: int) -> str:
        """One character as the vocabulary has it, or a space where it parts the word."""
        character = word[place]
        if not _is_silent(character) and character not in _APOSTROPHES:
            return self._write_letter(character)
        is_inside = word[:place][-1:].isalnum() and word[place + 1 : place + 2].isalnum()
        if character in _APOSTROPHES:
            own = [mark for mark in character + _APOSTROPHES if mark in self._alphabet]
            return own[0] if own and (is_inside or own[0].isalpha()) else ""
        if unicodedata.category(character) == "Cf" or character == _TATWEEL:
            return character if character in self._alphabet else ""
        own_mark = self._substitutes[ord(character)]
        is_kept = character in _SENTENCE_MARKS or (is_inside and character in _MARKS_WITHIN_WORDS)
        return own_mark if is_kept and own_mark in self._alphabet else " "

    def _write_letter(self, character: str) -> str:
        """Also a digit, a symbol or an accent. One that has no likeness in the vocabulary stays as it is."""
        if character in self._alphabet or (self._has_bytes and unicodedata.category(character)[0] in "LM"):
            return character
        for form in _plainer_forms(character):
            if self._alphabet.issuperset(own := form.translate(self._substitutes)):
                return own
        return character


def _plainer_forms(character: str) -> list[str]:
    """The character, then with fewer and fewer of its accents."""
    if unicodedata.category(character) in ("Mn", "Me"):
        return [character, ""]
    base, *marks = list(unicodedata.normalize("NFD", character))
    if not all(unicodedata.category(mark) == "Mn" for mark in marks):
        return [character]
    forms = [
        unicodedata.normalize("NFC", base + "".join(kept))
        for count in range(len(marks), -1, -1)
        for kept in itertools.combinations(marks, count)
    ]
    # A stroke, as in "ø" and "ł", is no accent to Unicode; only the name tells.
    if stroked := re.match(r"LATIN \w+ LETTER (\w) WITH ", unicodedata.name(base, "")):
        forms.append(stroked[1] if base.isupper() else stroked[1].lower())
    return [*forms, _LETTERS_WITHOUT_PARTS.get(base.lower(), _TWINS.get(base, character))]
