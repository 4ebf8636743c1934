"""A tiny SpeechBrain recipe, against SpeechBrain's own Numba kernels."""

import copy

import pytest
import speechbrain
import toolkit_precision as precision
import torch
from comparing import JOINER_WIDTH, assert_same, forbidding, step
from hyperpyyaml import load_hyperpyyaml
from speechbrain.integrations.numba.transducer_loss import Transducer

from librnnt.torch import accelerate, restore

pytestmark = pytest.mark.filterwarnings("error:librnnt cannot fuse")

RECIPE = """
modules:
    encoder: !new:speechbrain.nnet.linear.Linear {{input_size: 8, n_neurons: {width}}}
    predictor: !new:torch.nn.Embedding [6, {width}]
    Tjoint: !new:speechbrain.nnet.transducer.transducer_joint.Transducer_joint
        joint: sum
        nonlinearity: !name:torch.nn.{activation}
    transducer_lin: !new:speechbrain.nnet.linear.Linear {{input_size: {width}, n_neurons: 6, bias: False}}
    ctc_lin: !new:speechbrain.nnet.linear.Linear {{input_size: {width}, n_neurons: 6}}
transducer_cost: !name:{losses}.transducer_loss
    blank_index: 0
    reduction: {reduction}
ctc_cost: !name:{losses}.ctc_loss
    blank_index: 0
    reduction: {ctc_reduction}
"""
BATCH = (
    torch.randn(3, 6, 8, generator=torch.Generator().manual_seed(0)),
    torch.tensor([[1, 2, 0], [2, 5, 1], [3, 0, 0]]),
    torch.tensor([5, 6, 3]) / 6,
    torch.tensor([2, 3, 1]) / 3,
)
OLD_LOSS = Transducer, "apply"


class Recipe(speechbrain.Brain):
    def compute_forward(self, batch, stage):
        encoded = self.modules.encoder(batch[0])
        predicted = self.modules.predictor(torch.nn.functional.pad(batch[1], (1, 0)))
        hidden = self.modules.Tjoint(encoded.unsqueeze(2), predicted.unsqueeze(1))
        return self.modules.transducer_lin(hidden), self.modules.ctc_lin(encoded).log_softmax(-1)

    def compute_objectives(self, predictions, batch, stage):
        logits, log_probs = predictions
        transducer = self.hparams.transducer_cost(logits, *batch[1:])
        return 0.7 * transducer + 0.3 * self.hparams.ctc_cost(log_probs, *batch[1:])

    def on_stage_end(self, stage, stage_loss, epoch=None):
        self.hparams.history.append(stage_loss)


def brain_of(losses="speechbrain.nnet.losses", activation="GELU", reduction="mean", ctc_reduction="mean"):
    torch.manual_seed(0)
    hparams = load_hyperpyyaml(RECIPE.format(width=JOINER_WIDTH, **locals())) | {"history": []}
    options = {"device": "cpu", "noprogressbar": True}
    return Recipe(hparams["modules"], lambda weights: torch.optim.SGD(weights, 0.05), hparams, options)


def step_of(brain):
    stage = speechbrain.Stage.TRAIN
    return step(
        brain.modules, lambda _: brain.compute_objectives(brain.compute_forward(BATCH, stage), BATCH, stage)
    )


@pytest.mark.parametrize(
    ("reduction", "ctc_reduction"),
    [("mean", "mean"), ("mean", "batchmean"), ("sum", "sum"), ("none", "batch")],
)
def test_named_in_the_yaml(reduction, ctc_reduction):
    settings = {"reduction": reduction, "ctc_reduction": ctc_reduction}
    theirs = step_of(brain_of(**settings))
    brain = brain_of("librnnt.torch.speechbrain", **settings)
    with forbidding(OLD_LOSS):
        assert_same(step_of(brain), theirs)
        assert_same(fused := step_of(accelerate(brain)), theirs)
    assert not fused.made_logits


