"""A picture of an alignment: the text runs down it, and the recording across. Needs matplotlib."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from .._files import write_file
from ..alignment import AlignedSegment

FOUND, DOUBTFUL, UNSPOKEN, OTHER_SPEECH = "#2a6fb0", "#e69f00", "#f3c4c4", "#d4d4d4"
MOST_LABELS = 60


def other_speech(
    found: list[AlignedSegment], is_speech: NDArray[np.bool_], frame_seconds: float
) -> list[tuple[float, float]]:
    """The start and end, in seconds, of each stretch of speech that lies in no segment."""
    is_other = is_speech.copy()
    for segment in found:
        if segment.spoken:
            is_other[segment.start : segment.end] = False
    seconds = np.flatnonzero(is_other) * frame_seconds
    stretches = np.split(seconds, np.flatnonzero(np.diff(seconds) > 0.8) + 1)
    # A few stray letters are not speech.
    return [(stretch[0], stretch[-1] + frame_seconds) for stretch in stretches if len(stretch) > 8]


def draw_timeline(
    path: Path,
    found: list[AlignedSegment],
    is_doubtful: list[bool],
    is_speech: NDArray[np.bool_],
    frame_seconds: float,
) -> None:
    figure = Figure(figsize=(12, 1.5 + 0.22 * min(len(found), MOST_LABELS)), layout="constrained")
    axes = figure.subplots()
    # Edges keep a bar in sight when an hour makes it thinner than a pixel.
    for start, end in other_speech(found, is_speech, frame_seconds):
        axes.axvspan(start, end, color=OTHER_SPEECH, zorder=0)
    for row, segment in enumerate(found, 1):
        if segment.start is None or segment.end is None:
            axes.axhspan(row - 0.4, row + 0.4, color=UNSPOKEN, zorder=0)
        else:
            colour = DOUBTFUL if is_doubtful[row - 1] else FOUND
            start, end = segment.start * frame_seconds, segment.end * frame_seconds
            axes.barh(row, end - start, left=start, color=colour, edgecolor=colour)
    axes.set(xlim=(0, len(is_speech) * frame_seconds), ylim=(len(found) + 0.6, 0.4), xlabel="Seconds")
    if len(found) <= MOST_LABELS:
        labels = [" ".join(segment.text[:45].split()) + "…" * (len(segment.text) > 45) for segment in found]
        axes.set_yticks(range(1, len(found) + 1), labels, fontsize=9, parse_math=False)
    else:
        axes.set_ylabel("Segment")
    names = {
        FOUND: "Found",
        DOUBTFUL: "Doubtful",
        UNSPOKEN: "Not spoken",
        OTHER_SPEECH: "Speech with no text",
    }
    handles = [Patch(color=colour, label=name) for colour, name in names.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(names), frameon=False)
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=120)
    write_file(path, content.getvalue())
