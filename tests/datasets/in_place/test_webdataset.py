import gzip
import io
import pickle
import tarfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from real_data import DATA, needs_real_data
from s3_server import s3_server, s3_url  # noqa: F401
from tar_files import numbered, write_tar

import feedline as fl
from feedline.engine import files
from feedline.engine.errors import (
    DataLossError,
    FailedPreconditionError,
    InvalidArgumentError,
    ResourceExhaustedError,
)
from feedline.pipeline.sources import tar, webdataset

FORMATS = [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT]


def samples(path, **options):
    return list(fl.read(path, **options).as_numpy_iterator())


def labels(dataset):
    return [int(sample["cls"]) for sample in dataset]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def special(name, kind, **fields):
    info = tarfile.TarInfo(name)
    info.type = kind
    for field, value in fields.items():
        setattr(info, field, value)
    return info


@pytest.fixture(params=["plain", "gzip"])
def shard(request, tmp_path):
    """Writes members, or the bytes of a tar, as an indexed shard or as a stream."""

    def shard(content, **options):
        path = tmp_path / "shard.tar"
        if not isinstance(content, bytes):
            content = Path(write_tar(path, content, **options)).read_bytes()
        if request.param == "gzip":
            path, content = tmp_path / "shard.tar.gz", gzip.compress(content, 1)
        path.write_bytes(content)
        return str(path)

    return shard


def assert_values_are_webdatasets(path):
    webdataset = pytest.importorskip("webdataset")
    with open(path, "rb") as file:
        members = webdataset.tariterators.tar_file_expander([{"url": path, "stream": file}])
        stored = list(webdataset.tariterators.group_by_keys(members))
    decode, ours = webdataset.autodecode.Decoder([webdataset.imagehandler("rgb8")]), samples(path)
    assert len(ours) == len(stored) > 0
    for our, raw in zip(ours, stored):
        their = decode(raw)
        assert our.keys() == their.keys() - {"__url__"}
        for name, value in our.items():
            expected = raw[name] if name == "json" else their[name]
            expected = expected.encode() if isinstance(expected, str) else expected
            np.testing.assert_array_equal(value, expected, strict=True)


@pytest.mark.parametrize("name", ["shard.tar", "shard.tar.gz"])
def test_what_webdataset_wrote_gives_its_values(tmp_path, name):
    webdataset, rng = pytest.importorskip("webdataset"), np.random.default_rng(0)
    with webdataset.TarWriter(path := str(tmp_path / name)) as writer:
        for n in range(1, 9):
            sample = {
                "__key__": f"a.b/{'é' * 20 * n}",
                "seg.png": rng.integers(0, 256, (n, 5, 3), np.uint8),
                "cls": n - 3,
                "txt.gz": "naïve " * n,
                "json": {"n": n},
                "count.npy": np.array(n, np.uint64),
                "row.npy": rng.normal(size=n),
                "grid.npy": np.asfortranarray(rng.normal(size=(n, 3)).astype(np.float16)),
                "bin": rng.bytes(n) + b"!",
            }
            writer.write(sample)
    assert_values_are_webdatasets(path)


@needs_real_data
@pytest.mark.parametrize("name", ["compressed.tar", "sample.tgz"])
def test_real_shards_give_webdatasets_values(name):
    assert_values_are_webdatasets(str(DATA / "webdataset" / name))


@pytest.mark.parametrize("format", FORMATS)
def test_samples_are_runs_of_files_with_one_key(shard, format):
    long = "folder.d/" * 12 + "c"
    members = [
        special("top.d", tarfile.DIRTYPE),
        ("__meta__/a.txt", b"metadata"),
        ("top.d/._a.txt", b"macOS"),
        ("top.d/a.txt", b"1"),
        ("README", b"no dot" * 200),
        special("top.d/link.txt", tarfile.SYMTYPE, linkname="/x" * (40 if format == 0 else 90)),
        ("top.d/a.Seg.BIN", b""),
        (f"{long}.seg.bin", bytes(1024)),
        (f"{long}.txt", b"2"),
        special("hard.txt", tarfile.LNKTYPE, linkname="README"),
    ]
    assert samples(shard(members, format=format)) == [
        {"__key__": b"top.d/a", "txt": b"1", "seg.bin": b""},
        {"__key__": long.encode(), "txt": b"2", "seg.bin": bytes(1024)},
    ]


