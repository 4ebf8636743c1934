"""Speech models from transformers, each as a function from samples to the frames that librnnt decodes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
import transformers
from audio import SAMPLE_RATE
from numpy.typing import NDArray

import librnnt

Floats = NDArray[np.float32]

# Attention's cost grows as the square of the length, so long audio goes through a model in chunks.
CHUNK_SECONDS = 20
# Frames near a cut are unreliable, so each chunk also hears this much on either side.
CONTEXT_SECONDS = 3


class Recognizer(Protocol):
    vocabulary: librnnt.Vocabulary
    samples_per_frame: int

    def frames(self, samples: Floats) -> Floats:
        """A row for each frame, as the decoder takes them."""

    def decoder(self, language_model: Path | None) -> librnnt.CtcDecoder | librnnt.TransducerDecoder: ...


class Wav2Vec2:
    """Also its relatives with a CTC head, such as HuBERT, WavLM and MMS."""

    def __init__(self, name: str, device: str) -> None:
        self._features = transformers.Wav2Vec2FeatureExtractor.from_pretrained(name)
        self._model: Any = transformers.AutoModelForCTC.from_pretrained(name).to(device)
        self.samples_per_frame = self._model.config.inputs_to_logits_ratio
        self.vocabulary = librnnt.Vocabulary.load(folder_of(name))

    @torch.inference_mode()
    def frames(self, samples: Floats) -> Floats:
        # The convolutions need more than one frame's samples.
        if len(samples) < 2 * self.samples_per_frame:
            return np.zeros((0, len(self.vocabulary)), np.float32)
        inputs = self._features(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        logits = self._model(**inputs.to(self._model.device, self._model.dtype)).logits
        return np.asarray(logits[0].float().cpu())

    def decoder(self, language_model: Path | None) -> librnnt.CtcDecoder:
        return librnnt.CtcDecoder(self.vocabulary, language_model)


class Parakeet:
    """Its transducers, TDT and RNN-T. PyTorch runs only the encoder."""

    def __init__(self, name: str, device: str) -> None:
        self._features = transformers.ParakeetFeatureExtractor.from_pretrained(name)
        is_tdt = transformers.AutoConfig.from_pretrained(name).model_type == "parakeet_tdt"
        kind: Any = transformers.ParakeetForTDT if is_tdt else transformers.ParakeetForRNNT
        self._model = kind.from_pretrained(name).to(device)
        self.samples_per_frame = self._features.hop_length * self._model.encoder.config.subsampling_factor
        self.vocabulary = librnnt.Vocabulary.load(folder_of(name))

    @torch.inference_mode()
    def frames(self, samples: Floats) -> Floats:
        # The features are scaled by their spread, which a moment of audio does not have.
        if len(samples) < self.samples_per_frame:
            return np.zeros((0, self._model.encoder.config.hidden_size), np.float32)
        inputs = self._features(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        encoded = self._model.encoder(**inputs.to(self._model.device, self._model.dtype))
        return np.asarray(encoded.last_hidden_state[0, : encoded.attention_mask.sum()].float().cpu())

    def decoder(self, language_model: Path | None) -> librnnt.TransducerDecoder:
        # Greedy search leaves a language model little to choose from.
        beam_width = 4 if language_model else 1
        return librnnt.TransducerDecoder(
            self._model, self.vocabulary, language_model, projected=False, beam_width=beam_width
        )


def load_recognizer(name: str, device: str) -> Recognizer:
    """`name` is a folder, or a model on the Hugging Face Hub."""
    config = transformers.AutoConfig.from_pretrained(name)
    if hasattr(config, "conv_stride") and not getattr(config, "add_adapter", False):
        return Wav2Vec2(name, device)
    if config.model_type in ("parakeet_tdt", "parakeet_rnnt"):
        return Parakeet(name, device)
    raise ValueError(f"{name} is a model of the type {config.model_type}, which this example cannot run")


def folder_of(name: str) -> Path:
    """Where the model's settings and tokenizer are. Loading the tokenizer downloads its files."""
    transformers.AutoTokenizer.from_pretrained(name)
    return Path(str(transformers.utils.hub.cached_file(name, "config.json"))).parent


def frames_in_chunks(recognizer: Recognizer, samples: Floats) -> Iterator[Floats]:
    """The frames of a recording of any length, each once and in order."""
    return frames_of_blocks(recognizer, [samples])


def frames_of_blocks(recognizer: Recognizer, blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The same, for samples that arrive in blocks of any size. It holds only a block and a chunk."""
    step = recognizer.samples_per_frame
    chunk, context = (seconds * SAMPLE_RATE // step for seconds in (CHUNK_SECONDS, CONTEXT_SECONDS))
    remaining = iter(blocks)
    samples = np.zeros(0, np.float32)
    before = 0  # the frames at the start of `samples` that have been given already
    while True:
        wanted = (before + chunk + context) * step
        while len(samples) < wanted and (block := next(remaining, None)) is not None:
            samples = np.concatenate([samples, block])
        if len(samples) <= before * step:
            return
        yield recognizer.frames(samples[:wanted])[before : before + chunk]
        done = before + chunk
        before = min(done, context)
        samples = samples[(done - before) * step :]
