"""The loss modules in training: what users do to the output layer, seeds, eval(), and TDT's omega."""

import copy
import io
import math
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrize, prune
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import librnnt.torch as ours

pytestmark = [
    pytest.mark.filterwarnings("ignore:librnnt cannot fuse"),
    pytest.mark.filterwarnings("ignore:.*(torch.jit|weight_norm).*(deprecated|not supported)"),
]

TDT, MULTIBLANK = {"blank": 0, "durations": [0, 1]}, {"blank": 8, "big_blank_durations": [2]}
# Each module, and the loss of logits that it must equal.
KINDS = {
    "rnnt": (ours.JointRNNTLoss, partial(ours.rnnt_loss, blank=0)),
    "tdt": (partial(ours.JointTDTLoss, **TDT), partial(ours.tdt_loss, **TDT)),
    "omega": (
        partial(ours.JointTDTLoss, **TDT, omega=1),
        lambda logits, *transcripts: ours.rnnt_loss(logits[..., :-2], *transcripts, blank=0),
    ),
    "multiblank": (
        partial(ours.JointMultiblankRNNTLoss, **MULTIBLANK),
        partial(ours.multiblank_rnnt_loss, **MULTIBLANK),
    ),
}
EACH_KIND = pytest.mark.parametrize("kind", KINDS)


def joiner_of(kind="rnnt", **options):
    torch.manual_seed(0)
    return KINDS[kind][0](6, 9, **options)


def inputs():
    random = torch.Generator().manual_seed(1)
    encoder, predictor = (torch.randn(2, rows, 6, generator=random).requires_grad_() for rows in (7, 4))
    labels = torch.tensor([[1, 2, 3], [4, 1, 0]])
    return encoder, predictor, labels, torch.tensor([7, 5]), torch.tensor([3, 2])


def step(loss_of, module, given=None):
    """The loss, and the gradients of the inputs and of all that the module trains."""
    given = given or inputs()
    module.zero_grad()
    loss = loss_of(*given)
    loss.sum().backward()
    return loss, [x.grad for x in (*given[:2], *module.parameters()) if x.requires_grad]


def unfused(joiner):
    joiner.output.register_forward_hook(lambda *_: None)
    return joiner


class Halving(nn.Linear):
    def forward(self, hidden):
        return super().forward(hidden) / 2


class HalvingCalls(nn.Linear):
    def __call__(self, hidden):
        return super().__call__(hidden) / 2


class DropWeights(nn.Module):
    def forward(self, weight):
        return nn.functional.dropout(weight, 0.5)


def add_lora(joiner):
    peft = pytest.importorskip("peft", reason="peft is not installed")
    peft.inject_adapter_in_model(
        peft.LoraConfig(r=2, target_modules=["output"], init_lora_weights=False), joiner
    )


OBSTACLES = {
    "lora": add_lora,
    "forward hook": lambda j: j.output.register_forward_hook(lambda _, __, logits: logits / 2),
    "pre-hook": lambda j: j.output.register_forward_pre_hook(lambda _, given: given[0] / 2),
    "backward hook": lambda j: j.output.register_full_backward_hook(lambda _, given, __: (given[0] / 2,)),
    "backward pre-hook": lambda j: j.output.register_full_backward_pre_hook(lambda _, given: (given[0] / 2,)),
    "prune": lambda j: prune.l1_unstructured(j.output, "weight", 0.3),
    "spectral_norm": lambda j: nn.utils.spectral_norm(j.output),
    "weight_norm": lambda j: nn.utils.weight_norm(j.output),
    "subclass": lambda j: setattr(j, "output", Halving(6, 9)),
    "subclass's __call__": lambda j: setattr(j, "output", HalvingCalls(6, 9)),
    "replaced": lambda j: setattr(j, "output", nn.Sequential(nn.LayerNorm(6), nn.Linear(6, 9))),
    "patched": lambda j: setattr(j.output, "forward", lambda x: nn.Linear.forward(j.output, x) / 2),
}
PARAMETRISATIONS = {
    "random": lambda j: parametrize.register_parametrization(j.output, "weight", DropWeights()),
    "spectral": lambda j: nn.utils.parametrizations.spectral_norm(j.output),
}


def assert_trains_as_its_logits(kind, change):
    def train(by_logits):
        change(joiner := joiner_of(kind))
        optimiser = torch.optim.SGD(joiner.parameters(), 0.1)

        def of_logits(encoder, predictor, *transcripts):
            return KINDS[kind][1](joiner.logits(encoder[:, :, None], predictor[:, None]), *transcripts)

        for seed in range(2):
            torch.manual_seed(seed)
            result = step(of_logits if by_logits else joiner, joiner)
            optimiser.step()
        assert all(gradient.any() for gradient in result[1])
        return result

    assert_close(train(False), train(True), rtol=1e-5, atol=1e-5)


