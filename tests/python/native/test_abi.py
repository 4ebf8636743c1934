"""The built library as linkers and compilers see it."""

import re

import pytest
from conftest import BUILD, LIBRARY, ROOT, run

pytestmark = pytest.mark.linux

HEADERS = sorted((ROOT / "include").glob("*.h"))
EACH_RELEASE = pytest.mark.parametrize(
    "release", sorted((ROOT / "tests" / "abi").glob("[0-9]*")), ids=lambda path: path.name
)


def code_of(headers):
    return re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in headers), flags=re.S)


def declared_functions(headers):
    return set(re.findall(r"^\w[\w *]*?(\w+)\((?!\*)", code_of(headers), flags=re.M))


def symbol_versions(library):
    """Each export with its version, such as ("rnnt_version", "@@RNNT_1")."""
    symbols = run("nm", "-D", "--defined-only", "--with-symbol-versions", library)
    return set(re.findall(r" [^A] (\w+)(\S*)", symbols))


def expected_versions(functions):
    versions = {}
    for release, version, count in ("1.0", "RNNT_1", 55), ("1.1", "RNNT_1.1", 96), ("1.2", "RNNT_1.2", 110):
        released = declared_functions((ROOT / "tests" / "abi" / release).glob("*.h"))
        assert len(released) == count
        versions = dict.fromkeys(released, version) | versions
    return {
        (name, f"@@{version}") for name, version in (dict.fromkeys(functions, "RNNT_1.3") | versions).items()
    }


def test_exports_are_exactly_the_declared_functions():
    declared = declared_functions(HEADERS)
    exported = set(re.findall(r" [^A] (\w+)", run("nm", "-D", "--defined-only", LIBRARY)))
    assert exported == declared
    assert {name for name in exported if not name.startswith("rnnt_")} == {
        "compute_rnnt_loss",
        "get_workspace_size",
    }


def test_released_symbols_keep_their_version_and_later_ones_have_their_own():
    assert symbol_versions(LIBRARY) == expected_versions(declared_functions(HEADERS))


def test_a_new_symbol_gets_the_new_version_without_being_listed(tmp_path):
    functions = declared_functions(HEADERS) | {"rnnt_not_yet_written"}
    source = "".join(f"void {name}(void) {{}}" for name in functions | {"internal"})
    library = tmp_path / "stub.so"
    script = f"-Wl,--version-script={ROOT / 'cmake' / 'rnnt.map'}"
    run("cc", "-shared", "-fPIC", script, "-xc", "-", "-o", library, input=source)
    assert symbol_versions(library) == expected_versions(functions)


def test_soname_and_dependencies():
    dynamic = run("readelf", "-d", LIBRARY)
    assert "[librnnt.so.1]" in dynamic
    needed = set(re.findall(r"NEEDED.*\[(?:lib)?([a-z_+]+)", dynamic))
    assert needed <= {"c", "m", "dl", "rt", "ld", "pthread", "gcc_s", "stdc++", "gomp", "omp"}


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
@pytest.mark.parametrize("language", [("-xc", "-std=c99"), ("-xc++", "-std=c++11")])
def test_header_compiles_alone_without_padding(header, language):
    run("cc", *language, "-pedantic", "-Wall", "-Wextra", "-Wpadded", "-Werror", "-fsyntax-only", header)


def declarations(folder, tmp_path):
    """The value of each constant, and the offset and size of each field, as a compiler sees them."""
    headers = sorted(folder.glob("*.h"))
    code = code_of(headers)
    facts = re.findall(r"(RNNT_\w+) =", code)
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, flags=re.S):
        for field in re.findall(r"(\w+)(?:\[\w+\]|\)\(.*\))?;", body):
            facts += [f"offsetof({struct}, {field})", f"sizeof((({struct}*)0)->{field})"]
    program = "".join(f'#include "{header}"\n' for header in headers) + "#include <stdio.h>\nint main(void) {"
    program += "".join(f'printf("%ld\\n", (long){fact});' for fact in facts) + "}"
    run("cc", "-xc", "-", "-o", tmp_path / "facts", input=program)
    return set(zip(facts, run(tmp_path / "facts").split(), strict=True))


@EACH_RELEASE
def test_released_constants_and_fields_are_unchanged(release, tmp_path):
    frozen = declarations(release, tmp_path)
    assert {("RNNT_NO_FLOOR", "-1"), ("offsetof(rnnt_language_model, advance)", "24")} <= frozen
    assert frozen - declarations(ROOT / "include", tmp_path) == set()


@EACH_RELEASE
@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_program_of_a_release_still_runs_and_still_compiles(release, rebuilt, tmp_path):
    flags = (
        f"-I{ROOT / 'include' if rebuilt else release}",
        f"-L{BUILD}",
        f"-Wl,-rpath,{BUILD}",
        "-lrnnt",
        "-lm",
    )
    run("cc", "-std=c99", "-Wall", "-Werror", release / "client.c", "-o", tmp_path / "client", *flags)
    run(tmp_path / "client")


@pytest.mark.parametrize(
    "folder", sorted(BUILD.glob("CMakeFiles/rnnt_avx*.dir")), ids=lambda folder: folder.stem
)
def test_kernels_share_no_code_with_other_instruction_sets(folder):
    """The linker could pick such a copy for a processor that cannot run it."""
    symbols = run("nm", "--defined-only", "--extern-only", *folder.rglob("*.o"))
    functions = re.findall(r" [TW] (\S+)", symbols)
    assert functions
    assert [name for name in functions if "3cpu" not in name or "avx" not in name] == []
