"""PyTorch may drop a private name in any release, so all that we use stand in one file."""

import re

from conftest import ROOT

PRIVATE_NAME = re.compile(
    r"\b(?:torch|forward_ad)(?!\.ops\.)(?:\.\w+)*\._[A-Za-z]\w*"
    r"|from torch\S* import .*\b_\w+"
    r"|\b_(?:(?:forward|backward)(?:_pre)?_hooks|is_replica|dynamo_\w+)"
)


def test_only_one_file_has_private_names_of_pytorch():
    package = ROOT / "bindings" / "python" / "librnnt"
    files = [path for path in package.rglob("*.py") if PRIVATE_NAME.search(path.read_text("utf-8"))]
    assert files == [package / "torch" / "_internals.py"]
