"""A model's own way from text to tokens."""

import functools
from collections.abc import Callable


@functools.lru_cache(maxsize=4)
def load_tokenizer(package: str, content: bytes) -> Callable[[str], list[int]] | None:
    """None if its package is not installed."""
    try:
        if package == "sentencepiece":
            import sentencepiece

            pieces = sentencepiece.SentencePieceProcessor(model_proto=content)
            return lambda text: list(pieces.encode(text))
        import tokenizers
    except ImportError:
        return None
    tokenizer = tokenizers.Tokenizer.from_buffer(content)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)
