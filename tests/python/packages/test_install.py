"""The library as C programs find it: installed and moved, or as a subdirectory from a source archive."""

import json
import os
import re
import tarfile

import pytest
from conftest import BUILD, ROOT, run

pytestmark = pytest.mark.linux

EXAMPLE = ROOT / "examples" / "c" / "loss.c"
TRANSDUCER = {
    "get_warprnnt_version",
    "rnntGetStatusString",
    "get_workspace_size",
    "compute_rnnt_loss",
    "compute_rnnt_loss_fp64",
}
CTC = {"get_warpctc_version", "ctcGetStatusString"} | {
    f"{name}{suffix}" for name in ("get_workspace_size", "compute_ctc_loss") for suffix in ("", "_double")
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_with_cmake(folder, find, *options):
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        {find}
        add_executable(user "{EXAMPLE}")
        target_link_libraries(user rnnt::rnnt)
    """)
    run("cmake", "-S", folder, "-B", folder / "build", *options)
    run("cmake", "--build", folder / "build", "-j", os.cpu_count())
    assert "cost 2.60269" in run(folder / "build" / "user")


def test_find_package(prefix, tmp_path):
    build_with_cmake(tmp_path, "find_package(rnnt 1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_pkg_config(prefix, tmp_path):
    (folder,) = prefix.glob("**/pkgconfig")
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)}
    run(
        "cc",
        EXAMPLE,
        "-o",
        tmp_path / "user",
        *run("pkg-config", "--cflags", "--libs", "rnnt", env=environment).split(),
    )
    assert "cost 2.60269" in run(tmp_path / "user", env=environment)


@pytest.mark.release
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_source_archive_as_a_subdirectory_without_cuda_openmp_or_avx(tmp_path):
    run("make", "-C", ROOT, "dist", f"DIST={tmp_path}")
    with tarfile.open(tmp_path / "librnnt.tar.gz") as archive:
        assert "librnnt/include/rnnt.h" in archive.getnames()
    run("tar", "xf", "librnnt.tar.gz", cwd=tmp_path)
    options = "-DRNNT_CUDA=OFF", "-DRNNT_OPENMP=OFF", "-DRNNT_AVX=OFF"
    build_with_cmake(tmp_path, "add_subdirectory(librnnt)", *options, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    # With no build type, the library is optimised and the parent's own program is left alone.
    commands = json.loads((tmp_path / "build" / "compile_commands.json").read_bytes())
    assert [entry["file"] for entry in commands if " -O3 " not in entry["command"]] == [str(EXAMPLE)]
    assert not (tmp_path / "build" / "librnnt" / "tests").exists()


@pytest.mark.parametrize(
    ("name", "header", "options", "size", "exports"),
    [
        ("warp-transducer", "rnnt.h", "rnntOptions", 32, TRANSDUCER),
        ("warp-transducer-fastemit", "rnnt.h", "rnntOptions", 40, TRANSDUCER | {"get_rnnt_workspace_size"}),
        ("warp-ctc", "ctc.h", "ctcOptions", 24, CTC),
    ],
)
def test_drop_in_is_self_contained_and_matches_its_header(
    prefix, tmp_path, name, header, options, size, exports
):
    (library,) = prefix.glob(f"lib*/**/rnnt/{name}/*.so")
    assert set(re.findall(r" \w (\S+)", run("nm", "-D", "--defined-only", library))) == exports
    assert not re.search(r"NEEDED.*(rnnt|cuda)", run("readelf", "-d", library))
    uses = " && ".join(f"&{function}" for function in exports)
    program = f"#include <{header}>\nint main(void) {{ return !({uses} && sizeof({options}) == {size}); }}"
    for language in ("c", "c++"):
        flags = f"-I{prefix}/include/rnnt/{name}", "-xnone", library, f"-Wl,-rpath,{library.parent}"
        run("cc", f"-x{language}", "-", "-o", tmp_path / "user", *flags, input=program)
        run(tmp_path / "user")
