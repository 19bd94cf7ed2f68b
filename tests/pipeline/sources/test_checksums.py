"""The checksum that tells the state of one array from that of another."""

import numpy as np
import pytest

from feedline.pipeline import Dataset


def checksum(value):
    return Dataset.from_tensor_slices(value)._node.checksum()


def test_it_follows_the_values_and_not_where_they_lie(tmp_path):
    rows = np.random.default_rng(0).normal(size=(500, 70))
    np.save(tmp_path / "rows.npy", np.asfortranarray(rows))
    assert checksum(rows) == checksum(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    assert len({checksum(each) for each in (rows, rows[::-1], rows + 1, (rows, rows))}) == 4


def test_text_counts_by_its_bytes():
    assert checksum([f"a{n}" for n in range(2)]) == checksum([b"a0", b"a1"]) != checksum(["a", "0"])


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (1,)])
def test_it_takes_any_shape(shape):
    assert len(checksum(np.zeros(shape))) == 8


def test_it_reads_only_a_sample():
    endless = np.broadcast_to(np.float32(1), (10**8, 10**8)).view(np.memmap)
    assert checksum(endless) == checksum(np.ones((32, 32), np.float32))


def test_listed_files_may_move(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x").touch()
    one, other = (Dataset.list_files(f"{tmp_path}/{f}/*", shuffle=False)._node for f in "ab")
    assert one.checksum() == other.checksum()
