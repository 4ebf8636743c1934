"""SpeechBrain. Its losses are not in a model, but among the hparams of the Brain that trains it."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from .. import speechbrain as ours
from .._internals import has_backward_hooks
from .fusing import fusing, hidden_layer, may_defer, obstacle, spans_lattice
from .switching import Change, Switched, comes_from, has_own_methods, is_a, switch

KNOWN = "SpeechBrain: a Brain whose hparams hold transducer_loss or ctc_loss"

_REPLACEMENTS: dict[str, Any] = {"transducer_loss": ours.transducer_loss, "ctc_loss": ours.ctc_loss}


class Cost(functools.partial[Tensor]):
    """Our loss with the recipe's settings. It remembers the one that it replaced."""

    replaced: Any


def _obstacle(joint: Any) -> str | None:
    if joint.joint != "sum":
        return "it concatenates"
    # PyTorch runs these only for tensors, and any module may be the one that gets the deferred hidden layer.
    for module in vars(joint).get("_recipe_modules", joint).modules():
        if has_backward_hooks(module):
            return f"the recipe's {type(module).__name__} has a backward hook"
    return obstacle(joint, joint.nonlinearity, None)


class Joiner(Switched):
    """It ends with the activation. The recipe then applies a linear layer, which is deferred too."""

    def forward(self: Any, input_TN: Tensor, input_PN: Tensor) -> Any:
        if spans_lattice(input_TN, input_PN) and may_defer(self, _obstacle(self)):
            return hidden_layer(input_TN[:, :, 0], input_PN[:, 0], self.nonlinearity)
        return super().forward(input_TN, input_PN)


def is_brain(value: object) -> bool:
    return is_a(value, "speechbrain", "Brain")


def _replacement(cost: Any) -> Cost | None:
    if isinstance(cost, Cost):
        return cost
    bound = cost if isinstance(cost, functools.partial) else None
    function = bound.func if bound else cost
    if not (comes_from(function, "speechbrain") or comes_from(function, "librnnt")):
        return None
    if (loss := _REPLACEMENTS.get(getattr(function, "__name__", ""))) is None:
        return None
    # Its default differs between versions.
    choice = inspect.signature(function).parameters.get("use_torchaudio")
    defaults = {"use_torchaudio": choice.default} if choice else {}
    replacement = Cost(loss, *(bound.args if bound else ()), **defaults | (bound.keywords if bound else {}))
    replacement.replaced = cost
    return replacement


def _hparams(brain: Any) -> dict[str, Any]:
    return vars(brain.hparams) if hasattr(brain, "hparams") else {}


def _fusing(joint: Any, modules: Any) -> Change:
    def apply() -> None:
        switch(joint, Joiner)
        vars(joint)["_recipe_modules"] = modules  # Not as a child, which would repeat its parameters.

    return fusing(joint, Joiner, _obstacle(joint))._replace(apply=apply)


def changes(brain: Any, fuse: bool) -> Iterator[Change]:
    if not is_brain(brain):
        return
    hparams, has_transducer = _hparams(brain), False
    for name, value in hparams.items():
        if cost := _replacement(value):
            has_transducer |= cost.func is ours.transducer_loss
            replace = functools.partial(hparams.__setitem__, name, cost)
            yield Change(f"hparams.{name} is librnnt's {cost.func.__name__}", replace)
    for module in brain.modules.modules() if fuse and has_transducer else ():
        if not has_own_methods(module, "speechbrain", "Transducer_joint", "forward"):
            continue
        if brain.distributed_launch and brain.find_unused_parameters:
            # Each module has its own DistributedDataParallel, which would take the output layer for unused.
            yield Change("Transducer_joint is not fused, because find_unused_parameters is set")
        else:
            yield _fusing(module, brain.modules)


def undo(part: Any) -> None:
    vars(part).pop("_recipe_modules", None)
    hparams = _hparams(part) if is_brain(part) else {}
    hparams.update({name: cost.replaced for name, cost in hparams.items() if isinstance(cost, Cost)})
