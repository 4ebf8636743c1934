"""Options are named, typed and documented, reach the library, and have one spelling for log-probabilities."""

import inspect
import re
from functools import partial

import jax
import numpy as np
import pytest
import torch
from conftest import random_batch
from numpy.testing import assert_array_equal

import librnnt
import librnnt.jax
import librnnt.torch as ours
from librnnt._native import op as _op
from librnnt._native.table import OPERATORS

LOGITS, LABELS, FRAMES, COUNTS = random_batch(0, frames=9, labels=2, classes=8)
FRAMES[:] = 9
TRANSCRIPTS = LABELS.clip(1, 2), FRAMES, COUNTS
CTC = np.ascontiguousarray(LOGITS[:, :, 0])
PACKED = np.concatenate(
    [rows[:, : count + 1].reshape(-1, 8) for rows, count in zip(LOGITS, COUNTS, strict=True)]
)
ARCS = np.ascontiguousarray(LOGITS[..., :2])
JOINER = CTC, LOGITS[:, 0], LOGITS[0, :8, 0], LOGITS[0, 0, 0]
STARTS = np.zeros((3, 9), np.int32)
RANGES = torch.arange(3).expand(3, 9, 3)


def public_callables():
    for package in (librnnt, ours, librnnt.jax):
        for name in package.__all__:
            value = getattr(package, name)
            if inspect.isfunction(value):
                yield pytest.param(value, id=f"{package.__name__}.{name}")
            elif name.endswith("Loss") and package is ours:
                yield pytest.param(value, id=f"{package.__name__}.{name}")
                yield pytest.param(value.forward, id=f"{package.__name__}.{name}.forward")
    yield pytest.param(librnnt.CtcStream, id="librnnt.CtcStream")


@pytest.mark.parametrize("function", list(public_callables()))
def test_options_are_named_typed_and_documented(function):
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert name == "self" or parameter.annotation is not parameter.empty
        if parameter.kind is parameter.KEYWORD_ONLY:
            assert re.search(rf"^ +{name}: \S", function.__doc__, re.M)
    with pytest.raises(TypeError, match="unexpected keyword argument 'fastemit'"):
        function(fastemit=0.1)


# A value other than the default for each attribute of the table.
VALUES = {
    "blank": 5,
    "log_probs": True,
    "zero_infinity": True,
    "clamp": 0.5,
    "kernels": "baseline",
    "occupancy_floor": 0.25,
    "fastemit_lambda": 0.125,
    "delay_penalty": 0.75,
    "lattice": "modified",
    "max_frames": 9,
    "activation": "relu",
    "dropout": 0.375,
    "band_width": 3,
    "durations": [0, 1],
    "big_blank_durations": [2],
    "sigma": 0.0625,
    "every_row": True,
    "allow_tf32": True,
}


def tensors(*arrays):
    return [torch.tensor(array) for array in arrays]


def through_module(module, *arrays):
    return lambda **options: module(**options)(*tensors(*arrays))


def torch_ctc_loss(log_probs, **options):
    return ours.ctc_loss(
        *tensors(CTC.swapaxes(0, 1), *TRANSCRIPTS), fused_log_softmax=not log_probs, **options
    )


DURATION_JOINERS = "joint_tdt_loss", "joint_multiblank_rnnt_loss"


def packed_calls(package, arrays):
    names = "rnnt_loss", "tdt_loss", "multiblank_rnnt_loss"
    return [(f"packed_{name}", partial(getattr(package, name), *arrays)) for name in names]


def array_calls(package):
    joint = partial(package.joint_rnnt_loss, *JOINER, *TRANSCRIPTS, seed=1, band_starts=STARTS)
    return [
        ("rnnt_loss", partial(package.rnnt_loss, LOGITS, *TRANSCRIPTS)),
        ("ctc_loss", partial(package.ctc_loss, CTC, *TRANSCRIPTS)),
        ("joint_transducer_loss", joint),
        *[
            (name, partial(getattr(package, name), *JOINER, *TRANSCRIPTS, seed=1))
            for name in DURATION_JOINERS
        ],
        ("rnnt_lattice", partial(package.rnnt_lattice, ARCS, FRAMES, COUNTS)),
        ("choose_bands", partial(package.choose_bands, abs(ARCS), FRAMES, COUNTS)),
        ("pruned_rnnt_loss", partial(package.pruned_rnnt_loss, LOGITS, *TRANSCRIPTS, STARTS)),
        ("tdt_loss", partial(package.tdt_loss, LOGITS, *TRANSCRIPTS)),
        ("multiblank_rnnt_loss", partial(package.multiblank_rnnt_loss, LOGITS, *TRANSCRIPTS)),
    ]


