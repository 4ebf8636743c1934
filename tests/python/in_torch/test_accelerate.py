"""accelerate() on tiny models of transformers. The other toolkits are in toolkits/."""

import contextlib
import copy
import io
import sys

import peft
import pytest
import torch
import transformers
from conftest import run
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import CheckpointImpl, checkpoint_wrapper
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from librnnt.torch import accelerate, restore

TOKENS, BLANK, PAD = 23, 22, 2
ENCODER = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "subsampling_conv_channels": 4,
    "num_mel_bins": 16,
    "initializer_range": 0.3,  # With the default, the encoder's output is too small to move the loss.
    **dict.fromkeys(("dropout", "layerdrop", "activation_dropout", "attention_dropout"), 0.0),
}
pytestmark = pytest.mark.filterwarnings("error:librnnt")


def parakeet(kind="TDT", **settings):
    torch.manual_seed(0)
    settings |= {"encoder_config": ENCODER, "vocab_size": TOKENS, "initializer_range": 0.3}
    if kind == "CTC":
        settings |= {"pad_token_id": BLANK}
    else:
        settings |= {"decoder_hidden_size": 12, "blank_token_id": BLANK, "pad_token_id": PAD}
    config = getattr(transformers, f"Parakeet{kind}Config")(**settings)
    return getattr(transformers, f"ParakeetFor{kind}")(config).train()


def batch(kind="TDT"):
    padding = {"TDT": PAD, "RNNT": BLANK, "CTC": BLANK}[kind]
    labels = torch.tensor([[5, 7, 7, 9], [3, 4, padding, padding], [8, padding, padding, padding]])
    inputs = {
        "input_features": torch.randn(3, 80, 16, generator=torch.Generator().manual_seed(1)),
        "attention_mask": (torch.arange(80) < torch.tensor([[80], [57], [33]])).long(),
        "labels": labels,
    }
    starts = torch.full((3, 1), BLANK)
    return inputs if kind == "CTC" else inputs | {"decoder_input_ids": torch.cat([starts, labels], 1)}


def step(model, inputs, **keywords):
    model.zero_grad()
    loss = model(**inputs, **keywords).loss
    loss.sum().backward()
    return loss.detach(), [p.grad.clone() for p in model.parameters() if p.grad is not None]


def assert_same_step(actual, expected, tolerance=2e-5):
    assert_close(actual[0], expected[0], rtol=tolerance, atol=0)
    scale = max(gradient.abs().max() for gradient in expected[1])
    assert_close(actual[1], expected[1], rtol=0, atol=tolerance * scale)


