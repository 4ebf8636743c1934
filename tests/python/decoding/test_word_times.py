"""A word's times and confidence are those of its sound, and a stream says which words have settled."""

import numpy as np
import pytest
from spoken import LETTERS, real_clip, speak, write_model

from librnnt import CtcDecoder, TransducerDecoder, Vocabulary, to_ctm, to_srt

PAUSE = ["_"] * 30


def ctc(vocabulary, **options):
    return CtcDecoder(vocabulary, **options)


def transducer(vocabulary, **options):
    """Its frames are its logits."""
    classes = len(vocabulary)
    weights = {"output.weight": np.eye(classes), "embedding": np.zeros((classes, classes))}
    return TransducerDecoder(weights, vocabulary, activation="identity", lattice="modified", **options)


DECODERS = pytest.mark.parametrize("make", [ctc, transducer])


def decode(make, said):
    """A frame for each token. Those without a letter are doubtful."""
    tokens = list(dict.fromkeys(["_", "▁", *said]))
    leads = [20 if token == "_" or token.strip("▁.").isalpha() else 4 for token in said]
    return make(Vocabulary(tokens)).decode(np.eye(len(tokens))[list(map(tokens.index, said))] * np.c_[leads])


def in_bytes(text):
    return [f"<0x{byte:02X}>" for byte in text.encode()]


@DECODERS
@pytest.mark.parametrize(
    "marks", [["."], ["?", "»"], ["...”"], ["。"], ["\u0589"], ["።"], ["'"], in_bytes("।")]
)
def test_a_late_mark_leaves_its_word_alone(make, marks):
    found = decode(make, ["▁Yes", *PAUSE, *marks, "▁No"])
    assert [word[1:] for word in found.words] == [(0, 1, 1), (31 + len(marks), 32 + len(marks), 1)]
    assert found.frames[1] == 31
    assert to_srt(found, 0.08).count("-->") == 2


@DECODERS
@pytest.mark.parametrize("marks", [["▁¿"], ["▁", "«"], ['▁"'], ["▁", *in_bytes("¡")]])
def test_an_early_mark_leaves_its_word_alone(make, marks):
    word = decode(make, [*marks, *PAUSE, "Si"]).words[0]
    assert word[1:] == (30 + len(marks), 31 + len(marks), 1)


@DECODERS
@pytest.mark.parametrize(
    ("said", "spans"),
    [
        (["▁Ye", "_", "s."], [(0, 3)]),
        (["▁Yes", "_", ".▁No"], [(0, 1), (2, 3)]),
        (["▁50", "_", "%"], [(0, 3)]),
        (["▁caf", *in_bytes("é"), "."], [(0, 3)]),
        (["▁Oui", "_", "▁?", "▁»", "▁Non"], [(0, 1), (1, 1), (1, 1), (4, 5)]),
        (["▁Oui", "▁«", "_", "▁Non"], [(0, 1), (3, 3), (3, 4)]),
        (["▁Oui.", "▁—", "_", "▁Non"], [(0, 1), (3, 3), (3, 4)]),
        (["▁…", "_", "▁Non"], [(2, 2), (2, 3)]),
        (["_", "▁…"], [(1, 2)]),
    ],
)
def test_which_tokens_are_heard(make, said, spans):
    assert [(word.start, word.end) for word in decode(make, said).words] == spans


def test_words_on_one_frame_stay_in_order():
    embedding = 9 * np.eye(4)[[1, 2, 3, 0]]
    weights = {"output.weight": np.eye(4), "embedding": embedding}
    decoder = TransducerDecoder(weights, Vocabulary(["_", "▁a", "▁?", "▁b"]), activation="identity")
    found = decoder.decode(np.zeros((1, 4)))
    assert [word[:3] for word in found.words] == [("a", 0, 1), ("?", 0, 0), ("b", 0, 1)]
    assert to_ctm(found, 0.08).count("\n") == 3


def random_transducer(vocabulary, durations, **options):
    """With a predictor that matters, and several labels on a frame."""
    width = len(vocabulary) + len(durations or ())
    embedding = np.random.default_rng(1).normal(size=(len(vocabulary), width))
    np.fill_diagonal(embedding, -1)  # Or one token could repeat for ever.
    weights = {"output.weight": np.eye(width), "embedding": 3 * embedding}
    return TransducerDecoder(
        weights,
        vocabulary,
        activation="identity",
        durations=durations,
        max_symbols=3,
        num_threads=1,
        **options,
    )