JOINT_INPUTS = *JOINER[:2], *TRANSCRIPTS
CALLS = {
    "numpy": [*array_calls(librnnt), *packed_calls(librnnt, (PACKED, *TRANSCRIPTS))],
    "jax": array_calls(librnnt.jax),
    "jax-simple": [("rnnt_lattice", partial(librnnt.jax.simple_rnnt_loss, *JOINT_INPUTS))],
    "torch": [
        ("rnnt_loss", partial(ours.rnnt_loss, *tensors(LOGITS, *TRANSCRIPTS))),
        *packed_calls(ours, tensors(PACKED, *TRANSCRIPTS)),
        *[(name, partial(getattr(ours, name), *tensors(*JOINER, *TRANSCRIPTS))) for name in DURATION_JOINERS],
        ("ctc_loss", torch_ctc_loss),
        (
            "joint_transducer_loss",
            partial(ours.joint_rnnt_loss, *tensors(*JOINER, *TRANSCRIPTS), ranges=RANGES),
        ),
        ("rnnt_lattice", partial(ours.rnnt_lattice, *tensors(ARCS, FRAMES, COUNTS))),
        ("pruned_rnnt_loss", partial(ours.rnnt_loss_pruned, *tensors(LOGITS, TRANSCRIPTS[0]), RANGES, 0)),
        ("tdt_loss", partial(ours.tdt_loss, *tensors(LOGITS, *TRANSCRIPTS))),
        ("multiblank_rnnt_loss", partial(ours.multiblank_rnnt_loss, *tensors(LOGITS, *TRANSCRIPTS))),
    ],
    "module": [
        ("rnnt_loss", through_module(ours.RNNTLoss, LOGITS, *TRANSCRIPTS)),
        ("packed_rnnt_loss", through_module(ours.RNNTLoss, PACKED, *TRANSCRIPTS)),
        ("ctc_loss", through_module(ours.CTCLoss, CTC.swapaxes(0, 1), *TRANSCRIPTS)),
        ("tdt_loss", through_module(ours.TDTLoss, LOGITS, *TRANSCRIPTS)),
        ("packed_tdt_loss", through_module(ours.TDTLoss, PACKED, *TRANSCRIPTS)),
        ("joint_tdt_loss", through_module(partial(ours.JointTDTLoss, 8, 8), *JOINT_INPUTS)),
        (
            "joint_multiblank_rnnt_loss",
            through_module(partial(ours.JointMultiblankRNNTLoss, 8, 8), *JOINT_INPUTS),
        ),
        (
            "joint_transducer_loss",
            through_module(partial(ours.JointRNNTLoss, 8, 8, ranges=RANGES), *JOINT_INPUTS),
        ),
    ],
    "forward": [
        ("joint_transducer_loss", partial(ours.JointRNNTLoss(8, 8), *tensors(*JOINT_INPUTS), ranges=RANGES))
    ],
}


@pytest.fixture
def operators_made(monkeypatch):
    """The name and attributes of each operator that is asked for."""
    made = []

    def record(name, attributes):
        made.append((name, dict(attributes)))
        return _op.Op(name, attributes)

    monkeypatch.setattr(_op, "_cached_op", record)
    return made


@pytest.mark.parametrize(
    ("name", "call"),
    [pytest.param(name, call, id=f"{way}-{name}") for way, calls in CALLS.items() for name, call in calls],
)
def test_every_attribute_of_the_table_is_an_option(name, call, operators_made):
    options = {attribute.name: VALUES[attribute.name] for attribute in OPERATORS[name].attributes}
    options.pop("allow_tf32", None)  # the framework's setting decides
    with jax.default_matmul_precision("highest"):
        call(**options)
    texts = {key: re.sub(r"[][ ]", "", str(value)) for key, value in options.items()}
    assert operators_made == [(name, texts)]


@pytest.mark.parametrize("compiled", [False, True])
def test_the_torch_joiner_follows_the_tf32_setting(compiled, operators_made):
    def loss(*arrays):
        return ours.joint_rnnt_loss(*arrays)

    call = torch.compile(loss, fullgraph=True, backend="eager") if compiled else loss
    try:
        for precision, expected in ("high", {"allow_tf32": "True"}), ("highest", {}):
            torch.set_float32_matmul_precision(precision)
            call(*tensors(*JOINER, *TRANSCRIPTS))
            assert operators_made[-1] == ("joint_transducer_loss", expected)
    finally:
        torch.set_float32_matmul_precision("highest")


def test_the_jax_joiner_follows_the_matmul_precision(operators_made):
    for precision, allowed in (None, True), ("tensorfloat32", True), ("float32", False), ("highest", False):
        with jax.default_matmul_precision(precision):
            librnnt.jax.joint_rnnt_loss(*JOINER, *TRANSCRIPTS)
        assert operators_made[-1] == ("joint_transducer_loss", {"allow_tf32": "True"} if allowed else {})


def test_defaults_are_left_to_the_library(operators_made):
    librnnt.rnnt_loss(LOGITS, *TRANSCRIPTS)
    librnnt.jax.rnnt_loss(LOGITS, *TRANSCRIPTS)
    ours.rnnt_loss(*tensors(LOGITS, *TRANSCRIPTS), blank=0)
    assert operators_made == [("rnnt_loss", {})] * 3