@EACH_KIND
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_layer_that_does_more_than_its_product_is_called(kind, obstacle):
    with pytest.warns(UserWarning, match="cannot fuse"):
        assert_trains_as_its_logits(kind, OBSTACLES[obstacle])


def test_a_hook_on_all_modules_counts():
    def halve(module, _, result):
        return result / 2 if isinstance(module, nn.Linear) else None

    with nn.modules.module.register_module_forward_hook(halve):
        assert_trains_as_its_logits("rnnt", lambda _: None)


@EACH_KIND
@pytest.mark.parametrize("name", PARAMETRISATIONS)
def test_a_parametrisation_is_fused_and_runs_once(kind, name, recwarn):
    assert_trains_as_its_logits(kind, PARAMETRISATIONS[name])
    assert not recwarn


RANGES = torch.tensor([[0, 0, 1, 1, 2, 2, 2], [0, 0, 0, 1, 1, 1, 1]])[..., None] + torch.arange(2)
OPTIONS = [
    ("rnnt", {"dropout": 0.3, "seed": 2**63 + 5, "activation": "gelu", "reduction": "none"}),
    ("rnnt", {"dropout": 0.6, "seed": -1, "ranges": RANGES, "lattice": "modified", "delay_penalty": 0.1}),
    ("rnnt", {"label_windows": torch.tensor([[[0, 2], [1, 4], [2, 6]]] * 2), "clamp": 0.1, "bias": False}),
    ("tdt", {"dropout": 0.3, "seed": 1, "sigma": 0.05, "fastemit_lambda": 0.1, "every_row": True}),
    ("multiblank", {"dropout": 0.3, "seed": 1, "reduction": "mean_volume"}),
]


@pytest.mark.parametrize(("kind", "options"), OPTIONS)
def test_options_and_padding_mean_the_same_without_fusing(kind, options):
    def result(joiner):
        given = inputs()
        given[0].data[1, 5:] = given[1].data[1, 3:] = math.nan
        return step(joiner, joiner, given)

    assert_close(result(unfused(joiner_of(kind, **options))), result(joiner_of(kind, **options)))


def test_one_utterance_and_the_counts_without_fusing():
    given = [x[0] for x in inputs()]
    options = {"dropout": 0.3, "seed": 1, "return_kept_cells": True, "return_full_rows": True}
    loss, *counts = unfused(joiner_of(**options))(*given)
    assert_close(loss, joiner_of(**options)(*given)[0])
    assert [count.tolist() for count in counts] == [7 * 4] * 2


def losses_of(call, count=3):
    return torch.stack([call(*inputs()) for _ in range(count)]).detach()


@EACH_KIND
def test_a_seed_gives_each_step_a_new_reproducible_mask(kind):
    joiner, twin, late = [joiner_of(kind, dropout=0.3, seed=seed) for seed in (1, 1, None)]
    late.options["seed"] = 1
    expected = losses_of(joiner)
    assert len(expected.unique()) == 3
    losses_of(twin.eval())
    assert_close([losses_of(twin.train()), losses_of(late)], [expected] * 2)
    assert_close(losses_of(partial(joiner, seed=1)), expected[0].expand(3))
    assert not torch.isin(losses_of(joiner_of(kind, dropout=0.3, seed=2)), expected).any()
    assert_close(losses_of(copy.deepcopy(joiner)), losses_of(joiner))
    assert list(joiner.state_dict()) == ["output.weight", "output.bias"]


def compiled(model, fullgraph):
    torch.compiler.reset()
    return torch.compile(model, fullgraph=fullgraph, backend="aot_eager")


CHECKPOINTS = {
    "reentrant": lambda joiner: partial(checkpoint, joiner, use_reentrant=True),
    "plain": lambda joiner: partial(checkpoint, joiner, use_reentrant=False),
    "of a graph": lambda joiner: partial(checkpoint, compiled(joiner, True), use_reentrant=False),
    "in a graph": lambda joiner: compiled(lambda *x: checkpoint(joiner, *x, use_reentrant=False), False),
}


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_checkpoint_repeats_each_steps_mask(name):
    def result(wrap):
        joiner = joiner_of(dropout=0.3, seed=1)
        call = wrap(joiner)
        return step(lambda *given: call(*given) + 2 * call(*given), joiner), joiner(*inputs())

    assert_close(result(CHECKPOINTS[name]), result(lambda joiner: joiner))


def test_a_checkpoint_that_cannot_repeat_the_mask_is_refused():
    joiner = joiner_of(dropout=0.3, seed=77)
    with pytest.raises(ValueError, match="leave out the seed"):
        step(partial(checkpoint, joiner, use_reentrant=False, preserve_rng_state=False), joiner)


