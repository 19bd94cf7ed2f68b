import numpy as np
import pytest

from feedline.engine.ops import blas


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize(
    ("rows", "terms", "columns"),
    [(5003, 25, 16), (25, 5003, 16), (25, 16, 5003), (64, 784, 128), (1, 600_000, 1), (0, 9, 9)],
)
def test_a_product_in_slices_is_the_whole_product(rows, terms, columns, orders):
    rng = np.random.default_rng(0)
    a = rng.integers(-3, 4, (rows, terms)).astype(np.float32, order=orders[0])
    b = rng.integers(-3, 4, (terms, columns)).astype(np.float32, order=orders[1])
    np.testing.assert_array_equal(blas.product(a, b), a @ b, strict=True)


def test_sizes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="mismatch"):
        blas.product(np.ones((25, 5000)), np.ones((5001, 16)))
