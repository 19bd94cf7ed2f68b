"""TFDS's builders, run by Feedline where there is no TensorFlow, give what real TFDS gives.

That place is the environment of `scripts/environment catalogue`, or `$FEEDLINE_CATALOGUE_ENV`.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import promise
import psutil
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from command_line import feedline as feedline_beside_tensorflow
from command_line import wait_until
from feature_cases import lists
from http_server import serve
from real_data import ROOT
from tensorflow_datasets.core.utils import lazy_imports_utils
from tfds_sources import MANUAL, SOURCES, write_sources

from feedline import datasets
from feedline.compat import tf as our_tf
from feedline.compat import tfds as our_tfds
from feedline.datasets import tfds_files
from feedline.pipeline.tfrecord import index

ENVIRONMENT = Path(os.environ.get("FEEDLINE_CATALOGUE_ENV", ROOT / ".venv-catalogue"))
PYTHON = ENVIRONMENT / "bin/python"
SWEEP = ROOT / "tests/support/tfds_sweep.py"


def command(*arguments):
    return [PYTHON, "-m", "feedline.datasets.cli", *map(str, arguments)]


def feedline(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True)


def output_of(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(tmp_path / "ours"))
    (tmp_path / "sources").mkdir()
    with serve(tmp_path / "sources") as server:
        yield server


def built_files(tmp_path):
    """All but the downloads and the empty files of locks."""
    paths = (tmp_path / "ours").rglob("*")
    return [p for p in paths if p.is_file() and p.stat().st_size and "downloads" not in p.parts]


def prepared_by_tfds(name, tmp_path, monkeypatch, **options):
    """It takes each download from the mirror's folder, and unpacks it in its own way."""

    def download(manager, resource):
        url = getattr(resource, "url", resource)
        known = manager._url_infos.get(url)
        path = tmp_path / "sources" / url.rpartition("/")[2]
        return promise.Promise.resolve(
            tfds.core.Path(path if path.exists() else path.with_name(known.filename))
        )

    monkeypatch.setattr(tfds.download.DownloadManager, "_download_or_get_cache", download)
    builder = tfds.builder(name, data_dir=tmp_path / "theirs")
    config = tfds.download.DownloadConfig(manual_dir=tmp_path / "sources", **options)
    builder.download_and_prepare(download_config=config)
    return builder


def contents(builder):
    info = builder.info
    splits = [(str(name), split.shard_lengths) for name, split in info.splits.items()]
    told = info.full_name, info.supervised_keys, info.dataset_size, info.description
    told += (json.dumps(dict(info.metadata or {})),)
    return told, splits, lists(builder.as_dataset(), typed=True)


@pytest.fixture
def _beam_for_real_tfds(monkeypatch):
    """Beam comes last on the path, so it displaces nothing of this environment."""
    packages = next(ENVIRONMENT.glob("lib/*/site-packages"))
    monkeypatch.setattr(sys, "path", [*sys.path, str(packages)])


@pytest.fixture(autouse=True, scope="module")
def _no_tensorflow_and_no_way_to_a_bucket():
    installed = {path.name for path in ENVIRONMENT.glob("lib/*/site-packages/*")}
    assert "tensorflow_datasets" in installed, "Run `scripts/environment catalogue` first."
    assert not installed & {"tensorflow", "gcsfs"}


def test_the_names_are_those_of_tfds():
    names = set(tfds.list_builders(with_community_datasets=False))
    in_package = {n for n in names if tfds.builder_cls(n).__module__.startswith(tfds.__name__)}
    assert in_package ^ tfds_files.entries().keys() == {"wmt_translate"}  # It has no configs.
    listed = json.loads(output_of(*command("list", "--json")))["catalog"]
    assert [offer["name"] for offer in listed].count("mnist") == 1
    assert {offer["name"] for offer in listed} == {*tfds_files.entries(), "ptb"}
    assert sum(bool(offer["summary"]) for offer in listed) > 300


