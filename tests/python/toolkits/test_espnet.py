"""accelerate() on tiny models that ESPnet's own tasks build."""

import copy
import sys
import types

import pytest
import toolkit_precision as precision
import torch
from comparing import JOINER_WIDTH, assert_same, assert_switches, forbidding, simulated_gpu, step
from definitions import transducer_costs
from espnet2.asr.transducer.rnnt_multi_blank.rnnt_multi_blank import MultiblankRNNTLossNumba
from espnet2.asr.transducer.rnnt_multi_blank.utils.cuda_utils import gpu_rnnt
from espnet2.asr_transducer.joint_network import JointNetwork
from espnet2.tasks.asr import ASRTask
from espnet2.tasks.asr_transducer import ASRTransducerTask

from librnnt.torch import accelerate, restore, warprnnt_pytorch

pytestmark = pytest.mark.filterwarnings("error:librnnt cannot fuse")


class RNNTLoss(torch.nn.Module):
    """The definition, in the place of warp-transducer's package, which has to be compiled by hand."""

    __module__ = "warprnnt_pytorch"

    def __init__(self, blank=0, fastemit_lambda=0.001, reduction="mean"):
        super().__init__()
        self.blank, self.fastemit_lambda, self.reduction = blank, fastemit_lambda, reduction

    def forward(self, acts, *given):
        return transducer_costs(acts.log_softmax(-1), *given, self.blank, self.fastemit_lambda).mean()[None]


OLD_LOSSES = [(RNNTLoss, "forward"), (MultiblankRNNTLossNumba, "forward")]


@pytest.fixture(autouse=True)
def warp_transducer(monkeypatch):
    monkeypatch.setitem(sys.modules, "warprnnt_pytorch", types.ModuleType("warprnnt_pytorch"))
    sys.modules["warprnnt_pytorch"].RNNTLoss = RNNTLoss


def build(task, **settings):
    arguments = task.get_parser().parse_args([])
    tokens = ["<blank>", "<unk>", "a", "b", "<space>", "<sos/eos>"]
    vars(arguments).update(token_list=tokens, input_size=8, normalize=None, **settings)
    torch.manual_seed(0)
    return task.build_model(arguments).train()


def asr_model(activation="tanh", ctc_type="builtin", **model_conf):
    transducer = {"decoder": "transducer", "decoder_conf": {"hidden_size": 6}}
    return build(
        ASRTask,
        encoder="rnn",
        encoder_conf={"num_layers": 1, "hidden_size": 6, "output_size": 6, "subsample": [1]},
        joint_net_conf={"joint_space_size": JOINER_WIDTH, "joint_activation_type": activation},
        ctc_conf={"ctc_type": ctc_type},
        model_conf={"ctc_weight": 0.3} | model_conf,
        **({"decoder": None} if model_conf.get("ctc_weight") == 1 else transducer),
    )


def transducer_model(activation="tanh", **model_conf):
    return build(
        ASRTransducerTask,
        encoder_conf={
            "input_conf": {"subsampling_factor": 2, "conv_size": 4},
            "body_conf": [{"block_type": "conv1d", "output_size": 6, "kernel_size": 1}],
        },
        decoder_conf={"embed_size": 6, "hidden_size": 6},
        joint_network_conf={"joint_space_size": JOINER_WIDTH, "joint_activation_type": activation},
        model_conf=model_conf,
    )


def outputs_of(model):
    frames = torch.tensor([6, 5, 4] if hasattr(model, "blank_id") else [20, 16, 12])
    speech = torch.randn(3, int(frames[0]), 8, generator=torch.Generator().manual_seed(0))
    tokens = [["a", "b", None], ["b", "<space>", "a"], ["a", None, None]]
    text = torch.tensor([[model.token_list.index(token) if token else -1 for token in row] for row in tokens])
    return model(speech, frames, text, (text >= 0).sum(1))


def loss_of(model):
    return outputs_of(model)[0]


BOTH_MODELS = pytest.mark.parametrize("make", [asr_model, transducer_model])


@BOTH_MODELS
@pytest.mark.parametrize("activation", ["tanh", "relu", "leaky_relu", "identity"])
def test_transducer(make, activation):
    assert_switches(make(activation), loss_of, OLD_LOSSES, fused=True)


@BOTH_MODELS
def test_another_activation_switches_only_the_loss(make):
    with pytest.warns(UserWarning, match="Swish"):
        assert_switches(make("swish"), loss_of, OLD_LOSSES, fused=False)


