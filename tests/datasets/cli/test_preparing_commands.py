import json
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import feedline
from http_server import serve
from small_datasets import write_idx_files

from feedline import datasets
from feedline.datasets import cli

COMMANDS = sorted(path.stem for path in Path(cli.__file__).parent.glob("[a-z]*.py"))

BUILDER = """
from feedline import datasets
from greek_letters import LETTERS

class Builder(datasets.core.GeneratorBasedBuilder):
    VERSION = "1.0.0"
    BUILDER_CONFIGS = [datasets.core.BuilderConfig(name) for name in ("good", "bad", "broken")]

    def _info(self):
        features = {"letter": datasets.features.ClassLabel(names=LETTERS)}
        return self.dataset_info_from_configs(features=datasets.features.FeaturesDict(features))

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples(self.builder_config.name)}

    def _generate_examples(self, config):
        yield "first", {"letter": "alpha"}
        yield "second", {"letter": {"good": "beta", "bad": "omega"}[config]}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, and gives its status and all that it printed."""
    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = cli.main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def version(run, tmp_path):
    write_idx_files(tmp_path, train=20, test=5)
    status, text = run("prepare", "mnist", "--manual-dir", tmp_path, "--no-verify")
    assert (status, text.splitlines()[1:]) == (0, ["  train: 20 examples", "  test: 5 examples"])
    return tmp_path / "data/mnist/3.0.1"


def test_every_command_is_listed_and_has_examples(run):
    status, overview = run()
    assert status == 0
    for name in COMMANDS:
        assert f"  {name} " in overview
        assert f"  feedline {name}" in run(name, "--help")[1]


def test_a_command_imports_nothing_heavy_to_start():
    heavy = {"requests", "tqdm", "filelock", "distributed", "fsspec", "multiprocessing", "tarfile"}
    script = "import sys, feedline.datasets.cli.prepare; print(*sys.modules)"
    assert not heavy & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["prepar"], "Did you mean 'prepare'?"),
        (["prepare", "mnits"], "Did you mean 'mnist'?"),
        (["prepare", "mnist:9.*.*"], "3.0.1"),
        (["prepare", "absent.py"], "absent.py: No such file"),
        (["prepare", "mnist", "--manual-dir", "absent"], "absent does not exist"),
        (["prepare", "mnist", "--mirror", "folder"], "--manual-dir"),
        (["verify", "mnist"], "feedline prepare mnist"),
        (["remove", "mnist"], "not prepared"),
        (["remove", "."], "has no dataset_info.json"),
    ],
)
def test_a_mistake_gets_advice(run, arguments, advice):
    status, text = run(*arguments)
    assert status in (1, 2)
    assert advice in text


def test_a_wrong_checksum_has_no_traceback_and_builds_nothing(tmp_path):
    write_idx_files(tmp_path)
    with serve(tmp_path) as server:
        done = feedline("prepare", "mnist", "--mirror", server.url, "--data-dir", tmp_path / "data")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"feedline: The checksum of {server.url}/")
    assert "--no-verify" in done.stderr
    assert len(done.stderr.splitlines()) < 8
    assert not [path for path in (tmp_path / "data").rglob("[!.]*") if path.is_file()]


def test_a_bad_split_and_a_damaged_shard_say_what_to_try(run, version):
    for split, advice in (("tran", "Did you mean 'train'?"), ("test[50%]", "test[:50%]")):
        status, text = run("head", "mnist", "--split", split)
        assert (status, advice in text, len(text.splitlines())) == (1, True, 1)
    shard = next(version.glob("*-train.*-00001"))
    shard.write_bytes(shard.read_bytes()[:100])
    done = feedline("head", "mnist")
    assert (done.returncode, done.stdout) == (1, "")
    assert all(part in done.stderr for part in (shard.name, "record 0", "--overwrite"))
    assert len(done.stderr.splitlines()) < 4


def test_preparing_again_changes_nothing_unless_asked(run, version, tmp_path):
    write_idx_files(tmp_path, train=7, test=5)
    options = ["--manual-dir", tmp_path, "--no-verify"]
    assert "already prepared" in run("prepare", "mnist", *options)[1]
    assert "train: 7 examples" in run("prepare", "mnist:3.0.1", *options, "--overwrite")[1]
    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(b"damaged")
    assert run("prepare", "mnist", *options, "--overwrite")[0] == 1
    assert "is whole: 12 records" in run("verify", "mnist")[1]


def test_a_builder_is_prepared_from_its_file_and_its_mistakes_are_placed(
    run, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "letters").mkdir()
    (tmp_path / "letters/builder.py").write_text(BUILDER)
    (tmp_path / "letters/greek_letters.py").write_text("LETTERS = ['alpha', 'beta']")
    assert "Prepared letters/good/1.0.0" in run("prepare", "letters/builder.py")[1]
    assert "already prepared" in run("prepare", "letters")[1]
    assert "is whole" in run("verify", "letters/good")[1]

    status, text = run("prepare", "letters", "--config", "bad")
    assert (status, "key 'second'" in text, "omega" in text) == (1, True, True)
    status, text = run("prepare", "letters", "--config", "broken")
    assert (status, f"KeyError at {tmp_path}/letters/builder.py:18" in text) == (1, True)
    assert "defines none" in run("prepare", "letters/greek_letters.py")[1]


