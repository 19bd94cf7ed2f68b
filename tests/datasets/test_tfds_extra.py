"""What needs no TFDS of the `tfds` extra. tests/peers/test_tfds_catalog.py has the rest."""

import hashlib

import pytest
from http_server import serve

from feedline import datasets
from feedline.compat.tfds_child.failures import NeedsBucket, NeedsNetwork, explained
from feedline.datasets import tfds_files
from feedline.datasets.download import DownloadManager, NonMatchingChecksumError


@pytest.mark.parametrize("ask", [datasets.load, datasets.builder_cls, datasets.core.tfds_path])
def test_without_the_extra_an_error_names_it(ask, monkeypatch):
    monkeypatch.setattr(tfds_files, "root", lambda: None)
    monkeypatch.setattr(tfds_files, "entries", dict)
    with pytest.raises((ValueError, ImportError), match=r"pip install '\.\[tfds\]'"):
        ask("glue")


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        (NeedsBucket("gs://books/all.csv"), "reads gs://books/all.csv .* pip install gcsfs"),
        (NeedsNetwork("example.org"), "takes its info from example.org"),
        (ModuleNotFoundError(name="cv2"), "needs cv2, .* pip install opencv-python-headless"),
        (ModuleNotFoundError(name="tensorflow.python"), "needs .* the real TensorFlow"),
    ],
)
def test_a_need_is_found_under_the_errors_that_wrap_it(cause, advice):
    error = RuntimeError("While running a pipeline")
    error.__cause__ = cause
    with pytest.raises(RuntimeError, match=f"^TFDS's builder books {advice}"):
        raise explained("books", error)


def test_downloaded_checksums_hold_for_later_downloads(tmp_path):
    with serve(tmp_path) as server:
        digest = hashlib.sha256(b"good").hexdigest()
        lines = [f"{server.url}/{name}\t4\t{digest}\t{name}\n" for name in ("good", "evil")]
        (tmp_path / "sums.tsv").write_text("".join(lines))
        (tmp_path / "evil").write_text("evil")
        (tmp_path / "good").write_text("good")
        manager = DownloadManager(download_dir=tmp_path / "downloads")
        manager.download_checksums(f"{server.url}/sums.tsv")
        with pytest.raises(NonMatchingChecksumError):
            manager.download(f"{server.url}/evil")
        assert manager.download(f"{server.url}/good").read_text() == "good"
