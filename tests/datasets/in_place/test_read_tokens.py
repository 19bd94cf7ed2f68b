"""`read_tokens`. The writers follow llm.c's `write_datafile` and Megatron's `_IndexWriter`."""

import os
import pickle
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from feedline.pipeline import ptb_dataset

errors = fl.errors


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_like(count, vocabulary=50_257):
    """Ids whose frequencies fall with their rank, as those of words do."""
    return (vocabulary ** np.random.default_rng(count).random(count)).astype(np.int64) - 1


def write_bare(path, ids, dtype="uint16"):
    np.asarray(ids).astype(dtype).tofile(path)
    return path


def write_llmc(path, ids, dtype="uint16", version=None):
    magic, known = {"uint16": (20240520, 1), "uint32": (20240801, 7)}[dtype]
    header = np.zeros(256, np.int32)
    header[:3] = magic, version or known, len(ids)
    Path(path).write_bytes(header.tobytes() + ids.astype(dtype).tobytes())


def write_megatron(path, ids, dtype="uint16"):
    write_bare(path, ids, dtype)
    code = {"uint8": 1, "int8": 2, "int16": 3, "int32": 4, "int64": 5, "float32": 7, "uint16": 8}
    lengths = np.array([len(part) for part in np.array_split(ids, 3)], np.int32)
    offsets = (lengths.cumsum(dtype=np.int64) - lengths) * np.dtype(dtype).itemsize
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code[dtype], 3, 4)
    arrays = lengths, offsets, np.arange(4)
    Path(path).with_suffix(".idx").write_bytes(header + b"".join(map(np.ndarray.tobytes, arrays)))


def write_npy(path, ids, dtype="uint16"):
    with open(path, "wb") as file:
        np.save(file, ids.astype(dtype))


def listed(dataset):
    return [(x.tolist(), y.tolist()) for x, y in dataset.as_numpy_iterator()]


def expected(ids, length):
    ids, starts = list(ids), range(0, len(ids) - length, length)
    return [(ids[at : at + length], ids[at + 1 : at + length + 1]) for at in starts]


each_header = pytest.mark.parametrize("write", [write_llmc, write_megatron, write_npy])


@pytest.mark.parametrize(
    ("write", "dtype"),
    [
        *((write_bare, x) for x in ("uint8", "uint16", "int32", "uint32", "int64", ">u2")),
        *((write_llmc, x) for x in ("uint16", "uint32")),
        *((write_megatron, x) for x in ("uint8", "int8", "int16", "uint16", "int32", "int64")),
        *((write_npy, x) for x in ("uint16", ">i4", "uint64")),
    ],
)
def test_each_kind_gives_the_windows_of_its_tokens(write, dtype):
    ids = text_like(1000, min(np.iinfo(dtype).max, 128_256))
    write("a.bin", ids, dtype)
    windows = fl.read_tokens("a.bin", 7, dtype=dtype if write is write_bare else None)
    assert listed(windows) == listed(fl.read_tokens("a.bin", 7, dtype=dtype)) == expected(ids, 7)
    assert windows.element_spec == (fl.TensorSpec([7], np.int64),) * 2
    assert [x.numpy().dtype for x in windows[-1]] == [np.int64] * 2


@pytest.mark.parametrize("count", range(5, 14))
def test_the_windows_are_those_of_ptb(count):
    windows = fl.read_tokens(write_bare("a.bin", range(count)), 4, dtype="uint16")
    assert listed(windows.batch(1)) == listed(ptb_dataset(range(count), 1, 4))


def test_no_window_spans_two_files_whatever_their_kinds():
    parts = np.arange(10), np.arange(70_000, 70_013), np.arange(100, 108)
    write_llmc("a.bin", parts[0])
    write_megatron("b.bin", parts[1], "int32")
    write_npy("c.npy", parts[2])
    windows = fl.read_tokens(["a.bin", "b.bin", "c.npy"], 4)
    wanted = [pair for ids in parts for pair in expected(ids, 4)]
    assert listed(windows) == wanted
    order = fl.Dataset.range(len(wanted)).shuffle(seed=1)
    assert listed(windows.shuffle(seed=1)) == [wanted[int(at)] for at in order]


def test_inputs_can_be_masked_in_place_without_touching_the_targets():
    windows = fl.read_tokens(write_bare("a.bin", range(9)), 4, dtype="uint16")
    inputs, targets = next(windows.batch(2).as_numpy_iterator())
    inputs[:] = 0
    assert targets.ravel().tolist() == list(range(1, 9))


@pytest.mark.parametrize(
    "place",
    ["d", Path("d"), "d/*", "d/s*.bin", "d/s{0..1}.bin", ["d/s0", "d/s1.idx"], ["d/s0*", "d/s1*"]],
)
def test_ways_to_name_the_files(place):
    os.mkdir("d")
    for number in range(2):
        write_megatron(f"d/s{number}.bin", np.arange(9) + number)
    Path("d/prepare.py").write_text("pass")
    assert listed(fl.read_tokens(place, 4)) == expected(range(9), 4) + expected(range(1, 10), 4)


