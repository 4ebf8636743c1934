"""A search over words for one utterance whose frames arrive in chunks."""

from collections.abc import Callable
from ctypes import byref, c_void_p
from typing import NoReturn

from numpy.typing import ArrayLike

from .._inputs.arrays import Array
from .._inputs.frames import one_utterance
from .._native.handles import Handle
from .._native.library import function
from .._native.one_call import OneCallAtATime
from .results import Transcript, Word, destroy_transcripts, read_transcripts
from .scorer import CallScorer

__all__ = ["TextStream"]

_feed = function("rnnt_text_stream_feed")
_finish = function("rnnt_text_stream_finish")
_read = function("rnnt_text_stream_read")
_settled = function("rnnt_text_stream_settled")
_reset = function("rnnt_text_stream_reset")


class TextStream:
    """Made by a decoder's stream(). Any chunking gives the result of its decode().

    Call feed() for each chunk, best() or settled() at any time, and finish() at the end; reset() begins
    another utterance.

    >>> stream = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go", "▁on", "ing"])).stream()
    >>> stream.feed(9 * np.eye(4)[[1, 0, 3, 0, 2]])
    >>> stream.best().text, [word.text for word in stream.settled()]
    ('going on', ['going'])
    >>> stream.finish().text
    'going on'
    """

    def __init__(
        self,
        handle: Handle,
        scorer: CallScorer,
        check: Callable[[Array], None],
        run: Callable[..., None],
    ) -> None:
        self._handle = handle
        self._scorer = scorer
        self._check = check
        self._run = run
        self._alone = OneCallAtATime()
        self._settled: list[Word] = []

    def __reduce__(self) -> NoReturn:
        raise TypeError("a TextStream cannot be copied or pickled")

    def feed(self, chunk: ArrayLike) -> None:
        """Takes the next frames, as the decoder's decode() would."""
        rows, shape = one_utterance("chunk", chunk)
        self._check(rows)
        self._alone.run(self._run, _feed, self._handle, rows.ctypes.data, byref(shape))

    def nbest(self) -> list[Transcript]:
        """The best texts so far or, after finish(), the final ones."""
        return self._alone.run(self._texts, _read)

    def best(self) -> Transcript:
        """The best text so far. Later frames may change it."""
        return self.nbest()[0]

    def settled(self) -> list[Word]:
        """The words that later frames cannot change, in text, times or confidence.

        They only grow, and after finish() are all the words of its result. A stream with an nbest above 1
        keeps other texts for good, and so holds words back.
        """
        return self._alone.run(self._settle)

    def finish(self) -> Transcript:
        """Ends the utterance, and returns its best text."""
        self._alone.run(self._run, _finish, self._handle)
        return self.best()

    def reset(self) -> None:
        """Begins a new utterance, whose frames count from 0."""
        self._alone.run(self._reset)

    def _reset(self) -> None:
        if self._scorer.callbacks is not None:
            self._scorer.callbacks.forget_states()
        self._settled = []
        self._run(_reset, self._handle)

    def _settle(self) -> list[Word]:
        self._settled += self._texts(_settled, len(self._settled))[0].words
        return self._settled.copy()

    def _texts(self, read: Callable[..., None], *arguments: int) -> list[Transcript]:
        found = c_void_p()
        try:
            read(self._handle, *arguments, byref(found))
            return read_transcripts(found, 0, "the stream's input")
        finally:
            destroy_transcripts(found)
