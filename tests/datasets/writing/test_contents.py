"""Only a dataset's own files are ever deleted, and only a whole build is ever published."""

import itertools
import json
import shutil
import uuid

import pytest
from real_data import ROOT
from tiny_versions import build, read, text_of, write_version

from feedline import datasets
from feedline.datasets.metadata.manifest import Manifest
from feedline.datasets.writing import publishing
from feedline.datasets.writing.publishing import new_version, remove_version
from feedline.engine import files
from feedline.engine.errors import DataLossError, FailedPreconditionError, UnimplementedError

STORED = ROOT / "tests/stored"
SHARD = "tiny-train.tfrecord-00000-of-00001"
THEIRS = {
    name: name.encode()
    for name in (
        *("notes.txt", ".hidden", "LICENSE", "my.labels.txt", "raw/deep/train.csv"),
        *("tiny-extra.tfrecord-00000-of-00001", "tiny-train.array_record-00000-of-00001"),
    )
}


@pytest.fixture(params=["disk", "store"])
def root(request, tmp_path):
    if request.param == "disk":
        return str(tmp_path)
    pytest.importorskip("fsspec")
    return f"memory://{uuid.uuid4().hex}"


@pytest.fixture
def version(root):
    return f"{root}/1.0.0"


def put(folder, contents):
    for name, content in contents.items():
        files.makedirs(files.dirname(path := f"{folder}/{name}"))
        files.write_bytes(path, content)


def change_info(version, **fields):
    path = f"{version}/dataset_info.json"
    files.write_bytes(path, json.dumps(json.loads(files.read_bytes(path)) | fields).encode())


@pytest.mark.parametrize("has_manifest", [True, False])
def test_other_files_outlive_an_overwrite_and_a_removal(root, version, has_manifest):
    build(f"{root}/clean", "new")
    build(version, "old", 3)
    if not has_manifest:
        files.remove(f"{version}/feedline.json")
    put(version, THEIRS)
    build(version, "new", overwrite=True)
    assert read(version) == read(f"{root}/clean") | THEIRS
    assert remove_version(version) == set(THEIRS)
    assert read(version) == THEIRS


def test_a_folder_of_other_files_is_refused(version):
    put(version, THEIRS)
    with pytest.raises(FileExistsError, match=r"LICENSE.*2 more.*--overwrite"):
        build(version, "new")
    assert read(version) == THEIRS


def test_a_new_file_never_replaces_someone_elses(version):
    build(version, "old", 2)
    put(version, {SHARD: b"mine"})
    before = read(version)
    with pytest.raises(FileExistsError, match=SHARD):
        build(version, "new", overwrite=True)
    assert read(version) == before


def test_whatever_a_builder_wrote_is_the_datasets_own(version):
    with new_version(version) as work:
        write_version(work, "old")
        put(work, {"vocabulary/words.txt": b"a", "statistics.npy": b"b"})
    put(version, {"notes.txt": b"mine"})
    remove_version(version)
    assert files.listdir(version) == ["notes.txt"]


def test_links_and_empty_folders_stay_and_are_not_followed(tmp_path):
    version, outside = tmp_path / "1.0.0", tmp_path / "outside"
    build(version, "old")
    put(outside, {"file": b"mine"})
    (version / "link").symlink_to(outside)
    (version / "empty").mkdir()
    Manifest(frozenset({"link/file"})).write(str(version))
    assert remove_version(version) == {"link", "empty"}
    assert read(outside) == {"file": b"mine"}


@pytest.mark.parametrize(
    "formats", [{"fileFormat": "array_record"}, {"alternativeFileFormats": ["array_record"]}]
)
@pytest.mark.parametrize(
    "delete", [remove_version, lambda folder, **how: build(folder, "new", overwrite=True, **how)]
)
def test_a_format_that_cannot_be_written_again_needs_force(version, formats, delete):
    shard = SHARD.replace("tfrecord", "array_record")
    build(version, "old")
    change_info(version, **formats)
    put(version, {shard: b"records", "notes.txt": b"mine"})
    before = read(version)
    with pytest.raises(FailedPreconditionError, match=r"array_record.*--force"):
        delete(version)
    assert read(version) == before
    delete(version, force=True)
    assert (shard in read(version), "notes.txt" in read(version)) == (False, True)


