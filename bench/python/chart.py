"""The README's chart, from the medians of this run."""

import platform
import re
from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import torch

import librnnt

# Each workload's title, and what its contenders are called.
PANELS = {
    "libri": ("RNN-T loss", {"warp-transducer": "warp-transducer", "k2": "k2", "torchaudio": "torchaudio"}),
    "joint": (
        "Joiner and exact RNN-T loss, with random weights",
        {"unfused, warp-transducer": "PyTorch + warp-transducer"},
    ),
    "pruned": ("Pruned RNN-T", {"k2": "k2"}),
    "ctc-libri": ("CTC loss", {"torch": "torch"}),
}


def caption() -> str:
    """What was measured, and on what."""
    # Arm's processors have no such line.
    names = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    found, torch_version = librnnt.capabilities(), torch.__version__.partition("+")[0]
    return (
        f"Forward and backward. librnnt {librnnt.__version__}, PyTorch {torch_version}, "
        f"{found.threads} threads of {names[0]}, {found.kernels} kernels"
    )


def draw(medians: Mapping[str, Mapping[str, float]], path: Path) -> None:
    panels = []
    for workload, (title, peers) in PANELS.items():
        times, names = medians.get(workload, {}), {"librnnt": "librnnt", **peers}
        if bars := {name: 1e3 * times[key] for key, name in names.items() if key in times}:
            panels.append((title, bars))
    if not panels:
        raise SystemExit(f"the chart needs one of these workloads: {', '.join(PANELS)}")
    plt.rcParams.update({"svg.fonttype": "none", "font.family": "sans-serif", "font.size": 9})
    heights = [len(bars) for _, bars in panels]
    size = 7, 0.2 * sum(heights) + 0.35 * len(panels) + 0.25
    figure, axes = plt.subplots(
        len(panels), figsize=size, height_ratios=heights, layout="constrained", squeeze=False
    )
    for axis, (title, bars) in zip(axes.flat, panels, strict=True):
        drawn = axis.barh(list(bars), list(bars.values()), color=["#1f6feb", *["#a8b1ba"] * len(bars)])
        axis.bar_label(drawn, [f"{time:,.0f} ms" for time in bars.values()], padding=4)
        axis.set_title(title, loc="left", fontsize=9, fontweight="bold")
        axis.set(xticks=[], xlim=(0, 1.15 * max(bars.values())), frame_on=False)
        axis.tick_params(length=0)
        axis.invert_yaxis()
    figure.supxlabel(caption(), fontsize=8, color="#57606a")
    figure.savefig(path)
