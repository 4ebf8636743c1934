"""What toolkits call the tensors of a transducer's predictor and joiner, and what they take for granted."""

import collections
import dataclasses
import re
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np

from ..._inputs.arrays import Array
from .checkpoints import Checkpoint


@dataclasses.dataclass(frozen=True)
class Layout:
    """Names of modules, whose tensors are "<module>.weight" and so on."""

    toolkit: str
    embedding: str
    predictor_projection: str
    encoder_projection: str
    outputs: tuple[str, ...]
    """A model has one of these."""
    lstm: str | None = None
    convolution: str | None = None

    activation: str | None = "relu"
    starts_from_zeros: bool = False
    blank: Literal["first", "last", "any"] = "any"
    max_symbols: int = 10
    settings: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Where a module, a folder or a checkpoint states an option: dotted paths, between spaces."""


TRANSFORMERS = Layout(
    "transformers",
    embedding="decoder.embedding",
    lstm="decoder.lstm",
    predictor_projection="decoder.decoder_projector",
    encoder_projection="encoder_projector",
    outputs=("joint.head",),
    settings={
        "activation": "config.hidden_act",
        "blank": "config.blank_token_id",
        "durations": "config.durations",
        "max_symbols": "config.max_symbols_per_step",
    },
)
NEMO = Layout(
    "NeMo",
    embedding="decoder.prediction.embed",
    lstm="decoder.prediction.dec_rnn.lstm",
    predictor_projection="joint.pred",
    encoder_projection="joint.enc",
    outputs=("joint.joint_net.2", "joint.joint_net.1"),  # With dropout, and without.
    starts_from_zeros=True,
    blank="last",
    settings={
        "activation": "joint.activation cfg.joint.jointnet.activation",
        "durations": "decoding.durations cfg.decoding.durations cfg.model_defaults.tdt_durations "
        "cfg.loss.tdt_kwargs.durations",
        "big_blank_durations": "decoding.big_blank_durations cfg.decoding.big_blank_durations",
        "max_symbols": " ".join(
            f"{decoding}.greedy.{name}"
            for decoding in ("decoding.cfg", "cfg.decoding")
            for name in ("max_symbols", "max_symbols_per_step")
        ),
    },
)
GIGAAM = dataclasses.replace(
    NEMO,
    toolkit="GigaAM",
    embedding="decoder.embed",
    lstm="decoder.lstm",
    outputs=("joint.joint_net.1",),
    settings={"max_symbols": "decoding.max_symbols"},
)
ICEFALL = Layout(
    "icefall",
    embedding="decoder.embedding",
    convolution="decoder.conv",
    predictor_projection="joiner.decoder_proj",
    encoder_projection="joiner.encoder_proj",
    outputs=("joiner.output_linear",),
    activation="tanh",
    blank="first",
    max_symbols=1,
    settings={"is_hat": "use_hat use_hat_loss"},
)
# The names of rnnt_transducer.h.
OWN = Layout(
    "librnnt", "embedding", "predictor_projection", "encoder_projection", ("output",), activation=None
)
EXPORTED_LSTM = dataclasses.replace(OWN, toolkit="ONNX", settings={"activation": "activation"})
EXPORTED_STATELESS = dataclasses.replace(EXPORTED_LSTM, blank="first", max_symbols=1)
_TOOLKITS = TRANSFORMERS, NEMO, GIGAAM, ICEFALL

_LSTM_TENSORS = {
    "input_weight": "weight_ih",
    "input_bias": "bias_ih",
    "hidden_weight": "weight_hh",
    "hidden_bias": "bias_hh",
}
_OWN_PREDICTOR = "embedding", "lstm.", "convolution."


_USE_A_CALLBACK = "; run it as predictor= (see librnnt.Predictor)"
# Unexpected tensors that show an unsupported kind of model, with advice for each.
_VARIANTS = {
    r"adapter|lora_|base_layer|modules_to_save": "the model has adapters; merge them into its weights first",
    r"blank_pred": "the joiner is HAT's, which is not supported",
    r"weight_hr_l": "the LSTM has a projection" + _USE_A_CALLBACK,
    r"dec_rnn\.(?!lstm\.)|norm": "the predictor is normalised" + _USE_A_CALLBACK,
    r"prediction\.embeds\.": "the predictor is NeMo's stateless one" + _USE_A_CALLBACK,
}


@dataclasses.dataclass
class Head:
    """A model less its encoder. The keys are the names of rnnt_transducer.h."""

    layout: Layout
    prefix: str
    names: dict[str, str]
    """The user's name for each."""
    tensors: dict[str, Array]
    before_projection: str | None = None
    """A layer of the model that takes the encoder's output first."""


