"""Every PyTorch function and module as a graph: compiled, exported, traced, scripted, or in torch.fx."""

import io
import pickle

import pytest
import torch
from torch.testing import assert_close
from torch_calls import FUNCTIONS, AllModules, Calls, assert_same, batch, other_batch

import librnnt.torch as ours

pytestmark = [
    pytest.mark.filterwarnings("error::torch.jit.TracerWarning"),
    pytest.mark.filterwarnings("ignore:.*torch.jit.*(deprecated|not supported)"),
]
needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript"
)


@pytest.fixture(params=[*FUNCTIONS, AllModules], ids=lambda call: call.__name__)
def call(request):
    return AllModules() if request.param is AllModules else request.param


@pytest.fixture(autouse=True)
def forget_compilations():
    torch.compiler.reset()


def as_module(call):
    return call if isinstance(call, torch.nn.Module) else Calls(call)


def saved_and_loaded(script):
    file = io.BytesIO()
    torch.jit.save(script, file)
    return torch.jit.load(io.BytesIO(file.getvalue()))


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def test_compile(call):
    assert_same(compiled(call), call, batch())


def test_export_without_gradients_then_backward(call):
    program = torch.export.export(as_module(call), tuple(batch()), strict=False)
    assert_same(program.module(), call, batch(1, (5, 7), (1, 2)))


@needs_torchscript
@pytest.mark.parametrize("example_needs_gradient", [False, True])
def test_a_trace_serves_other_sizes(call, example_needs_gradient):
    example = batch()
    example.x.requires_grad_(example_needs_gradient)
    assert_same(saved_and_loaded(torch.jit.trace(call, tuple(example))), call, other_batch())


@needs_torchscript
def test_script(call):
    script = saved_and_loaded(torch.jit.script(call))
    # TorchScript optimises a graph once it has run.
    for given in (batch(), batch(1), other_batch()):
        assert_same(script, call, given)


def test_symbolic_trace(call):
    graph = torch.fx.symbolic_trace(as_module(call))
    assert_same(pickle.loads(pickle.dumps(graph)), call, other_batch())


def test_concatenated_targets_compile_with_default_settings_for_any_size():
    loss = compiled(ours.ctc_loss)
    transcripts = torch.tensor([1, 2, 1]), torch.tensor([4, 3]), torch.tensor([2, 1])
    assert loss(torch.zeros(4, 2, 3).log_softmax(-1), *transcripts).item() == pytest.approx(1.1736, abs=1e-4)
    x, _, frames, counts, concatenated, _ = other_batch()
    for lengths in (frames, counts), (frames.tolist(), tuple(counts.tolist())):
        given = x[:, :, 0].transpose(0, 1).log_softmax(-1), concatenated, *lengths
        assert_close(loss(*given), ours.ctc_loss(*given))


@pytest.mark.parametrize("fullgraph", [True, False])
def test_compiled_ranges_widen_as_eager_ones_do(fullgraph):
    ranges = torch.compile(ours.get_rnnt_prune_ranges, fullgraph=fullgraph, backend="aot_eager")
    posteriors = torch.rand(1, 10, 7), torch.rand(1, 11, 6)
    for boundary, width in ([0, 0, 10, 2], 6), ([0, 0, 5, 6], 2), (None, 3):
        given = *posteriors, boundary and torch.tensor([boundary]), 2
        assert ranges(*given).shape[2] == width
        assert_close(ranges(*given), ours.get_rnnt_prune_ranges(*given))


def test_transforms_compile():
    x, labels, frames, counts, *_ = batch()
    gradients = torch.func.vmap(torch.func.grad(lambda *utterance: ours.rnnt_loss(*utterance)))
    assert_close(compiled(gradients)(x, labels, frames, counts), gradients(x, labels, frames, counts))


@needs_torchscript
def test_a_traced_alignment_is_not_the_examples():
    log_probs, targets = torch.eye(2)[[1, 0, 0]][None].log_softmax(-1), torch.tensor([[1]])
    traced = torch.jit.trace(lambda *given: ours.forced_align(*given), (log_probs, targets))
    assert traced(log_probs.flip(1), targets)[0].tolist() == [[0, 0, 1]]


@needs_torchscript
def test_a_trace_follows_lengths_that_come_from_shapes():
    def loss(logits, targets):
        return ours.ctc_loss(logits.log_softmax(-1), targets, [logits.shape[0]], (targets.shape[1],))

    traced = torch.jit.trace(loss, (torch.randn(4, 1, 3), torch.tensor([[1]])))
    given = torch.randn(7, 1, 3), torch.tensor([[1, 2]])
    assert traced(*given) == loss(*given)


@needs_torchscript
def test_scripting_leaves_the_model_as_it_was_and_follows_eval():
    model = AllModules()
    model.joint.dropout = 0.3
    modules = list(model.modules())
    script = torch.jit.script(model)
    assert list(model.modules()) == modules
    in_training = script(*batch())
    assert_same(script.eval(), model.eval(), batch())
    assert not torch.equal(script(*batch()), in_training)
    script(*batch()).sum().backward()
    assert model.joint.output.weight.grad.any()


class Holder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.ctc = ours.CTCLoss()
        self.rnnt = ours.RNNTLoss(label_windows=torch.tensor([[[0, 2], [1, 4]]] * 2))
        self.joiner = ours.JointRNNTLoss(6, 5, return_kept_cells=True)

    def forward(self, x):
        return x + 1


@needs_torchscript
def test_a_model_that_merely_holds_losses_scripts():
    model = Holder()
    script = saved_and_loaded(torch.jit.script(model))
    assert script(torch.zeros(())) == 1
    x, *transcripts = batch()[:4]
    assert script.rnnt(x, *transcripts) == model.rnnt(x, *transcripts)
    with pytest.raises(RuntimeError, match="returns only the loss"):
        script.joiner(x[:, :, 0], x[:, 0], *transcripts)


@pytest.mark.parametrize("scripted", [False, pytest.param(True, marks=needs_torchscript)])
def test_a_loss_may_be_the_whole_graph(scripted):
    capture = torch.jit.script if scripted else torch.fx.symbolic_trace
    x, *transcripts = batch()[:4]
    for loss, scores in (
        (ours.CTCLoss(), [x[:, :, 0].transpose(0, 1).log_softmax(-1)]),
        (ours.ctc_loss, [x[:, :, 0].transpose(0, 1).log_softmax(-1)]),
        (ours.RNNTLoss(), [x]),
        (ours.rnnt_loss, [x]),
        (ours.JointRNNTLoss(6, 5), [x[:, :, 0], x[:, 0]]),
    ):
        assert capture(loss)(*scores, *transcripts) == loss(*scores, *transcripts)
