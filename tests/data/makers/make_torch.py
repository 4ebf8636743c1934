"""Writes the release's modules.pt and torch/. See ../README.md."""

import copy
import functools
import pickle

import stand_in_toolkits
import torch
from torch_files import (
    FOLDER,
    Everything,
    example,
    other,
    record,
    registered,
    results,
    write_archive,
)

import librnnt
import librnnt.torch as ours
from librnnt._native.table import OPERATORS
from librnnt.torch import k2, speechbrain, warprnnt_pytorch

# Modules, in the form of 1.0's file.

transcripts = torch.tensor([[1, 2], [2, 0]]), torch.tensor([5, 4]), torch.tensor([2, 1])
of_logits = torch.randn(2, 5, 3, 6), *transcripts
of_joiner = torch.randn(2, 5, 4), torch.randn(2, 3, 4), *transcripts
of_ctc = of_joiner[0].transpose(0, 1), *transcripts
windows = torch.tensor([[[0, 2], [1, 4]]] * 2)
transform = librnnt.FeatureTransform(4).splice([-1, 0]).copy_columns([0, 3, 5]).length_norm()
transform.add_shift([0.5] * 3).rescale([2.0] * 3, 0)
calls = {
    "RNNTLoss": (ours.RNNTLoss(), of_logits),
    "RNNTLoss with options": (
        ours.RNNTLoss(0, 0.5, "mean_volume", log_probs=True, label_windows=windows, kernels="baseline"),
        of_logits,
    ),
    "CTCLoss": (ours.CTCLoss(3, "mean_batch", True, log_probs=False, clamp=0.5), of_ctc),
    "TDTLoss": (ours.TDTLoss(3, [0, 1], 0.05, log_probs=True, fastemit_lambda=0.1), of_logits),
    "JointRNNTLoss": (
        ours.JointRNNTLoss(4, 6, activation="gelu", dropout=0.25, seed=7, every_row=True),
        of_joiner,
    ),
    "JointTDTLoss": (ours.JointTDTLoss(4, 6, blank=3, durations=[0, 1], sigma=0.05, bias=False), of_joiner),
    "JointTDTLoss with omega": (ours.JointTDTLoss(4, 6, blank=3, durations=[0, 1], omega=1.0), of_joiner),
    "JointMultiblankRNNTLoss": (
        ours.JointMultiblankRNNTLoss(4, 6, blank=5, big_blank_durations=[2], sigma=0.05, reduction="none"),
        of_joiner,
    ),
    "FeatureTransform": (ours.FeatureTransform(transform), (of_joiner[0], transcripts[1])),
    "warprnnt_pytorch.RNNTLoss": (warprnnt_pytorch.RNNTLoss(3, 0.25, "sum"), of_logits),
}
# A call would move a seeded module on to its next mask.
cases = {
    name: (module, module.state_dict(), arguments, copy.deepcopy(module)(*arguments).detach())
    for name, (module, arguments) in calls.items()
}
torch.save(cases, FOLDER.parent / "modules.pt")

# Every other file is a call, whose arguments, result and gradient go into results.pt.


for name, make in stand_in_toolkits.MODELS.items():
    model = ours.accelerate(make(), quiet=True)
    record(f"accelerated_{name}.pt", model, of_joiner)
    with stand_in_toolkits.installed():
        write_archive(f"accelerated_{name}.pt", torch.save, model)

# These modules have only functions, which a model or a recipe may hold.
boundary = torch.tensor([[0, 0, 2, 5], [0, 0, 1, 4]])
fractions = transcripts[0], transcripts[1] / 5, transcripts[2] / 2
for name, function, arguments in (
    ("k2", functools.partial(k2.rnnt_loss, reduction="sum"), (*of_logits[:2], 0, boundary)),
    ("speechbrain_ctc", speechbrain.ctc_loss, (of_joiner[0].log_softmax(-1), *fractions, 0)),
    ("speechbrain_transducer", speechbrain.transducer_loss, (of_logits[0], *fractions, 0)),
    ("warprnnt_pytorch", warprnnt_pytorch.rnnt_loss, of_logits),
):
    record(f"function_{name}.pickle", function, arguments)
    (FOLDER / f"function_{name}.pickle").write_bytes(pickle.dumps(function, 4))