def test_splits_are_mixed_only_by_a_list():
    os.mkdir("d")
    paths = [write_bare(f"d/{split}.bin", range(5)) for split in ("train", "val")]
    for place in "d", "d/*.bin":
        with pytest.raises(ValueError, match=r"would mix the splits \['train', 'val'\]"):
            fl.read_tokens(place, 4, dtype="uint16")
    assert len(fl.read_tokens(paths, 4, dtype="uint16")) == 2


def test_other_suffixes_take_a_pattern():
    os.mkdir("d")
    write_bare("d/a.tok", range(5))
    with pytest.raises(FileNotFoundError, match="Name others by a pattern"):
        fl.read_tokens("d", 4, dtype="uint16")
    assert len(fl.read_tokens("d/*.tok", 4, dtype="uint16")) == 1


@pytest.mark.parametrize(
    ("path", "length", "dtype", "kind", "message"),
    [
        ("a.bin", 4, None, errors.InvalidArgumentError, "a.bin has no header.*dtype='uint16'"),
        ("a.bin", 4, "uint32", errors.DataLossError, "a.bin has 18 bytes.*number of uint32"),
        ("a.bin", 9, "uint16", errors.InvalidArgumentError, "takes 10 tokens, but .*a.bin has 9"),
        ("a.bin", 0, "uint16", errors.InvalidArgumentError, "length of read_tokens.*at least 1"),
        ("a.bin", None, "uint16", TypeError, "length of read_tokens must be a whole number"),
        ("a.bin", 4, "float16", TypeError, "dtype of integers"),
        ("a.bin", 4, "short ones", TypeError, "dtype of integers"),
        ("a.bin.gz", 4, "uint16", errors.InvalidArgumentError, "a.bin.gz is no file.*Unpack"),
        ("b.bin", 4, "uint16", FileNotFoundError, "b.bin"),
        ([], 4, "uint16", ValueError, "list of files is empty"),
        ("memory://a.bin", 4, "uint16", errors.UnimplementedError, "Copy the files to a disk"),
    ],
)
def test_wrong_arguments_say_what_to_do(path, length, dtype, kind, message):
    shutil.copy(write_bare("a.bin", range(9)), "a.bin.gz")
    with pytest.raises(kind, match=message):
        fl.read_tokens(path, length, dtype=dtype)


@each_header
def test_a_dtype_that_contradicts_the_header_is_refused(write):
    write("a.bin", np.arange(20))
    with pytest.raises(errors.InvalidArgumentError, match=r"a\.bin holds uint16.*dtype= is int64"):
        fl.read_tokens("a.bin", 4, dtype=np.int64)


@each_header
@pytest.mark.parametrize("change", [-2, -1, 2])
def test_a_size_that_contradicts_the_header_is_refused(write, change):
    write("a.bin", np.arange(20))
    os.truncate("a.bin", os.path.getsize("a.bin") + change)
    with pytest.raises(errors.DataLossError, match=r"a\.bin has .* bytes, but .* says 20 uint16"):
        fl.read_tokens("a.bin", 4)


@each_header
@pytest.mark.parametrize("size", [9, 20, 50])
def test_a_header_that_is_cut_short_is_refused(write, size):
    write("a.bin", np.arange(20))
    os.truncate("a.idx" if write is write_megatron else "a.bin", size)
    with pytest.raises(errors.DataLossError, match=r"a\.bin is damaged or cut short"):
        fl.read_tokens("a.bin", 4, dtype="uint16")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda ids: write_npy("a.bin", ids, "float32"), "holds float32 of shape"),
        (lambda ids: write_npy("a.bin", ids.reshape(4, 5)), r"of shape \(4, 5\)"),
        (lambda ids: write_megatron("a.bin", ids, "float32"), r"a\.idx gives the dtype's code"),
        (lambda ids: write_llmc("a.bin", ids, version=2), "version 2 of llm.c's format"),
    ],
)
def test_other_contents_are_refused(write, message):
    write(np.arange(20))
    with pytest.raises(errors.OpError, match=message):
        fl.read_tokens("a.bin", 4)


@pytest.mark.parametrize("vocabulary", [65, 32_000, 50_257, 128_256, 262_144])
@pytest.mark.parametrize("stored", ["uint16", "uint32", "int64"])
@pytest.mark.parametrize("even", [False, True])
def test_bare_tokens_open_at_their_own_width_and_no_other(vocabulary, stored, even):
    vocabulary = min(vocabulary, np.iinfo(stored).max)
    uniform = np.random.default_rng(0).integers(vocabulary, size=20_000)
    write_bare("a.bin", uniform if even else text_like(20_000, vocabulary), stored)
    assert len(fl.read_tokens("a.bin", 100, dtype=stored)) == 199
    for given in {"uint16", "uint32", "int32", "int64"} - {stored, stored[1:]}:
        with pytest.raises(errors.InvalidArgumentError, match=rf"a\.bin look like {stored}, but"):
            fl.read_tokens("a.bin", 100, dtype=given)


