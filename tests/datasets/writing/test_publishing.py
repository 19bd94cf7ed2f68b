import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest
from command_line import command, feedline, wait_until
from dying_command import dying_command
from http_server import Fault, serve
from small_datasets import contents, write_idx_files
from tiny_versions import text_of, write_version

from feedline.datasets.cli import main
from feedline.datasets.disk import exchange
from feedline.datasets.writing import publishing
from feedline.datasets.writing.publishing import new_version

SLOW_BUILDER = """
import pathlib, time
from feedline import datasets

class Slow(datasets.core.GeneratorBasedBuilder):
    VERSION = "1.0.0"

    def _info(self):
        features = datasets.features.FeaturesDict({"x": datasets.features.Text()})
        return self.dataset_info_from_configs(features=features)

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        yield 0, {"x": "a"}
        if not pathlib.Path("started").exists():
            pathlib.Path("started").touch()
            time.sleep(120)
"""

OFFLINE = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
from feedline import datasets
from feedline.datasets.cli import main

data, *prepare = sys.argv[1:]
assert main(prepare) == 0
for arguments in (["info", "mnist"], ["info", "oxford_iiit_pet"], ["verify", "mnist"]):
    assert main([*arguments, "--data-dir", data]) == 0
assert len(list(datasets.load("mnist", split="test", data_dir=data))) == 10
"""

# Libraries choose by platform, so only Feedline's own imports are refused.
WITHOUT_UNIX = """
import builtins, os, sys

def checked_import(name, scope=None, *arguments, real=builtins.__import__, **options):
    if (scope or {}).get("__name__", "").startswith("feedline"):
        assert name not in ("fcntl", "grp", "posix", "pty", "pwd", "resource", "termios", "tty")
    return real(name, scope, *arguments, **options)

