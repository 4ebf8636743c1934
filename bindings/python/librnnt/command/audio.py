"""Reads any audio or video file as speech models want it, a few seconds at a time."""

import contextlib
import io
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from .._inputs.diagnostics import warn

Floats = NDArray[np.float32]

# FFmpeg fits a length to the file's size, or guesses it from that. Told these sizes, or else none, it gives
# what the header states.
_SIZES_TO_TELL = {"wav": 2**40, "mp3": 1}
# A program that writes to a pipe cannot know the length, and states about 2 or 4 GB.
_UNKNOWN_BYTES = 2e9
# A shorter gap between two time stamps is rounding, and a longer one is a clock that was reset.
_GAP_SECONDS = 0.2, 600


class Recording:
    def __init__(self, path: Path, file: BinaryIO, container: av.container.InputContainer) -> None:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            raise ValueError(f"{path} has no audio")
        self.path = path
        self.seconds = 0.0
        """Of what has been read."""
        self._container = container
        self._file = file
        self._stream = stream
        self._end = 0.0
        """Of the packets of all tracks."""

    def blocks(self, rate: int) -> Iterator[Floats]:
        """One channel at this rate. It shows its progress on a terminal."""
        total = round((self._container.duration or 0) / av.time_base) or None
        with tqdm(desc=self.path.name, total=total, unit="s", leave=False, delay=1, disable=None) as progress:
            # Files that were joined may change their rate or their channels.
            for _, frames in itertools.groupby(self._frames(), _kind_of):
                for block in self._resampled(frames, rate):
                    yield block
                    progress.update(int(self.seconds) - progress.n)
        if self._file.seekable():
            size = _SIZES_TO_TELL.get(self._container.format.name, 0)
            with contextlib.suppress(av.FFmpegError), _open(_resized(self._file, size)) as header:
                self._check_length(header)
        else:
            self._check_length(self._container)

    def _check_length(self, header: av.container.InputContainer) -> None:
        track = next((each for each in header.streams.audio if each.index == self._stream.index), None)
        found, stated = self._end, (header.duration or 0) / av.time_base
        if track and track.duration and track.time_base:
            found, stated = self.seconds, float(track.duration * track.time_base)
        if found < 0.98 * stated - 0.5 and stated * (self._stream.bit_rate or 0) / 8 < _UNKNOWN_BYTES:
            raise ValueError(f"{self.path} is cut off or damaged: it has {found:.1f} of its {stated:.1f} s")

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        starts: dict[int, int] = {}  # in the file, by track
        ends: dict[int, int] = {}
        try:
            # PyAV leaves out a track that begins after the start, and may then raise this at the end.
            with contextlib.suppress(IndexError):
                for packet in self._container.demux():
                    if packet.pos:
                        starts.setdefault(packet.stream_index, packet.pos)
                        ends[packet.stream_index] = packet.pos
                    if packet.pts is not None and packet.time_base:
                        end = (packet.pts + (packet.duration or 0)) * packet.time_base
                        self._end = max(self._end, float(end))
                    if packet.stream is self._stream:
                        yield packet
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from None
        if self._container.format.name == "mpegts" and (own_end := ends.get(self._stream.index)):
            reach = max(ends[track] for track, start in starts.items() if start <= own_end)
            if reach < 0.98 * (self._container.size or 0) - 2**16:
                raise self._unreadable("its tracks end there")

    def _unreadable(self, cause: str | None) -> ValueError:
        return ValueError(
            f"{self.path} cannot be read beyond {self.seconds:.1f} s, where it is damaged or is joined "
            f"to a recording of another kind ({cause})"
        )

    def _frames(self) -> Iterator[av.AudioFrame]:
        """With silence in the gaps, so that times are a player's."""
        origin = (self._container.start_time or 0) / av.time_base
        damaged = []
        for packet in self._packets():
            try:
                frames = self._stream.decode(packet)
            except av.DecoderNotFoundError:
                raise
            except av.FFmpegError:
                damaged.append(self.seconds)
                continue
            for frame in frames:
                gap = 0 if frame.time is None else frame.time - origin - self.seconds
                if abs(gap) > _GAP_SECONDS[1] or gap < -_GAP_SECONDS[0]:
                    origin += gap
                elif gap > _GAP_SECONDS[0]:
                    silence = av.AudioFrame.from_ndarray(np.zeros((1, round(gap * 1000)), "f"), "flt", "mono")
                    silence.sample_rate = 1000
                    self.seconds += gap
                    yield silence
                self.seconds += frame.samples / frame.sample_rate
                yield frame
        if damaged and not self.seconds:
            raise ValueError(f"{self.path} cannot be read as audio: all of it is damaged")
        if damaged:
            warn(f"{self.path} has {len(damaged)} damaged packets, the first at {damaged[0]:.1f} s")

    def _resampled(self, frames: Iterator[av.AudioFrame], rate: int) -> Iterator[Floats]:
        resampler = av.AudioResampler("flt", rate=rate, frame_size=5 * rate)
        for frame in itertools.chain(frames, [None]):
            for block in resampler.resample(frame):
                channels = block.to_ndarray().reshape(block.samples, -1).astype(np.float32, copy=False)
                if not np.isfinite(channels).all():
                    raise ValueError(f"{self.path} has samples that are not finite")
                yield _mixed(channels)


def _kind_of(frame: av.AudioFrame) -> object:
    return frame.sample_rate, frame.format.name, frame.layout.name


def _mixed(channels: Floats) -> Floats:
    """Their mean, unless they cancel, as when one is wired backwards."""
    mean: Floats = channels.mean(1)
    powers = channels.var(0)
    return channels[:, powers.argmax()] if mean.var() < powers.sum() / (10 * len(powers) ** 2) else mean


def _resized(file: BinaryIO, size: int) -> Any:
    def seek(offset: int, whence: int) -> int:
        return size + offset if whence == os.SEEK_END else file.seek(offset, whence)

    file.seek(0)
    return SimpleNamespace(name=file.name, read=file.read, tell=file.tell, seek=seek)


def _outgrew_its_header(file: io.BufferedReader) -> bool:
    """As the WAV of a recorder that was stopped short, or one of more than 4 GB."""
    head = file.peek(8)
    return (
        head[:4] == b"RIFF" and os.fstat(file.fileno()).st_size > int.from_bytes(head[4:8], "little") + 2**13
    )


def _open(file: BinaryIO, **options: str) -> av.container.InputContainer:
    # Given a name, FFmpeg would take it for a URL. A playlist may not make it open others, either.
    return av.open(file, "r", options={"protocol_whitelist": "none", **options}, metadata_errors="ignore")


@contextlib.contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise ValueError(f"{path} is empty")
            with _open(file, ignore_length=str(int(_outgrew_its_header(file)))) as container:
                yield Recording(path, file, container)
    except av.FFmpegError as error:
        raise ValueError(f"{path} cannot be read as audio: {error.strerror}") from None
