"""Benchmarks through Python, beside whichever peers are installed.

Peers: torchaudio, fast_rnnt (k2's losses), flashlight-text, pyctcdecode, and the libwarprnnt.so at $WARPRNNT.
"""

import argparse
import importlib
from pathlib import Path
from typing import Any

from race import MEDIANS, PATTERNS, optional

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="workloads; by default, all that need no download")
parser.add_argument("--models", action="store_true", help="by default, those that download a model instead")
parser.add_argument(
    "--contenders", nargs="+", default=[], metavar="NAME", help="only these; wildcards work, as in 'unfused*'"
)
parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
parser.add_argument("--chart", type=Path, help="where to draw the README's chart")
arguments = parser.parse_args()
PATTERNS.extend(arguments.contenders)

workloads: dict[str, Any] = {}
for suite in ("losses", "joint", "family", "beam", "scale") if optional("torch") else ("beam",):
    workloads |= getattr(
        importlib.import_module(suite), "WORKLOADS" if arguments.device == "cpu" else "GPU_WORKLOADS", {}
    )
of_models = (
    importlib.import_module("models").WORKLOADS if optional("torch") and arguments.device == "cpu" else {}
)
defaults = list(of_models if arguments.models else workloads)
workloads |= of_models
if unknown := set(arguments.names) - set(workloads):
    parser.error(f"no workload {', '.join(unknown)}; there are {', '.join(workloads)}")

print(f"| {'workload':14} | {'contender':32} | {'median ms':>10} | {'ratio':>7} | |\n|---|---|---|---|---|")
for name in arguments.names or defaults:
    function, *settings = workloads[name]
    function(name, arguments.device, *settings)
if arguments.chart:
    importlib.import_module("chart").draw(MEDIANS, arguments.chart)
