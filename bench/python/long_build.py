"""Builds long recordings from short utterances, and saves Parakeet's frames of them for long_search.py.

Each voice gets four recordings: clean, in noise, with interludes, and with a stretch that holds no speech
after every sentence, as a control. Run again with the same arguments, it builds only the missing files.

A voice is one of these:
    asterisk-en, -es, -fr, -it, -ru   Debian's asterisk-core-sounds-LANGUAGE, with its -g722
    festvox-ru                        Debian's festvox-ru
    fillets-cs, -nl                   Debian's fillets-ng-data, with its -cs or -nl
    NAME=FOLDER                       audio files, each with a .txt beside it, or with a line
                                      "path/without/suffix: text" in FOLDER/transcripts.txt

It needs transformers, soundfile, soxr, jiwer, and Debian's ffmpeg and asterisk-moh-opsound-g722.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from long_audio import BACKGROUND_DB, FRAME, SAMPLE_RATE, Floats, Piece, arrange, mix
from parakeet_encoder import Encoder
from voices import Utterance, load_voice, read_samples

CONDITIONS = list(BACKGROUND_DB)
LONGEST_SECONDS = 20
# Beyond these, the text is not what the file says.
CHARACTERS_PER_SECOND = 6, 24
# An utterance alone keeps this much of the pause on each side. The shortest pause has three.
MARGIN_FRAMES = 2


def speech(utterances: Sequence[Utterance], seed: int) -> Iterator[tuple[str, Floats]]:
    slowest, fastest = CHARACTERS_PER_SECOND
    for path, text in random.Random(seed).sample(utterances, len(utterances)):
        samples = read_samples(path)
        seconds = len(samples) / SAMPLE_RATE
        if seconds <= LONGEST_SECONDS and slowest * seconds <= len(text) <= fastest * seconds:
            yield text, samples


def save(path: Path, pieces: Sequence[Piece], samples: Floats, encoder: Encoder) -> None:
    edges = np.cumsum([0] + [len(piece.samples) // FRAME for piece in pieces])
    kept = [i for i, piece in enumerate(pieces) if piece.kind != "pause"]
    margins = {i: MARGIN_FRAMES if pieces[i].kind == "speech" else 0 for i in kept}
    cuts = [samples[(edges[i] - margins[i]) * FRAME : (edges[i + 1] + margins[i]) * FRAME] for i in kept]
    alone = list(map(encoder.at_once, cuts))
    frames = encoder.in_windows(samples)
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file:
        np.savez(
            file,
            frames=frames,
            spans=[edges[i : i + 2] for i in kept],
            kinds=[pieces[i].kind for i in kept],
            texts=[pieces[i].text for i in kept],
            alone_frames=np.concatenate(alone),
            alone_lengths=list(map(len, alone)),
        )
    unfinished.rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("folder", type=Path, help="gets an .npz file for each recording")
    add("--voices", nargs="+", required=True)
    add("--music", nargs="+", required=True, help="tracks in asterisk/moh, such as macroform-cold_day")
    add("--minutes", type=float, default=60, help="of all recordings but the controls")
    add("--control-minutes", type=float, default=10, help="of the controls' stretches")
    add("--seed", type=int, default=0)
    add("--share", type=Path, default=Path("/usr/share"), help="where Debian's packages are unpacked")
    arguments = parser.parse_args()
    voices = dict(load_voice(voice, arguments.share) for voice in arguments.voices)
    unused = {name: speech(utterances, arguments.seed) for name, utterances in voices.items()}
    music = [read_samples(arguments.share / f"asterisk/moh/{name}.g722") for name in arguments.music]
    minutes = dict.fromkeys(CONDITIONS, arguments.minutes / 3) | {"controls": arguments.control_minutes}
    arguments.folder.mkdir(parents=True, exist_ok=True)
    encoder = Encoder()
    # Voices and conditions both take turns, so that an unfinished folder is balanced.
    plan = [
        (voice, CONDITIONS[(turn + place) % len(CONDITIONS)])
        for turn in range(len(CONDITIONS))
        for place, voice in enumerate(voices)
    ]
    for number, (voice, condition) in enumerate(plan):
        draw = np.random.default_rng([arguments.seed, number])
        pieces = arrange(condition, 60 * minutes[condition] / len(voices), unused[voice], music, draw)
        path = arguments.folder / f"{number:02}.{voice}.{condition}.npz"
        if not path.exists():
            save(path, pieces, mix(condition, pieces, draw), encoder)
        print(f"{number + 1} of {len(plan)}: {path}", flush=True)


if __name__ == "__main__":
    main()
