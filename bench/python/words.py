"""The CTC search over words on one thread, beside pyctcdecode and flashlight-text if they are installed."""

import argparse
import math
import random
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jiwer
import numpy as np
import word_decoders
from numpy.typing import NDArray
from race import PATTERNS, chosen, peak_host_mib, race
from word_decoders import Decode, Decoder, Settings

import librnnt

WIDTHS = 25, 100


class Utterance(NamedTuple):
    rows: NDArray[Any]
    words: list[str]
    is_noisy: bool
    is_test: bool


def load(path: str) -> tuple[list[str], list[Utterance]]:
    """The tokens and the utterances. Without the flags of prompts.py, all are clean and for the test."""
    with np.load(path) as file:
        rows = np.split(file["log_probs"].astype(np.float32), np.cumsum(file["lengths"])[:-1])
        noisy, test = file.get("noisy", [False] * len(rows)), file.get("test", [True] * len(rows))
        return file["vocabulary"].tolist(), list(
            map(Utterance, rows, map(str.split, file["texts"]), noisy, test)
        )


def error_rate(utterances: Sequence[Utterance], texts: list[str]) -> float:
    return 100 * jiwer.wer([" ".join(u.words) for u in utterances], texts) if utterances else math.nan


def transcribe(decode: Decode, utterances: Sequence[Utterance], width: int) -> list[str]:
    return [decode(u.rows, width) for u in utterances]


def tune(decoder: Decoder, utterances: Sequence[Utterance]) -> Settings:
    """Moves one setting at a time to a neighbouring choice, for as long as that lowers the error rate."""
    rates: dict[tuple[float, ...], float] = {}

    def rate(settings: Settings) -> float:
        if (key := tuple(settings.values())) not in rates:
            rates[key] = error_rate(utterances, transcribe(decoder.with_settings(settings), utterances, 25))
        return rates[key]

    best, before = {name: values[len(values) // 2] for name, values in decoder.choices.items()}, None
    while best != before:
        before = best
        for name, values in decoder.choices.items():
            place = values.index(best[name])
            near = values[max(place - 1, 0) : place + 2]
            best = min([best, *(best | {name: value} for value in near)], key=rate)
    return best


def errors(model: str, tokens: list[str], utterances: list[Utterance]) -> None:
    """Word error rates on the test half: of all, then of the clean and the noisy."""
    development = [u for u in utterances if not u.is_test]
    if not development:
        raise SystemExit("the utterances have no development half to tune on; prompts.py saves one")
    parts = [[u for u in utterances if u.is_test and u.is_noisy == noisy] for noisy in (False, True)]

    def report(name: str, decode: Decode, width: int) -> None:
        clean, noisy = (transcribe(decode, part, width) for part in parts)
        rates = map(error_rate, [parts[0] + parts[1], *parts], [clean + noisy, clean, noisy])
        print(f"| {name} | {width} |", *(f"{rate:.2f} |" for rate in rates), flush=True)

    report("greedy", lambda rows, _: word_decoders.greedy(tokens, rows), 1)
    words = librnnt.NgramModel.load(model).words
    for name, build in chosen(word_decoders.installed()).items():
        decoder = build(tokens, model, words)
        for settings in {}, tune(decoder, development):
            for width in WIDTHS:
                report(f"{name} {settings or 'by default'}", decoder.with_settings(settings), width)


def speed(model: str, tokens: list[str], utterances: list[Utterance]) -> None:
    """Each decoder's construction, then its time for all the utterances, with its defaults."""
    words, decoders = librnnt.NgramModel.load(model).words, {}

    def construct(name: str, build: Any) -> None:
        start = time.perf_counter()
        decoders[name] = build(tokens, model, words).with_settings({})
        print(f"{name}: built in {1e3 * (time.perf_counter() - start):.0f} ms", end="")

    for name, build in chosen(word_decoders.installed()).items():
        print(f", +{peak_host_mib(partial(construct, name, build)):.0f} MiB")
    for width in WIDTHS:
        runs = {name: partial(transcribe, decode, utterances, width) for name, decode in decoders.items()}
        notes = {name: f"{error_rate(utterances, run()):.1f}% wrong" for name, run in runs.items()}
        race(f"beam {width}", runs, notes, seconds=0.7)


def hotword_lists(missed: list[str], said: set[str], known: Sequence[str]) -> dict[str, list[str]]:
    """The missed words, with distractors: words of the model that no utterance holds."""
    others = [word for word in known if len(word) > 3 and word.isalpha() and word not in said]
    distractors = random.Random(0).sample(others, 10000)
    return {f"{count} distractors": missed + distractors[:count] for count in (0, 1000, 10000)}


def hotwords(model: str, tokens: list[str], utterances: list[Utterance]) -> None:
    """The hotwords are words of five letters or more that the plain search misses at least half the time."""
    ngrams, test = librnnt.NgramModel.load(model), [u for u in utterances if u.is_test]
    decoder = librnnt.CtcDecoder(librnnt.Vocabulary(tokens), ngrams)

    def run(favoured: list[str] | None) -> list[str]:
        return [found.text for found in decoder.decode_batch(rows, hotwords=favoured, num_threads=1)]

    def recall(words: Sequence[str], texts: list[str]) -> float:
        both = zip(test, map(str.split, texts), strict=True)
        pairs = [(u.words.count(word), found.count(word)) for u, found in both for word in words]
        return 100 * sum(map(min, pairs)) / sum(count for count, _ in pairs)

    rows, said = [u.rows for u in test], {word for u in test for word in u.words}
    plain = run(None)
    missed = [word for word in sorted(said) if len(word) >= 5 and recall([word], plain) <= 50]
    rest = [i for i, u in enumerate(test) if set(missed).isdisjoint(u.words)]
    print(f"{len(missed)} hotwords; {len(rest)} of {len(test)} utterances hold none")
    for name, favoured in {"none": None, **hotword_lists(missed, said, ngrams.words)}.items():
        start = time.perf_counter()
        decoder.decode(rows[0][:1], hotwords=favoured)  # The decoder keeps its last list compiled.
        note = f"compiled in {1e3 * (time.perf_counter() - start):.1f} ms"
        texts = run(favoured)
        note += f", recall {recall(missed, texts):.1f}%, {error_rate(test, texts):.2f}% wrong"
        note += f", {error_rate([test[i] for i in rest], [texts[i] for i in rest]):.2f}% in the rest"
        race("hotwords", {name: partial(run, favoured)}, {name: note}, seconds=1)


def main() -> None:
    measurements = {measure.__name__: measure for measure in (errors, speed, hotwords)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("model", help="a word n-gram model in lower case: ARPA, or a binary of KenLM")
    parser.add_argument("utterances", help="an .npz file, as prompts.py saves it")
    parser.add_argument("--contenders", nargs="+", default=[], metavar="NAME", help="only these")
    arguments = parser.parse_args()
    PATTERNS.extend(arguments.contenders)
    measurements[arguments.measurement](arguments.model, *load(arguments.utterances))


if __name__ == "__main__":
    main()
