"""An `--overwrite` on a cluster, while a process of the cluster is killed at seeded moments."""

import random
import shutil
import signal
import time

import pytest
from tiny_versions import read

from feedline import datasets
from feedline.datasets.download import DownloadConfig
from feedline.engine.errors import CancelledError

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
mortal_cluster = pytest.importorskip("mortal_cluster").mortal_cluster


def prepare(data_dir, text, scheduler=None):
    class Words(datasets.core.GeneratorBasedBuilder, skip_registration=True):
        __module__ = "builder"  # So that it is sent to the workers by value.
        VERSION = "1.0.0"

        def _info(self):
            features = {"word": datasets.features.Text()}
            return datasets.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, dl_manager):
            return {split: self._generate_examples() for split in ("train", "test")}

        def _generate_examples(self):
            return ((number, {"word": f"{text} {number}"}) for number in range(100))

    Words(data_dir=data_dir).download_and_prepare(
        download_config=DownloadConfig(num_shards=10), overwrite=True, scheduler=scheduler
    )
    return read(data_dir / "words/1.0.0")


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """A data directory with the old version, the files of both, and the events in a build."""
    folder = tmp_path_factory.mktemp("old")
    with mortal_cluster() as (address, events, _):
        new = prepare(tmp_path_factory.mktemp("new"), "new", address)
        return folder, prepare(folder, "old"), new, events.value


@pytest.mark.parametrize("seed", range(3))
def test_a_build_survives_the_loss_of_a_worker(tmp_path, versions, seed):
    folder, _, new, events = versions
    moment = random.Random(seed).randrange(events * seed // 4 + 2, events * (seed + 1) // 4)
    with mortal_cluster(moment, kills="worker") as (address, _, worker):
        assert prepare(shutil.copytree(folder, tmp_path / "data"), "new", address) == new
        worker.join(10)
        assert worker.exitcode == -signal.SIGKILL


@pytest.mark.parametrize("seed", range(20))
def test_a_killed_scheduler_leaves_the_old_version_or_the_whole_new_one(tmp_path, versions, seed):
    folder, old, new, events = versions
    data_dir, rng = shutil.copytree(folder, tmp_path / "data"), random.Random(seed)
    moment = {0: 1, 19: events}.get(seed, 1 + int(events * (seed + rng.random()) / 20))
    with (
        mortal_cluster(moment, rng.choice([0, rng.uniform(0, 0.02)])) as (address, _, scheduler),
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),  # By default it is 30.
    ):
        start = time.monotonic()
        try:
            prepare(data_dir, "new", address)
            expected = new
        except (OSError, CancelledError):
            expected = old
        assert time.monotonic() - start < 60
        scheduler.join(10)
        assert scheduler.exitcode == -signal.SIGKILL or expected is new
    assert read(data_dir / "words/1.0.0") == expected
