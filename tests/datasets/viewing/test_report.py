import collections
import contextlib
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_files import picture
from pages import Page, needs_chromium, render
from PIL import Image
from real_data import DATA, needs_real_data
from viewed_datasets import MARKUP, prepare_flawed, prepare_hostile, prepare_in_order, run

from feedline.datasets import features
from feedline.datasets.viewing.report import duplicates, survey
from feedline.datasets.viewing.report.distribution import Distribution
from feedline.datasets.viewing.report.survey import Survey


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    return prepare_flawed(tmp_path_factory.mktemp("flawed"))


def report(folder, tmp_path):
    outcome = run("report", folder, "-o", tmp_path / "report.html")
    assert (outcome.status, outcome.err) == (0, "")
    return Page((tmp_path / "report.html").read_text("utf-8")), outcome.out


def test_every_planted_flaw_is_found(flawed, tmp_path):
    page, printed = report(flawed.data_dir, tmp_path)
    assert re.findall(r"(\d+)  (.*)", printed) == [
        ("5", "missing values"),
        ("1", "undecodable examples"),
        ("2", "duplicates within a split"),
        ("1", "duplicates across splits"),
    ]
    for row in (
        ["cat (0)", "4", "2"],
        ["dog (1)", "4", "1"],
        ["unseen (2)", "0", "0"],
        ["no label (-1)", "1", "0"],
        ["image", "width", "40"],
        ["age", "absent", "1 (10%)", "0"],
        ["label", "no label", "1 (10%)", "0"],
        ["name", "empty text", "1 (10%)", "0"],
        ["weight", "NaN", "2 (20%)", "0"],
        ["train", "2", "", "1"],
        ["train", "0", "", "1"],
    ):
        assert row in page.rows
    (failure,) = [row[1] for row in page.rows if row[0] == "train[3]"]
    assert re.search("JPEG.*cut short.*'image'", failure)
    assert "train[0], train[1], train[2]" in page.text
    assert "train[6], test[0]" in page.text
    page.assert_inert()


def test_sizes_and_lengths_are_those_of_the_sound_examples(flawed):
    distributions = Survey(flawed).distributions
    heights, lengths = distributions["image", "height"], distributions["tokens", "length"]
    assert np.repeat(heights.values, heights.counts).tolist() == [
        *[24, 24, 24, 28, 29, 30, 30, 31, 32, 33, 44, 45]
    ]
    assert dict(zip(lengths.values, lengths.counts)) == {0: 4, 1: 4, 2: 3, 3: 1}


def test_nested_sequences_and_equal_looking_values(tmp_path):
    nested = [[[b"a"], [b"b"]], [[b"a", b"b"]], [[b"ab"]], [[], [b"a", b"b"]], [], [[b"ab"]]]
    declared = {"words": features.Sequence(features.Sequence(features.Text()))}
    splits = {"train": [{"words": words} for words in nested], "empty": []}
    found = Survey(prepare_in_order(tmp_path, "nested", declared, splits))
    assert [group.places for group in found.duplicates[""].groups] == [[("train", 2), ("train", 5)]]
    assert found.distributions["words", "length"].counts.tolist() == [1, 3, 2]
    assert found.distributions["words", "inner length"].counts.tolist() == [1, 4, 2]


