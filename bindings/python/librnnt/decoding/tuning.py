"""Chooses a language model's weight and the bonus for words, on recordings whose texts are known."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..text.ngram import NgramModel
from ..text.words import find_words
from .results import Transcript

__all__ = ["Trial", "Tuning", "tune_weights"]

Decoder = TypeVar("Decoder", bound="_Tunable")


class _Tunable(Protocol):
    @property
    def model(self) -> object: ...
    @property
    def model_weight(self) -> float: ...
    @property
    def word_bonus(self) -> float: ...
    def replace(self: Decoder, *, model_weight: float, word_bonus: float) -> Decoder: ...
    def decode_batch(self, scores: Iterable[ArrayLike], /, *, num_threads: int) -> list[Transcript]: ...


class Trial(NamedTuple):
    r"""One pair of weights that tune_weights tried.

    >>> arpa = "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-1 </s>\n-1 go\n\\end\\\n"
    >>> _ = Path("tiny.arpa").write_text(arpa)
    >>> decoder = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go"]), "tiny.arpa", word_bonus=0.0)
    >>> librnnt.tune_weights(decoder, [np.log([[0.4, 0.6]])], ["go"]).before
    Trial(model_weight=0.5, word_bonus=0.0, error_rate=1.0)
    """

    model_weight: float
    word_bonus: float
    error_rate: float
    """Substitutions, deletions and insertions, over the words of the known texts."""


@dataclass(frozen=True)
class Tuning(Generic[Decoder]):
    r"""What tune_weights returns.

    >>> arpa = "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-1 </s>\n-1 go\n\\end\\\n"
    >>> _ = Path("tiny.arpa").write_text(arpa)
    >>> decoder = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go"]), "tiny.arpa", word_bonus=0.0)
    >>> tuning = librnnt.tune_weights(decoder, [np.log([[0.4, 0.6]])], ["go"])
    >>> tuning.before.error_rate, tuning.best.error_rate
    (1.0, 0.0)
    """

    decoder: Decoder = field(repr=False)
    """The given one, with the best weights."""
    best: Trial
    before: Trial
    """With the given decoder's own weights. `best` is never worse."""
    trials: list[Trial] = field(repr=False)


def tune_weights(
    decoder: Decoder,
    scores: Iterable[ArrayLike],
    texts: Iterable[str],
    *,
    model_weights: Sequence[float] = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0),
    word_bonuses: Sequence[float] = (-2.0, 0.0, 2.0, 4.0, 6.0),
    refinements: int = 2,
    split: Callable[[str], Sequence[str]] | None = None,
    progress: Callable[[Trial], object] | None = None,
    num_threads: int = 0,
) -> Tuning[Decoder]:
    r"""The weights with the fewest word errors.

    `scores` holds what decoder.decode takes, for each of `texts`. Of equally good weights, it takes those
    nearest the decoder's own.

    >>> arpa = "\\data\\\nngram 1=4\n\\1-grams:\n-99 <s>\n-1 </s>\n-1 cat\n-3 cut\n\\end\\\n"
    >>> _ = Path("tiny.arpa").write_text(arpa)
    >>> vocabulary = librnnt.Vocabulary(["<blk>", "▁c", "at", "ut"])
    >>> decoder = librnnt.CtcDecoder(vocabulary, "tiny.arpa", model_weight=0.1)
    >>> scores = np.array([[0.0, 9, 0, 0], [0, 0, 8, 9]])
    >>> tuned = librnnt.tune_weights(decoder, [scores], ["cat"]).decoder
    >>> decoder.decode(scores).text, tuned.decode(scores).text
    ('cut', 'cat')

    Options:
        model_weights: The values to try first, each with each bonus.
        word_bonuses: Likewise.
        refinements: How many times to try the values halfway between the best and its neighbours.
        split: From a text to the units to count: `list` counts characters. None counts words, or in a
            script without spaces characters, and ignores case and punctuation.
        progress: Called with each Trial.
        num_threads: How many utterances to decode at once. 0 means one for each core.
    """
    if not isinstance(decoder.model, NgramModel):
        raise ValueError("the decoder has no n-gram model, so there is no weight to tune")
    if isinstance(texts, str):
        raise TypeError("texts is a str; it must be a list, with a text for each utterance")
    units = split or _plain_words
    utterances, references = list(scores), [units(text) for text in texts]
    if len(utterances) != len(references):
        raise ValueError(f"there are {len(utterances)} utterances and {len(references)} texts")
    if not any(references):
        raise ValueError("the texts have no words")
    trials: dict[tuple[float, float], Trial] = {}

    # Most utterances get the same text from most weights.
    @functools.cache
    def errors(utterance: int, text: str) -> int:
        return _edit_distance(references[utterance], units(text))

    def attempt(weight: float, bonus: float) -> Trial:
        if (weight, bonus) not in trials:
            changed = decoder.replace(model_weight=weight, word_bonus=bonus)
            found = changed.decode_batch(utterances, num_threads=num_threads)
            wrong = sum(errors(utterance, each.text) for utterance, each in enumerate(found))
            trials[weight, bonus] = Trial(weight, bonus, wrong / sum(map(len, references)))
            if progress is not None:
                progress(trials[weight, bonus])
        return trials[weight, bonus]

    def rank(trial: Trial) -> tuple[float, float]:
        # A step of 1 in the weight moves a word's score about as far as one of 4 in the bonus.
        distance = 4 * abs(trial.model_weight - before.model_weight) + abs(
            trial.word_bonus - before.word_bonus
        )
        return trial.error_rate, distance

    best = before = attempt(decoder.model_weight, decoder.word_bonus)
    for _ in range(1 + max(refinements, 0)):
        tried = itertools.starmap(attempt, itertools.product(model_weights, word_bonuses))
        best = min([best, *tried], key=rank)
        model_weights = _around(best.model_weight, [trial.model_weight for trial in trials.values()])
        word_bonuses = _around(best.word_bonus, [trial.word_bonus for trial in trials.values()])
    tuned = decoder.replace(model_weight=best.model_weight, word_bonus=best.word_bonus)
    return Tuning(tuned, best, before, list(trials.values()))


def _around(best: float, tried: list[float]) -> list[float]:
    below = max((value for value in tried if value < best), default=best)
    above = min((value for value in tried if value > best), default=best)
    return [(below + best) / 2, best, (best + above) / 2]


def _plain_words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    marks = {ord(mark): " " for mark in plain if unicodedata.category(mark)[0] == "P" and mark != "'"}
    return find_words(re.sub(r"(?<!\S)'+|'+(?!\S)", " ", plain.translate(marks)))


def _edit_distance(reference: Sequence[str], found: Sequence[str]) -> int:
    """Levenshtein's table, a row at a time. A running minimum adds the insertions within a row."""
    units, places = np.array(list(found), object), np.arange(len(found) + 1)
    row = places
    for unit in reference:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (units != unit)))
        row = np.minimum.accumulate(row - places) + places
    return int(row[-1])
