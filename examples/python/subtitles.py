"""Makes subtitles of a known text: transformers runs wav2vec2, and librnnt finds the time of each line.

    python subtitles.py talk.wav talk.txt > talk.srt

It needs torch, transformers, soundfile and soxr, and takes a few minutes of English. `librnnt align` takes
any length, and any model.
"""

import argparse
from pathlib import Path

import torch
from audio import SAMPLE_RATE, read_audio
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

import librnnt

MODEL = "facebook/wav2vec2-base-960h"
FRAME_SECONDS = 0.02

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("audio", type=Path)
parser.add_argument("text", type=Path)
arguments = parser.parse_args()

processor = Wav2Vec2Processor.from_pretrained(MODEL)
features = processor(read_audio(arguments.audio), sampling_rate=SAMPLE_RATE, return_tensors="pt")
with torch.inference_mode():
    scores = Wav2Vec2ForCTC.from_pretrained(MODEL)(**features).logits[0]

vocabulary = librnnt.Vocabulary(processor.tokenizer.get_vocab())
segments = librnnt.align_text(scores, arguments.text.read_text("utf-8-sig").splitlines(), vocabulary)
print(librnnt.to_srt(segments, FRAME_SECONDS, line_width=42), end="")
