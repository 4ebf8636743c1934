"""Vocabularies: the styles of tokens, and the files that need only NumPy."""

import json
import pickle

import pytest

from librnnt import Vocabulary

PIECES = ["<unk>", "\u2581", "\u2581the", "\u2581c", "at", "s", "<0xC3>", "<0xA9>"]


@pytest.mark.parametrize(
    ("tokens", "style", "classes", "text"),
    [
        (["<pad>", "|", "a", "b", "<unk>"], "detect", [1, 2, 2, 0, 1, 1, 4, 3, 1], "aa \u2047b"),
        (["_", " ", "|", "a"], "detect", [3, 2, 0, 1, 3], "a| a"),
        (["<blank>", "<space>", "a"], "detect", [2, 1, 2], "a a"),
        (PIECES, "detect", [2, 3, 4, 5, 1, 6, 7], "the cats \u00e9"),
        (PIECES, "detect", [3, 6], "c\ufffd"),
        (["[PAD]", "cat", "##s", "[UNK]"], "detect", [1, 2, 3, 1], "cats \u2047 cat"),
        (["<blk>", "k", "ae", "t"], "words", [1, 2, 3], "k ae t"),
    ],
)
def test_each_style_writes_its_text(tokens, style, classes, text):
    assert Vocabulary(tokens, style=style).decode(classes) == text


def test_the_blank_is_a_class_a_token_or_one_more():
    assert [Vocabulary(["a", "_"], blank).blank for blank in (1, -1, "_")] == [1, 1, 1]
    assert Vocabulary(["a", "b"], 2).tokens == ("a", "b", "<blank>")
    assert Vocabulary({"a": 1, "_": 0}) == Vocabulary(["_", "a"]) != Vocabulary(["_", "a"], 1)


def test_special_tokens_can_be_chosen():
    assert Vocabulary(["_", "[laugh]", "%"], special=["%"]).decode([1, 2]) == "[laugh]"


def test_spelling():
    vocabulary = Vocabulary(PIECES)
    assert vocabulary.spell(" The\tcats \u00e9 ") == [2, 3, 4, 5, 1, 6, 7]
    assert vocabulary.spell("e\u0301") == [1, 6, 7]
    assert vocabulary.spell("") == []
    with pytest.raises(ValueError, match="cannot spell 'dog'"):
        vocabulary.spell("the dog")


def test_case_is_that_of_the_letters_and_not_of_names_in_brackets():
    capitals = Vocabulary(["<pad>", "[noise]", "|", "A", "'"], special=[])
    assert (capitals.case, capitals.lower().case, Vocabulary(["_", "a", "A"]).case) == (
        "upper",
        "lower",
        None,
    )
    assert capitals.lower().tokens == ("<pad>", "[noise]", "|", "a", "'")
    assert capitals.normalize(" a\u2019  a") == "A' A"


