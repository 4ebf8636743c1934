"""Turns segments of typed text into the labels of rnnt_ctc_align_segments.

A typed word has parts, such as the halves of "well-known". Each part is a word to the library, whose
words are called units here. A unit without labels is a wildcard.
"""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from .._native.handles import to_bytes
from ..text.typed import UNSPACED, WILDCARD, Respeller, find_words
from ..text.vocabulary import Vocabulary

_LEAST_SPELT_SHARE = 0.2


@dataclass(slots=True)
class PlacedWord:
    start: int
    end: int
    """These two are places in its segment's text."""
    units: list[int] = field(default_factory=list)


class _Part(NamedTuple):
    text: str | None
    is_joined: bool
    word: PlacedWord


class TextLabels:
    def __init__(self, segments: list[str], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._respeller = Respeller(vocabulary)
        self._widths: dict[int, int] = {}
        self._space = _space_class(vocabulary)
        found = [self._find_parts(text) for text in segments]
        _require_spellable(segments, [parts for _, parts in found])
        # The library would put the space between all units, so where some are joined it is a unit itself.
        self._spaces_are_units = self._space is not None and any(
            part.is_joined and WILDCARD not in (before.text, part.text)
            for _, parts in found
            for before, part in itertools.pairwise(parts)
        )
        self.space = -1 if self._space is None or self._spaces_are_units else self._space
        self.units: list[list[int]] = []
        self.segment_offsets = [0]
        self.words: list[list[PlacedWord]] = []
        for words, parts in found:
            for is_wildcard, stretch in itertools.groupby(parts, lambda part: part.text is WILDCARD):
                if is_wildcard:
                    for part in stretch:
                        self._add_unit(part)
                else:
                    self._add_stretch(list(stretch))
            self.segment_offsets.append(len(self.units))
            self.words.append(_without_absorbed(words))

    def _find_parts(self, text: str) -> tuple[list[PlacedWord], list[_Part]]:
        typed_words = find_words(text)
        # A model with both cases does not write a heading in capitals.
        is_shouted = len(typed_words) > 1 and text.isupper() and self._vocabulary._style != "words"
        words: list[PlacedWord] = []
        parts = []
        for start, end, is_joined in typed_words:
            typed = text[start:end]
            if is_shouted and self._vocabulary.case is None:
                typed = typed.lower() if words else typed.capitalize()
            words.append(PlacedWord(start, end))
            for number, part in enumerate(self._respeller.parts(typed)):
                parts.append(_Part(part, is_joined and number == 0, words[-1]))
        return words, parts

    def _add_stretch(self, parts: list[_Part]) -> None:
        """Spells the parts together, since a tokenizer's choice may depend on a word's neighbours."""
        text = "".join(("" if part.is_joined else " ") + (part.text or "") for part in parts).lstrip()
        try:
            tokens = self._vocabulary.spell(text)
        except ValueError:  # The vocabulary has no space, or nothing but whole words.
            tokens = [token for part in parts for token in self._vocabulary.spell(part.text or "")]
        if self._vocabulary._tokenizer is None and UNSPACED.match(text) and self._width(tokens[0]) == 0:
            del tokens[0]  # Models that mix characters with pieces put no mark before a character.

        remaining = iter(tokens)
        missing = 0  # the bytes of the parts so far that no token has written yet
        owner = parts[0].word
        for part in parts:
            if missing < 0:  # The last token reaches into this part, so the two share a unit.
                owner.end = part.word.end
            else:
                owner = part.word
                self._add_unit(part)
            missing += len(to_bytes(part.text or ""))
            while missing > 0 and (token := next(remaining, None)) is not None:
                missing -= self._width(token)
                if token != self._space:
                    self.units[-1].append(token)

    def _add_unit(self, part: _Part) -> None:
        is_first = len(self.units) == self.segment_offsets[-1]
        if self._spaces_are_units and self._space is not None and not (is_first or part.is_joined):
            self.units.append([self._space])
        part.word.units.append(len(self.units))
        self.units.append([])

    def _width(self, token: int) -> int:
        if token not in self._widths:
            self._widths[token] = len(self._vocabulary._decode_bytes([token]).replace(b" ", b""))
        return self._widths[token]


def _without_absorbed(words: list[PlacedWord]) -> list[PlacedWord]:
    """Drops each word that was merged into its neighbour because they share a token."""
    kept: list[PlacedWord] = []
    for word in words:
        if kept and word.start < kept[-1].end:
            kept[-1].end = max(kept[-1].end, word.end)
            kept[-1].units += word.units
        else:
            kept.append(word)
    return kept


def _space_class(vocabulary: Vocabulary) -> int | None:
    """The class that stands between words and belongs to neither. Pieces have none."""
    for number, token in enumerate(vocabulary.tokens):
        if vocabulary._is_text(number) and token.isalpha() and (once := vocabulary._fewest_tokens(token)):
            twice = vocabulary._fewest_tokens(f"{token} {token}") or []
            between = twice[len(once) : -len(once)]
            if twice == once + between + once:
                return between[0] if between else None
    return None


def _require_spellable(segments: list[str], parts: list[list[_Part]]) -> None:
    """Wildcards match anything, so a text of little else would get times that mean nothing."""
    spelt = sum(part.text is not WILDCARD for found in parts for part in found)
    wildcards = [
        text[part.word.start : part.word.end]
        for text, found in zip(segments, parts, strict=True)
        for part in found
        if part.text is WILDCARD
    ]
    if spelt < _LEAST_SPELT_SHARE * (spelt + len(wildcards)):
        examples = ", ".join(f"{word!r:.40}" for word in list(dict.fromkeys(wildcards))[:3])
        raise ValueError(
            f"the vocabulary can spell only {spelt} of {spelt + len(wildcards)} words, and not {examples}. "
            "Is the model for this language and script? Numbers can be written out in words"
        )
