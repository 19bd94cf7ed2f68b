import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from feedline.pipeline.sources.order import InterleavedOrder


def by_simulation(lengths, cycle, block):
    waiting = [[(file, i) for i in range(length)] for file, length in enumerate(lengths)]
    slots, order = [None] * cycle, []
    while waiting or any(slot is not None for slot in slots):
        for index in range(cycle):
            if slots[index] is None and waiting:
                slots[index] = waiting.pop(0)
            if (rest := slots[index]) is not None:
                order += rest[:block]
                slots[index] = rest[block:] if len(rest) >= block else None
    return order


@given(st.lists(st.integers(0, 40), max_size=45), st.integers(1, 17), st.sampled_from([1, 3, 16]))
def test_the_arithmetic_equals_taking_turns(lengths, cycle, block):
    order = InterleavedOrder(np.array(lengths, np.int64), cycle, block)
    files, places = order.locate(np.arange(sum(lengths)))
    assert list(zip(files.tolist(), places.tolist())) == by_simulation(lengths, cycle, block)


def test_ten_thousand_shards_of_a_huge_split_need_little_memory():
    lengths = np.random.default_rng(0).integers(10**6, 10**7, 10_000)
    order = InterleavedOrder(lengths, 16, 16)
    assert sum(np.asarray(table).nbytes for table in vars(order).values()) < 8 << 20
    files, places = order.locate(np.array([0, 16, lengths.sum() - 1]))
    assert files[:2].tolist() == [0, 1]
    assert places[2] == lengths[files[2]] - 1
