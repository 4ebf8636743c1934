"""Where the files of the librnnt on the path go."""

from pathlib import Path

import librnnt

DATA = Path(__file__).resolve().parents[1]
RELEASE = DATA / librnnt.__version__.rpartition(".")[0]
RELEASE.mkdir(exist_ok=True)
