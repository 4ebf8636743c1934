"""pyctcdecode's interface over librnnt.CtcDecoder. docs/moving.md says what differs."""

import importlib.machinery
import importlib.util
import sys
from typing import NoReturn

from . import alphabet, constants, decoder, language_model
from .alphabet import Alphabet
from .decoder import BeamSearchDecoderCTC, build_ctcdecoder
from .language_model import LanguageModel

__all__ = ["Alphabet", "BeamSearchDecoderCTC", "LanguageModel", "build_ctcdecoder", "install"]


def install() -> None:
    """Makes `import pyctcdecode` give this package in this process, for code that you cannot edit.

    transformers also checks that `kenlm` imports, so an empty module stands in if that is not installed.

    >>> import librnnt.pyctcdecode
    >>> librnnt.pyctcdecode.install()
    >>> import pyctcdecode
    >>> pyctcdecode.__name__
    'librnnt.pyctcdecode'
    """
    ours = sys.modules[__name__]
    if sys.modules.setdefault("pyctcdecode", ours) is not ours:
        raise RuntimeError("pyctcdecode is already imported; call install() before that")
    for module in alphabet, constants, decoder, language_model:
        sys.modules[module.__name__.removeprefix("librnnt.")] = module
    if importlib.util.find_spec("kenlm") is None:
        stand_in = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("kenlm", None))
        vars(stand_in)["__getattr__"] = _explain_stand_in
        sys.modules["kenlm"] = stand_in


def _explain_stand_in(name: str) -> NoReturn:
    raise AttributeError(f"kenlm.{name}: KenLM is not installed; librnnt.NgramModel.load reads its files")
