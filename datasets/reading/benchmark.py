"""TFDS's `benchmark`."""

from typing import Any

from ...pipeline import Dataset, Profile


def benchmark(ds: Any, *, num_iter: int | None = None, batch_size: int = 1) -> Profile:
    """Prints and returns `ds.profile(num_iter)`.

    Examples are counted before the last batch stage. Where a source gives ready batches, say with
    `batch_size` how many each holds.
    """
    dataset = getattr(ds, "_dataset", ds)  # As `as_numpy` wraps it.
    if not isinstance(dataset, Dataset):
        raise TypeError(f"benchmark needs a Dataset, but got {type(ds).__name__}.")
    profile = dataset.profile(num_iter)
    if profile.examples == profile.elements:
        profile = profile._replace(examples=profile.elements * batch_size)
    print(profile)
    return profile
