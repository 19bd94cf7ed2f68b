"""Parquet and Arrow files give pyarrow's and Hugging Face's values."""

import contextlib
import datetime
import decimal
import io
import itertools
import json
import math
import os
import pickle
import random
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps
from real_data import DATA, needs_real_data
from s3_server import s3_server, s3_url  # noqa: F401

import feedline as fl
from feedline.datasets import features
from feedline.datasets.in_place import arrow, parquet
from feedline.engine import dtypes, errors, files, nest
from feedline.pipeline import Dataset
from feedline.pipeline.sources import arrow_tables
from feedline.pipeline.sources.arrow_columns import chunk_of, form_of, spec_of_form
from feedline.pipeline.sources.parquet import ParquetFile, ParquetRows


def _ipc(new, **options):
    def write(table, path, size):
        with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, size)

    return write


WRITERS = {
    "a.parquet": lambda *args: pq.write_table(*args, write_page_checksum=True),
    "no-statistics.parquet": lambda *args: pq.write_table(*args, write_statistics=False),
    "file.arrow": _ipc(pa.ipc.new_file),
    "packed-file.arrow": _ipc(pa.ipc.new_file, compression="lz4"),
    "stream.arrow": _ipc(pa.ipc.new_stream),
    "packed-stream.arrow": _ipc(pa.ipc.new_stream, compression="zstd"),
}


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    def write(table, prefix="", size=4):
        path = str(tmp_path / f"{prefix}{request.param}")
        WRITERS[request.param](pa.table(table), path, size)
        return path

    return write


def opened(*paths, columns=None, root=None):
    module = parquet if str(paths[0]).endswith(".parquet") else arrow
    splits = {str(number): [str(path)] for number, path in enumerate(paths)}
    return module.open_splits(splits, columns, str(root or files.dirname(paths[0])))


def decoded(*paths, **options):
    found = opened(*paths, **options)
    return found.rows("0").map(found.features.decode_example)


def column(dataset, name):
    return [np.asarray(row[name]).tolist() for row in dataset.as_numpy_iterator()]


def part(value, key):
    """A field of a struct or of a map's pair, through any lists."""
    if isinstance(value, list):
        return [part(item, key) for item in value]
    if isinstance(value, tuple):
        return value[key == "value"]
    return value and value[key]


def is_same(ours, theirs):
    if isinstance(ours, dict):
        return all(is_same(value, part(theirs, key)) for key, value in ours.items())
    if not isinstance(ours, list | bytes | int | float):
        return is_same(ours.to_list() if hasattr(ours, "to_list") else ours.tolist(), theirs)
    if theirs is None:
        return ours in ([], b"") or math.isnan(ours)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(ours, bytes) and not isinstance(theirs, bytes):
        return ours.decode() == str(theirs)
    return ours == theirs


def assert_values(path, table):
    found = opened(path)
    rows, expected = found.rows("0"), table.to_pylist()
    stored = nest.flatten(found.features.get_serialized_info())
    specs = nest.flatten(rows.element_spec)
    assert [(x.shape, x.dtype) for x in stored] == [(tuple(x.shape), x.dtype) for x in specs]
    assert set(rows.element_spec) == set(table.column_names)
    pairs = list(rows.map(found.features.decode_example).enumerate().shuffle(seed=0))
    assert len(pairs) == len(rows) == len(expected)
    for number, row in pairs:
        plain = nest.map_structure(lambda x: x if hasattr(x, "to_list") else np.asarray(x), row)
        assert is_same(plain, expected[int(number)]), (row, expected[int(number)])


SCALARS = {
    pa.int8(): lambda r: r.randrange(-128, 128),
    pa.int64(): lambda r: r.randrange(-(2**53), 2**53),
    pa.uint64(): lambda r: r.randrange(2**64),
    pa.float32(): lambda r: r.random(),
    pa.bool_(): lambda r: r.random() < 0.5,
    pa.string(): lambda r: "é" * r.randrange(4),
    pa.large_binary(): lambda r: r.randbytes(r.randrange(4)),
    pa.binary(2): lambda r: r.randbytes(2),
    pa.decimal128(20, 2): lambda r: decimal.Decimal(r.randrange(10**20)).scaleb(-2),
}


def any_type(r, depth):
    choice = r.randrange(6) if depth else 0
    if choice < 2:
        return r.choice(list(SCALARS))
    inner = any_type(r, depth - 1)
    if choice == 2:
        return pa.struct({"z": inner, "a": any_type(r, depth - 1)})
    return [pa.list_(inner), pa.large_list(inner), pa.map_(pa.string(), inner)][choice - 3]


