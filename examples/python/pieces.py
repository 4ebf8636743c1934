"""The units that train.py recognises: characters, and word pieces learnt from the transcripts."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from recordings import ALPHABET

Pair = tuple[str, str]


def _words(text: str) -> list[str]:
    """Each keeps the space before it, so that a piece can mark the start of a word."""
    first, *others = text.split(" ")
    return [first, *(" " + word for word in others)]


def _merge(pieces: list[str], pair: Pair) -> list[str]:
    merged: list[str] = []
    for piece in pieces:
        if merged and (merged[-1], piece) == pair:
            merged[-1] += piece
        else:
            merged.append(piece)
    return merged


class Pieces:
    """Byte-pair encoding: starts from the characters, and keeps joining the commonest pair of neighbours.

    It stops at `classes` units, the blank included, or when every word is one piece.
    """

    def __init__(self, texts: Iterable[str], classes: int) -> None:
        self.names = list(ALPHABET)
        self._merges: list[Pair] = []
        counts = Counter(word for text in texts for word in _words(text))
        spellings = {word: list(word) for word in counts}
        while len(self.names) < classes:
            pairs: Counter[Pair] = Counter()
            for word, pieces in spellings.items():
                for pair in pairwise(pieces):
                    pairs[pair] += counts[word]
            if not pairs:
                break
            ((best, _),) = pairs.most_common(1)
            spellings = {word: _merge(pieces, best) for word, pieces in spellings.items()}
            self._merges.append(best)
            self.names.append("".join(best))

    def encode(self, text: str) -> list[int]:
        pieces = []
        for word in _words(text):
            spelling = list(word)
            for pair in self._merges:
                spelling = _merge(spelling, pair)
            pieces += spelling
        return [self.names.index(piece) for piece in pieces]

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self.names[token] for token in tokens)