builtins.__import__ = checked_import
del os.fork, os.sched_getaffinity
from feedline.datasets.cli import main
sys.exit(main(sys.argv[1:]))
"""


def run_script(script, *arguments):
    subprocess.run([sys.executable, "-c", script, *map(str, arguments)], check=True)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "site").mkdir()
    write_idx_files(tmp_path / "site", train=40, test=10)
    with serve(tmp_path / "site") as server:
        yield server


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def prepare(server, data):
    return ["prepare", "mnist", "--data-dir", str(data), "--mirror", server.url, "--no-verify"]


def visible(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_a_kill_at_any_of_50_moments_shows_no_half_version_and_loses_nothing(prepare, data):
    version = data / "mnist/3.0.1"
    assert main(prepare) == 0
    expected = contents(version)
    rng = random.Random(0)
    with dying_command() as run:
        # The number of moments, by bisection.
        low, high = 0, 256
        while high - low > 1:
            shutil.rmtree(data)
            middle = (low + high) // 2
            low, high = (middle, high) if run(prepare, data, middle) else (low, middle)
        assert high < 256
        moments = [*rng.sample(range(low - 25), 25), *range(low - 25, low)]
        outcomes = set()
        for moment in moments:
            shutil.rmtree(data)
            run(prepare, data, moment, delay=rng.choice([0, 0, rng.uniform(0, 0.003)]))
            outcomes.add(version.exists())
            if version.exists():
                assert contents(version) == expected
            assert main(prepare) == 0
            assert contents(version) == expected
            assert visible(version.parent) == ["3.0.1"]
    assert outcomes == {False, True}


def test_a_kill_at_every_moment_of_an_overwrite_leaves_the_old_or_the_new(prepare, data, tmp_path):
    version = data / "mnist/3.0.1"
    assert main(prepare) == 0
    old = contents(version)
    shutil.copytree(version, tmp_path / "old")
    write_idx_files(tmp_path, train=7, test=3)
    overwrite = [*prepare, "--manual-dir", str(tmp_path), "--overwrite"]
    assert main(overwrite) == 0
    new = contents(version)
    states = []
    can_exchange = exchange(tempfile.mkdtemp(dir=tmp_path), tempfile.mkdtemp(dir=tmp_path))
    with dying_command() as run:
        for moment in itertools.count():
            shutil.rmtree(version.parent)
            shutil.copytree(tmp_path / "old", version)
            if not run(overwrite, version.parent, moment):
                break
            if not can_exchange and not version.exists():
                assert main(prepare) == 0
            states.append([old, new].index(contents(version)))
            assert main(overwrite) == 0
            assert visible(version.parent) == ["3.0.1"]
    assert states == sorted(states)
    assert set(states) == {0, 1}


def publish(version, text, **options):
    with new_version(version, **options) as work:
        if work:
            write_version(work, text)
    return text_of(version)


@pytest.mark.skipif(sys.platform != "linux", reason="needs renameat2")
def test_an_overwrite_never_moves_the_old_version_away_first(tmp_path, monkeypatch):
    publish(tmp_path / "1.0.0", "old")
    monkeypatch.delattr(os, "rename")
    assert publish(tmp_path / "1.0.0", "new", overwrite=True) == "new"
    assert visible(tmp_path) == ["1.0.0"]


def test_without_an_exchange_a_death_between_the_renames_is_undone(tmp_path, monkeypatch):
    version, rename = tmp_path / "1.0.0", os.rename

    def mortal(source, target):
        if target == str(version):
            raise SystemExit
        rename(source, target)

    monkeypatch.setattr(publishing, "exchange", lambda *paths: False)
    publish(version, "old")
    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", mortal)
        with pytest.raises(SystemExit):
            publish(version, "new", overwrite=True)
    assert not version.exists()
    assert publish(version, "unused") == "old"
    assert publish(version, "new", overwrite=True) == "new"
    assert visible(tmp_path) == ["1.0.0"]


def test_a_version_that_is_a_link_is_replaced_or_removed_and_its_target_spared(tmp_path, data):
    shared, version = tmp_path / "shared/1.0.0", data / "1.0.0"
    publish(shared, "theirs")
    data.mkdir()
    version.symlink_to(shared)
    publishing.remove_version(version)
    assert visible(data) == []
    version.symlink_to(shared)
    assert publish(version, "mine", overwrite=True) == "mine"
    assert (visible(data), publish(shared, "unused")) == (["1.0.0"], "theirs")


def test_a_kill_at_every_moment_of_a_removal_shows_no_half_version(prepare, data):
    version = data / "mnist/3.0.1"
    assert main(prepare) == 0
    expected = contents(version)
    with dying_command() as run:
        for moment in itertools.count():
            if not run(["remove", version], version.parent, moment):
                break
            assert not version.exists() or contents(version) == expected
            assert main(prepare) == 0
    assert visible(version.parent) == []


def test_of_eight_ranks_one_builds_and_all_can_read(prepare, server, data):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    ranks = [subprocess.Popen(command(*prepare), **pipes) for _ in range(8)]
    for rank in ranks:
        assert "train: 40 examples" in rank.communicate()[0]
        assert rank.returncode == 0
    assert len(server.requests) == 4
    assert visible(data / "mnist") == ["3.0.1"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_the_lock_dies_with_its_holder(tmp_path, data, how):
    (tmp_path / "slow.py").write_text(SLOW_BUILDER)
    prepare = command("prepare", "slow.py", "--data-dir", data)
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background jobs inherit an ignored SIGINT.
    holder = subprocess.Popen(
        prepare, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    )
    wait_until((tmp_path / "started").exists)
    waiter = subprocess.Popen(prepare, **options)
    with pytest.raises(subprocess.TimeoutExpired):
        waiter.wait(2)
    holder.send_signal(how)
    assert b"Traceback" not in holder.communicate()[1]
    assert b"train: 1 example" in waiter.communicate()[0]
    assert visible(data / "slow") == ["1.0.0"]


@pytest.mark.parametrize(
    ("room", "fetched"),
    [(100, False), (28_000, False), (10_000, True)],
    ids=["download", "unpacking", "shard"],
)
def test_a_full_disk_is_a_short_error_and_the_next_run_works(prepare, data, room, fetched):
    if fetched:
        assert main(prepare) == main(["remove", str(data / "mnist")]) == 0
    done = feedline(
        *prepare, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert done.returncode == 1
    assert "Free some space" in done.stderr
    assert "Traceback" not in done.stderr
    assert visible(data / "mnist") == []
    assert main(prepare) == 0
    assert len(contents(data / "mnist/3.0.1")["train"][1]) == 40
    assert not list(data.rglob("*.partial"))


def test_everything_is_on_the_disk_before_the_rename(tmp_path, monkeypatch):
    log = []
    fsync, rename = os.fsync, os.rename
    monkeypatch.setattr(os, "fsync", lambda file: (log.append(os.fstat(file).st_ino), fsync(file)))
    monkeypatch.setattr(os, "rename", lambda *paths: (log.append("rename"), rename(*paths)))
    with new_version(tmp_path / "1.0.0") as work:
        write_version(work, "x")
        log.clear()
    published = [tmp_path / "1.0.0", *(tmp_path / "1.0.0").iterdir()]
    assert set(log[:-2]) == {path.stat().st_ino for path in published}
    assert log[-2:] == ["rename", tmp_path.stat().st_ino]


def test_an_empty_folder_is_replaced_and_a_strange_one_is_kept(prepare, data, capsys):
    version = data / "mnist/3.0.1"
    version.mkdir(parents=True)
    (version / "notes.txt").write_text("mine")
    assert main(prepare) == 1
    assert "--overwrite" in capsys.readouterr().err
    (version / "notes.txt").unlink()
    assert main(prepare) == 0


def test_prepared_data_needs_no_network_and_no_writing(prepare, data):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in [data, *data.rglob("*")]}

    assert main(prepare) == 0
    shutil.rmtree(data / "downloads")
    next(data.rglob("*.lock")).unlink()
    next(data.rglob("*-test.*.idx")).unlink()
    before = snapshot()
    run_script(OFFLINE, data, *prepare)
    assert snapshot() == before


def test_preparing_imports_nothing_that_only_unix_has(prepare, data):
    run_script(WITHOUT_UNIX, *prepare)
    assert visible(data / "mnist") == ["3.0.1"]


def test_a_mirrors_credentials_are_in_no_file_and_no_message(prepare, server, data, capsys):
    mirror = server.url.replace("//", "//user:hunter2@") + "?token=hunter2"
    server.faults = [Fault(status=403)]
    assert [main([*prepare, "--mirror", mirror]) for _ in range(2)] == [1, 0]
    assert "hunter2" not in "".join(capsys.readouterr())
    for path in data.rglob("*"):
        assert b"hunter2" not in bytes(path) + (path.read_bytes() if path.is_file() else b"")
