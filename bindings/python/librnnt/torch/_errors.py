"""Bad input. PyTorch's and torchaudio's losses raise RuntimeError for it, so their callers catch that."""

from collections.abc import Mapping


class InputError(ValueError, RuntimeError):
    """An argument has a wrong shape or value."""


class InputTypeError(TypeError, RuntimeError):
    """An argument has a wrong type."""


def in_callers_terms(error: Exception, names: Mapping[str, str] | None = None) -> Exception:
    """A ValueError or TypeError of the library as one of ours; `names` are the caller's for the inputs."""
    if isinstance(error, InputError) and "fused_log_softmax" in str(error):
        return error  # It is in the caller's terms already.
    text = str(error).removeprefix("checked_")  # Callers know checked_ctc_loss as ctc_loss.
    aliases = [f"{port} is the argument {alias}" for port, alias in (names or {}).items() if port in text]
    kind = InputTypeError if isinstance(error, TypeError) else InputError
    return kind(f"{text} ({'; '.join(aliases)})" if aliases else text)
