"""accelerate() on tiny models of NeMo's own classes."""

import copy
import functools
from unittest import mock

import lightning.pytorch as lightning
import pytest
import toolkit_precision as precision
import torch
from comparing import JOINER_WIDTH, assert_same, assert_switches, forbidding, simulated_gpu, step
from nemo.collections.asr import models
from nemo.collections.asr.losses import rnnt_pytorch as plain
from nemo.collections.asr.losses.ctc import CTCLoss
from nemo.collections.asr.parts.numba.rnnt_loss import rnnt_pytorch as numba
from nemo.collections.asr.parts.numba.rnnt_loss.utils.cuda_utils import gpu_rnnt
from nemo.collections.common.parts.adapter_modules import LinearAdapterConfig
from omegaconf import OmegaConf

from librnnt.torch import accelerate, restore
from librnnt.torch._toolkits import nemo as switched

pytestmark = pytest.mark.filterwarnings("error:librnnt cannot fuse")

MODULES = "nemo.collections.asr.modules."
LETTERS = list(" abcd")
OLD_LOSSES = [
    (kind, "forward")
    for kind in (
        *(numba.RNNTLossNumba, numba.TDTLossNumba, numba.MultiblankRNNTLossNumba),
        *(plain.RNNTLossPytorch, plain.TDTLossPytorch, plain.MultiblankRNNTLossPytorch),
    )
]
FUSED_WER = {"fuse_loss_wer": True, "fused_batch_size": 2}
BATCH = (
    torch.randn(3, 1600, generator=torch.Generator().manual_seed(0)),
    torch.tensor([1120, 1600, 800]),
    torch.tensor([[1, 2, 0], [2, 0, 1], [1, 0, 0]]),
    torch.tensor([2, 3, 1]),
)


def encoder_config():
    block = {"filters": 8, "repeat": 1, "kernel": [3], "stride": [2], "dilation": [1], "dropout": 0.0}
    return {
        "sample_rate": 16000,
        "labels": LETTERS,
        "preprocessor": {
            "_target_": MODULES + "AudioToMelSpectrogramPreprocessor",
            "features": 8,
            "dither": 0,
        },
        "encoder": {
            "_target_": MODULES + "ConvASREncoder",
            "feat_in": 8,
            "activation": "relu",
            "jasper": [block | {"residual": False}],
        },
        "optim": {"name": "sgd", "lr": 0.02},
    }


def ctc_head():
    return {"_target_": MODULES + "ConvASRDecoder", "feat_in": 8, "num_classes": 5, "vocabulary": LETTERS}


def transducer(loss="warprnnt_numba", settings=None, joint=None, kind=models.EncDecRNNTModel, **others):
    config = encoder_config() | {
        "model_defaults": {"enc_hidden": 8, "pred_hidden": 6},
        "decoder": {"_target_": MODULES + "RNNTDecoder", "prednet": {"pred_hidden": 6, "pred_rnn_layers": 1}},
        "joint": {
            "_target_": MODULES + "RNNTJoint",
            "jointnet": {"joint_hidden": JOINER_WIDTH, "activation": "relu"},
        },
        "decoding": {"strategy": "greedy_batch", "greedy": {"max_symbols": 3}},
        "loss": {"loss_name": loss, f"{loss}_kwargs": settings or {}},
    }
    torch.manual_seed(0)
    return kind(OmegaConf.merge(config, {"joint": joint or {}}, others)).train()


def loss_of(model, log_every_n_steps=1):
    """Its own training_step, with as much of a Trainer as that reads."""
    trainer = mock.Mock(global_step=0, log_every_n_steps=log_every_n_steps)
    model._optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with mock.patch.object(model, "_trainer", trainer), mock.patch.object(model, "log_dict"):
        return model.training_step(BATCH, 0)["loss"]


