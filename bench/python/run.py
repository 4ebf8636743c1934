"""Benchmarks through Python, beside whichever peers are installed.

Peers: torchaudio, fast_rnnt (k2's losses), NeMo, flashlight-text, pyctcdecode, and the libwarprnnt.so at
$WARPRNNT.
"""

import argparse
import importlib
import sys
import traceback
from pathlib import Path
from typing import Any

from race import MEDIANS, PATTERNS, Skip, optional

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="workloads; by default, all that need no download")
parser.add_argument("--models", action="store_true", help="by default, those that download a model instead")
parser.add_argument(
    "--contenders", nargs="+", default=[], metavar="NAME", help="only these; wildcards work, as in 'unfused*'"
)
parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
parser.add_argument(
    "--rehearse",
    action="store_true",
    help="the GPU's workloads at tiny sizes, on any device; the times mean nothing",
)
parser.add_argument("--chart", type=Path, help="where to draw the README's chart")
arguments = parser.parse_args()
PATTERNS.extend(arguments.contenders)

workloads: dict[str, Any] = {}
of_models: dict[str, Any] = {}
if arguments.device == "cuda" or arguments.rehearse:
    import card

    card.tiny = arguments.rehearse
    for suite in ("gpu_joint", "losses", "family"):
        workloads |= importlib.import_module(suite).GPU_WORKLOADS
else:
    with_torch = ["losses", "joint", "family", "scale", "crowded", "interfaces"] if optional("torch") else []
    for suite in (*with_torch, "beam", "long_text", "scale_words"):
        workloads |= importlib.import_module(suite).WORKLOADS
    if optional("torch"):
        for suite in ("models", "toolkit", "transducer_search"):
            of_models |= importlib.import_module(suite).WORKLOADS
defaults = list(of_models if arguments.models else workloads)
workloads |= of_models
if unknown := set(arguments.names) - set(workloads):
    parser.error(f"no workload {', '.join(unknown)}; there are {', '.join(workloads)}")

print(f"| {'workload':14} | {'contender':32} | {'median ms':>10} | {'ratio':>7} | |\n|---|---|---|---|---|")
failed = []
for name in arguments.names or defaults:
    function, *settings = workloads[name]
    try:
        function(name, arguments.device, *settings)
    except Skip as reason:
        print(f"| {name:14} | | | | skipped: {reason} |", flush=True)
    except Exception:  # the other workloads are still worth their time
        traceback.print_exc()
        failed.append(name)
if failed:
    sys.exit(f"Failed: {', '.join(failed)}")
if arguments.chart:
    importlib.import_module("chart").draw(MEDIANS, arguments.chart)
