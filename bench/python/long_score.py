"""Reads the recordings of long_build.py, and finds a transcript's word errors, holes and invented words."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jiwer
import numpy as np
from numpy.typing import NDArray

import librnnt

FRAME_SECONDS = 0.08
SHORTEST_HOLE = 4


class Part(NamedTuple):
    """An utterance, or a stretch that holds no speech."""

    kind: str
    """'speech', 'zeros', 'faint noise', 'loud noise' or 'music'."""
    text: str
    start: int
    end: int
    frames: NDArray[np.float16]
    """Of its audio, cut from the recording and encoded alone."""


class Recording(NamedTuple):
    voice: str
    condition: str
    frames: NDArray[np.float16]
    utterances: list[Part]
    stretches: list[Part]


class Passage(NamedTuple):
    text: str
    start: int
    end: int

    def __repr__(self) -> str:
        return f"{self.start * FRAME_SECONDS:.1f} to {self.end * FRAME_SECONDS:.1f} s: {self.text}"


class Score(NamedTuple):
    words: int
    """Of the reference."""
    errors: int
    holes: list[Passage]
    """Runs of SHORTEST_HOLE or more deleted words. Their frames are estimated from the utterances' spans."""
    invented: list[Passage]
    """Each wrong word that starts inside a stretch."""

    @property
    def words_in_holes(self) -> int:
        return sum(len(hole.text.split()) for hole in self.holes)


def read_recording(path: Path) -> Recording:
    _, voice, condition = path.stem.split(".")
    with np.load(path) as file:
        alone = np.split(file["alone_frames"], np.cumsum(file["alone_lengths"])[:-1])
        columns = file["kinds"].tolist(), file["texts"].tolist(), *file["spans"].T.tolist(), alone
        parts = list(map(Part._make, zip(*columns, strict=True)))
        utterances, stretches = [p for p in parts if p.text], [p for p in parts if not p.text]
        return Recording(voice, condition, file["frames"], utterances, stretches)


def load(folder: Path | str) -> list[Recording]:
    return [read_recording(path) for path in sorted(Path(folder).glob("*.npz"))]


def words_of(text: str) -> list[str]:
    """Without case, punctuation or diacritics, which some of the sources leave out."""
    letters = unicodedata.normalize("NFD", text.casefold().replace("\u2019", "'"))
    return re.findall(r"\w+(?:'\w+)*", "".join(c for c in letters if not unicodedata.combining(c)))


def align(said: Sequence[str], heard: Sequence[str]) -> list[jiwer.AlignmentChunk]:
    return jiwer.process_words(" ".join(said), " ".join(heard)).alignments[0]


def score(utterances: Sequence[Part], words: Sequence[librnnt.Word], stretches: Sequence[Part] = ()) -> Score:
    """The words' times matter only with stretches."""
    said = []
    for utterance in utterances:
        texts = words_of(utterance.text)
        edges = np.linspace(utterance.start, utterance.end, len(texts) + 1, dtype=int).tolist()
        said += list(map(Passage, texts, edges, edges[1:]))
    heard = [Passage(text, word.start, word.end) for word in words for text in words_of(word.text)]
    errors, holes, invented = 0, [], []
    for chunk in align([word.text for word in said], [word.text for word in heard]):
        if chunk.type == "equal":
            continue
        missed, wrong = (
            said[chunk.ref_start_idx : chunk.ref_end_idx],
            heard[chunk.hyp_start_idx : chunk.hyp_end_idx],
        )
        errors += max(len(missed), len(wrong))
        if not wrong and len(missed) >= SHORTEST_HOLE:
            holes.append(Passage(" ".join(word.text for word in missed), missed[0].start, missed[-1].end))
        invented += [word for word in wrong if any(s.start <= word.start < s.end for s in stretches)]
    return Score(len(said), errors, holes, invented)