@pytest.mark.parametrize("activation", ["GELU", "LeakyReLU", "Tanh"])
def test_accelerate_and_restore(activation):
    brain = accelerate(brain_of(activation=activation))
    with forbidding(OLD_LOSS):
        ours = step_of(brain)
    theirs = step_of(restore(brain))
    assert_same(ours, theirs)
    assert theirs.made_logits and not ours.made_logits
    assert brain.hparams.transducer_cost.func is speechbrain.nnet.losses.transducer_loss


@pytest.mark.parametrize("fuse", [True, False])
def test_unk_is_the_blank(fuse):
    batch = BATCH[0], torch.tensor([[1, 2, 0], [2, 0, 1], [0, 0, 0]]), *BATCH[2:]

    def loss_of(brain):
        stage = speechbrain.Stage.TRAIN
        return brain.compute_objectives(brain.compute_forward(batch, stage), batch, stage)

    loss = loss_of(brain := accelerate(brain_of(), fuse=fuse))
    torch.testing.assert_close(loss, loss_of(brain_of()))
    loss.backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in brain.modules.parameters())


def halve_in_backward(brain):
    brain.modules.transducer_lin.register_full_backward_pre_hook(lambda _, given: (given[0] / 2,))


def halve_the_hidden_layers_gradient(brain):
    def hook(_module, given, _result):
        given[0].register_hook(lambda gradient: gradient / 2)

    brain.modules.transducer_lin.register_forward_hook(hook)


@pytest.mark.parametrize("meddle", [halve_in_backward, halve_the_hidden_layers_gradient])
def test_hooks_on_the_output_layer_count(meddle):
    meddle(brain := accelerate(brain_of()))
    with pytest.warns(UserWarning, match="hook"):
        ours = step_of(brain)
    assert_same(ours, step_of(restore(brain)))


FRACTIONS = precision.LABELS, precision.FRAMES / 5, precision.COUNTS / 2


@precision.EACH_PRECISION
def test_ctc_in_mixed_precision(dtype, autocast):
    def loss_of(brain, widen):
        return lambda logits: brain.hparams.ctc_cost(widen(logits.log_softmax(-1)), *FRACTIONS)

    # Outside autocast, torch's loss takes no half type.
    theirs = loss_of(brain_of(ctc_reduction="sum"), lambda x: x if autocast else x.float())
    ours = loss_of(accelerate(brain_of(ctc_reduction="sum")), lambda x: x)
    precision.assert_as_accurate(ours, theirs, precision.exact_ctc, precision.ctc_logits, 0, dtype, autocast)


@precision.EACH_PRECISION
@pytest.mark.parametrize("inputs_of", [precision.lattice_logits, precision.joiner_inputs])
def test_transducer_in_mixed_precision(inputs_of, dtype, autocast):
    layer = precision.passing_through(torch.nn.Linear(precision.CLASSES, precision.CLASSES)).to(dtype)

    def loss_of(brain):
        def loss(first, *others):
            logits = layer(brain.modules.Tjoint(first[:, :, None], others[0][:, None])) if others else first
            return brain.hparams.transducer_cost(logits.float(), *FRACTIONS)  # Numba has no bfloat16.

        return loss

    losses = loss_of(accelerate(brain_of(activation="Identity"))), loss_of(brain_of(activation="Identity"))
    precision.assert_as_accurate(*losses, precision.exact_transducer, inputs_of, 0, dtype, autocast)


def test_a_copy_can_be_restored():
    twin = copy.deepcopy(accelerate(brain_of()))
    assert not step_of(twin).made_logits
    assert restore(twin).hparams.transducer_cost.func is speechbrain.nnet.losses.transducer_loss


def test_fit():
    def fit(brain):
        batches = torch.utils.data.DataLoader([BATCH] * 2, batch_size=None)
        brain.fit(range(2), batches, batches)
        return brain.modules.state_dict(), torch.tensor(brain.hparams.history)

    theirs = fit(brain_of())
    with forbidding(OLD_LOSS):
        ours = fit(accelerate(brain_of()))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-5)
    assert ours[1][-1] < ours[1][0]
