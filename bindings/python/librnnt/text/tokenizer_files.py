"""Reads the files in which toolkits list their tokens."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._inputs.diagnostics import naming
from .._inputs.nemo_archive import read_archive
from .blank import BLANK_NAMES, PAD_NAMES, named

_IN_A_FOLDER = ("tokenizer.json", "vocab.json", "tokens.txt", "*.model", "*.vocab", "vocab.txt")

# Byte-level BPE writes a printable byte as itself, and the others as the characters from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + i): byte for i, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}


@dataclass
class TokenFile:
    tokens: list[str]
    style: str = "detect"
    special: list[str] = field(default_factory=list)
    """Those that the file declares."""
    blank: int | None = None
    """If the file states it."""
    blank_names: tuple[str, ...] = BLANK_NAMES + PAD_NAMES
    tokenizer: tuple[str, bytes] | None = None
    """The package that spells as the model was trained to, and the file to give it."""

    def find_blank(self) -> int:
        """The blank's class; one past the last token if the file names no blank."""
        blank = named(self.tokens, self.blank_names) if self.blank is None else self.blank
        return len(self.tokens) if blank is None else blank


def read_tokens(path: Path, language: str | None) -> TokenFile:
    if path.is_dir():
        return _read_folder(path, language)
    if path.suffix.lower() == ".nemo":
        return _from_nemo(path)
    found = _read_file(path, language)
    if path.name == "vocab.json":
        settings = _read_settings(path.with_name("tokenizer_config.json"))
        with naming(path):
            _apply_delimiter(found, settings)
    return found


def _read_file(path: Path, language: str | None) -> TokenFile:
    content, suffix = path.read_bytes(), path.suffix.lower()
    with naming(path):
        if not content.strip():
            raise ValueError("it is empty")
        if content.startswith(b"version https://git-lfs"):
            raise ValueError("it is a Git LFS pointer; run `git lfs pull` to get the file")
        if suffix == ".json":
            found = _from_json(json.loads(content), language)
        elif suffix == ".model":
            found = _from_sentencepiece(content)
        else:
            # Not splitlines, which also splits at characters that can be tokens.
            lines = re.split(r"\r\n|\r|\n", content.decode("utf-8-sig"))
            found = _from_scored_lines(lines) if suffix == ".vocab" else _from_lines(lines)
        if not found.tokens:
            raise ValueError("it lists no tokens")
        # No alphabet has these two letters. In icefall's scheme they begin most Chinese characters.
        if {"\u018c", "\u018d"} <= set("".join(found.tokens)) and len(found.tokens) <= 5000:
            raise ValueError("it is in icefall's byte-level BPE (bbpe), which is not supported")
    return found


def in_id_order(numbered: Iterable[tuple[str, Any]]) -> list[str]:
    by_id: dict[int, str] = {}
    for token, number in numbered:
        if type(number) is not int or number < 0 or not isinstance(token, str):
            raise ValueError(f"the id of {token!r} is {number!r:.40}; it must be an integer from 0")
        if by_id.setdefault(number, token) != token:
            raise ValueError(f"{by_id[number]!r} and {token!r} both have the id {number}")
    for number in range(len(by_id)):
        if number not in by_id:
            raise ValueError(f"no token has the id {number}, though ids go up to {max(by_id)}")
    return [by_id[number] for number in range(len(by_id))]


def _from_json(content: Any, language: str | None) -> TokenFile:
    if isinstance(content, list):
        return TokenFile(in_id_order((token, number) for number, token in enumerate(content)))
    if isinstance(content.get("model"), dict):
        return _from_tokenizer_json(content)
    if content and all(isinstance(value, dict) for value in content.values()):
        if language is None and len(content) == 1:
            (language,) = content
        if language not in content:
            some = ", ".join(list(content)[:8]) + (", ..." if len(content) > 8 else "")
            raise ValueError(f"language is {language!r}; it must be one of the {len(content)} here: {some}")
        content = content[language]
    tokens = in_id_order(content.items())
    if _BYTE_OF.keys() <= content.keys() and not any(token.startswith("\u2581") for token in tokens):
        return TokenFile([_from_byte_level(token) for token in tokens], "characters")
    return TokenFile(tokens)


