"""pyctcdecode's decoder: its arguments and results, translated to and from those of librnnt.CtcDecoder."""

import math
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from .._files import writing
from .._inputs.diagnostics import naming
from .._native import declarations
from ..decoding.ctc import CtcDecoder
from ..decoding.results import Transcript
from .alphabet import Alphabet
from .constants import (
    DEFAULT_ALPHA,
    DEFAULT_BEAM_WIDTH,
    DEFAULT_BETA,
    DEFAULT_HOTWORD_WEIGHT,
    DEFAULT_MIN_TOKEN_LOGP,
    DEFAULT_PRUNE_BEAMS,
    DEFAULT_PRUNE_LOGP,
    DEFAULT_SCORE_LM_BOUNDARY,
    DEFAULT_UNK_LOGP_OFFSET,
)
from .language_model import LanguageModel

WordFrames = tuple[str, tuple[int, int]]

# How many of a hotword's characters earn its weight in CtcDecoder.
_PAID_CHARACTERS = 7
# Not None, so that passing it back as lm_start_state is noticed.
_NO_STATE = "librnnt keeps no state between calls"


class OutputBeam(NamedTuple):
    text: str
    last_lm_state: object
    text_frames: list[WordFrames]
    logit_score: float
    """The acoustic score."""
    lm_score: float
    """The total."""


class BatchBeam(NamedTuple):
    text: str
    text_frames: list[WordFrames]
    logit_score: float
    lm_score: float


