"""A check on faults.py's joined log-probabilities: prompts joined as audio, and then run through wav2vec2."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import planted
import torch
from numpy.typing import NDArray
from planted import FRAMES_PER_SECOND, Case, Prompt
from prompts import MODEL, MODEL_RATE, SOUNDS
from scipy.io import wavfile  # type: ignore[import-untyped]
from scipy.signal import resample_poly  # type: ignore[import-untyped]
from transformers import AutoModelForCTC, AutoProcessor

SENTENCES = 45
HOP = MODEL_RATE // FRAMES_PER_SECOND
CHUNK, CONTEXT = 16 * FRAMES_PER_SECOND, 2 * FRAMES_PER_SECOND


@torch.no_grad()
def log_probs_in_chunks(samples: NDArray[Any]) -> NDArray[Any]:
    processor, model = AutoProcessor.from_pretrained(MODEL), AutoModelForCTC.from_pretrained(MODEL).eval()
    rows = []
    for start in range(0, len(samples) // HOP, CHUNK):
        first = max(0, start - CONTEXT)
        heard = samples[first * HOP : (start + CHUNK + CONTEXT) * HOP]
        logits = model(**processor(heard, sampling_rate=MODEL_RATE, return_tensors="pt")).logits[0]
        rows.append(logits[start - first :][:CHUNK].log_softmax(-1).numpy())
    return np.concatenate(rows)


def record(prompts: Sequence[Prompt]) -> tuple[NDArray[Any], list[int]]:
    """The samples, and the frame at which each prompt starts. After every tenth comes loud white noise."""
    noise, pieces, starts = np.random.default_rng(0), list[NDArray[Any]](), []
    for number, prompt in enumerate(prompts):
        rate, samples = wavfile.read(SOUNDS / f"{prompt.name}.wav")
        samples = resample_poly(samples.astype(np.float32), MODEL_RATE, rate)
        starts.append(sum(map(len, pieces)) // HOP)
        pieces.append(np.pad(samples, (0, -len(samples) % HOP)))
        if number % 10 == 9:
            pieces.append(noise.normal(0, samples.std(), 2 * MODEL_RATE))
    return np.concatenate(pieces), starts


def cases(half: Sequence[Prompt]) -> dict[str, list[Case]]:
    """One recording with repeated sentences, made both ways, against the same transcripts."""
    draw = random.Random(0)
    order = draw.sample(half, len(half))
    prompts, elsewhere = planted.with_repeats(order[:SENTENCES], draw), order[SENTENCES:]
    samples, starts = record(prompts)
    recordings = {
        f"{len(samples) // MODEL_RATE} s of joined audio": (
            log_probs_in_chunks(samples),
            planted.true_transcript(prompts, starts),
        ),
        "the same prompts' joined log-probabilities": planted.join(prompts, is_noisy=False),
    }
    return {
        name: [
            Case(fault, False, scores, transcript)
            for fault, transcript in planted.transcripts(said, elsewhere, random.Random(0)).items()
        ]
        for name, (scores, said) in recordings.items()
    }
