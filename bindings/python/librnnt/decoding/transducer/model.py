"""Settles what a transducer's weights leave open, checks them against the vocabulary, and packs them."""

import dataclasses
import re
import zlib
from collections.abc import Sequence
from ctypes import byref
from typing import Any, get_args

import numpy as np

from ..._inputs.arrays import integers
from ..._inputs.lattices import read_durations, set_lattice
from ..._inputs.options import Activation
from ..._native.declarations import (
    RNNT_MAX_DURATIONS,
    RNNT_RESCUE_DEFAULT,
    RNNT_RESCUE_OFF,
    RNNT_RESCUE_ON,
    Options,
    TransducerDesign,
    TransducerInfo,
)
from ..._native.handles import Handle, to_bytes
from ..._native.interrupts import interruptible
from ..._native.library import DTYPES, choice, constant, function, int32
from ...text.file_version import changed
from ...text.vocabulary import Vocabulary
from .checkpoints import Checkpoint, Source, files_of, open_checkpoint
from .layouts import EXPORTED_LSTM, TRANSFORMERS, Head, read_head
from .predictor import BoundPredictor, Predictor

_create_weights = function("rnnt_weights_create")
_set_tensor = function("rnnt_weights_set")
_create_model = function("rnnt_transducer_model_create")
_get_info = function("rnnt_transducer_model_get_info")

_MOST_SYMBOLS = 1024
_RESCUES = {None: RNNT_RESCUE_DEFAULT, True: RNNT_RESCUE_ON, False: RNNT_RESCUE_OFF}


@dataclasses.dataclass(frozen=True)
class Choices:
    """The options of TransducerDecoder that shape its model. None leaves one to the model or its toolkit."""

    durations: Sequence[int] | None
    big_blank_durations: Sequence[int] | None
    activation: str | None
    lattice: str | None
    max_symbols: int | None
    starts_from_zeros: bool | None
    projected: bool | None
    weight_bits: int
    predictor: Predictor | None
    num_threads: int
    # The pickles of 1.1 lack the rest.
    rescue: bool | None = None
    blank_penalty: float = 0.0
    suppress: Sequence[int] = ()
    unstated_activation: str | None = "tanh"
    """For tensors of no known toolkit."""


