"""A transducer's search loses no speech and invents none, on a model that stalls as Parakeet does."""

import numpy as np
import pytest

import librnnt

PIECES = ["▁yes", "▁no", "▁may", "be", ".", "<blank>"]
LETTERS = ["y", "n", "m", "b", ".", " ", "<blank>"]
DURATIONS = 0, 1, 2, 3, 4
WIDTHS = pytest.mark.parametrize("beam_width", [1, 4, 8])


def stalling_weights(tokens):
    """Frames are logits, but after a full stop the LSTM adds 30 to the blank's."""
    width = len(tokens) + len(DURATIONS)
    embedding = np.eye(len(tokens))[:, [tokens.index(".")]]
    projection = np.zeros((width, 1))
    projection[len(tokens) - 1] = 30 / np.tanh(1)
    return {
        "embedding": embedding,
        "lstm.0.input_weight": [[0.0], [0], [30], [0]],
        "lstm.0.input_bias": [30.0, -30, 0, 30],
        "lstm.0.hidden_weight": np.zeros((4, 1)),
        "predictor_projection.weight": projection,
        "output.weight": np.eye(width),
    }


def decoder_of(tokens=PIECES, model=None, **options):
    weights = {name: np.asarray(tensor) for name, tensor in stalling_weights(tokens).items()}
    vocabulary = librnnt.Vocabulary(tokens, len(tokens) - 1)
    options = {"durations": DURATIONS, "activation": "identity", **options}
    return librnnt.TransducerDecoder(weights, vocabulary, model, **options)


def frames_of(said, tokens=PIECES, lead=8.0):
    """A frame for each token or "_", each of duration 1."""
    classes = [tokens.index("<blank>" if token == "_" else token) for token in said.split()]
    rows = np.eye(len(tokens) + len(DURATIONS))
    return lead * rows[classes] + 9 * rows[len(tokens) + 1]


TWO_SENTENCES = frames_of("▁yes ▁no . _ _ _ _ ▁may be ▁no ▁yes ▁no . _")


@WIDTHS
def test_speech_after_a_full_stop_is_written(beam_width):
    found = decoder_of().decode(TWO_SENTENCES, beam_width=beam_width)
    assert found.text == "yes no. maybe no yes no."
    assert [word.start for word in found.words] == [0, 1, 7, 9, 10, 11]
    assert decoder_of(rescue=False).decode(TWO_SENTENCES, beam_width=beam_width).text == "yes no."


def test_the_state_before_a_mark_hears_the_next_frame():
    assert decoder_of().decode(frames_of("▁yes . ▁no _")).text == "yes. no"


@WIDTHS
def test_a_long_blank_does_not_jump_over_speech(beam_width):
    frames = frames_of("▁yes . _ _ _ _ ▁no _ _ _ _")
    weights = {name: np.array(tensor) for name, tensor in stalling_weights(PIECES).items()}
    weights["predictor_projection.weight"][-1] = 30
    vocabulary = librnnt.Vocabulary(PIECES, 5)
    decoder = librnnt.TransducerDecoder(weights, vocabulary, durations=DURATIONS, activation="identity")
    assert decoder.decode(frames, beam_width=beam_width).text == "yes. no"


@WIDTHS
def test_characters_get_a_space_before_a_rescued_word(beam_width):
    frames = frames_of("y . _ _ _ _ n m _", LETTERS)
    assert decoder_of(LETTERS).decode(frames, beam_width=beam_width).text == "y. nm"


def test_other_kinds_of_model_are_rescued_only_if_asked():
    class Stalling:
        state_size = 1

        def advance(self, tokens, states):
            return 30.0 * np.outer(tokens == 4, np.eye(11)[5]), states

    for rescue, text in (None, "yes no."), (True, "yes no. maybe no yes no."):
        options = {
            "durations": DURATIONS,
            "activation": "identity",
            "predictor": Stalling(),
            "rescue": rescue,
        }
        decoder = librnnt.TransducerDecoder(
            {"output.weight": np.eye(11)}, librnnt.Vocabulary(PIECES, 5), **options
        )
        assert decoder.decode(TWO_SENTENCES).text == text


