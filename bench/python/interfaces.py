"""Each loss and its gradient through each interface, beside the C calls alone, on inputs of odd sizes."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from race import Run, chosen, optional, race, require_agreement

import librnnt
import librnnt.torch
from librnnt._native import op as _op
from librnnt.losses.operator import describe

Arrays = Mapping[str, Any]

SIZES = {
    "small": ([(37, 9), (29, 11), (41, 6)], 43),
    "large": ([(283, 57), (191, 66), (247, 38), (131, 23), (269, 49)], 331),
}
"""Each utterance's frames and labels, and the classes."""
_BAND, _WIDTH = 5, 136


class Loss(NamedTuple):
    operator: str
    function: str
    floats: Mapping[str, str]
    """The axes of each input that has a gradient."""
    options: Mapping[str, Any]


_JOINER = {"encoder": "BTD", "predictor": "BUD", "weight": "VD", "bias": "V"}
LOSSES = {
    "rnnt": Loss("rnnt_loss", "rnnt_loss", {"logits": "BTUV"}, {"blank": 0}),
    "tdt": Loss("tdt_loss", "tdt_loss", {"logits": "BTUV"}, {"blank": 0, "durations": (0, 1, 2, 3)}),
    "multi": Loss(
        "multiblank_rnnt_loss",
        "multiblank_rnnt_loss",
        {"logits": "BTUV"},
        {"blank": -1, "big_blank_durations": (2, 3)},
    ),
    "ctc": Loss("ctc_loss", "ctc_loss", {"logits": "BTV"}, {}),
    "pruned": Loss("pruned_rnnt_loss", "pruned_rnnt_loss", {"logits": "BTRV"}, {}),
    "lattice": Loss("rnnt_lattice", "rnnt_lattice", {"arc_scores": "BTU2"}, {}),
    "joiner": Loss("joint_transducer_loss", "joint_rnnt_loss", _JOINER, {}),
}


def _inputs(loss: Loss, lengths: Sequence[tuple[int, int]], classes: int) -> tuple[Arrays, Arrays]:
    """The floats and the integers, each in the order of the function's arguments."""
    random = np.random.default_rng(0)
    frames, counts = np.array(lengths, np.int32).T.copy()
    extents = {"B": len(lengths), "T": frames.max(), "U": counts.max() + 1, "V": classes}
    extents |= {"R": _BAND, "D": _WIDTH, "2": 2}
    floats = {
        name: random.standard_normal([extents[axis] for axis in axes], np.float32)
        / (10 if axes == "VD" else 1)
        for name, axes in loss.floats.items()
    }
    labels = random.integers(1, classes - 4, (len(lengths), counts.max()), np.int32)
    integers = {"labels": labels} if "arc_scores" not in floats else {}
    integers |= {"input_lengths": frames, "label_lengths": counts}
    if loss.operator == "pruned_rnnt_loss":
        pace = np.minimum(np.arange(frames.max()) / (frames[:, None] - 1), 1)
        integers["band_starts"] = (pace * (counts[:, None] + 1 - _BAND)).astype(np.int32)
    return floats, integers


def _in_c(loss: Loss, floats: Arrays, integers: Arrays) -> Run:
    """The operator table's two passes, into buffers that exist."""
    op, given = _op.create(loss.operator, loss.options), {**floats, **integers}
    inputs = [given.get(port.name) for port in op.operator.inputs]
    shapes = zip(op.operator.outputs, _op.output_shapes(op, describe(inputs)), strict=True)
    outputs = [np.empty(shape, port.dtype("float32")) for port, shape in shapes]
    gradients = [
        np.empty_like(floats[port.name]) if port.name in floats else None for port in op.operator.inputs
    ]
    backward = [*inputs, *outputs, *gradients, np.ones_like(outputs[0]), *[None] * (len(outputs) - 1)]
    passes = []
    for which, arrays in (_op.FORWARD, [*inputs, *outputs]), (_op.BACKWARD, backward):
        prepared = _op.Pass(op, which, 0, describe(arrays))
        kept = [*arrays, np.empty(prepared.workspace_bytes, np.uint8)]
        *addresses, workspace = [0 if array is None else array.ctypes.data for array in kept]
        passes.append((prepared, addresses, workspace, kept))

    def step() -> Any:
        for prepared, addresses, workspace, _ in passes:
            prepared.run(addresses, workspace)
        return outputs[0]

    return step


def _in_numpy(loss: Loss, floats: Arrays, integers: Arrays) -> Run:
    function = getattr(librnnt, loss.function)
    return lambda: function(*floats.values(), *integers.values(), **loss.options).costs


def _in_torch(loss: Loss, floats: Arrays, integers: Arrays, compiled: bool = False) -> Run:
    leaves = [torch.from_numpy(array).requires_grad_() for array in floats.values()]
    given: list[Any] = [torch.from_numpy(array).long() for array in integers.values()]
    name, options = loss.function, {**loss.options, "reduction": "sum"}
    if name == "ctc_loss":
        leaves = [leaves[0].detach().transpose(0, 1).requires_grad_()]
        options["fused_log_softmax"] = True
    elif name == "pruned_rnnt_loss":
        labels, frames, counts, starts = given
        boundary = torch.stack([0 * counts, 0 * frames, counts, frames], 1)
        name, given = "rnnt_loss_pruned", [labels, starts[..., None] + torch.arange(_BAND), 0, boundary]
    function = getattr(librnnt.torch, name)

    def total(*arguments: Any) -> Any:
        return function(*arguments).costs.sum() if name == "rnnt_lattice" else function(*arguments, **options)

    run = torch.compile(total, fullgraph=True, dynamic=False, backend="aot_eager") if compiled else total
    torch.compiler.reset()

    def step() -> Any:
        value = run(*leaves, *given)
        torch.autograd.grad(value, leaves)
        return value.item()

    return step


def _in_jax(loss: Loss, floats: Arrays, integers: Arrays) -> Run:
    jax, function = optional("jax"), getattr(optional("librnnt.jax"), loss.function)

    def total(leaves: Any, given: Any) -> Any:
        found = function(*leaves, *given, **loss.options)
        return getattr(found, "costs", found).sum()

    step = jax.jit(jax.value_and_grad(total))
    arguments = jax.device_put((list(floats.values()), list(integers.values())))
    return lambda: jax.block_until_ready(step(*arguments))[0]


def _seconds_a_call(step: Run) -> float:
    """A first call lets the previous contender's threads go to sleep."""
    step()
    start, calls = time.perf_counter(), 0
    while time.perf_counter() < start + 0.01:
        step()
        calls += 1
    return (time.perf_counter() - start) / calls


def interfaces(name: str, _device: str, size: str) -> None:
    ways: dict[str, Callable[[Loss, Arrays, Arrays], Run]] = {
        "C": _in_c,
        "NumPy": _in_numpy,
        "PyTorch": _in_torch,
        "PyTorch, compiled": partial(_in_torch, compiled=True),
    }
    if optional("jax") and optional("librnnt.jax"):
        ways["JAX"] = _in_jax
    for kind, loss in LOSSES.items():
        arrays = _inputs(loss, *SIZES[size])
        steps = {way: make(loss, *arrays) for way, make in chosen(ways).items()}
        require_agreement({way: np.sum(step()) for way, step in steps.items()}, 1e-5)
        race(f"{kind}-{size}", steps, seconds=0.01, stopwatch=_seconds_a_call)


WORKLOADS = {f"interfaces-{size}": (interfaces, size) for size in SIZES}
