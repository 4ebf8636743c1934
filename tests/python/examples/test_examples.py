import math
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, ROOT, run

import librnnt

pytestmark = pytest.mark.linux

EXAMPLES = BUILD / "examples"
CTYPES_LOSS = ROOT / "examples" / "python" / "ctypes_loss.py"
BASICS = {"logits": np.zeros((1, 2, 2, 3)), "labels": [[1]], "input_lengths": [2], "label_lengths": [1]}


def test_linked_example():
    assert run(EXAMPLES / "loss") == "cost 2.60269, gradient of the first blank -0.16667\n"


def test_joint_tdt_example():
    costs = [float(line.split()[-1]) for line in run(EXAMPLES / "joint_tdt").splitlines()]
    # The layer starts from zeros, so its first logits are all equal.
    untrained = librnnt.tdt_loss(
        np.zeros((1, 12, 4, 8)), [[2, 0, 3]], [12], [3], blank=4, durations=[0, 1, 2]
    )
    assert costs == pytest.approx([untrained.costs[0], 0.772, 0.351], abs=0.002)


def test_dlopen_example():
    cost = 120 * math.log(32) - math.log(math.comb(119, 20))
    assert run(EXAMPLES / "dlopen_loss", BUILD / "librnnt.so") == f"cost {cost:.2f}\n"


def test_align_example():
    assert run(EXAMPLES / "align") == "h: frames [1, 3), confidence 0.70\ni: frames [4, 5), confidence 0.90\n"


def test_operator_table_example():
    output = run(EXAMPLES / "operator_table", BUILD / "librnnt.so")
    assert "rnnt_loss: The RNN-Transducer loss.\n  logits (B,T,U+1,V)\n" in output
    assert output.endswith("cost 1.09861, gradient of the label -1.00000\n")


def test_decode_example():
    assert run(EXAMPLES / "decode").splitlines() == [
        "batch: cat, score -0.355, frames 0 1 3",
        "batch: cut, score -1.355, frames 0 1 3",
        "stream with a hotword: cut, score 0.148, frames 0 1 3",
    ]


def test_transducer_stream_example():
    assert run(EXAMPLES / "transducer_stream").splitlines() == [
        "after one chunk: the [0, 2)",
        "in the end: the cut [0, 2) [2, 5)",
        "after one chunk: the [0, 2)",
        "with a hotword: the cat [0, 2) [2, 5)",
    ]


def test_cffi_example():
    assert run(sys.executable, ROOT / "examples" / "python" / "cffi_loss.py") == "cost 2.60269\n"


def test_demo():
    output = run(EXAMPLES / "demo")
    costs = [float(line.split()[-1]) for line in output.splitlines() if "cost" in line]
    assert len(costs) == 8
    assert all(1000 < cost < 4000 for cost in costs)
    assert all(word in output for word in ("kernels", "threads", "utterances/s"))


def ctypes_costs(tmp_path, arrays):
    np.savez(tmp_path / "input.npz", **arrays)
    return [float(line) for line in run(sys.executable, CTYPES_LOSS, tmp_path / "input.npz").split()]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ">f4"])
def test_ctypes_example(tmp_path, dtype):
    arrays = BASICS | {"logits": np.zeros((1, 2, 2, 3), dtype, order="F")}
    assert ctypes_costs(tmp_path, arrays) == pytest.approx([2.602690])


def test_ctypes_example_on_a_trained_model(tmp_path, speech):
    assert ctypes_costs(tmp_path, speech) == pytest.approx(speech["rnnt_costs"], rel=1e-6)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (BASICS | {"labels": [[3]]}, "utterance 0, position 0 is 3"),
        (BASICS | {"labels": [[2**32 + 1]]}, "labels[0, 0] is 4294967297"),
        (BASICS | {"input_lengths": [2, 2]}, "input_lengths has shape (2,)"),
        ({"logits": BASICS["logits"]}, "labels"),
    ],
)
def test_ctypes_example_explains_bad_input(tmp_path, arrays, message):
    np.savez(tmp_path / "input.npz", **arrays)
    command = [sys.executable, CTYPES_LOSS, tmp_path / "input.npz"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
