"""Made-up scores for a text, a tiny word model, and one real clip: what the tests of words share."""

import numpy as np
from conftest import ROOT

import librnnt

TOKENS = ["<pad>", "|", *"abcdefghijklmnopqrstuvwxyz'"]
LETTERS = librnnt.Vocabulary(TOKENS)

# log10 of each probability. "the cat" is likely, "the cut" is not, and "kat" is unknown.
ARPA = """\\data\\
ngram 1=9
ngram 2=5

\\1-grams:
-4.0\t<unk>\t0
-99\t<s>\t-0.5
-1.0\t</s>\t0
-0.8\tthe\t-0.4
-1.2\tcat\t-0.3
-2.5\tcut\t-0.2
-1.4\tsat\t-0.3
-1.5\tis\t-0.1
-1.6\there\t-0.1

\\2-grams:
-0.2\t<s> the
-0.3\tthe cat
-0.4\tcat sat
-0.2\tsat </s>
-0.3\tis here

\\end\\
"""


def write_model(folder, text=ARPA):
    (folder / "model.arpa").write_text(text)
    return folder / "model.arpa"


def speak(text, rivals=None, *, tokens=TOKENS, lead=12.0):
    """Logits with two frames for each token of `text`, the second a blank, in which it leads by `lead`.

    `rivals` maps a place in the text to another token and how far it is behind there.
    """
    logits = np.zeros((2 * len(text), len(tokens)), np.float32)
    logits[1::2, 0] = lead
    for place, token in enumerate(text):
        logits[2 * place, tokens.index("|" if token == " " else token)] = lead
    for place, (token, behind) in (rivals or {}).items():
        logits[2 * place, tokens.index(token)] = lead - behind
    return logits


def real_clip():
    """wav2vec2's log-probabilities for a sentence, and its vocabulary, in lower case."""
    with np.load(ROOT / "tests" / "data" / "wav2vec2.npz") as file:
        return file["log_probs"], librnnt.Vocabulary(file["vocabulary"].tolist())
