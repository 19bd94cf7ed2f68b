"""Metadata and records that claim more than a limit allows, read with 1 GiB of memory."""

import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from feature_cases import prepare

from feedline import datasets
from feedline.datasets import features as f
from feedline.engine.errors import ResourceExhaustedError
from feedline.engine.util import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")

CAP = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))"

READ_TEXT = """
from feedline import datasets, pipeline

for read in (
    lambda: list(pipeline.TextLineDataset("endless.txt")),
    lambda: list(pipeline.experimental.CsvDataset("endless.txt", [""])),
    lambda: datasets.prepare_from_files("own", "endless.txt", data_dir="."),
    lambda: datasets.prepare_from_files("own", "wide.jsonl", data_dir="."),
):
    try:
        read()
    except Exception as error:
        print(repr(error).partition("FEEDLINE_MAX_")[2].partition(".")[0])
"""

READ_EACH = """
import os
from feedline import datasets

for name in os.listdir():
    try:
        builder = datasets.builder_from_directory(f"{name}/demo/1.0.0")
        getattr(builder.info.features["x"], "names", None)
        next(iter(builder.as_dataset("train", batch_size=2)))
    except Exception as error:
        print(name, type(error).__name__, str(error).replace("\\n", " "))
"""

TOO_LARGE, TOO_DEEP = "FEEDLINE_MAX_RECORD_BYTES", "FEEDLINE_MAX_NESTING_DEPTH"
HUGE = (10**6, 10**6)


def zeros(mebibytes):
    """The start of a zlib stream of so many zeros."""
    stream = zlib.compressobj()
    first, later = (stream.compress(bytes(2**20)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + later * (mebibytes - 1)


def declared(feature):
    return json.dumps(f.FeaturesDict({"x": feature}).to_json())


def tensor(shape, **options):
    return declared(f.Tensor(shape=shape, dtype=np.uint8, **options))


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def embedded(text):
    name = "tensorflow_datasets.core.features.features_dict.FeaturesDict"
    return json.dumps({"pythonClassName": name, "jsonFeature": {"json": text}})


BOMB = zeros(1100)
NUMBERS = np.zeros(1, np.int64)
MANY = f.FeaturesDict(
    {f"{n}": f.Tensor(shape=(2**27,), dtype=np.int64, optional=True) for n in "abc"}
)

# The stored value, the features.json that is put in place of the true one, and the refusal.
CASES = {
    "shape": (NUMBERS, tensor(HUGE), TOO_LARGE),
    "shape_within_the_limit": (NUMBERS, tensor((2**30,)), "its shape needs 1073741824"),
    "stand_in": (b"", tensor(HUGE, encoding="bytes", optional=True), TOO_LARGE),
    "widened_stand_in": (NUMBERS, tensor((2**30,), optional=True), TOO_LARGE),
    "many_stand_ins": (NUMBERS, declared(MANY), TOO_LARGE),
    "sequence_length": (NUMBERS, declared(f.Sequence(np.int64, length=10**12)), TOO_LARGE),
    "classes": (NUMBERS, declared(f.ClassLabel(num_classes=10**12)), TOO_LARGE),
    "zlib_of_a_huge_shape": (BOMB, tensor(HUGE, encoding="zlib"), TOO_LARGE),
    "zlib_past_its_shape": (BOMB, tensor((4,), encoding="zlib"), "its shape's 4 bytes"),
    "zlib_of_any_length": (BOMB, tensor((None,), encoding="zlib"), TOO_LARGE),
    "zlib_past_its_stored_shape": (
        {"shape": np.array([2, 3]), "value": BOMB},
        tensor((None, None), encoding="zlib"),
        "its shape's 6 bytes",
    ),
    "rank": (NUMBERS, tensor((7,)).replace('"7"', ",".join(["99999"] * 10**5)), TOO_DEEP),
    "nesting": (NUMBERS, nested(65), TOO_DEEP),
    "endless_nesting": (NUMBERS, nested(10**6), TOO_DEEP),
    "embedded_nesting": (NUMBERS, embedded(nested(65)), TOO_DEEP),
    "endless_embedded_nesting": (NUMBERS, embedded(nested(10**6)), TOO_DEEP),
}


def run_capped(program, folder, **variables):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", **variables}
    command = [sys.executable, "-c", CAP + program]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def feature_for(value):
    if isinstance(value, dict):
        return {name: feature_for(part) for name, part in value.items()}
    return f.Text() if isinstance(value, bytes) else f.Tensor(shape=(None,), dtype=np.int64)


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    root = tmp_path_factory.mktemp("claims")
    for name, (value, document, _) in CASES.items():
        builder = prepare(
            datasets, root / name, {"x": feature_for(value)}, {"train": [{"x": value}]}
        )
        (builder.data_path / "features.json").write_text(document)
    output = run_capped(READ_EACH, root, FEEDLINE_MAX_RECORD_BYTES=str(2**30))
    return dict(line.split(" ", 1) for line in output.splitlines())


@pytest.mark.parametrize("name", CASES)
def test_a_huge_claim_is_refused_under_a_memory_cap(refusals, name):
    assert CASES[name][2] in refusals[name]


def test_endless_lines_and_rows_are_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "endless.txt").write_text("a" * 100)
    os.truncate(tmp_path / "endless.txt", 2**32)
    (tmp_path / "wide.jsonl").write_text(json.dumps(dict.fromkeys(range(100_001), 1)))
    named = run_capped(READ_TEXT, tmp_path).split()
    assert named == ["LINE_BYTES", "LINE_BYTES", "ROW_CHARACTERS", "COLUMNS"]


def test_a_claimed_count_does_not_size_a_whole_batch(tmp_path):
    folder = prepare(datasets, tmp_path, {"x": np.int64}, {"train": [{"x": 1}]}).data_path
    info = json.loads((folder / "dataset_info.json").read_text())
    info["splits"][0]["shardLengths"] = [10**12]
    (folder / "dataset_info.json").write_text(json.dumps(info))
    with pytest.raises(ResourceExhaustedError, match=TOO_LARGE):
        datasets.builder_from_directory(folder).as_dataset("train", batch_size=-1)


def test_the_manual_states_every_limit():
    rows = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8").splitlines()
    units = {"MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
    stated = {}
    for row in rows:
        if row.startswith("|") and "FEEDLINE_MAX_" in row:
            _, _, amount, variable, _ = row.split("|")
            number, *unit = amount.replace(",", "").split()
            stated[variable.strip("` ")] = int(number) * units.get("".join(unit), 1)
    defined = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert stated == {limit.variable: limit.default for limit in defined}