def test_info_gives_the_features_of_tfds():
    ours = json.loads(output_of(PYTHON, SWEEP, "feedline"))
    described = {name: facts for name, facts in ours.items() if isinstance(facts, dict)}
    theirs = json.loads(
        output_of(sys.executable, SWEEP, "tfds", *described),
        # Feedline never takes these from metadata, and reading needs none.
        object_hook=lambda node: {k: v for k, v in node.items() if k != "ffmpegExtraArgs"},
    )
    assert [name for name in described if described[name] != theirs[name]] == []
    assert len(described) >= 360
    assert all(ours[name].count("\n") <= 3 for name in ours.keys() - described.keys())
    assert "builder_from_directory('gs://gresearch/robotics/kuka/0.1.0')" in ours["kuka"]
    assert "takes its info from gs://rl_unplugged/" in ours["rlu_rwrl"]
    assert "pip install pandas" in ours["qm9"]


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "media_sum"])
@pytest.mark.usefixtures("_beam_for_real_tfds")
def test_the_examples_are_those_of_tfds_in_its_order(name, mirror, tmp_path, monkeypatch):
    write_sources(name, mirror.folder)
    by_hand = ["--manual-dir", mirror.folder] * (name in MANUAL)
    output_of(*command("prepare", name, "--mirror", mirror.url, "--no-verify", *by_hand))
    ours = datasets.builder(name)
    # Beam's default runner would download a program.
    theirs = prepared_by_tfds(name, tmp_path, monkeypatch, beam_runner="FnApiRunner")
    assert contents(ours) == contents(theirs)
    assert bool(mirror.requests) != (name in MANUAL)
    shards = [path for split in ours.info.splits.values() for path in split.filepaths]
    assert all(os.path.exists(f"{path}{index.SUFFIX}") for path in shards)
    assert lists(tfds.builder_from_directory(ours.data_dir).as_dataset()) == lists(
        ours.as_dataset()
    )


@pytest.mark.parametrize("name", ["coqa", "media_sum"], ids=["plain", "on Beam"])
@pytest.mark.usefixtures("_beam_for_real_tfds")
def test_load_imports_no_tfds_and_shards_as_it_does(name, mirror, tmp_path, monkeypatch):
    write_sources(name, mirror.folder)
    program = f"""
import sys
from feedline import datasets
from feedline.datasets.tfds_catalog import child
config = datasets.download.DownloadConfig(num_shards=3)
options = dict(mirror={mirror.url!r}, manual_dir={str(mirror.folder)!r}, verify=False)
options["download_and_prepare_kwargs"] = dict(download_config=config)
first = datasets.load({name!r}, **options)
assert not [name for name in sys.modules if name.startswith(("tensorflow", "apache_beam"))]
del child.Worker
assert len(datasets.load({name!r}, split="train", **options)) == len(first["train"])
"""
    output_of(PYTHON, "-c", program)
    theirs = prepared_by_tfds(name, tmp_path, monkeypatch, num_shards=3, beam_runner="FnApiRunner")
    assert contents(datasets.builder(name)) == contents(theirs)


def test_real_tensorflow_changes_nothing(mirror, tmp_path):
    write_sources("eurosat", mirror.folder)
    arguments = "prepare", "eurosat", "--mirror", mirror.url, "--no-verify"
    assert feedline_beside_tensorflow(*arguments, "--data-dir", tmp_path / "beside").returncode == 0
    output_of(*command(*arguments))
    beside = datasets.builder("eurosat", data_dir=tmp_path / "beside")
    assert contents(beside) == contents(datasets.builder("eurosat"))


def test_overwrite_builds_again_but_never_over_a_users_own_dataset(mirror, tmp_path):
    write_sources("forest_fires", mirror.folder)
    sources = {"mirror": mirror.url, "verify": False}
    assert len(datasets.load("forest_fires", split="train", **sources)) == 12
    table = mirror.folder / "forestfires.csv"
    table.write_text("".join(table.read_text().splitlines(True)[:5]))
    builder = datasets.builder("forest_fires")
    builder.download_and_prepare(overwrite=True, manual_dir=mirror.folder, **sources)
    assert len(builder.as_dataset("train")) == 4

    datasets.prepare_from_files("snli:1.1.0", table)
    with pytest.raises(Exception, match="no code that could build"):
        datasets.builder("snli").download_and_prepare(overwrite=True, **sources)


def test_a_store_gets_the_same_dataset(mirror):
    write_sources("gsm8k", mirror.folder)
    here, there = (datasets.builder("gsm8k", data_dir=place) for place in (None, "memory://tfds"))
    for builder in (here, there):
        builder.download_and_prepare(mirror=mirror.url, verify=False)
    assert contents(here) == contents(there)


def test_progress_shows_in_the_users_process(mirror, monkeypatch, capsys):
    write_sources("lambada", mirror.folder)
    monkeypatch.setattr("feedline.datasets.progress._watched", lambda: True)
    datasets.load("lambada", mirror=mirror.url, verify=False)
    shown = capsys.readouterr().err
    assert all(step in shown for step in ("lambada-dataset", "Encoding train", "Writing test"))


