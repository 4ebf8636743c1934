"""TransducerDecoder's searches, against plain loops and against the losses."""

import concurrent.futures
import copy
import gc
import sys

import numpy as np
import pytest
from conftest import ROOT, run
from transducers import (
    BLANK_FIRST,
    BLANK_LAST,
    JOINER_WIDTH,
    PIECES,
    PREDICTOR_WIDTH,
    Definition,
    assert_greedy,
    lstm_step,
    named_as,
    random_frames,
    random_weights,
)

import librnnt
from librnnt import TransducerDecoder

KINDS = {
    "rnnt": {},
    "modified": {"lattice": "modified"},
    "tdt": {"durations": (0, 1, 2, 4)},
    "multi-blank": {"big_blank_durations": (2, 3)},
}
EACH_KIND = pytest.mark.parametrize("kind", KINDS)
FRAMES = random_frames(30)


def model_of(kind, **options):
    durations, big_blanks = (KINDS[kind].get(name, ()) for name in ("durations", "big_blank_durations"))
    weights = random_weights(extra_rows=len(durations), tokens=7 + len(big_blanks))
    definition = Definition(weights, 6 + len(big_blanks), durations=durations, big_blanks=big_blanks)
    return TransducerDecoder(weights, BLANK_LAST, activation="tanh", **KINDS[kind], **options), definition


@EACH_KIND
@pytest.mark.parametrize("max_symbols", [1, 2, 10])
def test_greedy_equals_a_plain_loop(kind, max_symbols):
    decoder, definition = model_of(kind, max_symbols=max_symbols)
    found = decoder.decode(FRAMES)
    assert_greedy(found, definition, FRAMES, 1 if kind == "modified" else max_symbols)
    assert found.text == BLANK_LAST.decode(found.tokens) == " ".join(word.text for word in found.words)
    assert all(word.start in found.frames and word.end in found.end_frames for word in found.words)


@pytest.mark.parametrize("context", [1, 2, 3])
@pytest.mark.parametrize("max_symbols", [None, 3])
def test_icefall_equals_a_plain_loop(context, max_symbols):
    weights = random_weights(context=context, blank=0)
    decoder = TransducerDecoder(named_as("icefall", weights), BLANK_FIRST, max_symbols=max_symbols)
    assert_greedy(decoder.decode(FRAMES), Definition(weights, 0), FRAMES, max_symbols or 1)


def loss_of(kind, logits, tokens, blank):
    transcript = np.array([tokens], np.int32), [logits.shape[1]], [len(tokens)]
    loss = {"tdt": librnnt.tdt_loss, "multi-blank": librnnt.multiblank_rnnt_loss}.get(kind, librnnt.rnnt_loss)
    return loss(logits, *transcript, blank=blank, **KINDS[kind]).costs[0]


@EACH_KIND
def test_an_unpruned_score_is_minus_the_loss(kind):
    big_blanks = len(KINDS[kind].get("big_blank_durations", ()))
    weights = random_weights(extra_rows=len(KINDS[kind].get("durations", ())), tokens=3 + big_blanks)
    vocabulary = librnnt.Vocabulary(["a", "b"], blank=2)
    unpruned = {"beam_width": 4096, "class_margin": 0, "score_margin": 0, "max_symbols": 3}
    decoder = TransducerDecoder(weights, vocabulary, activation="tanh", **KINDS[kind], **unpruned)
    frames, blank = FRAMES[:3], decoder.vocabulary.blank
    # No path of these texts has too many labels on a frame.
    short = [found for found in decoder.decode_nbest(frames, 4096) if len(found.tokens) <= 2]
    assert len(short) == 7
    for found in short:
        logits = Definition(weights, blank).lattice(frames, found.tokens)
        assert found.score == pytest.approx(-loss_of(kind, logits, found.tokens, blank), abs=1e-4)