@pytest.mark.parametrize("fuse", [True, False])
def test_fastemit_and_auxiliary_losses(fuse):
    model = transducer_model(
        fastemit_lambda=0.3,
        auxiliary_ctc_weight=0.4,
        auxiliary_ctc_dropout_rate=0.2,
        auxiliary_lm_loss_weight=0.1,
    )
    assert_switches(model, loss_of, OLD_LOSSES, fused=fuse, fuse=fuse)


def test_a_label_may_be_the_blank():
    def with_blank(model):
        speech = torch.randn(2, 6, 8, generator=torch.Generator().manual_seed(0))
        return model(
            speech, torch.tensor([6, 5]), torch.tensor([[2, 0, 3], [3, 2, -1]]), torch.tensor([3, 2])
        )[0]

    theirs = step(asr_model(), with_blank)
    assert_same(step(accelerate(asr_model()), with_blank), theirs)


TRANSCRIPTS = precision.LABELS, precision.FRAMES, precision.COUNTS


@precision.EACH_PRECISION
@pytest.mark.parametrize("streaming", [False, True])
def test_ctc_in_mixed_precision(streaming, dtype, autocast):
    def loss_of(model):
        if not streaming:
            return lambda logits: 2 * model.ctc.loss_fn(logits.transpose(0, 1), *TRANSCRIPTS)
        model.ctc_lin = torch.nn.Identity()
        # Outside autocast, torch's loss takes no half type.
        return lambda logits: 2 * model._calc_ctc_loss(logits if autocast else logits.float(), *TRANSCRIPTS)

    model = transducer_model(auxiliary_ctc_weight=0.4) if streaming else asr_model()
    losses = loss_of(accelerate(copy.deepcopy(model))), loss_of(model)
    precision.assert_as_accurate(*losses, precision.exact_ctc, precision.ctc_logits, 0, dtype, autocast)


@precision.EACH_PRECISION
@pytest.mark.parametrize("inputs_of", [precision.lattice_logits, precision.joiner_inputs])
def test_transducer_in_mixed_precision(inputs_of, dtype, autocast):
    def loss_of(model):
        def loss(first, *others):
            logits = model.joint_network(first[:, :, None], others[0][:, None], True) if others else first
            return 2 * model._calc_transducer_loss(first, logits, *TRANSCRIPTS)

        return loss

    model = transducer_model()
    model.joint_network = JointNetwork(*[precision.CLASSES] * 4, joint_activation_type="identity").to(dtype)
    precision.passing_through(model.joint_network.lin_out)
    losses = loss_of(accelerate(copy.deepcopy(model))), loss_of(model)
    precision.assert_as_accurate(*losses, precision.exact_transducer, inputs_of, 0, dtype, autocast)


def test_ctc_alone():
    assert_switches(asr_model(ctc_weight=1.0), loss_of, fused=None)


def test_another_ctc_type_is_left_and_reported(capsys):
    model = asr_model(ctc_type="builtin2")
    theirs = step(model, loss_of)
    assert_same(step(accelerate(model), loss_of), theirs)
    assert "CTC is left as it was" in capsys.readouterr().err


def test_multi_blank_against_espnets_cuda_kernels():
    model = asr_model(transducer_multi_blank_durations=[2, 3])
    with simulated_gpu(MultiblankRNNTLossNumba, gpu_rnnt):
        assert_switches(model, loss_of, OLD_LOSSES, fused=True)


@pytest.mark.parametrize("make", [asr_model, lambda: transducer_model(fastemit_lambda=0.3)])
def test_our_module_in_the_place_of_the_package(make):
    theirs = step(make(), loss_of)
    sys.modules["warprnnt_pytorch"] = warprnnt_pytorch
    model = make()
    with forbidding(*OLD_LOSSES, ctc=False):
        assert_same(step(model, loss_of), theirs)
    assert_switches(model, loss_of, OLD_LOSSES, fused=True)


def test_the_transducer_model_needs_no_warp_transducer():
    theirs = step(transducer_model(), loss_of)
    sys.modules["warprnnt_pytorch"] = None
    assert_same(step(accelerate(transducer_model()), loss_of), theirs)


@BOTH_MODELS
def test_validation_is_unchanged(make):
    model = make(report_cer=True, report_wer=True).eval()
    with torch.no_grad():
        theirs = outputs_of(model)[1]
        ours = outputs_of(accelerate(model))[1]
    assert theirs["cer_transducer"] is not None
    torch.testing.assert_close(ours, theirs)


@BOTH_MODELS
def test_copy_and_restore(make):
    model = make()
    names = list(model.state_dict())
    twin = copy.deepcopy(accelerate(model))
    theirs = step(restore(model), loss_of)
    with forbidding(*OLD_LOSSES):
        ours = step(twin, loss_of)
    assert_same(ours, theirs)
    assert theirs.made_logits and not ours.made_logits and list(twin.state_dict()) == names
