"""Brings text as people type it to the case and the characters of a vocabulary."""

import functools
import unicodedata
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Case = Literal["lower", "upper"]

_INVISIBLE = "\ufeff\u00ad\u200b\u200e\u200f"
_SECOND_DOT = "\u0307"  # str.lower() leaves a combining dot after the "i" of a Turkish capital I with a dot.
_PLAIN_MARKS = str.maketrans(
    "\u2018\u2019\u02bc\u201c\u201d\u2010\u2011\u2013\u2014", "'''\"\"----", _INVISIBLE + _SECOND_DOT
)


def case_of(words: Iterable[str]) -> Case | None:
    """The case of nearly all words that have one. None if they are mixed, or if none has."""
    cased = [word for word in words if word.lower() != word.upper()]
    if sum(map(str.islower, cased)) > 0.98 * len(cased):
        return "lower"
    return "upper" if sum(map(str.isupper, cased)) > 0.98 * len(cased) else None


def in_case(text: str, case: Case | None) -> str:
    return text if case is None else text.lower() if case == "lower" else text.upper()


@functools.cache
def letter_pairs() -> NDArray[np.int32]:
    """The code points of each capital and of its small letter. Unicode has none past its second plane."""
    capitals = (
        letter for letter in filter(str.isupper, map(chr, range(0x20000))) if letter.lower() != letter
    )
    return np.array([(ord(capital), ord(capital.lower()[0])) for capital in capitals], np.int32)


class Substitutes(dict[int, str]):
    """A table for str.translate, which replaces a character outside `alphabet` by an equivalent inside."""

    def __init__(self, alphabet: Iterable[str]) -> None:
        self._alphabet = {" ", *alphabet}

    def __missing__(self, code: int) -> str:
        character = chr(code)
        plain = character.translate(_PLAIN_MARKS)
        forms = [character, plain, *(unicodedata.normalize(form, plain) for form in ("NFKC", "NFD", "NFKD"))]
        forms += [*map(str.lower, forms), *map(str.upper, forms)]
        self[code] = next(filter(self._alphabet.issuperset, forms), character)
        return self[code]


@functools.lru_cache(maxsize=4)
def load_tokenizer(package: str, content: bytes) -> Callable[[str], list[int]] | None:
    """The model's own way from text to tokens, if its package is installed."""
    try:
        if package == "sentencepiece":
            import sentencepiece

            pieces = sentencepiece.SentencePieceProcessor(model_proto=content)
            return lambda text: list(pieces.encode(text))
        import tokenizers
    except ImportError:
        return None
    tokenizer = tokenizers.Tokenizer.from_buffer(content)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)