def test_ids_that_wrap_around_in_int16_are_refused():
    with pytest.raises(errors.InvalidArgumentError, match="Pass dtype='uint16'"):
        fl.read_tokens(write_bare("a.bin", text_like(1000)), 4, dtype="int16")


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64"])
@pytest.mark.parametrize(
    "ids",
    [
        np.zeros(4000),
        np.arange(4000),
        np.arange(4000) % 4,
        np.where(np.arange(4000) % 100 < 80, -100, text_like(4000, 32_000)),
        np.where(np.arange(4000) % 100 < 80, 0, text_like(4000, 32_000)),
    ],
)
def test_unusual_tokens_are_not_taken_for_another_width(ids, dtype):
    windows = fl.read_tokens(write_bare("a.bin", ids, dtype), 500, dtype=dtype)
    assert listed(windows) == expected(ids, 500)


def test_a_short_file_among_others_is_left_out_with_a_warning():
    paths = [write_bare(f"{at}.bin", range(count)) for at, count in enumerate([0, 5, 4, 9])]
    with pytest.warns(UserWarning, match=r"too short .*0\.bin and 1 more"):
        windows = fl.read_tokens(paths, 4, dtype="uint16")
    assert listed(windows) == expected(range(5), 4) + expected(range(9), 4)


@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda: os.truncate("b.bin", 0), errors.FailedPreconditionError),
        (
            lambda: os.utime(write_bare("b.bin", range(9000)), (1, 1)),
            errors.FailedPreconditionError,
        ),
        (lambda: os.remove("b.bin"), errors.NotFoundError),
    ],
)
def test_a_file_that_changes_fails_its_own_windows(change, kind, was_read):
    paths = [write_bare(f"{name}.bin", range(9000)) for name in "abc"]
    windows = fl.read_tokens(paths, 100, dtype="uint16")
    if was_read:
        listed(windows)
    change()
    with pytest.raises(kind, match=r"b\.bin"):
        windows[150]
    assert listed(windows.ignore_errors()) == expected(range(9000), 100) * 2


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="Counts descriptors as Linux does.")
def test_no_file_stays_open():
    def open_here():
        targets = (os.path.realpath(entry) for entry in os.scandir("/proc/self/fd"))
        return sum(target.startswith(os.getcwd()) and ".bin" in target for target in targets)

    paths = [write_bare(f"{at}.bin", range(at, at + 200)) for at in range(300)]
    windows = fl.read_tokens(paths, 4, dtype="uint16")
    inputs, _ = windows.batch(len(windows))[0]
    assert inputs.numpy()[::49, 0].tolist() == list(range(300))
    assert not open_here()


def test_a_state_follows_the_tokens_and_not_their_folder():
    def opened(folder, ids, length=4):
        os.makedirs(folder, exist_ok=True)
        path = write_bare(f"{folder}/a.bin", ids)
        return iter(fl.read_tokens(path, length, dtype="uint16").shuffle(seed=0))

    ids = np.arange(100)
    next(first := opened("first", ids))
    state = first.state_dict()
    (moved := opened("moved", ids)).load_state_dict(state)
    np.testing.assert_array_equal(list(moved), list(first))
    for other in opened("other", ids[::-1]), opened("longer", ids, 5):
        with pytest.raises((ValueError, errors.OpError), match="state"):
            other.load_state_dict(state)


def test_a_file_cache_notices_new_tokens():
    for ids in range(9), range(5, 18):
        windows = fl.read_tokens(write_bare("a.bin", ids), 4, dtype="uint16")
        assert listed(windows.cache("cached")) == expected(ids, 4)


def test_a_pickle_holds_no_tokens():
    windows = fl.read_tokens(write_bare("a.bin", text_like(10**6)), 1000, dtype="uint16")
    wanted = listed(windows.take(3))
    assert len(pickled := pickle.dumps(windows)) < 2000
    assert listed(pickle.loads(pickled).take(3)) == wanted


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_dataloader_workers_read_the_files(start):
    data = pytest.importorskip("torch.utils.data")
    windows = fl.read_tokens(write_bare("a.bin", range(100)), 4, dtype="uint16").shuffle(seed=0)
    wanted = listed(windows)
    loader = data.DataLoader(windows.to_torch(), None, num_workers=1, multiprocessing_context=start)
    assert sorted((x.tolist(), y.tolist()) for x, y in loader) == sorted(wanted)


def test_worker_processes_read_the_files():
    windows = fl.read_tokens(write_bare("a.bin", range(100)), 4, dtype="uint16")
    assert listed(fl.Dataset.from_source(windows, processes=1)) == expected(range(100), 4)
