"""A recording and its text in, subtitles out. transformers runs wav2vec2, and librnnt finds the times.

    python subtitles.py talk.mp3 talk.txt talk.srt
    python subtitles.py chapter.flac chapter.txt chapter.TextGrid --picture chapter.png

The text need not be exact. Speech that it lacks gets no subtitle, and a sentence that nobody said is dropped.
Those, and the sentences that fit badly, are listed with their line numbers.

Needs torch, transformers, soundfile, soxr and tqdm, and matplotlib for the picture. The default model is for
English, and is a download of 380 MB.
"""

import argparse
import importlib.util
import io
import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from audio import SAMPLE_RATE, read_blocks, seconds_of
from recognizers import Floats, Wav2Vec2, frames_of_blocks, load_recognizer
from tqdm import tqdm
from transcripts import read_text

import librnnt

SUFFIXES = (".srt", ".vtt", ".ctm", ".textgrid")
SENTENCE_END = re.compile(
    r"""
    [.?!…؟।።\u06d4\u0589]+
      (?: ["'“”\u2019«»)\]*_] | [ \u00a0\u202f]»(?=\s) | \[\d+\] )*  # closing marks, and a footnote's number
      \s+
    | [。\uff1f\uff01]+ [」』”\uff09]* \s*
    | \n\s*\n\s*
    """,
    re.VERBOSE,
)
ABBREVIATION = re.compile(r"\b(?:[A-HJ-Z]|[Mm]rs?|Ms|[Dd]r|Prof|St|vs|e\.g|i\.e)\.$")
# Chinese and Japanese have no spaces, so a line that is wrapped must not gain one.
WRAP_WITHOUT_SPACE = re.compile(r"(?<=[\u3001-\u9fff\uff0c])\n(?=[\u3001-\u9fff])")


class Sentence(NamedTuple):
    text: str
    line: int


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("audio", type=Path, help="a WAV, FLAC, MP3 or Ogg file, of any length and sample rate")
    add("text", type=Path, help="what is said, in UTF-8")
    add("output", type=Path, help="a .srt, .vtt, .ctm or .TextGrid file")
    add("--lines", action="store_true", help="look for each line of the text, not for each sentence")
    add("--line-width", type=int, default=42, help="of a subtitle, which has up to two lines; 42 by default")
    add("--doubt", type=float, default=0.3, help="list words with a lower confidence; 0.3 by default")
    add("--picture", type=Path, metavar="FILE", help="a .png, .svg or .pdf of where each sentence lies")
    add("--model", default="facebook/wav2vec2-base-960h", help="a folder, or a name on the Hugging Face Hub")
    add("--device", default="cpu", help="where the speech model runs, such as cuda")
    arguments = parser.parse_args()
    # Before the model runs, which takes a while.
    if arguments.output.suffix.lower() not in SUFFIXES:
        parser.error(f"{arguments.output} must end in .srt, .vtt, .ctm or .TextGrid")
    if arguments.output.resolve() == arguments.text.resolve():
        parser.error("the output would replace the text")
    if arguments.line_width < 1:
        parser.error("--line-width must be at least 1")
    if arguments.picture and arguments.picture.suffix.lower() not in (".png", ".svg", ".pdf"):
        parser.error(f"{arguments.picture} must end in .png, .svg or .pdf")
    if arguments.picture and not importlib.util.find_spec("matplotlib"):
        parser.error("--picture needs matplotlib")
    for path in arguments.output, arguments.picture:
        if path and not path.parent.is_dir():
            parser.error(f"the folder {path.parent} does not exist")
    return arguments


def sentence_ends(text: str) -> list[int]:
    """A blank line ends a sentence too. A single line end does not, since prose is often wrapped."""
    ends = [0]
    for match in SENTENCE_END.finditer(text):
        is_abbreviation = ABBREVIATION.search(text, max(match.start() - 5, 0), match.start() + 1)
        first_letter = next(filter(str.isalpha, text[ends[-1] : match.start()]), None)
        is_list_number = first_letter is None
        # A small letter tells nothing in a text whose sentences begin with one.
        is_mid_sentence = text[match.end() : match.end() + 1].islower() and not (first_letter or "").islower()
        goes_on = is_abbreviation or is_list_number or is_mid_sentence
        if match[0].count("\n") > 1 or not goes_on:
            ends.append(match.end())
    return ends[1:]


