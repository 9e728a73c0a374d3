"""Functions on grids, against SciPy's interpolation."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from sian_plug import Axis, GridFunction, KnotGrid


@pytest.mark.parametrize("outputs", [(), (3,), (40,)])
def test_functions_that_share_some_axes_each_keep_their_own_values(outputs):
    rng = np.random.default_rng(0)
    coarse, fine = (Axis(np.sort(rng.normal(size=count)), False) for count in (3, 7))
    grids = [
        KnotGrid((0,), (fine,)),
        KnotGrid((0, 1), (coarse, fine)),
        KnotGrid((0, 1, 2), (fine, fine, coarse)),
    ]
    functions = [GridFunction(grid, rng.normal(size=grid.shape + outputs)) for grid in grids]
    X = rng.normal(size=(200, 3))
    for function, values in zip(functions, GridFunction.evaluate(functions, X), strict=True):
        knots = [axis.knots for axis in function.grid.axes]
        inside = np.column_stack([X[:, j].clip(k[0], k[-1]) for j, k in enumerate(knots)])
        table = function.values[(slice(-1),) * len(knots)]  # without the slots for gaps
        np.testing.assert_allclose(values, RegularGridInterpolator(knots, table)(inside))
        np.testing.assert_array_equal(values, function(X))