def _from_byte_level(token: str) -> str:
    if not _BYTE_OF.keys() >= set(token):
        return token
    return bytes(_BYTE_OF[character] for character in token).decode(errors="surrogateescape")


def _from_tokenizer_json(content: dict[str, Any]) -> TokenFile:
    model, added = content["model"], content.get("added_tokens") or []
    listed = model["vocab"]
    pairs = listed.items() if isinstance(listed, dict) else [(row[0], i) for i, row in enumerate(listed)]
    tokens = in_id_order([*pairs, *((token["content"], token["id"]) for token in added)])
    special = [token["content"] for token in added if token.get("special")]
    style, prefix, suffix = "detect", model.get("continuing_subword_prefix"), model.get("end_of_word_suffix")
    if '"ByteLevel"' in json.dumps([content.get("pre_tokenizer"), content.get("decoder")]):
        verbatim = {token["content"] for token in added}
        style = "characters"
        tokens = [token if token in verbatim else _from_byte_level(token) for token in tokens]
    if suffix:
        style, tokens = "characters", [re.sub(re.escape(suffix) + "$", " ", token) for token in tokens]
    elif prefix:
        style, tokens = "wordpiece", [re.sub("^" + re.escape(prefix), "##", token) for token in tokens]
    elif model.get("type") == "WordLevel" and not {" ", "|", "\u2581"} & set(tokens):
        style = "words"
    return TokenFile(tokens, style, special, tokenizer=("tokenizers", json.dumps(content).encode()))


def _from_sentencepiece(content: bytes) -> TokenFile:
    try:
        import sentencepiece
    except ImportError:
        raise ImportError(
            "a SentencePiece .model file needs `pip install sentencepiece`; its .vocab file needs nothing"
        ) from None
    try:
        model = sentencepiece.SentencePieceProcessor(model_proto=content)
    except RuntimeError as error:
        raise ValueError(f"it is not a SentencePiece model ({error})") from None
    tokens = [model.id_to_piece(i) for i in range(model.get_piece_size())]
    special = [token for i, token in enumerate(tokens) if model.is_control(i) or model.is_unknown(i)]
    return TokenFile(tokens, "sentencepiece", special, None, BLANK_NAMES, ("sentencepiece", content))


def _from_nemo(path: Path) -> TokenFile:
    config, tokenizers, _ = read_archive(path, with_tensors=False)
    with naming(path):
        listed = config.get("joint", config["decoder"])["vocabulary"]
        tokens = in_id_order((token, number) for number, token in enumerate(listed))
    own = ("sentencepiece", tokenizers[0]) if len(tokenizers) == 1 else None
    return TokenFile(tokens, "sentencepiece" if tokenizers else "detect", blank=len(tokens), tokenizer=own)


def _from_scored_lines(lines: list[str]) -> TokenFile:
    tokens = []
    for number, line in enumerate(lines, 1):
        if match := re.fullmatch(r"[ \t]*([^ \t]+)[ \t]+-?\d[\d.eE+-]*[ \t]*", line):
            tokens.append(match[1])
        elif line.strip(" \t"):
            raise ValueError(f"line {number} is {line!r:.60}; it must be a piece and its score")
    return TokenFile(tokens, "sentencepiece", blank_names=BLANK_NAMES)


def _from_lines(lines: list[str]) -> TokenFile:
    """Each line has a token and its id, or else each has only a token."""
    _refuse_columns(lines)
    rows = {number: re.findall(r"[^ \t]+", line) for number, line in enumerate(lines, 1)}
    filled = {number: fields for number, fields in rows.items() if fields}
    if all(len(fields) == 1 for fields in filled.values()):
        # The line's number gives the id, so a line without a token cannot just be skipped.
        last = max(filled, default=0)
        for number in range(1, last):
            if not lines[number - 1]:
                raise ValueError(f"line {number} is empty; remove it, or write <blank> or <space> there")
        return TokenFile([rows[number][0] if rows[number] else " " for number in range(1, last + 1)])
    for number, fields in filled.items():
        if len(fields) > 2 or not re.fullmatch("[0-9]+", fields[-1]):
            raise ValueError(f"line {number} is {lines[number - 1]!r:.60}; it must be a token and its id")
    tokens = in_id_order(
        (fields[0] if len(fields) == 2 else " ", int(fields[-1])) for fields in filled.values()
    )
    # Kaldi's and icefall's files end with symbols for building graphs, which are not classes.
    if "#0" in tokens and all(re.fullmatch(r"#\d+", token) for token in tokens[tokens.index("#0") :]):
        del tokens[tokens.index("#0") :]
    return TokenFile(tokens)


