"""A vocabulary loaded from a tokenizer's own files writes what that tokenizer does."""

import io
import json

import pytest

from librnnt import Vocabulary

pytestmark = pytest.mark.frameworks

CORPUS = ["the cat sat on the mat", "a caf\u00e9 is here", "these cats hate that hat"] * 5
TEXT = "that caf\u00e9 hates the cats"


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_sentencepiece_models(tmp_path, kind):
    import sentencepiece

    saved = io.BytesIO()
    options = {"model_type": kind, "vocab_size": 290, "hard_vocab_limit": False, "byte_fallback": True}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS), model_writer=saved, minloglevel=2, num_threads=1, **options
    )
    (tmp_path / "tokenizer.model").write_bytes(saved.getvalue())
    theirs, ours = (
        sentencepiece.SentencePieceProcessor(model_proto=saved.getvalue()),
        Vocabulary.load(tmp_path),
    )
    text = f"{TEXT} \u732b"
    assert ours.blank == len(ours) - 1 == theirs.get_piece_size()
    assert ours.decode(theirs.encode(text, add_bos=True, add_eos=True)) == text
    assert ours.spell(text) == theirs.encode(text)

    (tmp_path / "tokenizer.model").write_bytes(saved.getvalue()[:100])
    with pytest.raises(ValueError, match="not a SentencePiece model"):
        Vocabulary.load(tmp_path)


@pytest.mark.parametrize(
    "kind",
    [
        "SentencePieceBPETokenizer",
        "SentencePieceUnigramTokenizer",
        "ByteLevelBPETokenizer",
        "CharBPETokenizer",
        "BertWordPieceTokenizer",
    ],
)
def test_tokenizer_json(tmp_path, kind):
    import tokenizers

    theirs = getattr(tokenizers, kind)(**({"strip_accents": False} if "Bert" in kind else {}))
    theirs.train_from_iterator(CORPUS, vocab_size=270, show_progress=False)
    theirs.add_special_tokens(["<blank>"])
    theirs.save(str(tmp_path / "tokenizer.json"))
    ours, tokens = Vocabulary.load(tmp_path / "tokenizer.json"), theirs.encode(TEXT).ids
    assert (len(ours), ours.blank) == (theirs.get_vocab_size(), theirs.token_to_id("<blank>"))
    assert ours.decode(tokens) == TEXT
    assert ours.spell(TEXT) == tokens


@pytest.mark.parametrize("classes", [5, 7])
def test_a_folder_of_transformers(tmp_path, classes):
    import transformers

    (tmp_path / "vocab.json").write_text(json.dumps({"a": 0, "b": 1, "/": 2, "[UNK]": 3, "_": 4}))
    theirs = transformers.Wav2Vec2CTCTokenizer(
        tmp_path / "vocab.json", unk_token="[UNK]", pad_token="_", word_delimiter_token="/"
    )
    theirs.save_pretrained(tmp_path)
    config = transformers.Wav2Vec2Config(vocab_size=classes, pad_token_id=4, architectures=["Wav2Vec2ForCTC"])
    config.save_pretrained(tmp_path)
    ours = Vocabulary.load(tmp_path)
    assert (len(theirs), len(ours), ours.blank) == (7, classes, 4)
    assert ours.decode([0, 4, 1, 2, 0]) == theirs.decode([0, 4, 1, 2, 0]) == "ab a"