def test_configs_and_versions_are_those_of_tfds():
    ours, theirs = datasets.builder_cls("glue"), tfds.builder_cls("glue")
    assert list(ours.builder_configs) == list(theirs.builder_configs)
    listed = json.loads(output_of(*command("list", "glue", "--json")))["catalog"]
    assert [offer["name"] for offer in listed] == [f"glue/{c}" for c in theirs.builder_configs]
    assert "Did you mean 'mrpc'" in feedline("info", "glue/mrpx").stderr
    assert "has no version 9.0.0" in feedline("info", "glue:9.0.0").stderr


@pytest.mark.parametrize(
    ("name", "sources", "options", "words"),
    [
        ("forest_fires", {"forestfires.csv": "X\n1\n"}, [], "checksum of http://127.0.0.1"),
        ("forest_fires", {"forestfires.csv": "X\n1\n"}, ["--no-verify"], "KeyError: 'area'\nAt "),
        ("german_credit_numeric", {"german.data-numeric": "1 " * 9999}, ["--no-verify"], " ... "),
        ("samsum", {}, [], "must be supplied by hand"),
        ("samsum", {"other.json": ""}, ["--manual-dir"], "arxiv.org"),
        ("user_libri_text", {}, [], "on Kaggle"),
    ],
)
def test_a_failure_is_a_few_lines_and_leaves_nothing(
    name, sources, options, words, mirror, tmp_path
):
    for filename, text in sources.items():
        (mirror.folder / filename).write_text(text)
    options = options + [mirror.folder] * ("--manual-dir" in options)
    done = feedline("prepare", name, "--mirror", mirror.url, *options)
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr
    assert done.stderr.count("\n") <= 7
    assert len(done.stderr) < 1200
    assert built_files(tmp_path) == []


def test_a_beam_builder_names_beam_where_it_is_missing(mirror):
    write_sources("media_sum", mirror.folder)
    done = feedline_beside_tensorflow("prepare", "media_sum", "--manual-dir", mirror.folder)
    assert done.stderr.endswith("is not installed: pip install apache-beam\n")


@pytest.mark.parametrize("victim", ["child", "parent"])
def test_a_kill_leaves_no_process_and_no_half_of_a_dataset(victim, mirror, tmp_path):
    write_sources("samsum", mirror.folder)
    last = mirror.folder / "test.json"
    content = last.read_bytes()
    last.unlink()
    os.mkfifo(last)  # The builder waits here, with two splits written.
    words = command("prepare", "samsum", "--manual-dir", mirror.folder)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as parent:
        wait_until(lambda: list(tmp_path.glob("ours/samsum/*/*validation*")))
        family = psutil.Process(parent.pid).children(recursive=True)
        child = max(family, key=lambda process: process.memory_info().rss)
        os.kill((child if victim == "child" else parent).pid, signal.SIGKILL)
        error = parent.stderr.read()
    wait_until(lambda: not any(map(is_running, family)), 20)
    assert not list(tmp_path.glob("ours/samsum/[0-9]*"))
    if victim == "child":
        assert error.count("\n") == 1
        assert "samsum did not finish" in error
        assert built_files(tmp_path) == []
    last.unlink()
    last.write_bytes(content)
    output_of(*words)
    assert not list(tmp_path.glob("ours/samsum/incomplete*"))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_names_that_builders_import():
    ours, theirs = our_tfds.core, tfds.core
    assert str(ours.tfds_path("text", "glue.py")) == str(theirs.tfds_path("text", "glue.py"))
    assert str(ours.utils.tfds_path()) == str(theirs.utils.tfds_path())
    for core in (ours, theirs):
        for name in ours.dataset_builder.__all__:
            assert getattr(core.dataset_builder, name) is getattr(core, name)
        assert core.file_adapters.FileFormat is core.FileFormat
        assert core.file_adapters.DEFAULT_FILE_FORMAT is core.FileFormat.TFRECORD
        assert core.utils.Version is core.Version
    formats = [{f.name: f.value for f in core.file_adapters.FileFormat} for core in (ours, theirs)]
    assert formats[0] == formats[1]
    assert dict[str, our_tfds.typing.FeatureConnectorArg | None]
    assert dict[str, tfds.typing.FeatureConnectorArg | None]

    libraries = ours.utils.lazy_imports_utils
    assert (libraries.tensorflow, lazy_imports_utils.tensorflow.int32) == (our_tf, tf.int32)
    for library, member in (
        ("pandas", "DataFrame"),
        ("parquet", "read_table"),
        ("tree", "flatten"),
    ):
        found = [
            getattr(getattr(each, library), member) for each in (libraries, lazy_imports_utils)
        ]
        assert found[0] is found[1]
