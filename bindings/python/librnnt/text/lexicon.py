"""Reads the list of known words."""

import os
from collections.abc import Iterable
from pathlib import Path

from .._inputs.diagnostics import naming
from .vocabulary import Vocabulary

Lexicon = Iterable[str] | str | os.PathLike[str] | None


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
    classes = {token: number for number, token in enumerate(vocabulary.tokens)}
    spellings = {
        number: [classes[token] for token in fields[1:]]
        for number, fields in rows.items()
        if len(fields) > 1 and not "".join(fields[1:]).isdigit() and classes.keys() >= set(fields[1:])
    }
    # A few pronunciations may look like spellings by chance.
    if 2 * len(spellings) <= len(rows):
        return
    for number, tokens in spellings.items():
        word, written = rows[number][0], vocabulary.decode(tokens)
        if (
            written != word
            and _sounds(written) != _sounds(vocabulary.normalize(word))
            and "\u2047" not in written
        ):
            raise ValueError(
                f"line {number} spells {word!r:.40} as {written!r:.40}, but a text is what its tokens write. "
                "List the words as the model spells them, and replace them in the results"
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
