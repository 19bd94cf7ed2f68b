"""`rejection_resample`."""

import pytest
from program_cases import plain

from feedline.pipeline import Dataset


def resampled(initial, class_func=lambda x: x % 4 // 3):
    return Dataset.range(400).rejection_resample(class_func, [0.5, 0.5], initial, seed=0)


def test_the_scarcest_class_is_kept_whole_and_nothing_repeats():
    kept = [int(x) for _, x in resampled([0.75, 0.25])]
    assert kept == sorted(set(kept))
    assert set(kept) >= set(range(3, 400, 4))
    assert 170 < len(kept) < 230


@pytest.mark.parametrize("initial", [None, [3, 1]])
def test_it_resumes_and_takes_a_python_function(initial):
    whole, first, second = (
        plain(list(resampled(initial))),
        *map(iter, map(resampled, [initial] * 2)),
    )
    for _ in range(50):
        next(first)
    second.load_state_dict(first.state_dict())
    assert plain(list(second)) == whole[50:]
    assert plain(list(resampled(initial, lambda x: int(x) % 4 // 3))) == whole


@pytest.mark.parametrize("initial", [[1.0], [-1, 2], [0, 0], 1])
def test_shares_that_cannot_be(initial):
    with pytest.raises(ValueError, match="initial_dist"):
        resampled(initial)
