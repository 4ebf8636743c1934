"""The modules that pickles of earlier releases name, and where their classes and functions are now.

A module that became a package needs no row: its __init__ exports the same names.
"""

import sys

_MOVED = {
    "librnnt": {
        "_library": "_native.library",
        "_options": "_inputs.options",
        "_scorer": "decoding.token_scorer",
        "_structs": "_native.declarations",
        "_text_scorer": "decoding.scorer",
        "_transducer_model": "decoding.transducer.model",
        "ctc_decoder": "decoding",
        "cues": "alignment",
        "family": "losses",
        "hypotheses": "decoding",
        "ngram": "text.ngram",
        "text_alignment": "alignment",
        "transcripts": "decoding",
        "transducer_decoder": "decoding.transducer.decoder",
        "tuning": "decoding",
        "vocabulary": "text.vocabulary",
    },
    "librnnt.torch": {"smoothed": "pruned"},
}


def alias_moved_modules(package: str) -> None:
    """Unpickling imports `package` first, and then finds the old module in sys.modules."""
    for old, new in _MOVED[package].items():
        sys.modules[f"{package}.{old}"] = sys.modules[f"{package}.{new}"]