@EACH_KIND
@pytest.mark.parametrize("options", [{}, {"beam_width": 4}, {"hotwords": ["ac", "b a"]}], ids=str)
def test_streams_and_batches_equal_single_calls(kind, options):
    decoder, _ = model_of(kind)
    utterances = [FRAMES, FRAMES[:0], FRAMES[5:6], random_frames(70, 1)]
    alone = [decoder.decode(frames, num_threads=1, **options) for frames in utterances]
    assert alone[3].text and alone[1].text == ""
    assert decoder.decode_batch(utterances, **options) == alone
    padded = np.full((4, 70, FRAMES.shape[1]), np.nan, np.float32)
    for row, frames in zip(padded, utterances, strict=True):
        row[: len(frames)] = frames
    assert decoder.decode_batch(padded, list(map(len, utterances)), **options) == alone

    stream = decoder.stream(**options)
    for size in 1, 3, 100:
        for start in range(0, 70, size):
            stream.feed(utterances[3][start : start + size])
            stream.best()
        assert stream.finish() == alone[3]
        stream.reset()


def test_nbest_widens_a_greedy_decoders_beam():
    decoder, _ = model_of("tdt", score_margin=0)
    texts = decoder.decode_nbest(FRAMES, 3)
    assert len({found.text for found in texts}) == 3 and texts[0].score >= texts[1].score >= texts[2].score
    assert (
        texts
        == decoder.decode_nbest(FRAMES, 3, beam_width=3)
        == decoder.replace(beam_width=3).decode_nbest(FRAMES, 3)
    )
    assert decoder.decode_batch_nbest([FRAMES], nbest=3) == [texts]
    with pytest.raises(ValueError, match="nbest is 3 and beam_width is 2"):
        decoder.decode_nbest(FRAMES, 3, beam_width=2)


def hearing(tokens):
    """A transducer whose logits are its frames, except that it never repeats a token."""
    weights = {"output.weight": np.eye(len(tokens)), "embedding": -30 * np.diag(np.arange(len(tokens)) > 0)}
    weights["embedding"] = weights["embedding"].astype(float)
    return weights, librnnt.Vocabulary(tokens)


def cut_or_cat():
    frames = 10 * np.eye(6)[[2, 0, 1, 3, 5, 0, 4]]
    frames[4, 2] = 9
    return *hearing(["<blk>", "|", "a", "c", "t", "u"]), frames


@pytest.mark.parametrize("beam_width", [1, 4])
def test_hotwords(beam_width):
    weights, vocabulary, frames = cut_or_cat()
    decoder = TransducerDecoder(
        weights, vocabulary, activation="identity", lattice="modified", beam_width=beam_width
    )
    assert decoder.decode(frames).text == "a cut"
    found = decoder.decode(frames, hotwords=["Cat"])
    assert [word[:3] for word in found.words] == [("a", 0, 1), ("cat", 3, 7)] and found.hotword_score > 0
    assert decoder.decode(10 * np.eye(6)[[0] * 20], hotwords={"cat": 100}).text == ""


def test_an_ngram_model_and_its_tuning(tmp_path):
    weights, vocabulary, frames = cut_or_cat()
    grams = "-99 <s>\n-1 </s>\n-6 <unk>\n-1 a\n-1 cat\n-3 cut"
    (tmp_path / "words.arpa").write_text(f"\\data\\\nngram 1=6\n\n\\1-grams:\n{grams}\n\n\\end\\\n")
    design = {"activation": "identity", "lattice": "modified", "beam_width": 4}
    decoder = TransducerDecoder(weights, vocabulary, tmp_path / "words.arpa", model_weight=0, **design)
    tuning = librnnt.tune_weights(decoder, [frames], ["a cat"])
    assert (tuning.before.error_rate, tuning.best.error_rate) == (0.5, 0)
    assert tuning.decoder.decode(frames).text == "a cat"


@pytest.mark.parametrize("word", ["cat", "dog"])
def test_an_ngram_models_defaults_do_not_make_a_beam_leave_words_out(tmp_path, word):
    grams = "-99 <s>\n-1 </s>\n-5 <unk>\n-3 cat"
    (tmp_path / "words.arpa").write_text(f"\\data\\\nngram 1=4\n\n\\1-grams:\n{grams}\n\n\\end\\\n")
    vocabulary = librnnt.Vocabulary(["<blk>", "▁cat", "▁dog"])
    weights = {"output.weight": np.eye(3), "embedding": np.zeros((3, 3))}
    decoder = TransducerDecoder(
        weights, vocabulary, tmp_path / "words.arpa", activation="identity", lattice="modified"
    )
    # As in a released model, the blank is never far behind.
    frame = [7, 10, 0] if word == "cat" else [7, 0, 10]
    assert decoder.decode(np.array([frame] * 3, float), beam_width=4).text.split() == [word] * 3


