"""What a transducer's module or checkpoint states is obeyed, and what only the caller knows is asked for."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from transducers import (
    BLANK_FIRST,
    BLANK_LAST,
    JOINER_WIDTH,
    Definition,
    assert_greedy,
    named_as,
    random_frames,
    random_weights,
)

from librnnt import TransducerDecoder

FRAMES = random_frames(30)


def module_of(tensors, **attributes):
    return SimpleNamespace(state_dict=lambda: tensors, **attributes)


@pytest.mark.parametrize("name", ["max_symbols", "max_symbols_per_step"])
def test_the_settings_of_nemo(name):
    weights = random_weights(extra_rows=3)
    tensors, decoding = named_as("nemo", weights), {"durations": [0, 1, 3], "greedy": {name: 2}}
    settings = {"joint": {"jointnet": {"activation": "Tanh"}}, "decoding": decoding}
    definition = Definition(weights, 6, starts_from_zeros=True, durations=(0, 1, 3))
    for source in (
        {"state_dict": tensors, "hyper_parameters": {"cfg": settings}},
        module_of(tensors, cfg=settings),
        module_of(tensors, joint={"activation": "tanh"}, decoding={"durations": [0, 1, 3], "cfg": decoding}),
    ):
        assert_greedy(TransducerDecoder(source, BLANK_LAST).decode(FRAMES), definition, FRAMES, 2)


def test_the_headers_names_need_an_activation():
    with pytest.raises(ValueError, match='pass activation="relu", as for Parakeet'):
        TransducerDecoder(random_weights(), BLANK_LAST)


def test_frames_that_may_have_been_projected_need_an_answer():
    square = np.random.default_rng(0).standard_normal((JOINER_WIDTH, JOINER_WIDTH), np.float32)
    weights, frames = (
        random_weights() | {"encoder_projection.weight": square},
        random_frames(30, width=JOINER_WIDTH),
    )
    tensors, definition = named_as("transformers", weights), Definition(weights, 6, activation="relu")
    with pytest.raises(
        ValueError, match=r"12 numbers both before and after.*projected=False.*projected=True"
    ):
        TransducerDecoder(tensors, BLANK_LAST)
    assert_greedy(TransducerDecoder(tensors, BLANK_LAST, projected=False).decode(frames), definition, frames)


@pytest.mark.parametrize(
    ("toolkit", "layer"), [("transformers", "prompt_projector"), ("nemo", "prompt_kernel")]
)
def test_a_layer_before_the_projection_is_not_skipped(toolkit, layer):
    tensors = named_as(toolkit, random_weights())
    with pytest.raises(ValueError, match=f'"{layer}" between its encoder and its projection.*projected=True'):
        TransducerDecoder(tensors | {f"{layer}.0.weight": np.eye(7)}, BLANK_LAST)
    assert (
        TransducerDecoder(
            tensors | {f"{layer}.0.weight": np.eye(7)}, BLANK_LAST, projected=True
        ).encoder_width
        == 12
    )


@pytest.mark.parametrize(("subsampling", "floor"), [("encoder.encoder_embed", 0), ("encoder_embed", -np.inf)])
def test_a_context_of_one_token_has_a_relu_only_before_zipformer(subsampling, floor):
    weights = random_weights(context=1, blank=0)
    tensors = named_as("icefall", weights) | {f"{subsampling}.conv.0.weight": np.zeros(1)}
    definition = Definition(weights | {"embedding": np.maximum(weights["embedding"], floor)}, 0)
    assert_greedy(TransducerDecoder(tensors, BLANK_FIRST).decode(FRAMES), definition, FRAMES, 1)


def test_a_hat_model_is_refused():
    tensors = named_as("icefall", random_weights(context=2, blank=0))
    for source in module_of(tensors, use_hat=True), {"model": tensors, "use_hat": True}:
        with pytest.raises(ValueError, match="use_hat"):
            TransducerDecoder(source, BLANK_FIRST)
    assert TransducerDecoder(module_of(tensors, use_hat=False), BLANK_FIRST).decode(FRAMES).tokens


@pytest.mark.frameworks
def test_a_pickle_refuses_weights_that_have_changed(tmp_path):
    from safetensors.numpy import save_file

    save_file(named_as("nemo", random_weights()), tmp_path / "head.safetensors")
    stored = pickle.dumps(TransducerDecoder(tmp_path / "head.safetensors", BLANK_LAST))
    save_file(named_as("nemo", random_weights(seed=2)), tmp_path / "head.safetensors")
    with pytest.raises(ValueError, match=r"head\.safetensors has changed"):
        pickle.loads(stored)
