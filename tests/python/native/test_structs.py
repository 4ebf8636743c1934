"""Each Python mirror of a C struct has the layout that a C compiler gives the header's."""

import ctypes
import re
import struct

import pytest
from conftest import ROOT, run

from librnnt._native import structs

pytestmark = pytest.mark.linux

HEADERS = sorted((ROOT / "include").glob("*.h"))
DECLARATIONS = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in HEADERS), flags=re.S)
MIRRORS = [
    value
    for value in vars(structs).values()
    if isinstance(value, type) and issubclass(value, ctypes.Structure) and value is not structs.Sized
]
PACKED = {"PACKED_TENSOR": "rnnt_tensor"}

PRELUDE = """
#include <stddef.h>
#include <stdio.h>
#define KIND(x) _Generic((x), float: "float", double: "float", \\
    int8_t: "signed", int16_t: "signed", int32_t: "signed", int64_t: "signed", \\
    uint8_t: "unsigned", uint16_t: "unsigned", uint32_t: "unsigned", uint64_t: "unsigned", default: "pointer")
#define FIELD(S, name, first) printf("%s %zu %zu %zu %s\\n", #name, offsetof(S, name), \\
    sizeof(((S*)0)->name), sizeof(((S*)0)->first), KIND(((S*)0)->first));
"""


def c_layout(c_name, tmp_path):
    """The struct's size, and each field's name, offset, size, element size and kind."""
    (body,) = re.findall(rf"typedef struct {c_name} \{{(.*?)\}}", DECLARATIONS, flags=re.S)
    fields = re.findall(r"(\w+)(?:(\[)\w+\]|\)\(.*?\))?;", body, flags=re.S)
    assert len(fields) == body.count(";")
    program = "".join(f'#include "{header}"\n' for header in HEADERS) + PRELUDE
    program += f'int main(void) {{ printf("%zu\\n", sizeof({c_name}));'
    program += "".join(f"FIELD({c_name}, {name}, {name}{'[0]' if array else ''})" for name, array in fields)
    run("cc", "-std=c11", "-xc", "-", "-o", tmp_path / "layout", input=program + "}")
    size, *lines = run(tmp_path / "layout").splitlines()
    return int(size), [(name, *map(int, numbers), kind) for name, *numbers, kind in map(str.split, lines)]


def kind_of(code):
    """`code` is a format character, or something else for a typed pointer or a function."""
    kinds = {"fd": "float", "bhilq": "signed", "BHILQ": "unsigned"}
    return next((kind for codes, kind in kinds.items() if code in list(codes)), "pointer")


@pytest.mark.parametrize("mirror", MIRRORS, ids=lambda mirror: mirror.__name__)
def test_ctypes_mirror(mirror, tmp_path):
    fields = []
    for name, field_type in mirror._fields_:
        field = getattr(mirror, name)
        element = field_type._type_ if issubclass(field_type, ctypes.Array) else field_type
        kind = kind_of(getattr(element, "_type_", None))
        fields.append((name, field.offset, field.size, ctypes.sizeof(element), kind))
    assert (ctypes.sizeof(mirror), fields) == c_layout(mirror.c_name, tmp_path)


@pytest.mark.parametrize("name", PACKED)
def test_packed_mirror(name, tmp_path):
    packed = getattr(structs, name)
    fields = []
    for i, code in enumerate(packed.format):
        size = struct.calcsize(code)
        fields.append((struct.calcsize(packed.format[: i + 1]) - size, size, size, kind_of(code)))
    c_size, c_fields = c_layout(PACKED[name], tmp_path)
    assert (packed.size, fields) == (c_size, [field[1:] for field in c_fields])


def test_no_mirror_escapes_these_tests():
    assert {"rnnt_options", "rnnt_search", "rnnt_op_info"} <= {mirror.c_name for mirror in MIRRORS}
    assert {name for name, value in vars(structs).items() if isinstance(value, struct.Struct)} == set(PACKED)
    # By their text, because importing some of the modules would import a framework.
    defines_a_layout = re.compile(r"\b_fields_\b|\bStructure\b|^\s*(import|from) struct\b", re.M)
    sources = (ROOT / "bindings" / "python" / "librnnt").rglob("*.py")
    assert [path.name for path in sources if defines_a_layout.search(path.read_text())] == ["structs.py"]
