"""A build that cannot make the CUDA engine stops if the machine has a card, and otherwise goes on."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT

pytestmark = pytest.mark.linux

CARD = "echo 8.9"
NO_CARD = "echo 'No devices were found'; exit 6"
REJECTS_THE_COMPILER = "echo 'unsupported GNU version' >&2; exit 1"


@pytest.fixture
def configure(tmp_path):
    """The status and output of the search for CUDA, given the scripts that stand for NVIDIA's programs."""
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(trial NONE)\n"
        f'include("{ROOT}/cmake/LocalGpus.cmake")\ninclude("{ROOT}/cmake/Cuda.cmake")\n'
        'message(STATUS "has CUDA: ${RNNT_HAS_CUDA}")\n'
    )

    def run(nvidia_smi, nvcc=None, choice="AUTO"):
        if nvcc is None and Path("/usr/bin/nvcc").exists():
            pytest.skip("CMake finds the system's nvcc wherever the PATH leads")
        for name, script in ("nvidia-smi", nvidia_smi), ("nvcc", nvcc):
            if script is not None:
                (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
                (tmp_path / name).chmod(0o755)
        # The second keeps the search from this machine's own toolkit.
        options = [f"-DRNNT_CUDA={choice}", *([] if nvcc else ["-DRNNT_NVCC=OFF"])]
        done = subprocess.run(
            [shutil.which("cmake"), "-S", tmp_path, "-B", tmp_path / "build", *options],
            env={"PATH": f"{tmp_path}:{os.defpath}"},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, " ".join(done.stderr.split())

    return run


@pytest.mark.parametrize(
    ("nvcc", "cause", "remedy"),
    [(None, "there is no nvcc", "set CUDA_HOME"), (REJECTS_THE_COMPILER, "unsupported GNU", "CUDAHOSTCXX")],
)
def test_with_a_card_the_build_stops(configure, nvcc, cause, remedy):
    status, _, errors = configure(CARD, nvcc)
    assert status != 0
    for part in "has an NVIDIA GPU", cause, remedy, "--config-settings=cmake.define.RNNT_CUDA=OFF":
        assert part in errors


@pytest.mark.parametrize(
    ("nvidia_smi", "nvcc", "choice"),
    [
        (NO_CARD, None, "AUTO"),
        (NO_CARD, REJECTS_THE_COMPILER, "AUTO"),
        (CARD, REJECTS_THE_COMPILER, "OFF"),
        ("echo 6.1", None, "AUTO"),  # a card that the engine does not support
    ],
)
def test_without_a_card_or_on_request_the_build_is_quietly_for_the_cpu(configure, nvidia_smi, nvcc, choice):
    status, output, errors = configure(nvidia_smi, nvcc, choice)
    assert (status, errors) == (0, "")
    assert "has CUDA: OFF" in output


def test_insisting_stops_without_a_card_too(configure):
    status, _, errors = configure(NO_CARD, REJECTS_THE_COMPILER, "ON")
    assert status != 0 and "RNNT_CUDA is ON" in errors
