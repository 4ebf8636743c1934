"""Hotwords on Parakeet TDT: the recall of names that it gets wrong, and the harm to the other words.

The speech is Asterisk's English prompts, clean and in noise: those that hold a name, its recordings of the
spelling alphabet joined into call signs, and every fifth of the others. It needs Debian's
asterisk-core-sounds-en and asterisk-core-sounds-en-wav.
"""

import argparse
import gzip
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
import parakeet
import torch
from numpy.typing import NDArray
from prompts import SOUNDS, SPOKEN, TRANSCRIPTS
from transducer_search import distractors, load_vocabulary

import librnnt

sys.path.append(str(Path(__file__).parents[2] / "examples" / "python"))
from audio import SAMPLE_RATE, read_audio

NAMES = "Asterisk", "Digium", "Waldo's", "Comedian", "Unistim", "DAHDI", "IAX", "PBX", "IVR", "Linux"
SIGNAL_TO_NOISE_DB = 5
SILENT_SECONDS = 5


def words_of(text: str) -> list[str]:
    return [SPOKEN.get(word, word) for word in re.findall(r"[^\W\d]+(?:'\w+)?|[\d*#]", text.lower())]


def texts_by_prompt() -> dict[str, str]:
    lines = gzip.decompress(TRANSCRIPTS.read_bytes()).decode().splitlines()
    pairs = (line.split(": ", 1) for line in lines if ": " in line)
    return {name: text for name, text in pairs if (SOUNDS / f"{name}.wav").exists()}


def alphabet() -> dict[str, str]:
    return {name: text.title() for name, text in texts_by_prompt().items() if name.startswith("phonetic/")}


def speech() -> Iterator[tuple[str, NDArray[Any]]]:
    def read(*names: str) -> NDArray[Any]:
        return np.concatenate([read_audio(SOUNDS / f"{name}.wav") for name in names])

    names = {name.lower() for name in NAMES}
    for number, (name, text) in enumerate(texts_by_prompt().items()):
        words = words_of(text)
        if not re.search(r"[\[(<]", text) and (names & set(words) or (len(words) > 3 and number % 5 == 0)):
            yield text, read(name)
    letters = alphabet()
    order = random.Random(0).sample(sorted(letters) * 2, 2 * len(letters))
    for first in range(0, len(order), 3):
        yield " ".join(letters[name] for name in order[first : first + 3]), read(*order[first : first + 3])


def encode(path: Path) -> None:
    """Saves the encoder's output, since computing it takes minutes."""
    from transformers import AutoProcessor, ParakeetForTDT

    processor = AutoProcessor.from_pretrained(parakeet.MODEL)
    model: Any = ParakeetForTDT.from_pretrained(parakeet.MODEL)
    noise = np.random.default_rng(0).normal
    clips = list(speech())
    clips += [(text, x + noise(0, x.std() * 10 ** (-SIGNAL_TO_NOISE_DB / 20), len(x))) for text, x in clips]
    clips += [("", noise(0, level, SILENT_SECONDS * SAMPLE_RATE)) for level in (0, 1e-4, 1e-2, 0.3)]
    clips.append(("", read_audio(SOUNDS / "silence" / f"{SILENT_SECONDS}.wav")))
    rows = []
    for _, samples in clips:
        inputs = processor(samples.astype(np.float32), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.no_grad():
            rows.append(model.get_audio_features(**inputs).pooler_output[0].half().numpy())
    np.savez(
        path, frames=np.concatenate(rows), lengths=list(map(len, rows)), texts=[text for text, _ in clips]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cache", type=Path, help="an .npz file of the encoder's output; made if it is missing"
    )
    parser.add_argument("--beams", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--weight", type=float, help="of the hotwords, in place of the default")
    parser.add_argument("--bits", type=int, default=32, choices=(8, 16, 32))
    arguments = parser.parse_args()
    if not arguments.cache.exists():
        encode(arguments.cache)
    with np.load(arguments.cache) as file:
        utterances = np.split(file["frames"], np.cumsum(file["lengths"])[:-1])
        said = list(map(words_of, file["texts"]))
    vocabulary = load_vocabulary()
    decoder = librnnt.TransducerDecoder(
        parakeet.download_weights(), vocabulary, durations=parakeet.DURATIONS, weight_bits=arguments.bits
    )

    def transcribe(**options: Any) -> list[list[str]]:
        return [words_of(found.text) for found in decoder.decode_batch(utterances, **options)]

    def missed(heard: list[list[str]]) -> Counter[str]:
        return sum((Counter(a) - Counter(b) for a, b in zip(said, heard, strict=True)), Counter())

    plain = missed(transcribe())
    names = [name for name in (*NAMES, *alphabet().values()) if plain[name.lower()] and " " not in name]
    lowered = {name.lower() for name in names}
    occurrences = sum(word in lowered for words in said for word in words)
    rest = [i for i, words in enumerate(said) if words and lowered.isdisjoint(words)]
    rest_words = sum(len(said[i]) for i in rest)
    print(f"{len(names)} names are missed at least once, and said {occurrences} times: {' '.join(names)}")
    print(f"The rest is {len(rest)} utterances of {rest_words} words")
    weight = {} if arguments.weight is None else {"hotword_weight": arguments.weight}
    print("| Beam | Hotwords | Recall | Word errors in the rest | Words in silence |\n|---|---|---|---|---|")
    for beam in arguments.beams:
        for count in None, 10, 1000:
            hotwords = None if count is None else names + distractors(vocabulary, count)
            heard = transcribe(beam_width=beam, hotwords=hotwords, **weight)
            recall = 1 - sum(missed(heard)[name] for name in lowered) / occurrences
            errors = jiwer.wer([" ".join(said[i]) for i in rest], [" ".join(heard[i]) for i in rest])
            invented = [word for words, found in zip(said, heard, strict=True) if not words for word in found]
            print(f"| {beam} | {count} | {recall:.1%} | {errors:.2%} | {invented} |", flush=True)


if __name__ == "__main__":
    main()
