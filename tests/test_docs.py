"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from real_data import ROOT
from small_datasets import prepare_small_datasets

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = {
    "clusters-and-stores.md": ["fsspec"],
    "inspecting.md": ["pandas"],
    "training.md": ["jax", "torch"],
}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def program_of(page):
    """The page's Python blocks, each on the lines where it stands, so that tracebacks fit."""
    lines, inside = [], False
    for line in page.read_text().splitlines():
        lines.append(line if inside and not line.startswith("```") else "")
        inside = line == "```python" if line.startswith("```") else inside
    return "\n".join(lines)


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
