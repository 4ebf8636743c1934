"""The base of the modules that own a joiner's output layer."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, get_args

import torch
from torch import Tensor

from .._inputs.options import Activation
from .._native.library import choice
from ._dense_joiner import Transcripts, dense_loss, hidden_layer
from ._dropout import next_seed
from ._errors import InputError
from ._joiner import activate
from ._modules import INHERIT
from ._output_layer import output_obstacle, warn_unfused
from ._torchscript import Scriptable, as_one_node, scripted_as

# What forward reads of every joiner.
DESCRIBED = ("blank", "reduction", "activation", "dropout", "options")
# The keywords of a constructor that are not kept in `options`.
OF_THE_MODULE = ("bias", "blank", "activation", "reduction", "dropout", "device", "dtype")

# The encoder, predictor, weight and bias of a fused loss; or else the logits alone.
Scores = tuple[Any, ...]


class JoinerModule(Scriptable):
    """Owns the output layer, and the options that go to the loss's function."""

    options: dict[str, Any]

    def __init__(
        self,
        output: torch.nn.Linear,
        blank: int,
        activation: str,
        reduction: str,
        dropout: float,
        seed: int | None,
    ) -> None:
        super().__init__()
        choice("activation", activation, get_args(Activation))
        self.output = output
        self.blank = blank
        self.reduction = reduction
        self.activation = activation
        self.dropout = dropout
        self._steps: Any = None
        self._count_steps(seed)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._steps = getattr(self, "_steps", None)  # Pickles of 1.1 have none.

    def _count_steps(self, seed: int | None) -> None:
        """Only a module with a seed has the counter, since DistributedDataParallel broadcasts each buffer."""
        if seed is not None and self._steps is None:
            del self._steps
            # No state dict would bring it back from the meta device.
            device = next((x.device for x in self.parameters() if not x.is_meta), "cpu")
            self.register_buffer(
                "_steps", torch.zeros((), dtype=torch.int64, device=device), persistent=False
            )

    def __prepare_scriptable__(self) -> Scriptable:
        if reason := output_obstacle(self.output):
            raise InputError(
                f"{type(self).__name__} cannot be scripted, because {reason}; "
                "make that a plain torch.nn.Linear, or use torch.export"
            )
        self._count_steps(self.options.get("seed"))
        self._scripted_activation = self.options.get("activation", self.activation)
        return super().__prepare_scriptable__()

    def _take_weights(self, weights: Sequence[Tensor]) -> None:
        weight, bias, *_ = *[x for x in weights if x.is_floating_point()], None
        steps = weights[-1] if weights[-1].dtype == torch.int64 else weight.new_zeros((), dtype=torch.int64)
        vars(self).update(output=SimpleNamespace(weight=weight, bias=bias), _steps=steps)

    def _scripted(
        self, encoder: Tensor, predictor: Tensor, labels: Tensor, input_lengths: Tensor, label_lengths: Tensor
    ) -> Tensor:
        bias, steps = self.output.bias, self._steps
        weights = [self.output.weight]
        if bias is not None:
            weights.append(bias)
        if steps is not None:
            weights.append(steps)
        arguments = [encoder, predictor, labels, input_lengths, label_lengths]
        loss: Tensor = torch.ops.librnnt_recorded.module(self._description, self.training, weights, arguments)
        return loss

    def _settings(self, encoder: Tensor, of_this_call: dict[str, Any]) -> dict[str, Any]:
        """The attributes, overridden by `options`, and those by the call."""
        given = {name: value for name, value in of_this_call.items() if value is not INHERIT}
        attributes = {name: getattr(self, name) for name in self._described if name != "options"}
        settings = {**attributes, **self.options, **given}
        if not self.training:
            settings["dropout"] = 0.0
        elif "seed" not in given and settings.get("seed") is not None and settings["dropout"]:
            self._count_steps(settings["seed"])
            settings["seed"] = as_one_node(encoder, next_seed, self._steps, settings["seed"])
        return settings

    def _scores(
        self, encoder: Tensor, predictor: Tensor, transcripts: Transcripts, settings: dict[str, Any]
    ) -> Scores:
        reason = None if isinstance(self.output, SimpleNamespace) else output_obstacle(self.output)
        if reason is None:
            return encoder, predictor, self.output.weight, self.output.bias
        warn_unfused(reason)
        of_hidden = settings["activation"], settings["dropout"], settings.get("seed"), settings.get("ranges")
        _, frames, counts = transcripts
        return (self.output(hidden_layer(encoder, predictor, frames, counts, *of_hidden)),)

    def _scripted_logits(self, encoder: Tensor, predictor: Tensor) -> Tensor:
        logits: Tensor = self.output(activate(self._scripted_activation, encoder + predictor))
        return logits

    @scripted_as(_scripted_logits)
    def logits(self, encoder: Tensor, predictor: Tensor) -> Tensor:
        """For decoding: the logits of any rows that broadcast together, without dropout."""
        activation = self.options.get("activation", self.activation)
        logits: Tensor = self.output(activate(activation, encoder + predictor))
        return logits


def joiner_loss(
    fused: Callable[..., Any],
    of_logits: Callable[..., Tensor],
    scores: Scores,
    transcripts: Transcripts,
    settings: dict[str, Any],
) -> Any:
    if len(scores) == 1:
        return dense_loss(of_logits, scores[0], transcripts, settings)
    return fused(*scores, *transcripts, **settings)
