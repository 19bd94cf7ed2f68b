import numpy as np
import pytest

from feedline.engine.strings._runs import join_runs

WORDS = np.array([b"a", b"", b"b\0c", b"d" * 1000, b"\xff"], object)


@pytest.mark.parametrize("glue", [b"", b" ", b"\0-"])
def test_every_run_is_joined_as_python_does(glue):
    starts, stops = np.indices((6, 6)).reshape(2, -1)
    expected = [glue.join(WORDS[start:stop]) for start, stop in zip(starts, stops)]
    assert join_runs(WORDS, starts, stops, glue).tolist() == expected


@pytest.mark.parametrize(("starts", "stops"), [([-1], [2]), ([4], [6]), ([0, 1], [1])])
def test_a_run_outside_the_words_is_refused(starts, stops):
    with pytest.raises(IndexError):
        join_runs(WORDS, np.array(starts), np.array(stops), b" ")


def test_only_bytes_are_joined():
    with pytest.raises(TypeError, match="expected bytes"):
        join_runs(np.array([b"a", 1], object), np.array([0]), np.array([2]), b" ")
