"""The package as users install it, outside the checkout."""

import os
import sys
import zipfile

import pytest
from conftest import ROOT, run
from spoken import speak
from tiny_wav2vec2 import recording

pytestmark = pytest.mark.linux

OUTSIDE = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "RNNT_LIBRARY")}
PROGRAM = """
import numpy, torch, librnnt, librnnt.jax, librnnt.torch
arguments = numpy.zeros((1, 2, 2, 3), "float32"), numpy.array([[1]]), [2], [1]
print(librnnt.__file__, librnnt.rnnt_loss(*arguments).costs[0], librnnt.jax.rnnt_loss(*arguments)[0])
print(librnnt.torch.rnnt_loss(*map(torch.tensor, arguments), blank=0).item())
"""
# Waits until the only new thread is the second of PyTorch's team. A second runtime would keep another.
SHARING = """
import os, time, numpy, {first}
logits, labels = numpy.zeros((8, 30, 11, 40), "float32"), numpy.ones((8, 10), int)
print("libgomp" in open("/proc/self/maps").read())
import librnnt, torch
count = len(os.listdir("/proc/self/task"))
librnnt.rnnt_loss(logits, labels)
torch.ones(10**6).exp()
while len(os.listdir("/proc/self/task")) != count + 1:
    time.sleep(0.01)
"""


@pytest.mark.release
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_a_wheel_built_from_a_git_url_computes_a_loss_and_transcribes(tmp_path, tiny_wav2vec2):
    import soundfile

    pip = sys.executable, "-m", "pip", "-q"
    # CUDA, AVX and the optimiser would take most of the time; the main build covers them.
    run(
        *pip,
        "wheel",
        "--no-deps",
        "--config-settings=cmake.define.RNNT_CUDA=OFF",
        "--config-settings=cmake.define.RNNT_AVX=OFF",
        "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0",
        f"git+{ROOT.as_uri()}",
        cwd=tmp_path,
        env=OUTSIDE,
    )
    (wheel,) = tmp_path.glob("librnnt-*-py3-none-*linux*.whl")
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"librnnt/librnnt.so.1", "librnnt/librnnt_xla.so", "librnnt/py.typed"} <= names
    run(*pip, "install", "--no-deps", "--target", tmp_path / "site", wheel, env=OUTSIDE)
    environment = OUTSIDE | {"PYTHONPATH": str(tmp_path / "site")}
    location, *costs = run(sys.executable, "-c", PROGRAM, cwd=tmp_path, env=environment).split()
    assert location.startswith(str(tmp_path))
    assert [float(cost) for cost in costs] == pytest.approx([2.602690] * 3)
    for first, has_runtime in ("librnnt", "False"), ("torch", "True"):
        program, two = SHARING.format(first=first), environment | {"OMP_NUM_THREADS": "2"}
        assert run(sys.executable, "-c", program, cwd=tmp_path, env=two, timeout=240).split() == [has_runtime]
    soundfile.write(tmp_path / "talk.wav", recording(speak("the cat")), 16000)
    command = tmp_path / "site" / "bin" / "librnnt", "transcribe", "talk.wav", "--model", tiny_wav2vec2
    assert run(*command, cwd=tmp_path, env=environment) == "the cat\n"
