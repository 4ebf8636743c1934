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


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.flac", None),
        ("a.m4a", "aac"),
        ("a.wav", "pcm_s16le"),
        ("a.wav", "pcm_s24le"),
        ("a.wav", "pcm_f32le"),
        ("a.mp3", "mp3"),
        ("a.mkv", "aac"),
        ("a.webm", "libopus"),
    ],
)
def test_a_file_that_is_cut_off(name, codec, tmp_path):
    path = write(tmp_path / name, [tone(16000)] * 2, 16000, codec)
    assert len(read(path)) == pytest.approx(12 * 16000, abs=2000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"cut off|cannot be read"):
        read(path)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_that_was_written_to_a_pipe(size, tmp_path):
    path = write(tmp_path / "a.wav", [tone(16000)], 16000)
    head, mark, rest = path.read_bytes().partition(b"data")
    path.write_bytes(head + mark + size.to_bytes(4, "little") + rest[4:])
    assert len(read(path)) == 12 * 16000


def test_a_wav_whose_recorder_stopped_updating_the_header(tmp_path):
    path = write(tmp_path / "a.wav", [tone(16000)], 16000)
    path.write_bytes(path.read_bytes() + path.read_bytes()[-64000:])
    assert len(read(path)) == 14 * 16000


def test_transport_streams_that_were_joined_and_number_their_tracks_otherwise(tmp_path):
    import av

    def part(first_track):
        with av.open(tmp_path / "part.ts", "w", options={"mpegts_start_pid": first_track}) as container:
            stream = container.add_stream("mp2", 48000, layout="mono")
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 48000 * 12), np.int16), "s16", "mono")
            frame.sample_rate = 48000
            container.mux(stream.encode(frame) + stream.encode(None))
        return (tmp_path / "part.ts").read_bytes()

    (tmp_path / "a.ts").write_bytes(part("256") + part("300"))
    with pytest.raises(ValueError, match="joined to a recording of another kind"):
        read(tmp_path / "a.ts")


def joined(path, rates, codec):
    path.write_bytes(b"".join(write(path, [tone(rate)] * 2, rate, codec).read_bytes() for rate in rates))
    return path


@pytest.mark.filterwarnings("ignore:.*damaged packets")
def test_files_that_were_joined(tmp_path):
    assert len(read(joined(tmp_path / "a.mp3", [8000, 48000], "mp3"))) == pytest.approx(24 * 16000, rel=0.02)
    with pytest.raises(ValueError, match=r"beyond 12\.0 s, .* joined"):
        read(joined(tmp_path / "a.ogg", [8000, 48000], None))


def test_the_default_track_is_read_though_another_is_longer(tmp_path):
    import av

    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("pcm_f32le", 16000, layout="mono") for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default
        for stream, seconds in zip(streams, (12, 3), strict=True):
            frame = av.AudioFrame.from_ndarray(tone(16000, seconds)[None], "flt", "mono")
            frame.sample_rate, frame.pts = 16000, 0
            container.mux(stream.encode(frame) + stream.encode(None))
    np.testing.assert_array_equal(read(tmp_path / "a.mkv"), tone(16000, 3))


@pytest.mark.filterwarnings("ignore:.*damaged packets")
def test_damage_in_a_flac_moves_nothing(tmp_path):
    path = write(tmp_path / "a.flac", [tone(48000)] * 2, 48000, "flac")
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 20000] = bytes(20000)
    path.write_bytes(content)
    samples = read(path)
    assert len(samples) == pytest.approx(12 * 16000, abs=3200)


def test_a_bad_packet_loses_only_itself(tmp_path):
    path = write(tmp_path / "a.ac3", [tone(48000)] * 2, 48000, "ac3")
    content = bytearray(path.read_bytes())
    size = content.index(content[:2], 100)
    content[200 * size + 8 : 201 * size] = b"\xff" * (size - 8)
    content[100 * size + 4] = 0xFF  # no rate has this code
    path.write_bytes(content)
    with pytest.warns(Warning, match="damaged packets"):
        assert len(read(path)) == pytest.approx(12 * 16000, abs=3200)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("private.wav", [tone(8000)], 8000)
    Path("a.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(ValueError, match="cannot be read as audio"):
        read("a.wav")
