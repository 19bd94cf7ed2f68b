"""Forked workers read a store. Before fsspec 2025.3.2, they wait on their parent's event loop."""

import multiprocessing
import os
import tomllib

import pytest
from http_server import serve
from packaging.requirements import Requirement
from real_data import ROOT
from s3_server import s3_server, s3_url  # noqa: F401

from feedline.engine import files


@pytest.mark.parametrize("extra", ["stores", "s3"])
def test_the_declared_bounds_exclude_the_versions_that_hang(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    # Each release of s3fs asks for the fsspec of its own number.
    bounds = [
        requirement.specifier
        for requirement in map(Requirement, project["optional-dependencies"][extra])
        if requirement.name in ("fsspec", "s3fs")
    ]
    for version in "2024.10.0", "2025.2.0", "2025.3.0", "2025.3.1":
        assert not all(bound.contains(version) for bound in bounds)


@pytest.fixture(params=["http", "s3"])
def url(request, tmp_path):
    if request.param == "s3":
        files.write_bytes(url := f"{request.getfixturevalue('s3_url')}/a", b"0123")
        yield url
        return
    pytest.importorskip("fsspec")
    pytest.importorskip("aiohttp")
    (tmp_path / "a").write_bytes(b"0123")
    with serve(tmp_path) as server:
        yield f"{server.url}/a"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_read_what_their_parent_has_read(url):
    assert files.read_bytes(url) == b"0123"
    with multiprocessing.get_context("fork").Pool(2) as workers:
        reads = workers.starmap_async(files.read_range, [(url, at, at + 1) for at in range(4)])
        assert reads.get(60) == [b"0", b"1", b"2", b"3"]
