"""Print the RNN-T cost of each utterance in FILE.npz, using only ctypes and NumPy.

The file holds logits (B, T, U + 1, V), labels (B, U), input_lengths and label_lengths; class 0 is
the blank. The library is $RNNT_LIBRARY, or else build/librnnt.so.
"""

import argparse
import ctypes
import os
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES = {"float32": 0, "float64": 1, "float16": 2}


# Both structs stop early, at 16 bytes or more; the library gives the rest their defaults.
class Options(ctypes.Structure):
    _fields_ = (("struct_size", ctypes.c_uint32), ("loc", ctypes.c_int32), ("stream", ctypes.c_void_p))


class Shape(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("dtype", ctypes.c_int32),
        *((name, ctypes.c_int64) for name in ("batch", "max_frames", "max_labels", "classes")),
    )


def integers(name: str, values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.int32]:
    if values.shape != shape:
        raise ValueError(f"{name} has shape {values.shape}; these logits need {shape}")
    narrow = np.ascontiguousarray(values, np.int32)
    for index in np.argwhere(narrow != values):
        raise ValueError(f"{name}{index.tolist()} is {values[tuple(index)]}, which is not a 32-bit integer")
    return narrow


def rnnt_costs(library: ctypes.CDLL, arrays: dict[str, NDArray[Any]]) -> NDArray[Any]:
    logits = arrays["logits"]
    if logits.ndim != 4 or logits.dtype.name not in DTYPES:
        raise ValueError(f"logits must be (B, T, U + 1, V) floats, not {logits.shape} {logits.dtype}")
    logits = np.ascontiguousarray(logits, logits.dtype.name)
    batch, frames, rows, classes = logits.shape
    labels = integers("labels", arrays["labels"], (batch, rows - 1))
    input_lengths = integers("input_lengths", arrays["input_lengths"], (batch,))
    label_lengths = integers("label_lengths", arrays["label_lengths"], (batch,))

    shape = Shape(ctypes.sizeof(Shape), DTYPES[logits.dtype.name], batch, frames, rows - 1, classes)
    structs = ctypes.byref(shape), ctypes.byref(Options(ctypes.sizeof(Options)))
    library.rnnt_last_error.restype = ctypes.c_char_p
    size = ctypes.c_size_t()
    if library.get_workspace_size(*structs, ctypes.byref(size)):
        raise ValueError(library.rnnt_last_error().decode())

    workspace = np.empty(size.value, np.uint8)
    costs = np.empty(batch, np.promote_types(logits.dtype, np.float32))
    inputs = logits.ctypes, None, labels.ctypes, input_lengths.ctypes, label_lengths.ctypes
    if library.compute_rnnt_loss(*inputs, costs.ctypes, None, workspace.ctypes, size, *structs):
        raise ValueError(library.rnnt_last_error().decode())
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE.npz")
    path = parser.parse_args().file
    built = Path(__file__).resolve().parents[2] / "build" / "librnnt.so"
    try:
        library = ctypes.CDLL(os.environ.get("RNNT_LIBRARY") or str(built))
    except OSError as error:
        sys.exit(f"{error}\nRun `make`, or set RNNT_LIBRARY.")
    try:
        with np.lib.npyio.NpzFile(path) as file:
            arrays = {name: file[name] for name in ("logits", "labels", "input_lengths", "label_lengths")}
        for cost in rnnt_costs(library, arrays):
            print(cost)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(f"{path}: {error}")


if __name__ == "__main__":
    main()
