"""Arrays that are larger than their lengths need: packed rows are refused, and padded labels cost nothing."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import librnnt

LABELS, FRAMES, COUNTS = [[1, 2], [2, 0]], [4, 3], [2, 1]
ROWS = 4 * 3 + 3 * 2


@pytest.mark.parametrize("rows", [ROWS - 1, ROWS + 1, 2 * 4 * 3])
@pytest.mark.parametrize(
    ("function", "options"),
    [
        (librnnt.rnnt_loss, {}),
        (librnnt.tdt_loss, {"blank": 3, "durations": [0, 1]}),
        (librnnt.multiblank_rnnt_loss, {"blank": 5, "big_blank_durations": [2]}),
        (librnnt.rnnt_align, {}),
    ],
)
def test_packed_rows_must_match_the_lengths(function, options, rows):
    with pytest.raises(ValueError, match=f"have {rows} rows, but the lengths make {ROWS}"):
        function(np.zeros((rows, 6), np.float32), LABELS, FRAMES, COUNTS, **options)


def with_peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_ctc_takes_no_memory_for_the_padding_of_labels():
    logits = np.random.default_rng(0).standard_normal((2, 500, 9), np.float32)
    padded = np.pad(LABELS, ((0, 0), (0, 4000)))
    result, peak = with_peak_bytes(lambda: librnnt.ctc_loss(logits, padded, [500, 400], COUNTS))
    assert peak < 1e6
    assert_array_equal(result.gradients, librnnt.ctc_loss(logits, LABELS, [500, 400], COUNTS).gradients)


def test_ctc_costs_alone_keep_no_lattice():
    logits, labels = np.zeros((3000, 9), np.float32), np.arange(1000) % 8 + 1
    result, peak = with_peak_bytes(lambda: librnnt.ctc_loss(logits, labels, gradients=False))
    assert peak < 1e6
    assert result.costs == librnnt.ctc_loss(logits, labels).costs
