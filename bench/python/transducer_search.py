"""Decoding Parakeet TDT from its encoder's output, beside transformers and a bare PyTorch loop."""

import random
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import parakeet
import torch
from numpy.typing import NDArray
from race import chosen, race, race_with_memory
from torch import Tensor
from torch.nn.functional import linear

import librnnt

Frames = NDArray[Any]
Tokens = list[list[int]]


def load_vocabulary() -> librnnt.Vocabulary:
    from huggingface_hub import hf_hub_download  # here, so that the benchmarks can be listed without it

    return librnnt.Vocabulary.load(hf_hub_download(parakeet.MODEL, "tokenizer.json"), parakeet.BLANK)


def distractors(vocabulary: librnnt.Vocabulary, count: int) -> list[str]:
    """Made-up names, of the model's own pieces, so that each begins as real words do."""
    starts = [token[1:] for token in vocabulary.tokens if re.fullmatch("▁[A-Za-z]{2,}", token)]
    ends = [token for token in vocabulary.tokens if re.fullmatch("[a-z]{2,}", token)]
    draw = random.Random(0).choice
    return [draw(starts) + draw(ends) + draw(ends) for _ in range(count)]


def bare_loop(weights: dict[str, Tensor]) -> Callable[[Frames], list[int]]:
    lstm = parakeet.make_lstm(weights)
    projection = weights["decoder.decoder_projector.weight"], weights["decoder.decoder_projector.bias"]
    head = weights["joint.head.weight"], weights["joint.head.bias"]

    def predict(token: int, state: Any) -> tuple[Tensor, Any]:
        output, state = lstm(weights["decoder.embedding.weight"][token][None, None], state)
        return linear(output[0, 0], *projection), state

    @torch.inference_mode()
    def decode(frames: Frames) -> list[int]:
        encoder, tokens, t = torch.from_numpy(frames), [], 0
        prediction, state = predict(parakeet.BLANK, None)
        while t < len(encoder):
            logits = linear((encoder[t] + prediction).relu(), *head)
            token, duration = (int(part.argmax()) for part in logits.split(parakeet.BLANK + 1))
            if token != parakeet.BLANK:
                tokens.append(token)
                prediction, state = predict(token, state)
            t += max(duration, token == parakeet.BLANK)
        return tokens

    return decode


def transformers_generate(weights: dict[str, Tensor]) -> Callable[[list[Frames]], Tokens]:
    """The released model's own search, with the encoder's output handed to it."""
    import transformers  # here, so that the benchmarks can be listed without it
    from transformers.models.parakeet.modeling_parakeet import ParakeetEncoderModelOutput

    config = transformers.AutoConfig.from_pretrained(parakeet.MODEL)
    config.encoder_config.num_hidden_layers = 0
    model: Any = transformers.ParakeetForTDT(config)
    model.eval().load_state_dict(weights, strict=False)
    model.generation_config = transformers.GenerationConfig.from_pretrained(parakeet.MODEL)

    def decode(utterances: list[Frames]) -> Tokens:
        encoder = torch.nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, utterances)), batch_first=True)
        mask: Any = torch.arange(encoder.shape[1]) < torch.tensor([[len(frames)] for frames in utterances])
        rows: Any = encoder
        output = ParakeetEncoderModelOutput(last_hidden_state=rows, pooler_output=rows, attention_mask=mask)
        model.get_audio_features = lambda **_: output
        sequences = model.generate(
            input_features=encoder, attention_mask=mask, max_new_tokens=1000
        ).sequences.tolist()
        return [
            [token for token in row if token not in (parakeet.BLANK, config.pad_token_id)]
            for row in sequences
        ]

    return decode


def search(name: str, _device: str, as_batch: bool) -> None:
    weights, utterances, vocabulary = parakeet.download_weights(), parakeet.frames(), load_vocabulary()
    hotwords = distractors(vocabulary, 1000)
    make = partial(librnnt.TransducerDecoder, weights, vocabulary, durations=parakeet.DURATIONS)
    decoders = {bits: make(weight_bits=bits) for bits in (32, 16, 8)}

    def ours(bits: Any, **options: Any) -> Tokens:
        if as_batch:
            return [found.tokens for found in decoders[bits].decode_batch(utterances, **options)]
        return [decoders[bits].decode(frames, **options).tokens for frames in utterances]

    generate, loop = transformers_generate(weights), bare_loop(weights)
    exact: dict[str, Callable[[], Tokens]] = {
        "librnnt": partial(ours, 32),
        "librnnt, one thread": partial(ours, 32, num_threads=1),
        "transformers": lambda: generate(utterances) if as_batch else [generate([u])[0] for u in utterances],
    }
    if not as_batch:
        exact["a bare PyTorch loop"] = lambda: list(map(loop, utterances))
    others: dict[str, Callable[[], Tokens]] = {
        "librnnt, 16 bits": partial(ours, 16),
        "librnnt, 8 bits": partial(ours, 8),
        "librnnt, 1000 hotwords": partial(ours, 32, hotwords=hotwords),
        "librnnt, beam 4": partial(ours, 32, beam_width=4),
        "librnnt, beam 4, 1000 hotwords": partial(ours, 32, beam_width=4, hotwords=hotwords),
    }
    expected = ours(32)
    for contender, run in chosen(exact).items():
        assert run() == expected, f"{contender} gives other tokens"
    notes = {}
    for contender, run in chosen(others).items():
        same = sum(a == b for a, b in zip(run(), expected, strict=True))
        notes[contender] = f"{same} of {len(expected)} texts as greedy"
    race(name, exact | others, notes, seconds=1.5)


def packing(name: str, _device: str) -> None:
    """Making a decoder, which copies the weights into the order that the search reads them in."""
    weights, vocabulary = parakeet.download_weights(), load_vocabulary()

    def pack(bits: Any) -> str:
        decoder = librnnt.TransducerDecoder(
            weights, vocabulary, durations=parakeet.DURATIONS, weight_bits=bits
        )
        return f"{decoder.weight_bytes / 2**20:.0f} MiB packed"

    race_with_memory(name, {f"{bits} bits": partial(pack, bits) for bits in (32, 16, 8)})


def stream(name: str, _device: str, frames: int, frames_per_chunk: int) -> None:
    """The utterances over and over, as one recording."""
    weights, speech = parakeet.download_weights(), np.concatenate(parakeet.frames())
    decoder = librnnt.TransducerDecoder(weights, load_vocabulary(), durations=parakeet.DURATIONS)
    recording = np.resize(speech, (frames, speech.shape[1]))

    def listen() -> str:
        listener = decoder.stream()
        for first in range(0, frames, frames_per_chunk):
            listener.feed(recording[first : first + frames_per_chunk])
        return f"{len(listener.finish().tokens)} tokens"

    race_with_memory(name, {"librnnt": listen})


WORKLOADS = {
    "parakeet-search": (search, False),
    "parakeet-batch": (search, True),
    "parakeet-pack": (packing,),
    "parakeet-hour": (stream, 45000, 8),
}
