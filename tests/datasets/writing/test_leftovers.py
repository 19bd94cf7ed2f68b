"""A run that finds its version prepared still clears away what killed runs left."""

import itertools
import os
import shutil

import pytest
from dying_command import dying_command
from http_server import Fault, serve
from small_datasets import write_idx_files

from feedline import datasets
from feedline.datasets.cli import main
from feedline.datasets.disk import locked
from feedline.datasets.download import DownloadError, DownloadManager
from feedline.datasets.writing.publishing import new_version


@pytest.fixture
def server(tmp_path):
    (tmp_path / "site").mkdir()
    write_idx_files(tmp_path / "site", train=4, test=2)
    with serve(tmp_path / "site") as server:
        yield server


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def prepare(server, data):
    command = ["prepare", "mnist", "--data-dir", str(data), "--mirror", server.url, "--no-verify"]
    assert main(command) == 0
    return command


def leftovers(data):
    return sorted([*data.rglob("*.partial"), *data.rglob("incomplete.*")])


def test_after_a_kill_at_any_moment_of_an_overwrite(prepare, data):
    places = set()
    with dying_command() as run:
        for moment in itertools.count(step=7):
            shutil.rmtree(data / "downloads", ignore_errors=True)
            if not run([*prepare, "--overwrite"], data, moment):
                break
            places |= {path.parent.name for path in leftovers(data)}
            assert main(prepare) == 0
            assert leftovers(data) == []
    assert places == {"mnist", "downloads", "extracted"}


def test_an_import_of_unchanged_files_does_so_too(tmp_path, data):
    (table := tmp_path / "rows.csv").write_text("x\n1\n")
    os.utime(table, (0, 0))
    datasets.prepare_from_files("rows", table, data_dir=data)
    (data / "rows/incomplete.feedline-0_1.0.0").mkdir()
    datasets.prepare_from_files("rows", table, data_dir=data)
    assert leftovers(data) == []


def test_work_that_is_under_way_is_neither_removed_nor_waited_for(prepare, data):
    unpacking = data / "downloads/extracted" / ("a" * 32)
    unpacking.with_suffix(".partial").mkdir()
    building = new_version(data / "mnist/3.0.1", overwrite=True)
    with pytest.raises(InterruptedError), building, locked(unpacking):  # noqa: PT012
        datasets.load("mnist", data_dir=data)
        assert len(leftovers(data)) == 2
        raise InterruptedError
    datasets.load("mnist", data_dir=data)
    assert leftovers(data) == []


@pytest.mark.parametrize("versions", [[None], ["other"], ["other", "mnist/3.0.1"]])
def test_a_download_that_another_may_resume_stays(prepare, server, data, tmp_path, versions):
    (tmp_path / "site/big.bin").write_bytes(bytes(300_000))
    for version in versions:
        server.faults = [Fault(cut_after=100_000), Fault(status=403)]
        folder = version and str(data / version)
        manager = DownloadManager(download_dir=data / "downloads", version_dir=folder)
        with pytest.raises(DownloadError):
            manager.download(f"{server.url}/big.bin")
    assert main(prepare) == 0
    (work,) = leftovers(data)
    assert (work / "body").stat().st_size > 0


def test_leftovers_that_cannot_be_removed_stop_nothing(prepare, data, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError

    (data / "mnist/incomplete.feedline-0_3.0.1").mkdir()
    (data / "downloads" / f"{'a' * 32}.partial").mkdir()
    monkeypatch.setattr("feedline.engine.files.locks.hold", refuse)
    assert main(prepare) == 0
    assert len(leftovers(data)) == 2
