"""CTC beam search on one thread. Each decoder's texts are scored again, exactly, by the CTC loss."""

import itertools
import logging
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from race import LIBRISPEECH, optional, race

import librnnt

CLASSES, MARGIN = 10, 10.0  # pyctcdecode keeps its default pruning
Texts = list[list[int]]
Input = tuple[NDArray[Any], NDArray[Any], list[str]]  # logits, lengths, and the text of each class


def trained() -> Input | None:
    """A character model's output, from the file at $RNNT_SPEECH_DATA."""
    if not (path := os.environ.get("RNNT_SPEECH_DATA")):
        return None
    with np.load(path) as file:
        return file["ctc_logits"], file["input_lengths"], ["", *str(file["alphabet"])[1:]]


def peaked() -> Input:
    """A token on a quarter of the frames, else the blank, and a competitor on each."""
    random = np.random.default_rng(0)
    lengths = np.array(LIBRISPEECH[:8])[:, 0]
    logits = random.standard_normal((8, lengths.max(), 500))
    b, t = np.indices(logits.shape[:2])
    logits[b, t, random.integers(1, 500, b.shape)] += random.uniform(4, 12, b.shape)
    logits[b, t, random.integers(1, 500, b.shape) * (random.random(b.shape) < 0.25)] += 12
    return logits, lengths, ["", *(chr(0x4E00 + v) for v in range(499))]


def beam(name: str, _device: str, make: Callable[[], Input | None], width: int) -> None:
    if (made := make()) is None:
        return
    logits, lengths, alphabet = made
    log_probs = np.ascontiguousarray(logits - np.logaddexp.reduce(logits, axis=2, keepdims=True), np.float32)
    utterances = [rows[:length] for rows, length in zip(log_probs, lengths, strict=True)]

    def ours(**pruning: Any) -> Texts:
        found = librnnt.ctc_beam_search(log_probs, lengths, beam_width=width, num_threads=1, **pruning)
        return [best.tokens for (best,) in found]

    def by_flashlight(rows: NDArray[Any]) -> list[int]:
        lexicon_free.decode_begin()
        lexicon_free.decode_step(rows.ctypes.data, *rows.shape)
        lexicon_free.decode_end()
        return [
            token for token, _ in itertools.groupby(lexicon_free.get_best_hypothesis(0).tokens) if token > 0
        ]

    contenders: dict[str, Callable[[], Texts]] = {
        "librnnt": lambda: ours(max_classes=CLASSES, score_margin=MARGIN),
        "librnnt, unpruned": ours,
    }
    if flashlight := optional("flashlight.lib.text.decoder"):
        options = flashlight.LexiconFreeDecoderOptions(
            width, CLASSES, MARGIN, 0, 0, True, flashlight.CriterionType.CTC
        )
        lexicon_free = flashlight.LexiconFreeDecoder(options, flashlight.ZeroLM(), 0, 0, [])
        contenders["flashlight-text"] = lambda: [by_flashlight(rows) for rows in utterances]
    logging.disable(logging.WARNING)
    if pyctcdecode := optional("pyctcdecode"):
        decoder = pyctcdecode.build_ctcdecoder(alphabet)
        contenders["pyctcdecode"] = lambda: [
            [alphabet.index(letter) for letter in decoder.decode(rows, width)] for rows in utterances
        ]

    def score(texts: Texts) -> float:
        pairs = zip(utterances, texts, strict=True)
        return -sum(
            float(librnnt.ctc_loss(rows[None], [text], [len(rows)], [len(text)]).costs[0])
            for rows, text in pairs
        )

    race(name, contenders, {name: f"score {score(run()):.2f}" for name, run in contenders.items()})


def flat(name: str, _device: str, width: int) -> None:
    """Equal logits, as from a layer of zeros, make every extension a tie."""
    random = np.random.default_rng(0).standard_normal((1000, 500), np.float32)

    def search(logits: NDArray[Any]) -> Callable[[], Any]:
        return lambda: librnnt.ctc_beam_search(logits, beam_width=width, normalize=True, num_threads=1)

    race(name, {"random logits": search(random), "equal logits": search(0 * random)}, seconds=1)


WORKLOADS: dict[str, Any] = {
    f"beam-{make.__name__}-{width}": (beam, make, width) for make in (trained, peaked) for width in (10, 100)
} | {f"beam-flat-{width}": (flat, width) for width in (10, 100)}