@pytest.mark.parametrize(
    "tokens",
    [
        ["_", "|", "a", "b", "."],
        ["_", "▁a", "▁b", "a", "▁«", "▁?", ".", "▁", "<unk>"],
        ["_", "a▁", "b▁a", "b", "-▁", "<0xC2>", "<0xBB>"],
    ],
)
@pytest.mark.parametrize("beam_width", [1, 4])
@pytest.mark.parametrize("kind", ["ctc", "rnnt", "tdt"])
@pytest.mark.parametrize("hotwords", [None, ["a b"]])
def test_settled_words_begin_the_result_however_frames_are_cut(kind, tokens, beam_width, hotwords):
    vocabulary, durations = Vocabulary(tokens), (0, 1, 2) if kind == "tdt" else None
    decoder = ctc(vocabulary) if kind == "ctc" else random_transducer(vocabulary, durations)
    stream, other = (decoder.stream(beam_width=beam_width, hotwords=hotwords) for _ in range(2))
    random = np.random.default_rng(0)
    for _ in range(3):
        frames = 5 * random.normal(size=(300, len(tokens) + len(durations or ())))
        words, history = decoder.decode(frames, beam_width=beam_width, hotwords=hotwords).words, [[]]
        for frame in frames:
            stream.feed(frame[None])
            history.append(stream.settled())
            assert len(history[-2]) <= len(history[-1])
            assert history[-1] == words[: len(history[-1])]
        assert len(history[-1]) > len(words) / 2
        for start in range(0, 300, 60):
            other.feed(frames[start : start + 60])
            assert other.settled() == history[start + 60]
        stream.finish()
        assert stream.settled() == words
        stream.reset()
        other.reset()
        assert stream.settled() == []


@DECODERS
@pytest.mark.parametrize(
    ("vocabulary", "counts"),
    [
        (Vocabulary(["_", "▁a", "b", "▁c"]), [0, 0, 0, 0, 1, 1]),
        (Vocabulary(["_", "a", "|", "c"]), [0, 0, 1, 1, 1, 1]),
    ],
)
def test_a_word_settles_as_soon_as_it_has_ended(make, vocabulary, counts):
    stream = make(vocabulary).stream()
    for token, count in zip([1, 0, 2, 0, 3, 0], counts, strict=True):
        stream.feed(20 * np.eye(4)[[token]])
        assert len(stream.settled()) == count


def test_a_token_that_is_a_word_settles_at_its_own_end():
    stream = CtcDecoder(Vocabulary(["_", "a", "b"], style="words")).stream()
    stream.feed(20 * np.eye(3)[[1, 0, 2]])
    assert [word.text for word in stream.settled()] == ["a"]
    stream.feed(20 * np.eye(3)[[2, 0]])
    assert [word[:3] for word in stream.settled()] == [("a", 0, 1), ("b", 2, 4)]


def test_real_speech_settles_within_a_few_words():
    scores, vocabulary = real_clip()
    stream = CtcDecoder(vocabulary).stream()
    for row in scores:
        stream.feed(row[None])
        assert len(stream.best().words) - len(stream.settled()) <= 3


def test_settled_words_keep_their_case_beside_a_model_in_another(tmp_path):
    stream = CtcDecoder(LETTERS.upper(), write_model(tmp_path)).stream()
    stream.feed(speak("the cat"))
    assert [word.text for word in stream.settled()] == ["THE"]


def test_nan_is_reported():
    stream = CtcDecoder(LETTERS).stream()
    stream.feed(np.nan * speak("a"))
    with pytest.raises(ValueError, match="NaN"):
        stream.settled()


@pytest.mark.parametrize(("make", "beam_width"), [(ctc, 8), (transducer, 1), (transducer, 4)])
def test_a_word_bonus_needs_no_model(make, beam_width):
    vocabulary = Vocabulary(["_", "▁in", "to", "▁to", "▁—"])
    frames = np.array([[0, 20, 0, 0, 0], [0, 0, 20, 19, 0], [0, 0, 0, 0, 20.0]])
    plain = make(vocabulary, beam_width=beam_width)
    assert plain.decode(frames).text == "into —"
    for decoder in make(vocabulary, beam_width=beam_width, word_bonus=2), plain.replace(word_bonus=2):
        found = decoder.decode(frames)
        assert (found.text, found.language_model_score) == ("in to —", 4)
        assert decoder.replace(word_bonus=0).decode(frames) == plain.decode(frames)
