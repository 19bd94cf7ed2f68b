"""Arrays and iterables of dicts."""

import datetime
import math

import numpy as np
import pytest
from own_data import column, rows
from PIL import Image

from feedline import datasets
from feedline.datasets import features, prepare_from_examples
from feedline.pipeline import Dataset

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EXAMPLES = [{"x": math.pi, "y": "b"}, {"x": 1e300, "y": "a"}]
COLUMNS = {"x": np.array([math.pi, 1e300]), "y": np.array(["b", "a"])}


@pytest.mark.parametrize(
    "make",
    [
        lambda: EXAMPLES,
        lambda: tuple(EXAMPLES),
        lambda: iter(EXAMPLES),
        lambda: COLUMNS,
        lambda: {"x": [math.pi, 1e300], "y": ["b", "a"]},
        lambda: {"x": (math.pi, 1e300), "y": ("b", "a")},
        lambda: {"train": COLUMNS},
        lambda: {"train": iter(EXAMPLES), "extra": EXAMPLES},
        lambda: pytest.importorskip("pandas").DataFrame(EXAMPLES),
        lambda: Dataset.from_tensor_slices(COLUMNS),
    ],
)
def test_every_form_of_the_same_data(make):
    builder = prepare_from_examples("own", make(), label="y")
    assert rows(builder) == [{"x": math.pi, "y": 1}, {"x": 1e300, "y": 0}]
    assert builder.info.features["y"].names == ["a", "b"]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint64", "float16", "float64"])
@pytest.mark.parametrize("shape", [(3,), (3, 2, 4)])
def test_arrays_keep_their_dtype_and_values(dtype, shape):
    array = (np.random.default_rng(0).random(shape) * 100).astype(dtype)
    if dtype == "uint64":
        array.flat[0] = 2**64 - 1
    prepare_from_examples("own", array)
    found = datasets.load("own", split="train", batch_size=-1)["input"].numpy()
    np.testing.assert_array_equal(found, array, strict=True)


def test_a_pair_is_inputs_and_labels():
    pair = np.eye(3, dtype=np.float32), np.array([5, 9, 5])
    prepare_from_examples("own", {"train": pair, "test": (pair[0][:0], pair[1][:0])})
    splits = datasets.load("own", as_supervised=True)
    np.testing.assert_equal(list(splits["train"].as_numpy_iterator()), list(zip(*pair)))
    assert len(splits["test"]) == 0


def test_a_generator_may_refill_one_array_and_vary_its_size():
    def generate():
        buffer = np.zeros((3, 3))
        for size in (1, 2, 3):
            buffer[:] = size
            yield {"x": buffer[:size, :size]}

    builder = prepare_from_examples("own", generate())
    assert builder.info.features["x"].shape == (None, None)
    assert column(builder, "x") == [[[size] * size] * size for size in (1, 2, 3)]


def test_a_generator_may_refill_one_image():
    def generate():
        pixels = np.zeros((1, 1, 3), np.uint8)
        for value in range(3):
            pixels[:] = value
            yield {"image": pixels}

    declared = features.FeaturesDict({"image": features.Image()})
    builder = prepare_from_examples("own", generate(), features=declared)
    assert column(builder, "image") == [[[[value] * 3]] for value in range(3)]


def test_photos_by_path_or_as_pillow_images(tmp_path):
    photo = Image.new("RGB", (2, 1), (1, 2, 3))
    photo.save(tmp_path / "a.png")
    builder = prepare_from_examples("own", ({"image": p} for p in (photo, tmp_path / "a.png")))
    assert column(builder, "image") == [[[[1, 2, 3]] * 2]] * 2


def test_gaps_in_a_data_frame():
    frame = pytest.importorskip("pandas").DataFrame({"text": ["a", None, ""], "y": [1, None, 0]})
    with pytest.warns(
        UserWarning, match="where it has no value, first at split 'train', example 1"
    ):
        builder = prepare_from_examples("own", frame, label="y")
    assert (column(builder, "text"), column(builder, "y")) == (["a", "", ""], [1, -1, 0])
    assert builder.info.features["y"].names == ["0", "1"]