def test_a_pickle_keeps_everything():
    vocabulary = Vocabulary(["k", "[ae]", "_"], -1, style="words", special=[])
    twin = pickle.loads(pickle.dumps(vocabulary))
    assert (twin, hash(twin), twin.decode([0, 1])) == (vocabulary, hash(vocabulary), "k [ae]")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Vocabulary("vocab.json"), TypeError, "Vocabulary.load reads a file"),
        (lambda: Vocabulary({"a", "b"}), TypeError, "in the order of the classes"),
        (lambda: Vocabulary(["a", 2]), TypeError, "token 1 is 2"),
        (lambda: Vocabulary([]), ValueError, "no tokens"),
        (lambda: Vocabulary({"a": 0, "b": 2}), ValueError, "no token has the id 1"),
        (lambda: Vocabulary(["a"], 5), ValueError, "blank"),
        (lambda: Vocabulary(["a"], "_"), ValueError, "not among the tokens"),
        (lambda: Vocabulary(["a"], style="bpe"), ValueError, "sentencepiece"),
        (lambda: Vocabulary(["_", "a"]).decode([2]), ValueError, "is 2"),
    ],
)
def test_bad_input_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def load(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Vocabulary.load(tmp_path / name, **options)


SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "empty lines at the end": lambda text: text + "\n\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("name", "content", "tokens", "blank"),
    [
        ("vocab.json", '{\n"a": 0,\n"[PAD]": 2,\n"|": 1\n}\n', ["a", "|", "[PAD]"], 2),
        ("vocab.json", '{"eng": {"<pad>": 0, "a": 1}}\n', ["<pad>", "a"], 0),
        ("labels.json", '["_", "a", ""]\n', ["_", "a", ""], 2),
        ("tokens.txt", "<blk> 0\n\u2581a\t2\n<unk> 1\n#0 3\n#1 4\n", ["<blk>", "<unk>", "\u2581a"], 0),
        ("tokens.txt", "  0\n7 1\n\u2028 2\n<blk> 3\n", [" ", "7", "\u2028", "<blk>"], 3),
        ("vocab.txt", "[UNK]\ncat\n##s\n", ["[UNK]", "cat", "##s", "<blank>"], 3),
        ("bpe.vocab", "<pad>\t0\n\u2581a\t-1.5\n5\t-2e1\n", ["<pad>", "\u2581a", "5", "<blank>"], 3),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content, tokens, blank, save):
    vocabulary = load(tmp_path, name, save(content))
    assert (list(vocabulary.tokens), vocabulary.blank) == (tokens, blank)


def test_a_file_with_several_languages(tmp_path):
    content = json.dumps({"eng": {"<pad>": 0, "a": 1}, "fra": {"<pad>": 0, "\u00e9": 1}})
    assert load(tmp_path, "vocab.json", content, language="fra").tokens[1] == "\u00e9"
    with pytest.raises(ValueError, match="one of the 2 here: eng, fra"):
        load(tmp_path, "vocab.json", content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.json", "", "it is empty"),
        ("vocab.json", '{"a": 0, "b"', "not valid JSON"),
        ("vocab.json", '{"a": 0, "b": 0}', "both have the id 0"),
        ("vocab.json", '{"a": 0, "b": 99999999999}', "no token has the id 1"),
        ("vocab.json", '{"a": "0"}', "must be an integer"),
        ("tokenizer.json", '{"model": {}}', "not laid out"),
        ("tokenizer.model", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("tokens.txt", "a 0\nb one\n", "line 2 is 'b one'"),
        ("tokens.txt", "<blk> 0\na 1\n".encode("utf-16"), "not UTF-8"),
        ("vocab.txt", "a\n\nb\n", "line 2 is empty"),
        ("bpe.vocab", "a\t0\nb\n", "line 2"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        load(tmp_path, name, content)


def test_a_folder_without_tokens(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"has none of tokenizer\.json"):
        Vocabulary.load(tmp_path)


@pytest.mark.parametrize(
    ("tokens", "blank"),
    [
        (["a", "b", "|", "[UNK]", "[PAD]"], 4),
        (["'", "a", "<pad>", "</s>"], 2),
        (["-", "a", "[PAD]"], 2),
        ([" ", "a", "_"], 2),
        (["<unk>", "\u2581a", "<pad>", "<blk>"], 3),
        (["<s>", "<pad>", "</s>", "<unk>", "|", "a"], 0),
        (["-", "|", "a"], 0),
        (["-", "|", "a", "_"], 0),
        (["blank", "_", "a"], 0),
        (["<pad>", "|", "", "a"], 0),
    ],
)
def test_the_blank_is_found_by_its_name(tokens, blank):
    assert Vocabulary(tokens).blank == blank
    assert Vocabulary(tokens, 1).blank == 1


@pytest.mark.parametrize("last", ["<b>", "-", "\u03b5", "[UNK]"])
def test_a_letter_is_not_taken_for_a_blank_of_unknown_name(last):
    with pytest.raises(ValueError, match=r"class 0 is 'a', which would vanish.*blank=3"):
        Vocabulary(["a", "b", last])
    with pytest.raises(ValueError, match="class 0 is 'a'"):
        Vocabulary(["a", "<b>", "c"])


@pytest.mark.parametrize("stray", ["\t", "\n", " "])
@pytest.mark.parametrize("delimiter", ["|", "_"])
def test_stray_white_space_leaves_the_delimiter_in_force(tmp_path, stray, delimiter):
    (tmp_path / "vocab.json").write_text(json.dumps({"<pad>": 0, delimiter: 1, stray: 2, "a": 3}))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"word_delimiter_token": delimiter}))
    for path in tmp_path, tmp_path / "vocab.json":
        assert Vocabulary.load(path).decode([3, 1, 3, 2, 3]) == "a a a"


def test_a_stray_mark_of_sentencepiece_leaves_the_delimiter_in_force(tmp_path):
    (tmp_path / "vocab.json").write_text(json.dumps({"<pad>": 0, "|": 1, "\u2581": 2, "a": 3, "<oov>": 4}))
    assert Vocabulary.load(tmp_path).decode([3, 1, 3, 4]) == "a a\u2047"


def test_the_unknown_token_leaves_a_trace_unless_it_is_called_special(tmp_path):
    content = "<blk> 0\n<unk> 1\n\u2581na 2\nve 3\n[laughter] 4\n"
    texts = [
        load(tmp_path, "tokens.txt", content, special=special).decode([2, 1, 3, 4])
        for special in (None, [], ["<unk>"])
    ]
    assert texts == ["na \u2047 ve", "na<unk>ve[laughter]", "nave[laughter]"]


@pytest.mark.parametrize(
    "content",
    [
        "<blk>,0\na,1\n",
        "<blk>;0\na;1\n",
        "<blk>, 0\na, 1\n",
        '"<blk>","0"\n"a","1"\n',
        "0,<blk>\n1,a\n",
        "<blk>,a,b,c\n",
    ],
)
def test_a_spreadsheets_file_is_not_taken_for_tokens(tmp_path, content):
    with pytest.raises(ValueError, match=r"tokens\.txt: its lines are like .*no commas"):
        load(tmp_path, "tokens.txt", content)
