"""The optional packages, and how to get them."""

import importlib
from typing import Any

_EXTRAS = {
    "safetensors": ("safetensors", "ml_dtypes"),
    "onnx": ("onnx",),
    "nemo": ("yaml", "torch"),
    "command": ("torch", "transformers", "av", "tqdm"),
    "picture": ("matplotlib",),
}
_PACKAGE_OF_MODULE = {"yaml": "pyyaml"}


def import_extra(extra: str, module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        packages = " ".join(_PACKAGE_OF_MODULE.get(name, name) for name in _EXTRAS[extra])
        raise ImportError(
            f"{purpose} needs {error.name}: run `pip install {packages}`, or install librnnt[{extra}]"
        ) from None


def require_extra(extra: str, purpose: str) -> None:
    for module in _EXTRAS[extra]:
        import_extra(extra, module, purpose)