class TransducerModel:
    """The packed weights. It keeps no reference to the caller's tensors, and never changes."""

    def __init__(self, source: Source, vocabulary: Vocabulary, choices: Choices) -> None:
        path = files_of(source)
        self._recipe = path, vocabulary, choices
        self.predictor = None if choices.predictor is None else BoundPredictor(choices.predictor)
        checkpoint = open_checkpoint(source)
        head = read_head(
            checkpoint, with_predictor=self.predictor is None, with_encoder_projection=not choices.projected
        )
        for name in {"output.weight", "embedding"} & head.tensors.keys():
            if head.tensors[name].ndim != 2:
                shape = head.tensors[name].shape
                raise ValueError(
                    f'the tensor "{head.names[name]}" has the shape {shape}; it must be a matrix'
                )
        stated = _stated(checkpoint, head)
        _check_frames(choices, head, stated)
        self._checksum = 0 if path is None else _checksum(head, stated)

        self.durations, self.big_blank_durations = _durations(choices, stated, head, len(vocabulary))
        self.vocabulary = _fit_vocabulary(vocabulary, head, self.durations, self.big_blank_durations)
        _check_blank(self.vocabulary, head, stated)
        self.max_symbols = _first(choices.max_symbols, stated.get("max_symbols"), head.layout.max_symbols)
        if not 1 <= int32("max_symbols", self.max_symbols) <= _MOST_SYMBOLS:
            raise ValueError(f"max_symbols is {self.max_symbols}; it must be in [1, {_MOST_SYMBOLS}]")

        activation = (
            choices.activation
            or stated.get("activation")
            or head.layout.activation
            or choices.unstated_activation
        )
        if activation is None:
            raise ValueError(
                "tensors with the names of rnnt_transducer.h do not show the joiner's activation; pass "
                'activation="relu", as for Parakeet, or "tanh", as for icefall'
            )
        if choices.rescue not in _RESCUES:
            raise ValueError(f"rescue is {choices.rescue!r}; it must be True, False or None")
        suppress = integers("suppress", choices.suppress)
        lacks_blank = len(head.tensors.get("embedding", self.vocabulary)) <= self.vocabulary.blank
        from_zeros = head.layout.starts_from_zeros or (checkpoint.is_exported and lacks_blank)
        design = TransducerDesign(
            activation=constant("activation", choice("activation", activation, get_args(Activation))),
            starts_from_zeros=bool(_first(choices.starts_from_zeros, from_zeros)),
            weight_bits=int32("weight_bits", choices.weight_bits),
            rescue=_RESCUES[choices.rescue],
            suppress_count=suppress.size,
            suppress=suppress.ctypes.data,
            blank_penalty=choices.blank_penalty,
        )
        self.handle = _pack(head, self.predictor, design, self._describe_lattice(choices, head))
        self.info = TransducerInfo()
        _get_info(self.handle, byref(self.info))
        self.joiner_width = head.tensors["output.weight"].shape[1]
        if self.predictor is not None:
            self.predictor.width = self.info.predictor_width

    def __reduce__(self) -> tuple[Any, ...]:
        if self._recipe[0] is None:
            raise TypeError(
                "a TransducerDecoder can be pickled only if its weights came from a file or folder"
            )
        return TransducerModel, self._recipe, {"checksum": self._checksum}

    def __setstate__(self, described: dict[str, int]) -> None:
        if self._recipe[0] is not None and described["checksum"] != self._checksum:
            raise changed(self._recipe[0])

    def __deepcopy__(self, memo: object) -> "TransducerModel":
        return self

    def _describe_lattice(self, choices: Choices, head: Head) -> Options:
        jumps = self.durations or self.big_blank_durations
        is_one_a_frame = head.layout.max_symbols == self.max_symbols == 1 and not jumps
        name = _first(choices.lattice, "modified" if is_one_a_frame else "regular")
        choice("lattice", name, ("regular", "modified"))
        options = Options(blank=self.vocabulary.blank, num_threads=int32("num_threads", choices.num_threads))
        set_lattice(options, name, self.durations, self.big_blank_durations)
        return options


def _first(*values: Any) -> Any:
    return next(value for value in values if value is not None)


def _stated(checkpoint: Checkpoint, head: Head) -> dict[str, Any]:
    """What the module, folder or checkpoint says of the model. Of an option's places, the first counts."""
    stated: dict[str, Any] = {}
    for option, paths in head.layout.settings.items():
        for path in paths.split():
            for value in (
                checkpoint.setting(head.prefix + path),
                checkpoint.setting(f"hyper_parameters.{path}"),
            ):
                if value is not None:
                    stated.setdefault(option, value)
    if isinstance(stated.get("activation"), str):
        stated["activation"] = stated["activation"].lower()
    return stated


def _check_frames(choices: Choices, head: Head, stated: dict[str, Any]) -> None:
    """Refuses the models whose frames would be taken wrongly without any shape to show it."""
    if stated.get("is_hat"):
        raise ValueError("the model was trained with use_hat, and HAT's joiner is not supported")
    if head.before_projection and not choices.projected:
        raise ValueError(
            f'the model has "{head.before_projection}" between its encoder and its projection, which the '
            "decoder does not run. Give it frames that have been through both, such as transformers' "
            "pooler_output, with projected=True"
        )
    shape: tuple[int, ...] = getattr(head.tensors.get("encoder_projection.weight"), "shape", ())
    is_of_toolkit = head.layout.activation is not None
    if choices.projected is None and is_of_toolkit and len(shape) == 2 and shape[0] == shape[1]:
        raise ValueError(
            f"the encoder's frames have {shape[0]} numbers both before and after their projection, so say "
            "which you have: projected=False for the encoder's own output, or projected=True for "
            "transformers' pooler_output and the output of icefall's ONNX encoders"
        )


def _checksum(head: Head, stated: dict[str, Any]) -> int:
    checksum = zlib.crc32(repr(stated).encode())
    for name in sorted(head.tensors):
        checksum = zlib.crc32(head.tensors[name].data, checksum)
    return checksum


