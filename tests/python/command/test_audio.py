"""The command's reading of audio files."""

from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.frameworks


def tone(rate, seconds=12):
    """Its loudness rises, so that a shift in time shows."""
    times = np.arange(seconds * rate) / rate
    return (np.sin(2 * np.pi * 440 * times) * times / seconds / 2).astype(np.float32)


def read(name):
    from librnnt.command.audio import open_recording

    with open_recording(Path(name)) as recording:
        blocks = list(recording.blocks(16000))
    assert max(map(len, blocks)) <= 5 * 16000
    return np.concatenate(blocks)


def write(path, channels, rate, codec=None):
    import av
    import soundfile

    if codec is None:
        soundfile.write(path, np.stack(channels, 1), rate)
        return path
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.stack(channels), "fltp", "stereo")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("name", "rate", "channels", "codec"),
    [
        ("a.wav", 8000, 1, None),
        ("a.flac", 96000, 6, None),
        ("a.ogg", 44100, 2, None),
        ("a.mp3", 44100, 2, None),
        ("a.m4a", 48000, 2, "aac"),
        ("http:a b%d.wav", 22050, 2, None),
    ],
)
def test_kinds_of_files(name, rate, channels, codec, tmp_path):
    samples = read(write(tmp_path / name, [tone(rate)] * channels, rate, codec))
    assert len(samples) == pytest.approx(12 * 16000, abs=400)
    assert np.abs(samples[: 11 * 16000] - tone(16000)[: 11 * 16000]).mean() < 0.005


@pytest.mark.parametrize(("factors", "level"), [((1, -1), 1), ((0, 1), 0.5), ((0, 0, 1, 0, 0, 0), 1 / 6)])
def test_no_channel_is_lost(factors, level, tmp_path):
    samples = read(write(tmp_path / "a.wav", [factor * tone(16000) for factor in factors], 16000))
    np.testing.assert_allclose(abs(samples), level * abs(tone(16000)), atol=1e-4)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", None), ("a.m4a", "aac")])
def test_a_file_that_is_cut_off(name, codec, tmp_path):
    path = write(tmp_path / name, [tone(16000)] * 2, 16000, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"cut off|cannot be read"):
        read(path)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("private.wav", [tone(8000)], 8000)
    Path("a.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(ValueError, match="cannot be read as audio"):
        read("a.wav")
