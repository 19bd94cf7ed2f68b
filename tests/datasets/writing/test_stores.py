import itertools

import pytest
from dask_cluster import local_cluster
from s3_server import s3_server, s3_url  # noqa: F401
from small_datasets import contents, write_idx_files
from tiny_versions import build, read, write_version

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


def published(folder, text, shards):
    build(folder, text, shards)
    return read(folder)


class Death(BaseException):
    pass


def test_a_death_before_any_write_shows_no_mixture_and_loses_nothing(store, tmp_path):
    old, new = published(tmp_path / "old", "old", 2), published(tmp_path / "new", "new", 1)

    def mortal(change):
        def call(*arguments):
            if next(changes) >= moment:
                raise Death
            return change(*arguments)

        return call

    states = []
    for moment in itertools.count():
        version, changes = f"{store}/{moment}/1.0.0", itertools.count()
        build(version, "old", 2)
        with pytest.MonkeyPatch.context() as patch:
            for name in ("write_bytes", "copy", "remove", "rmtree"):
                patch.setattr(files, name, mortal(getattr(files, name)))
            try:
                build(version, "new", overwrite=True)
                break
            except Death:
                pass
        if files.exists(f"{version}/dataset_info.json"):
            assert read(version) in (old, new)
        build(version, "unused")
        states.append([old, new].index(read(version)))
        assert folders(f"{store}/{moment}") == {"1.0.0"}
    assert states == sorted(states)
    assert set(states) == {0, 1}


def test_two_machines_leave_each_others_work_alone(store, monkeypatch, tmp_path):
    version = f"{store}/1.0.0"
    with publishing.new_version(version) as work:
        write_version(work, "slow")
        slow = read(work)
        monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path))
        quick = published(version, "quick", 1)
        assert read(work) == slow
    assert (read(version), folders(store)) == (quick, {"1.0.0"})


def test_other_objects_under_the_prefix_are_never_deleted(store, tmp_path, capsys):
    version, theirs = f"{store}/mnist/3.0.1", {"notes.txt": b"a", "raw/train.csv": b"b"}
    for name, content in theirs.items():
        files.write_bytes(f"{version}/{name}", content)
    write_idx_files(tmp_path, train=3, test=3)
    prepare = ["prepare", "mnist", "--data-dir", store, f"--manual-dir={tmp_path}", "--no-verify"]
    assert (main(prepare), read(version)) == (1, theirs)
    assert "notes.txt, raw/train.csv" in capsys.readouterr().err
    assert main([*prepare, "--overwrite"]) == main(["remove", version]) == 0
    assert read(version) == theirs