def any_value(r, kind, gaps):
    if r.random() < gaps:
        return None
    if pa.types.is_struct(kind):
        return {field.name: any_value(r, field.type, gaps) for field in kind}
    if pa.types.is_map(kind):
        return [(str(n), any_value(r, kind.item_type, gaps)) for n in range(r.randrange(3))]
    if kind in SCALARS:
        return SCALARS[kind](r)
    return [any_value(r, kind.value_type, gaps) for _ in range(r.randrange(3))]


def test_any_nesting_with_any_gaps_keeps_its_values(write):
    r, columns = random.Random(0), {}
    for number in range(40):
        kind, gaps = any_type(r, 3), r.choice([0, 0.2])
        columns[f"c.{number}"] = pa.array([any_value(r, kind, gaps) for _ in range(11)], kind)
    assert_values(write(columns), pa.table(columns))


@pytest.mark.parametrize("size", [3, 100])
def test_blocks_that_are_at_hand_give_the_same_rows(tmp_path, size):
    r, kinds = random.Random(1), [pa.string(), pa.int8(), pa.list_(pa.list_(pa.string()))]
    columns = {str(x): pa.array([any_value(r, x, 0) for _ in range(300)], x) for x in kinds}
    columns["pair"] = pa.array([[str(n), "a"] for n in range(300)])
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet", size)
    rows = Dataset(ParquetRows([path]))
    in_order = list(map(repr, rows.as_numpy_iterator()))
    for number, row in rows.enumerate().repeat(8).shuffle(seed=0).as_numpy_iterator():
        assert repr(row) == in_order[number]


def test_only_gaps_change_a_dtype(write):
    columns = {
        "whole": pa.array(range(6), pa.int16()),
        "gap": [1, 2, 3, 4, 5, None],
        "large": [2**53 + 1, 2, 3, 4, 5, None],
        "narrow": pa.array([1, 2, 3, 4, 5, None], pa.float32()),
        "tokens": [[1], [], None, [2, 3], [], []],
        "vector": pa.array([[1, 2]] * 6, pa.list_(pa.int8(), 2)),
        "kind": pa.array(["a", "b", None] * 2).dictionary_encode(),
        "nothing": pa.nulls(6),
    }
    assert_values(path := write(columns), pa.table(columns))
    found = opened(path).features
    names = "int16 float64 string float32 int64 int8 string string"
    assert [found[name].dtype.name for name in columns] == names.split()
    assert found["vector"].shape == (2,)


def test_a_gap_in_one_split_sets_the_dtype_of_all(write):
    found = opened(write({"x": [1]}), write({"x": [None, 2]}, "other-"))
    assert found.rows("0").element_spec["x"].dtype is dtypes.float64


def test_a_gap_that_was_not_foreseen_fails_only_its_row(tmp_path, monkeypatch):
    monkeypatch.setattr(arrow_tables, "_MOST_INSPECTED_BYTES", 0)
    pq.write_table(pa.table({"x": [[1], [None], [3]]}), path := tmp_path / "a.parquet")
    assert column(decoded(path).ignore_errors(), "x") == [[1], [3]]
    with pytest.raises(errors.InvalidArgumentError, match=r"a\.parquet, 'x' .* has a gap"):
        decoded(path)[1]


def test_times_are_numbers_in_the_unit_of_the_file(write):
    columns = {
        "at": pa.array([2**62 + 1], pa.timestamp("ns", "UTC")),
        "day": [datetime.date(1970, 1, 3)],
        "span": pa.array([7], pa.duration("ms")),
    }
    (row,) = decoded(write(columns)).as_numpy_iterator()
    assert row == {"at": 2**62 + 1, "day": 2, "span": 7}
    assert {value.dtype.name for value in row.values()} == {"int64"}


def test_tensors_keep_their_shape(write):
    values = np.arange(36).reshape(6, 2, 3)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(values)
    gaps = tensors.take([0, 1, 2, 3, 4, None])
    rows = decoded(write({"x": tensors, "y": gaps}))
    assert rows.element_spec["x"].shape == (2, 3)
    assert column(rows, "x") == values.tolist()
    assert column(rows, "y") == [*values[:5].tolist(), []]