def test_projected_frames():
    weights = random_weights()
    projected = FRAMES @ weights["encoder_projection.weight"].T + weights["encoder_projection.bias"]
    theirs = named_as("transformers", weights)
    whole = TransducerDecoder(theirs, BLANK_LAST)
    without = {name: tensor for name, tensor in theirs.items() if not name.startswith("encoder_projector")}
    for decoder in (
        TransducerDecoder(theirs, BLANK_LAST, projected=True),
        TransducerDecoder(without, BLANK_LAST),
    ):
        assert decoder.encoder_width == JOINER_WIDTH
        assert decoder.decode(projected).tokens == whole.decode(FRAMES).tokens
        with pytest.raises(ValueError, match="need the encoder's projection"):
            decoder.decode(FRAMES)
    with pytest.raises(ValueError, match=r"have 12 numbers, but the model takes 7.*projected=True"):
        whole.decode(projected)


@pytest.mark.parametrize(("bits", "tolerance"), [(16, 1e-3), (8, 0.2)])
def test_narrow_weights_are_smaller_and_nearly_the_same(bits, tolerance):
    exact, narrow = (model_of("rnnt", weight_bits=each, beam_width=8)[0] for each in (32, bits))
    assert narrow.weight_bytes < exact.weight_bytes
    assert 0 < abs(narrow.decode(FRAMES[:6]).score - exact.decode(FRAMES[:6]).score) < tolerance


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_frames_that_are_not_finite(value):
    decoder, frames = model_of("tdt")[0], FRAMES.copy()
    frames[11, 2] = value
    with pytest.raises(ValueError, match=r"encoder\[1\] holds NaN"):
        decoder.decode_batch([FRAMES, frames])


@pytest.mark.parametrize(
    ("frames", "error", "message"),
    [
        (FRAMES.T, ValueError, "must be the last axis"),
        (FRAMES[None], ValueError, r"pass encoder\[0\]"),
        (FRAMES[:, :5], ValueError, "have 5 numbers, but the model takes 7"),
        (FRAMES.astype(np.int64), TypeError, "encoder has type int64"),
    ],
)
def test_bad_frames(frames, error, message):
    with pytest.raises(error, match=message):
        model_of("rnnt")[0].decode(frames)


def test_a_stream_outlives_its_decoder_and_a_bad_chunk():
    decoder, _ = model_of("tdt")
    wanted, stream = decoder.decode(FRAMES), copy.deepcopy(decoder).stream()
    del decoder
    gc.collect()
    stream.feed(FRAMES[:9])
    with pytest.raises(ValueError, match="have 5 numbers"):
        stream.feed(FRAMES[9:, :5])
    stream.feed(FRAMES[9:])
    assert stream.finish() == wanted


class LstmInPython:
    state_size = 2 * 2 * PREDICTOR_WIDTH

    def __init__(self, weights):
        self.weights = weights

    def advance(self, tokens, states):
        # The first token, -1, finds the blank's row.
        inputs, states = self.weights["embedding"][tokens], states.reshape(len(tokens), 2, 2, -1)
        outputs, after = zip(
            *(lstm_step(self.weights, *step) for step in zip(inputs, states, strict=True)), strict=True
        )
        return outputs, np.reshape(after, (len(tokens), -1))


def with_predictor(advance=None, state_size=None, model=None):
    weights = random_weights()
    predictor = LstmInPython(weights)
    predictor.advance = advance or predictor.advance
    predictor.state_size = predictor.state_size if state_size is None else state_size
    return TransducerDecoder(weights, BLANK_LAST, model, activation="tanh", predictor=predictor)


@pytest.mark.parametrize("beam_width", [1, 4])
def test_a_predictor_in_python(beam_width):
    decoder, built_in = with_predictor(), model_of("rnnt")[0]
    utterances = [FRAMES, FRAMES[7:], FRAMES[:9]]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        apart = list(pool.map(lambda frames: decoder.decode(frames, beam_width=beam_width), utterances))
    assert apart == decoder.decode_batch(utterances, beam_width=beam_width)
    for found, wanted in zip(apart, built_in.decode_batch(utterances, beam_width=beam_width), strict=True):
        assert found.tokens == wanted.tokens and found.score == pytest.approx(wanted.score, abs=1e-3)
    stream = decoder.stream(beam_width=beam_width)
    for frame in FRAMES:
        stream.feed(frame[None])
    assert stream.finish() == apart[0]


