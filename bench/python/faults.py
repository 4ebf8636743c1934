"""Aligning real speech to text with planted faults, beside ctc-segmentation and torchaudio if installed.

Each peer is tuned on the development half of prompts.py's file, and all are measured on the test half.
"""

import argparse
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import aligners
import numpy as np
import planted
from aligners import Aligner
from numpy.typing import NDArray
from planted import FRAMES_PER_SECOND, Case
from race import PATTERNS, chosen

import librnnt

TOLERANCE_SECONDS = 0.5

Settings = dict[str, Any]


class Results(NamedTuple):
    """Each has an entry for every sentence of every transcript."""

    faults: NDArray[Any]
    is_noisy: NDArray[Any]
    is_spoken: NDArray[Any]
    confidences: NDArray[Any]
    """-1 where the aligner says unspoken."""
    errors: NDArray[Any]
    """Of the start and the end, in seconds. Infinite unless it is both spoken and placed."""

    def where(self, mask: NDArray[Any]) -> "Results":
        return Results(*(column[mask] for column in self))

    def wrong_share(self, threshold: float) -> float:
        is_in_place = self.errors.max(axis=1) <= TOLERANCE_SECONDS
        return float(np.where(self.confidences < threshold, self.is_spoken, ~is_in_place).mean())

    def best_threshold(self) -> float:
        return float(min(np.quantile(self.confidences.clip(0), np.linspace(0, 1, 501)), key=self.wrong_share))


def measure(
    aligner: Aligner, settings: Settings, vocabulary: librnnt.Vocabulary, cases: Iterable[Case]
) -> Results:
    rows = []
    for case in cases:
        found = aligner.align(vocabulary, case.scores, [s.text for s in case.transcript], **settings)
        for sentence, (span, confidence) in zip(case.transcript, found, strict=True):
            if case.fault == "digits" and not any(map(str.isdigit, sentence.text)):
                continue
            distances = [(abs(span[0] - a), abs(span[1] - b)) for a, b in sentence.readings] if span else []
            errors = np.divide(min(distances, key=max, default=(math.inf, math.inf)), FRAMES_PER_SECOND)
            rows.append(
                (case.fault, case.is_noisy, bool(sentence.readings), confidence if span else -1, errors)
            )
    return Results(*map(np.array, zip(*rows, strict=True)))


def tune(aligner: Aligner, vocabulary: librnnt.Vocabulary, cases: Sequence[Case]) -> tuple[Settings, float]:
    """Moves one setting at a time to a neighbouring choice, for as long as fewer sentences are wrong.

    Each setting is judged at its own best threshold, which is returned too.
    """
    tried: dict[tuple[Any, ...], tuple[float, float]] = {}

    def share_and_threshold(settings: Settings) -> tuple[float, float]:
        if (key := tuple(settings.values())) not in tried:
            results = measure(aligner, settings, vocabulary, cases)
            threshold = results.best_threshold() if aligner.has_threshold else 0
            tried[key] = results.wrong_share(threshold), threshold
            print(
                f"{settings}, threshold {threshold:.3g}: {tried[key][0]:.2%} wrong in development", flush=True
            )
        return tried[key]

    best, before = {name: values[len(values) // 2] for name, values in aligner.choices.items()}, None
    while best != before:
        before = best
        for name, values in aligner.choices.items():
            place = values.index(best[name])
            near = values[max(place - 1, 0) : place + 2]
            best = min([best, *(best | {name: value} for value in near)], key=share_and_threshold)
    return best, share_and_threshold(best)[1]


def print_row(name: str, results: Results, threshold: float) -> None:
    def percent(flags: NDArray[Any]) -> str:
        return f"{flags.mean():.1%}" if flags.size else ""

    says_unspoken = results.confidences < threshold
    errors = results.errors[results.is_spoken & ~says_unspoken]
    cells = [
        name,
        len(says_unspoken),
        f"{results.wrong_share(threshold):.1%}",
        *([f"{1e3 * error:.0f}" for error in np.percentile(errors, [50, 95])] if errors.size else ["", ""]),
        percent(errors > TOLERANCE_SECONDS),
        percent(~results.is_spoken[says_unspoken]),
        percent(says_unspoken[~results.is_spoken]),
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report(title: str, results: Results, threshold: float) -> None:
    print(
        f"\n{title}\n\n| Fault | Sentences | Wrong | Median ms | 95th | Beyond 0.5 s | Precision | Recall |"
    )
    print("|---" * 8 + "|")
    for is_noisy in np.unique(results.is_noisy):
        part, audio = results.where(results.is_noisy == is_noisy), "noisy" if is_noisy else "clean"
        for fault in dict.fromkeys(part.faults):
            print_row(f"{audio}, {fault}", part.where(part.faults == fault), threshold)
        print_row(f"{audio}, all", part, threshold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", help="an .npz file, as prompts.py saves it")
    parser.add_argument("--contenders", nargs="+", default=[], metavar="NAME", help="only these")
    parser.add_argument(
        "--audio",
        action="store_true",
        help="also run wav2vec2 on joined audio; it needs what prompts.py needs",
    )
    arguments = parser.parse_args()
    PATTERNS.extend(arguments.contenders)
    vocabulary, development_half, test_half = planted.load(arguments.prompts)
    development = list(planted.cases(development_half, shuffles=1))
    tests = {"joined log-probabilities": list(planted.cases(test_half, shuffles=3))}
    if arguments.audio:
        import joined_audio  # here, since it needs transformers

        tests |= joined_audio.cases(test_half)
    for name, aligner in chosen(aligners.installed()).items():
        settings, threshold = tune(aligner, vocabulary, development)
        for test, cases in tests.items():
            report(f"{name} {settings}, on {test}", measure(aligner, settings, vocabulary, cases), threshold)


if __name__ == "__main__":
    main()
