"""Chooses the recordings that finetune.py trains on and those that it holds out, and scores transcripts."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jiwer
import numpy as np
from audio import SAMPLE_RATE, SUFFIXES, read_audio
from numpy.typing import NDArray
from transcripts import find

SHORTEST_SECONDS = 0.1


@dataclass
class Utterance:
    name: str
    text: str
    samples: NDArray[np.float32]


def words_of(text: str) -> str:
    """What is scored: the words, without case or punctuation. Numbers stay as they are written."""
    return " ".join(re.findall(r"\w+(?:'\w+)*", text.casefold().replace("\u2019", "'")))


def word_error_rate(utterances: list[Utterance], heard: list[str]) -> float:
    return float(jiwer.wer([words_of(item.text) for item in utterances], [words_of(text) for text in heard]))


def load(
    folder: Path, transcripts: Path | None, longest_seconds: float, can_spell: Callable[[str], bool]
) -> list[Utterance]:
    """The usable recordings, shortest first, so that neighbours make a batch with little padding."""
    utterances = []
    skipped: Counter[str] = Counter()
    for path, name, written in find(folder, transcripts, SUFFIXES):
        text = unicodedata.normalize("NFC", written)
        if not words_of(text):
            skipped["with no transcript"] += 1
        elif re.search(r"[(\[<]", text):
            skipped["with a note in brackets, which may not be spoken"] += 1
        elif not can_spell(text):
            skipped["with characters that the model cannot write"] += 1
        elif SHORTEST_SECONDS <= len(samples := read_audio(path)) / SAMPLE_RATE <= longest_seconds:
            utterances.append(Utterance(name, text, samples))
        else:
            skipped[f"not between {SHORTEST_SECONDS} and {longest_seconds:g} s long"] += 1
    reasons = "".join(f"\n  skipped {count} {reason}" for reason, count in skipped.items())
    if not utterances:
        raise ValueError(
            f"{folder} has no usable recordings. Each ({', '.join(SUFFIXES)}) needs a .txt beside it, "
            f"or a line in --transcripts.{reasons}"
        )
    minutes = sum(len(item.samples) for item in utterances) / SAMPLE_RATE / 60
    print(f"{len(utterances)} recordings, {minutes:.1f} minutes{reasons}")
    return sorted(utterances, key=lambda item: len(item.samples))


def split(utterances: list[Utterance], share: float) -> tuple[list[Utterance], list[Utterance]]:
    """Those to train on and those held out. No sentence is in both, or the model could learn it by heart."""
    sentences = sorted({words_of(item.text) for item in utterances})
    count = max(1, round(share * len(sentences)))
    if count >= len(sentences):
        raise ValueError(
            f"holding out {count} of {len(sentences)} different transcripts leaves none to train on"
        )
    held_out = set(random.Random(0).sample(sentences, count))
    return (
        [item for item in utterances if words_of(item.text) not in held_out],
        [item for item in utterances if words_of(item.text) in held_out],
    )
