"""The RNN-T loss through cffi, with the declarations read from the header."""

import os
import re
from pathlib import Path
from typing import Any

from cffi import FFI

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    header = (ROOT / "include/rnnt.h").read_text("utf-8")
    ffi = FFI()
    # cffi has no preprocessor.
    ffi.cdef(re.sub(r"#ifdef __cplusplus.*?#endif|^#[^\n]*", "", header, flags=re.DOTALL | re.MULTILINE))
    library: Any = ffi.dlopen(os.environ.get("RNNT_LIBRARY", str(ROOT / "build/librnnt.so")))

    def check(status: int) -> None:
        if status != library.RNNT_SUCCESS:
            raise RuntimeError(ffi.string(library.rnnt_last_error()))

    extents = {"batch": 1, "max_frames": 2, "max_labels": 1, "classes": 3}
    shape = ffi.new("rnnt_shape*", {"struct_size": ffi.sizeof("rnnt_shape"), **extents})
    options = ffi.new("rnnt_options*", {"struct_size": ffi.sizeof("rnnt_options")})
    size = ffi.new("size_t*")
    check(library.get_workspace_size(shape, options, size))

    logits, gradients, costs = ffi.new("float[12]"), ffi.new("float[12]"), ffi.new("float[1]")
    workspace = ffi.new("char[]", size[0])
    labels, input_lengths, label_lengths = [1], [2], [1]
    arrays = (logits, gradients, labels, input_lengths, label_lengths, costs)
    check(library.compute_rnnt_loss(*arrays, ffi.NULL, workspace, size[0], shape, options))
    print(f"cost {costs[0]:.5f}")


if __name__ == "__main__":
    main()
