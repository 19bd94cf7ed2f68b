import pytest
from own_data import write_tree

from feedline import datasets


@pytest.fixture(autouse=True)
def _own_data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def prepare(tmp_path):
    """Prepares one file's content, or a folder given as a dict of contents by path."""

    def prepare(content, filename="table.csv", **options):
        is_folder = isinstance(content, dict)
        root = write_tree(tmp_path / "my [files]", content if is_folder else {filename: content})
        path = root if is_folder else root / filename
        return datasets.prepare_from_files("own", path, overwrite=True, **options)

    return prepare