def test_a_seeded_joiner_under_torch_func():
    joiner, twin = joiner_of(dropout=0.3, seed=1), joiner_of(dropout=0.3, seed=1)
    for _ in range(2):
        assert_close(torch.func.grad(joiner)(*inputs()), step(twin, twin)[1][0])


class Model(nn.Module):
    def __init__(self, loss):
        super().__init__()
        self.loss = loss

    def forward(self, encoder, predictor, labels, frames, counts):
        return self.loss(encoder, predictor, labels, frames, counts)


class OfLogits(Model):
    def forward(self, encoder, predictor, labels, frames, counts):
        return self.loss(encoder[:, :, None] + predictor[:, None], labels, frames, counts)


def saved_and_loaded(script):
    torch.jit.save(script, file := io.BytesIO())
    return torch.jit.load(io.BytesIO(file.getvalue()))


GRAPHS = {
    "compile": partial(compiled, fullgraph=False),
    "fullgraph": partial(compiled, fullgraph=True),
    "export": lambda model: torch.export.export(model, inputs(), strict=False).module(),
    "fx": torch.fx.symbolic_trace,
    "trace": lambda model: saved_and_loaded(torch.jit.trace(model, inputs(), check_trace=False)),
    "script": lambda model: saved_and_loaded(torch.jit.script(model)),
}


@pytest.fixture(params=GRAPHS)
def graph(request):
    if request.param in ("trace", "script") and not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch has no TorchScript")
    return GRAPHS[request.param]


@pytest.mark.parametrize("hooked", [False, True])
def test_a_graph_draws_a_seeded_joiners_masks(graph, hooked):
    joiner, twin = joiner_of(dropout=0.3, seed=1), joiner_of(dropout=0.3, seed=1)
    if hooked:
        joiner.output, twin.output = [nn.Sequential(module.output) for module in (joiner, twin)]
    if hooked and graph is GRAPHS["script"]:
        with pytest.raises(ValueError, match="cannot be scripted, because its output layer is a"):
            graph(Model(joiner))
        return
    call = graph(Model(joiner))
    if graph is GRAPHS["trace"]:
        twin(*inputs())  # Tracing is a step.
    assert_close(losses_of(call), losses_of(twin))


def test_a_graph_draws_unseeded_masks(graph):
    assert len(losses_of(graph(Model(joiner_of(dropout=0.3)))).unique()) == 3


@pytest.mark.parametrize("fused", [False, True])
def test_a_graph_draws_omega_on_every_run(graph, fused):
    def model_with(omega):
        if fused:
            return Model(joiner_of("tdt", omega=omega))
        return OfLogits(ours.TDTLoss(0, [1], omega=omega, inplace=True))

    def result(call):
        loss = call(*(given := inputs()))
        return loss, torch.autograd.grad(loss, given[0])[0]

    (plain, tdt), call = [result(model_with(omega)) for omega in (1, 0)], graph(model_with(0.5))
    found = [result(call) for _ in range(16)]
    are_plain = [bool(loss.isclose(plain[0])) for loss, _ in found]
    assert 2 <= sum(are_plain) <= 14
    assert_close(found, [plain if is_plain else tdt for is_plain in are_plain])


@EACH_KIND
def test_options_agree_with_eval_and_logits(kind):
    joiner = joiner_of(kind).eval()
    joiner.options.update(activation="relu", dropout=0.5)
    encoder, predictor, *transcripts = inputs()
    loss_of = KINDS["tdt" if kind == "omega" else kind][1]
    expected = loss_of(joiner.output((encoder[:, :, None] + predictor[:, None]).relu()), *transcripts)
    assert_close(joiner(encoder, predictor, *transcripts), expected)
    assert_close(loss_of(joiner.logits(encoder[:, :, None], predictor[:, None]), *transcripts), expected)


def test_dropout_in_a_call_applies_only_in_training():
    joiner = joiner_of()
    assert joiner(*inputs(), dropout=0.5) != joiner(*inputs())
    assert joiner.eval()(*inputs(), dropout=0.5) == joiner(*inputs())


@pytest.mark.parametrize("packed", [False, True])
def test_omega_with_inplace(packed):
    def result(inplace):
        torch.manual_seed(0)
        leaf = torch.randn((10, 12) if packed else (1, 5, 2, 12), requires_grad=True)
        loss = ours.TDTLoss(-1, range(5), omega=1, inplace=inplace)(leaf * 1, [[1]], [5], [1])
        return loss, torch.autograd.grad(loss, leaf)

    assert_close(result(True), result(False))