@pytest.mark.parametrize("axes", [(1, 3, 2), (2, 1, 3), (3, 2, 1)])
def test_tensors_have_their_axes_in_the_stated_order(write, axes):
    values = np.arange(6 * 24).reshape(6, 2, 3, 4).transpose(0, *axes)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(values)
    rows = decoded(write({"x": tensors, "y": tensors.take([None, 1, 2, 3, 4, 5])}))
    assert column(rows, "x") == values.tolist()
    assert column(rows, "y") == [[], *values[1:].tolist()]


def test_an_order_of_axes_with_two_meanings_is_refused(write):
    values = np.zeros((1, 2, 3, 4)).transpose(0, 3, 1, 2)
    with pytest.raises(errors.InvalidArgumentError, match=r"axes of 'x'.*ascontiguousarray"):
        opened(write({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(values)}))


def test_files_must_agree_on_the_shape_of_tensors(write):
    wide, tall = (
        {"x": pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros(shape))}
        for shape in [(1, 2, 3), (1, 3, 2)]
    )
    with pytest.raises(errors.InvalidArgumentError, match=r"\[2, 3\] in .*\[3, 2\] in .*other-"):
        opened(write(wide), write(tall, "other-"))


def test_joined_streams_lose_no_rows_in_silence(tmp_path):
    WRITERS["stream.arrow"](pa.table({"x": [0]}), path := tmp_path / "a.arrow", 1)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(errors.DataLossError, match=r"a.arrow .* goes on after its end"):
        opened(path)


@needs_real_data
def test_the_files_of_other_writers():
    paths = sorted((DATA / "parquet").glob("*.parquet"))
    assert paths
    for path in paths:
        table = pq.read_table(path)
        times = [x.with_type(pa.int64()) if "timestamp" in str(x.type) else x for x in table.schema]
        assert_values(path, table.cast(pa.schema(times)) if times != list(table.schema) else table)


def test_a_file_with_no_rows(write):
    assert len(decoded(write({"x": pa.array([], pa.int64())}))) == 0


def test_sizes_are_those_of_the_decoded_values(tmp_path):
    r = random.Random(0)
    texts = [r.randbytes(1000) for _ in range(2000)]
    for values in texts, texts[:5] * 400, [7] * 2000, [[1] * 100] * 2000, ["a"] * 2000:
        pq.write_table(pa.table({"x": values}), path := tmp_path / "a.parquet", 1000)
        source = ParquetRows([path])
        held = np.concatenate([np.asarray(each.columns[0]) for each in source.read_block(1)])
        size = held.nbytes + (sum(map(sys.getsizeof, held)) if held.dtype == object else 0)
        assert 0.9 < source.blocks.bytes[1] / size < 1.4


