"""The command's text inputs and outputs. Outputs are checked before the model runs, which takes a while."""

import argparse
import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .._files import write_file
from .._inputs.diagnostics import naming
from .._native.declarations import RNNT_LINE_WIDTH
from ..alignment import to_ctm, to_srt, to_textgrid, to_webvtt
from ..decoding.aligned_text import AlignedSegment, AlignedWord
from ..decoding.results import Transcript, Word

SUFFIXES = {
    "text": ".txt",
    "json": ".json",
    "srt": ".srt",
    "vtt": ".vtt",
    "ctm": ".ctm",
    "textgrid": ".TextGrid",
}


class UsageError(Exception):
    """The command line is wrong."""


def complain(message: object) -> None:
    if isinstance(message, OSError) and message.filename:
        message = f"{message.filename}: {message.strerror}"
    print(f"librnnt: {message}", file=sys.stderr)


def read_text(path: Path) -> str:
    with naming(path):
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text; save it as that")
    return text


def positive(word: str) -> int:
    if not 0 < int(word) < 2**31:
        raise ValueError(word)
    return int(word)


def add_output_arguments(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="in place of the standard output")
    add(
        "--format",
        type=str.lower,
        choices=formats,
        help=f"by default the output's suffix, or else {formats[0]}",
    )
    add(
        "--line-width", type=positive, default=RNNT_LINE_WIDTH, metavar="N", help="of a subtitle: %(default)s"
    )
    parser.set_defaults(formats=formats)


def choose_format(arguments: argparse.Namespace, output: Path | None) -> str:
    suffixes: dict[str, str] = {SUFFIXES[name].lower(): name for name in arguments.formats}
    if output is None or (arguments.format and not output.suffix):
        return str(arguments.format or arguments.formats[0])
    if output.suffix.lower() not in suffixes:
        raise UsageError(f"{output} must end in {', '.join(SUFFIXES[name] for name in arguments.formats)}")
    kind = suffixes[output.suffix.lower()]
    if arguments.format not in (None, kind):
        raise UsageError(f"{output} must end in {SUFFIXES[arguments.format]} for --format {arguments.format}")
    return kind


def _identity(path: Path) -> object:
    """The same for all the names and links of a file. Some file systems ignore the case of a new one."""
    if path.exists():
        return path.stat().st_dev, path.stat().st_ino
    return os.path.realpath(path).casefold()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None], model: str) -> None:
    read = [*filter(None, inputs), *(Path(model).iterdir() if Path(model).is_dir() else ())]
    taken = {_identity(path): f"would replace the input {path}" for path in read}
    for path in filter(None, outputs):
        if _identity(path) in taken:
            raise UsageError(f"the output {path} {taken[_identity(path)]}")
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"the output {path} must be a file in a folder that exists")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UsageError(f"the output {path} may not be written")
        taken[_identity(path)] = "would be written twice"


def described(item: Word | AlignedWord | AlignedSegment, frame_seconds: float) -> dict[str, Any]:
    start, end = (None if at is None else round(at * frame_seconds, 3) for at in (item.start, item.end))
    return {"text": item.text, "start": start, "end": end, "confidence": round(item.confidence, 3)}


def render(
    found: Transcript | list[AlignedSegment],
    kind: str,
    audio: Path,
    seconds: float,
    frame_seconds: float,
    line_width: int,
) -> str:
    """In any format but plain text."""
    if kind in ("srt", "vtt"):
        return (to_srt if kind == "srt" else to_webvtt)(found, frame_seconds, line_width=line_width)
    if kind == "ctm":
        return to_ctm(found, frame_seconds, recording=audio.stem)
    if kind == "textgrid":
        return to_textgrid(found, frame_seconds, duration=seconds)

    def words(whole: Transcript | AlignedSegment) -> dict[str, Any]:
        return {"words": [described(word, frame_seconds) for word in whole.words]}

    content: dict[str, Any] = {"audio": str(audio), "duration": round(seconds, 3)}
    if isinstance(found, Transcript):
        content |= {"text": found.text} | words(found)
    else:
        content["segments"] = [described(segment, frame_seconds) | words(segment) for segment in found]
    return json.dumps(content, ensure_ascii=False) + "\n"


def deliver(content: str, output: Path | None) -> None:
    if output is None:
        print(content, end="", flush=True)
    else:
        write_file(output, content.encode(errors="backslashreplace"))
