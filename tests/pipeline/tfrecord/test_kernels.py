import os
import random

import numpy as np
import pytest
from record_cases import index_case, record_case

from feedline.pipeline.tfrecord import _frames, frames
from feedline.pipeline.tfrecord.layout import EMPTY_TABLE


@pytest.mark.parametrize("case", [record_case, index_case])
def test_laws_hold_on_seeded_mutations(case, tmp_path):
    for seed in range(300):
        case(random.Random(seed), tmp_path)


def test_frames_are_tensorflows():
    assert _frames.masked_crc(b"123456789") == 0xC78AB0E5
    assert frames.frame(b"abc").hex() == "0300000000000000b099490e6162636e57f121"
    assert frames.frame(b"").hex() == "000000000000000029039807d8ea82a2"


@pytest.mark.parametrize("positions", [[0, 1, 2, 3, 4, 5], [5, 2, 2, 0, 1, 4, 3, 3], []])
def test_small_and_large_records_are_read_in_any_order(positions, tmp_path):
    records = [random.Random(size).randbytes(size) for size in (0, 9, 300_000, 5000, 130_000, 1)]
    data = b"".join(map(frames.frame, records))
    (tmp_path / "shard").write_bytes(data)
    files = [(os.fsencode(tmp_path / "shard"), EMPTY_TABLE + _frames.scan(data, 0))]
    requests = _frames.Requests(files, np.array([0]), np.array(positions, np.int64))
    found, _ = requests.read(2**20, np.empty(len(positions), np.int64))
    assert found == b"".join(records[at] for at in positions)


ROWS = np.zeros(1, np.int64)


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        (_frames.read_block, (b"", 0, EMPTY_TABLE, ROWS.astype(np.int32), np.empty(1, object))),
        (_frames.read_block, (b"", 0, EMPTY_TABLE, ROWS, np.empty(2, object))),
        (_frames.read_block, (b"", 0, EMPTY_TABLE, ROWS, np.empty(1, np.int64))),
        (_frames.read_block, (b"", -1, EMPTY_TABLE, ROWS, np.empty(1, object))),
        (_frames.read_block, (b"", 0, "table", ROWS, np.empty(1, object))),
        (_frames.Requests, ([("text", EMPTY_TABLE)], ROWS, ROWS)),
        (_frames.Requests, ([(None, None)], ROWS, ROWS)),
        (_frames.Requests, ([()], ROWS, ROWS)),
        (_frames.Requests, ([], np.zeros(4, np.int64)[::2], ROWS)),
        (_frames.Requests([], ROWS, ROWS).read, (9, np.zeros(2, np.int64))),
        (_frames.Requests([], ROWS, ROWS).read, (-1, ROWS.copy())),
    ],
)
def test_wrong_arguments_are_refused(kernel, arguments):
    with pytest.raises((TypeError, ValueError)):
        kernel(*arguments)