@pytest.mark.parametrize("joint", [{}, FUSED_WER], ids=["plain", "fuse_loss_wer"])
@pytest.mark.parametrize("reduction", ["mean_batch", "mean", "sum", "mean_volume"])
def test_rnnt_with_each_reduction(reduction, joint):
    assert_switches(transducer(joint=joint, rnnt_reduction=reduction), loss_of, OLD_LOSSES, fused=True)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "pytorch"},
        {"settings": {"fastemit_lambda": 0.3}},
        {"joint": {"masking_prob": 0.5}},
        {"joint": {"jointnet": {"activation": "sigmoid"}}},
        {"joint": {"jointnet": {"activation": "tanh"}, "log_softmax": True}},
    ],
    ids=str,
)
@pytest.mark.parametrize("fuse", [True, False])
def test_rnnt_options(options, fuse):
    assert_switches(transducer(**options), loss_of, OLD_LOSSES, fused=fuse, fuse=fuse)


@pytest.mark.parametrize("log_softmax", [None, False])
def test_clamp_on_a_cpu_needs_the_logits(log_softmax):
    model = transducer(settings={"clamp": 0.05}, joint={"log_softmax": log_softmax})
    with pytest.warns(UserWarning, match="clamp"):
        assert_switches(model, loss_of, OLD_LOSSES, fused=False)


def test_clamp_after_the_joiners_log_softmax_needs_the_logits():
    model = with_durations("multiblank_rnnt", {"clamp": 0.05}, {"log_softmax": True})
    with simulated_gpu(numba.MultiblankRNNTLossNumba, gpu_rnnt), pytest.warns(UserWarning, match="clamp"):
        assert_switches(model, loss_of, OLD_LOSSES, fused=False)


def test_dropout_is_fused_and_applied():
    model = accelerate(transducer(joint={"jointnet": {"dropout": 0.5}}))
    dropped = step(model, loss_of)
    model.joint.joint_net[1].p = 0.0
    whole = step(model, loss_of)
    assert not dropped.made_logits and abs(dropped.loss - whole.loss) > 1e-3
    assert_same(whole, step(restore(model), loss_of))


def test_logits_that_are_read_later_have_the_losss_dropout():
    model = accelerate(transducer(joint={"jointnet": {"dropout": 0.5}}))
    logits = model.joint.joint(torch.randn(3, 5, 8), torch.randn(3, 4, 6))
    given = {"targets": BATCH[2], "input_lengths": torch.tensor([4, 3, 4]), "target_lengths": BATCH[3]}
    fused = model.loss(log_probs=logits, **given)
    with pytest.warns(UserWarning, match="used by detach"):
        torch.testing.assert_close(model.loss(log_probs=logits.detach(), **given), fused)


def with_durations(loss, settings, joint=None):
    is_tdt = loss.startswith("tdt")
    durations = {"durations": [0, 1, 2]} if is_tdt else {"big_blank_durations": [2, 3]}
    extra = {"num_extra_outputs": 3 if is_tdt else 2}
    decoding = durations | {"model_type": "tdt" if is_tdt else "multiblank"}
    settings = durations | {"sigma": 0.05} | settings
    model = transducer("tdt" if is_tdt else loss, settings, extra | (joint or {}), decoding=decoding)
    if loss == "tdt_pytorch":  # NeMo's models find the blank only if their loss is named "tdt".
        model.loss._loss = plain.TDTLossPytorch(len(LETTERS), settings["durations"], "none", 0.05)
    return model


@pytest.mark.parametrize("joint", [{}, FUSED_WER], ids=["plain", "fuse_loss_wer"])
@pytest.mark.parametrize("loss", ["tdt_pytorch", "multiblank_rnnt_pytorch"])
def test_durations_against_nemos_definitions(loss, joint, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor: tensor)
    assert_switches(with_durations(loss, {}, joint), loss_of, OLD_LOSSES, fused=True)


@pytest.mark.parametrize(
    ("loss", "settings"),
    [
        ("tdt", {}),
        ("tdt", {"omega": 0.2}),  # The first draw of the step's seed is 0.13.
        ("tdt", {"omega": 0.1}),
        ("tdt", {"fastemit_lambda": 0.3}),
        ("tdt", {"clamp": 0.05}),
        ("multiblank_rnnt", {}),
        ("multiblank_rnnt", {"fastemit_lambda": 0.3, "clamp": 0.05}),
    ],
    ids=str,
)
def test_durations_against_nemos_cuda_kernels(loss, settings):
    model = with_durations(loss, settings, {"log_softmax": False})
    with simulated_gpu(type(model.loss._loss), gpu_rnnt):
        assert_switches(model, loss_of, OLD_LOSSES, fused=True)


