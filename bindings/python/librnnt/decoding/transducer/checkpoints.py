"""A model's tensors by name, wherever they are kept. Each is read only when it is asked for."""

import functools
import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._inputs.arrays import Array, as_array
from ..._inputs.diagnostics import naming, refuse_lfs_pointer
from ..._inputs.extras import import_extra
from ..._inputs.nemo_archive import read_archive


class Module(Protocol):
    def state_dict(self) -> Mapping[str, Any]: ...


File = str | os.PathLike[str]
Source = Mapping[str, Any] | Module | File | Sequence[File]

_SINGLE_FILE = "model.safetensors"
_NOT_ONNX = {
    ".nemo": "pass it alone, not in a list",
    ".safetensors": "pass it or its folder alone, not in a list",
    ".txt": "give tokens to Vocabulary.load",
    ".ort": "pass the .onnx file from which ONNX Runtime made it",
}


class Checkpoint(NamedTuple):
    names: Collection[str]
    fetch: Callable[[str], Any]
    owner: object = None
    """The module, the whole checkpoint, or a dict with the folder's "config"."""
    is_exported: bool = False
    """The tensors were found in ONNX graphs, and have the names of rnnt_transducer.h."""

    def read(self, name: str) -> Array:
        """As float32, in C order."""
        tensor = self.fetch(name)
        # A tensor of PyTorch. NumPy can read neither a GPU nor bfloat16.
        if hasattr(tensor, "is_floating_point"):
            if tensor.is_meta:
                raise ValueError(f'the tensor "{name}" is on the meta device, and so has no values')
            if not tensor.is_floating_point():
                raise TypeError(f'the tensor "{name}" has type {tensor.dtype}; it must hold floats')
            tensor = tensor.detach().cpu().float()
        array = as_array(f'the tensor "{name}"', tensor)
        if "float" not in array.dtype.name:
            raise TypeError(f'the tensor "{name}" has type {array.dtype}; it must hold floats')
        return np.require(array, np.float32, ("C", "A"))

    def setting(self, path: str) -> Any:
        """Follows a dotted path of attributes and keys from the owner. None if it leads nowhere."""
        found = self.owner
        for step in path.split("."):
            found = found.get(step) if isinstance(found, Mapping) else getattr(found, step, None)
        return found


def files_of(source: Source) -> Path | list[Path] | None:
    """With absolute paths. None if the weights are in memory."""
    if isinstance(source, (str, os.PathLike)):
        return Path(source).absolute()
    if isinstance(source, (list, tuple)) and all(isinstance(x, (str, os.PathLike)) for x in source):
        return [Path(file).absolute() for file in source]
    return None


def open_checkpoint(source: Source) -> Checkpoint:
    files = files_of(source)
    if isinstance(files, list):
        return _from_onnx(files)
    if files is not None:
        if files.suffix.lower() == ".nemo":
            config, _, tensors = read_archive(files, with_tensors=True)
            return Checkpoint(tensors, tensors.__getitem__, {"cfg": config})
        return _from_onnx([files]) if files.suffix.lower() in (".onnx", ".ort") else _from_safetensors(files)
    if isinstance(source, Mapping):
        # Lightning and icefall save the tensors beside the settings and the optimiser's state.
        for key in "state_dict", "model":
            if key in source and isinstance(source[key], Mapping):
                return open_checkpoint(source[key])._replace(owner=source)
        return Checkpoint([name for name in source if isinstance(name, str)], source.__getitem__)
    if hasattr(source, "state_dict"):
        state = source.state_dict()
        return Checkpoint(state, state.__getitem__, source)
    raise TypeError(
        f"weights is a {type(source).__name__}; it must be a mapping from names to tensors, a module, "
        "a model's file or folder, or a list of ONNX files"
    )


def _from_onnx(paths: list[Path]) -> Checkpoint:
    if not paths:
        raise ValueError("the list of ONNX files is empty")
    for path in paths:
        if advice := _NOT_ONNX.get(path.suffix.lower()):
            raise ValueError(f"{path} is no ONNX file; {advice}")
    import_extra("onnx", "onnx", f"reading {paths[0]}")
    from .exports.head import read_export

    tensors, activation = read_export(paths)
    return Checkpoint(tensors, tensors.__getitem__, {"activation": activation}, is_exported=True)


def _from_safetensors(path: Path) -> Checkpoint:
    files = {}
    for each in _files_in(path) if path.is_dir() else [path]:
        file = _open_safetensors(each)
        files.update(dict.fromkeys(file.keys(), file))
    config = (path if path.is_dir() else path.parent) / "config.json"
    # A file of another name may merely share a folder with some model.
    is_described = (path.is_dir() or path.name == _SINGLE_FILE) and config.exists()
    owner = {"config": _read_json(config)} if is_described else None
    return Checkpoint(files, functools.partial(_read_tensor, files), owner)


def _files_in(folder: Path) -> list[Path]:
    if (folder / "adapter_config.json").exists():
        raise ValueError(f"{folder} holds adapters; merge them into the model, and save that")
    if (folder / _SINGLE_FILE).exists():
        return [folder / _SINGLE_FILE]
    index = folder / f"{_SINGLE_FILE}.index.json"
    if not index.exists():
        raise FileNotFoundError(
            f"{folder} has neither {_SINGLE_FILE} nor {index.name}. For ONNX or .nemo, name the files"
        )
    content = _read_json(index)
    with naming(index):
        return [folder / name for name in sorted(set(content["weight_map"].values()))]


def _read_json(path: Path) -> Any:
    with naming(path):
        return json.loads(path.read_bytes())


def _open_safetensors(path: Path) -> Any:
    refuse_lfs_pointer(path)
    safetensors = import_extra("safetensors", "safetensors", f"reading {path}")
    try:
        return safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"{path} is not a whole safetensors file ({error}). For a checkpoint of PyTorch, "
            "load it and pass its tensors or the model"
        ) from None


def _read_tensor(files: Mapping[str, Any], name: str) -> Any:
    stored = files[name].get_slice(name).get_dtype()
    if stored not in ("F16", "BF16", "F32", "F64"):
        raise TypeError(f'the tensor "{name}" has type {stored}; it must hold floats of 16 bits or more')
    if stored == "BF16":
        import_extra("safetensors", "ml_dtypes", "bfloat16")  # It adds that type to NumPy.
    return files[name].get_tensor(name)
