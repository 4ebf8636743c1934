"""The tutorial's program, on the released wav2vec2. `make test-models` runs this."""

import re
import shutil
from pathlib import Path

from conftest import ROOT

RECORDING = "/usr/share/asterisk/sounds/en_US_f_Allison/vm-instructions.wav"


def test_it_prints_what_its_comments_say(tmp_path, monkeypatch, capsys):
    program = "".join(re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.S))
    monkeypatch.chdir(tmp_path)
    shutil.copy(RECORDING, "talk.wav")
    exec(program, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", program, re.M)
    subtitles = Path("talk.srt").read_text()
    assert subtitles.count(" --> ") == 2
    assert "You may quit voicemail" in subtitles