def read_head(checkpoint: Checkpoint, *, with_predictor: bool, with_encoder_projection: bool) -> Head:
    """Refuses a model with a tensor too few or too many, since either would give wrong texts in silence."""
    if "output.weight" in checkpoint.names:
        left_out: tuple[str, ...] = () if with_predictor else _OWN_PREDICTOR
        left_out += () if with_encoder_projection else ("encoder_projection.",)
        names = {name: name for name in checkpoint.names if not name.startswith(left_out)}
        layout = OWN
        if checkpoint.is_exported:
            is_stateless = "embedding" in checkpoint.names and "lstm.0.input_weight" not in checkpoint.names
            layout = EXPORTED_STATELESS if is_stateless else EXPORTED_LSTM
            if with_predictor and "embedding" not in names:
                raise ValueError("the ONNX files hold only a joiner; pass a list with the decoder's file too")
        return Head(layout, "", names, {name: checkpoint.read(name) for name in names})

    layout, prefix = _recognise(checkpoint.names)
    present = {name.removeprefix(prefix) for name in checkpoint.names if name.startswith(prefix)}
    wanted = _wanted(layout, present, with_predictor, with_encoder_projection)
    scales = _scales(wanted, present) if layout is ICEFALL else {}
    spare = present - {*wanted.values(), *scales.values()}
    _refuse_spare(layout, prefix, spare, with_predictor, with_encoder_projection)
    for name in *wanted.values(), *scales.values():
        if name not in present:
            raise ValueError(
                f'the tensor "{prefix}{name}" is missing; the others have {layout.toolkit}\'s names'
            )

    names = {ours: prefix + theirs for ours, theirs in wanted.items()}
    tensors = {ours: checkpoint.read(theirs) for ours, theirs in names.items()}
    for ours, theirs in scales.items():
        scale = checkpoint.read(prefix + theirs)
        if scale.size != 1:
            raise ValueError(
                f'the tensor "{prefix}{theirs}" has the shape {scale.shape}; it must be one number'
            )
        tensors[ours] = tensors[ours] * np.exp(scale.reshape(()))
    # The recipes before zipformer end their predictor in ReLU even if it has no convolution. They have
    # scales, or keep the subsampling inside the encoder.
    is_older = "embedding" in scales or any(name.startswith("encoder.encoder_embed.") for name in present)
    if layout is ICEFALL and is_older and with_predictor and "convolution.weight" not in tensors:
        tensors["embedding"] = np.maximum(tensors["embedding"], 0)
    prompts = sorted(
        {"prompt_projector", "prompt_kernel"}.intersection(name.split(".")[0] for name in present)
    )
    return Head(layout, prefix, names, tensors, prompts[0] if prompts else None)


def _recognise(names: Collection[str]) -> tuple[Layout, str]:
    """The layout and prefix that explain the most names, so that one absent tensor can then be named."""
    votes: collections.Counter[tuple[int, str]] = collections.Counter()
    for number, layout in enumerate(_TOOLKITS):
        modules = layout.embedding, layout.predictor_projection, layout.encoder_projection, *layout.outputs
        signs = [f"{module}.weight" for module in (*modules, layout.convolution) if module]
        signs += [f"{layout.lstm}.weight_ih_l0"] if layout.lstm else []
        signs += [f"{output}.bias" for output in layout.outputs]
        votes.update(
            (number, name.removesuffix(sign)) for sign in signs for name in names if name.endswith(sign)
        )
    if not votes:
        outputs = ", ".join(
            f'"{layout.outputs[0]}.weight" ({layout.toolkit})' for layout in (*_TOOLKITS, OWN)
        )
        raise ValueError(
            f"weights holds no transducer that is known by its names. One has a tensor such as {outputs}"
        )
    (number, prefix), most = votes.most_common(1)[0]
    rivals = [other for (kind, other), count in votes.items() if kind == number and count == most]
    if len(rivals) > 1:
        raise ValueError(
            f"weights holds several models, under the prefixes {rivals[:4]}; pass the tensors of one"
        )
    return _TOOLKITS[number], prefix


def _wanted(
    layout: Layout, present: set[str], with_predictor: bool, with_encoder_projection: bool
) -> dict[str, str]:
    def has(module: str | None) -> bool:
        return f"{module}.weight" in present or f"{module}.bias" in present

    linears = {"output": next(filter(has, layout.outputs), layout.outputs[0])}
    if with_predictor or has(layout.predictor_projection):
        linears["predictor_projection"] = layout.predictor_projection
    if with_encoder_projection and has(layout.encoder_projection):
        linears["encoder_projection"] = layout.encoder_projection
    wanted = {
        f"{ours}.{part}": f"{theirs}.{part}"
        for ours, theirs in linears.items()
        for part in ("weight", "bias")
    }
    if not with_predictor:
        return wanted
    wanted["embedding"] = f"{layout.embedding}.weight"
    if has(layout.convolution):
        wanted["convolution.weight"] = f"{layout.convolution}.weight"
    if layout.lstm:
        pattern = re.compile(rf"{re.escape(layout.lstm)}\.\w+_l(\d{{1,3}})")
        last = max((int(found[1]) for found in map(pattern.fullmatch, present) if found), default=0)
        for k in range(last + 1):
            wanted |= {
                f"lstm.{k}.{ours}": f"{layout.lstm}.{theirs}_l{k}" for ours, theirs in _LSTM_TENSORS.items()
            }
    return wanted


def _scales(wanted: Mapping[str, str], present: set[str]) -> dict[str, str]:
    """icefall's older recipes keep the logarithm of a factor beside every tensor."""
    scales = {
        ours: theirs.removesuffix("weight") + "scale" if ours == "embedding" else f"{theirs}_scale"
        for ours, theirs in wanted.items()
    }
    return scales if present.intersection(scales.values()) else {}


def _refuse_spare(
    layout: Layout, prefix: str, spare: set[str], with_predictor: bool, with_encoder_projection: bool
) -> None:
    joiner = layout.outputs[0].split(".")[0]
    ours = [joiner, layout.encoder_projection, "decoder" if with_predictor else layout.predictor_projection]
    for name in sorted(spare):
        if name.startswith(f"{layout.encoder_projection}.") and not with_encoder_projection:
            continue
        if name.startswith(tuple(f"{module}." for module in ours)):
            reasons = (reason for sign, reason in _VARIANTS.items() if re.search(sign, name))
            reason = next(reasons, f"it has no place in {layout.toolkit}'s usual transducer")
            raise ValueError(f'the tensor "{prefix}{name}" cannot be used: {reason}')
