"""Where a text's words are, also in scripts without spaces."""

from ctypes import byref, c_int64

import numpy as np

from .._native.library import function

_find_words = function("rnnt_find_words")


def find_words(text: str) -> list[str]:
    content, count = text.encode(errors="surrogatepass"), c_int64()
    places = np.empty((len(text), 2), np.int64)
    _find_words(content, len(content), places.ctypes, places.size, byref(count))
    return [
        content[begin:end].decode(errors="surrogatepass") for begin, end in places[: count.value].tolist()
    ]