def test_greedy_search_is_the_textbooks_where_no_opinion_wins():
    random = np.random.default_rng(0)
    frames = frames_of("▁yes ▁no ▁may be . " + "_ " * 30)
    frames += random.normal(0, 0.5, frames.shape)
    frames[5:, len(PIECES) :] = random.normal(0, 3, (30, len(DURATIONS)))
    weights = {name: np.array(tensor) for name, tensor in stalling_weights(PIECES).items()}
    weights["predictor_projection.weight"][-1] = 5
    found = [
        librnnt.TransducerDecoder(
            weights, librnnt.Vocabulary(PIECES, 5), durations=DURATIONS, activation="identity", rescue=rescue
        ).decode(frames)
        for rescue in (None, False)
    ]
    assert found[0] == found[1]


@WIDTHS
def test_a_beam_does_not_prefer_silence_to_doubtful_words(beam_width):
    """Each word is less likely than the blanks that follow a full stop in its place."""
    frames = frames_of("▁yes _ _ " + "▁no _ _ " * 8, lead=2.5)
    frames[1, PIECES.index(".")] = 2.4
    assert decoder_of().decode(frames, beam_width=beam_width).text.replace(".", "") == "yes" + " no" * 8


@WIDTHS
@pytest.mark.parametrize("word_bonus", [-1000, -20, 20, 1000])
def test_no_bonus_trades_speech_for_silence(beam_width, word_bonus):
    frames = frames_of("▁yes ▁no ▁yes _ ▁no . " + "_ " * 12 + "▁yes ▁no _ _ _ _ _ _", lead=5)
    decoder = decoder_of(lexicon=["yes", "no", "maybe"], word_bonus=word_bonus, suppress=[3])
    assert decoder.decode(frames, beam_width=beam_width).text.replace(".", "") == "yes no yes no yes no"


@pytest.mark.parametrize("lattice", ["regular", "modified"])
def test_a_language_model_deletes_no_speech_with_any_kind_of_model(lattice, tmp_path):
    (tmp_path / "model.arpa").write_text(
        "\\data\\\nngram 1=4\n\n\\1-grams:\n-99\t<s>\n-1\t</s>\n-9\t<unk>\n-1\tyes\n\n\\end\\\n"
    )
    weights = {"output.weight": np.eye(6), "embedding": -20 * np.diag([1.0, 1, 1, 1, 1, 0])}
    frames = frames_of("▁yes _ ▁no _ ▁may _ ▁no _ ▁may _")[:, :6]
    for rescue, text in (None, "yes no may no may"), (False, "yes"):
        options = {"activation": "identity", "lattice": lattice, "model_weight": 1, "rescue": rescue}
        decoder = librnnt.TransducerDecoder(
            weights, librnnt.Vocabulary(PIECES, 5), tmp_path / "model.arpa", **options
        )
        assert decoder.decode(frames, beam_width=4).text == text


@WIDTHS
def test_hotwords_append_nothing_in_silence(beam_width):
    frames = frames_of("▁yes " + "_ " * 20)
    frames[6:, PIECES.index("▁no")] = 7
    assert decoder_of().decode(frames, hotwords={"no no": 3}, beam_width=beam_width).text == "yes"
    flooded = decoder_of(rescue=False).decode(frames, hotwords={"no no": 3}, beam_width=4)
    assert "no no" in flooded.text


@WIDTHS
@pytest.mark.parametrize("chunk", [1, 2, 5])
def test_a_stream_equals_the_whole(beam_width, chunk):
    decoder = decoder_of(beam_width=beam_width)
    frames = np.tile(TWO_SENTENCES, (6, 1)) + np.random.default_rng(0).normal(0, 2, (84, 11))
    stream = decoder.stream(hotwords=["maybe"])
    for start in range(0, len(frames), chunk):
        stream.feed(frames[start : start + chunk])
    assert stream.finish() == decoder.decode_batch([frames[:9], frames], hotwords=["maybe"])[1]


