"""The feature transforms as a PyTorch module."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from test_features import MODEL
from torch_calls import opcheck

import librnnt.torch
from librnnt import FeatureTransform


def test_the_torch_module_equals_numpy(device):
    transform = FeatureTransform.loads(MODEL)
    module = librnnt.torch.FeatureTransform(transform).to(device)
    features, upstream = (np.random.default_rng(0).standard_normal((2, 7, dim), np.float32) for dim in (4, 6))
    leaf = torch.tensor(features, device=device, requires_grad=True)
    output = module(leaf, [7, 4])
    assert_allclose(output.detach().cpu(), transform(features, [7, 4]), atol=1e-6)
    output.backward(torch.tensor(upstream, device=device))
    of_features, of_parameters = transform.backward(features, upstream, [7, 4])
    assert_allclose(leaf.grad.cpu(), of_features, atol=1e-5)
    torch.optim.SGD(module.parameter_groups(0.1)).step()
    transform.update(of_parameters, 0.1)
    assert_allclose(module.to_numpy().parameters, transform.parameters, atol=1e-5)
    assert module(leaf[0]).shape == (7, 6)
    opcheck("splice", [leaf.detach()], offsets=[-1, 2])
    opcheck("rescale", [leaf.detach(), torch.ones(4, device=device)])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_a_converted_model_runs_with_the_values_unrounded(device, dtype):
    transform = FeatureTransform(2).add_shift([-100.03, 0.1]).rescale([7.001, 1e-8])
    model = torch.nn.Sequential(librnnt.torch.FeatureTransform(transform), torch.nn.Linear(2, 1))
    features = torch.tensor([[100.0, 3]], dtype=dtype, device=device, requires_grad=True)
    assert model.to(device)[0](features).dtype == torch.float32
    model.to(dtype)
    expected = torch.tensor(transform([[100, 3]]), device=device)
    torch.testing.assert_close(model[0](features), expected.to(dtype), rtol=0, atol=0)
    model(features).sum().backward()
    assert all(x.grad.isfinite().all() for x in (features, *model.parameters()))
    assert model[0].to_numpy().dumps() == transform.dumps()
    torch.testing.assert_close(model.float()[0](features), expected, rtol=0, atol=0)


def test_a_transform_without_values_follows_its_model():
    module = librnnt.torch.FeatureTransform(FeatureTransform(2).splice([0, 1])).half().cpu()
    assert module(torch.ones(3, 2)).dtype == torch.float16


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_numpy_takes_any_float_type(dtype):
    pytest.importorskip("ml_dtypes")
    assert FeatureTransform(1).add_shift([0.5])(np.ones((1, 1), dtype)) == 1.5