def test_a_predictor_without_a_state():
    weights = {name: tensor for name, tensor in random_weights().items() if "lstm" not in name}
    decoder = with_predictor(lambda tokens, states: (weights["embedding"][tokens], states), 0)
    assert_greedy(decoder.decode(FRAMES), Definition(weights, 6), FRAMES)


class Against:
    """A language model that forbids one token."""

    def __init__(self, token):
        self.token = token

    def start(self):
        return 0

    def advance(self, state, token):
        return 0, -1000.0 * (token == self.token)


@pytest.mark.parametrize("model", [None, Against(0)])
@pytest.mark.parametrize(
    ("advance", "error", "message"),
    [
        (lambda tokens, states: {}["mine"], KeyError, "mine"),
        (lambda tokens, states: (np.zeros((1, 3)), states), ValueError, r"output has shape \(1, 3\).*H = 8"),
        (lambda tokens, states: (np.zeros((1, 8)), states[0]), ValueError, "next state has shape"),
        (lambda tokens, states: (np.full((1, 8), np.nan), states), RuntimeError, "gave the output nan"),
    ],
)
def test_a_predictor_that_fails(advance, error, message, model):
    decoder = with_predictor(advance, model=model)
    for call in decoder.decode, decoder.stream().feed:
        with pytest.raises(error, match=message):
            call(FRAMES)


def test_a_language_model_and_a_predictor_in_python():
    token = with_predictor().decode(FRAMES).tokens[0]
    for found in (
        with_predictor(model=Against(token)).replace(class_margin=0).decode_batch([FRAMES, FRAMES[3:]])
    ):
        assert found.tokens and token not in found.tokens


def run_beside_the_tests(program):
    return run(sys.executable, "-c", program, cwd=ROOT / "tests" / "python", timeout=120)


@pytest.mark.parametrize("predictor", ["None", "Constant()"])
def test_ctrl_c_ends_a_long_search(predictor):
    program = f"""
import signal, threading
from transducers import *

class Constant:
    state_size = 0
    def advance(self, tokens, states):
        return np.zeros((len(tokens), PREDICTOR_WIDTH)), states

signal.signal(signal.SIGINT, signal.default_int_handler)
unpruned = dict(class_margin=0, score_margin=0)
decoder = librnnt.TransducerDecoder(
    random_weights(), BLANK_LAST, activation="tanh", predictor={predictor}, **unpruned
)
frames = random_frames(200_000)
before = decoder.decode(frames[:20])
try:
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    decoder.decode(frames, beam_width=2000)  # Hours.
except KeyboardInterrupt:
    print(decoder.decode(frames[:20]) == before)
"""
    assert run_beside_the_tests(program) == "True\n"


@pytest.mark.parametrize("beam_width", [1, 4])
@pytest.mark.linux
def test_memory_is_flat_over_an_hours_stream(beam_width):
    """A stream keeps its tokens, but neither frames nor the predictor's states, which take 1 KB each."""
    program = f"""
from transducers import *

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * __import__("mmap").PAGESIZE

weights = random_weights(extra_rows=3)
for name in [name for name in weights if "projection" in name]:
    weights[name] = np.resize(weights[name], (256, *weights[name].shape[1:]))
weights["output.weight"] = np.pad(weights["output.weight"], ((0, 0), (0, 256 - JOINER_WIDTH)))
decoder = librnnt.TransducerDecoder(
    weights, BLANK_LAST, activation="tanh", durations=(0, 1, 2), num_threads=1
)
stream, sizes = decoder.stream(beam_width={beam_width}, hotwords=["ac", "b a"]), []
for chunk in np.split(random_frames(45_000), 450):
    stream.feed(chunk)
    sizes.append(resident())
print(sizes[-1] - sizes[20], len(stream.finish().tokens))
"""
    growth, tokens = map(int, run_beside_the_tests(program).split())
    assert tokens > 5000 and growth < 2**20 + 150 * tokens


def test_labels_keep_their_numbers_beside_big_blanks():
    vocabulary = model_of("multi-blank")[0].vocabulary
    assert vocabulary.tokens[:6] == tuple(PIECES) and (len(vocabulary), vocabulary.blank) == (9, 8)
