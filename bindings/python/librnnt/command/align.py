"""Finds when each sentence and word of a text is said. The text need not be exact."""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._inputs.arrays import Array
from .._inputs.extras import require_extra
from ..alignment import AlignedSegment, align_text
from ..decoding.aligned_text import align_recognised
from . import files
from .sentences import Sentence, split

if TYPE_CHECKING:
    from .recognizer import Recognizer

_DOUBT = 0.3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", type=Path, help="an audio or video file, of any length, rate and channels")
    add("text", type=Path, help="what is said, in UTF-8; also subtitles whose times are wrong")
    add("subtitles", type=Path, nargs="?", help="the same as --output")
    files.add_output_arguments(parser, ["srt", "vtt", "ctm", "textgrid", "json"])
    add("--lines", action="store_true", help="look for each line of the text, not for each sentence")
    add(
        "--doubt",
        type=float,
        default=_DOUBT,
        metavar="X",
        help="list words of a lower confidence: %(default)s",
    )
    add("--picture", type=Path, metavar="FILE", help="a .png, .svg or .pdf of where each sentence lies")


def run(arguments: argparse.Namespace) -> int:
    if arguments.output and arguments.subtitles:
        raise files.UsageError("there are two outputs")
    output, picture = arguments.output or arguments.subtitles, arguments.picture
    files.check_outputs([output, picture], [arguments.audio, arguments.text], arguments.model)
    kind = files.choose_format(arguments, output)
    if picture and picture.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise files.UsageError(f"{picture} must end in .png, .svg or .pdf")
    sentences = split(files.read_text(arguments.text), arguments.lines)
    if not sentences:
        raise ValueError(f"{arguments.text} has no words")
    if picture:
        require_extra("picture", "--picture")
    require_extra("command", "aligning")
    from .audio import open_recording
    from .recognizer import Recognizer

    texts = [sentence.text for sentence in sentences]
    with open_recording(arguments.audio) as recording:
        recognizer = Recognizer(arguments.model, arguments.device)
        # With no audio yet, this only checks that the model can spell the text.
        align_text(np.zeros((0, len(recognizer.vocabulary))), texts, recognizer.vocabulary)
        windows = recognizer.frames_in_windows(recording.blocks(recognizer.sample_rate))
        align = _align_transducer if recognizer.is_transducer else _align_ctc
        found, is_speech = align(recognizer, windows, texts)
    confidences = [word.confidence for segment in found for word in segment.words if word.spoken]
    # A wrong text can be forced onto speech that sounds alike, but then hardly a word of it fits.
    fitting = sum(confidence >= min(arguments.doubt, _DOUBT) for confidence in confidences)
    if not fitting or fitting < len(confidences) / 10:
        raise ValueError(f"{arguments.audio} does not seem to hold this text, so nothing was written")

    step = recognizer.frame_seconds
    content = files.render(found, kind, arguments.audio, recording.seconds, step, arguments.line_width)
    files.deliver(content, output)
    # One wrong word barely lowers the confidence of a long sentence, so each word is judged.
    weak = [[w.text for w in each.words if w.spoken and w.confidence < arguments.doubt] for each in found]
    _report(sentences, found, weak, step)
    if picture:
        from .timeline import draw_timeline

        draw_timeline(picture, found, list(map(bool, weak)), is_speech, step)
    return 0


def _align_transducer(
    recognizer: "Recognizer", windows: Iterable[Array], texts: list[str]
) -> tuple[list[AlignedSegment], Array]:
    """Also gives whether each frame has speech."""
    stream, frames = recognizer.decoder().stream(), 0
    for window in windows:
        stream.feed(window)
        frames += len(window)
    heard, is_speech = stream.finish(), np.zeros(frames, bool)
    for word in heard.words:
        is_speech[word.start : word.end] = True
    return align_recognised(heard, frames, texts, recognizer.vocabulary), is_speech


def _align_ctc(
    recognizer: "Recognizer", windows: Iterable[Array], texts: list[str]
) -> tuple[list[AlignedSegment], Array]:
    vocabulary = recognizer.vocabulary
    is_letter = np.array([bool(vocabulary.decode([token])) for token in range(len(vocabulary))])
    # An hour's scores for a thousand pieces take 180 MB, so they wait in a file.
    with tempfile.TemporaryFile() as file:
        parts = [np.zeros(0, bool)]
        for window in windows:
            file.write(window.tobytes())
            parts.append(is_letter[window.argmax(1)])
        file.flush()
        is_speech = np.concatenate(parts)
        shape = len(is_speech), len(vocabulary)
        scores = np.memmap(file, np.float32, "r", shape=shape) if len(is_speech) else np.zeros(shape)
        return align_text(scores, texts, vocabulary), is_speech


def _report(
    sentences: list[Sentence], found: list[AlignedSegment], weak: list[list[str]], step: float
) -> None:
    for sentence, segment, words in zip(sentences, found, weak, strict=True):
        text = " ".join(segment.text.split())
        if segment.start is None:
            print(f"line {sentence.line}: not spoken: {text}", file=sys.stderr)
        elif words:
            minutes, seconds = divmod(int(segment.start * step), 60)
            when = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
            print(f"line {sentence.line}: doubtful at {when} [{' '.join(words)}]: {text}", file=sys.stderr)
    print(f"Found {sum(segment.spoken for segment in found)} of {len(found)} segments.", file=sys.stderr)
