"""The library's own tables and algorithms, against Python's."""

import unicodedata

import numpy as np

from librnnt import Vocabulary

# Those of Unicode 3.2, which every Python has, and whose normal forms may never change.
CHARACTERS = [
    character
    for character in map(chr, range(0x21, 0x30000))
    if unicodedata.ucd_3_2_0.category(character) != "Cn" and unicodedata.category(character)[0] not in "CZ"
]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def test_composition():
    any_case = Vocabulary(["<blk>", *BYTES])
    parts = sorted({part for character in CHARACTERS for part in unicodedata.normalize("NFD", character)[1:]})
    random = np.random.default_rng(0)
    marked = ["".join([random.choice(list("aeouωИ가")), *random.choice(parts, 3)]) for _ in range(3000)]
    text = " ".join([*CHARACTERS, *marked])
    for form in text, unicodedata.normalize("NFD", text):
        assert any_case.normalize(form).split(" ") == unicodedata.normalize("NFC", form).split(" ")


def test_decomposition_into_an_alphabet():
    for form in "NFD", "NFKD":
        pairs = {own: parts for own in CHARACTERS if (parts := unicodedata.normalize(form, own)) != own}
        pairs = {
            own: parts
            for own, parts in pairs.items()
            if len(parts) <= 4 and unicodedata.normalize("NFKD", parts) == parts and " " not in parts
        }
        pairs.pop("\u2011", None)  # a hyphen, which becomes the plain one
        vocabulary = Vocabulary(["<blk>", *sorted(set("".join(pairs.values())))], style="words")
        assert vocabulary.normalize(" ".join(pairs)).split(" ") == list(pairs.values())


def test_case():
    letters = [
        own for own in CHARACTERS if unicodedata.is_normalized("NFC", own) and own.lower() != own.upper()
    ]
    for change in str.lower, str.upper:
        own = [letter for letter in letters if len(change(letter)) == 1 and ord(change(letter)) < 0x2000]
        vocabulary = Vocabulary(["<blk>", change("a"), *BYTES])
        assert vocabulary.normalize(" ".join(own)).split(" ") == [
            unicodedata.normalize("NFC", change(x)) for x in own
        ]
