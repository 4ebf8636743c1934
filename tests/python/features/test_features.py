"""Kaldi's files, as Kaldi writes them and as people save them."""

import pickle
import re
import shutil

import numpy as np
import pytest
from conftest import BUILD, ROOT, run
from numpy.testing import assert_allclose, assert_array_equal

from librnnt import FeatureTransform

KALDI = ROOT / "tests" / "data" / "kaldi"
INPUT, OUTPUT = (np.loadtxt(KALDI / f"transform_{name}.txt") for name in ("input", "output"))
PROTOTYPE, MODEL = ((KALDI / name).read_text() for name in ("config.proto", "config_text.nnet"))
BINARY = (KALDI / "transform_binary.nnet").read_bytes()


@pytest.mark.parametrize("name", ["transform_text.nnet", "transform_binary.nnet"])
def test_kaldis_output(name):
    assert_allclose(FeatureTransform.load(KALDI / name)(INPUT), OUTPUT, atol=1e-5)


def test_what_is_written_is_kaldis_own():
    transform = FeatureTransform.loads(BINARY)
    assert transform.dumps() == BINARY
    assert FeatureTransform.loads(transform.dumps(binary=False)).dumps() == BINARY
    assert pickle.loads(pickle.dumps(transform)).dumps() == BINARY
    assert FeatureTransform.loads(PROTOTYPE).dumps(binary=False).decode().split() == MODEL.split()
    built = FeatureTransform(4).splice([-1, 0, 1]).add_shift([0.5] * 12, 0.1).rescale([2] * 12)
    assert (
        built.copy_columns([0, 2, 4, 6, 8, 0]).length_norm().dumps(binary=False).decode().split()
        == MODEL.split()
    )


@pytest.mark.parametrize("text", [PROTOTYPE, MODEL], ids=["prototype", "model"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t").replace("\n", "\n\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("<!EndOfComponent>", ""),
        lambda text: text.replace("[ ", "[").replace(" ]", "]").replace("> ", ">").replace("0.5", "+5e-1"),
        lambda text: text.lower(),
        lambda text: re.sub("</?Nnet(Proto)?>", "", text),
        lambda text: text.replace("<BuildVector> -1:1 </BuildVector>", "<ReadVector> [ -1 0 1 ]"),
    ],
)
def test_text_as_people_save_it(text, edit):
    assert FeatureTransform.loads(edit(text)).dumps() == FeatureTransform.loads(MODEL).dumps()


def test_older_models_have_no_coefficient_and_ranges_may_descend():
    assert FeatureTransform.loads("<Nnet> <Rescale> 2 2 [ 1 2 ] </Nnet>").steps[0].learn_rate_coef == 1
    copy = FeatureTransform.loads("<Copy> <InputDim> 5 <OutputDim> 3 <BuildVector> 5:-2:1 </BuildVector>")
    assert copy.steps[0].indices == [4, 2, 0]


def test_a_prototype_may_leave_out_the_tags_that_kaldi_does_without():
    for tag in ("</BuildVector>", "<NnetProto>"):
        assert (
            FeatureTransform.loads(PROTOTYPE.replace(tag, "")).dumps()
            == FeatureTransform.loads(PROTOTYPE).dumps()
        )


@pytest.mark.linux
@pytest.mark.skipif(not shutil.which("localedef"), reason="no localedef")
def test_a_decimal_comma_locale(tmp_path, monkeypatch):
    import locale

    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    run("sh", "-c", "localedef -c -i ./source ./comma; test -e comma/LC_NUMERIC", cwd=tmp_path)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    locale.setlocale(locale.LC_NUMERIC, "comma")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        transform = FeatureTransform.loads(MODEL)
        assert transform.dumps(binary=False).decode().split() == MODEL.split()
        assert "mean 0.5" in str(transform)
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (MODEL, "<Rescale>", "<Sigmoid>", "line 8: unknown component or token '<Sigmoid>'"),
        (MODEL, "<Rescale>", "<%s\x1b>", "'<%s?>'"),
        (
            MODEL,
            "<Rescale> 12 12",
            "<Rescale> 12 11",
            "input dimension 11, but the component before it gives 12",
        ),
        (MODEL, "[ 2 2", "[ 2", "line 9: <Rescale> has 11 values, but needs 12"),
        (MODEL, "[ 2 2", "[ 2,0 2", "line 9: expected a number, but found '2,0'"),
        (MODEL, "[ 2 2", "[ nan 2", "line 9: the number nan is not a finite float"),
        (MODEL, "[ -1 0 1 ]", "[ 0 1 ]", "line 3: <Splice> has output dimension 12"),
        (MODEL, "[ 1 3", "[ 0 3", "line 12: <Copy> has the index 0; it must be in [1, 12]"),
        (MODEL, "<Splice> 12 4", "<Splice> 12 2000000000", "line 2: a dimension is 2000000000"),
        (MODEL, "</Nnet>", "</Nnet> 7", "'7' follows the end"),
        (PROTOTYPE, "<InitParam> 2", "<InitParm> 2", "line 4: unknown component or token '<InitParm>'"),
        (
            PROTOTYPE,
            "<BuildVector> -1",
            "<BildVector> -1",
            "line 2: <Splice> has no indices before '<BildVector>'",
        ),
        (PROTOTYPE, "-1:1", "-1 : 1", "line 2: ':' is no range; write a:b"),
        (PROTOTYPE, "-1:1", "\N{MINUS SIGN}1:1", "characters that are not ASCII"),
        (PROTOTYPE, "</NnetProto>", "", "</NnetProto> is missing"),
        (PROTOTYPE, "-1:1", "1:0:3", "line 2: the range '1:0:3' never reaches its end"),
        (PROTOTYPE, "-1:1", "-2000000000:2000000000", "past the limit"),
    ],
)
def test_mistakes_are_named_with_their_place(text, old, new, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        FeatureTransform.loads(text.replace(old, new))


def test_every_cut_off_file_is_refused():
    for data in (BINARY, MODEL.encode(), PROTOTYPE.encode()):
        for end in range(len(data.rstrip())):
            with pytest.raises(ValueError, match=r"(line|byte) \d+|zero bytes"):
                FeatureTransform.loads(data[:end])
    for data, message in (
        (BINARY[:99], "cut off"),
        (MODEL.encode("utf-16"), "UTF-16"),
        ("<LengthNormComponent> 1 1 " * 1025, "limit"),
    ):
        with pytest.raises(ValueError, match=message):
            FeatureTransform.loads(data)


def test_parameters_and_an_sgd_step():
    transform = FeatureTransform.loads(MODEL)
    transform.update(np.ones(24), 0.5)
    assert_allclose(transform.parameters, [0.45] * 12 + [1.5] * 12)
    transform.parameters = np.arange(24)
    for spoil in (
        lambda: transform.update([np.nan] * 24, 1),
        lambda: transform.update([1], 1),
        lambda: transform.rescale([1]),
    ):
        with pytest.raises(ValueError):
            spoil()
    assert_array_equal(transform.parameters, np.arange(24))
    assert "<AddShift> 12 -> 12: min 0, max 11, mean 5.5" in str(transform)


@pytest.mark.linux
def test_c_example():
    assert run(BUILD / "examples" / "features", KALDI / "config.proto").endswith("first output 0.40825\n")