@pytest.mark.parametrize("kind", [pa.int64(), pa.string(), pa.dictionary(pa.int32(), pa.string())])
def test_a_group_that_is_decoded_in_slices_is_whole(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("feedline.pipeline.sources.parquet._BATCHES_IN_A_SLICE", 1)
    values = pa.array(np.random.default_rng(0).integers(1000, size=200_001))
    values = values if kind == pa.int64() else values.cast(pa.string()).cast(kind)
    pq.write_table(pa.table({"x": values}), path := tmp_path / "a.parquet")
    source = ParquetRows([path])
    assert len(list(source.read_block(0))) > 1

    def flat(ds):
        return [int(x) for each in ds.batch(5000).as_numpy_iterator() for x in each["x"]]

    expected = Dataset.from_tensor_slices({"x": np.array(values.to_pylist(), np.int64)})
    assert flat(Dataset(source)) == flat(expected)
    assert flat(Dataset(source).shuffle(seed=0)) == flat(expected.shuffle(seed=0))


def test_a_large_group_is_never_held_twice(tmp_path):
    texts = pa.array([b"%01000d" % number for number in range(60_000)])
    pq.write_table(
        pa.table({"text": texts, "kind": pa.array(["a"] * 60_000).dictionary_encode()}),
        path := tmp_path / "a.parquet",
    )
    sizes = [batch.nbytes for batch in ParquetFile(str(path), None).read(0, ["text", "kind"])]
    assert sum(sizes) > texts.nbytes > 4 * max(sizes)


def test_only_the_chosen_columns_are_fetched(tmp_path, monkeypatch):
    table = pa.table({"id": range(50), "big": [os.urandom(20_000) for _ in range(50)]})
    pq.write_table(table, path := tmp_path / "a.parquet", 10)
    files.copy(path, url := f"memory://{tmp_path.name}/a.parquet")
    rows, sizes, read = Dataset(ParquetRows([url], ["id"])), [], files.read_ranges
    monkeypatch.setattr(
        files, "read_ranges", lambda parts: sizes.extend(b - a for _, a, b in parts) or read(parts)
    )
    monkeypatch.delattr(files, "read_range")
    assert list(rows.as_numpy_iterator()) == [{"id": number} for number in range(50)]
    assert len(sizes) == 5
    assert sum(sizes) < 2000


def test_a_store(write, s3_url):  # noqa: F811
    table = pa.table({"n": [*range(9), None], "kind": pa.array("ababababab").dictionary_encode()})
    files.copy(path := write(table), url := f"{s3_url}/{files.basename(path)}")
    assert_values(url, table)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_holds_no_file_and_works_in_another_process(write):
    rows = opened(path := write({"x": list("abcdefg")})).rows("0")
    assert rows[0]["x"].numpy() == b"a"
    process = pytest.importorskip("psutil").Process()
    assert path not in [file.path for file in process.open_files()]
    assert column(pickle.loads(pickle.dumps(rows)), "x") == column(rows, "x")
    if not (child := os.fork()):
        try:
            os._exit(rows[6]["x"].numpy() != b"g")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


# Refusals.


def test_a_file_cut_anywhere_is_refused(write):
    content = files.read_bytes(path := write({"x": range(9)}))
    for size in [*range(0, len(content), 24), len(content) - 8, len(content) - 1]:
        files.write_bytes(path, content[:size])
        with pytest.raises(errors.DataLossError, match=rf"(?s){path}.*restore"):
            opened(path)


@pytest.mark.parametrize("second", [range(9), range(9, 18), range(3), range(900)])
def test_files_joined_end_to_end_are_refused(write, second):
    parts = [files.read_bytes(path := write({"x": rows})) for rows in (range(9), second)]
    files.write_bytes(path, b"".join(parts))
    with pytest.raises(errors.DataLossError, match=path):
        opened(path)


def test_joined_files_are_told_from_one_with_a_page_index(tmp_path):
    pq.write_table(
        pa.table({"x": range(90)}), path := tmp_path / "a.parquet", 9, write_page_index=True
    )
    assert len(opened(path).rows("0")) == 90
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(errors.DataLossError, match="joined end to end"):
        opened(path)


def test_damage_anywhere_gives_no_other_kind_of_error(write):
    content = files.read_bytes(path := write({"x": [["a"], [], ["bc"]], "y": [1, None, 3]}))
    r = random.Random(0)
    for _ in range(60):
        damaged = bytearray(content)
        damaged[r.randrange(len(content))] ^= 1 << r.randrange(8)
        files.write_bytes(path, damaged)
        with contextlib.suppress(errors.OpError):
            rows = opened(path).rows("0")
            assert len(list(rows)) == len(rows)


def test_no_bit_of_a_footer_ends_the_process(tmp_path):
    table, path = pa.table({"x": [["a"], [], ["bc"]], "y": [1, None, 3]}), tmp_path / "a.parquet"
    pq.write_table(table, path, store_schema=False)
    content, refused = path.read_bytes(), 0
    footer = range(len(content) - 8 - int.from_bytes(content[-8:-4], "little"), len(content))
    for at, bit in itertools.product(footer, range(8)):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :])
        try:
            ParquetFile(str(path), None)
        except errors.OpError:
            refused += 1
    assert refused > len(footer)


def test_a_bad_checksum_fails_only_its_group(tmp_path):
    table, path = pa.table({"x": [b"sound", b"rotten"]}), tmp_path / "a.parquet"
    pq.write_table(table, path, 1, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"rotten", b"rotted", 1))
    assert column(decoded(path).ignore_errors(), "x") == [b"sound"]
    with pytest.raises(errors.DataLossError, match=r"row group 2 of .*a\.parquet.*CRC"):
        decoded(path)[1]


@pytest.mark.parametrize("values", [[3, 4], ["a", "b"], [3], [{"y": 1.5}] * 2])
def test_a_replaced_file_is_an_error(write, values, monkeypatch):
    rows = decoded(path := write({"x": [1, 2]}))
    os.utime(other := write({"x": values}, "other-"), (1, 1))
    os.replace(other, path)
    monkeypatch.delattr("feedline.pipeline.sources.arrow_columns.chunk_of")  # Nothing is converted.
    with pytest.raises(errors.FailedPreconditionError, match=f"{path} has changed"):
        list(rows)


