import contextlib
import os
import random
import signal

import pytest
from command_line import feedline
from dask_cluster import local_cluster
from http_server import serve
from small_datasets import contents, write_idx_files

from feedline import datasets
from feedline.datasets.catalog.oxford_iiit_pet.generated import write_archives
from feedline.datasets.cli import main
from feedline.datasets.download import DownloadConfig
from feedline.datasets.writing import cluster
from feedline.datasets.writing.shards import write_shard
from feedline.datasets.writing.sorting import DuplicatedKeysError
from feedline.datasets.writing.splits import write_splits
from feedline.engine.errors import NotFoundError

BUILDER = """
from feedline import datasets

class Squares(datasets.core.GeneratorBasedBuilder):
    VERSION = "1.0.0"

    def _info(self):
        features = datasets.features.FeaturesDict({"square": datasets.features.Text()})
        return self.dataset_info_from_configs(features=features)

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        return ((number, {"square": str(number**2)}) for number in range(100))
"""


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(3) as running:
        yield running.scheduler_address


def written(folder, generate, serialize=bytes, config=None, **options):
    """The result, and the name and bytes of every file."""
    folder.mkdir()
    result = write_splits(
        generate, serialize, folder=str(folder), dataset_name="demo", config=config, **options
    )
    return result, {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("disable_shuffling", [False, True])
@pytest.mark.parametrize(("count", "shards"), [(0, None), (1, None), (2, 2), (500, 7)])
def test_the_files_are_those_of_one_machine(tmp_path, scheduler, disable_shuffling, count, shards):
    def generate():
        keys = random.Random(0).sample(range(10**6), count) * 2
        return {split: zip(keys, range(10**6)) for split in ("train", "test")}

    options = {
        "config": DownloadConfig(num_shards=shards, ignore_duplicates=True),
        "disable_shuffling": disable_shuffling,
    }
    here = written(tmp_path / "here", generate, **options)
    assert written(tmp_path / "there", generate, scheduler=scheduler, **options) == here


def test_workers_do_the_work_and_one_may_be_killed_midway(tmp_path, scheduler):
    client, log = os.getpid(), tmp_path / "log"
    log.mkdir()

    def examples():
        (log / f"read {os.getpid()}").touch()
        yield from enumerate(range(300))

    def serialize(size):
        (log / f"encoded {os.getpid()}").touch()
        if size > 150 and os.getpid() != client:
            with contextlib.suppress(FileExistsError):
                (log / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
        return bytes(size)

    job = (lambda: {"train": examples()}, serialize, DownloadConfig(num_shards=4))
    there = written(tmp_path / "there", *job, scheduler=scheduler)
    assert (log / "killed").exists()
    assert len(list(log.glob("encoded *"))) >= 2
    assert not list(log.glob(f"* {client}"))
    assert there == written(tmp_path / "here", *job)


def test_a_task_that_runs_again_too_late_spares_its_shard(tmp_path):
    part, shard = tmp_path / "part", tmp_path / "shard"
    write_shard(str(part), [b"a", b"b"])
    task = ([cluster._Part(str(part), 2, 2, 0)], str(shard), 0, 2)
    cluster._cut_shard(*task)
    whole = part.read_bytes()
    part.unlink()
    with pytest.raises(NotFoundError):
        cluster._cut_shard(*task)
    assert shard.read_bytes() == whole


@pytest.mark.parametrize(
    ("examples", "error", "message"),
    [
        (lambda: [(1, 1), ("odd one", "text")], TypeError, "key 'odd one' of split 'train'"),
        (lambda: [(1, 1), (1, 2)], DuplicatedKeysError, "key 1"),
        (lambda: [(os.urandom(8), 1)], ValueError, "different keys"),
    ],
)
def test_an_error_reaches_the_client(tmp_path, scheduler, examples, error, message):
    with pytest.raises(error, match=message):
        written(tmp_path / "there", lambda: {"train": examples()}, scheduler=scheduler)


def test_the_command_builds_from_a_mirror(tmp_path, scheduler):
    write_idx_files(tmp_path)
    with serve(tmp_path) as server:
        prepare = ["prepare", "mnist", "--mirror", server.url, "--no-verify", "--data-dir"]
        done = feedline(*prepare, "there", "--scheduler", scheduler, cwd=tmp_path)
        assert (done.returncode, done.stderr, len(server.requests)) == (0, "", 4)
        assert main([*prepare, str(tmp_path / "here")]) == 0
    assert contents(tmp_path / "there/mnist/3.0.1") == contents(tmp_path / "here/mnist/3.0.1")


def test_a_client_stands_for_its_scheduler(tmp_path, scheduler):
    write_archives(tmp_path)
    with pytest.importorskip("distributed").Client(scheduler, set_as_default=False) as client:
        here, there = (datasets.builder("oxford_iiit_pet", data_dir=tmp_path / n) for n in "ab")
        here.download_and_prepare(manual_dir=tmp_path, verify=False)
        there.download_and_prepare(manual_dir=tmp_path, verify=False, scheduler=client)
        assert client.status == "running"
    assert contents(there.data_dir) == contents(here.data_dir)


def test_workers_need_no_copy_of_a_builders_file(tmp_path, scheduler):
    (tmp_path / "squares.py").write_text(BUILDER)
    done = feedline(
        "prepare", "squares.py", "--data-dir", ".", "--scheduler", scheduler, cwd=tmp_path
    )
    assert (done.stderr, done.stdout.splitlines()[-1]) == ("", "  train: 100 examples")
