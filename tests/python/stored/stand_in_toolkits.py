"""The least of each toolkit that accelerate() recognises, under the toolkit's name.

Stored models name these classes. Those of a real toolkit would change with its releases.
"""

import contextlib
import functools
import sys
import types

import pytest
from torch import nn

PACKAGES = {}


class NotSwitched(Exception):
    pass


def of(package):
    def place(definition):
        definition.__module__ = package
        setattr(PACKAGES.setdefault(package, types.ModuleType(package)), definition.__name__, definition)
        return definition

    return place


@contextlib.contextmanager
def installed():
    with pytest.MonkeyPatch.context() as patch:
        for name, package in PACKAGES.items():
            patch.setitem(sys.modules, name, package)
        yield


class Part(nn.Module):
    """It computes nothing, so any result comes from librnnt."""

    def __init__(self, **attributes):
        super().__init__()
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, *arguments, **keywords):
        raise NotSwitched


def part(package, name, **methods):
    return of(package)(type(name, (Part,), methods))


def unswitched_loss(package, name):
    def loss(*arguments, **keywords):
        raise NotSwitched

    loss.__name__ = loss.__qualname__ = name
    return of(package)(loss)


# NeMo

NemoLoss = part("nemo", "RNNTLoss")
NemoCtcLoss = part("nemo", "CTCLoss")
NemoTdtLoss = part("nemo", "TDTLossNumba")
NemoJoiner = part("nemo", "RNNTJoint", joint=Part.forward, is_adapter_available=lambda self: False)


@of("nemo")
class ModelPT(Part):
    def change_vocabulary(self):
        raise NotSwitched

    def forward(self, encoder, predictor, *transcripts):
        ctc = self.ctc_loss(encoder.log_softmax(-1), *transcripts)
        return ctc + self.loss._loss(self.joint.joint(encoder, predictor), *transcripts)


def nemo():
    joiner = NemoJoiner(
        project_encoder=nn.Linear(4, 3),
        project_prednet=nn.Linear(4, 3),
        joint_net=nn.Sequential(nn.ReLU(), nn.Linear(3, 6)),
        temperature=1,
        masking_prob=0,
        log_softmax=None,
    )
    tdt = NemoTdtLoss(blank=3, durations=[0, 1], sigma=0.05, fastemit_lambda=0.1, reduction="sum")
    ctc = NemoCtcLoss(blank=3, config_reduction="mean_batch", zero_infinity=True)
    return ModelPT(joint=joiner, loss=NemoLoss(_loss=tdt), ctc_loss=ctc)


# ESPnet

WarpLoss = part("warprnnt_pytorch", "RNNTLoss")
EspnetCtc = part("espnet2", "CTC")
EspnetJoiner = part("espnet2", "JointNetwork")


@of("espnet2")
class ESPnetASRModel(Part):
    def forward(self, encoder, predictor, *transcripts):
        logits = self.joint_network(encoder[:, :, None], predictor[:, None])
        ctc = self.ctc.ctc_loss(encoder.transpose(0, 1).log_softmax(-1), *transcripts)
        return ctc + self.criterion_transducer(logits, *transcripts)


@of("espnet2")
class ESPnetASRTransducerModel(Part):
    _calc_transducer_loss = _calc_ctc_loss = Part.forward

    def forward(self, encoder, predictor, *transcripts):
        logits = self.joint_network(encoder[:, :, None], predictor[:, None])
        ctc = self._calc_ctc_loss(encoder, *transcripts)
        return ctc + self._calc_transducer_loss(encoder, logits, *transcripts)


def espnet_joiner():
    layers = {"lin_enc": nn.Linear(4, 3), "lin_dec": nn.Linear(4, 3), "lin_out": nn.Linear(3, 5)}
    return EspnetJoiner(joint_activation=nn.Tanh(), **layers)


def espnet():
    return ESPnetASRModel(
        use_transducer_decoder=True,
        joint_network=espnet_joiner(),
        criterion_transducer=WarpLoss(blank=0, reduction="mean", fastemit_lambda=0.1),
        ctc=EspnetCtc(ctc_type="builtin", ctc_loss=nn.CTCLoss()),
    )


def espnet_streaming():
    return ESPnetASRTransducerModel(
        joint_network=espnet_joiner(),
        criterion_transducer=None,
        use_k2_pruned_loss=False,
        use_auxiliary_ctc=True,
        fastemit_lambda=0.1,
        ctc_lin=nn.Linear(4, 5),
        ctc_dropout_rate=0.0,
    )


# SpeechBrain

SpeechBrainJoiner = part("speechbrain", "Transducer_joint")
transducer_loss = unswitched_loss("speechbrain", "transducer_loss")
ctc_loss = unswitched_loss("speechbrain", "ctc_loss")


@of("speechbrain")
class Brain:
    distributed_launch = False

    def __init__(self):
        joiner = SpeechBrainJoiner(joint="sum", nonlinearity=nn.LeakyReLU())
        self.modules = nn.ModuleDict({"joiner": joiner, "output": nn.Linear(4, 5)})
        self.hparams = types.SimpleNamespace(
            transducer_cost=functools.partial(transducer_loss, blank_index=0, reduction="sum"),
            ctc_cost=functools.partial(ctc_loss, blank_index=0, reduction="batchmean"),
        )

    def __call__(self, encoder, predictor, labels, frames, counts):
        transcripts = labels, frames / encoder.shape[1], counts / labels.shape[1]
        ctc = self.hparams.ctc_cost(encoder.log_softmax(-1), *transcripts)
        logits = self.modules.output(self.modules.joiner(encoder[:, :, None], predictor[:, None]))
        return ctc + self.hparams.transducer_cost(logits, *transcripts)


# transformers

ParakeetJoiner = part("transformers", "ParakeetRNNTJointNetwork")
LOSS_TYPES = {
    "TDT": unswitched_loss("transformers", "ParakeetForTDTLoss"),
    "RNNT": unswitched_loss("transformers", "ParakeetForRNNTLoss"),
    "CTC": unswitched_loss("transformers", "ForCTCLoss"),
}


@of("transformers")
class PreTrainedModel(Part):
    @property
    def loss_function(self):
        return vars(self).get("_loss_function", LOSS_TYPES[self.loss_type])

    @loss_function.setter
    def loss_function(self, function):
        self._loss_function = function

    def __call__(self, *arguments):
        return super().__call__(*arguments)[0]

    def forward(self, encoder, predictor, labels, frames, counts):
        if self.loss_type == "CTC":
            return self.loss_function(encoder, labels, frames, 0), encoder
        logits = self.joint(predictor[:, None], encoder[:, :, None])
        if self.loss_type == "RNNT":
            return self.loss_function(logits, labels, frames, counts, 0), logits
        return self.loss_function(logits[..., :4], logits[..., 4:], labels, frames, counts, 3, [0, 1]), logits


def transformers(loss_type):
    return PreTrainedModel(
        loss_type=loss_type, joint=ParakeetJoiner(activation=nn.ReLU(), head=nn.Linear(4, 6))
    )


MODELS = {
    "nemo": nemo,
    "espnet": espnet,
    "espnet_streaming": espnet_streaming,
    "speechbrain": Brain,
    **{f"transformers_{kind.lower()}": functools.partial(transformers, kind) for kind in LOSS_TYPES},
}
