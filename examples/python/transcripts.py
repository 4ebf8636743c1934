"""Finds the recordings in a folder, and what is said in each."""

import gzip
from collections.abc import Collection, Iterator
from pathlib import Path


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            return str(file.read())
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: {error}") from None


def find(
    folder: Path, transcripts: Path | None, suffixes: Collection[str]
) -> Iterator[tuple[Path, str, str]]:
    """Each recording's path, name and text, which is empty if it has none.

    Transcripts are `name: text` lines of one file, or else each NAME.wav has a NAME.txt.
    """
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    lines = read_text(transcripts).splitlines() if transcripts else []
    listed = {name.strip(): text for name, _, text in (line.partition(":") for line in lines)}
    for path in sorted(folder.rglob("*")):
        # macOS leaves a ._NAME.wav, which is not audio, beside each file that it copies to a foreign disk.
        if path.suffix.lower() in suffixes and not path.name.startswith("._"):
            name, sidecar = path.relative_to(folder).with_suffix("").as_posix(), path.with_suffix(".txt")
            text = listed.get(name) or (read_text(sidecar) if sidecar.exists() else "")
            yield path, name, " ".join(text.split())
