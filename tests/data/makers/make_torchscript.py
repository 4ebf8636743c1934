"""Writes the TorchScript files of torch/. It needs a PyTorch that has TorchScript. See ../README.md."""

import torch
from torch_files import Everything, example, other, record, registered, results, write_archive

everything = Everything()
traced, scripted = torch.jit.trace(everything, tuple(example)), torch.jit.script(everything)
assert all(
    f"{name}(" in f"{traced.inlined_graph}{scripted.inlined_graph}" for name in registered("librnnt_recorded")
)
for name, script in ("traced.jit", traced), ("scripted.jit", scripted):
    record(name, everything, other)
    write_archive(name, torch.jit.save, script)
write_archive("torchscript_results.pt", torch.save, results)
