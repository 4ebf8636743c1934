"""Parakeet's errors on LibriSpeech's rare words, with the lists of hotwords of Le and others (2021).

The lists are in is21_deep_bias/ref of github.com/facebookresearch/fbai-speech. Each utterance has its own:
its rare words, among distractors. As there, an insertion counts against the rare words if it is one of them.
"""

import argparse
import json
from collections import Counter
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from long_score import align, words_of
from long_search import SEARCHES, make_decoder
from numpy.typing import NDArray
from voices import read_samples


class Reference(NamedTuple):
    text: str
    rare: list[str]
    hotwords: list[str]


def read_references(path: Path) -> dict[str, Reference]:
    rows = (line.split("\t") for line in path.read_text("utf-8").splitlines())
    return {
        name: Reference(text, json.loads(rare), json.loads(hotwords)) for name, text, rare, hotwords in rows
    }


def encode(audio: Path, names: Collection[str], cache: Path) -> None:
    from parakeet_encoder import Encoder  # here, since transformers is slow to import

    paths = [path for path in sorted(audio.rglob("*.flac")) if path.stem in names]
    if not paths:
        raise SystemExit(f"{audio} has no .flac file that the lists name")
    encoder = Encoder()
    rows = [encoder.at_once(read_samples(path)) for path in paths]
    np.savez(cache, frames=np.concatenate(rows), lengths=list(map(len, rows)), names=[p.stem for p in paths])


def load_frames(cache: Path) -> dict[str, NDArray[np.float16]]:
    with np.load(cache) as file:
        rows = np.split(file["frames"], np.cumsum(file["lengths"])[:-1])
        return dict(zip(file["names"].tolist(), rows, strict=True))


def wrong_words(reference: str, text: str) -> list[str]:
    """The words of the reference that are replaced or deleted, and those of the text that are inserted."""
    said, heard, wrong = words_of(reference), words_of(text), []
    for chunk in align(said, heard):
        if chunk.type != "equal":
            wrong += (
                said[chunk.ref_start_idx : chunk.ref_end_idx]
                or heard[chunk.hyp_start_idx : chunk.hyp_end_idx]
            )
    return wrong


def cells(references: list[Reference], texts: list[str]) -> str:
    words, errors = Counter[bool](), Counter[bool]()
    for reference, text in zip(references, texts, strict=True):
        words.update(word in reference.rare for word in words_of(reference.text))
        errors.update(word in reference.rare for word in wrong_words(reference.text, text))
    return " | ".join(
        f"{errors[rare]} of {words[rare]}, {errors[rare] / words[rare]:.2%}" for rare in (True, False)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("audio", type=Path, help="a folder with all or some of the FLAC files of test-other")
    add("lists", type=Path, help="such as test-other.biasing_100.tsv")
    add("cache", type=Path, help="an .npz file of the encoder's output; made if it is missing")
    add("--searches", nargs="+", choices=SEARCHES, default=list(SEARCHES))
    add("--beams", nargs="+", type=int, default=[4])
    arguments = parser.parse_args()
    published = read_references(arguments.lists)
    if not arguments.cache.exists():
        encode(arguments.audio, published, arguments.cache)
    frames = load_frames(arguments.cache)
    references = [published[name] for name in frames]
    decoders = {name: make_decoder(**SEARCHES[name]) for name in arguments.searches}
    print("| Beam | Search | Hotwords | Errors in rare words | In the others |\n|---|---|---|---|---|")
    for beam, search in product(arguments.beams, decoders):
        decoder = decoders[search].replace(beam_width=beam)
        plain = [found.text for found in decoder.decode_batch(list(frames.values()))]
        print(f"| {beam} | {search} | None | {cells(references, plain)} |", flush=True)
        biased = [decoder.decode(frames[name], hotwords=published[name].hotwords).text for name in frames]
        print(f"| {beam} | {search} | As published | {cells(references, biased)} |", flush=True)


if __name__ == "__main__":
    main()
