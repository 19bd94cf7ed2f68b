"""Feedline installs from a wheel, from a git URL and as editable, and its types come with it.

The new environments borrow their libraries from this one, so nothing is downloaded. With
FEEDLINE_TEST_FULL_INSTALL=1, pip fetches them as it does for a user.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest
from http_server import serve
from real_data import ROOT

import feedline as fl
from feedline.datasets.catalog.oxford_iiit_pet.generated import write_archives

FULL = bool(os.environ.get("FEEDLINE_TEST_FULL_INSTALL"))
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]
PACKAGES = ("api", "engine", "pipeline", "datasets", "compat")

MAIN_JOB = """
import importlib.util, sys, warnings
import datasets as hugging_face

warnings.filterwarnings("error", module="feedline|__main__")
import feedline as fl
from feedline.compat import tf, tfds

assert hugging_face.Dataset.from_dict({"x": [1]})[0] == {"x": 1}
assert fl.datasets.__file__.startswith(sys.prefix)
assert not importlib.util.find_spec("tensorflow")
ds, info = fl.load(
    "oxford_iiit_pet:3.*.*", split="train", as_supervised=True, with_info=True, download=False
)
assert "Parkhi" in info.citation and isinstance(ds, tf.data.Dataset)
ds = ds.shuffle(seed=0).map(
    lambda x, y: (fl.image.resize(x, (128, 128)) / 255, y), num_parallel_calls=fl.AUTOTUNE
)
print([images.numpy().shape for images, labels in ds.batch(64).prefetch(fl.AUTOTUNE)])
"""

TYPED_JOB = """
from collections.abc import Sequence
from typing import Any, assert_type

import feedline as fl
from feedline.datasets.core import DatasetInfo

assert_type(ds := fl.load("mnist", split="train", batch_size=8), fl.Dataset)
assert_type(fl.load("mnist", split="train", with_info=True), tuple[fl.Dataset, DatasetInfo])
assert_type(fl.load("mnist", split=["train", "test"], as_supervised=True), Sequence[fl.Dataset])
assert_type(fl.load("mnist", split={"fit": "train"}), dict[str, fl.Dataset])
assert_type(fl.load("mnist", with_info=True), tuple[dict[str, fl.Dataset], DatasetInfo])
assert_type(fl.load("mnist", split="test", batch_size=-1), Any)
assert_type(fl.builder("mnist").as_dataset("train"), fl.Dataset)
assert_type(fl.builder("mnist").as_dataset(), dict[str, fl.Dataset])
assert_type(iter(ds.to_torch()), fl.Iterator)
assert_type(iter(ds.to_jax()), fl.Iterator)
assert_type(ds.to_keras().num_batches, int | None)

fl.load("mnist", split="train").shufle()  # refused
fl.load("mnist").shuffle()  # refused
fl.load("mnist", split="train", as_supervized=True)  # refused
fl.builder("mnist").as_dataset("train").shufle()  # refused
fl.image.resise  # refused
fl.laod  # refused
"""

pytestmark = [
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout"),
    pytest.mark.skipif(not any(distributions(name="datasets")), reason="needs Hugging Face's"),
    pytest.mark.timeout(1200),
]


def run(*command, **options):
    options["env"] = os.environ | {"CFLAGS": "-O0"} | options.get("env", {})  # It compiles sooner.
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new repository with the files of the working tree, and none of its build products."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *author, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def sdist(repository):
    build = "from setuptools import build_meta; build_meta.build_sdist('dist')"
    run(sys.executable, "-P", "-c", build, cwd=repository)
    return next(repository.glob("dist/*.tar.gz"))


@pytest.fixture(scope="module")
def wheel(sdist):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-cache-dir", "-w", sdist.parent, sdist)
    return next(sdist.parent.glob("*.whl"))


def test_the_sdist_and_the_wheel_hold_every_file_of_the_packages(repository, sdist, wheel):
    sources = set(run("git", "ls-files", *PACKAGES, cwd=repository).splitlines())
    kernels = {
        name for name in sources if (repository / name).read_bytes().startswith(b"# cython:")
    }
    assert kernels
    with tarfile.open(sdist) as archive:
        assert not sources - {name.partition("/")[2] for name in archive.getnames()}
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    built = {name.rpartition(".")[0] + ".abi3.so" for name in kernels}
    assert names == {f"feedline/{name.removeprefix('api/')}" for name in sources | built}


def test_without_a_compiler_the_install_says_what_it_needs(sdist, tmp_path):
    build = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        *OFFLINE,
        "--no-cache-dir",
        "-w",
        tmp_path,
        sdist,
    ]
    with pytest.raises(AssertionError, match="Feedline needs a C compiler"):
        run(*build, env={"CC": str(tmp_path / "missing")})


def install(folder, *target):
    """The Python of a new environment in `folder`."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    if FULL:
        run(*pip, *target, "datasets")
    else:
        site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        run(*pip, *OFFLINE, "--no-cache-dir", "--ignore-installed", *target)
    return python


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_main_job_beside_hugging_faces_datasets(
    request, repository, tmp_path, monkeypatch, source
):
    target = request.getfixturevalue("wheel") if source == "wheel" else f"git+file://{repository}"
    python = install(tmp_path / "venv", target)

    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    write_archives(tmp_path)
    with serve(tmp_path) as server:
        prepare = ["prepare", "oxford_iiit_pet:3.*.*", "--mirror", server.url, "--no-verify"]
        assert "train: 74 examples" in run(python.with_name("feedline"), *prepare)
    assert run(python, "-c", MAIN_JOB) == "[(64, 128, 128, 3), (10, 128, 128, 3)]\n"


def test_an_editable_install_works_inside_the_checkout_and_outside(repository, tmp_path):
    python = install(tmp_path / "venv", "--editable", repository)
    program = "import feedline as fl; print(fl.__file__, fl.load.__code__.co_filename, sep='\\n')"
    for folder in repository, tmp_path:
        found = run(python, "-c", program, cwd=folder).splitlines()
        assert found == [
            str(repository / name) for name in ("api/__init__.py", "datasets/loading.py")
        ]


@pytest.mark.skipif(not any(distributions(name="mypy")), reason="needs mypy")
def test_mypy_accepts_the_readme_and_refuses_misspellings(wheel, tmp_path):
    python = install(tmp_path / "venv", wheel)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "readme.py").write_text("".join(examples))
    (tmp_path / "names.py").write_text(f"from feedline import {', '.join(dir(fl))}")
    (tmp_path / "job.py").write_text(TYPED_JOB)
    mypy = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--allow-untyped-defs",
        "--python-executable",
        python,
    ]
    done = subprocess.run(
        [*mypy, "readme.py", "names.py", "job.py"], cwd=tmp_path, capture_output=True, text=True
    )
    lines = enumerate(TYPED_JOB.splitlines(), 1)
    refused = {f"job.py:{number}" for number, line in lines if line.endswith("# refused")}
    assert set(re.findall(r"(.*): error:", done.stdout)) == refused, done.stdout + done.stderr