path = torch.tensor([0, 1, 1, 0, 2])
(FOLDER / "token_spans.pickle").write_bytes(pickle.dumps(ours.merge_tokens(path, path / 4), 4))


class EveryOperator(torch.nn.Module):
    """Each operator of the table and its two of the backward pass, with all their outputs but the opaque."""

    def forward(self, x, labels, frames, counts):
        ops, found = torch.ops.librnnt, []
        tensors = {"labels": labels, "input_lengths": frames, "label_lengths": counts}
        tensors |= {"encoder": x[:, :, 0], "predictor": x[:, 0], "weight": x[0, :6, 1], "values": x[0, 0, 0]}
        tensors |= {"features": x[:, :, 0], "arc_scores": x[..., :2], "posteriors": x[..., :2].sigmoid()}
        tensors |= {"band_starts": torch.zeros(x.shape[:2], dtype=torch.int32)}
        tensors |= {"row_offsets": torch.tensor([0, 21, 33])}
        logits = {2: x.flatten(0, 2)[:33], 3: x[:, :, 0], 4: x}
        for name, operator in OPERATORS.items():
            settings = {"durations": [0, 1], "big_blank_durations": [2], "offsets": [-1], "columns": [4, 1]}
            settings |= {"band_width": 2 * (name == "choose_bands"), "blank": 5 if "multi" in name else 3}
            tensors["logits"] = logits.get(len(operator.inputs[0].axes))
            if name == "checked_ctc_loss":
                tensors["logits"] = tensors["logits"].log_softmax(-1)
            if name.startswith(("open_", "transducer_")):
                settings["durations"] = []
            given = [None if port.optional else tensors[port.name] for port in operator.inputs]
            attributes = [
                settings.get(attribute.name, attribute.default) for attribute in operator.attributes
            ]
            outputs = getattr(ops, name)(*given, *attributes, True)
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            found += [
                output
                for port, output in zip(operator.outputs, outputs, strict=True)
                # How many cells a joiner may leave out is no part of its result.
                if not port.hidden and port.name not in ("kept_cells", "full_rows")
            ]
            if operator.inputs[0].differentiable:
                upstream = torch.ones_like(outputs[0])
                gradients = getattr(ops, f"{name}_gradients")(*given, *attributes, *outputs, upstream, [0])
                found.append((gradients[0] if isinstance(gradients, tuple) else gradients).detach())
                backward = getattr(ops, f"{name}_backward")(*given, *attributes, list(outputs), upstream, [0])
                found.append(backward[0].detach())
        joiner = x[:, :, 0], x[:, 0], labels.long()
        blanks, labelled, product = ops._sum_joiner(*joiner, 0)
        found += [y.detach() for y in ops._sum_joiner_backward(*joiner, product, blanks, labelled, 0)]
        found.append(ops._next_seed(frames[0].long(), 3) % 1000)
        return torch.cat([y.flatten().float() for y in found])


everything, exported = Everything(), set()
for name, module, arguments in (
    ("functions.pt2", everything, tuple(example)),
    ("operators.pt2", EveryOperator(), (example.x, *(y.int() for y in example[1:4]))),
):
    record(name, module, arguments)
    program = torch.export.export(module, arguments, strict=False)
    for node in program.graph.nodes:
        exported.add(getattr(getattr(node.target, "_schema", None), "name", None))
        for key in "stack_trace", "from_node":  # The first holds paths, and the second is large.
            node.meta.pop(key, None)
    write_archive(name, torch.export.save, program)
# These return an empty list, and PyTorch cannot load a graph that has one.
without_gradients = {
    f"librnnt::{name}_backward" for name, x in OPERATORS.items() if not x.inputs[0].differentiable
}
assert registered("librnnt") - exported == without_gradients, registered("librnnt") - exported

graph = torch.fx.symbolic_trace(everything)
record("graph.fx", everything, other)
write_archive("graph.fx", torch.save, graph)

write_archive("results.pt", torch.save, results)
