import os

import numpy as np
import pytest

from feedline.pipeline.sources import _spans


@pytest.fixture
def path(tmp_path):
    (tmp_path / "letters").write_bytes(b"abcdefghij")
    return os.fsencode(tmp_path / "letters")


def test_spans_come_end_to_end_with_what_each_file_is(path):
    data, found = _spans.read([path, path], [4, 1], [[7, 9], [0, 2], [2, 3], [5, 5], [9, 10]])
    assert data == b"hiabcj"
    assert found.tolist() == [[10, os.stat(path).st_mtime_ns]] * 2


def test_a_file_that_is_missing_or_too_short_spares_the_others(path):
    data, found = _spans.read([path + b"?", path, path], [1, 1, 1], [[0, 1], [8, 11], [0, 2]])
    assert (data[4:], found[:, 0].tolist()) == (b"ab", [-1, -1, 10])


@pytest.mark.parametrize(
    ("counts", "spans"),
    [([2], [[0, 1]]), ([], [[0, 1]]), ([1], [[-1, 1]]), ([1], [[2, 1]]), ([2], [[0, 2**62]] * 2)],
)
def test_requests_that_make_no_sense_are_refused(path, counts, spans):
    with pytest.raises(ValueError, match="span"):
        _spans.read([path], counts, np.array(spans))
