"""TransducerDecoder.align through Parakeet: planted faults in English, and the starts of Russian words.

It needs what prompts.py needs, and Debian's festvox-ru. The encoder's frames are kept in a folder.
"""

import argparse
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import parakeet
import planted
import prompts
from numpy.typing import NDArray
from parakeet_encoder import Encoder
from transducer_search import load_vocabulary
from voices import festvox, read_samples

import librnnt

FRAME_SECONDS = 0.08
RUSSIAN_UTTERANCES = 40


def frames_of(cache: Path, recordings: dict[str, Path]) -> dict[str, NDArray[Any]]:
    if not cache.exists():
        encoder = Encoder()
        arrays: dict[str, Any] = {
            name: encoder.at_once(read_samples(path)) for name, path in recordings.items()
        }
        np.savez(cache, **arrays)
    with np.load(cache) as file:
        return dict(file)


def english(decoder: librnnt.TransducerDecoder, folder: Path, scores: str) -> None:
    """A sentence's true times are wav2vec2's, for its prompt alone."""
    half = planted.load(scores)[2]
    frames = frames_of(folder / "en.npz", {own.name: prompts.SOUNDS / f"{own.name}.wav" for own in half})
    draw, wrong = random.Random(0), dict[str, list[bool]]()
    order = draw.sample(half, len(half))
    for first in range(0, len(order) - planted.SENTENCES + 1, planted.SENTENCES):
        said = order[first : first + planted.SENTENCES]
        rows = [frames[own.name] for own in said]
        starts = np.cumsum([0, *map(len, rows[:-1])]) * round(FRAME_SECONDS * planted.FRAMES_PER_SECOND)
        truth = planted.true_transcript(said, starts.tolist())
        others = order[:first] + order[first + planted.SENTENCES :]
        for fault, text in planted.transcripts(truth, others, draw).items():
            found = decoder.align(np.concatenate(rows), [sentence.text for sentence in text])
            wrong.setdefault(fault, []).extend(map(is_wrong, found, text))
    wrong["all"] = [flag for flags in wrong.values() for flag in flags]
    for fault, flags in wrong.items():
        print(f"{fault}: {np.mean(flags):.1%} of {len(flags)} sentences are wrong")


def is_wrong(found: librnnt.AlignedSegment, sentence: planted.Sentence) -> bool:
    if found.start is None or found.end is None or not sentence.readings:
        return found.spoken != bool(sentence.readings)
    truth = np.divide(sentence.readings[0], planted.FRAMES_PER_SECOND)
    return bool(abs(FRAME_SECONDS * np.array([found.start, found.end]) - truth).max() > 0.5)


def word_starts(text: str, labels: Path) -> Iterator[float]:
    """The labels give only phones, so a word is found by counting vowels. NaN for a word without one."""
    rows = [line.split() for line in labels.read_text().splitlines()[1:]]
    starts, phones = [0, *(float(row[0]) for row in rows)], [row[2] for row in rows]
    vowels = [i for i, phone in enumerate(phones) if phone[0] in "aeiouy"]
    vowel = re.compile("[\u0430\u0435\u0451\u0438\u043e\u0443\u044b\u044d\u044e\u044f]")
    words, count = text.lower().split(), 0
    is_countable = len(vowel.findall(text.lower())) == len(vowels)
    for word in words:
        first = vowel.search(word)
        if first is None or not is_countable:
            yield np.nan
            continue
        consonants = len(re.findall("[\u0430-\u0449]", word[: first.start()]))
        has_glide = (
            consonants == 0 and phones[vowels[count] - 1] == "j" and first[0] in "\u0435\u0451\u044e\u044f"
        )
        yield starts[vowels[count] - consonants - has_glide]
        count += len(vowel.findall(word))


def russian(decoder: librnnt.TransducerDecoder, folder: Path) -> None:
    utterances = list(festvox(Path("/usr/share"), "ru"))[:RUSSIAN_UTTERANCES]
    frames = frames_of(folder / "ru.npz", {own.path.stem: own.path for own in utterances})
    rows = [frames[own.path.stem] for own in utterances]
    found = decoder.align(np.concatenate(rows), [own.text for own in utterances])
    errors, offset = [], 0
    for segment, own, count in zip(found, utterances, map(len, rows), strict=True):
        truth = word_starts(own.text, own.path.parents[1] / "lab" / f"{own.path.stem}.lab")
        for word, start in zip(segment.words, truth, strict=True):
            if word.start is not None and not np.isnan(start):
                errors.append(FRAME_SECONDS * (word.start - offset) - start)
        offset += count
    median, high = np.percentile(np.abs(errors), [50, 95]) * 1e3
    print(f"Russian: {sum(not segment.spoken for segment in found)} of {len(found)} sentences are lost")
    print(f"{len(errors)} words start a median of {median:.0f} ms off, 95% within {high:.0f}")
    print(f"Their median offset is {1e3 * np.median(errors):+.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", help="an .npz file, as prompts.py saves it")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    decoder = librnnt.TransducerDecoder(
        parakeet.download_weights(), load_vocabulary(), durations=parakeet.DURATIONS
    )
    russian(decoder, arguments.folder)
    english(decoder, arguments.folder, arguments.prompts)


if __name__ == "__main__":
    main()
