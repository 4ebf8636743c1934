"""Turns recordings into text, JSON or subtitles."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .._inputs.extras import require_extra
from ..decoding import TextStream, Transcript
from . import files

if TYPE_CHECKING:
    from .recognizer import Recognizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", type=Path, help="audio or video files, of any length, rate and channels")
    files.add_output_arguments(parser, list(files.SUFFIXES))
    add("--output-dir", type=Path, metavar="FOLDER", help="gets a file for each recording, with its name")
    add("--times", action="store_true", help="as text, a line for each word: start, end, confidence, word")
    add(
        "--hotword",
        action="append",
        default=[],
        metavar="TEXT",
        help="a word or phrase to favour; repeatable",
    )
    add("--hotword-file", type=Path, metavar="FILE", help="more of them, one on each line, in UTF-8")
    add("--hotword-weight", type=float, metavar="X", help="what a hotword earns for each character")
    add("--language-model", type=Path, metavar="FILE", help="an n-gram model: ARPA, or a KenLM binary")
    add("--model-weight", type=float, metavar="X", help="how much the language model counts")
    add("--word-bonus", type=float, metavar="X", help="added for each word")
    add("--beam-width", type=files.positive, metavar="N", help="how many texts the search keeps")


def run(arguments: argparse.Namespace) -> int:
    """A recording that fails does not stop the others."""
    kind = files.choose_format(arguments, arguments.output)
    outputs = _choose_outputs(arguments, kind)
    if arguments.model_weight is not None and not arguments.language_model:
        raise files.UsageError("--model-weight needs --language-model")
    if arguments.language_model:
        arguments.language_model.stat()
    listed = files.read_text(arguments.hotword_file).splitlines() if arguments.hotword_file else []
    require_extra("command", "transcribing")
    from .audio import open_recording
    from .recognizer import Recognizer

    recognizer = Recognizer(arguments.model, arguments.device)
    stream = _open_stream(arguments, recognizer, arguments.hotword + listed)
    status = 0
    for path, output in zip(arguments.audio, outputs, strict=True):
        try:
            stream.reset()
            with open_recording(path) as recording:
                for frames in recognizer.frames_in_windows(recording.blocks(recognizer.sample_rate)):
                    stream.feed(frames)
            found, step = stream.finish(), recognizer.frame_seconds
            if kind == "text":
                named = path if output is None and len(outputs) > 1 else None
                content = _as_text(found, step, arguments.times, named)
            else:
                content = files.render(found, kind, path, recording.seconds, step, arguments.line_width)
            files.deliver(content, output)
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            files.complain(error)
            status = 1
    return status


def _choose_outputs(arguments: argparse.Namespace, kind: str) -> list[Path | None]:
    audio, folder = arguments.audio, arguments.output_dir
    if folder and arguments.output:
        raise files.UsageError("give --output or --output-dir, and not both")
    if len(audio) > 1 and not folder and (arguments.output or kind in ("srt", "vtt", "textgrid")):
        raise files.UsageError("several recordings need a file each: give --output-dir and --format")
    outputs = [arguments.output] * len(audio)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        outputs = [folder / (path.stem + files.SUFFIXES[kind]) for path in audio]
    files.check_outputs(outputs, [*audio, arguments.hotword_file, arguments.language_model], arguments.model)
    return outputs


def _open_stream(arguments: argparse.Namespace, recognizer: "Recognizer", hotwords: list[str]) -> TextStream:
    decoder = recognizer.decoder(arguments.language_model).replace(
        model_weight=arguments.model_weight, word_bonus=arguments.word_bonus, beam_width=arguments.beam_width
    )
    weight = arguments.hotword_weight
    return decoder.stream(hotwords=hotwords if weight is None else dict.fromkeys(hotwords, weight))


def _as_text(found: Transcript, step: float, with_times: bool, path: Path | None) -> str:
    lines = [found.text]
    if with_times:
        lines = [
            f"{w.start * step:.2f}\t{w.end * step:.2f}\t{w.confidence:.2f}\t{w.text}" for w in found.words
        ]
    name = "" if path is None else f"{path}\t" if str(path).isprintable() else f"{str(path)!r}\t"
    return "".join(f"{name}{line}\n" for line in lines)
