"""`from_source` over lists, PyTorch's datasets and Hugging Face's."""

import datetime
import pickle
import threading
import time

import numpy as np
import pytest
from PIL import Image

from feedline.engine import dtypes
from feedline.engine.errors import InvalidArgumentError
from feedline.engine.ragged import RaggedTensorSpec
from feedline.engine.spec import TensorSpec
from feedline.pipeline import Dataset


class Computed:
    def __init__(self, size, function):
        self.size, self.function = size, function

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return self.function(index)


class Batched(Computed):
    def __getitems__(self, indices):
        return list(map(self.function, indices))


def listed(value):
    if isinstance(value, dict):
        return {key: listed(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(listed, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def outcomes(dataset):
    iterator, found = dataset.as_numpy_iterator(), []
    for _ in range(len(dataset)):
        try:
            found.append(listed(next(iterator)))
        except Exception as error:
            found.append(error)
    assert next(iterator, None) is None
    return found


def message(error):
    return "\n".join([str(error), *getattr(error, "__notes__", [])])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([2**40, 1], [2**40, 1]),
        ([0.1, 3], [0.1, 3.0]),
        (["é", ""], ["é".encode(), b""]),
        ([[], [1, 2]], [[], [1, 2]]),
        ([np.array([]), np.array([1])], [[], [1]]),
        (((1, "a"), (2, "b")), [(1, b"a"), (2, b"b")]),
        ([{"x": None}, {"x": "a"}], [{"x": b""}, {"x": b"a"}]),
        ([{"x": None}, {"x": [1]}], [{"x": []}, {"x": [1]}]),
        ([{"x": None, "y": 1}], [{"x": None, "y": 1}]),
        ([{"x": [None, 0.5]}, {"x": [None]}], [{"x": [np.nan, 0.5]}, {"x": [np.nan]}]),
        (
            [{"chat": []}, {"chat": [{"by": "a", "at": 1}, {"by": "b", "at": 2}]}],
            [{"chat": {"by": [], "at": []}}, {"chat": {"by": [b"a", b"b"], "at": [1, 2]}}],
        ),
        ([{"boxes": []}, {"boxes": [[1, 2]]}], [{"boxes": []}, {"boxes": [[1, 2]]}]),
    ],
)
def test_python_values_arrive_whole(rows, expected):
    assert repr(outcomes(Dataset.from_source(rows))) == repr(expected)


def test_images_and_torch_tensors_are_arrays():
    torch = pytest.importorskip("torch")
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    row = Image.fromarray(pixels), torch.ones(2, requires_grad=True), torch.ones(1).bfloat16()
    dataset = Dataset.from_source(torch.utils.data.Subset([row], [0, 0]))
    assert [spec.dtype.name for spec in dataset.element_spec] == ["uint8", "float32", "bfloat16"]
    assert outcomes(dataset) == [(pixels.tolist(), [1, 1], [1])] * 2


def test_a_signature_converts_and_makes_ragged_tensors():
    spec = TensorSpec([], dtypes.int8), RaggedTensorSpec([None, None], dtypes.int32)
    dataset = Dataset.from_source([(1, [[1], [2, 3]]), (300, [[1]])], spec)
    assert dataset[0][1].to_list() == [[1], [2, 3]]
    with pytest.raises(InvalidArgumentError, match="int8"):
        dataset[1]


@pytest.mark.parametrize(
    ("first", "later", "advice"),
    [
        (1, 1.5, "output_signature"),
        (1, 2**63, "output_signature"),
        (1, None, "Fill it in"),
        (1, "a", "output_signature"),
        (True, 2, "output_signature"),
        (0.5, 2**53 + 1, "output_signature"),
        ([[1]], [[1], [2, 3]], "output_signature"),
        (None, 1, "output_signature"),
    ],
)
def test_a_value_that_does_not_fit_names_its_row_and_field(first, later, advice):
    dataset = Dataset.from_source([{"x": first}] * 200 + [{"x": later}])
    with pytest.raises(InvalidArgumentError, match=rf"(?s)\['x'\].*{advice}.*element 200 of the"):
        dataset[200]


@pytest.mark.parametrize(
    ("holder", "advice"),
    [
        ([], "output_signature"),
        ([{"x": []}], r"\['x'\].*output_signature"),
        ([{"x": datetime.date.min}], r"\['x'\].*leave that field out"),
        ("imdb", "not a name"),
        ({"train": [1]}, "Pick one of its splits"),
        (iter([1]), "from_generator"),
        ({1, 2}, "from_generator"),
    ],
)
def test_what_cannot_be_a_source_is_refused_at_once(holder, advice):
    with pytest.raises((TypeError, ValueError, InvalidArgumentError), match=advice):
        Dataset.from_source(holder)


@pytest.mark.parametrize("kind", [Computed, Batched])
@pytest.mark.parametrize("failure", [IndexError, StopIteration, None])
def test_an_error_belongs_to_its_row_and_ends_no_epoch(kind, failure):
    def row(index):
        if index % 50 == 0 and failure:
            raise failure
        return {"x": index} if index % 50 else None

    for index, found in enumerate(outcomes(Dataset.from_source(kind(200, row)))):
        if index % 50:
            assert found == {"x": index}
        else:
            assert f"element {index} of the {kind.__name__}" in message(found)


def test_getitems_is_asked_for_many_and_must_answer_each():
    class Counting(Batched):
        calls = 0

        def __getitems__(self, indices):
            self.calls += 1
            return self.function(indices)

    holder = Counting(2000, list)
    assert outcomes(Dataset.from_source(holder).batch(2000)) == [list(range(2000))]
    assert holder.calls < 200
    with pytest.raises(TypeError, match="an element for each index"):
        Dataset.from_source(Counting(5, np.array))


def test_calls_come_one_at_a_time_and_in_order():
    calls, buffer = [], np.zeros(1, np.int64)

    def refill(index):
        buffer[0] = index
        time.sleep(0.0002)
        calls.append(index)
        return buffer

    source = Dataset.from_source(Computed(200, refill))
    calls.clear()
    seen = outcomes(source.shuffle(seed=0).map(lambda x: x[0], 4).prefetch(8))
    assert seen == calls != sorted(calls)
    loops = zip(*(source.prefetch(8).as_numpy_iterator() for _ in range(2)))
    assert list(map(listed, loops)) == [([index], [index]) for index in range(200)]


def test_parallel_calls_are_made_and_bounded():
    lock, active, most = threading.Lock(), set(), []

    def wait(index):
        with lock:
            active.add(index)
            most.append(len(active))
        time.sleep(0.02)
        active.remove(index)
        return index

    assert outcomes(Dataset.from_source(Computed(80, wait), num_parallel_calls=4)) == [*range(80)]
    assert 2 < max(most) <= 4


def test_a_state_resumes_and_is_refused_for_another_length_or_type():
    def loop(holder):
        return Dataset.from_source(holder).shuffle(seed=0).as_numpy_iterator()

    first = loop(list(range(20)))
    next(first)
    state, second = first.state_dict(), loop(list(range(20)))
    second.load_state_dict(state)
    assert list(second) == list(first)
    for other in list(range(21)), Computed(20, int):
        with pytest.raises(ValueError, match="other data"):
            loop(other).load_state_dict(state)


def test_it_pickles_after_it_has_run():
    dataset = Dataset.from_source(Computed(3, int))
    assert outcomes(dataset) == outcomes(pickle.loads(pickle.dumps(dataset))) == [0, 1, 2]


@pytest.fixture(scope="module")
def table():
    hf = pytest.importorskip("datasets")
    count = range(60)
    columns = {
        "number": np.arange(60, dtype=np.int32),
        "score": [None if n % 7 == 0 else n / 3 for n in count],
        "flag": [n % 2 == 0 for n in count],
        "text": [None if n % 9 == 0 else "é" * n for n in count],
        "tokens": [list(range(n % 5)) for n in count],
        "words": [["a"] * (n % 3) for n in count],
        "grid": [[[n, 1], [2, 3]] for n in count],
        "boxes": [[[0.5, n]] * (n % 3) for n in count],
        "meta": [{"id": n, "tag": "t"} for n in count],
        "chat": [[{"by": "a", "at": n}] * (n % 3) for n in count],
        "gaps": [None if n % 11 == 5 else n for n in count],
        "huge": np.arange(60, dtype=np.uint64) + np.uint64(2**63 - 50),
    }
    return hf.Dataset.from_dict(columns).shuffle(seed=0)


@pytest.mark.parametrize("form", [None, "numpy", "torch"])
def test_columns_of_hugging_face_equal_its_rows(table, form):
    def described(dataset):
        arrays = dataset.ignore_errors().as_numpy_iterator()
        return repr((dataset.element_spec, list(arrays)))

    for name in table.column_names:
        rows = table.with_format(form, [name])
        by_rows = Dataset.from_source(
            Computed(60, lambda at, rows=rows: rows.__getitems__([at])[0])
        )
        assert described(Dataset.from_source(rows)) == described(by_rows), name


def test_plain_columns_of_hugging_face_are_not_read_by_rows(table, monkeypatch):
    dataset = Dataset.from_source(table.remove_columns(["boxes", "gaps", "huge"]))
    monkeypatch.setattr(type(table), "__getitems__", None)
    assert [row["number"] for row in outcomes(dataset)] == list(table["number"])


def test_transforms_and_images_of_hugging_face_apply(table):
    doubled = table.with_transform(lambda rows: {"number": [2 * n for n in rows["number"]]})
    assert outcomes(Dataset.from_source(doubled)) == [{"number": 2 * n} for n in table["number"]]
    photos = type(table).from_dict({"photo": [Image.new("L", (2, 1), 7)] * 3})
    assert outcomes(Dataset.from_source(photos)) == [{"photo": [[7, 7]]}] * 3


def test_another_order_of_hugging_face_has_another_checksum(table):
    rows = table.select_columns(["number", "text"])
    same, again, other = (Dataset.from_source(rows.shuffle(seed))._node for seed in (1, 1, 2))
    assert same.checksum() == again.checksum() != other.checksum()