@pytest.mark.parametrize("chunk", [1, 3, 1000])
def test_findings_are_those_of_a_plain_count_in_chunks_of_any_size(chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_CHUNK_EXAMPLES", chunk)
    rng = np.random.default_rng(0)

    def some(values):
        return rng.choice(values, rng.integers(3)).tolist()

    rows = [
        {
            "age": [None, 0][rng.integers(2)],
            "words": [some(["", "a"]) for _ in range(rng.integers(2))],
            "wave": some([0.0, np.nan]),
        }
        for _ in range(120)
    ]
    declared = {
        "age": features.Scalar(np.int64, optional=True),
        "words": features.Sequence(features.Sequence(features.Text())),
        "wave": features.Tensor(shape=(None,), dtype=np.float32),
    }
    found = Survey(prepare_in_order(tmp_path, "mixed", declared, {"train": rows}))
    assert found.duplicates[""].counts == {("train", "train"): 120 - len(set(map(repr, rows)))}
    assert {gap: counts["train"] for gap, counts in found.gaps.items()} == {
        ("age", "absent"): sum(row["age"] is None for row in rows),
        ("words", "empty text"): sum(any("" in x for x in row["words"]) for row in rows),
        ("wave", "NaN"): sum(np.isnan(row["wave"]).any() for row in rows),
    }
    lengths = found.distributions["wave", "length"]
    assert lengths.counts.tolist() == np.bincount([len(row["wave"]) for row in rows]).tolist()


def test_duplicates_are_found_across_the_runs_on_disk(monkeypatch):
    monkeypatch.setattr(duplicates, "_RUN_ENTRIES", 50)
    rng = np.random.default_rng(0)
    words = rng.integers(2**64, size=(300, 2), dtype=np.uint64)
    words[:100, 0] = words[100:200, 0]  # Equal in their first word only.
    drawn = {"a": rng.integers(300, size=400), "b": rng.integers(300, size=200)}
    with contextlib.closing(duplicates.Digests(list(drawn))) as digests:
        for split, numbers in drawn.items():
            for positions in np.array_split(np.arange(len(numbers)), 20):
                digests.add(words[numbers[positions]], split, positions)
        found = digests.duplicates()
    assert found.counts == {
        (a, b): np.isin(drawn[a], drawn[b]).sum() - (a == b) * len(set(drawn[a]))
        for a in drawn
        for b in drawn
    }
    sizes = collections.Counter(np.concatenate(list(drawn.values())))
    shared = sorted((sizes[n] for n in np.intersect1d(*drawn.values())), reverse=True)
    assert [group.size for group in found.groups] == shared[: duplicates.GROUPS_KEPT]
    for group in found.groups:
        assert len({drawn[split][position] for split, position in group.places}) == 1


def test_the_steps_of_an_episode_may_differ_in_shape(tmp_path):
    cloud = features.Tensor(shape=(None,), dtype=np.int32, encoding="zlib")
    declared = {"steps": features.Dataset({"cloud": cloud, "view": features.Image()})}
    steps = [{"cloud": np.arange(n, dtype=np.int32), "view": picture(n)} for n in (2, 3, 7)]
    builder = prepare_in_order(tmp_path, "episodes", declared, {"train": [{"steps": steps}]})
    page, _ = report(builder.data_dir, tmp_path)
    assert "Every example was read" in page.text
    assert page.text.count("median 3, mean 4") == 2


def test_bools_and_text_with_few_values_count_as_classes(tmp_path):
    rows = [{"port": "SSC"[n % 3], "id": f"p{n // 2}", "alive": n < 9} for n in range(600)]
    declared = {"port": features.Text(), "id": features.Text(), "alive": np.bool_}
    builder = prepare_in_order(tmp_path, "people", declared, {"train": rows})
    page, _ = report(builder.data_dir, tmp_path)
    counted = [row for row in page.rows if len(row) == 2 and row[1].isdecimal()]
    assert counted == [
        ["False", "591"],
        ["True", "9"],
        ["S", "400"],
        ["C", "200"],
        ["train", "100"],
    ]
    assert page.text.count("length in bytes") == 1


def test_a_flipped_byte_and_a_lost_shard_are_reported(tmp_path):
    splits = {name: [{"text": f"line {n}"} for n in range(30)] for name in ("train", "test")}
    builder = prepare_in_order(tmp_path, "lines", {"text": features.Text()}, splits)
    train, test = (Path(builder.info.splits[name].filepaths[0]) for name in splits)
    train.write_bytes(train.read_bytes().replace(b"line 17", b"lime 17"))
    test.unlink()
    page, _ = report(builder.data_dir, tmp_path)
    assert "1 in train, 30 in test" in page.text
    assert any(row[0] == "train[17]" and train.name in row[1] for row in page.rows)


def test_memory_does_not_grow_with_the_dataset(tmp_path):
    def peak(count):
        rng = np.random.default_rng(0)
        rows = [{"text": rng.bytes(4000), "x": rng.random(40, np.float32)} for _ in range(count)]
        declared = {"text": features.Text(), "x": features.Sequence(np.float32)}
        builder = prepare_in_order(tmp_path / str(count), "big", declared, {"train": rows})
        tracemalloc.start()
        try:
            assert Survey(builder).distributions["x", "value"].total == 40 * count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4800) < 1.2 * peak(1200)


@given(st.lists(st.floats() | st.integers(-50, 50), min_size=1), st.integers(1, 4))
def test_a_distribution_counts_every_finite_number(numbers, parts):
    numbers, distribution = np.array([*numbers, 0.5, 3], np.float64), Distribution()
    for part in np.array_split(numbers, parts):
        distribution.add(part)
    finite = numbers[np.isfinite(numbers)]
    assert (distribution.low, distribution.high) == (finite.min(), finite.max())
    assert distribution.median == pytest.approx(2 * np.median(finite / 2))
    edges, counts = distribution.histogram(8)
    assert counts.sum() == len(finite)
    assert len(edges) - 1 == len(counts) <= 8
    assert np.isfinite(edges).all()


def test_many_values_are_rounded_and_keep_their_shape():
    numbers, distribution = np.random.default_rng(0).normal(1e9, 50, 100_000), Distribution()
    for part in np.array_split(numbers, 50):
        distribution.add(part)
    assert len(distribution.values) <= 4096
    assert distribution.mean == pytest.approx(numbers.mean(), abs=1e-3)
    edges, counts = distribution.histogram(10)
    np.testing.assert_allclose(counts, np.histogram(numbers, edges)[0], atol=300)


@pytest.mark.parametrize("with_image", [False, True])
def test_text_from_the_data_stays_text(with_image, tmp_path):
    page, _ = report(prepare_hostile(tmp_path, with_image=with_image).data_dir, tmp_path)
    page.assert_inert()
    assert MARKUP + r"\x1b[2J" in page.text
    assert len(page.all("style")) == 1


@needs_real_data
def test_episodes_of_a_robot(tmp_path):
    page, _ = report(DATA / "tfds_dirs/bridge_dataset", tmp_path)
    assert "Every example was read" in page.text
    assert ["val", "0", "25", ""] in page.rows  # Its two shards are copies of one another.
    assert len(page.all("img")) >= 12


@needs_chromium
def test_the_page_in_chromium(tmp_path):
    written, _ = report(prepare_hostile(tmp_path).data_dir, tmp_path)
    dom = render(tmp_path / "report.html", tmp_path / "page.png", (1200, 2400))
    assert "<title>hostile/1.0.0 · Feedline report</title>" in dom
    assert Page(dom).elements == written.elements
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB")).reshape(-1, 3)
    assert (pixels == (0x46, 0x78, 0xD0)).all(axis=1).sum() > 1000  # The style sheet drew a bar.
    assert (np.ptp(pixels, axis=1) > 60).sum() > 30_000  # And the pictures loaded.