def split(text: str, by_lines: bool) -> list[Sentence]:
    """A text with no end of a sentence in it is split into lines."""
    ends = [] if by_lines else sentence_ends(text.rstrip())
    ends = ends or [match.end() for match in re.finditer("\n", text)]
    sentences, line = [], 1
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        piece = text[start:end]
        if any(map(str.isalnum, piece)):
            first_line = line + piece.removesuffix(piece.lstrip()).count("\n")
            sentences.append(Sentence(" ".join(WRAP_WITHOUT_SPACE.sub("", piece).split()), first_line))
        line += piece.count("\n")
    return sentences


def listen(path: Path, recognizer: Wav2Vec2, frame_seconds: float) -> Floats:
    """The model's scores. An hour of wav2vec2's takes 23 MB."""
    chunks = [np.zeros((0, len(recognizer.vocabulary)), np.float32)]
    total = round(seconds_of(path) / frame_seconds)
    with tqdm(desc=path.name, total=total, unit=" frames", leave=False, disable=None) as progress:
        for frames in frames_of_blocks(recognizer, read_blocks(path)):
            chunks.append(frames)
            progress.update(len(frames))
    return np.concatenate(chunks)


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def weak_words(segment: librnnt.AlignedSegment, doubt: float) -> list[str]:
    """One wrong word barely lowers the confidence of a long sentence, so each word is judged."""
    return [word.text for word in segment.words if word.spoken and word.confidence < doubt]


def report(
    sentences: list[Sentence], found: list[librnnt.AlignedSegment], frame_seconds: float, doubt: float
) -> None:
    for sentence, segment in zip(sentences, found, strict=True):
        if segment.start is None:
            print(f"line {sentence.line}: not spoken: {segment.text}")
        elif weak := weak_words(segment, doubt):
            when = clock(segment.start * frame_seconds)
            print(f"line {sentence.line}: doubtful at {when} [{' '.join(weak)}]: {segment.text}")
    print(f"Found {sum(segment.spoken for segment in found)} of {len(found)} segments.")


def make_subtitles(arguments: argparse.Namespace) -> None:
    sentences = split(read_text(arguments.text), arguments.lines)
    if not sentences:
        raise ValueError(f"{arguments.text} has no words")
    texts = [sentence.text for sentence in sentences]
    duration = seconds_of(arguments.audio)
    recognizer = load_recognizer(arguments.model, arguments.device)
    if not isinstance(recognizer, Wav2Vec2):
        raise ValueError(f"{arguments.model} is not a CTC model, such as wav2vec2")
    vocabulary, frame_seconds = recognizer.vocabulary, recognizer.samples_per_frame / SAMPLE_RATE
    # With no audio yet, this only checks that the model can spell the text.
    librnnt.align_text(np.zeros((0, len(vocabulary))), texts, vocabulary)

    scores = listen(arguments.audio, recognizer, frame_seconds)
    found = librnnt.align_text(scores, texts, vocabulary)
    if not any(segment.spoken for segment in found):
        raise ValueError(f"{arguments.audio} does not seem to hold this text, so nothing was written")
    librnnt.write_cues(
        arguments.output,
        found,
        frame_seconds,
        line_width=arguments.line_width,
        duration=duration,
        recording=arguments.audio.stem,
    )
    report(sentences, found, frame_seconds, arguments.doubt)
    if arguments.picture:
        from timeline import draw_timeline

        is_letter = np.array([bool(vocabulary.decode([token])) for token in range(len(vocabulary))])
        is_doubtful = [bool(weak_words(segment, arguments.doubt)) for segment in found]
        draw_timeline(arguments.picture, found, is_doubtful, is_letter[scores.argmax(1)], frame_seconds)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would redirect it in a code page.
    try:
        make_subtitles(parse_arguments())
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
