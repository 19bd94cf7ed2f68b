import numpy as np
import pytest

from feedline.pipeline import Dataset

jax = pytest.importorskip("jax")


def test_jax_gets_its_own_arrays_and_a_length():
    data = (
        Dataset.from_tensor_slices((np.ones((5, 2), np.float32), list("abcde"))).batch(2).to_jax()
    )
    numbers, names = next(iter(data))
    assert (isinstance(numbers, jax.Array), names.tolist(), len(data)) == (True, [b"a", b"b"], 3)