def _refuse_columns(lines: list[str]) -> None:
    """A spreadsheet's line would pass for one long token. Pieces such as ",0" are few."""
    filled = [line for line in lines if line.strip(" \t")]
    pattern = r"""(.+[,;:=] ?"?\d+"?|"?\d+"?[,;].+|.+[,;]|"[^"]+"|\S+(?:[,;]\S+){3,})[,;]*"""
    joined = [line for line in filled if re.fullmatch(pattern, line.strip())]
    if 2 * len(joined) > len(filled):
        raise ValueError(
            f"its lines are like {joined[-1]!r:.60}; each must have one token and, after a space or a tab, "
            "its id, with no commas or quotation marks between"
        )


def _read_settings(path: Path) -> dict[str, Any]:
    with naming(path):
        return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _read_folder(folder: Path, language: str | None) -> TokenFile:
    """A folder of transformers has settings too, which add tokens and say which is the blank."""
    paths = next(filter(None, (sorted(folder.glob(pattern)) for pattern in _IN_A_FOLDER)), None)
    if paths is None:
        raise FileNotFoundError(f"{folder} has none of {', '.join(_IN_A_FOLDER)}")
    if len(paths) > 1:
        raise ValueError(f"{folder} has both {paths[0].name} and {paths[1].name}; name the file to load")
    model, tokenizer, added = (
        _read_settings(folder / f"{name}.json") for name in ("config", "tokenizer_config", "added_tokens")
    )
    found = _read_file(paths[0], language or tokenizer.get("target_lang"))
    with naming(folder):
        if paths[0].name == "vocab.json":
            _apply_tokenizer_settings(found, tokenizer, added)
        classes = model.get("vocab_size") or len(found.tokens)
        # A tokenizer may have gained <s> and </s> after the model's output layer was sized.
        if set(found.tokens[classes:]) <= {"<s>", "</s>", *found.special} and not language:
            del found.tokens[classes:]
        is_ctc = any(name.endswith("ForCTC") for name in model.get("architectures") or [])
        found.blank = model.get("blank_token_id", model.get("pad_token_id") if is_ctc else None)
    return found


def _apply_tokenizer_settings(found: TokenFile, settings: dict[str, Any], added: dict[str, int]) -> None:
    described = settings.get("added_tokens_decoder", {})
    added = added | {token["content"]: int(number) for number, token in described.items()}
    # Added tokens among the file's ids are repeats, or belong to another language of the file.
    later = [(token, number) for token, number in added.items() if number >= len(found.tokens)]
    found.tokens = in_id_order([*((token, i) for i, token in enumerate(found.tokens)), *later])
    _apply_delimiter(found, settings)
    if settings.get("do_lower_case") and found.style != "words":
        found.tokens = [token.lower() if len(token) == 1 else token for token in found.tokens]


def _apply_delimiter(found: TokenFile, settings: dict[str, Any]) -> None:
    """transformers writes a space for the delimiter, whatever other white space the vocabulary has."""
    space = settings.get("word_delimiter_token", "|")
    space = space["content"] if isinstance(space, dict) else space
    if "Phoneme" in settings.get("tokenizer_class", ""):
        found.style = "words"
    elif space != "|" or (found.style == "detect" and {" ", "<space>"} & set(found.tokens)):
        found.tokens = [" " if token == space else token for token in found.tokens]
    has_pieces = any("\u2581" in token and len(token) > 1 for token in found.tokens)
    if (
        found.style == "detect"
        and {"|", " "} & set(found.tokens)
        and "\u2581" in found.tokens
        and not has_pieces
    ):
        found.style = "characters"
