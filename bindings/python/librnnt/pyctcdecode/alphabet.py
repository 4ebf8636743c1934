"""Labels in the form that pyctcdecode saves: "" is the blank, and " " or U+2581 marks words."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from ..text.tokenizer_files import in_id_order
from ..text.vocabulary import Vocabulary

BPE_TOKEN = "\u2581"
UNK_TOKEN = "\u2047"
UNK_BPE_TOKEN = BPE_TOKEN + UNK_TOKEN + BPE_TOKEN
BLANK_TOKEN_PTN = re.compile(r"(?i)\A[\[<]pad[\]>]\Z")
UNK_TOKEN_PTN = re.compile(r"(?i)\A[\[<]unk[\]>]\Z")


class Alphabet:
    """Make one from a model's labels with `build_alphabet`.

    >>> from librnnt.pyctcdecode import Alphabet
    >>> Alphabet.build_alphabet(["<pad>", "|", "a"]).labels
    ['', ' ', 'a']
    """

    def __init__(self, labels: Iterable[str], is_bpe: bool) -> None:
        self._labels = tuple(labels)
        self.is_bpe = is_bpe
        if "" not in self._labels:
            raise ValueError('no label is "", the blank; Alphabet.build_alphabet finds or adds it')
        style = "sentencepiece" if is_bpe else "characters"
        self._vocabulary = Vocabulary(self._labels, "", style=style, special=["<s>", "</s>"])  # type: ignore[arg-type]

    @property
    def labels(self) -> list[str]:
        return list(self._labels)

    @classmethod
    def build_alphabet(cls, labels: Iterable[str] | Mapping[str, int]) -> "Alphabet":
        """The blank is "", "<pad>" or "[PAD]"; else "_" among characters; else a class after the last."""
        listed = in_id_order(labels.items()) if isinstance(labels, Mapping) else list(labels)
        if repeated := [label for label, count in Counter(listed).items() if count > 1]:
            raise ValueError(f"the labels hold {repeated[0]!r} more than once")
        is_wordpiece = any(label.startswith("##") for label in listed)
        is_bpe = is_wordpiece or any(label.startswith(BPE_TOKEN) for label in listed)
        if is_wordpiece:
            listed = [_from_wordpiece(label) for label in listed]
        unknown = UNK_BPE_TOKEN if is_bpe else UNK_TOKEN
        listed = [UNK_TOKEN_PTN.sub(unknown, BLANK_TOKEN_PTN.sub("", label)) for label in listed]
        for mark, meaning in () if is_bpe else (("|", " "), ("_", "")):
            if mark in listed and meaning not in listed:
                listed[listed.index(mark)] = meaning
        return cls(listed if "" in listed else [*listed, ""], is_bpe)

    def dumps(self) -> str:
        return json.dumps({"labels": self._labels, "is_bpe": self.is_bpe})

    @classmethod
    def loads(cls, s: str | bytes) -> "Alphabet":
        saved = json.loads(s)
        return cls(saved["labels"], saved["is_bpe"])


def _from_wordpiece(label: str) -> str:
    if label.startswith("##"):
        return label[2:]
    is_name = len(label) > 2 and label[0] in "<[" and label[-1] in ">]"
    return label if is_name or label in ("", BPE_TOKEN, UNK_BPE_TOKEN) else BPE_TOKEN + label