@pytest.mark.parametrize("damaged", ["dataset_info.json", "feedline.json"])
def test_either_record_of_the_files_will_do_but_one_is_needed(version, damaged):
    build(version, "old", 2)
    put(version, {damaged: b"{"})
    build(version, "new", overwrite=True)
    assert (text_of(version), len(read(version))) == ("new", 4)
    put(version, {"dataset_info.json": b"{", "feedline.json": b"{"})
    with pytest.raises(DataLossError):
        remove_version(version)
    assert len(read(version)) == 4


DAMAGE = {
    "missing": lambda work: files.remove(f"{work}/{SHARD}"),
    "empty": lambda work: put(work, {SHARD: b""}),
    "cut": lambda work: put(work, {SHARD: read(work)[SHARD][:-1]}),
    "too long": lambda work: put(work, {SHARD: read(work)[SHARD] * 2}),
    "no split": lambda work: change_info(work, splits=[]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_build_that_is_not_whole_is_not_published(root, version, damage):
    def build_badly():
        with new_version(version, overwrite=True) as work:
            write_version(work, "new")
            DAMAGE[damage](work)

    build(version, "old")
    before = read(root)
    with pytest.raises(DataLossError, match="not published"):
        build_badly()
    assert read(root) == before


class Death(BaseException):
    pass


def dies_at(moment, action):
    """Runs `action`, all of whose changes fail from the given one on. Says whether any did."""
    changes = itertools.count()

    def mortal(change):
        def call(*arguments, **options):
            if next(changes) >= moment:
                raise Death
            return change(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("write_bytes", "copy", "remove", "rmtree"):
            patch.setattr(files, name, mortal(getattr(files, name)))
        for name in ("replace", "unlink"):
            patch.setattr(publishing.os, name, mortal(getattr(publishing.os, name)))
        try:
            action()
        except Death:
            return True
    return False


def test_a_death_beside_other_files_loses_neither_them_nor_the_dataset(root):
    texts = []
    for moment in itertools.count():
        build(version := f"{root}/{moment}/1.0.0", "old", 2)
        put(version, THEIRS)
        if not dies_at(moment, lambda: build(version, "new", overwrite=True)):
            break
        assert read(version).items() >= THEIRS.items()
        if files.exists(f"{version}/dataset_info.json"):
            assert text_of(version) in ("old", "new")
        build(version, "unused")
        texts.append(text_of(version))
        remove_version(version)
        assert read(version) == THEIRS
    assert [text for text, _ in itertools.groupby(texts)] == ["old", "new"]


def test_a_dead_runs_build_is_not_finished_once_it_has_lost_a_shard(root, version, monkeypatch):
    def die(*arguments):
        raise Death

    put(version, {"notes.txt": b"mine"})
    with monkeypatch.context() as patch:
        patch.setattr(publishing._Version, "_move_in", die)
        with pytest.raises(Death):
            build(version, "lost", overwrite=True)
    [shard] = files.glob(f"{root}/incomplete.*/{SHARD}")
    files.remove(shard)
    assert remove_version(version) == {"notes.txt"}
    assert not files.exists(f"{version}/dataset_info.json")


def test_a_dataset_of_the_first_release_opens_whole_and_is_removed_whole(tmp_path):
    version = shutil.copytree(STORED / "prepared-1", tmp_path / "pets/1.0.0")
    splits, info = datasets.load("pets", data_dir=tmp_path, with_info=True)
    kind = info.features["kind"].int2str
    assert {
        name: [(row["name"], row["legs"], kind(row["kind"])) for row in datasets.as_numpy(rows)]
        for name, rows in splits.items()
    } == {"train": [(b"Rex", 4, "dog"), (b"Tweety", 2, "bird")], "test": [(b"Fido", 4, "dog")]}
    assert not remove_version(version)
    assert not version.exists()


def test_a_manifest_of_version_1_opens_and_a_later_one_is_refused(tmp_path):
    shutil.copy(STORED / "manifest-1.json", tmp_path / "feedline.json")
    names = {"dataset_info.json", "feedline.json", "vocabulary/words.txt"}
    assert Manifest.read(str(tmp_path)) == (names, "0123abcd")
    (tmp_path / "feedline.json").write_text('{"version": 2}')
    with pytest.raises(UnimplementedError, match="Upgrade"):
        Manifest.read(str(tmp_path))
