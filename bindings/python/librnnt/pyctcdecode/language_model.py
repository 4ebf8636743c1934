"""An n-gram model with its weights, and the folder in which pyctcdecode saves them."""

import contextlib
import filecmp
import gzip
import json
import math
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._files import writing
from .._inputs.diagnostics import naming
from .._native.declarations import RNNT_UNLISTED_KEEP_SCORES
from ..decoding.scorer import TextScorer, Weights
from ..text.ngram import NgramModel
from ..text.vocabulary import Vocabulary
from . import constants

_SETTINGS, _UNIGRAMS = "attrs.json", "unigrams.txt"
_MODEL_SUFFIXES = ".arpa", ".bin", ".binary"


class LanguageModel:
    r"""Its four weights may be changed at any time; a decoder reads them at each call.

    >>> from librnnt.pyctcdecode import LanguageModel
    >>> arpa = "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-1 </s>\n-2 cat\n\\end\\\n"
    >>> _ = Path("tiny.arpa").write_text(arpa)
    >>> LanguageModel("tiny.arpa", alpha=0.7).order
    1

    Args:
        kenlm_model: An NgramModel, a kenlm.Model, or the path of either's file.
        unigrams: The known words; those that the model lacks are dropped. None means the model's own.
        alpha: How much the model counts.
        beta: Added for each word.
        unk_score_offset: Added to an unknown word's log10 probability.
        score_boundary: Whether a text follows <s> and is followed by </s>.
    """

    JSON_ATTRS = ("alpha", "beta", "unk_score_offset", "score_boundary")

    def __init__(
        self,
        kenlm_model: Any,
        unigrams: Iterable[str] | None = None,
        alpha: float = constants.DEFAULT_ALPHA,
        beta: float = constants.DEFAULT_BETA,
        unk_score_offset: float = constants.DEFAULT_UNK_LOGP_OFFSET,
        score_boundary: bool = constants.DEFAULT_SCORE_LM_BOUNDARY,
    ) -> None:
        if isinstance(unigrams, str):
            raise TypeError("unigrams is a str; it must be a list of words")
        if not isinstance(kenlm_model, NgramModel):
            kenlm_model = NgramModel.load(os.fsdecode(getattr(kenlm_model, "path", kenlm_model)))
        self._model: NgramModel = kenlm_model
        self._unigrams = _known_to(self._model, () if unigrams is None else unigrams)
        self.alpha = alpha
        self.beta = beta
        self.unk_score_offset = unk_score_offset
        self.score_boundary = score_boundary

    @property
    def order(self) -> int:
        return self._model.order

    def _scorer_for(self, vocabulary: Vocabulary) -> TextScorer:
        """Each call gives it the weights as they are then."""
        weights = Weights(0, 0, 0, 0, False, False, RNNT_UNLISTED_KEEP_SCORES)
        lists_all = len(self._unigrams) == len(self._model.words) - 3  # all but <s>, </s> and <unk>
        return TextScorer(vocabulary, self._model, None if lists_all else self._unigrams or None, weights)

    def reset_params(
        self,
        *,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        score_boundary: bool | None = None,
    ) -> None:
        """None keeps a value."""
        for name, value in zip(self.JSON_ATTRS, (alpha, beta, unk_score_offset, score_boundary), strict=True):
            if value is not None:
                setattr(self, name, value)

    @property
    def serializable_attrs(self) -> dict[str, Any]:
        numbers = {name: float(getattr(self, name)) for name in self.JSON_ATTRS}
        return numbers | {"score_boundary": bool(self.score_boundary)}

    def save_to_dir(self, filepath: str | os.PathLike[str], unigram_encoding: str | None = None) -> None:
        """FileExistsError if the folder has another model, which some process may have mapped."""
        folder, settings = Path(filepath), json.dumps(self.serializable_attrs)
        words = self._unigrams or sorted(set(self._model.words) - {"<s>", "</s>", "<unk>"})
        unigrams = "".join(f"{word}\n" for word in words).encode(
            unigram_encoding or "utf-8", "surrogateescape"
        )
        self._model._version.require_unchanged()
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with writing(folder / _SETTINGS, settings.encode()), writing(folder / _UNIGRAMS, unigrams):
                _copy_model(self._model.path, folder)
        except BaseException:
            if is_new:  # Even an empty folder would keep a decoder that had no model from loading.
                with contextlib.suppress(OSError):
                    folder.rmdir()
            raise

    @classmethod
    def load_from_dir(
        cls, filepath: str | os.PathLike[str], unigram_encoding: str | None = None
    ) -> "LanguageModel":
        folder = Path(filepath)
        with naming(folder / _SETTINGS):
            saved = json.loads((folder / _SETTINGS).read_bytes())
            settings = {name: saved[name] for name in cls.JSON_ATTRS}
            for name, value in settings.items():
                if not isinstance(value, int | float) or not math.isfinite(value):
                    raise ValueError(f"{name} is {value!r:.40}; it must be a finite number, true or false")
        with naming(folder / _UNIGRAMS):
            unigrams = (
                (folder / _UNIGRAMS).read_text(unigram_encoding or "utf-8").removeprefix("\ufeff").split()
            )
        models = _models_in(folder)
        if len(models) != 1:
            raise ValueError(f"{folder} must hold one {' or '.join(_MODEL_SUFFIXES)} file, not {len(models)}")
        return cls(models[0], unigrams, **settings)


def _known_to(model: NgramModel, unigrams: Iterable[str]) -> list[str]:
    given = set(unigrams) - {"<s>", "</s>", "<unk>"}
    known = given.intersection(model.words) if model.words else {word for word in given if word in model}
    if given and not known:
        raise ValueError(
            f"the model has none of the unigrams, such as {min(given)!r}; are they in another case?"
        )
    return sorted(known)


def _models_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    return [path for path in visible if path.suffix in _MODEL_SUFFIXES]


def _copy_model(source: Path, folder: Path) -> None:
    """pyctcdecode knows a model by its suffix, and does not take gzip."""
    with source.open("rb") as file:
        content = gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
        name = source.name.removesuffix(".gz").lstrip("._")
        if Path(name).suffix not in _MODEL_SUFFIXES:
            name += ".bin" if content.peek(8).startswith(b"mmap lm ") else ".arpa"
        partial, present = folder / f".{name}.partial", _models_in(folder)
        try:
            with partial.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            if not present:
                partial.rename(folder / name)
            elif len(present) > 1 or not filecmp.cmp(partial, present[0], shallow=False):
                raise FileExistsError(f"{present[0]} is another model; remove it, or save to another folder")
        finally:
            partial.unlink(missing_ok=True)
