"""The built library as linkers and compilers see it."""

import re

import pytest
from conftest import BUILD, ROOT, run

HEADERS = sorted((ROOT / "include").glob("*.h"))
LIBRARY = BUILD / "librnnt.so"


def test_exports_are_exactly_the_declared_functions():
    code = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in HEADERS), flags=re.S)
    declared = set(re.findall(r"^\w[\w *]*?(\w+)\((?!\*)", code, flags=re.M))
    exported = set(re.findall(r" [^A] (\w+)", run("nm", "-D", "--defined-only", LIBRARY)))
    assert exported == declared
    assert {name for name in exported if not name.startswith("rnnt_")} == {
        "compute_rnnt_loss",
        "get_workspace_size",
    }


def test_soname_and_dependencies():
    dynamic = run("readelf", "-d", LIBRARY)
    assert "[librnnt.so.1]" in dynamic
    needed = set(re.findall(r"NEEDED.*\[(?:lib)?([a-z_+]+)", dynamic))
    assert needed <= {"c", "m", "dl", "rt", "ld", "pthread", "gcc_s", "stdc++", "gomp", "omp"}


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
@pytest.mark.parametrize("language", [("-xc", "-std=c99"), ("-xc++", "-std=c++11")])
def test_header_compiles_alone_without_padding(header, language):
    run("cc", *language, "-pedantic", "-Wall", "-Wextra", "-Wpadded", "-Werror", "-fsyntax-only", header)


@pytest.mark.parametrize(
    "folder", sorted(BUILD.glob("CMakeFiles/rnnt_avx*.dir")), ids=lambda folder: folder.stem
)
def test_kernels_share_no_code_with_other_instruction_sets(folder):
    """The linker could pick such a copy for a processor that cannot run it."""
    symbols = run("nm", "--defined-only", "--extern-only", *folder.rglob("*.o"))
    functions = re.findall(r" [TW] (\S+)", symbols)
    assert functions
    assert [name for name in functions if "3cpu" not in name or "avx" not in name] == []
