"""Reads the list of known words."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from .._inputs.diagnostics import naming
from .vocabulary import Vocabulary

Lexicon = Iterable[str] | str | os.PathLike[str] | None

_NUMBER = re.compile(r"-?\d[\d.eE+-]*")
_GAP = re.compile("[|_\u2581]|<space>")


def read_lexicon(lexicon: Lexicon, vocabulary: Vocabulary) -> tuple[str, ...] | None:
    if lexicon is None:
        return None
    if isinstance(lexicon, (str, os.PathLike)):
        with naming(Path(lexicon)):
            lines = Path(lexicon).read_text(encoding="utf-8-sig").split("\n")
            rows = {number: fields for number, line in enumerate(lines, 1) if (fields := line.split())}
            _refuse_columns(rows)
            _refuse_other_spellings(rows, vocabulary)
        # The first field, so that a lexicon with spellings or counts will do.
        lexicon = [fields[0] for fields in rows.values()]
    words = tuple(lexicon)
    if not any(map(str.strip, words)):
        raise ValueError("lexicon has no words; pass None for no lexicon")
    return words


def _refuse_other_spellings(rows: dict[int, list[str]], vocabulary: Vocabulary) -> None:
    """flashlight writes a word for the tokens that its line lists, whatever they spell."""
    tokens = set(vocabulary.tokens)
    spellings = {
        number: pieces
        for number, fields in rows.items()
        if (pieces := [*itertools.dropwhile(_NUMBER.fullmatch, fields[1:])])
    }
    written = {
        number: _GAP.sub(" ", "".join(pieces)).replace("##", "").strip()
        for number, pieces in spellings.items()
    }
    others = [
        number
        for number, text in written.items()
        if text != rows[number][0]
        and _sounds(vocabulary.normalize(text)) != _sounds(vocabulary.normalize(rows[number][0]))
        and not re.search(r"<.+>|\[.+\]|\u2047", text)
    ]
    # Pronunciations are no tokens, and seldom spell their words.
    in_tokens = sum(tokens.issuperset(pieces) for pieces in spellings.values())
    if others and (2 * in_tokens > len(rows) or 2 * (len(written) - len(others)) >= len(rows)):
        number = others[0]
        raise ValueError(
            f"line {number} spells {rows[number][0]!r:.40} as {written[number]!r:.40}, but a text is "
            "what its tokens write. List the words as the model spells them, and replace them in the results"
        )


def _sounds(text: str) -> str:
    return "".join(character for character in text.casefold() if character.isalnum() or character == " ")


def _refuse_columns(rows: dict[int, list[str]]) -> None:
    joined = [number for number, fields in rows.items() if "," in fields[0] or ";" in fields[0]]
    if 2 * len(joined) > len(rows):
        raise ValueError(
            f"line {joined[0]} begins with {rows[joined[0]][0]!r:.40}; put one word on each line, with a "
            "space or a tab before anything else, and no comma or semicolon"
        )
