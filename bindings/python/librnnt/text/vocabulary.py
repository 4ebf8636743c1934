"""What each class of a model writes."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Set
from ctypes import byref, c_int32, c_int64, create_string_buffer
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import integers, require_shape
from .._native import declarations
from .._native.handles import Handle, pack_strings, to_bytes
from .._native.library import choice, constant, function, int32
from .blank import BRACKETED, usual_blank
from .own_tokenizer import load_tokenizer
from .tokenizer_files import in_id_order, read_tokens

__all__ = ["Vocabulary"]

Style = Literal["detect", "characters", "sentencepiece", "wordpiece", "words"]
_STYLES = ("detect", "characters", "sentencepiece", "wordpiece", "words")

Case = Literal["lower", "upper"]
_CASES: dict[int, Case] = {declarations.RNNT_CASE_LOWER: "lower", declarations.RNNT_CASE_UPPER: "upper"}

_create = function("rnnt_vocabulary_create")
_decode = function("rnnt_vocabulary_decode")
_get_case = function("rnnt_vocabulary_get_case")
_normalize = function("rnnt_vocabulary_normalize")
_spell = function("rnnt_vocabulary_spell")


class Vocabulary:
    """A model's tokens, in the order of its classes, or a mapping from each token to its class.

    >>> vocabulary = librnnt.Vocabulary(["<blk>", "▁go", "▁on", "ing"])
    >>> vocabulary.spell("Going on"), vocabulary.decode([1, 2])
    ([1, 3, 2], 'go on')

    Options:
        blank: The blank's class, or its token. Negative counts from the end. The number of tokens adds a
            blank after them. None means the one named "<blank>" or the like; else class 0, if that is special
            too; else the one named "<pad>" or "_".
        style: How tokens mark words. "characters": with " ", "|" or "<space>". "sentencepiece": U+2581 is a
            space. "wordpiece": "##" continues a word. "words": each token is one. "detect" picks among the
            first three.
        special: The tokens that write nothing. None means those in brackets, such as "[PAD]"; but then
            "<unk>" writes "⁇".
    """

    def __init__(
        self,
        tokens: Iterable[str] | Mapping[str, int],
        blank: int | str | None = None,
        *,
        style: Style = "detect",
        special: Iterable[str] | None = None,
        _declared: Iterable[str] = (),
    ) -> None:
        if isinstance(tokens, (str, bytes, os.PathLike, Set)):
            raise TypeError(
                f"tokens is a {type(tokens).__name__}; it must be a list in the order of the classes. "
                "Vocabulary.load reads a file"
            )
        listed = in_id_order(tokens.items()) if isinstance(tokens, Mapping) else list(tokens)
        if not listed:
            raise ValueError("there are no tokens")
        for number, token in enumerate(listed):
            if not isinstance(token, str):
                raise TypeError(f"token {number} is {token!r}; it must be a string")
        style_number = constant("tokens", choice("style", style, _STYLES))
        if blank is None:
            blank = usual_blank(listed)
        if isinstance(blank, str) and blank not in listed:
            raise ValueError(f"blank is {blank!r}, which is not among the tokens")
        blank = listed.index(blank) if isinstance(blank, str) else int32("blank", blank)
        if blank == len(listed):
            listed.append("<blank>")
        self._tokens = tuple(map(str, listed))
        self._blank = blank + len(listed) if -len(listed) <= blank < 0 else blank
        self._style = style
        self._special = (
            None if special is None else frozenset([special] if isinstance(special, str) else special)
        )
        self._declared = frozenset(_declared)
        self._tokenizer: tuple[str, bytes] | None = None
        self._handle = Handle("rnnt_vocabulary_destroy")
        content, offsets = pack_strings(self._tokens)
        roles = np.array(list(map(self._role, self._tokens)), np.int32)
        _create(
            content, offsets.ctypes, roles.ctypes, len(self), self._blank, style_number, byref(self._handle)
        )

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        blank: int | str | None = None,
        *,
        language: str | None = None,
        style: Style | None = None,
        special: Iterable[str] | None = None,
    ) -> "Vocabulary":
        """Reads vocab.json, tokenizer.json, tokens.txt, SentencePiece's .model or .vocab, or their folder.

        It also reads the tokens of a .nemo archive.

        Options:
            blank: As in Vocabulary. None takes it from a folder's config.json, or finds it by its usual
                names, such as "<blank>", "<blk>" and "<pad>". If there is none, as in NeMo's files, one is
                added at the end.
            language: Which vocabulary to take from a vocab.json that has several.
            style: As in Vocabulary. None follows the file.
            special: As in Vocabulary. None also means those that the file calls special.
        """
        found = read_tokens(Path(path), language)
        vocabulary = cls(
            found.tokens,
            found.find_blank() if blank is None else blank,
            style=style or found.style,  # type: ignore[arg-type]
            special=special,
            _declared=found.special,
        )
        vocabulary._tokenizer = found.tokenizer
        return vocabulary

    @property
    def tokens(self) -> tuple[str, ...]:
        return self._tokens

    @property
    def blank(self) -> int:
        return self._blank

    @functools.cached_property
    def case(self) -> Case | None:
        """Whether its letters are "lower" or "upper" case. None if it has both, or neither."""
        found = c_int32()
        _get_case(self._handle, byref(found))
        return _CASES.get(found.value)

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self)} tokens, blank {self._blank}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._definition() == other._definition()

    def __hash__(self) -> int:
        return hash(self._tokens)

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(type(self), **self._options())
        return make, (self._tokens, self._blank), {"_tokenizer": self._tokenizer}

    def decode(self, tokens: ArrayLike) -> str:
        """The text that these classes write. Repeats are kept: they are a search's result, not its frames."""
        return self._decode_bytes(tokens).decode(errors="replace")

    def normalize(self, text: str) -> str:
        """`text` in this vocabulary's case, Unicode form and quotation marks, with single spaces."""
        typed = to_bytes(text)
        return _sized_output(_normalize, self._handle, typed, len(typed)).decode(errors="surrogateescape")

    def spell(self, text: str) -> list[int]:
        """Classes that write `text`, or else normalize(text). ValueError if there are none.

        They are those of the model's own tokenizer, if this was loaded from one and its package is installed.
        Otherwise they are the fewest.
        """
        encode = self._own_tokenizer()
        for form in dict.fromkeys([" ".join(text.split()), self.normalize(text)]):
            if encode and (tokens := self._own_tokens(encode, form)) is not None:
                return tokens
            if (fewest := self._fewest_tokens(form)) is not None:
                return fewest
        word = next((word for word in form.split() if self._fewest_tokens(word) is None), form)
        raise ValueError(f"the vocabulary cannot spell {word!r:.200}")

    def lower(self) -> "Vocabulary":
        """The same classes, writing lower case."""
        return self._in_case(str.lower)

    def upper(self) -> "Vocabulary":
        """The same classes, writing capitals."""
        return self._in_case(str.upper)

    def _decode_bytes(self, tokens: ArrayLike) -> bytes:
        classes = integers("tokens", tokens)
        require_shape("tokens", classes, "tokens")
        return _sized_output(_decode, self._handle, classes.ctypes.data, len(classes))

    def _own_tokenizer(self) -> Callable[[str], list[int]] | None:
        return None if self._tokenizer is None else load_tokenizer(*self._tokenizer)

    def _own_tokens(self, encode: Callable[[str], list[int]], text: str) -> list[int] | None:
        """A word that the tokenizer drops, or writes as <unk>, takes the fewest tokens instead."""

        def writes(tokens: list[int], wanted: str) -> bool:
            return max(tokens, default=0) < len(self) and self.decode(tokens) == wanted

        if writes(whole := encode(text), text):
            return whole
        tokens = []
        for word in text.split():
            tokens += own if writes(own := encode(word), word) else self._fewest_tokens(word) or []
        return tokens if writes(tokens, text) else None

    def _role(self, token: str) -> int:
        if self._special is not None:
            return (
                declarations.RNNT_TOKEN_SILENT if token in self._special else declarations.RNNT_TOKEN_WRITTEN
            )
        return declarations.RNNT_TOKEN_SPECIAL if token in self._declared else declarations.RNNT_TOKEN_BY_NAME

    def _options(self, *more_special: str) -> dict[str, Any]:
        special = None if self._special is None else sorted(self._special.union(more_special))
        return {"style": self._style, "special": special, "_declared": sorted(self._declared)}

    def _in_case(self, change: Callable[[str], str]) -> "Vocabulary":
        names = {self._tokens[self._blank], *(self._special or ()), *self._declared}
        tokens = [
            token if token in names or BRACKETED.fullmatch(token) else change(token) for token in self._tokens
        ]
        return Vocabulary(tokens, self._blank, **self._options())

    def _with_big_blanks(self, count: int) -> "Vocabulary":
        """With more classes that write nothing before the blank, since no tokenizer lists big blanks."""
        added = [f"<big blank {number}>" for number in range(count, 0, -1)]
        tokens = [*self._tokens[: self._blank], *added, *self._tokens[self._blank :]]
        return Vocabulary(tokens, self._blank + count, **self._options(*added))

    def _definition(self) -> tuple[object, ...]:
        return self._tokens, self._blank, self._style, self._decode_bytes(np.arange(len(self)))

    def _fewest_tokens(self, text: str) -> list[int] | None:
        content, count = to_bytes(text), c_int64()
        tokens = np.empty(len(content) + 1, np.int32)
        _spell(self._handle, content, len(content), tokens.ctypes, len(tokens), byref(count))
        return None if count.value < 0 else list(tokens[: count.value].tolist())


def _sized_output(write: Callable[..., None], *arguments: object) -> bytes:
    """A first call gives the size."""
    size = c_int64()
    write(*arguments, None, 0, byref(size))
    text = create_string_buffer(size.value + 1)
    write(*arguments, text, len(text), byref(size))
    return text.raw[: size.value]
