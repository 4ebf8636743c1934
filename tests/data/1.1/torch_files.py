"""What make_torch.py and make_torchscript.py share."""

import io
import sys
import zipfile
from pathlib import Path

import torch

import librnnt

FOLDER = Path(__file__).resolve().with_name("torch")
# torch_calls is that of 1.1's checkout.
sys.path += [
    str(FOLDER.parents[2] / "python/stored"),
    str(Path(librnnt.__file__).parents[3] / "tests/python"),
]
import stand_in_toolkits  # noqa: E402, F401
import torch_calls  # noqa: E402

assert librnnt.__version__ == "1.1.0"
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


class Everything(torch.nn.Module):
    """Each public function and module."""

    def __init__(self):
        super().__init__()
        self.calls = torch.nn.ModuleList(map(torch_calls.Calls, torch_calls.FUNCTIONS))
        self.calls.append(torch_calls.AllModules())

    def forward(self, x, labels, frames, counts, concatenated, boundary):
        values = []
        for call in self.calls:
            values.append(call(x, labels, frames, counts, concatenated, boundary).flatten())
        return torch.cat(values)


def registered(namespace):
    return {name for name in torch._C._dispatch_get_all_op_names() if name.startswith(f"{namespace}::")}