class Watch(TorchDispatchMode):
    """Sees whether any tensor of a whole lattice is made, and whether another library's loss runs."""

    made_logits = ran_old_loss = False

    def __torch_dispatch__(self, function, _types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        self.made_logits |= isinstance(result, torch.Tensor) and result.shape[:-1] == (3, 10, 5)
        self.ran_old_loss |= any(name in str(function) for name in ("aten._ctc", "logsumexp", "torchaudio"))
        return result


def watched_step(model, inputs, **keywords):
    with Watch() as watch:
        return step(model, inputs, **keywords), watch


@pytest.mark.parametrize(
    ("kind", "settings", "keywords"),
    [
        ("TDT", {}, {}),
        ("TDT", {"hidden_act": "gelu", "durations": [0, 1, 3]}, {"sigma": 0.05, "reduction": "mean_volume"}),
        ("TDT", {"hidden_act": "leaky_relu"}, {"reduction": "mean_batch"}),
        ("TDT", {"hidden_act": "sigmoid"}, {"reduction": "none"}),
        ("RNNT", {"hidden_act": "tanh"}, {}),
        ("RNNT", {}, {"reduction": "mean"}),
        ("CTC", {}, {}),
        ("CTC", {"ctc_loss_reduction": "sum"}, {}),
    ],
)
def test_parakeet_trains_as_before(kind, settings, keywords):
    model, inputs = parakeet(kind, **settings), batch(kind)
    names = list(model.state_dict())
    expected, before = watched_step(model, inputs, **keywords)
    assert before.ran_old_loss and before.made_logits == (kind != "CTC")

    assert accelerate(model) is model
    actual, after = watched_step(model, inputs, **keywords)
    assert not after.ran_old_loss and not after.made_logits
    assert_same_step(actual, expected)
    assert list(model.state_dict()) == names


@pytest.mark.parametrize("family", ["Wav2Vec2", "Hubert", "WavLM"])
def test_wav2vec2_family_trains_as_before(family):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    convolutions = {"conv_dim": [8], "conv_kernel": [10], "conv_stride": [5], "num_conv_pos_embeddings": 16}
    config = getattr(transformers, f"{family}Config")(**sizes, **convolutions, ctc_zero_infinity=True)
    model = getattr(transformers, f"{family}ForCTC")(config).eval()
    inputs = {
        "input_values": torch.randn(3, 100),
        "attention_mask": (torch.arange(100) < torch.tensor([[100], [70], [15]])).long(),
        # Padding in the middle, the blank as padding, and an utterance with too few frames.
        "labels": torch.tensor([[5, -100, 5, 9], [3, 4, 0, -100], [6, 7, 8, 9]]),
    }
    expected = step(model, inputs)
    actual, watch = watched_step(accelerate(model), inputs)
    assert not watch.ran_old_loss
    assert_same_step(actual, expected)


def test_evaluation_and_decoding_are_untouched():
    model, inputs = parakeet().eval(), batch()
    audio = {name: inputs[name] for name in ("input_features", "attention_mask")}
    decoding = {"decoder_start_token_id": BLANK, "suppress_tokens": list(range(TOKENS, TOKENS + 5))}
    before, tokens = model(**inputs), model.generate(**audio, **decoding).sequences
    after = accelerate(model)(**inputs)
    assert torch.equal(after.logits, before.logits)
    assert_close(after.loss, before.loss)
    assert torch.equal(model.generate(**audio, **decoding).sequences, tokens)


@pytest.mark.parametrize("return_dict", [True, False])
def test_training_without_labels_gives_logits(return_dict):
    model, inputs = parakeet(), batch() | {"labels": None, "return_dict": return_dict}
    position = "logits" if return_dict else -1
    expected = model(**inputs)[position]
    assert_close(accelerate(model)(**inputs)[position], expected)


def test_reading_the_logits_in_training_computes_them_and_warns():
    model, inputs = parakeet(), batch()
    expected = model(**inputs).logits
    logits = accelerate(model)(**inputs).logits
    assert logits.shape == expected.shape
    with pytest.warns(UserWarning, match="used by argmax"):
        assert torch.equal(logits.argmax(-1), expected.argmax(-1))
    with pytest.warns(UserWarning, match="cannot fuse"):
        assert_close(
            torch.softmax(2 * logits, -1) + logits[0, 1], torch.softmax(2 * expected, -1) + expected[0, 1]
        )
    assert_close(accelerate(model, fuse=False)(**inputs).logits, expected)


@pytest.mark.parametrize("kind", ["TDT", "RNNT"])
def test_logits_are_those_of_their_step(kind):
    def read_after_the_step(model):
        output = model(**batch(kind))
        output.loss.backward()
        for weight in model.parameters():
            weight.data += 1  # As some optimisers do, this leaves no trace in autograd.
        with torch.autocast("cpu", torch.bfloat16):
            return output.logits.detach()

    with pytest.warns(UserWarning, match="used by detach"):
        assert_close(read_after_the_step(accelerate(parakeet(kind))), read_after_the_step(parakeet(kind)))


ASKING_FOR_THE_GRADIENT = {
    "register_hook": lambda output: output.logits.register_hook(torch.zeros_like),
    "retain_grad": lambda output: output.logits.retain_grad(),
    "autograd.grad": lambda output: torch.autograd.grad(output.loss, output.logits, allow_unused=True),
    "autograd.backward": lambda output: torch.autograd.backward(output.loss, inputs=[output.logits]),
}


@pytest.mark.parametrize("kind", ["TDT", "RNNT"])
@pytest.mark.parametrize("use", ASKING_FOR_THE_GRADIENT)
def test_the_gradient_of_fused_logits_is_refused_with_the_remedy(kind, use):
    model, inputs = parakeet(kind), batch(kind)
    with pytest.raises(RuntimeError, match=f"{use} needs the gradient.*fuse=False"):
        ASKING_FOR_THE_GRADIENT[use](accelerate(model)(**inputs))
    ASKING_FOR_THE_GRADIENT[use](accelerate(model, fuse=False)(**inputs))


def test_a_function_that_would_lose_the_gradient_is_refused():
    class Penalty(torch.autograd.Function):
        @staticmethod
        def forward(ctx, logits):
            return logits.square().mean()

    with pytest.raises(RuntimeError, match=r"autograd.Function.*fuse=False"):
        Penalty.apply(accelerate(parakeet())(**batch()).logits)


def test_logits_that_are_cast_without_gradients_have_none():
    with torch.autocast("cpu", torch.bfloat16), torch.backends.mkldnn.flags(enabled=False):
        logits = accelerate(parakeet())(**batch()).logits
    with torch.no_grad(), pytest.warns(UserWarning, match="without gradients"):
        teacher = logits.float()
    assert not teacher.requires_grad


def halve_the_gradient(logits):
    logits.register_hook(lambda gradient: gradient / 2)


def penalise_blank(logits):
    logits[..., BLANK] -= 2


def scale_a_slice(logits):
    logits[:, :4].mul_(2)


def peek(logits):
    with torch.inference_mode():
        assert (logits == logits.max()).sum() == 1


@pytest.mark.parametrize("kind", ["TDT", "RNNT"])
@pytest.mark.parametrize("meddle", [halve_the_gradient, penalise_blank, scale_a_slice, peek])
def test_what_is_done_to_the_logits_before_the_loss_counts(kind, meddle):
    model, inputs = parakeet(kind), batch(kind)
    joint = accelerate(model).joint

    class Meddling(torch.nn.Module):
        def forward(self, **states):
            meddle(logits := joint(**states))
            return logits

    model.joint = Meddling()
    model.joint.inner = joint
    with pytest.warns(UserWarning, match="cannot fuse"):
        actual = step(model, inputs)
    assert_same_step(actual, step(restore(model), inputs))


def test_report_restore_and_isolation(capsys):
    model, other, inputs = parakeet(), parakeet(), batch()
    before = set(vars(model)), type(model.joint), model.loss_function
    accelerate(accelerate(model, quiet=True))
    assert capsys.readouterr().err.splitlines() == [
        "librnnt: ParakeetForTDT uses librnnt's TDT loss.",
        "librnnt: ParakeetTDTJointNetwork is fused with the loss in training.",
    ]
    assert watched_step(other, inputs)[1].ran_old_loss
    assert restore(model) is model
    assert (set(vars(model)), type(model.joint), model.loss_function) == before
    assert not model._forward_hooks
    assert watched_step(model, inputs)[1].made_logits


def pickled(model):
    torch.save(model, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("clone", [copy.deepcopy, pickled])
def test_copies_are_switched_and_independent(clone):
    model, inputs = parakeet(), batch()
    twin = clone(accelerate(model))
    expected = step(restore(model), inputs)
    torch.nn.init.zeros_(model.joint.head.weight)
    actual, watch = watched_step(twin, inputs)
    assert not watch.made_logits
    assert_same_step(actual, expected)
    assert watched_step(restore(twin), inputs)[1].ran_old_loss


def test_checkpoints_are_unchanged(tmp_path):
    parakeet().save_pretrained(tmp_path / "before")
    accelerate(parakeet()).save_pretrained(tmp_path / "after")
    before, after = ({f.name: f.read_bytes() for f in (tmp_path / n).iterdir()} for n in ("before", "after"))
    assert after == before


def test_autocast():
    model, inputs = parakeet(), batch()
    with torch.autocast("cpu", torch.bfloat16), torch.backends.mkldnn.flags(enabled=False):
        expected = step(model, inputs)
        actual, watch = watched_step(accelerate(model), inputs)
    assert not watch.made_logits
    assert_same_step(actual, expected, 2**-5)  # a few roundings of bfloat16


@pytest.mark.parametrize("use_reentrant", [True, False])
def test_gradient_checkpointing(use_reentrant):
    model, inputs = parakeet(), batch()
    expected = step(model, inputs)
    accelerate(model).gradient_checkpointing_enable({"use_reentrant": use_reentrant})
    assert_same_step(step(model, inputs), expected)


@pytest.mark.parametrize("kind", ["REENTRANT", "NO_REENTRANT"])
def test_checkpointed_joiner(kind):
    model, inputs = parakeet(), batch()
    expected = step(model, inputs)
    model.joint = checkpoint_wrapper(accelerate(model).joint, CheckpointImpl[kind])
    with pytest.warns(UserWarning, match="reentrant") if kind == "REENTRANT" else contextlib.nullcontext():
        assert_same_step(step(model, inputs), expected)


@pytest.mark.parametrize("find_unused_parameters", [True, False])
def test_distributed_data_parallel(tmp_path, find_unused_parameters):
    model, inputs = parakeet(), batch()
    expected = step(model, inputs)
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        wrapped = torch.nn.parallel.DistributedDataParallel(
            model, find_unused_parameters=find_unused_parameters
        )
        accelerate(wrapped)
        for _ in range(2):  # A parameter that it missed would show in the second step.
            actual, watch = watched_step(wrapped, inputs)
    finally:
        torch.distributed.destroy_process_group()
    assert not watch.made_logits
    assert_same_step(actual, expected)


def test_data_parallel_replica_uses_its_own_weights_and_returns_only_tensors():
    model, inputs = accelerate(parakeet()), batch()
    replica = model._replicate_for_data_parallel()
    replica._modules["joint"] = model.joint._replicate_for_data_parallel()
    replica.joint._modules["head"] = torch.nn.Linear(12, TOKENS + 5)
    output = replica(**inputs)
    output.loss.backward()
    assert all(isinstance(value, torch.Tensor) for value in output.values())
    assert model.joint.head.weight.grad is None and replica.joint.head.weight.grad is not None


def test_trainer(tmp_path):
    inputs = batch()
    examples = [{name: values[i] for name, values in inputs.items()} | {"unused": i} for i in range(3)]
    settings = {"max_steps": 3, "per_device_train_batch_size": 2, "logging_steps": 1, "use_cpu": True}
    arguments = transformers.TrainingArguments(tmp_path, learning_rate=0.01, optim="sgd", **settings)
    logs = []
    for model in (parakeet(), accelerate(parakeet())):
        trainer = transformers.Trainer(model, arguments, train_dataset=examples, eval_dataset=examples)
        trainer.train()
        losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
        logs.append([*losses, trainer.evaluate()["eval_loss"]])
    assert len(logs[0]) == 4 and logs[1] == pytest.approx(logs[0], rel=1e-4)


def with_lora(model, targets):
    return peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=targets, init_lora_weights=False))


