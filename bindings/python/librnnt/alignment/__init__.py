"""Times for a known transcript, and the files that hold them."""

from ..decoding.aligned_text import AlignedSegment, AlignedWord
from .cues import to_ctm, to_srt, to_textgrid, to_webvtt, write_cues
from .forced import CtcAlignment, TransducerAlignment, ctc_align, joint_rnnt_align, rnnt_align
from .text import align_text

__all__ = [
    "AlignedSegment",
    "AlignedWord",
    "CtcAlignment",
    "TransducerAlignment",
    "align_text",
    "ctc_align",
    "joint_rnnt_align",
    "rnnt_align",
    "to_ctm",
    "to_srt",
    "to_textgrid",
    "to_webvtt",
    "write_cues",
]
