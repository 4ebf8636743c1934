"""From a CTC model's scores to words."""

from collections.abc import Iterable
from ctypes import byref, c_void_p
from typing import Any

from numpy.typing import ArrayLike

from .._inputs.arrays import Array
from .._native import declarations
from .._native.declarations import Options, Search, Shape
from .._native.handles import Handle
from .._native.library import function, int32
from ..text.lexicon import Lexicon
from ..text.vocabulary import Vocabulary
from .decoder import TextDecoder, usual_word_bonus
from .results import Transcript
from .scorer import CallScorer, Hotwords, Model, TextScorer, Weights
from .stream import TextStream
from .tokens import _describe_search

__all__ = ["CtcDecoder"]

_decode = function("rnnt_ctc_decode")
_create_stream = function("rnnt_ctc_text_stream_create")

_ONE_THREAD = Options(num_threads=1)
# A search with at most this many frames x classes x texts ends too soon to be worth preparing for Ctrl-C.
_BRIEF = 2_000_000


class CtcDecoder(TextDecoder):
    """Finds the likeliest words for a CTC model's scores. It never changes, so threads may share one.

    A text's score is ln P(text | audio) + model_weight * ln P(text) + word_bonus * words, plus what its
    unknown words and hotwords add. With neither an n-gram model nor a lexicon, no word is unknown.

    >>> decoder = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁c", "at", "ut"]))
    >>> scores = np.array([[0.0, 9, 0, 0], [0, 0, 8, 9]])
    >>> decoder.decode(scores).text, decoder.decode(scores, hotwords=["cat"]).text
    ('cut', 'cat')
    >>> [found.text for found in decoder.decode_nbest(scores, 2)]
    ['cut', 'cat']

    Options:
        model: An NgramModel or its path: of words, characters or tokens, in any case. Or a
            librnnt.LanguageModel, whose scores of tokens are added as given.
        beam_width: How many texts the search keeps after each frame.
        model_weight: How much the n-gram model counts.
        word_bonus: Added for each word, to offset the model's cost. None means the usual bonus with an n-gram
            model, and 0 without.
        unknown_word_score: Added for each word that is not in the lexicon.
        unknown_byte_score: Added for each byte of such a word.
        lexicon: The known words, or a file with one at the start of each line. None means the model's.
        closed: A text may hold only known words and hotwords. The margins then prune only the result.
        within_sentence: The audio is not whole sentences, so the model's <s> and </s> are not used.
        class_margin: Classes this far below a frame's best are ignored. 0 keeps all.
        score_margin: Texts this far below the best are dropped. 0 keeps all.
        max_classes: Only so many of a frame's best classes extend a text. 0 means all.
    """

    _INPUT, _WIDTH = "scores", "V"

    def __init__(
        self,
        vocabulary: Vocabulary,
        model: Model = None,
        *,
        beam_width: int = declarations.RNNT_CTC_BEAM_WIDTH,
        model_weight: float = declarations.RNNT_CTC_MODEL_WEIGHT,
        word_bonus: float | None = None,
        unknown_word_score: float = declarations.RNNT_CTC_UNKNOWN_WORD_SCORE,
        unknown_byte_score: float = declarations.RNNT_CTC_UNKNOWN_BYTE_SCORE,
        lexicon: Lexicon = None,
        closed: bool = False,
        within_sentence: bool = False,
        class_margin: float = declarations.RNNT_CTC_CLASS_MARGIN,
        score_margin: float = declarations.RNNT_CTC_SCORE_MARGIN,
        max_classes: int = 0,
    ) -> None:
        self._search = _describe_search(beam_width, 1, max_classes, class_margin, score_margin)
        if word_bonus is None:
            word_bonus = usual_word_bonus(model, declarations.RNNT_CTC_WORD_BONUS)
        weights = Weights(
            model_weight, word_bonus, unknown_word_score, unknown_byte_score, closed, within_sentence
        )
        self._scorer = TextScorer(vocabulary, model, lexicon, weights)

    def decode(
        self,
        scores: ArrayLike,
        *,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_CTC_HOTWORD_WEIGHT,
        beam_width: int | None = None,
    ) -> Transcript:
        """The best text of one utterance. scores is (T, V): logits, log-probabilities or probabilities.

        ValueError if they hold NaN or +inf, or if no text fits them.

        Options:
            hotwords: Words or phrases to favour, or a dict from each to its weight. A warning names any that
                the vocabulary cannot spell.
            hotword_weight: What a hotword earns for each of its first seven characters, unless it has a
                weight of its own. More than 3 counts as 3, and negative discourages.
            beam_width: For this call, in place of the decoder's.
        """
        return self._decode(scores, self._search_for(beam_width, 1), hotwords, hotword_weight, _ONE_THREAD)[0]

    def decode_nbest(
        self,
        scores: ArrayLike,
        nbest: int,
        *,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_CTC_HOTWORD_WEIGHT,
        beam_width: int | None = None,
    ) -> list[Transcript]:
        """Up to nbest texts, best first; score_margin may leave fewer.

        Options are as in decode, but the decoder's beam widens to nbest.
        """
        return self._decode(
            scores, self._search_for(beam_width, nbest), hotwords, hotword_weight, _ONE_THREAD
        )

    def decode_batch(
        self,
        scores: ArrayLike | Iterable[ArrayLike],
        input_lengths: ArrayLike | None = None,
        *,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_CTC_HOTWORD_WEIGHT,
        beam_width: int | None = None,
        num_threads: int = 0,
    ) -> list[Transcript]:
        """The best text of each utterance. scores is (B, T, V), or a list of (T, V).

        Options, beside those of decode:
            input_lengths: The frames of each utterance. None means that none is padded.
            num_threads: How many utterances to decode at once. 0 means one for each core.
        """
        search, options = (
            self._search_for(beam_width, 1),
            Options(num_threads=int32("num_threads", num_threads)),
        )
        found = self._decode_batch(scores, input_lengths, search, hotwords, hotword_weight, options)
        return [texts[0] for texts in found]

    def decode_batch_nbest(
        self,
        scores: ArrayLike | Iterable[ArrayLike],
        input_lengths: ArrayLike | None = None,
        *,
        nbest: int,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_CTC_HOTWORD_WEIGHT,
        beam_width: int | None = None,
        num_threads: int = 0,
    ) -> list[list[Transcript]]:
        """Up to nbest texts of each utterance. Options are as in decode_batch."""
        search, options = (
            self._search_for(beam_width, nbest),
            Options(num_threads=int32("num_threads", num_threads)),
        )
        return self._decode_batch(scores, input_lengths, search, hotwords, hotword_weight, options)

    def stream(
        self,
        *,
        nbest: int = 1,
        hotwords: Hotwords = None,
        hotword_weight: float = declarations.RNNT_CTC_HOTWORD_WEIGHT,
        beam_width: int | None = None,
    ) -> TextStream:
        """A search to feed with chunks of scores, (T, V). Options are as in decode_nbest."""
        return self._stream(self._search_for(beam_width, nbest), hotwords, hotword_weight, _ONE_THREAD)

    def _check(self, rows: Array) -> None:
        check_scores(rows, self._scorer.vocabulary)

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
        arguments = rows, lengths, scorer.handle, byref(search), byref(shape), byref(options), byref(found)
        work = shape.batch * shape.max_frames * shape.classes * search.beam_width
        if scorer.callbacks is None and work <= _BRIEF:
            _decode(*arguments)
        else:
            scorer.run(_decode, *arguments)

    def _open(self, scorer: CallScorer, search: Search, options: Options, stream: Handle) -> None:
        _create_stream(scorer.handle, byref(search), byref(options), byref(stream))


def check_scores(rows: Array, vocabulary: Vocabulary) -> None:
    """`rows` has classes on its last axis."""
    classes, tokens = rows.shape[-1], len(vocabulary)
    if classes != tokens:
        advice = "is it this model's?"
        if classes == tokens + 1:
            advice = f"if it lacks the blank, and the model has that last, give it blank={tokens}"
        elif rows.shape[-2] == tokens:
            advice = "classes must be the last axis"
        raise ValueError(f"the scores have {classes} classes and the vocabulary has {tokens}; {advice}")
