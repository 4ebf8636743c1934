"""Reads any audio or video file as speech models want it, a few seconds at a time."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from .._inputs.diagnostics import warn

Floats = NDArray[np.float32]

# These have no header that must state their length, so FFmpeg may have guessed it.
_WITHOUT_LENGTH = ("mp3", "aac", "ac3", "amr", "mpeg", "mpegts")
# A shorter gap between two time stamps is rounding, and a longer one is a clock that was reset.
_GAP_SECONDS = 0.2, 600


class Recording:
    def __init__(self, path: Path, container: av.container.InputContainer) -> None:
        if not container.streams.audio:
            raise ValueError(f"{path} has no audio")
        self.path = path
        self.seconds = 0.0
        """Of what has been read."""
        self._container = container
        self._stream = container.streams.audio[0]

    def blocks(self, rate: int) -> Iterator[Floats]:
        """One channel at this rate. It shows its progress on a terminal."""
        total = round((self._container.duration or 0) / av.time_base) or None
        with tqdm(desc=self.path.name, total=total, unit="s", leave=False, delay=1, disable=None) as progress:
            # Files that were joined may change their rate or their channels.
            for _, frames in itertools.groupby(self._frames(), _kind_of):
                for block in self._resampled(frames, rate):
                    yield block
                    progress.update(int(self.seconds) - progress.n)
        stated = float((self._stream.duration or 0) * (self._stream.time_base or 0))
        if self.seconds < 0.98 * stated - 0.5 and self._container.format.name not in _WITHOUT_LENGTH:
            raise ValueError(f"{self.path} is cut off: it has {self.seconds:.1f} of its {stated:.1f} s")

    def _frames(self) -> Iterator[av.AudioFrame]:
        """With silence in the gaps, so that times are a player's."""
        origin = (self._container.start_time or 0) / av.time_base
        damaged = []
        for packet in self._container.demux(self._stream):
            try:
                frames = self._stream.decode(packet)
            except av.InvalidDataError:
                damaged.append(self.seconds)
                continue
            for frame in frames:
                gap = (frame.time or 0) - origin - self.seconds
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


@contextlib.contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    # Given a name, FFmpeg would take it for a URL. A playlist may not make it open others, either.
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise ValueError(f"{path} is empty")
            with av.open(
                file, "r", options={"protocol_whitelist": "none"}, metadata_errors="ignore"
            ) as container:
                yield Recording(path, container)
    except av.FFmpegError as error:
        raise ValueError(f"{path} cannot be read as audio: {error.strerror}") from None
