"""Utterances and their texts, from Debian's packages of speech or from a folder. G.722 needs ffmpeg."""

import re
import subprocess
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from long_score import SHORTEST_HOLE, words_of
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).parents[2] / "examples" / "python"))
from audio import SUFFIXES, read_audio
from transcripts import find

# Digits, symbols, notes in brackets, acronyms and addresses do not show what is said.
UNCLEAR = re.compile(r"""[\d_]|[^\w\s.,;:!?'"\u2010-\u2026«»¿¡-]|[A-Z\u0410-\u042f]{2}|\w\.\w""")

# Asterisk's prompts whose text has a last sentence that the audio lacks.
UNSPOKEN_ENDS = {("es", "vm-mismatch"), ("es", "vm-invalid-password")}


class Utterance(NamedTuple):
    path: Path
    text: str


def read_samples(path: Path) -> NDArray[np.float32]:
    if path.suffix != ".g722":
        return read_audio(path)
    command = "ffmpeg", "-nostdin", "-v", "error", "-f", "g722", "-i", str(path), "-f", "f32le", "-"
    return np.frombuffer(subprocess.check_output(command), np.float32)


def asterisk(share: Path, language: str) -> Iterator[Utterance]:
    texts = share / f"doc/asterisk-core-sounds-{language}/core-sounds-{language}.txt.gz"
    for speaker in sorted(share.glob(f"asterisk/sounds/{language}_*_*")):
        for path, name, text in find(speaker, texts, [".g722"]):
            yield Utterance(path, text.rpartition(". ")[0] if (language, name) in UNSPOKEN_ENDS else text)


def festvox(share: Path, language: str) -> Iterator[Utterance]:
    for texts in share.glob(f"festival/voices/*/msu_{language}_*/etc/txt.done.data"):
        for name, text in re.findall(r'\( (\S+) "(.*)" \)', texts.read_text("utf-8")):
            yield Utterance(texts.parents[1] / f"wav/{name}.wav", text.replace("+", ""))  # a mark of stress


def fillets(share: Path, language: str) -> Iterator[Utterance]:
    """The two fish. Most other parts are played through sound effects."""
    game, line = (
        share / "games/fillets-ng",
        r'dialogId\("(.*?)", "font_(?:small|big)",.*\s+dialogStr\("(.*)"\)',
    )
    for script in sorted(game.glob(f"script/*/dialogs_{language}.lua")):
        for name, text in re.findall(line, script.read_text("utf-8")):
            yield Utterance(game / "sound" / script.parent.name / language / f"{name}.ogg", text)


def folder(path: Path) -> Iterator[Utterance]:
    manifest = path / "transcripts.txt"
    for audio, _, text in find(path, manifest if manifest.exists() else None, SUFFIXES):
        yield Utterance(audio, text)


PACKAGES = {"asterisk": asterisk, "festvox": festvox, "fillets": fillets}


def scorable(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Each text once, if it is plain and long enough for its loss to be a hole."""
    by_words = {
        tuple(words_of(text)): Utterance(path, text)
        for path, text in utterances
        if path.exists()
        and not UNCLEAR.search(unicodedata.normalize("NFC", text.capitalize() if text.isupper() else text))
    }
    return [utterance for words, utterance in by_words.items() if len(words) >= SHORTEST_HOLE]


def load_voice(voice: str, share: Path) -> tuple[str, list[Utterance]]:
    """The name and utterances of PACKAGE-LANGUAGE, such as fillets-cs, or of NAME=FOLDER."""
    name, _, path = voice.partition("=")
    package, _, language = name.partition("-")
    if not path and package not in PACKAGES:
        raise ValueError(f"{voice} is neither NAME=FOLDER nor a language of {', '.join(PACKAGES)}")
    utterances = scorable(folder(Path(path)) if path else PACKAGES[package](share, language))
    if not utterances:
        raise ValueError(f"{path or share} has no speech of {name} with texts that can be scored")
    return name, utterances
