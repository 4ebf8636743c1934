"""No stored file holds a path of the machine that made it."""

import io
import pickle
import re
import zipfile
from pathlib import PurePosixPath

import pytest
from conftest import ROOT

DATA = ROOT / "tests" / "data"
# An absolute path, or a part of one that a pickled pathlib.Path would keep as a string of its own.
MACHINE_PATH = re.compile(
    rb"(?<![a-z])/(?:home|root|Users|tmp|work|usr|opt|var|mnt)/[\w.-]+|(?<![\w/.>])(?:/[\w.-]{3,}){3}"
    rb"|\b[A-Z]:\\+\w{3}|site-packages|bindings/python|(?:Posix|Windows)Path"
)


def paths_in(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return MACHINE_PATH.findall(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return [path for name in archive.namelist() for path in paths_in(archive.read(name))]


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("record", content)
    return file.getvalue()


@pytest.mark.parametrize("release", ["1.0", "1.1", "1.2"])
def test_no_file_holds_a_path(release):
    files = [path for path in (DATA / release).rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert files
    assert {path.name: found for path in files if (found := paths_in(path.read_bytes()))} == {}


@pytest.mark.parametrize(
    "content",
    [
        b'File "/data/ann/train.py"',
        pickle.dumps("/home/ann"),
        pickle.dumps(PurePosixPath("/a")),
        rb"C:\Users",
    ],
    ids=["trace", "string", "pathlib", "Windows"],
)
def test_a_path_is_found_inside_archives(content):
    assert paths_in(zipped(zipped(content)))