def test_lora_elsewhere_stays_fused():
    model, inputs = with_lora(parakeet(), ["q_proj"]), batch()
    expected = step(model, inputs)
    actual, watch = watched_step(accelerate(model), inputs)
    assert not watch.made_logits
    assert_same_step(actual, expected)


def test_parametrised_output_layer_is_honoured():
    model, inputs = parakeet(), batch()
    torch.nn.utils.parametrizations.weight_norm(model.joint.head)
    expected = step(model, inputs)
    actual, watch = watched_step(accelerate(model), inputs)
    assert not watch.made_logits
    assert_same_step(actual, expected)


def test_a_parametrisation_runs_once_in_a_step():
    model, calls = parakeet(), []
    torch.nn.utils.parametrizations.spectral_norm(model.joint.head)
    model.joint.head.parametrizations.weight[0].register_forward_hook(lambda *_: calls.append(1))
    step(accelerate(model), batch())
    assert len(calls) == 1


@pytest.mark.parametrize("fuse", [True, False])
def test_a_label_may_be_the_blank(fuse):
    model, inputs = parakeet(), batch()
    inputs["labels"][1, 0] = BLANK
    expected = step(model, inputs)
    actual, watch = watched_step(accelerate(model, fuse=fuse), inputs)
    assert watch.made_logits != fuse
    assert_same_step(actual, expected)


