"""Keeps a stream, which is for one thread at a time, out of two calls at once."""

import threading
from collections.abc import Callable, Generator
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class OneCallAtATime:
    """A second call is refused: waiting would hang if it came from the first one's language model.

    Ctrl-C may strike between any two steps, so there is nothing to release. A call runs inside a generator,
    and the interpreter knows whether that is still running.
    """

    def __init__(self) -> None:
        self._entering = threading.RLock()
        self._latest: Any = None

    def run(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        def enter() -> Generator[_Result, None, None]:
            with self._entering:
                if self._latest is not None and self._latest.gi_running:
                    raise RuntimeError(
                        "this stream is already in a call, from another thread or from its language model"
                    )
                self._latest = running
            yield call(*arguments)

        running = enter()
        (result,) = running
        return result
