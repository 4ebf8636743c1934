"""Every operator of the table, driven only by its own description."""

import numpy as np
import pytest

from librnnt import _op
from librnnt._numpy_ops import describe
from librnnt._table import OPERATORS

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
        assert operator.output_shapes(shapes, dtype, attributes) == op.output_shapes(describe(arrays))