class Quantised(torch.Tensor):
    pass


def quantise(model):
    weight = model.joint.head.weight.detach().as_subclass(Quantised)
    model.joint.head.weight = torch.nn.Parameter(weight, requires_grad=False)


OBSTACLES = {
    "peft": lambda model: with_lora(model, ["head"]),
    "Linear has a hook": lambda model: model.joint.head.register_forward_hook(lambda _, __, out: out / 2),
    "Quantised": quantise,
    "SiLU": lambda model: setattr(model.joint, "activation", torch.nn.SiLU()),
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_wrapped_output_layer_falls_back_and_says_so(reason, capsys):
    model, inputs = accelerate(parakeet()), batch()
    OBSTACLES[reason](model)  # after the switch, which must notice
    with pytest.warns(UserWarning, match=reason):
        actual, watch = watched_step(model, inputs)
    assert not watch.ran_old_loss
    accelerate(model)
    assert reason in capsys.readouterr().err.splitlines()[-1]
    assert_same_step(actual, step(restore(model), inputs))


@pytest.mark.parametrize("model", [torch.nn.Linear(2, 2), "nvidia/parakeet-tdt-0.6b-v3", None])
def test_unknown_model_is_refused_with_a_list(model):
    with pytest.raises(ValueError, match=r"(?s)ParakeetForTDT.*NeMo.*ESPnet.*SpeechBrain.*icefall"):
        accelerate(model)


def test_a_users_own_loss_is_not_replaced():
    model = parakeet()
    model.loss_function = own = lambda **_: 0
    with pytest.raises(ValueError, match="loss_function of your own"):
        accelerate(model)
    assert model.loss_function is own and type(model.joint) is type(parakeet().joint)


def test_no_toolkit_is_imported():
    program = """
import contextlib, sys, torch, librnnt.torch, librnnt.torch.k2
with contextlib.suppress(ValueError):
    librnnt.torch.accelerate(torch.nn.Linear(2, 2))
print({"transformers", "nemo", "espnet2", "speechbrain", "k2"} & set(sys.modules))
"""
    assert run(sys.executable, "-c", program) == "set()\n"
