import pytest

from feedline.pipeline.stages._numbering import number


def test_positions_restart_in_each_segment_and_stay_0_in_padding():
    ids, positions = number([1, 2, 3, 0, 1], [3, 0, 1, 2, 2])
    assert ids.tolist() == [1, 1, 1, 3, 0, 0, 1, 1]
    assert positions.tolist() == [0, 1, 2, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(("ids", "sizes"), [([1, 2], [3, -1]), ([1], [2**31]), ([1], [1, 2])])
def test_segments_that_make_no_sense_are_refused(ids, sizes):
    with pytest.raises(ValueError, match=r"int32|inhomogeneous"):
        number(ids, sizes)
