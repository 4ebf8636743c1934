"""Audio files in, text out. transformers runs the speech model, and librnnt finds the words.

    python transcribe.py talk.wav
    python transcribe.py *.flac --language-model words.arpa.gz --hotword Dashwood --hotword "Norland Park"
    python transcribe.py talk.mp3 --times
    python transcribe.py talk.wav --model nvidia/parakeet-tdt-0.6b-v3 --hotword Digium

Needs torch, transformers, soundfile, soxr and tqdm. The default model is a download of 380 MB, and Parakeet
one of 2.5 GB.
"""

import argparse
import io
import sys
import warnings
from pathlib import Path

from audio import SAMPLE_RATE, read_audio
from recognizers import Recognizer, frames_in_chunks, load_recognizer
from tqdm import tqdm

import librnnt


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("audio", nargs="+", type=Path, help="WAV, FLAC, MP3 or Ogg files, of any length and sample rate")
    add("--model", default="facebook/wav2vec2-base-960h", help="a folder, or a name on the Hugging Face Hub")
    add("--device", default="cpu", help="where the speech model runs, such as cuda")
    add("--language-model", type=Path, metavar="FILE", help="a word n-gram model: ARPA, or a KenLM binary")
    add("--model-weight", type=float, help="how much the language model counts")
    add("--word-bonus", type=float, help="added for each word, to offset the language model's cost")
    add(
        "--hotword",
        action="append",
        default=[],
        metavar="TEXT",
        help="a word or phrase to favour; repeatable",
    )
    add("--hotword-file", type=Path, metavar="FILE", help="more of them, one on each line, in UTF-8")
    add("--hotword-weight", type=float, help="what a hotword earns for each character")
    add("--beam-width", type=int, help="how many texts the search keeps")
    add(
        "--times",
        action="store_true",
        help="a line for each word: start and end in seconds, confidence, word",
    )
    arguments = parser.parse_args()
    if not arguments.language_model and (arguments.model_weight, arguments.word_bonus) != (None, None):
        parser.error("--model-weight and --word-bonus need --language-model")
    # Before the model loads, which takes a while.
    for path in arguments.language_model, arguments.hotword_file:
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    return arguments


def read_hotwords(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as that") from None


def transcribe(path: Path, recognizer: Recognizer, stream: librnnt.TextStream) -> librnnt.Transcript:
    samples = read_audio(path)
    stream.reset()
    total = len(samples) // recognizer.samples_per_frame
    with tqdm(desc=path.name, total=total, unit=" frames", leave=False, delay=2, disable=None) as progress:
        for frames in frames_in_chunks(recognizer, samples):
            stream.feed(frames)
            progress.update(len(frames))
    return stream.finish()


def timed(word: librnnt.Word, recognizer: Recognizer) -> str:
    start, end = (frame * recognizer.samples_per_frame / SAMPLE_RATE for frame in (word.start, word.end))
    return f"{start:.2f}\t{end:.2f}\t{word.confidence:.2f}\t{word.text}"


def transcribe_all(arguments: argparse.Namespace) -> bool:
    """Whether every file could be read. One that cannot does not stop the others."""
    hotwords = arguments.hotword + (read_hotwords(arguments.hotword_file) if arguments.hotword_file else [])
    recognizer = load_recognizer(arguments.model, arguments.device)
    decoder = recognizer.decoder(arguments.language_model).replace(
        model_weight=arguments.model_weight, word_bonus=arguments.word_bonus, beam_width=arguments.beam_width
    )
    weight = arguments.hotword_weight
    stream = decoder.stream(hotwords=hotwords if weight is None else dict.fromkeys(hotwords, weight))
    all_read = True
    for path in arguments.audio:
        try:
            found = transcribe(path, recognizer, stream)
        except (OSError, ValueError) as error:
            print(error, file=sys.stderr)
            all_read = False
            continue
        for line in [timed(word, recognizer) for word in found.words] if arguments.times else [found.text]:
            print(f"{path}\t{line}" if len(arguments.audio) > 1 else line, flush=True)
    return all_read


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would redirect it in a code page.
    warnings.formatwarning = lambda message, *place, **more: f"Warning: {message}\n"
    try:
        sys.exit(0 if transcribe_all(parse_arguments()) else 1)
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
