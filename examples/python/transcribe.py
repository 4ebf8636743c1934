"""Prints a recording's words with their times: transformers runs Parakeet's encoder, and librnnt searches.

    python transcribe.py talk.wav --hotword Digium

It needs torch, transformers, soundfile and soxr, and takes a few minutes of audio. `librnnt transcribe`
takes any length, and any model.
"""

import argparse
from pathlib import Path

import torch
from audio import SAMPLE_RATE, read_audio
from huggingface_hub import snapshot_download
from transformers import AutoFeatureExtractor, ParakeetForTDT

import librnnt

FRAME_SECONDS = 0.08

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("audio", type=Path)
parser.add_argument("--hotword", action="append", default=[])
arguments = parser.parse_args()

folder = snapshot_download("nvidia/parakeet-tdt-0.6b-v3", allow_patterns=["*.json", "*.safetensors"])
model = ParakeetForTDT.from_pretrained(folder)
extract = AutoFeatureExtractor.from_pretrained(folder)
features = extract(read_audio(arguments.audio), sampling_rate=SAMPLE_RATE, return_tensors="pt")
with torch.inference_mode():
    frames = model.encoder(**features).last_hidden_state[0]

decoder = librnnt.TransducerDecoder(model, librnnt.Vocabulary.load(folder))
found = decoder.decode(frames, hotwords=arguments.hotword)
print(found.text)
for word in found.words:
    print(
        f"{FRAME_SECONDS * word.start:.2f} {FRAME_SECONDS * word.end:.2f} {word.confidence:.2f} {word.text}"
    )