@WIDTHS
def test_blank_penalty_lowers_the_blanks_logit(beam_width):
    frames = frames_of("▁yes _ _")
    frames[1, PIECES.index("▁no")] = 5
    lowered = frames - 4 * np.eye(11)[5]
    found = decoder_of(blank_penalty=4).decode(frames, beam_width=beam_width)
    assert found.text == "yes no"
    assert found == decoder_of().decode(lowered, beam_width=beam_width)


@WIDTHS
def test_suppressed_classes_are_never_written(beam_width):
    frames = frames_of("▁yes ▁no . _")
    frames[1, PIECES.index("▁may")], frames[2, -6] = 6, 6
    decoder = decoder_of(suppress=[1, 4], beam_width=beam_width)
    assert decoder.decode(frames, hotwords={"no": 3}).text == "yes may"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suppress": [0, 5]}, r"suppress\[1\] is 5; it must be in \[0, 6\), and not a blank"),
        ({"suppress": [6]}, r"suppress\[0\] is 6"),
        ({"suppress": ["▁no"]}, "suppress .* must hold integers"),
        ({"blank_penalty": float("nan")}, "blank_penalty is nan"),
        ({"rescue": "yes"}, "True, False or None"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        decoder_of(**options)


@WIDTHS
def test_a_scorer_does_not_write_tokens_without_text_in_place_of_words(beam_width):
    tokens = ["▁yes", "▁", "<unk>", ".", "<blank>"]
    frames = frames_of("▁yes ▁yes ▁yes _", tokens)
    frames[:3, 1:3] = 5, 7
    decoder = decoder_of(tokens, word_bonus=-20, beam_width=beam_width)
    assert decoder.decode(frames).text == "yes yes yes"


@WIDTHS
def test_hotwords_add_no_words_beside_one_that_is_said(beam_width):
    """Every duration is likely, so many words could share a frame."""
    frames = frames_of("_ _ _ ▁yes _ _ _ _")
    frames[1:3, PIECES.index("▁no")], frames[1:3, len(PIECES)] = 7, 8.5
    found = decoder_of().decode(frames, hotwords={"no no": 3}, beam_width=beam_width)
    assert len(found.words) == 1


@WIDTHS
def test_a_token_that_is_cut_off_is_kept(beam_width):
    frames = frames_of("▁yes ▁may be")
    frames[2, -1] = 20
    assert decoder_of().decode(frames, beam_width=beam_width).text == "yes maybe"


def doubtful(said):
    """The first word after the pause is less likely than the blank, even to the start state."""
    frames = frames_of("▁yes . _ _ _ _ _ " + said + " _" * 12)
    frames[7, PIECES.index("▁may")] = 6.5
    return frames


@WIDTHS
def test_a_doubtful_word_is_rescued_only_if_sure_tokens_follow(beam_width):
    decoder = decoder_of(beam_width=beam_width)
    assert decoder.decode(doubtful("_ be ▁no")).text == "yes. maybe no"
    assert decoder.decode(doubtful("_")).text == "yes."
    assert decoder.decode(doubtful("_ be be")).text == "yes."  # A predictor can spell a word by itself.


def test_a_stream_shows_its_text_while_a_trial_waits_for_frames():
    frames, stream = doubtful("_ be ▁no"), decoder_of().stream()
    stream.feed(frames[:8])
    assert stream.best().text == "yes."
    assert stream.settled() == stream.best().words[:0]
    stream.feed(frames[8:])
    assert [word.text for word in stream.settled()] == ["yes.", "maybe"]


@WIDTHS
def test_a_predictor_does_not_go_on_by_itself_in_a_long_silence(beam_width):
    class Talkative:
        """After "yes" it leans to "no"."""

        state_size = 1

        def advance(self, tokens, states):
            return 6.0 * np.outer(tokens == 0, np.eye(11)[1]), states

    frames = frames_of("▁yes" + " _" * 40)
    frames[30, PIECES.index("▁no")] = 2.5
    for rescue, text in (True, "yes"), (False, "yes no"):
        options = {
            "durations": DURATIONS,
            "activation": "identity",
            "predictor": Talkative(),
            "rescue": rescue,
        }
        decoder = librnnt.TransducerDecoder(
            {"output.weight": np.eye(11)}, librnnt.Vocabulary(PIECES, 5), **options
        )
        assert decoder.decode(frames, beam_width=beam_width).text == text


@WIDTHS
def test_a_narrow_class_margin_keeps_a_rescued_word(beam_width):
    decoder = decoder_of(beam_width=beam_width, class_margin=0.5)
    assert decoder.decode(doubtful("_ be ▁no")).text == "yes. maybe no"


@WIDTHS
def test_a_suppressed_space_is_not_written_before_a_rescued_word(beam_width):
    decoder = decoder_of(LETTERS, suppress=[LETTERS.index(" ")], beam_width=beam_width)
    assert decoder.decode(frames_of("y . _ _ _ _ n m _", LETTERS)).text == "y.nm"


@WIDTHS
def test_an_unsure_label_is_written_if_the_blank_is_masked(beam_width):
    tokens = [".", *(f"▁{number}" for number in range(30)), "<blank>"]
    weights = {
        "embedding": np.zeros((32, 32)),
        "output.weight": np.eye(32),
        "output.bias": np.array([0.0] * 31 + [-np.inf]),
    }
    frames = frames_of("▁1 " + ". " * 20 + "▁2 " + "▁3 " * 4, tokens, lead=20)[:, :32]
    frames[21] /= 100
    decoder = librnnt.TransducerDecoder(
        weights, librnnt.Vocabulary(tokens, 31), activation="identity", lattice="modified", rescue=True
    )
    assert decoder.decode(frames, beam_width=beam_width).text == "1" + "." * 20 + " 2 3 3 3 3"


def test_the_guide_keeps_its_frames_when_the_beam_has_no_path():
    """Only the duration 0 is left, which no blank of a beam has. A sanitizer sees a read of lost frames."""
    weights = {name: np.asarray(tensor) for name, tensor in stalling_weights(PIECES).items()}
    weights["output.bias"] = np.array([0.0] * 7 + [-np.inf] * 4)
    vocabulary = librnnt.Vocabulary(PIECES, 5)
    decoder = librnnt.TransducerDecoder(weights, vocabulary, durations=DURATIONS, activation="identity")
    stream = decoder.stream(beam_width=4)
    for frame in np.tile(doubtful("_"), (2, 1)):
        stream.feed(frame[None])
    with pytest.raises(ValueError, match="no text fits"):
        stream.finish()


@WIDTHS
def test_a_piece_of_a_script_without_spaces_begins_a_rescued_word(beam_width):
    tokens = ["▁好", "是", "的", ".", "<blank>"]
    frames = frames_of("▁好 . _ _ _ _ 是 的 _", tokens)
    assert decoder_of(tokens).decode(frames, beam_width=beam_width).text == "好.是的"


@pytest.mark.parametrize("options", [{"lattice": "modified"}, {"max_symbols": 1}])
def test_a_mark_does_not_take_the_place_of_a_word(options):
    weights = {"output.weight": np.eye(6), "embedding": np.zeros((6, 6))}
    frames = frames_of("▁yes ▁no ▁yes _")[:, :6]
    frames[:3, PIECES.index(".")] = 7
    vocabulary = librnnt.Vocabulary(PIECES, 5)
    decoder = librnnt.TransducerDecoder(weights, vocabulary, activation="identity", word_bonus=-20, **options)
    assert decoder.decode(frames, beam_width=4).text == "yes no yes"
