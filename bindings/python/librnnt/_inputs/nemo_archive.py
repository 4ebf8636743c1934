"""NeMo's .nemo archives: a tar, perhaps in gzip, of settings, weights and the tokenizer's files."""

import gzip
import pickle
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from .diagnostics import naming, refuse_lfs_pointer
from .extras import import_extra

_CONFIG, _WEIGHTS = "model_config.yaml", "model_weights.ckpt"
_MOST_TEXT_BYTES = 2**26


class Archive(NamedTuple):
    config: dict[str, Any]
    tokenizers: list[bytes]
    """SentencePiece's models."""
    tensors: dict[str, Any]
    """All but the encoder's."""


def read_archive(path: Path, *, with_tensors: bool) -> Archive:
    yaml = import_extra("nemo", "yaml", f"reading {path}")
    torch = import_extra("nemo", "torch", f"reading {path}") if with_tensors else None
    refuse_lfs_pointer(path)
    config, tokenizers = None, []
    tensors: dict[str, Any] | None = None if with_tensors else {}
    with naming(path):
        try:
            for name, file in _files_in(path):
                if name == _CONFIG:
                    config = dict(yaml.safe_load(_small(name, file)))
                elif name == _WEIGHTS and with_tensors:
                    tensors = _read_tensors(torch, file)
                elif name.endswith(".model"):
                    tokenizers.append(_small(name, file))
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"it is cut off, or no .nemo archive ({str(error).splitlines()[0]})") from None
        except yaml.YAMLError as error:
            raise ValueError(f"its {_CONFIG} is not plain YAML ({error})") from None
        if config is None or tensors is None:
            raise ValueError(
                f"it is cut off, or no .nemo archive: it has no {_WEIGHTS if config else _CONFIG}"
            )
    return Archive(config, tokenizers, tensors)


def _files_in(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """In one pass, since gzip cannot seek back. Nothing is extracted under its own name."""
    with tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            # Deeper ones are of nested models, and macOS adds a ._NAME for each file.
            is_own = len(name.parts) == 1 and not name.name.startswith("._")
            if is_own and member.isfile() and (file := archive.extractfile(member)):
                yield name.name, file


def _small(name: str, file: IO[bytes]) -> bytes:
    content = file.read(_MOST_TEXT_BYTES + 1)
    if len(content) > _MOST_TEXT_BYTES:
        raise ValueError(f"its {name} has more than {_MOST_TEXT_BYTES} bytes")
    return content


def _read_tensors(torch: Any, file: IO[bytes]) -> dict[str, Any]:
    """Through a file that can be mapped, so that the encoder's gigabytes are never in memory."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, _WEIGHTS)
        with copy.open("wb") as target:
            shutil.copyfileobj(file, target, 2**22)
        try:
            return {
                name: tensor.clone()
                for name, tensor in torch.load(
                    copy, "cpu", weights_only=True, mmap=zipfile.is_zipfile(copy)
                ).items()
                if torch.is_tensor(tensor) and not name.startswith("encoder.")
            }
        except pickle.UnpicklingError:
            raise ValueError(
                f"its {_WEIGHTS} holds more than tensors, and loading it could run code"
            ) from None
        except (RuntimeError, EOFError, OSError) as error:
            raise ValueError(f"its {_WEIGHTS} is cut off or damaged ({error})") from None