def test_max_frames_needs_packed_logits():
    tdt = [partial(package.tdt_loss, blank=0, durations=[0, 1]) for package in (librnnt, ours)]
    for loss in (librnnt.rnnt_loss, ours.rnnt_loss, *tdt):
        with pytest.raises(TypeError, match="max_frames"):
            loss(*tensors(LOGITS, *TRANSCRIPTS), max_frames=9)


@pytest.mark.parametrize(
    "call",
    [
        partial(ours.rnnt_loss, *tensors(LOGITS, *TRANSCRIPTS)),
        partial(ours.rnnt_loss_pruned, *tensors(LOGITS, TRANSCRIPTS[0]), RANGES, 0),
        partial(ours.tdt_loss, *tensors(LOGITS, *TRANSCRIPTS), blank=5, durations=[0, 1]),
        partial(ours.multiblank_rnnt_loss, *tensors(LOGITS, *TRANSCRIPTS), blank=5, big_blank_durations=[2]),
        through_module(ours.RNNTLoss, LOGITS, *TRANSCRIPTS),
        through_module(ours.CTCLoss, CTC.swapaxes(0, 1), *TRANSCRIPTS),
        through_module(partial(ours.TDTLoss, 5, [0, 1]), LOGITS, *TRANSCRIPTS),
    ],
)
def test_log_probs_is_the_opposite_of_fused_log_softmax(call):
    assert call(log_probs=True) != call(log_probs=False)
    for value in (True, False):
        assert call(log_probs=value) == call(fused_log_softmax=not value)
        assert call(log_probs=value) == call(log_probs=value, fused_log_softmax=not value)
        with pytest.raises(TypeError, match=f"log_probs={value} contradicts fused_log_softmax={value}"):
            call(log_probs=value, fused_log_softmax=value)


def streamed(**options):
    stream = librnnt.CtcStream(8, **options)
    stream.feed(log_probs=CTC[0])
    return stream.finish()


@pytest.mark.parametrize(
    "call",
    [
        partial(librnnt.ctc_greedy_search, CTC, FRAMES),
        partial(librnnt.ctc_beam_search, CTC, FRAMES),
        lambda **options: librnnt.ctc_align(CTC, *TRANSCRIPTS, **options).scores.tolist(),
        streamed,
    ],
)
def test_log_probs_is_the_opposite_of_normalize(call):
    assert call() == call(log_probs=False) != call(log_probs=True)
    for value in (True, False):
        assert call(log_probs=value) == call(normalize=not value)
        with pytest.raises(TypeError, match=f"log_probs={value} contradicts normalize={value}"):
            call(log_probs=value, normalize=value)
    with pytest.raises(TypeError, match="log_probs must be True or False, not ndarray"):
        call(log_probs=CTC)


def test_the_scores_may_still_be_named_log_probs():
    for search in (librnnt.ctc_greedy_search, librnnt.ctc_beam_search):
        expected = search(scores=CTC, input_lengths=FRAMES, log_probs=False)
        assert search(log_probs=CTC, input_lengths=FRAMES, normalize=True) == expected
        with pytest.raises(TypeError, match="missing 1 required positional argument: 'scores'"):
            search(log_probs=True, input_lengths=FRAMES)
    found = librnnt.ctc_align(
        log_probs=CTC, labels=TRANSCRIPTS[0], input_lengths=FRAMES, label_lengths=COUNTS
    )
    assert_array_equal(found.scores, librnnt.ctc_align(CTC, *TRANSCRIPTS).scores)


def test_a_modules_options_are_those_given_and_may_be_changed(operators_made):
    module = ours.RNNTLoss(blank=0, fastemit_lambda=0.0)
    assert module.options == {"fastemit_lambda": 0.0}
    module.options["fastemit_lambda"] += 0.5
    module(*tensors(LOGITS, *TRANSCRIPTS))
    assert operators_made == [("rnnt_loss", {"fastemit_lambda": "0.5"})]


def test_forward_overrides_the_module_even_with_a_default(operators_made):
    module = ours.JointRNNTLoss(8, 8, ranges=RANGES, delay_penalty=0.5)
    module(*tensors(*JOINT_INPUTS), ranges=None, delay_penalty=0.0)
    assert operators_made == [("joint_transducer_loss", {})]


def test_modules_with_options_compile():
    joiner = ours.JointRNNTLoss(8, 8, delay_penalty=0.5)
    tdt = ours.TDTLoss(5, [0, 1], log_probs=True)
    logits, *inputs = tensors(LOGITS, *JOINT_INPUTS)

    def step():
        return joiner(*inputs, lattice="modified") + tdt(logits, *inputs[2:])

    torch.testing.assert_close(
        torch.compile(step, fullgraph=True, dynamic=True, backend="aot_eager")(), step()
    )
