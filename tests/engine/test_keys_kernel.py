import numpy as np
import pytest

from feedline.engine.core.keys import fold_in, make_key


def test_the_hash_gives_the_sequence_of_splitmix64():
    """The first outputs of Vigna's generator, from a state of 1234567."""
    assert fold_in(1234567, np.arange(3)).tolist() == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
    ]


@pytest.mark.parametrize("count", [0, 1, 50, 10_000])
def test_folding_is_one_more_word_of_a_key_in_any_layout(count):
    keys = np.array([[make_key(7)], [make_key(-1)]], np.uint64)
    counters = np.asfortranarray(np.arange(2 * count).reshape(2, count))
    expected = [[make_key(word, x) for x in row] for word, row in zip((7, -1), counters)]
    assert fold_in(keys, counters).tolist() == expected
