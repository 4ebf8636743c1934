"""librnnt.torch inside the rest of PyTorch: the compiler, data loaders and other processes."""

import sys

import pytest
import torch
from conftest import random_batch, run
from torch.testing import assert_close
from torch_calls import opcheck

import librnnt
import librnnt.torch as ours


def tensors(*arguments, device="cpu", **options):
    return [torch.from_numpy(array).to(device) for array in random_batch(*arguments, **options)]


def test_opcheck(device):
    logits, labels, frames, counts = tensors(0, device=device)
    opcheck("rnnt_loss", [logits, labels, frames, counts])
    offsets = torch.nn.functional.pad((frames * (counts + 1)).cumsum(0), (1, 0))
    opcheck("packed_rnnt_loss", [logits.detach().flatten(0, 2), labels, frames, counts, offsets])
    logits, *transcripts = tensors(0, device=device, ctc=True)
    opcheck("ctc_loss", [logits.transpose(0, 1).contiguous().transpose(0, 1), *transcripts])
    opcheck("checked_ctc_loss", [logits.log_softmax(-1), *transcripts])


def test_one_compilation_serves_twenty_shapes(device):
    def step(logits, labels, frames, counts, flat):
        rnnt = ours.rnnt_loss(logits * 2, labels, frames, counts, blank=0)
        log_probs = logits[:, :, 0].log_softmax(-1).transpose(0, 1)
        padded = ours.ctc_loss(log_probs, labels, frames, counts, zero_infinity=True)
        return rnnt + padded + ours.ctc_loss(log_probs, flat, frames, counts, zero_infinity=True)

    compiled = torch.compile(step, fullgraph=True, dynamic=True)
    for seed in range(20):
        arguments = tensors(seed, 2 + seed % 5, 23 + seed, 7 + seed % 9, 11, device=device)
        arguments.append(
            torch.cat([row[:count] for row, count in zip(arguments[1], arguments[3], strict=True)])
        )
        logits = arguments[0].requires_grad_()
        with torch._dynamo.config.patch(error_on_recompile=seed > 0):
            values = [function(*arguments) for function in (compiled, step)]
        assert_close(*[(value, *torch.autograd.grad(value, logits)) for value in values])


class Costs(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, seed):
        logits, *transcripts = random_batch(seed, 4, 50, 20, 30)
        # Asks for threads by name, as a worker's own default is one.
        costs = torch.from_numpy(librnnt.rnnt_loss(logits, *transcripts, num_threads=2).costs)
        return costs, ours.rnnt_loss(*tensors(seed, 4, 50, 20, 30), blank=0, reduction="none")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_data_loader_worker():
    expected = [Costs()[seed] for seed in range(2)]
    loader = torch.utils.data.DataLoader(
        Costs(), None, num_workers=1, multiprocessing_context="fork", timeout=60
    )
    assert_close(list(loader), expected)


@pytest.mark.parametrize("imports", ["librnnt, torch", "torch, librnnt"])
def test_either_import_order(imports):
    program = f"""import {imports}, librnnt.torch
torch.ones(500, 500).exp().sum()
print(librnnt.torch.rnnt_loss(torch.zeros(1, 100, 21, 1024), torch.ones(1, 20).int(), [100], [20]).item())"""
    assert float(run(sys.executable, "-c", program)) == pytest.approx(780.221542)


def test_importing_librnnt_imports_no_framework():
    run(sys.executable, "-c", "import sys, librnnt; assert not {'torch', 'jax'} & set(sys.modules)")


def gradient_of_layer(utterances, wrap):
    torch.manual_seed(0)
    layer = torch.nn.Linear(6, 6)
    hidden, *transcripts = (tensor[utterances] for tensor in tensors(0, 4))
    model = wrap(layer)
    ours.rnnt_loss(model(hidden), *transcripts, blank=0).backward()
    return layer.weight.grad


def train_half(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    gradient = gradient_of_layer(slice(2 * rank, 2 * rank + 2), torch.nn.parallel.DistributedDataParallel)
    torch.save(gradient, f"{folder}/{rank}.pt")
    torch.distributed.destroy_process_group()


def test_two_processes_give_the_gradients_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_half, (tmp_path,), nprocs=2)
    for rank in range(2):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), gradient_of_layer(slice(None), lambda layer: layer))