@pytest.mark.parametrize("format", FORMATS[:2])
def test_a_size_past_the_octal_field_is_read(format):
    header = special("a.bin", tarfile.REGTYPE, size=2**35).tobuf(format)
    assert next(tar.members(header)) == (b"a.bin", 0, len(header), len(header) + 2**35)


def test_plain_shards_are_indexed_and_a_later_reader_scans_nothing(tmp_path, monkeypatch):
    paths = [write_tar(tmp_path / f"{n}.tar", numbered(range(n, n + 200))) for n in (0, 200)]
    dataset = fl.read(paths)
    assert (len(dataset), int(dataset[333]["cls"])) == (400, 333)
    shuffled = labels(dataset.shuffle(seed=0))
    assert sorted(shuffled) == list(range(400)) != shuffled
    monkeypatch.setattr(tar, "FileWindow", None)
    assert labels(fl.read(paths).shuffle(seed=0)) == shuffled
    monkeypatch.undo()
    write_tar(paths[1], numbered(range(150)))
    with pytest.raises(FailedPreconditionError, match=r"200\.tar has changed"):
        dataset[333]
    assert len(fl.read(paths)) == 350


def test_shards_are_read_from_a_store(tmp_path, s3_url):  # noqa: F811
    for n in 0, 100:
        files.copy(write_tar(tmp_path / "a", numbered(range(n, n + 100))), f"{s3_url}/{n}.tar")
    assert sorted(labels(fl.read(f"{s3_url}/*.tar").shuffle(seed=0))) == list(range(200))


@pytest.mark.parametrize("format", FORMATS[:2])
def test_any_cut_or_bad_header_is_an_error_after_whole_samples(shard, tmp_path, format):
    whole = Path(write_tar(tmp_path / "whole", numbered(range(4)), format)).read_bytes()
    expected = samples(shard(whole))
    headers = [at for at in range(0, len(whole), 512) if whole[at + 257 : at + 262] == b"ustar"]
    end = max(stop + -stop % 512 for name, _, _, stop in tar.members(whole) if name)
    cuts = [whole[:at] for at in range(256, end + 512, 256)]
    flipped = [whole[:at] + b"\1" + whole[at + 1 :] for at in headers]
    zeroed = [whole[:at] + bytes(512) + whole[at + 512 :] for at in headers]
    for content in *cuts, *flipped, *zeroed, whole + whole, whole + bytes(2**22):
        found = []
        with pytest.raises(DataLossError, match=r"shard\.tar.*Restore"):
            found.extend(fl.read(shard(content)).as_numpy_iterator())
        assert found == expected[: len(found)]


def test_a_cut_shard_keeps_its_whole_samples_and_the_next_shard(tmp_path):
    paths = [write_tar(tmp_path / f"{n}.tar", numbered(range(n, n + 5))) for n in (0, 5)]
    content = Path(paths[0]).read_bytes()
    Path(paths[0]).write_bytes(content[: content.index(b"0003.txt")])
    assert labels(fl.read(paths).ignore_errors()) == [0, 1, 2, 5, 6, 7, 8, 9]


def test_a_cut_compressed_shard_is_an_error(tmp_path):
    whole = gzip.compress(Path(write_tar(tmp_path / "a", numbered(range(9)))).read_bytes())
    (path := tmp_path / "a.tgz").write_bytes(whole[:-4])
    with pytest.raises(DataLossError, match=r"a\.tgz.*cut short"):
        samples(path)


def test_zstd_shards_are_streams(tmp_path):
    content = Path(write_tar(tmp_path / "a", numbered(range(9)))).read_bytes()
    (path := tmp_path / "a.tar.zst").write_bytes(
        pytest.importorskip("pyarrow").compress(content, "zstd", asbytes=True)
    )
    assert labels(fl.read(path)) == list(range(9))


