import numpy as np
import pytest

from feedline.engine.core import _cutting


@pytest.mark.parametrize("size", [0, 50, 2**20], ids=["empty", "small", "without the GIL"])
def test_strings_are_the_slices_of_their_buffers(size):
    rng = np.random.default_rng(size)
    buffers, counts = [rng.bytes(size), memoryview(rng.bytes(size)), b"unused"], [20, 30, 0]
    spans = np.sort(rng.integers(size + 1, size=(50, 2)))
    owners = np.repeat([0, 1, 2], counts)
    expected = [bytes(buffers[owner][a:b]) for owner, (a, b) in zip(owners, spans)]
    assert _cutting.cut(buffers, counts, spans) == expected


@pytest.mark.parametrize("span", [(-1, 2), (2, 1), (0, 4), (3, 2**62), (-(2**62), 2**62)])
def test_a_span_outside_its_buffer_is_refused(span):
    with pytest.raises(ValueError, match="outside its buffer"):
        _cutting.cut([b"abc"], [1], np.array([span]))
    with pytest.raises(ValueError, match="outside its buffer"):
        _cutting.decode(b"abc", np.array([span]))


def test_texts_are_decoded_as_python_does():
    data = "aé😀".encode()
    assert _cutting.decode(data, np.array([[0, 3], [7, 7], [1, 7]])) == ["aé", "", "é😀"]
    with pytest.raises(UnicodeDecodeError):
        _cutting.decode(data, np.array([[0, 2]]))


def test_more_counts_than_spans_are_refused():
    with pytest.raises(IndexError):
        _cutting.cut([b"abc"], [2], np.array([[0, 1]]))