def test_verify_takes_a_name_or_a_directory(run, version):
    for dataset in ("mnist", version, version.parent, "data/mnist/3.0.1"):
        assert run("verify", dataset) == (0, "mnist/3.0.1 is whole: 25 records in 2 shards.\n")


def test_verify_names_every_damaged_file_and_record(run, version):
    train, test = sorted(version.glob("*-00001"), reverse=True)
    content = bytearray(train.read_bytes())
    content[40] ^= 1
    content[-40] ^= 1
    train.write_bytes(content)
    test.unlink()
    status, text = run("verify", "mnist")
    first, last, missing, summary = text.splitlines()
    assert status == 1
    assert all(part in first for part in (train.name, "record 0"))
    assert all(part in last for part in (train.name, "record 19"))
    assert test.name in missing
    assert summary.endswith("has 3 problems.")


@pytest.mark.parametrize(("field", "value"), [("shardLengths", ["21"]), ("numBytes", "21")])
def test_verify_checks_the_counts(run, version, field, value):
    info = json.loads((version / "dataset_info.json").read_text())
    info["splits"][0][field] = value
    (version / "dataset_info.json").write_text(json.dumps(info))
    status, text = run("verify", "mnist")
    assert (status, "says 21" in text) == (1, True)


def test_verify_names_a_damaged_index(run, version):
    index = next(version.glob("*.idx"))
    index.write_bytes(index.read_bytes()[:-3])
    status, text = run("verify", "mnist")
    assert (status, index.name in text) == (1, True)


def test_remove_deletes_one_version_and_nothing_else(run, version, tmp_path):
    other = version.with_name("2.0.0")
    other.mkdir()
    assert run("remove", "mnist")[0] == 0
    assert (version.exists(), other.exists(), (tmp_path / "data/downloads").exists()) == (
        False,
        True,
        True,
    )


def test_remove_spares_a_folder_that_may_hold_more(run, version, tmp_path):
    project = version.rename(tmp_path / "project")
    status, text = run("remove", project)
    assert (status, "Nothing was removed" in text, project.exists()) == (1, True, True)


def test_names_in_the_metadata_cannot_drive_the_terminal(run, version):
    info = json.loads((version / "dataset_info.json").read_text())
    info["name"] = info["splits"][0]["name"] = "\x1b[2J"
    (version / "dataset_info.json").write_text(json.dumps(info))
    for command in ("verify", "prepare"):
        text = run(command, "mnist:3.0.1")[1]
        assert ("\x1b" in text, r"\x1b[2J" in text) == (False, True)


def test_a_flag_cannot_be_shortened(run):
    assert run("list", "--js")[0] == 2


def own(name, data_dir):
    return Path(datasets.prepare_from_examples(name, [{"a": 1}], data_dir=data_dir).data_dir)


def test_the_data_dir_flag_decides_over_the_working_folder(run, tmp_path):
    here, there = own("reviews", tmp_path), own("reviews:2.0.0", tmp_path / "B")
    for command in ("verify", "info", "list"):
        assert "2.0.0" in run(command, "reviews", "--data-dir", "B")[1]
    for conflicting in ("./reviews", "reviews/1.0.0", here):
        assert run("remove", conflicting, "--data-dir", "B")[0] == 1
    assert run("remove", "reviews", "--data-dir", "B")[0] == 0
    assert run("remove", "reviews", "--data-dir", "B")[0] == 1
    assert (here.exists(), there.exists()) == (True, False)


@pytest.mark.parametrize("local", ["reviews", "reviews/small"])
def test_a_word_that_is_a_folder_and_a_name_is_refused(run, tmp_path, monkeypatch, local):
    here, there = own(local, tmp_path), own("reviews", tmp_path / "data")
    for command in ("remove", "verify"):
        status, text = run(command, "reviews")
        assert (status, "./reviews" in text) == (1, True)
    monkeypatch.chdir(tmp_path / "data")  # Now both are the same.
    assert run("remove", "reviews")[0] == 0
    assert (here.exists(), there.exists()) == (True, False)


@pytest.mark.parametrize(
    ("names", "vague"),
    [
        (["own:1.0.0", "own:1.1.0"], ["own", "own:1.*.*", "data/own"]),
        (["own/a", "own/b"], ["own", "own:1.0.0"]),
        (["own/a:1.0.0", "own/a:2.0.0"], ["own", "own/a"]),
    ],
)
def test_remove_refuses_what_fits_two_versions(run, tmp_path, names, vague):
    first, second = (own(name, tmp_path / "data") for name in names)
    for name in vague:
        status, text = run("remove", name)
        assert (status, "fits 2 versions" in text) == (1, True)
    assert run("remove", names[0])[0] == 0
    assert (first.exists(), second.exists()) == (False, True)


def test_a_source_in_the_versions_folder_stays(run, tmp_path):
    source = own("own", tmp_path / "data") / "source.csv"
    source.write_text("a,b\n1,2\n3,4\n")
    assert "2 examples" in run("prepare", "own", "--from", source, "--overwrite")[1]
    assert "Kept what is not its own: source.csv" in run("remove", "own")[1]
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.parametrize("command", ["remove", "prepare --overwrite --no-verify --manual-dir=."])
def test_force_deletes_a_format_that_cannot_be_written(run, version, command):
    info = version / "dataset_info.json"
    info.write_text(info.read_text().replace('"tfrecord"', '"array_record"'))
    status, text = run(*command.split(), "mnist")
    assert (status, "--force" in text) == (1, True)
    assert run(*command.split(), "mnist", "--force")[0] == 0
