"""Writes the declarations for Rust and for ctypes from the headers in include/."""

import argparse
import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator

Node = Any  # pycparser has no annotations

ROOT = Path(__file__).parents[1]
NOTICE = "Generated from include/*.h by scripts/write_declarations.py. Do not edit: run `make declarations`."
# The name in Rust, and in ctypes.
SCALARS = {
    "void": ("c_void", "None"),
    "char": ("c_char", "c_char"),
    "float": ("f32", "c_float"),
    "double": ("f64", "c_double"),
    "size_t": ("usize", "c_size_t"),
    **{f"int{bits}_t": (f"i{bits}", f"c_int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": (f"u{bits}", f"c_uint{bits}") for bits in (8, 16, 32, 64)},
}
PYTHON_OPENING = f"""\
# {NOTICE}
# fmt: off
# ruff: noqa
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_void_p, sizeof
from ctypes import {", ".join(name for _, name in SCALARS.values() if name != "None")}
from typing import Any

class Sized(Structure):
    def __init__(self, **fields: Any) -> None:
        super().__init__(sizeof(self), **fields)
"""


@dataclass
class Headers:
    """Each kind of declaration by name, in the order of the headers."""

    constants: dict[str, int] = field(default_factory=dict)
    reals: dict[str, float] = field(default_factory=dict)
    aliases: dict[str, Node] = field(default_factory=dict)
    handles: list[str] = field(default_factory=list)
    structs: dict[str, list[Node]] = field(default_factory=dict)
    functions: dict[str, Node] = field(default_factory=dict)

    def value(self, expression: Node) -> int:
        text = c_generator.CGenerator().visit(expression)
        return self.constants[text] if text in self.constants else int(text, 0)


def preprocessed(folder: Path) -> str:
    """The headers, each after those that it includes. Their macros are mere numbers, and need no compiler."""
    texts = {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.h"))}
    includes = {name: re.findall(r'^#include "(.+)"', text, re.M) for name, text in texts.items()}
    code = "".join(texts[name] for name in graphlib.TopologicalSorter(includes).static_order())
    code = re.sub(r"/\*.*?\*/|//[^\n]*", " ", code, flags=re.S)
    return re.sub(r"^#ifdef __cplusplus.*?^#endif|^#[^\n]*", "", code, flags=re.S | re.M)


def read_headers(folder: Path) -> Headers:
    # The parser needs to know only that these are types.
    standard = [f"typedef int {name};" for name in SCALARS if name.endswith("_t")]
    headers = Headers()
    for node in CParser().parse("".join(standard) + preprocessed(folder)).ext[len(standard) :]:
        match node.type:
            case c_ast.Enum(values=values):
                headers.constants |= {item.name: headers.value(item.value) for item in values.enumerators}
            case c_ast.FuncDecl():
                headers.functions[node.name] = node.type
            case c_ast.TypeDecl(type=c_ast.Struct(decls=None)):
                headers.handles.append(node.name)
            case c_ast.TypeDecl(type=c_ast.Struct(decls=fields)):
                headers.structs[node.name] = fields
            case _:
                headers.aliases[node.name] = node.type
    for path in sorted(folder.glob("*.h")):
        for name, number in re.findall(
            r"^#define (RNNT_(?!VERSION)\w+) \(?(-?[\d.]+)\)?$", path.read_text("utf-8"), re.M
        ):
            if "." in number:
                headers.reals[name] = float(number)
            else:
                headers.constants[name] = int(number)
    return headers


def type_name(node: Node) -> str:
    """Empty for a pointer, an array or a function."""
    return " ".join(node.type.names) if isinstance(node, c_ast.TypeDecl) else ""


def parameters(function: Node) -> list[Node]:
    return [parameter for parameter in function.args.params if type_name(parameter.type) != "void"]


def is_callback(node: Node) -> bool:
    return isinstance(node, c_ast.PtrDecl) and isinstance(node.type, c_ast.FuncDecl)


def is_data_pointer(node: Node) -> bool:
    return isinstance(node, c_ast.PtrDecl) and not is_callback(node)


@dataclass
class RustWriter:
    headers: Headers
    versions: dict[str, Headers]
    """Each release, oldest first, and then the coming one."""

    def type(self, node: Node) -> str:
        if is_callback(node):
            return f'Option<unsafe extern "C" fn{self.signature(node.type)}>'
        if is_data_pointer(node):
            return f"*{'const' if 'const' in node.type.quals else 'mut'} {self.type(node.type)}"
        if isinstance(node, c_ast.ArrayDecl):
            return f"[{self.type(node.type)}; {self.headers.value(node.dim)}]"
        name = type_name(node)
        return SCALARS[name][0] if name in SCALARS else name

    def variable(self, node: Node) -> str:
        return f"{'r#type' if node.name == 'type' else node.name}: {self.type(node.type)}"

    def signature(self, function: Node) -> str:
        result = "" if type_name(function.type) == "void" else f" -> {self.type(function.type)}"
        return f"({', '.join(map(self.variable, parameters(function)))}){result}"

    def struct(self, name: str, fields: list[Node]) -> Iterator[str]:
        """Rust code may name every field, so a released struct never gains any: a later one wraps it."""
        earlier, start = "", 0
        for version, headers in self.versions.items():
            end = len(headers.structs.get(name, ()))
            if end == start:
                continue
            yield ""
            if earlier:
                yield f"/// `{name}` as of {version}. Set `struct_size` to the size of this one, and cast a"
                yield "/// pointer to it."
            has_default = not any(is_data_pointer(member.type) for member in fields[:end])
            own_name = f"{name}_{version.replace('.', '_')}" if earlier else name
            yield "#[repr(C)]"
            yield f"#[derive(Clone, Copy, Debug{', Default' if has_default else ''})]"
            yield f"pub struct {own_name} {{"
            if earlier:
                yield f"    pub first: {earlier},"
            yield from (f"    pub {self.variable(member)}," for member in fields[start:end])
            yield "}"
            earlier, start = own_name, end

    def lines(self) -> Iterator[str]:
        headers = self.headers
        yield f"// {NOTICE}"
        yield "//! The raw declarations of the C headers, which document them."
        yield "#![allow(non_camel_case_types, missing_docs)]"
        yield "use std::os::raw::{c_char, c_void};\n"
        yield from (f"pub const {name}: i32 = {value};" for name, value in headers.constants.items())
        yield from (f"pub const {name}: f64 = {value};" for name, value in headers.reals.items())
        yield ""
        yield from (f"pub type {name} = {self.type(node)};" for name, node in headers.aliases.items())
        yield ""
        yield from (f"#[repr(C)] pub struct {name} {{ _opaque: [u8; 0] }}" for name in headers.handles)
        for name, fields in headers.structs.items():
            yield from self.struct(name, fields)
        yield '\nextern "C" {'
        yield from (f"    pub fn {name}{self.signature(node)};" for name, node in headers.functions.items())
        yield "}"


def class_name(name: str) -> str:
    return name.removeprefix("rnnt_").title().replace("_", "")


@dataclass
class PythonWriter:
    headers: Headers

    def type(self, node: Node) -> str:
        """A pointer is a c_void_p, which takes an address, an array or a reference, and is the quickest."""
        if is_callback(node):
            return f"CFUNCTYPE({self.signature(node.type)})"
        if is_data_pointer(node):
            return "c_char_p" if type_name(node.type) == "char" and "const" in node.type.quals else "c_void_p"
        if isinstance(node, c_ast.ArrayDecl):
            return f"{self.type(node.type)} * {self.headers.value(node.dim)}"
        name = type_name(node)
        return SCALARS[name][1] if name in SCALARS else class_name(name)

    def readable_type(self, node: Node) -> str:
        """For a field or a result, where Python follows a pointer to a struct."""
        target, depth = node, 0
        while is_data_pointer(target):
            target, depth = target.type, depth + 1
        if type_name(target) not in self.headers.structs:
            return self.type(node)
        return "POINTER(" * depth + self.type(target) + ")" * depth

    def signature(self, function: Node) -> str:
        arguments = (self.type(parameter.type) for parameter in parameters(function))
        return ", ".join([self.readable_type(function.type), *arguments])

    def struct(self, name: str, fields: list[Node]) -> Iterator[str]:
        types = {member.name: self.readable_type(member.type) for member in fields}
        yield ""
        for member in fields:
            if is_callback(member.type):
                alias = class_name(f"{name}_{member.name}")
                yield f"{alias} = {types[member.name]}"
                types[member.name] = alias
        yield f"class {class_name(name)}({'Sized' if 'struct_size' in types else 'Structure'}):"
        yield "    _fields_ = ("
        yield from (f'        ("{member}", {kind}),' for member, kind in types.items())
        yield "    )"

    def lines(self) -> Iterator[str]:
        headers = self.headers
        yield PYTHON_OPENING
        yield from (f"{name} = {value}" for name, value in (headers.constants | headers.reals).items())
        yield ""
        yield from (f"{class_name(name)} = {self.type(node)}" for name, node in headers.aliases.items())
        for name, fields in headers.structs.items():
            yield from self.struct(name, fields)
        yield "\n# The type of the result, and then of each argument."
        yield "FUNCTIONS: dict[str, list[Any]] = {"
        yield from (f'    "{name}": [{self.signature(node)}],' for name, node in headers.functions.items())
        yield "}"


def read_versions(coming: Headers) -> dict[str, Headers]:
    folders = (path.parent for path in ROOT.glob("tests/abi/*/rnnt.h"))
    releases = {tuple(map(int, folder.name.split("."))): read_headers(folder) for folder in folders}
    major, minor = max(releases)
    releases[major, minor + 1] = coming
    return {".".join(map(str, number)): releases[number] for number in sorted(releases)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    check = parser.parse_args().check
    headers = read_headers(ROOT / "include")
    files = {
        "bindings/rust/src/sys.rs": RustWriter(headers, read_versions(headers)).lines(),
        "bindings/python/librnnt/_native/declarations.py": PythonWriter(headers).lines(),
    }
    for name, lines in files.items():
        content = "".join(f"{line}\n" for line in lines).encode()
        if not check:
            (ROOT / name).write_bytes(content)
        elif (ROOT / name).read_bytes() != content:
            sys.exit(f"{name} does not match the headers; run `make declarations`")


if __name__ == "__main__":
    main()
