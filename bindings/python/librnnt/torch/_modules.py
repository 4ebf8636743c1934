"""How a loss module keeps the options that it hands to its function."""

import enum
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .._inputs.options import takes_log_probs

_Constructor = TypeVar("_Constructor", bound=Callable[..., None])


class Inherit(enum.Enum):
    """The default of an option of forward(). None would not do, since it is a value of some options."""

    INHERIT = enum.auto()

    def __repr__(self) -> str:
        return "<the module's>"


INHERIT = Inherit.INHERIT


def keeps_options(*, besides: tuple[str, ...] = ()) -> Callable[[_Constructor], _Constructor]:
    """Makes a constructor set self.options to the keyword-only arguments that its caller gave.

    `besides` names those that it deals with itself. What was not given stays out, so that callers may
    pass the dict on beside options of their own.
    """

    def decorate(constructor: _Constructor) -> _Constructor:
        parameters = inspect.signature(constructor).parameters.values()
        names = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.name not in besides}

        @functools.wraps(constructor)
        def construct(self: Any, *arguments: Any, **keywords: Any) -> None:
            constructor(self, *arguments, **keywords)
            options = {name: value for name, value in keywords.items() if name in names}
            # Every function takes fused_log_softmax, whereas in ctc_loss, log_probs is the tensor.
            if (log_probs := options.pop("log_probs", None)) is not None:
                fused = options.get("fused_log_softmax", not log_probs)
                options["fused_log_softmax"] = not takes_log_probs(log_probs, "fused_log_softmax", fused)
            self.options = options

        return cast(_Constructor, construct)

    return decorate
