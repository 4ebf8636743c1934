"""Every PyTorch function and module under torch.func, batched gradients, and tensors without data."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.func import functionalize, grad, jacrev, vmap
from torch.testing import assert_close
from torch_calls import FUNCTIONS, AllModules, Batch, batch, value_and_gradient

import librnnt.torch as ours

pytestmark = pytest.mark.filterwarnings("error:.*(librnnt|log_probs)")


@pytest.fixture(params=[*FUNCTIONS, AllModules], ids=lambda call: call.__name__)
def call(request):
    return AllModules() if request.param is AllModules else request.param


def summed(call):
    return lambda *given: call(*given).sum()


def test_grad_and_functionalize(call):
    given = batch()
    value, gradient = value_and_gradient(call, given)
    assert_close(grad(summed(call))(*given), gradient)
    assert_close(functionalize(call)(*given), value)
    assert_close(functionalize(grad(summed(call)))(*given), gradient)
    assert_close(value_and_gradient(functionalize(call), given), (value, gradient))


def test_vmap_inside_and_outside_grad(call):
    batches = batch(), batch(1, (5, 7), (1, 2))
    stacked = Batch(*map(torch.stack, zip(*batches, strict=True)))
    values, gradients = map(torch.stack, zip(*[value_and_gradient(call, b) for b in batches], strict=True))
    assert_close(value_and_gradient(vmap(call), stacked), (values, gradients))
    assert_close(vmap(grad(summed(call)))(*stacked), gradients)
    assert_close(grad(summed(vmap(call)))(*stacked), gradients)
    shared = vmap(call, (2, *[None] * 5))(stacked.x.movedim(0, 2), *batches[0][1:])
    assert_close(shared, torch.stack([call(x, *batches[0][1:]) for x in stacked.x]))


def test_batched_gradients(call):
    x, *others = batch()
    value = call(x.requires_grad_(), *others)
    upstreams = torch.randn(3, *value.shape)

    def gradient(upstream, **options):
        return torch.autograd.grad(value, x, upstream, retain_graph=True, **options)[0]

    found = gradient(upstreams, is_grads_batched=True), vmap(gradient)(upstreams)
    jacobian = jacrev(call)(x, *others)
    expected = torch.tensordot(upstreams, jacobian, value.dim())
    assert_close(found, (expected, expected))
    assert_close(gradient(upstreams[0]), expected[0])


@pytest.mark.parametrize("inference", [False, True])
def test_backward_does_not_depend_on_the_callers_integers(call, inference):
    given = batch()
    expected = value_and_gradient(call, given)[1]
    for way in (call, functionalize(call)):
        with torch.inference_mode(inference):
            integers = [tensor.int() for tensor in given[1:]]
        value = way(given.x.requires_grad_(), *integers)
        with torch.inference_mode(inference):
            for tensor in integers:
                tensor.fill_(1)
        assert_close(torch.autograd.grad(value.sum(), given.x)[0], expected)


@pytest.mark.parametrize("integers", ["cpu", "meta"])
def test_meta_tensors(call, integers):
    given = batch()
    expected = value_and_gradient(call, given)
    call = call.to("meta") if isinstance(call, torch.nn.Module) else call
    found = value_and_gradient(call, Batch(given.x.to("meta"), *[x.to(integers) for x in given[1:]]))
    assert [(x.is_meta, x.shape, x.dtype) for x in found] == [(True, x.shape, x.dtype) for x in expected]


def test_fake_tensors(call):
    given = batch()
    shape = call(*given).shape
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        assert call(*map(mode.from_tensor, given)).shape == shape


def test_second_derivatives_raise_rather_than_give_zero():
    x, labels, frames, counts, *_ = batch()

    def loss(x):
        return ours.rnnt_loss(x, labels, frames, counts)

    with pytest.raises(RuntimeError, match="no second derivative"):
        grad(lambda x: grad(loss)(x).square().sum())(x)
    with pytest.raises(RuntimeError, match="no forward mode"):
        torch.func.hessian(loss)(x)


def test_gradients_of_a_joiners_layer_for_each_utterance():
    x, labels, frames, counts, *_ = batch()
    joiner = ours.JointRNNTLoss(6, 5)
    utterances = x[:, :, 0], x[:, 0], labels, frames, counts

    def loss(parameters, *utterance):
        return torch.func.functional_call(joiner, parameters, utterance)

    found = vmap(grad(loss), (None, 0, 0, 0, 0, 0))(dict(joiner.named_parameters()), *utterances)
    for b, cost in enumerate(joiner(*utterances, reduction="none")):
        expected = torch.autograd.grad(cost, list(joiner.parameters()), retain_graph=True)
        assert_close([gradients[b] for gradients in found.values()], expected)


def test_the_backward_operator_gives_autograds_gradient():
    x, labels, frames, counts, *_ = batch()
    arguments = x[:, :, 0].requires_grad_(), labels, frames, counts, 0, False, False, 0.0, "best"
    outputs = torch.ops.librnnt.ctc_loss(*arguments, True)
    found = torch.ops.librnnt.ctc_loss_backward(*arguments, outputs, torch.ones(2), [0])
    assert_close(found, torch.autograd.grad(outputs[0].sum(), arguments[0]))
