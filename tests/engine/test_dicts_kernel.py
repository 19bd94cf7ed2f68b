import pytest

from feedline.engine.core._dicts import Dicts


def test_each_row_is_a_dict_of_its_own_in_the_order_of_the_keys():
    rows = list(Dicts(["b", 1], iter("xyz"), iter([None, 2])))
    assert [list(row.items()) for row in rows] == [[("b", "x"), (1, None)], [("b", "y"), (1, 2)]]


def test_more_keys_than_columns_are_refused():
    with pytest.raises(IndexError):
        next(Dicts(["a", "b"], iter("x")))
