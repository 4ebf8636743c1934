"""Holes, word errors and invented words of Parakeet's search, on a folder that long_build.py has filled.

The measures:
    whole       Each recording, as its windows were encoded. "Invented" counts words in the stretches that
                hold no speech.
    alone       Each utterance by itself. These rows also compare the searches on short utterances.
    apart       The same frames of a recording's utterances, end to end, as one stream would get them.
    stretches   Each stretch by itself. The textbook search's count is the limit for "Invented".

The controls count only in their own row. Times are processor time, on one thread.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import parakeet
from long_score import Passage, Recording, Score, load, score, words_of
from numpy.typing import NDArray
from transducer_search import distractors, load_vocabulary

import librnnt

Decode = Callable[[list[NDArray[Any]]], list[librnnt.Transcript]]

SEARCHES: dict[str, dict[str, Any]] = {"default": {}, "textbook": {"rescue": False}}
EVERYDAY_WORDS, NAMES = 20, 100


def make_decoder(model: Path | None = None, **options: Any) -> librnnt.TransducerDecoder:
    weights, vocabulary = parakeet.download_weights(), load_vocabulary()
    return librnnt.TransducerDecoder(weights, vocabulary, model, durations=parakeet.DURATIONS, **options)


def everyday_hotwords(recordings: Sequence[Recording], vocabulary: librnnt.Vocabulary) -> list[str]:
    """Each voice's commonest words of three letters or more, and made-up names."""
    counts: dict[str, Counter[str]] = {recording.voice: Counter() for recording in recordings}
    for recording in recordings:
        for utterance in recording.utterances:
            counts[recording.voice].update(re.findall(r"\w{3,}", utterance.text.lower()))
    everyday = {word for count in counts.values() for word, _ in count.most_common(EVERYDAY_WORDS)}
    return sorted(everyday) + distractors(vocabulary, NAMES)


def words_in_groups(groups: list[list[NDArray[Any]]], decode: Decode) -> list[list[librnnt.Word]]:
    """All groups are decoded as one batch."""
    batch = [frames for group in groups for frames in group]
    found = iter(decode(batch) if batch else [])
    return [[word for text in islice(found, len(group)) for word in text.words] for group in groups]


def whole(recordings: Sequence[Recording], decode: Decode) -> list[Score]:
    found = decode([recording.frames for recording in recordings])
    return [score(r.utterances, text.words, r.stretches) for r, text in zip(recordings, found, strict=True)]


def alone(recordings: Sequence[Recording], decode: Decode) -> list[Score]:
    found = words_in_groups([[part.frames for part in r.utterances] for r in recordings], decode)
    return [score(r.utterances, words) for r, words in zip(recordings, found, strict=True)]


def apart(recordings: Sequence[Recording], decode: Decode) -> list[Score]:
    found = decode([np.concatenate([part.frames for part in r.utterances]) for r in recordings])
    return [score(r.utterances, text.words) for r, text in zip(recordings, found, strict=True)]


def stretches(recordings: Sequence[Recording], decode: Decode) -> list[Score]:
    """A word's frames count from the start of its stretch."""
    found = words_in_groups([[part.frames for part in r.stretches] for r in recordings], decode)
    return [
        Score(0, 0, [], [Passage(text, w.start, w.end) for w in words for text in words_of(w.text)])
        for words in found
    ]


MEASURES = {"whole": whole, "alone": alone, "apart": apart, "stretches": stretches}


def total(scores: Sequence[Score]) -> Score:
    holes, invented = [x for s in scores for x in s.holes], [x for s in scores for x in s.invented]
    return Score(sum(s.words for s in scores), sum(s.errors for s in scores), holes, invented)


def grouped(recordings: Sequence[Recording], scores: Sequence[Score], by: Sequence[str]) -> dict[str, Score]:
    groups: dict[str, list[Score]] = {"all": [], "controls": []}
    for recording, one in zip(recordings, scores, strict=True):
        names = ["all", *(getattr(recording, field) for field in by)]
        for name in ["controls"] if recording.condition == "controls" else names:
            groups.setdefault(name, []).append(one)
    return {name: total(group) for name, group in groups.items() if group}


def cells(found: Score) -> str:
    if not found.words:
        return f"| | | {len(found.invented)}"
    holes = f"{found.words_in_holes}, {found.words_in_holes / found.words:.2%}"
    return f"{found.words} | {holes} | {found.errors / found.words:.2%} | {len(found.invented)}"


def timed(decode: Decode, seconds: list[float], batch: list[NDArray[Any]]) -> list[librnnt.Transcript]:
    start = time.process_time()
    found = decode(batch)
    seconds.append(time.process_time() - start)
    return found


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("folder", type=Path)
    add("--searches", nargs="+", choices=SEARCHES, default=list(SEARCHES))
    add("--beams", nargs="+", type=int, default=[1, 4, 8])
    add("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    add("--only", nargs="+", default=[], help="voices or conditions; a recording must match one")
    add(
        "--by", nargs="*", choices=("voice", "condition"), default=["voice", "condition"], help="further rows"
    )
    add("--hotwords", action="store_true", help="the commonest words of each voice, and made-up names")
    add("--model", type=Path, help="an n-gram model")
    add("--list", action="store_true", help="each hole and invented word, with its time")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    recordings = load(arguments.folder)
    hotwords = everyday_hotwords(recordings, load_vocabulary()) if arguments.hotwords else None
    recordings = [r for r in recordings if not arguments.only or {r.voice, r.condition} & {*arguments.only}]
    if not recordings:
        raise SystemExit(f"{arguments.folder} has no such recordings; long_build.py makes them")
    decoders = {name: make_decoder(arguments.model, **SEARCHES[name]) for name in arguments.searches}
    print("| Beam | Measure | Search | Recordings | Words | In holes | Word errors | Invented | Time, s |")
    print("|---" * 9 + "|")
    listing = []
    for beam, measure, search in product(arguments.beams, arguments.measures, decoders):
        seconds: list[float] = []
        decode = partial(decoders[search].decode_batch, beam_width=beam, hotwords=hotwords, num_threads=1)
        scores = MEASURES[measure](recordings, partial(timed, decode, seconds))
        for row, (name, found) in enumerate(grouped(recordings, scores, arguments.by).items()):
            cost = "" if row else f"{sum(seconds):.2f}"
            print(f"| {beam} | {measure} | {search} | {name} | {cells(found)} | {cost} |", flush=True)
        for recording, found in zip(recordings, scores, strict=True):
            where = f"Beam {beam}, {measure}, {search}, {recording.voice}, {recording.condition}"
            listing += [f"{where}: lost {hole}" for hole in found.holes]
            listing += [f"{where}: invented {word}" for word in found.invented]
    if arguments.list:
        print("", *listing, sep="\n")


if __name__ == "__main__":
    main()
