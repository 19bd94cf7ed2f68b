"""`read` on an S3 server and on a Hugging Face hub, both on loopback."""

import io
import json
import os
import subprocess
import sys
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from http_server import serve
from hub_server import REPOSITORY, serve_hub
from PIL import Image
from s3_server import s3_server, s3_url  # noqa: F401

import feedline as fl
from feedline.engine import files

CARD = """---
configs:
- config_name: default
  data_files:
  - {split: train, path: data/fit-*}
  - {split: test, path: data/held-*}
---
"""


def parquet_folder(root):
    """Shards of 10 numbers, beside a column that is far larger."""
    (root / "data").mkdir(parents=True)
    (root / "README.md").write_text(CARD)
    for shard, name in enumerate(["fit-0", "fit-1", "fit-2", "held-0"]):
        ballast = [np.random.default_rng(row).bytes(200_000) for row in range(10)]
        table = pa.table({"cls": range(10 * shard, 10 * shard + 10), "ballast": ballast})
        pq.write_table(table, root / f"data/{name}.parquet", row_group_size=5)
    return root


def tar_folder(root):
    root.mkdir(parents=True, exist_ok=True)
    for shard in range(3):
        with tarfile.open(root / f"train-{shard}.tar", "w") as archive:
            for number in range(10 * shard, 10 * shard + 10):
                member = tarfile.TarInfo(f"{number}.cls")
                member.size = len(content := str(number).encode())
                archive.addfile(member, io.BytesIO(content))
    return root


def upload(folder, url):
    for path in filter(os.path.isfile, folder.rglob("*")):
        files.copy(path, f"{url}/{path.relative_to(folder)}")


def numbers(dataset):
    return [int(row["cls"]) for row in dataset]


@pytest.mark.parametrize(
    ("make", "pattern"), [(parquet_folder, "data/fit-*"), (tar_folder, "train-{0..2}.tar")]
)
def test_s3_gives_what_the_disk_does(tmp_path, s3_url, make, pattern):  # noqa: F811
    upload(folder := make(tmp_path / "set"), s3_url)
    shuffled = numbers(fl.read(folder, columns=["cls"]).shuffle(seed=1))
    assert sorted(shuffled) == list(range(30))
    for url in (s3_url, f"{s3_url}/", f"{s3_url}/{pattern}"):
        assert numbers(fl.read(url, columns=["cls"]).shuffle(seed=1)) == shuffled
    assert numbers(fl.read(s3_url, "train[8:12]")) == [8, 9, 10, 11]


def test_photos_are_read_from_s3(tmp_path, s3_url):  # noqa: F811
    for shade, name in enumerate(["cat", "dog"]):
        (tmp_path / "set" / name).mkdir(parents=True)
        Image.new("L", (1, 1), shade).save(tmp_path / "set" / name / "a.png")
    upload(tmp_path / "set", s3_url)
    rows = fl.read(s3_url).as_numpy_iterator()
    assert sorted((row["label"], row["image"].max()) for row in rows) == [(0, 0), (1, 1)]


def test_a_web_address_may_have_a_query(tmp_path):
    pytest.importorskip("aiohttp")
    pytest.importorskip("fsspec")
    with serve(parquet_folder(tmp_path / "set")) as server:
        url = f"{server.url}/data/fit-1.parquet?signature=a/b"
        assert numbers(fl.read(url, columns=["cls"])) == list(range(10, 20))


def read_from_hub(hub, home, *paths):
    """In a process of its own, since huggingface_hub reads HF_ENDPOINT when it is imported."""
    pytest.importorskip("huggingface_hub")
    program = (
        "import feedline as fl, sys\n"
        "print([[int(r['cls']) for r in fl.read(url, columns=['cls'])] for url in sys.argv[1:]])"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))}
    environment |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_HUB_DISABLE_TELEMETRY": "1"}
    environment |= dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1")
    urls = [f"hf://datasets/{REPOSITORY}{path}" for path in paths]
    command = [sys.executable, "-P", "-c", program, *urls]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_the_hub_gives_parquet_and_only_the_bytes_that_are_needed(tmp_path):
    with serve_hub(parquet_folder(tmp_path / "set")) as hub:
        hub.drops = 1
        found = read_from_hub(hub, tmp_path / "home", "", "/data/held-*")
    assert found == [list(range(30)), list(range(30, 40))]
    assert (hub.drops, hub.further_pages > 0) == (0, True)
    assert hub.bytes_sent < (tmp_path / "set/data/fit-0.parquet").stat().st_size / 2


def test_the_hub_gives_tar_shards_over_dropped_connections(tmp_path):
    with serve_hub(tar_folder(tmp_path / "set")) as hub:
        hub.drops = 1
        found = read_from_hub(hub, tmp_path / "home", "", "/train-{1..2}.tar")
    assert found == [list(range(30)), list(range(10, 30))]
    assert (hub.drops, hub.further_pages > 0) == (0, True)
