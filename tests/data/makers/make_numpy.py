"""Writes the release's objects/, kaldi/, pyctcdecode/ and inputs.json. See ../README.md."""

import dataclasses
import json
import os
import pickle
import tempfile
from pathlib import Path

import numpy as np
import users_side
from release import DATA, RELEASE

import librnnt
from librnnt import pyctcdecode

scratch = tempfile.TemporaryDirectory()
os.chdir(scratch.name)
users_side.write_transducers(Path())
users_side.copy_ngram_models(DATA, Path())


def plain(value):
    """For JSON. An object becomes its class's name, its public attributes and its items."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, librnnt.Outcome):
        return {"class": "Outcome", "name": value.name}
    if type(value).__module__.startswith("librnnt"):
        names = list(getattr(value, "_fields", ()))
        if dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value)]
        extras = "confidences", "durations", "full_rows", "outcome", "posteriors", "spoken"
        names += [name for name in extras if hasattr(value, name)]
        items = {"items": plain(list(value))} if isinstance(value, list) else {}
        return {"class": type(value).__name__} | {n: plain(getattr(value, n)) for n in names} | items
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def write_json(path, records):
    lines = [f"{json.dumps(name)}: {json.dumps(record)}" for name, record in records.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def results_of(x, *expressions):
    return {expression: plain(eval(expression, inputs | {"x": x})) for expression in expressions}


def store(name, x, *expressions):
    """After its use, so that the pickle has whatever that leaves behind."""
    objects[name] = results_of(x, *expressions or ["x"])
    with (RELEASE / "objects" / f"{name}.pickle").open("wb") as file:
        pickler = pickle.Pickler(file, 4)
        # A model's file is named from the working folder, by a class that Windows has too.
        pickler.dispatch_table = {type(RELEASE): lambda path: (Path, (path.name,))}
        pickler.dump(x)


random = np.random.default_rng(0)
tokens = ["<pad>", " ", "a", "c", "o", "t"]
said = 4 * np.eye(6)[[2, 0, 1, 3, 2, 0, 5, 0]] + random.uniform(-0.3, 0.3, (8, 6))
said[4, 4] += 3.5  # "a cat" or "a cot"
inputs = {"scores": said - 2, "features": random.standard_normal((4, 3))}
inputs = {name: array.round(2) for name, array in inputs.items()}
write_json(RELEASE / "inputs.json", {name: plain(array) for name, array in inputs.items()})
inputs = {name: np.float32(array) for name, array in inputs.items()}
scores, objects = inputs["scores"], {}
for folder in "objects", "kaldi", "pyctcdecode":
    (RELEASE / folder).mkdir(exist_ok=True)

transform = librnnt.FeatureTransform(3).splice([-1, 0, 2]).copy_columns([0, 4, 8, 2]).length_norm()
transform.add_shift([0.5, -1, 0.1, 2], 0.25).rescale([2, 0.3, -1, 1], 0)
# A file has no coefficient for a step without values, so the recorded one is that of a reader.
transform = librnnt.FeatureTransform.loads(transform.dumps())
of_transform = "x(features)", "x.steps", "str(x)"
transform.save(RELEASE / "kaldi" / "binary.nnet")
transform.save(RELEASE / "kaldi" / "text.nnet", binary=False)
write_json(RELEASE / "kaldi" / "results.json", results_of(transform, *of_transform))
store("transform", transform, *of_transform)
store("empty_transform", librnnt.FeatureTransform(3), "x.input_dim", "x.steps")
store("steps", transform.steps)

vocabulary = librnnt.Vocabulary(tokens)
of_vocabulary = "x.tokens", "x.blank", "x.case", "x.decode([2, 1, 3, 4])", "x.spell('a cat')"
store("vocabulary", vocabulary, *of_vocabulary)
pieces = librnnt.Vocabulary(["CAT", "##T", "A", "#", "CA"], 5, style="wordpiece", special=["#"])
store("vocabulary_of_pieces", pieces, *of_vocabulary)
# Without merges it spells letter by letter, where the fewest tokens would use "cat".
bpe = {"type": "BPE", "vocab": {token: i for i, token in enumerate([*tokens, "cat"])}, "merges": []}
Path("tokenizer.json").write_text(json.dumps({"version": "1.0", "model": bpe}))
store("tokenizer", librnnt.Vocabulary.load("tokenizer.json"), *of_vocabulary)

for name, file in ("arpa", "cats.arpa"), ("binary", "trie.bin"):
    model = librnnt.NgramModel.load(file)
    store(f"ngram_{name}", model, "x.order", "x.entries", "x.words[:6]", "x.score('a cat')")

of_decoder = (
    "x.model_weight, x.word_bonus, x.vocabulary.tokens",
    "x.decode(scores)",
    "[text.score for text in x.decode_nbest(scores, 8)]",
    "x.decode(scores, hotwords={'cot': 3.0})",
)
options = {"beam_width": 6, "model_weight": 0.75, "word_bonus": 1.5, "unknown_word_score": -4.0}
options |= {"unknown_byte_score": -0.5, "class_margin": 12.0, "score_margin": 30.0, "max_classes": 5}
lexicon = {"lexicon": ["a", "cot"], "closed": True, "within_sentence": True}
ctc = librnnt.CtcDecoder(vocabulary, "cats.arpa", **options)
store("ctc_decoder", librnnt.CtcDecoder(vocabulary), *of_decoder)
store("ctc_decoder_with_ngrams", ctc, *of_decoder)
store("ctc_decoder_with_lexicon", librnnt.CtcDecoder(vocabulary, "cats.arpa", **lexicon), *of_decoder)
store("ctc_decoder_with_own_model", librnnt.CtcDecoder(vocabulary, users_side.FondOfO()), *of_decoder)
store("ctc_decoder_replaced", ctc.replace(model_weight=0.1, max_classes=2), *of_decoder)
for name, weights, model, choices in (
    ("greedy", "rnnt", None, {"activation": "relu", "max_symbols": 1, "starts_from_zeros": True}),
    ("with_ngrams", "rnnt", "cats.arpa", options | {"lattice": "modified", "weight_bits": 16}),
    ("with_lexicon", "tdt", "cats.arpa", lexicon | {"durations": [1, 2], "beam_width": 4}),
    ("with_own_predictor", "joiner", None, {"predictor": users_side.LastToken(), "lattice": "modified"}),
    (
        "with_penalty",
        "tdt",
        None,
        {"durations": [1, 2], "rescue": True, "blank_penalty": 0.5, "suppress": [2]},
    ),
):
    choices = {"activation": "tanh"} | choices
    decoder = librnnt.TransducerDecoder(f"{weights}.safetensors", vocabulary, model, **choices)
    store(f"transducer_decoder_{name}", decoder, "x.durations, x.encoder_width", *of_decoder)

labels = ["", *tokens[1:]]
of_beams = "x.decode_beams(scores)[:2]", "x.decode(scores, hotwords=['cot'], hotword_weight=20)"
folders = {}
for name, decoder in (
    ("plain", pyctcdecode.build_ctcdecoder(labels)),
    ("with_ngrams", pyctcdecode.build_ctcdecoder(labels, "cats.arpa", ["a", "cat"], 0.7, 2.0, -3.0, False)),
):
    store(f"pyctcdecode_{name}", decoder, *of_beams)
    decoder.save_to_dir(RELEASE / "pyctcdecode" / name)
    folders[name] = results_of(decoder, *of_beams)
write_json(RELEASE / "pyctcdecode" / "results.json", folders)
store("pyctcdecode_alphabet", pyctcdecode.Alphabet.build_alphabet(["▁a", "t"]), "x.labels, x.is_bpe")
model = pyctcdecode.LanguageModel("cats.arpa", ["cat"], 0.25, 1.0, -2.0, False)
store("pyctcdecode_model", model, "x.order, x.alpha, x.beta, x.unk_score_offset, x.score_boundary")
store(
    "pyctcdecode_beams", [decoder.decode_beams(scores)[0], decoder.decode_beams_batch(None, [scores])[0][0]]
)

logits = random.standard_normal((1, 3, 2, 3), np.float32)
joiner = logits[:, :, 0], logits[:, 0], logits[0, :, 1], logits[0, 1, 1]
transcripts = [[1]], [3], [1]
store("loss", librnnt.rnnt_loss(logits, *transcripts))
store("loss_without_gradients", librnnt.ctc_loss(scores, [2, 1], gradients=False))
store("joint_loss", librnnt.joint_rnnt_loss(*joiner, *transcripts))
store(
    "loss_with_posteriors",
    librnnt.rnnt_loss(logits, *transcripts, arc_offsets=logits[..., :2], return_posteriors=True),
)
store("lattice_result", librnnt.rnnt_lattice(logits[..., :2], [3], [1]))
store("ctc_alignment", librnnt.ctc_align(scores[None], [[2, 1, 3]], [8], [3], log_probs=False))
store("transducer_alignment", librnnt.rnnt_align(logits, *transcripts))
store("joint_alignment", librnnt.joint_rnnt_align(*joiner, *transcripts))
store("hypotheses", librnnt.ctc_beam_search(scores[None], nbest=2, log_probs=False, hotwords=[[3, 4]]))
store("transcript", ctc.decode(scores))
store("aligned_segments", librnnt.align_text(scores, ["a cat", "to a coat"], vocabulary))
tuning = librnnt.tune_weights(ctc, [scores], ["a cot"], model_weights=[0, 1], word_bonuses=[0], refinements=0)
store("tuning", tuning, "x", "x.decoder.decode(scores)")
store("outcomes", list(librnnt.Outcome))
store("capabilities", librnnt.Capabilities("baseline", 2, 12080, 1))
write_json(RELEASE / "objects" / "results.json", objects)
