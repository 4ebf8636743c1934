"""Finds the blank among tokens whose file or caller does not say which it is."""

import re
from collections.abc import Sequence

BLANK_NAMES = ("<blank>", "<blk>", "<ctc_blank>", "<ctc>", "[blank]", "")
# transformers pads with the blank. NeMo's SentencePiece models may have a pad that is something else.
PAD_NAMES = ("<pad>", "[pad]", "<eps>", "<epsilon>")

BRACKETED = re.compile(r"<.+>|\[.+\]")
_SPEECH = re.compile(r"[^\W_εϵ]|[ |']|<space>|\u2581.*")
_NAME = re.compile(r"<(?!space>|0x).+>|\[.+\]")
_NO_SPEECH = re.compile(r"<.+>|\[.+\]|[-*~@#%^εϵ∅]+|(?i:blank|blk|pad|sil)")


def named(tokens: Sequence[str], names: Sequence[str]) -> int | None:
    lowered = [token.lower() for token in tokens]
    return next((lowered.index(name) for name in names if name in lowered), None)


def usual_blank(tokens: Sequence[str]) -> int:
    """Class 0, unless the tokens' names say otherwise."""
    is_speech = _SPEECH.fullmatch(tokens[0])
    # fairseq's blank is its <s>, although it has a <pad> too.
    if BRACKETED.fullmatch(tokens[0]) and not is_speech:
        return named(tokens, [name for name in BLANK_NAMES if name]) or 0
    blank = named(tokens, (*BLANK_NAMES, *PAD_NAMES, *(() if _NO_SPEECH.fullmatch(tokens[0]) else "_")))
    # Of tokens that all write something, only class 0 can be meant.
    may_be_elsewhere = _NO_SPEECH.fullmatch(tokens[-1]) or any(map(_NAME.fullmatch, tokens))
    if blank is None and is_speech and may_be_elsewhere:
        raise ValueError(
            f"no token is named as the blank, and class 0 is {tokens[0]!r}, which would vanish from every "
            f"text. Give blank= its class or its token, or blank={len(tokens)} if it comes after the last"
        )
    return blank or 0
