"""Saves wav2vec2's log-probabilities for Asterisk's English prompts, clean and in noise, for words.py.

It needs transformers, SciPy, and Debian's asterisk-core-sounds-en and asterisk-core-sounds-en-wav.
"""

import argparse
import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.io import wavfile  # type: ignore[import-untyped]
from scipy.signal import resample_poly  # type: ignore[import-untyped]
from transformers import AutoModelForCTC, AutoProcessor

MODEL, MODEL_RATE = "facebook/wav2vec2-base-960h", 16000
SOUNDS = Path("/usr/share/asterisk/sounds/en")
TRANSCRIPTS = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")
SIGNAL_TO_NOISE_DB = 10
LONGEST_SECONDS = 20
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SPOKEN = dict(zip("0123456789*#", [*DIGITS, "star", "pound"], strict=True))


def prompts() -> Iterator[tuple[str, str]]:
    """Names and texts, without single words and those whose transcript does not show what is said."""
    for line in gzip.decompress(TRANSCRIPTS.read_bytes()).decode().splitlines():
        name, _, text = line.partition(": ")
        is_unclear = re.search(r"[\[(<]|\d\w|\w\.\w|[A-Z]{2}", text)
        words = re.findall(r"[a-z']+|[\d*#]", text.lower())
        if len(words) > 1 and not is_unclear and (SOUNDS / f"{name}.wav").exists():
            yield name, " ".join(SPOKEN.get(word, word) for word in words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="an .npz file")
    output = parser.parse_args().output
    processor = AutoProcessor.from_pretrained(MODEL)
    model = AutoModelForCTC.from_pretrained(MODEL).eval()
    random = np.random.default_rng(0)

    def log_probs(samples: NDArray[Any]) -> NDArray[Any]:
        inputs = processor(samples, sampling_rate=MODEL_RATE, return_tensors="pt")
        with torch.no_grad():
            return np.asarray(model(**inputs).logits[0].log_softmax(-1).half())

    utterances = []
    is_test: dict[str, bool] = {}  # by text, so that none is in both halves
    for name, text in prompts():
        rate, samples = wavfile.read(SOUNDS / f"{name}.wav")
        if len(samples) > LONGEST_SECONDS * rate:
            continue
        clean = resample_poly(samples.astype(np.float32), MODEL_RATE, rate)
        noisy = clean + random.normal(0, clean.std() * 10 ** (-SIGNAL_TO_NOISE_DB / 20), len(clean))
        is_test.setdefault(text, len(is_test) % 2 == 1)
        utterances += [(name, text, False, log_probs(clean)), (name, text, True, log_probs(noisy))]
        print(len(utterances), name, flush=True)
    names, texts, is_noisy, rows = zip(*utterances, strict=True)
    tokens = processor.tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
    np.savez(
        output,
        log_probs=np.concatenate(rows),
        lengths=np.array([len(frames) for frames in rows], np.int32),
        texts=texts,
        vocabulary=[token.lower() for token in tokens],
        names=names,
        noisy=is_noisy,
        test=[is_test[text] for text in texts],
    )


if __name__ == "__main__":
    main()
