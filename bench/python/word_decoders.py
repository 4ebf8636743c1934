"""The decoders that words.py compares, each behind one interface."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from race import optional

import librnnt

Settings = dict[str, float]
Decode = Callable[[NDArray[Any], int], str]  # log-probabilities and the beam's width


class Decoder(NamedTuple):
    with_settings: Callable[[Settings], Decode]  # those that are left out keep their defaults
    choices: dict[str, Sequence[float]]  # what tuning tries; it starts from the middle of each


WEIGHTS, BONUSES = (0.2, 0.35, 0.5, 0.65, 0.8), (-1.5, 0, 1.5, 3, 4.5)
PYCTCDECODE_CHOICES: dict[str, Sequence[float]] = {
    "alpha": WEIGHTS,
    "beta": BONUSES,
    "unk_score_offset": (-20, -15, -10, -5, -2.5),
}


def greedy(tokens: list[str], rows: NDArray[Any]) -> str:
    path = rows.argmax(axis=1)
    text = "".join(tokens[v] for v in path[np.diff(path, prepend=0) != 0] if v != 0)
    return text.replace("|", " ")


def ours(tokens: list[str], model: str, _words: Sequence[str]) -> Decoder:
    base = librnnt.CtcDecoder(librnnt.Vocabulary(tokens), model)

    def with_settings(settings: dict[str, Any]) -> Decode:
        decoder = base.replace(**settings)
        return lambda rows, width: decoder.decode(rows, beam_width=width).text

    unknown = {"unknown_word_score": (-15, -10, -5, -2.5, 0), "unknown_byte_score": (-3, -2, -1, -0.5, 0)}
    return Decoder(with_settings, {"model_weight": WEIGHTS, "word_bonus": BONUSES, **unknown})


def like_pyctcdecode(module: Any) -> Callable[[list[str], str, Sequence[str]], Decoder]:
    def build(tokens: list[str], model: str, words: Sequence[str]) -> Decoder:
        decoder = module.build_ctcdecoder(tokens, model, words)

        def with_settings(settings: Settings) -> Decode:
            decoder.reset_params(**{"alpha": 0.5, "beta": 1.5, "unk_score_offset": -10.0} | floats(settings))
            return lambda rows, width: decoder.decode(rows, beam_width=width)

        return Decoder(with_settings, PYCTCDECODE_CHOICES)

    return build


def floats(settings: Settings) -> Settings:
    return {name: float(value) for name, value in settings.items()}


def flashlight(tokens: list[str], model: str, words: Sequence[str]) -> Decoder:
    """Its lexicon decoder, which writes only the model's words. It keeps 10 classes a frame."""
    search = optional("flashlight.lib.text.decoder")
    classes, space = {token: v for v, token in enumerate(tokens)}, tokens.index("|")
    known = [word for word in words if all(letter in classes for letter in word)]
    dictionary = optional("flashlight.lib.text.dictionary").Dictionary([*known, "<unk>"])
    ngrams = optional("flashlight.lib.text.decoder.kenlm").KenLM(model, dictionary)
    trie, start = search.Trie(len(tokens), space), ngrams.start(False)
    for number, word in enumerate(known):
        trie.insert([*(classes[letter] for letter in word), space], number, ngrams.score(start, number)[1])
    trie.smear(search.SmearingMode.MAX)

    def with_settings(settings: Settings) -> Decode:
        # It has no defaults, so it gets pyctcdecode's weights and our margin.
        chosen = {"weight": 0.5, "word_score": 1.5, "beam_threshold": 12} | settings

        def decode(rows: NDArray[Any], width: int) -> str:
            options = search.LexiconDecoderOptions(
                beam_size=width,
                beam_size_token=10,
                beam_threshold=chosen["beam_threshold"],
                lm_weight=chosen["weight"] * np.log(10),  # It weighs base-10 logarithms.
                word_score=chosen["word_score"],
                unk_score=-np.inf,
                sil_score=0,
                log_add=False,
                criterion_type=search.CriterionType.CTC,
            )
            decoder = search.LexiconDecoder(options, trie, ngrams, space, 0, len(known), [], False)
            decoder.decode_begin()
            decoder.decode_step(rows.ctypes.data, *rows.shape)
            decoder.decode_end()
            return " ".join(known[word] for word in decoder.get_best_hypothesis(0).words if word >= 0)

        return decode

    return Decoder(with_settings, {"weight": WEIGHTS, "word_score": BONUSES, "beam_threshold": (12, 25, 50)})


def installed() -> dict[str, Callable[[list[str], str, Sequence[str]], Decoder]]:
    """What builds each decoder, from the tokens, the model's path and its words."""
    logging.disable(logging.WARNING)
    builders = {"CtcDecoder": ours, "build_ctcdecoder": like_pyctcdecode(optional("librnnt.pyctcdecode"))}
    if optional("kenlm") and (pyctcdecode := optional("pyctcdecode")):
        builders["pyctcdecode"] = like_pyctcdecode(pyctcdecode)
    if optional("flashlight.lib.text.decoder"):
        builders["flashlight-text"] = flashlight
    return builders
