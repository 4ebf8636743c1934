"""Every operator of the table, driven only by its own description."""

import dataclasses

import numpy as np
import pytest
from conftest import random_batch

import librnnt
from librnnt._native import op as _op
from librnnt._native.table import OPERATORS
from librnnt.losses.operator import Run, describe

REQUIRED = {"offsets": [-1, 1], "columns": [0, 3, 3], "durations": [0, 1, 2], "big_blank_durations": [2, 4]}


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_published_formulas_equal_inferred_shapes(operator, dtype):
    attributes = {a.name: REQUIRED[a.name] if a.default is None else a.default for a in operator.attributes}
    attributes |= {"blank": 3} if "blank" in attributes else {}
    op = _op.create(operator.name, attributes)
    dtype = "float32" if operator.inputs[0].name == "features" else dtype
    random = np.random.default_rng(0)
    for _ in range(30):
        letters = {chr(code): int(random.integers(8, 20)) for code in range(ord("A"), ord("Z") + 1)}
        shapes = [
            None if port.optional else [eval(axis, letters) for axis in port.axes] for port in operator.inputs
        ]
        arrays = [
            shape and np.zeros(shape, port.dtype(dtype))
            for port, shape in zip(operator.inputs, shapes, strict=True)
        ]
        assert operator.output_shapes(shapes, dtype, attributes) == list(
            _op.output_shapes(op, describe(arrays))
        )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["ctc_align", "rnnt_align"])
def test_alignment_through_the_table_equals_the_typed_functions(name, dtype):
    logits, *transcripts = random_batch(0, ctc=name == "ctc_align", dtype=dtype)
    inputs = dict(
        zip(("logits", "labels", "input_lengths", "label_lengths"), (logits, *transcripts), strict=True)
    )
    outputs = Run(name, inputs, {}, for_backward=False, threads=0).outputs
    options = {"normalize": True} if name == "ctc_align" else {}
    typed = dataclasses.asdict(getattr(librnnt, name)(logits, *transcripts, **options))
    assert len(outputs) == len(typed)
    for port, found in outputs.items():
        wanted = typed["frames" if port == "label_frames" else port]
        np.testing.assert_array_equal(found, wanted.astype(found.dtype), err_msg=port)
    assert outputs["scores"].dtype == ("float64" if dtype == "float64" else "float32")