def _durations(
    choices: Choices, stated: dict[str, Any], head: Head, tokens: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """TDT's durations, and the big blanks' durations."""
    given = {"durations": choices.durations, "big_blank_durations": choices.big_blank_durations}
    if all(values is None for values in given.values()):
        given = {name: stated.get(name) for name in given}
        # transformers takes a duration's index as its value. NeMo's extra rows could mean anything.
        extra = len(head.tensors["output.weight"]) - tokens
        is_bare = head.layout is TRANSFORMERS and not stated and 2 <= extra <= RNNT_MAX_DURATIONS
        # An export states none. Five are those of NeMo's released TDT models, as its runtimes assume.
        is_parakeet = head.layout is EXPORTED_LSTM and extra == 5
        if (is_bare or is_parakeet) and len(head.tensors.get("embedding", ())) == tokens:
            given["durations"] = range(extra)
    return read_durations(**given)


def _fit_vocabulary(
    vocabulary: Vocabulary, head: Head, durations: Sequence[int], big_blanks: Sequence[int]
) -> Vocabulary:
    """The vocabulary, with a token for each row of the output layer, less the durations."""
    rows, size = len(head.tensors["output.weight"]), len(vocabulary)
    tokens = rows - len(durations)
    if tokens == size:
        return vocabulary
    if tokens == size + len(big_blanks) and vocabulary.blank == size - 1:
        return vocabulary._with_big_blanks(len(big_blanks))

    facts = (
        f'the vocabulary has {size} tokens, but the tensor "{head.names["output.weight"]}" has {rows} rows'
    )
    if durations or big_blanks:
        facts += f", {len(durations or big_blanks)} of them for {'durations' if durations else 'big blanks'}"
    embedded = len(head.tensors["embedding"]) if "embedding" in head.tensors else None
    if embedded is not None:
        facts += f', and "{head.names["embedding"]}" has {embedded}'
    advice = "Is it this model's?"
    if size + 1 in (tokens, embedded) and vocabulary.blank != size - 1:
        advice = f"If it lacks the blank, and the model has that last, give it blank={size}"
    elif 0 < rows - size <= RNNT_MAX_DURATIONS and embedded in (None, size, size - 1):
        advice = (
            f"Pass the model's durations, such as durations={tuple(range(rows - size))} for TDT, or its "
            "big_blank_durations"
        )
    raise ValueError(f"{facts}. {advice}")


def _check_blank(vocabulary: Vocabulary, head: Head, stated: dict[str, Any]) -> None:
    named = vocabulary.tokens.index("<blank>") if "<blank>" in vocabulary.tokens else vocabulary.blank
    usual = {"first": 0, "last": len(vocabulary) - 1, "any": named}[head.layout.blank]
    blank = stated.get("blank", usual)
    if vocabulary.blank != blank:
        raise ValueError(
            f"the vocabulary's blank is {vocabulary.blank}, but that of this {head.layout.toolkit} model is "
            f"{blank}; give the vocabulary blank={blank}"
        )


def _pack(head: Head, predictor: BoundPredictor | None, design: TransducerDesign, options: Options) -> Handle:
    weights, model = Handle("rnnt_weights_destroy"), Handle("rnnt_transducer_model_destroy")
    _create_weights(byref(weights))
    try:
        for name, tensor in head.tensors.items():
            extents = np.array(tensor.shape, np.int64)
            _set_tensor(
                weights, to_bytes(name), tensor.ctypes, DTYPES["float32"], extents.ctypes, tensor.ndim
            )
        with interruptible():
            callbacks = predictor and byref(predictor.callbacks)
            _create_model(weights, callbacks, None, byref(design), byref(options), byref(model))
    except ValueError as error:
        message = re.sub(r'"([^"]+)"', lambda found: f'"{head.names.get(found[1], found[1])}"', str(error))
        if "the rest of the model" in message:
            # Of two tensors that disagree, the library cannot know which is wrong.
            shapes = (f"{head.names[name]} {x.shape}" for name, x in head.tensors.items() if x.ndim > 1)
            message += f". Its matrices are {', '.join(shapes)}"
        raise ValueError(message) from None
    return model
