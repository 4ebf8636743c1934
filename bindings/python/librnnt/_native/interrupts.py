"""Lets Ctrl-C end a long call of the library.

Python runs a signal's handler only between its own instructions. During a call those are a callback's, and
ctypes prints and drops an exception that leaves a callback. So no handler may raise outside a `try`.
"""

import contextlib
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from types import FrameType

from .declarations import CancelCheck
from .library import unchecked

_set_cancel_check = unchecked("rnnt_set_cancel_check")

# One for each of the main thread's calls, which nest when a language model or a handler calls the library.
_checks = [CancelCheck()]  # The first is NULL.


def _run_handlers(errors: list[BaseException]) -> Generator[int, None, None]:
    """Yields whether to cancel. A function would run handlers on entry; a generator resumes in its `try`."""
    try:
        while True:
            yield bool(errors)
    except GeneratorExit:
        raise
    except BaseException as error:
        errors.append(error)
    yield 1


def ask_model(callback: Callable[..., None], arguments: tuple[object, ...]) -> None:
    """Call it inside a `try`. Ctrl-C raises at once in here, so a slow model need not finish first."""
    callback(*arguments)


@contextlib.contextmanager
def _catching_ctrl_c(errors: list[BaseException]) -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler):
        yield
        return

    def catch(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            errors.append(error)
            while frame is not None and frame.f_code is not ask_model.__code__:
                frame = frame.f_back
            if frame is not None:
                raise

    signal.signal(signal.SIGINT, catch)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@contextlib.contextmanager
def interruptible(errors: list[BaseException] | None = None) -> Iterator[None]:
    """Cancels the library's calls once a handler raises, and raises that in place of their failure.

    Pass `errors` if the calls have other callbacks: they add what they catch, and stop once it is not empty.
    """
    has_callbacks = errors is not None
    errors = [] if errors is None else errors
    try:
        with contextlib.ExitStack() as stack:
            # Only the main thread runs handlers.
            if threading.current_thread() is threading.main_thread():
                if has_callbacks:
                    stack.enter_context(_catching_ctrl_c(errors))
                handlers = _run_handlers(errors)
                next(handlers)
                stack.callback(_end_check, len(_checks))
                _checks.append(CancelCheck(handlers.send))
                _set_cancel_check(_checks[-1], None)
            yield
    finally:
        if errors:
            first = errors[0]
            errors.clear()
            raise first from None


def _end_check(depth: int) -> None:
    _set_cancel_check(_checks[depth - 1], None)
    del _checks[depth:]
