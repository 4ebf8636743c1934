"""What a switched joiner returns in place of its logits: the ingredients, for the loss to fuse.

A toolkit's own code runs between its joiner and its loss. It slices the logits, or casts them, and those
steps stay deferred. Any other use computes them after all, so that unforeseen code is slower but still right.
"""

import dataclasses
import functools
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._dropout import dropped
from .._internals import is_in_autograd_function, is_plain_tensor, tree_leaves, tree_map_only
from .._joiner import activate, autocast_operand
from .._output_layer import warn_unfused

_ALL = slice(None)
_REMEDY = "call librnnt.torch.accelerate(model, fuse=False)"
_HOOKS = "register_hook", "retain_grad"


def _linear(weight: Tensor, bias: Tensor | None, hidden: Tensor) -> Tensor:
    return functional.linear(hidden.to(weight.dtype), weight, bias)


@dataclasses.dataclass(eq=False, repr=False)
class Deferred:
    """linear(dropout(activation(encoder[:, :, None] + predictor[:, None])), weight, bias)[..., classes].

    Until it has a weight, it stands for the hidden layer.
    """

    encoder: Tensor
    predictor: Tensor
    activation: str
    dropout: float = 0.0
    seed: Tensor | None = None  # of dropout, so that the loss and the tensor drop the same units
    weight: Tensor | None = None
    bias: Tensor | None = None
    classes: slice | None = None
    is_normalised: bool = False  # by a log_softmax, which changes no loss of logits
    is_widened: bool = False  # by float(), which the loss does not need
    is_bypassed: bool = False  # by a fused loss, whose gradient does not pass through it
    base: "Deferred | None" = None  # what this is computed from
    from_base: Callable[[Tensor], Tensor] = Tensor.contiguous

    @property
    def is_pending(self) -> bool:
        """Whether the ingredients still say what it is. Once the tensor exists, anyone may write to it."""
        return "tensor" not in vars(self) and (self.base is None or self.base.is_pending)

    def _derived(self, operation: Callable[[Tensor], Tensor], **changes: Any) -> Any:
        if not torch.is_grad_enabled():  # Computed later, the result would have a gradient.
            return operation(self._computed_for("code without gradients"))
        return dataclasses.replace(self, base=self, from_base=operation, is_bypassed=False, **changes)

    def through(self, weight: Tensor, bias: Tensor | None = None) -> Any:
        # Autocast is decided here, since toolkits turn it off around their losses.
        operand = autocast_operand(weight)
        assert operand is not None
        # Copies, since an optimiser's step may come before the logits are read.
        weight = weight.clone() if operand is weight else operand
        bias = None if bias is None else bias.to(weight.dtype, copy=True)
        return self._derived(
            functools.partial(_linear, weight, bias),
            encoder=self.encoder.to(weight.dtype),
            predictor=self.predictor.to(weight.dtype),
            weight=weight,
            bias=bias,
        )

    def normalised(self) -> Any:
        return self._derived(functools.partial(torch.log_softmax, dim=-1), is_normalised=True)

    def ingredients(self) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """The arrays of a fused loss, which is then taken to have run."""
        assert self.weight is not None
        link: Deferred | None = self
        while link is not None:
            link.is_bypassed, link = True, link.base
        classes = self.classes or _ALL
        return (
            self.encoder,
            self.predictor,
            self.weight[classes],
            None if self.bias is None else self.bias[classes],
        )

    def of_utterances(self, chosen: Tensor | slice) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            if self.base is not None:
                return self.from_base(self.base.of_utterances(chosen))
            hidden = activate(self.activation, self.encoder[chosen, :, None] + self.predictor[chosen, None])
            return dropped(hidden, self.dropout, self.seed)

    @functools.cached_property
    # The loss may yet be taken of it, even if its first reader wants no gradients.
    @torch.inference_mode(False)
    @torch.enable_grad()
    def tensor(self) -> Tensor:
        if self.base is None:
            return self.of_utterances(_ALL)
        with torch.autocast(self.device.type, enabled=False):
            return self.from_base(self.base.tensor)

    def _require_gradient(self, use: str) -> None:
        if self.is_bypassed:
            raise RuntimeError(
                f"{use} needs the gradient of the joiner's output, but librnnt has fused the joiner with the "
                f"loss, which never computes that; {_REMEDY}"
            )

    def _computed_for(self, use: str) -> Tensor:
        if not torch.is_grad_enabled() and is_in_autograd_function():
            raise RuntimeError(
                "an autograd.Function or a reentrant checkpoint got librnnt's stand-in for the logits, "
                f"and passes gradients only to tensors; {_REMEDY}"
            )
        warn_unfused(f"they are used by {use}")
        return self.tensor

    # What toolkits ask of their logits, and do to them.

    ndim = 4

    @property
    def shape(self) -> torch.Size:
        batch, frames, width = self.encoder.shape
        classes = range(width if self.weight is None else len(self.weight))[self.classes or _ALL]
        return torch.Size((batch, frames, self.predictor.shape[1], len(classes)))

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32 if self.is_widened else self.encoder.dtype

    @property
    def device(self) -> torch.device:
        return self.encoder.device

    def __repr__(self) -> str:
        return f"<deferred logits of shape {tuple(self.shape)}>"

    def __len__(self) -> int:
        return self.shape[0]

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def contiguous(self) -> "Deferred":
        return self

    def squeeze(self, dim: int | None = None) -> Any:
        if dim is not None and self.shape[dim] != 1:
            return self
        return self._computed_for("squeeze").squeeze(*([] if dim is None else [dim]))

    def narrow(self, dim: int, start: int, length: int) -> Any:
        if dim == 1 and 0 <= start <= start + length <= self.shape[1]:
            return self[:, start : start + length]
        return self._computed_for("narrow").narrow(dim, start, length)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) and len(index) == 2 and isinstance(index[1], slice):
            # Dropout's mask goes by the frame's number.
            keeps_mask = not self.dropout or (not index[1].start and index[1].step is None)
            if isinstance(index[0], slice) and index[0] == _ALL and keeps_mask:
                return self._derived(itemgetter(index), encoder=self.encoder[index])
            if index[0] is Ellipsis and self.weight is not None and self.classes is None:
                return self._derived(itemgetter(index), classes=index[1])
        return self._computed_for("an index")[index]

    def float(self) -> Any:
        if self.weight is None:
            return self._computed_for("float").float()
        return self._derived(Tensor.float, is_widened=True)

    # Everything else.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Tensor, name):
            raise AttributeError(name)
        if name in _HOOKS:
            self._require_gradient(name)
        return getattr(self._computed_for(name), name)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        if function is functional.linear and not keywords:
            hidden, *layer = arguments
            is_hidden_layer = isinstance(hidden, Deferred) and hidden.weight is None and hidden.is_pending
            if is_hidden_layer and is_plain_tensor(layer[0]):
                return hidden.through(*layer)
        name = getattr(function, "__name__", "a function")
        if function in (torch.autograd.grad, torch.autograd.backward):
            inputs = arguments[1] if function is torch.autograd.grad else keywords["inputs"]
            for logits in [x for x in tree_leaves(inputs) if isinstance(x, Deferred)]:
                logits._require_gradient(f"torch.autograd.{name}")
        arguments, keywords = tree_map_only(Deferred, lambda x: x._computed_for(name), (arguments, keywords))
        return function(*arguments, **(keywords or {}))


def _forward_to_tensor(operator: str) -> None:
    def apply(self: Deferred, *others: Any) -> Any:
        others = tree_map_only(Deferred, lambda x: x._computed_for(operator), others)
        return getattr(self._computed_for(operator), operator)(*others)

    setattr(Deferred, operator, apply)


# Python looks for operators in the class, without __getattr__.
for _name in ("add", "sub", "mul", "truediv", "pow"):
    for _form in ("", "r", "i"):
        _forward_to_tensor(f"__{_form}{_name}__")
for _name in ("matmul", "rmatmul", "neg", "abs", "lt", "le", "gt", "ge", "eq", "ne", "setitem"):
    _forward_to_tensor(f"__{_name}__")
