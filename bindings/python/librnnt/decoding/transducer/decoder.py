"""From the output of a transducer's encoder to words."""

from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_void_p
from typing import Any, Literal

from numpy.typing import ArrayLike

from ..._inputs.arrays import Array
from ..._inputs.frames import one_utterance
from ..._inputs.options import Activation
from ..._native import declarations
from ..._native.declarations import Options, Search, Shape
from ..._native.handles import Handle
from ..._native.library import function, int32
from ...text.lexicon import Lexicon
from ...text.vocabulary import Vocabulary
from ..aligned_text import AlignedSegment, align_recognised
from ..decoder import TextDecoder, usual_word_bonus
from ..results import Transcript
from ..scorer import CallScorer, Hotwords, Model, TextScorer, Weights, require_vocabulary
from ..stream import TextStream
from ..tokens import _describe_search
from .checkpoints import Source
from .model import Choices, TransducerModel
from .predictor import Predictor

__all__ = ["TransducerDecoder"]

_decode = function("rnnt_transducer_decode")
_create_stream = function("rnnt_transducer_stream_create")


class TransducerDecoder(TextDecoder):
    """Runs a transducer's predictor and joiner on its encoder's output. Threads may share one.

    `weights` is a mapping from names to arrays or tensors, a module, a model's folder, a safetensors file, a
    .nemo archive, an ONNX file or a list of them. The names are those of transformers, NeMo, icefall or
    GigaAM, under any prefix, or else those of rnnt_transducer.h. The decoder copies what it needs. The
    blank is the vocabulary's.

    >>> weights = {"output.weight": np.eye(3), "embedding": np.zeros((3, 3))}  # Or a model's folder.
    >>> vocabulary = librnnt.Vocabulary(["<blk>", "▁go", "▁on"])
    >>> decoder = librnnt.TransducerDecoder(weights, vocabulary, activation="relu", lattice="modified")
    >>> decoder.decode(9 * np.eye(3)[[1, 0, 2]]).text
    'go on'

    Options of the model, for which None means what its module or files say, or else its toolkit's habit:
        durations: For TDT, the frames that each of the output layer's last rows stands for.
        big_blank_durations: For multi-blank, the frames that each big blank advances.
        activation: The joiner's. It must be given for the names of rnnt_transducer.h.
        lattice: "modified" takes one label or one blank on each frame, as icefall's searches do.
        max_symbols: The most labels on one frame.
        starts_from_zeros: The predictor's first input is zeros, and not the blank's embedding.

    Other options:
        projected: The frames have been through the encoder's projection, so that of `weights` is left out.
            None means False, and is refused where the frames would be as wide either way.
        weight_bits: 16 or 8 rounds the matrices, which is faster and smaller but can change a result.
        predictor: Runs in place of the predictor in `weights`; see librnnt.Predictor.
        num_threads: They share the work of even one utterance. 0 means one for each core.
        rescue: True guards against losing or inventing speech, and False is the textbook search. None means
            True for models of Parakeet TDT's kind. For others it only keeps hotwords and language models from
            choosing between speech and silence.
        blank_penalty: Subtracted from the blank's logit, so that a positive one writes more.
        suppress: Classes that are never written.
        beam_width: How many texts the search keeps. 1 is greedy search.
        class_margin: Labels this far below the best class are ignored. 0 keeps all.
        score_margin: Texts this far below the best are dropped. 0 keeps all.
        max_classes: Only so many of the best labels extend a text. 0 means all.
        model: An NgramModel or its path, or a librnnt.LanguageModel.
        model_weight: How much the n-gram model counts.
        word_bonus: Added for each word. None means the usual bonus with an n-gram model, and 0 without.
        unknown_word_score: Added for each word that is not in the lexicon.
        unknown_byte_score: Added for each byte of such a word.
        lexicon: The known words, or a file with one at the start of each line. None means the model's.
        closed: A text may hold only known words and hotwords.
        within_sentence: The audio is not whole sentences, so the model's <s> and </s> are not used.
    """

    _INPUT, _WIDTH = "encoder", "E"

    def __init__(
        self,
        weights: Source,
        vocabulary: Vocabulary,
        model: Model = None,
        *,
        durations: Sequence[int] | None = None,
        big_blank_durations: Sequence[int] | None = None,
        activation: Activation | None = None,
        lattice: Literal["regular", "modified"] | None = None,
        max_symbols: int | None = None,
        starts_from_zeros: bool | None = None,
        projected: bool | None = None,
        weight_bits: Literal[8, 16, 32] = 32,
        predictor: Predictor | None = None,
        num_threads: int = 0,
        beam_width: int = 1,
        class_margin: float = declarations.RNNT_TRANSDUCER_CLASS_MARGIN,
        score_margin: float = declarations.RNNT_TRANSDUCER_SCORE_MARGIN,
        max_classes: int = 0,
        model_weight: float = declarations.RNNT_TRANSDUCER_MODEL_WEIGHT,
        word_bonus: float | None = None,
        unknown_word_score: float = declarations.RNNT_TRANSDUCER_UNKNOWN_WORD_SCORE,
        unknown_byte_score: float = declarations.RNNT_TRANSDUCER_UNKNOWN_BYTE_SCORE,
        lexicon: Lexicon = None,
        closed: bool = False,
        within_sentence: bool = False,
        rescue: bool | None = None,
        blank_penalty: float = 0.0,
        suppress: Iterable[int] = (),
    ) -> None:
        require_vocabulary(vocabulary)
        self._search = _describe_search(beam_width, 1, max_classes, class_margin, score_margin)
        self._num_threads = num_threads
        choices = Choices(
            durations=durations,
            big_blank_durations=big_blank_durations,
            activation=activation,
            lattice=lattice,
            max_symbols=max_symbols,
            starts_from_zeros=starts_from_zeros,
            projected=projected,
            weight_bits=weight_bits,
            predictor=predictor,
            num_threads=num_threads,
            rescue=rescue,
            blank_penalty=blank_penalty,
            suppress=tuple(suppress),
            unstated_activation=None,
        )
        self._packed = TransducerModel(weights, vocabulary, choices)
        if word_bonus is None:
            word_bonus = usual_word_bonus(model, declarations.RNNT_TRANSDUCER_WORD_BONUS)
        scoring = Weights(
            model_weight, word_bonus, unknown_word_score, unknown_byte_score, closed, within_sentence
        )
        self._scorer = TextScorer(self._packed.vocabulary, model, lexicon, scoring)

    @property
    def durations(self) -> tuple[int, ...]:
        """Empty unless the model is TDT."""
        return self._packed.durations

    @property
    def encoder_width(self) -> int:
        """E, the numbers in a frame."""
        return int(self._packed.info.encoder_width)

    @property
    def weight_bytes(self) -> int:
        """The memory that the packed weights take."""
        return int(self._packed.info.bytes)

    def decode(
        self,
        encoder: ArrayLike,
        *,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_TRANSDUCER_HOTWORD_WEIGHT,
        beam_width: int | None = None,
        num_threads: int | None = None,
    ) -> Transcript:
        """The best text of one utterance. encoder is (T, E). ValueError if it holds NaN or an infinity.

        Options:
            hotwords: Words or phrases to favour, or a dict from each to its weight. A warning names any that
                the vocabulary cannot spell.
            hotword_weight: What a hotword earns for each of its first seven characters, unless it has a
                weight of its own. More than 3 counts as 3, and negative discourages.
            beam_width: For this call, in place of the decoder's.
            num_threads: For this call, in place of the decoder's.
        """
        search, options = self._search_for(beam_width, 1), self._options_for(num_threads)
        return self._decode(encoder, search, hotwords, hotword_weight, options)[0]

    def decode_nbest(
        self,
        encoder: ArrayLike,
        nbest: int,
        *,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_TRANSDUCER_HOTWORD_WEIGHT,
        beam_width: int | None = None,
        num_threads: int | None = None,
    ) -> list[Transcript]:
        """Up to nbest texts, best first. Options are as in decode, but the decoder's beam widens to nbest."""
        search, options = self._search_for(beam_width, nbest), self._options_for(num_threads)
        return self._decode(encoder, search, hotwords, hotword_weight, options)

    def decode_batch(
        self,
        encoder: ArrayLike | Iterable[ArrayLike],
        input_lengths: ArrayLike | None = None,
        *,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_TRANSDUCER_HOTWORD_WEIGHT,
        beam_width: int | None = None,
        num_threads: int | None = None,
    ) -> list[Transcript]:
        """The best text of each utterance. encoder is (B, T, E), or a list of (T, E).

        The utterances share each pass over the weights, so this is faster than decoding them in turn.

        Options, beside those of decode:
            input_lengths: The frames of each utterance. None means that none is padded.
        """
        search, options = self._search_for(beam_width, 1), self._options_for(num_threads)
        found = self._decode_batch(encoder, input_lengths, search, hotwords, hotword_weight, options)
        return [texts[0] for texts in found]

    def decode_batch_nbest(
        self,
        encoder: ArrayLike | Iterable[ArrayLike],
        input_lengths: ArrayLike | None = None,
        *,
        nbest: int,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_TRANSDUCER_HOTWORD_WEIGHT,
        beam_width: int | None = None,
        num_threads: int | None = None,
    ) -> list[list[Transcript]]:
        """Up to nbest texts of each utterance. Options are as in decode_batch and decode_nbest."""
        search, options = self._search_for(beam_width, nbest), self._options_for(num_threads)
        return self._decode_batch(encoder, input_lengths, search, hotwords, hotword_weight, options)

    def stream(
        self,
        *,
        nbest: int = 1,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_TRANSDUCER_HOTWORD_WEIGHT,
        beam_width: int | None = None,
        num_threads: int | None = None,
    ) -> TextStream:
        """A search to feed with chunks of the encoder's output, (T, E). Options are as in decode_nbest."""
        search, options = self._search_for(beam_width, nbest), self._options_for(num_threads)
        return self._stream(search, hotwords, hotword_weight, options)

    def align(
        self,
        encoder: ArrayLike,
        segments: str | Iterable[str],
        *,
        filler_penalty: float = declarations.RNNT_FILLER_PENALTY,
        skip_penalty: float = declarations.RNNT_SKIP_PENALTY,
        skippable: bool | Iterable[bool] = True,
    ) -> list[AlignedSegment]:
        """align_text for one recording, with its options and results. encoder is (T, E).

        The text is aligned to what decode() recognises, and gets those tokens' times.
        """
        rows, _ = one_utterance(self._INPUT, encoder)
        scoring = filler_penalty, skip_penalty, skippable
        return align_recognised(self.decode(rows), len(rows), segments, self.vocabulary, *scoring)

    def _options_for(self, num_threads: int | None) -> Options:
        return Options(
            num_threads=int32("num_threads", self._num_threads if num_threads is None else num_threads)
        )

    def _check(self, rows: Array) -> None:
        width, wanted = rows.shape[-1], self.encoder_width
        if width == wanted:
            return
        advice = "is it this model's?"
        if rows.shape[-2] == wanted:
            advice = "a frame's numbers must be the last axis"
        elif width == self._packed.joiner_width:
            advice = (
                "if they have been through the encoder's projection, make the decoder with projected=True"
            )
        elif wanted == self._packed.joiner_width:
            advice = "if they need the encoder's projection, weights must hold it, and projected be False"
        raise ValueError(f"the encoder's frames have {width} numbers, but the model takes {wanted}; {advice}")

    def _run(self, scorer: CallScorer, call: Callable[..., None], *arguments: Any) -> None:
        if self._packed.predictor is None:
            scorer.run(call, *arguments)
        else:
            self._packed.predictor.run(scorer.callbacks.errors if scorer.callbacks else [], call, *arguments)

    def _call(
        self,
        rows: int,
        lengths: Any,
        scorer: CallScorer,
        search: Search,
        shape: Shape,
        options: Options,
        found: c_void_p,
    ) -> None:
        settings = self._packed.handle, scorer.handle, byref(search), self._packed.max_symbols
        self._run(scorer, _decode, rows, lengths, *settings, byref(shape), byref(options), byref(found))

    def _open(self, scorer: CallScorer, search: Search, options: Options, stream: Handle) -> None:
        settings = self._packed.handle, scorer.handle, byref(search), self._packed.max_symbols
        _create_stream(*settings, byref(options), byref(stream))
