"""The feature transforms as a PyTorch module."""

import numpy as np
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
