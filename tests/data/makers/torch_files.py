"""What make_torch.py and make_torchscript.py share."""

import io
import zipfile

import torch
import torch_calls
from release import RELEASE

import librnnt.torch as ours
from librnnt.torch._dense_joiner import hidden_layer

FOLDER = RELEASE / "torch"
torch.manual_seed(0)
FOLDER.mkdir(exist_ok=True)
example, other = torch_calls.batch(), torch_calls.batch(1, (6, 8, 7), (3, 2, 1))
results = {}


def record(name, call, arguments):
    first = arguments[0].clone().requires_grad_()
    value = call(first, *arguments[1:])
    results[name] = tuple(arguments), value.detach(), *torch.autograd.grad(value.sum(), first)


def write_archive(name, save, saved):
    """Compressed, and without TorchScript's debug records, which hold the paths of the source."""
    file = io.BytesIO()
    save(saved, file)
    with zipfile.ZipFile(file) as whole, zipfile.ZipFile(FOLDER / name, "w") as kept:
        for entry in whole.namelist():
            if not entry.endswith(".debug_pkl"):
                kept.writestr(zipfile.ZipInfo(entry), whole.read(entry), zipfile.ZIP_DEFLATED)


def seeded(x, labels, frames, counts, concatenated, boundary):
    """A seed that is a tensor, and the hidden layer of a joiner that cannot be fused."""
    encoder, predictor, weight, seed = x[:, :, 0], x[:, 0], x[0, :6, 1], frames[0]
    of_joiner = encoder, predictor, weight, None, labels, frames, counts
    return (
        ours.joint_rnnt_loss(*of_joiner, dropout=0.2, seed=seed)
        + ours.joint_tdt_loss(*of_joiner, blank=3, durations=[0, 1], dropout=0.2, seed=seed)
        + ours.joint_multiblank_rnnt_loss(
            *of_joiner, blank=5, big_blank_durations=[2], dropout=0.2, seed=seed
        )
        + hidden_layer(encoder, predictor, frames, counts, "tanh", 0.2, seed, None).mean()
        + hidden_layer(encoder, predictor, frames, counts, "tanh", 0.2, 3, None).mean()
    )


class Everything(torch.nn.Module):
    """Each public function and module."""

    def __init__(self):
        super().__init__()
        self.calls = torch.nn.ModuleList(map(torch_calls.Calls, [*torch_calls.FUNCTIONS, seeded]))
        self.calls.append(torch_calls.AllModules())

    def forward(self, x, labels, frames, counts, concatenated, boundary):
        values = []
        for call in self.calls:
            values.append(call(x, labels, frames, counts, concatenated, boundary).flatten())
        return torch.cat(values)


def registered(namespace):
    return {name for name in torch._C._dispatch_get_all_op_names() if name.startswith(f"{namespace}::")}