HUGE = npy(np.zeros(2)).replace(b"(2,), }" + b" " * 12, b"(2000000000000,), }")
SOUND = {"cls": b"1", "npy": npy(np.zeros(2)), "txt.gz": gzip.compress(b"text")}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cls": None}, r"'b' has the fields \['npy', 'txt.gz'\].*columns="),
        ({"jpg": b""}, r"'b' has the fields \['cls', 'jpg'.*columns="),
        ({"CLS": b"2"}, "'cls' twice"),
        ({"cls": b"cat"}, "integer.*cat"),
        ({"cls": b"%d" % 2**63}, "integer of 64 bits"),
        ({"npy": npy(np.array([{}]))}, "nothing is unpickled"),
        ({"npy": npy(np.zeros(2, np.float32))}, "expected float64 of rank 1"),
        ({"npy": HUGE}, "16 bytes are not float64"),
        ({"npy": SOUND["npy"].replace(b"}", b"(")}, "'npy' of 'b' is unsound"),
        ({"txt.gz": SOUND["txt.gz"][:-1]}, "no whole gzip file"),
    ],
)
def test_a_bad_sample_is_an_error_in_its_place(shard, changes, words):
    fields = {"a": SOUND, "b": SOUND | changes, "c": SOUND}
    members = [(f"{k}.{f}", v) for k in fields for f, v in fields[k].items() if v is not None]
    dataset = fl.read(shard(members))
    with pytest.raises(InvalidArgumentError, match=rf"sample 2 of \S*shard\.tar.*{words}"):
        list(dataset)
    assert [each["__key__"].numpy() for each in dataset.ignore_errors()] == [b"a", b"c"]


def test_columns_are_all_that_a_sample_needs(shard):
    path = shard([("a.cls", b"1"), ("a.npy", b"junk"), ("b.cls", b"2"), ("b.txt", b"")])
    assert samples(path, columns=["cls"]) == [{"cls": 1}, {"cls": 2}]
    with pytest.raises(InvalidArgumentError, match=r"shard\.tar.*'jpg'.*'cls', 'npy'"):
        fl.read(path, columns=["jpg"])


def test_a_shard_of_no_samples_is_refused(shard):
    with pytest.raises(InvalidArgumentError, match=r"no sample in \S*shard\.tar"):
        fl.read(shard([("README", b"")]))


def test_pickles_stay_bytes_and_deep_images_keep_their_bits(shard):
    Image.fromarray(np.array([[60000]], np.uint16)).save(image := io.BytesIO(), "png")
    members = [("a.pkl", pickle.dumps([1])), ("a.png", image.getvalue()), ("a.cls", b"0")]
    dataset, info = fl.read(shard(members), with_info=True)
    (sample,) = dataset.as_numpy_iterator()
    assert (sample["pkl"], sample["png"].tolist()) == (pickle.dumps([1]), [[[60000] * 3]])
    assert info.supervised_keys == ("png", "cls")


@pytest.mark.parametrize(
    ("variable", "members"),
    [
        ("FEEDLINE_MAX_MEMBER_BYTES", [("a.bin", bytes(10_001))]),
        ("FEEDLINE_MAX_MEMBER_BYTES", [("a.bin.gz", gzip.compress(bytes(10_001)))]),
        ("FEEDLINE_MAX_RECORD_BYTES", [(f"a.{n}", b"") for n in range(10)]),
    ],
)
def test_the_limits_cover_members_samples_and_unpacking(shard, monkeypatch, variable, members):
    path = shard(members)
    monkeypatch.setenv(variable, "10000")
    with pytest.raises(ResourceExhaustedError, match=rf"shard\.tar.*{variable}"):
        samples(path)


def test_shards_on_a_slow_disk_are_indexed_side_by_side(tmp_path, monkeypatch):
    monkeypatch.setattr("feedline.pipeline.sources.reader.usable_cores", lambda: 2)
    paths = [write_tar(tmp_path / f"{at}.tar", [(f"{at}.cls", b"1")]) for at in range(3)]
    together, edges_from = threading.Barrier(2, timeout=30), webdataset._Shard.edges_from

    def slowly(shard, start):
        time.sleep(0.02) if shard.path.endswith("0.tar") else together.wait()
        return edges_from(shard, start)

    monkeypatch.setattr(webdataset._Shard, "edges_from", slowly)
    assert len(fl.read(paths)) == 3
