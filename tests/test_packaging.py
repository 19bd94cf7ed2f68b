"""Feedline installs from a wheel and from a git URL, and runs outside the checkout.

The new environments borrow their libraries from this one, so nothing is downloaded. With
FEEDLINE_TEST_FULL_INSTALL=1, pip fetches them as it does for a user.
"""

import os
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

from feedline.datasets.catalog.oxford_iiit_pet.generated import write_archives

FULL = bool(os.environ.get("FEEDLINE_TEST_FULL_INSTALL"))
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]
PACKAGES = ("engine", "pipeline", "datasets", "compat")

MAIN_JOB = """
import importlib.util, sys, warnings
import datasets as hugging_face

warnings.filterwarnings("error", module="feedline|__main__")  # Such as that of a missing C kernel.
from feedline import datasets
from feedline.compat import tf, tfds
from feedline.engine import image
from feedline.pipeline import AUTOTUNE

assert hugging_face.Dataset.from_dict({"x": [1]})[0] == {"x": 1}
assert datasets.__file__.startswith(sys.prefix)
assert not importlib.util.find_spec("tensorflow")
ds, info = datasets.load(
    "oxford_iiit_pet:3.*.*", split="train", as_supervised=True, with_info=True, download=False
)
assert "Parkhi" in info.citation and isinstance(ds, tf.data.Dataset)
ds = ds.shuffle(seed=0).map(
    lambda x, y: (image.resize(x, (128, 128)) / 255, y), num_parallel_calls=AUTOTUNE
)
print([images.numpy().shape for images, labels in ds.batch(64).prefetch(AUTOTUNE)])
"""

pytestmark = [
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout"),
    pytest.mark.skipif(not any(distributions(name="datasets")), reason="needs Hugging Face's"),
    pytest.mark.timeout(1200),
]


def run(*command, **options):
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
    kernels = {name for name in sources if name.endswith(".c")}
    assert kernels
    with tarfile.open(sdist) as archive:
        assert not sources - {name.partition("/")[2] for name in archive.getnames()}
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    built = {name.removesuffix(".c") + ".abi3.so" for name in kernels}
    assert {name for name in names if not name.endswith(".c")} == {
        f"feedline/{name}" for name in (sources - kernels) | built
    }


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_main_job_beside_hugging_faces_datasets(
    request, repository, tmp_path, monkeypatch, source
):
    target = request.getfixturevalue("wheel") if source == "wheel" else f"git+file://{repository}"
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    if FULL:
        run(*install, target, "datasets")
    else:
        site = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        run(*install, *OFFLINE, "--no-cache-dir", "--ignore-installed", target)

    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    write_archives(tmp_path)
    with serve(tmp_path) as server:
        prepare = ["prepare", "oxford_iiit_pet:3.*.*", "--mirror", server.url, "--no-verify"]
        assert "train: 74 examples" in run(python.with_name("feedline"), *prepare)
    assert run(python, "-c", MAIN_JOB) == "[(64, 128, 128, 3), (10, 128, 128, 3)]\n"