@pytest.mark.parametrize(("omega", "calls"), [(0.1, 1), (0.5, 2), (0.9, 1)])  # The draws are 0.13 and 0.85.
def test_sub_batches_are_taken_together_with_their_own_draws(omega, calls):
    model = with_durations("tdt", {"omega": omega}, FUSED_WER | {"log_softmax": False})
    without_wer = functools.partial(loss_of, log_every_n_steps=2)
    watching = mock.patch.object(switched, "transducer_loss", wraps=switched.transducer_loss)
    with simulated_gpu(type(model.loss._loss), gpu_rnnt), watching as losses:
        assert_switches(model, without_wer, OLD_LOSSES, fused=True)
    assert [len(call.args[0]) for call in losses.call_args_list] == [3] * calls
    assert model.joint.fused_batch_size == 2


@pytest.mark.parametrize("reduction", ["mean_batch", "mean", "sum", "mean_volume", "none"])
def test_ctc(reduction):
    config = encoder_config() | {"decoder": ctc_head(), "ctc_reduction": reduction}
    assert_switches(models.EncDecCTCModel(OmegaConf.create(config)).train(), loss_of, fused=None)


def hybrid(joint=None):
    head = {"decoder": ctc_head(), "ctc_loss_weight": 0.3, "decoding": {"strategy": "greedy"}}
    return transducer(joint=joint, kind=models.EncDecHybridRNNTCTCModel, aux_ctc=head)


@pytest.mark.parametrize("joint", [{}, FUSED_WER], ids=["plain", "fuse_loss_wer"])
def test_hybrid(joint):
    assert_switches(hybrid(joint), loss_of, OLD_LOSSES, fused=True)


def test_hat_keeps_its_joiner(capsys):
    model = transducer(joint={"_target_": MODULES + "HATJoint"})
    assert_switches(model, loss_of, OLD_LOSSES, fused=False)
    assert "HATJoint is not fused" in capsys.readouterr().err


def test_adapters_added_later_are_honoured():
    model = accelerate(transducer())
    model.joint.add_adapter("extra", LinearAdapterConfig(in_features=JOINER_WIDTH, dim=4))
    for weight in model.joint.adapter_layer.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    with pytest.warns(UserWarning, match="adapters"), forbidding(*OLD_LOSSES):
        ours = step(model, loss_of)
    assert_same(ours, step(restore(model), loss_of))


@pytest.mark.parametrize("make", [transducer, hybrid])
@pytest.mark.parametrize("joint", [{}, FUSED_WER], ids=["plain", "fuse_loss_wer"])
def test_change_vocabulary_stays_switched(make, joint):
    model = accelerate(make(joint=joint))
    model.change_vocabulary(list(" uvwxyz"))
    with forbidding(*OLD_LOSSES):
        ours = step(model, loss_of)
    theirs = step(restore(model), loss_of)
    assert_same(ours, theirs)
    assert theirs.made_logits and not ours.made_logits


def test_a_copy_is_switched_and_independent():
    model = transducer(joint=FUSED_WER)
    # NeMo wraps training_step in a proxy that wrapt 2 refuses to copy, whether or not the model is switched.
    with pytest.raises(NotImplementedError, match="proxy"):
        copy.deepcopy(model)
    del model.training_step
    twin = copy.deepcopy(accelerate(model))
    theirs = step(restore(model), loss_of)
    with forbidding(*OLD_LOSSES):
        ours = step(twin, loss_of)
    assert_same(ours, theirs)
    assert theirs.made_logits and not ours.made_logits


def test_a_saved_model_is_plain_nemo(tmp_path):
    model = accelerate(hybrid())
    model.save_to(str(tmp_path / "model.nemo"))
    loaded = models.ASRModel.restore_from(str(tmp_path / "model.nemo")).train()
    assert type(loaded) is models.EncDecHybridRNNTCTCModel
    assert_same(step(model, loss_of), step(loaded, loss_of))


