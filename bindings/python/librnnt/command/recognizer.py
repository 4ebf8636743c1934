"""A speech model of transformers, as a function from samples to the frames that librnnt decodes."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
import transformers

from ..decoding import CtcDecoder, TransducerDecoder
from ..text.vocabulary import Vocabulary
from .audio import Floats

# Attention's cost grows as the square of the length, so long audio goes through a model in windows.
WINDOW_SECONDS = 20
# Frames near a cut are unreliable, so each window also hears this much on either side.
CONTEXT_SECONDS = 3

_KINDS = "CTC", "TDT", "RNNT"
_TOKENIZER_FILES = ["config.json", "tokenizer*", "vocab.json", "added_tokens.json"]


class Recognizer:
    """`name` is a folder, or a model on the Hugging Face Hub. PyTorch runs only a transducer's encoder."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        if Path(name).is_file():
            raise ValueError(f"{name} is a file; the model must be a folder that transformers has saved")
        if not Path(name).is_dir() and (name.startswith((".", "~")) or Path(name).is_absolute()):
            raise ValueError(f"the model's folder {name} does not exist")
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        config = _load(transformers.AutoConfig, name)
        kinds = [
            kind for kind in _KINDS if type(config) in getattr(transformers, f"MODEL_FOR_{kind}_MAPPING")
        ]
        if not kinds:
            raise ValueError(f"{name} is of the type {config.model_type}: neither CTC nor a transducer")
        self.is_transducer = kinds[0] != "CTC"
        self._features = _load(transformers.AutoFeatureExtractor, name)
        self.sample_rate: int = self._features.sampling_rate
        self._model = _load_model(name, kinds[0], device)
        self.vocabulary = Vocabulary.load(_folder_of(name))
        self.samples_per_frame = self._measure_frame(name)
        self.frame_seconds = self.samples_per_frame / self.sample_rate

    def _measure_frame(self, name: str) -> int:
        """Each kind of model states its strides in its own way."""
        added = 2**9 * 3 * 5**2
        noise = np.random.default_rng(0).random(added + self.sample_rate, np.float32) - np.float32(0.5)
        frames = len(self._encode(noise)) - len(self._encode(noise[added:]))
        if frames <= 0 or added % frames:
            raise ValueError(f"the frames of {name} do not keep pace with its audio")
        return added // frames

    @torch.inference_mode()
    def _encode(self, samples: Floats) -> Floats:
        inputs = self._features(samples, sampling_rate=self.sample_rate, return_tensors="pt")
        inputs = inputs.to(self._model.device)
        if self.is_transducer:
            return np.asarray(self._model.get_audio_features(**inputs).pooler_output[0].cpu())
        return np.asarray(self._model(**inputs).logits[0].cpu())

    def frames(self, samples: Floats) -> Floats:
        """Of audio that the model can take at once."""
        step = self.samples_per_frame
        # The convolutions need several frames' samples.
        padded = np.pad(samples, (0, max(8 * step - len(samples), 0))) if len(samples) < 4 * step else samples
        frames = self._encode(padded)[: (len(samples) + step // 2) // step]
        if not self.is_transducer and (samples == samples[:1]).all():
            # A model that scales its input has never met digital silence, and hears letters in it.
            frames[:] = -30
            frames[:, self.vocabulary.blank] = 0
        return frames

    def frames_in_windows(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Of a recording of any length, each once and in order. It holds only a block and a window."""
        step = self.samples_per_frame
        window, context = (
            seconds * self.sample_rate // step for seconds in (WINDOW_SECONDS, CONTEXT_SECONDS)
        )
        remaining = iter(blocks)
        samples = np.zeros(0, np.float32)
        before = 0  # the frames at the start of `samples` that have been given already
        while True:
            wanted = (before + window + context) * step
            while len(samples) < wanted and (block := next(remaining, None)) is not None:
                samples = np.concatenate([samples, block])
            if len(samples) <= before * step:
                return
            yield self.frames(samples[:wanted])[before : before + window]
            done = before + window
            before = min(done, context)
            samples = samples[(done - before) * step :]

    def decoder(self, language_model: Path | None = None) -> CtcDecoder | TransducerDecoder:
        if not self.is_transducer:
            return CtcDecoder(self.vocabulary, language_model)
        # Greedy search leaves a language model little to choose from.
        width = 4 if language_model else 1
        return TransducerDecoder(
            self._model, self.vocabulary, language_model, projected=True, beam_width=width
        )


def _load(loader: Any, name: str, **options: Any) -> Any:
    # transformers would list the weights that only training needs.
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # Each format of file has its own kinds.
        raise ValueError(f"{name} cannot be loaded: {error}") from None
    finally:
        transformers.logging.set_verbosity(verbosity)


def _load_model(name: str, kind: str, device: str) -> Any:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"PyTorch cannot use the device {device}: {error}") from None
    loader = getattr(transformers, f"AutoModelFor{kind}")
    model, loaded = _load(
        loader, name, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True
    )
    if misfits := sorted(key for key, *_ in loaded["mismatched_keys"]):
        raise ValueError(f"the shape of {misfits[0]} in {name} is not the one that its config.json gives")
    # transformers would make them up. This one serves only training.
    if missing := sorted(key for key in loaded["missing_keys"] if "masked_spec_embed" not in key):
        raise ValueError(f"{name} has no weights for {missing[0]}. Has it been trained to recognise speech?")
    return model.to(device)


def _folder_of(name: str) -> Path:
    """Downloads those of the tokenizer's files that the model has."""
    if Path(name).is_dir():
        return Path(name)
    return Path(huggingface_hub.snapshot_download(name, allow_patterns=_TOKENIZER_FILES))
