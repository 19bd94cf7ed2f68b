import random

import numpy as np
import pytest
from example_cases import example_case, field

from feedline.pipeline.example import _examples, messages
from feedline.pipeline.example._examples import KINDS


def parse(record, *requests):
    return _examples.parse_packed(record, np.array([0, len(record)]), requests, False)


def test_it_agrees_with_protobuf_on_seeded_mutations(tmp_path):
    for seed in range(4000):
        example_case(random.Random(seed), tmp_path)


@pytest.mark.parametrize("size", range(1, 41))
def test_strings_that_differ_in_any_one_byte_stay_apart(size):
    strings = [b"x" * size, *(b"x" * at + b"y" + b"x" * (size - at - 1) for at in range(size))]
    example = messages.Example()
    example.features.feature["a"].bytes_list.value.extend(strings * 2)
    [(values, _, _)] = parse(example.SerializeToString(), (b"a", KINDS["bytes"], -1, None))
    assert values.tolist() == strings * 2


def test_long_columns_of_numbers_are_whole():
    numbers = np.arange(10_000, dtype=np.float32)
    feature = field(KINDS["float"], field(1, numbers.tobytes()))
    record = field(1, field(1, field(1, b"a") + field(2, feature)))
    [(values, _, _)] = parse(record, (b"a", KINDS["float"], len(numbers), None))
    np.testing.assert_array_equal(values, numbers, strict=True)


def test_groups_nest_only_so_deep():
    assert parse(b"\x3b" * 64 + b"\x3c" * 64) == []
    with pytest.raises(_examples.MalformedError):
        parse(b"\x3b" * 100_000 + b"\x3c" * 100_000)


@pytest.mark.parametrize(
    "requests",
    [
        [("a", KINDS["int64"], 1, None)],
        [(b"a", 4, 1, None)],
        [(b"a", KINDS["int64"], 2, bytes(8))],
        [(b"a", KINDS["bytes"], 2, (b"",))],
        [(b"a", KINDS["bytes"], 1, ("text",))],
        [(b"a", KINDS["bytes"], 1, None), (b"a", KINDS["float"], 1, None)],
    ],
)
def test_wrong_requests_are_refused(requests):
    with pytest.raises((TypeError, ValueError)):
        parse(b"", *requests)


@pytest.mark.parametrize("span", [[2, 4], [-1, 2], [2, 1]])
def test_spans_outside_the_data_are_refused(span):
    with pytest.raises(ValueError, match="outside the data"):
        _examples.parse_packed(b"abc", np.array(span), (), False)