def test_transcribe_is_unchanged():
    def transcripts(model):
        found = model.transcribe(list(BATCH[0]), verbose=False)
        return [(hypothesis.text, hypothesis.score) for hypothesis in found]

    model = transducer()
    before = transcripts(model)
    assert transcripts(accelerate(model)) == before and any(text for text, _ in before)


@pytest.mark.parametrize("joint", [{}, FUSED_WER], ids=["plain", "fuse_loss_wer"])
def test_lightning_fits_and_validates(joint, tmp_path):
    def fit(model):
        quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        trainer = lightning.Trainer(accelerator="cpu", max_epochs=1, log_every_n_steps=2, **quiet)
        model.set_trainer(trainer)
        batches = torch.utils.data.DataLoader([BATCH] * 3, batch_size=None)
        model._train_dl = model._validation_dl = batches
        trainer.fit(model)
        trainer.save_checkpoint(tmp_path / "last.ckpt")
        assert b"librnnt" not in (tmp_path / "last.ckpt").read_bytes()
        return model.state_dict(), {name: trainer.callback_metrics[name] for name in ("val_loss", "val_wer")}

    theirs = fit(hybrid(joint))
    with forbidding(*OLD_LOSSES):
        ours = fit(accelerate(hybrid(joint)))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-5)


SEVEN_LETTERS = list(" abcdef")
TRANSCRIPTS = {
    "targets": precision.LABELS,
    "input_lengths": precision.FRAMES,
    "target_lengths": precision.COUNTS,
}


@precision.EACH_PRECISION
def test_ctc_in_mixed_precision(dtype, autocast):
    def loss_of(loss, widen):
        return lambda logits: loss(log_probs=widen(logits.log_softmax(-1)), **TRANSCRIPTS)

    # Outside autocast, torch's loss takes no half type.
    theirs = loss_of(CTCLoss(precision.BLANK_LAST, reduction="sum"), lambda x: x if autocast else x.float())
    ours = loss_of(accelerate(CTCLoss(precision.BLANK_LAST, reduction="sum")), lambda x: x)
    problem = precision.exact_ctc, precision.ctc_logits, precision.BLANK_LAST
    precision.assert_as_accurate(ours, theirs, *problem, dtype, autocast)


@precision.EACH_PRECISION
@pytest.mark.parametrize("scores", ["logits", "log-probabilities", "joiner"])
def test_rnnt_in_mixed_precision(scores, dtype, autocast):
    def loss_of(switch):
        model = switch(transducer(labels=SEVEN_LETTERS, rnnt_reduction="sum"))
        layer = precision.passing_through(torch.nn.Linear(precision.CLASSES, precision.CLASSES)).to(dtype)
        model.joint.enc = model.joint.pred = torch.nn.Identity()
        model.joint.joint_net = torch.nn.Sequential(torch.nn.Identity(), layer)
        rows = {
            "logits": lambda x: x,
            "log-probabilities": lambda x: x.log_softmax(-1),
            "joiner": model.joint.joint,
        }
        return lambda *inputs: model.loss(log_probs=rows[scores](*inputs), **TRANSCRIPTS)

    inputs_of = precision.joiner_inputs if scores == "joiner" else precision.lattice_logits
    problem = precision.exact_transducer, inputs_of, precision.BLANK_LAST
    precision.assert_as_accurate(loss_of(accelerate), loss_of(lambda model: model), *problem, dtype, autocast)


def test_autocast_stays_fused():
    def in_bfloat16(model):
        # oneDNN has no bfloat16 LSTM for processors without AVX-512.
        with torch.autocast("cpu", torch.bfloat16), torch.backends.mkldnn.flags(enabled=False):
            return loss_of(model)

    model = transducer("pytorch")
    theirs = step(model, in_bfloat16)
    ours = step(accelerate(model), in_bfloat16)
    assert not ours.made_logits
    torch.testing.assert_close(ours.loss, theirs.loss, rtol=1e-2, atol=0)