def test_columns_must_be_there_and_agree(write):
    paths = write({"text": ["a"], "n": [1]}), write({"n": [0.5], "text": ["b"]}, "other-")
    with pytest.raises(
        errors.InvalidArgumentError, match=f"'n' is int64 in {paths[0]}, but double"
    ):
        opened(*paths)
    with pytest.raises(errors.InvalidArgumentError, match=f"{paths[0]} has no column 'txet'"):
        opened(*paths, columns=["txet"])
    assert column(opened(*paths, columns=["text"]).rows("1"), "text") == [b"b"]


def test_a_pickled_type_is_refused(write):
    marks = {"ARROW:extension:name": "arrow.py_extension_type", "ARROW:extension:metadata": "N."}
    schema = pa.schema([pa.field("x", pa.int64(), metadata=marks), pa.field("y", pa.int64())])
    path = write(pa.table([[1], [2]], schema=schema))
    with pytest.raises(errors.InvalidArgumentError, match="never unpickles"):
        opened(path)
    assert column(decoded(path, columns=["y"]), "y") == [2]


def test_a_block_past_the_limit_is_refused_unread(write, monkeypatch):
    texts = pa.DictionaryArray.from_arrays([0] * 1000, ["a" * 10_000])
    monkeypatch.setenv("FEEDLINE_MAX_BLOCK_BYTES", str(2**20))
    for values in texts.dictionary_decode(), texts:
        with pytest.raises(errors.ResourceExhaustedError, match="FEEDLINE_MAX_BLOCK_BYTES"):
            decoded(write({"x": values}, size=1000))[0]


# Hugging Face's conventions.


