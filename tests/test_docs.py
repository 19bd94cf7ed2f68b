"""The manual's examples run, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from real_data import ROOT
from small_datasets import prepare_small_datasets

from feedline.engine.image import codecs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = {
    "README.md": ["torch"],
    "clusters-and-stores.md": ["fsspec"],
    "inspecting.md": ["pandas"],
    "language-models.md": ["tokenizers"],
    "training.md": ["albumentations", "jax", "torch"],
}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def program_of(page):
    """The page's Python blocks, each on the lines where it stands, so that tracebacks fit."""
    lines, inside = [], False
    for line in page.read_text().splitlines():
        lines.append(line if inside and not line.startswith("```") else "")
        inside = line == "```python" if line.startswith("```") else inside
    return "\n".join(lines)


def write_parquet_photos(folder):
    """Laid out as on Hugging Face's hub."""
    label = {"_type": "ClassLabel", "names": ["cat", "dog"]}
    features = {"image": {"_type": "Image"}, "label": label}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    image = {"bytes": codecs.encode_png(np.zeros((8, 8, 3), np.uint8)), "path": "a.png"}
    table = pa.table({"image": [image] * 80, "label": [0, 1] * 40}, metadata=metadata)
    (folder / "data").mkdir(parents=True)
    for split in ("train", "test"):
        pq.write_table(table, folder / "data" / f"{split}-00000-of-00001.parquet")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    prepare_small_datasets(folder := tmp_path_factory.mktemp("prepared"))
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if program_of(p).strip()], ids=lambda p: p.name)
def test_examples_run(page, prepared, tmp_path):
    if missing := [name for name in OPTIONAL.get(page.name, []) if not find_spec(name)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    shutil.copytree(prepared, tmp_path / "data")
    (tmp_path / "work").mkdir()
    if page.name in ("README.md", "reading.md"):
        write_parquet_photos(tmp_path / "work" / "photos")
    (script := tmp_path / f"{page.stem}_page.py").write_text(program_of(page))
    environment = {**os.environ, "FEEDLINE_DATA_DIR": str(tmp_path / "data")}
    result = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path / "work",
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@every_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