class BeamSearchDecoderCTC:
    """Make one with build_ctcdecoder or load_from_dir.

    >>> from librnnt.pyctcdecode import build_ctcdecoder
    >>> beams = build_ctcdecoder(["", " ", "a", "b"]).decode_beams(np.eye(4)[[2, 1, 3]])
    >>> beams[0].text_frames
    [('a', (0, 1)), ('b', (2, 3))]

    The decoding methods take:
        logits: (T, V) logits, log-probabilities or probabilities.
        beam_width: How many texts the search keeps after each frame.
        beam_prune_logp: Texts this far below the best are dropped.
        token_min_logp: Classes this far below a frame's best are ignored.
        hotwords: Words to favour. Each word of a phrase counts by itself.
        hotword_weight: What each such word earns.
        pool: Not used: a batch is shared among threads.
        prune_history: Not used: the search always prunes as far as the number of results allows.
        lm_start_state: Must be None. librnnt.CtcDecoder.stream carries a search from chunk to chunk.
    """

    _ALPHABET_SERIALIZED_FILENAME = "alphabet.json"
    _LANGUAGE_MODEL_SERIALIZED_DIRECTORY = "language_model"
    _model_key = b"model"

    def __init__(self, alphabet: Alphabet, language_model: LanguageModel | None = None) -> None:
        if not isinstance(language_model, LanguageModel | None):
            raise TypeError(
                f"language_model is a {type(language_model).__name__}; it must be a "
                "librnnt.pyctcdecode.LanguageModel. librnnt.CtcDecoder takes models of your own"
            )
        self._alphabet = alphabet
        self._language_model = language_model
        self._last: tuple[object, CtcDecoder] | None = None
        # transformers looks here.
        self.model_container = {self._model_key: language_model}
        self._decoder = CtcDecoder(alphabet._vocabulary)
        if language_model is not None:
            self._decoder._scorer = language_model._scorer_for(alphabet._vocabulary)

    def reset_params(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
    ) -> None:
        """Changes the language model's weights. None keeps a value."""
        if self._language_model is not None:
            self._language_model.reset_params(
                alpha=alpha, beta=beta, unk_score_offset=unk_score_offset, score_boundary=lm_score_boundary
            )

    def cleanup(self) -> None:
        """There is nothing to do: a model is freed with its last decoder."""

    @classmethod
    def clear_class_models(cls) -> None:
        """There is nothing to do: the class holds no model."""

    def decode(
        self,
        logits: ArrayLike,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
        lm_start_state: object = None,
    ) -> str:
        """The best text."""
        _refuse_state(lm_start_state)
        decoder = self._with(beam_width, beam_prune_logp, token_min_logp)
        return decoder.decode(logits, hotwords=_weigh(hotwords, hotword_weight)).text

    def decode_beams(
        self,
        logits: ArrayLike,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        prune_history: bool = DEFAULT_PRUNE_BEAMS,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
        lm_start_state: object = None,
    ) -> list[OutputBeam]:
        """The texts of the last beam, best first."""
        _refuse_state(lm_start_state)
        decoder = self._with(beam_width, beam_prune_logp, token_min_logp)
        found = decoder.decode_nbest(logits, beam_width, hotwords=_weigh(hotwords, hotword_weight))
        state = self._language_model and _NO_STATE
        return [OutputBeam(beam.text, state, *beam[1:]) for beam in map(_as_beam, found)]

    def decode_batch(
        self,
        pool: object,
        logits_list: Iterable[ArrayLike],
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
    ) -> list[str]:
        """The best text of each utterance."""
        decoder = self._with(beam_width, beam_prune_logp, token_min_logp)
        found = decoder.decode_batch(iter(logits_list), hotwords=_weigh(hotwords, hotword_weight))
        return [transcript.text for transcript in found]

    def decode_beams_batch(
        self,
        pool: object,
        logits_list: Iterable[ArrayLike],
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        prune_history: bool = DEFAULT_PRUNE_BEAMS,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
    ) -> list[list[BatchBeam]]:
        """The texts of each utterance's last beam, best first."""
        found = self._with(beam_width, beam_prune_logp, token_min_logp).decode_batch_nbest(
            iter(logits_list), nbest=beam_width, hotwords=_weigh(hotwords, hotword_weight)
        )
        return [list(map(_as_beam, transcripts)) for transcripts in found]

    def _with(self, beam_width: int, beam_prune_logp: float, token_min_logp: float) -> CtcDecoder:
        """The decoder for one call, with the language model's weights as they are now."""
        model = self._language_model
        weights = model and (model.alpha, model.beta, model.unk_score_offset, model.score_boundary)
        settings = beam_width, beam_prune_logp, token_min_logp, weights
        # Reusing the last call's decoder keeps its hotwords compiled.
        last = self._last
        if last is None or last[0] != settings:
            last = self._last = settings, self._derive(beam_width, beam_prune_logp, token_min_logp)
        return last[1]

    def _derive(self, beam_width: int, beam_prune_logp: float, token_min_logp: float) -> CtcDecoder:
        # A margin of 0 would keep everything, where pyctcdecode keeps only the best.
        decoder = self._decoder.replace(
            beam_width=beam_width,
            score_margin=max(-beam_prune_logp, sys.float_info.min),
            class_margin=max(-token_min_logp, sys.float_info.min),
        )
        if (model := self._language_model) is None:
            return decoder
        strictness = model.unk_score_offset / DEFAULT_UNK_LOGP_OFFSET
        return decoder.replace(
            model_weight=model.alpha,
            word_bonus=model.beta,
            unknown_word_score=model.alpha * math.log(10) * model.unk_score_offset,
            # In place of pyctcdecode's penalty on long unfinished words.
            unknown_byte_score=declarations.RNNT_CTC_UNKNOWN_BYTE_SCORE * strictness,
            within_sentence=not model.score_boundary,
        )

    def save_to_dir(self, filepath: str | os.PathLike[str]) -> None:
        """Writes a folder that pyctcdecode reads too. FileExistsError if that has another model."""
        folder = Path(filepath)
        model_folder = folder / self._LANGUAGE_MODEL_SERIALIZED_DIRECTORY
        if self._language_model is None and model_folder.exists():
            raise FileExistsError(
                f"this decoder has no model, but would load with {model_folder}; "
                "remove that, or save to another folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        with writing(folder / self._ALPHABET_SERIALIZED_FILENAME, self._alphabet.dumps().encode()):
            if self._language_model is not None:
                self._language_model.save_to_dir(model_folder)

    @classmethod
    def load_from_dir(
        cls, filepath: str | os.PathLike[str], unigram_encoding: str | None = None
    ) -> "BeamSearchDecoderCTC":
        """Reads alphabet.json and language_model/. Only a folder with nothing else may lack the second."""
        path = Path(filepath, cls._ALPHABET_SERIALIZED_FILENAME)
        with naming(path):
            alphabet = Alphabet.loads(path.read_bytes())
        if all(other == path or other.name.startswith((".", "__")) for other in path.parent.iterdir()):
            return cls(alphabet)
        folder = path.with_name(cls._LANGUAGE_MODEL_SERIALIZED_DIRECTORY)
        return cls(alphabet, LanguageModel.load_from_dir(folder, unigram_encoding))

    @classmethod
    def load_from_hf_hub(
        cls, model_id: str, cache_dir: str | None = None, **download_options: Any
    ) -> "BeamSearchDecoderCTC":
        """Fetches such a folder. The options are those of huggingface_hub.snapshot_download."""
        from huggingface_hub import snapshot_download

        patterns = [cls._ALPHABET_SERIALIZED_FILENAME, f"{cls._LANGUAGE_MODEL_SERIALIZED_DIRECTORY}/*"]
        download_options.setdefault("allow_patterns", patterns)
        return cls.load_from_dir(snapshot_download(model_id, cache_dir=cache_dir, **download_options))


def build_ctcdecoder(
    labels: Iterable[str] | Mapping[str, int],
    kenlm_model_path: str | os.PathLike[str] | None = None,
    unigrams: Iterable[str] | None = None,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    unk_score_offset: float = DEFAULT_UNK_LOGP_OFFSET,
    lm_score_boundary: bool = DEFAULT_SCORE_LM_BOUNDARY,
) -> BeamSearchDecoderCTC:
    """A decoder for labels in the order of the classes. LanguageModel explains the other arguments.

    >>> from librnnt.pyctcdecode import build_ctcdecoder
    >>> build_ctcdecoder(["", " ", "a", "b"]).decode(np.eye(4)[[2, 1, 3]])
    'a b'
    """
    alphabet = Alphabet.build_alphabet(labels)
    if kenlm_model_path is None:
        return BeamSearchDecoderCTC(alphabet)
    model = LanguageModel(kenlm_model_path, unigrams, alpha, beta, unk_score_offset, lm_score_boundary)
    return BeamSearchDecoderCTC(alphabet, model)


def _refuse_state(state: object) -> None:
    if state is not None:
        raise NotImplementedError("lm_start_state is not supported; use librnnt.CtcDecoder.stream")


def _weigh(hotwords: Iterable[str] | None, weight: float) -> dict[str, float] | None:
    """pyctcdecode's weight is for a word, and ours for a character."""
    if hotwords is None:
        return None
    words = (hotwords if isinstance(hotwords, str) else " ".join(hotwords)).split()
    return {word: weight / min(len(word), _PAID_CHARACTERS) for word in words}


def _as_beam(found: Transcript) -> BatchBeam:
    frames = [(word.text, (word.start, word.end)) for word in found.words]
    return BatchBeam(found.text, frames, found.acoustic_score, found.score)