def png(level):
    Image.new("RGB", (3, 2), (level, 1, 2)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def declaring(columns, **declared):
    metadata = {"huggingface": json.dumps({"info": {"features": declared}})}
    return pa.table(columns).replace_schema_metadata(metadata)


@pytest.mark.parametrize("saved", [False, True])
def test_what_hugging_face_wrote(tmp_path, saved):
    hf = pytest.importorskip("datasets")
    label = hf.ClassLabel(names=["cat", "dog"])
    kinds = {
        "image": (hf.Image(), [{"bytes": png(n), "path": None} for n in (5, 6)]),
        "frames": (hf.List(hf.Image()), [[{"bytes": png(7), "path": None}] * n for n in (1, 2)]),
        "label": (label, [1, None]),
        "tags": (hf.List(label), [[0, 1], []]),
        "pair": (hf.List(label, length=2), [[0, 1], [1, 1]]),
        "grid": (hf.Array2D((2, 1), "int16"), [[[1], [2]], [[3], [4]]]),
        "steps": (hf.Array3D((None, 1, 2), "float32"), [[[[1, 2]]], [[[3, 4]], [[5, 6]]]]),
        "objects": (hf.List({"kind": label}), [[{"kind": 1}], []]),
        "text": (hf.Value("large_string"), ["a", "é"]),
    }
    schema = hf.Features({name: kind for name, (kind, _) in kinds.items()})
    theirs = hf.Dataset.from_dict({name: rows for name, (_, rows) in kinds.items()}, schema)
    theirs.save_to_disk(tmp_path) if saved else theirs.to_parquet(tmp_path / "a.parquet")
    (path,) = tmp_path.glob("*.arrow" if saved else "*.parquet")
    found = opened(path).features
    for classes in found["label"], found["tags"], found["pair"], found["objects"]["kind"]:
        assert classes.names == ["cat", "dog"]
    assert (found["grid"].shape, found["steps"].shape) == ((2, 1), (None, 1, 2))
    assert column(decoded(path), "label") == [1, -1]
    for ours, row in zip(decoded(path).as_numpy_iterator(), theirs, strict=True):
        row["image"], row["frames"] = (np.array(row[x]).tolist() for x in ("image", "frames"))
        del ours["label"]
        assert is_same(ours, row)


def test_sounds_decode_and_older_declarations_count(write):
    samples, file = np.arange(-5, 5, dtype=np.int16), io.BytesIO()
    pytest.importorskip("soundfile").write(file, samples, 8000, format="wav")
    label = {"_type": "ClassLabel", "names": ["crane", "crane"]}
    table = declaring(
        {"sound": [{"bytes": file.getvalue(), "path": "a.wav"}], "old": [{"kind": [1]}]},
        sound={"_type": "Audio"},
        old={"_type": "Sequence", "feature": {"kind": label}},
    )
    assert column(decoded(path := write(table)), "sound") == [samples.tolist()]
    assert opened(path).features["old"]["kind"].names == ["crane", "crane (1)"]


def test_images_of_16_bits_keep_them(write):
    Image.fromarray(np.array([[300]], np.uint16)).save(file := io.BytesIO(), "png")
    table = declaring({"x": [{"bytes": file.getvalue(), "path": None}]}, x={"_type": "Image"})
    assert column(decoded(write(table)), "x") == [[[[300]]]]


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("format", ["png", "webp", "jpeg"])
def test_photos_are_turned_as_hugging_face_turns_them(tmp_path, format, byte_order):
    ramp = Image.fromarray(np.add.outer(np.arange(16) * 4, np.arange(24) * 8).astype(np.uint8))
    photos = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian, exif[0x0112] = byte_order, orientation
        ramp.save(file := io.BytesIO(), format, exif=exif, lossless=True)
        photos.append(file.getvalue())
    cells = [{"bytes": photo, "path": None} for photo in photos]
    image = {"_type": "Image"}
    table = declaring({"x": cells, "raw": cells}, x=image, raw=image | {"decode": False})
    pq.write_table(table, path := tmp_path / "a.parquet")
    for row, photo in zip(fl.read(path).as_numpy_iterator(), photos, strict=True):
        expected = ImageOps.exif_transpose(Image.open(io.BytesIO(photo))).convert("RGB")
        np.testing.assert_allclose(row["x"], expected, atol=4 * (format == "jpeg"))
        assert row["raw"] == photo
    assert opened(path).rows("0")[0]["x"].numpy() == photos[0]


def test_a_saved_folder_declares_the_features(tmp_path):
    WRITERS["stream.arrow"](pa.table({"x": [0]}), path := str(tmp_path / "a.arrow"), 1)
    info = {"features": {"x": {"_type": "ClassLabel", "names": ["a"]}}}
    (tmp_path / "dataset_info.json").write_text(json.dumps(info))
    assert isinstance(opened(path).features["x"], features.ClassLabel)


def test_files_must_agree_on_their_classes(write):
    tables = [declaring({"x": [0]}, x={"_type": "ClassLabel", "names": [n]}) for n in "ab"]
    with pytest.raises(errors.InvalidArgumentError, match="name their classes differently"):
        opened(write(tables[0]), write(tables[1], "other-"))


def test_a_path_must_stay_inside_the_folder(tmp_path):
    (root := tmp_path / "data").mkdir()
    (root / "in.png").write_bytes(png(1))
    (outside := tmp_path / "data.png").write_bytes(png(2))
    (root / "link.png").symlink_to(outside)
    paths = ["in.png", str(root / "in.png"), "../data.png", str(outside), "link.png", "memory://a"]
    table = declaring({"x": [{"bytes": None, "path": x} for x in paths]}, x={"_type": "Image"})
    pq.write_table(table, root / "a.parquet")
    rows = opened(root / "a.parquet").rows("0")
    assert column(rows.ignore_errors(), "x") == [png(1)] * 2
    for at in range(2, len(paths)):
        with pytest.raises(errors.InvalidArgumentError, match="leads outside"):
            rows[at]


def test_read_opens_a_saved_folder_of_splits(tmp_path):
    hf = pytest.importorskip("datasets")
    rows = hf.Dataset.from_dict({"kind": list("abab"), "n": range(4)}).class_encode_column("kind")
    hf.DatasetDict(train=rows, test=rows.select([3])).save_to_disk(tmp_path)
    test, info = fl.read(tmp_path, "test", with_info=True)
    assert list(test.as_numpy_iterator()) == [{"kind": 1, "n": 3}]
    assert info.features["kind"].names == ["a", "b"]
    assert column(fl.read(tmp_path, "train[1:3]", columns=["n"]), "n") == [1, 2]


def test_text_in_arrows_buffers_serves_as_any_other(write):
    kinds = features.FeaturesDict({"n": np.int64})
    records = [kinds.serialize_example({"n": n}) for n in range(9)]
    rows = opened(write({"x": records})).rows("0").map(lambda row: row["x"])
    assert column(rows.map(kinds.deserialize_example), "n") == list(range(9))
    assert list(rows.cache().batch(2).unbatch().as_numpy_iterator()) == records
    assert {type(x) for x in rows.shuffle(seed=0).as_numpy_iterator()} == {bytes}
    batch = pa.record_batch({"x": records})
    (texts,) = chunk_of(batch, spec_of_form(form_of(batch.schema))).columns
    assert pickle.loads(pickle.dumps(texts)).flat() == records
    assert np.shares_memory(texts.buffer, np.frombuffer(batch["x"].buffers()[2], np.uint8))
    assert type(texts.data) is bytes