def test_a_data_frame_as_the_inputs_of_a_pair():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"n": [1], "day": pandas.to_datetime(["2024-01-02 03:04"])})
    builder = prepare_from_examples("own", (frame, frame["n"]), features={"input/day": "text"})
    assert rows(builder) == [{"input": {"n": 1, "day": "2024-01-02T03:04:00"}, "label": 1}]


def test_a_masked_value_is_a_gap():
    with pytest.warns(UserWarning, match="NaN where it has no value"):
        builder = prepare_from_examples("own", np.ma.array([1, 2], mask=[1, 0]))
    np.testing.assert_equal(column(builder, "input"), [math.nan, 2])


def test_whole_features_are_used_as_given():
    declared = features.FeaturesDict({"x": np.int8, "y": features.ClassLabel(names=["b", "a"])})
    builder = prepare_from_examples("own", iter([{"x": 1, "y": "a"}]), features=declared, label="y")
    assert (rows(builder), builder.info.supervised_keys) == ([{"x": 1, "y": 1}], ("x", "y"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1], "b": [1, 2]}, "differ in length: {'a': 1, 'b': 2}"),
        ([{"a": 1}, (1,)], "example 1: expected a dict, and got a tuple"),
        ([{"a": np.zeros(2)}, {"a": np.zeros((2, 2))}], r"example 1: 'a' has the shape \(2, 2\)"),
        ([{"a": np.zeros(2)}, {"a": None}], "example 1: the array 'a' is missing"),
        ([{"a": np.zeros(2)}, {"a": "x"}], "Give it one type"),
        ([{"a": datetime.date(2024, 1, 2)}], "no feature stores the date in 'a'"),
        ([{1: 2}], "name must be text"),
        ((np.zeros(2),) * 3, "a pair of inputs and labels"),
        (((np.zeros(2),) * 2,) * 2, "in a dict by their names"),
        ([], "nothing to store"),
        ("table.csv", "prepare_from_files"),
    ],
)
def test_what_cannot_be_stored_is_named(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        prepare_from_examples("own", data)


def test_a_prepared_version_stays_unless_asked():
    prepare_from_examples("own", [{"a": 1}])
    with pytest.raises(FileExistsError, match=r"already prepared.*overwrite=True"):
        prepare_from_examples("own", [{"b": "x"}])
    with pytest.raises(ValueError, match="no uint8"):
        prepare_from_examples("own", [{"b": -1}], features={"b": "uint8"}, overwrite=True)
    assert rows(datasets.builder("own")) == [{"a": 1}]
    assert rows(prepare_from_examples("own", [{"b": "x"}], overwrite=True)) == [{"b": "x"}]


def test_load_finds_configs_and_the_newest_version():
    prepare_from_examples("own/small:1.0.0", [{"a": 1}])
    prepare_from_examples("own/small:1.10.0", [{"a": 2}])
    assert rows(datasets.builder("own/small")) == [{"a": 2}]


def test_a_name_of_the_catalogue_is_refused():
    with pytest.raises(ValueError, match="'my_mnist'"):
        prepare_from_examples("mnist", [{"a": 1}])


def test_arrays_whose_common_dtype_would_round_them_are_refused():
    examples = [{"x": np.array([2**53 + 1])}, {"x": np.array([0.5])}]
    with pytest.raises(ValueError, match="float64 and int64"):
        datasets.prepare_from_examples("mixed", examples)


def test_a_time_as_text_keeps_its_nanoseconds():
    times = ["2020-01-02T03:04:05", "2020-01-02T03:04:05.000000007"]
    data = {"time": np.array(times, "datetime64[ns]")}
    builder = datasets.prepare_from_examples("times", data, features={"time": "text"})
    assert [example["time"].decode() for example in builder.as_data_source("train")] == times
