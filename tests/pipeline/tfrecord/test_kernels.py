import random

import numpy as np
import pytest
from record_cases import index_case, record_case

from feedline.pipeline.tfrecord import frames, frames_twin

pytestmark = pytest.mark.skipif(frames.kernels is frames_twin, reason="no C kernels were built")


@pytest.mark.parametrize(("case", "count"), [(record_case, 300), (index_case, 300)])
def test_laws_hold_on_seeded_mutations(case, count, tmp_path):
    for seed in range(count):
        case(random.Random(seed), tmp_path)


def test_frames_are_tensorflows():
    assert frames.kernels.masked_crc(b"123456789") == 0xC78AB0E5
    assert frames.frame(b"abc").hex() == "0300000000000000b099490e6162636e57f121"
    assert frames.frame(b"").hex() == "000000000000000029039807d8ea82a2"


ROWS, STARTS, TABLE = np.zeros(1, np.int64), np.zeros(1, np.int64), frames.EMPTY_TABLE


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        ("read_block", (b"", 0, TABLE, ROWS.astype(np.int32), np.empty(1, object))),
        ("read_block", (b"", 0, TABLE, ROWS, np.empty(2, object))),
        ("read_block", (b"", 0, TABLE, ROWS, np.empty(1, np.int64))),
        ("read_block", (b"", -1, TABLE, ROWS, np.empty(1, object))),
        ("read_block", (b"", 0, "table", ROWS, np.empty(1, object))),
        ("read_files", ([("text", TABLE)], STARTS, ROWS, 9, ROWS.copy())),
        ("advise", ([()], STARTS, ROWS)),
        ("advise", ([], np.zeros(4, np.int64)[::2], ROWS)),
        ("read_files", ([], STARTS, ROWS, 9, np.zeros(2, np.int64))),
        ("read_files", ([], STARTS, ROWS, -1, ROWS.copy())),
    ],
)
def test_kernels_refuse_wrong_arguments(kernel, arguments):
    with pytest.raises((TypeError, ValueError, IndexError)):
        getattr(frames.kernels, kernel)(*arguments)
