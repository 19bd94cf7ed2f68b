import itertools

import pytest
from dask_cluster import local_cluster
from s3_server import s3_server, s3_url  # noqa: F401
from small_datasets import contents, write_idx_files

from feedline import datasets
from feedline.datasets.cli import main
from feedline.datasets.writing import publishing
from feedline.engine import files


@pytest.fixture
def store(s3_url):  # noqa: F811
    return s3_url


@pytest.fixture
def prepare(tmp_path):
    write_idx_files(tmp_path, train=30, test=10)

    def run(data_dir, *options):
        arguments = ["--data-dir", data_dir, "--manual-dir", tmp_path, "--no-verify", *options]
        assert main(["prepare", "mnist", *map(str, arguments)]) == 0
        return contents(files.join(data_dir, "mnist", "3.0.1"))

    return run


def folders(url):
    """The folders that hold objects."""
    system, root = pytest.importorskip("fsspec").url_to_fs(url, use_listings_cache=False)
    keys = set(system.find(root)) - {root}  # SeaweedFS keeps an emptied folder for a while.
    return {key.removeprefix(f"{root}/").rpartition("/")[0] for key in keys}


def test_a_dataset_lives_its_whole_life_in_a_store(store, prepare, tmp_path):
    assert prepare(store) == prepare(tmp_path / "local")
    assert folders(store) == {"mnist/3.0.1"}
    remote, local = (
        [int(example["label"]) for example in datasets.load("mnist", split="train", data_dir=root)]
        for root in (store, tmp_path / "local")
    )
    assert remote == local
    assert main(["verify", "mnist", "--data-dir", store]) == 0

    write_idx_files(tmp_path, train=5, test=5)
    assert prepare(store, "--overwrite")["train"][0] == [5]
    assert main(["remove", f"{store}/mnist/3.0.1"]) == 0
    assert folders(store) == set()


def test_a_cluster_builds_into_a_store(store, prepare, tmp_path):
    with local_cluster(2) as cluster:
        there = prepare(store, "--scheduler", cluster.scheduler_address)
    assert there == prepare(tmp_path / "local")


OLD = {"a": b"old", "b": b"old", "dataset_info.json": b"old"}
NEW = {"a": b"new", "c": b"new", "dataset_info.json": b"new"}


def build(version, content, **options):
    with publishing.new_version(version, **options) as work:
        for name in sorted(content, reverse=True) if work else []:
            files.write_bytes(files.join(work, name), content[name])


def read(version):
    return {name: files.read_bytes(f"{version}/{name}") for name in files.listdir(version)}


class Death(BaseException):
    pass


def test_a_death_before_any_write_shows_no_mixture_and_loses_nothing(store):
    def mortal(change):
        def call(*arguments):
            if next(changes) >= moment:
                raise Death
            return change(*arguments)

        return call

    states = []
    for moment in itertools.count():
        version, changes = f"{store}/{moment}/1.0.0", itertools.count()
        build(version, OLD)
        with pytest.MonkeyPatch.context() as patch:
            for name in ("write_bytes", "copy", "remove", "rmtree"):
                patch.setattr(files, name, mortal(getattr(files, name)))
            try:
                build(version, NEW, overwrite=True)
                break
            except Death:
                pass
        if files.exists(f"{version}/dataset_info.json"):
            assert read(version) in (OLD, NEW)
        build(version, {})
        states.append([OLD, NEW].index(read(version)))
        assert folders(f"{store}/{moment}") == {"1.0.0"}
    assert states == sorted(states)
    assert set(states) == {0, 1}


def test_two_machines_leave_each_others_work_alone(store, monkeypatch, tmp_path):
    version = f"{store}/1.0.0"
    with publishing.new_version(version) as work:
        files.write_bytes(f"{work}/a", b"slow")
        monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path))
        build(version, NEW)
        assert files.read_bytes(f"{work}/a") == b"slow"
    assert (read(version), folders(store)) == (NEW, {"1.0.0"})
