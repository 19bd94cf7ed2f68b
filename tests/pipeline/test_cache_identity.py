"""A file cache is used exactly when all that decides its elements is unchanged."""

import os
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest

from feedline.compat import tf, tf1
from feedline.pipeline import Dataset


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("own_settings", None)


def listed(ds):
    return [np.asarray(x).tolist() for x in ds.as_numpy_iterator()]


def stamp():
    found = os.stat("c.feedline-cache")
    return found.st_ino, found.st_mtime_ns


def assert_follows(make, change):
    """`make(n)` and `change(n)` give other elements for each n."""
    seen = []
    for n in 2, 3:
        change(n)
        expected = listed(make(n))
        assert expected not in seen
        seen.append(expected)
        ds = make(n).cache("c")
        assert listed(ds) == expected

        files = {name: os.stat(name).st_mtime_ns for name in os.listdir() if name[-4:] != "lock"}
        assert listed(make(n).cache("c")) == expected
        assert {name: os.stat(name).st_mtime_ns for name in files} == files


# Each is a program in which `N` is a number, and whose last line is a dataset.
PROGRAMS = {
    "a traced constant": "ds.map(lambda x: x * N)",
    "a traced attribute": "ds.map(lambda x: tf.strings.as_string(x, width=N))",
    "a traced branch": "ds.map(lambda x: x * N if x > 1 else x)",
    "a filter": "ds.filter(lambda x: x < N)",
    "an inner dataset": "ds.flat_map(lambda x: tf.data.Dataset.range(x).take(N))",
    "a captured dataset": "inner = ds.map(lambda x: x + N)\nds.flat_map(lambda x: inner)",
    "a variable": "v = tf.Variable(N, dtype=tf.int64)\nds.map(lambda x: x * v)",
    "a table": """
        entries = tf.lookup.KeyValueTensorInitializer(np.arange(2), np.arange(2) * N)
        ds.map(tf.lookup.StaticHashTable(entries, -1).lookup)""",
    "a padding": "ds.map(tf.range).padded_batch(5, padding_values=np.int64(N))",
    "a scan": "ds.scan(np.int64(N), lambda total, x: (total + x, total))",
    "a map's seed": "ds.random_map(lambda x, rng: rng.random(), seed=N)",
    "an op's seed": "ds.map(lambda x: tf.random.uniform([], seed=N))",
    "a callback": "ds.map(lambda x: tf.numpy_function(lambda y: y * N, [x], tf.int64))",
    "a generator": "tf.data.Dataset.from_generator(lambda: range(N), tf.int64)",
    "Python's constant": "ds.numpy_map(lambda x: x * N)",
    "a global": "scale = N\nds.numpy_map(lambda x: x * scale)",
    "a cell": "ds.numpy_map((lambda scale: lambda x: x * scale)(N))",
    "a default": "ds.numpy_map(lambda x, scale=N: x * scale)",
    "a partial": "ds.numpy_map(functools.partial(lambda a, x: a * x, N))",
    "a set": "kept = {'a', 'b', 'c', N}\nds.numpy_map(lambda x: x in kept or x in {'d', 'e'})",
    "a long array": "a = np.zeros(9999); a[5000] = N\nds.numpy_map(lambda x: a.sum())",
    "a pattern": "p = re.compile('[0-N]')\nds.numpy_map(lambda x: bool(p.match(str(x))))",
    "a recursive helper": """
        @functools.lru_cache
        def f(x): return f(x - 1) + N if x else 0
        ds.numpy_map(lambda x: f(int(x)))""",
    "a base class": """
        class Base(abc.ABC):
            @property
            def scale(self): return N
        @dataclasses.dataclass
        class Scale(Base):
            shift: int = 1
            def __call__(self, x): return x * self.scale + self.shift
        ds.numpy_map(Scale())""",
    "an enum in a named tuple": """
        Kind, Pair = enum.Enum('Kind', {'A': N}), collections.namedtuple('Pair', 'a b')
        pair = Pair(Kind.A, logging.getLogger('x'))
        ds.numpy_map(lambda x: x * pair.a.value)""",
    "a module's member": "import own_settings\nds.numpy_map(lambda x: x * own_settings.SCALE)",
    "a whole module": "import own_settings\nds.numpy_map(lambda x: vars(own_settings)['SCALE'])",
    "an import inside": """
        def f(x):
            import json
            from own_settings import SCALE
            return x * SCALE
        ds.numpy_map(f)""",
}
START = """
import abc, collections, dataclasses, enum, functools, logging, re
import numpy as np
from feedline.compat import tf
ds = tf.data.Dataset.range(5)
"""


def source_of(name, n):
    *lines, last = textwrap.dedent(PROGRAMS[name]).replace("N", str(n)).splitlines()
    return "\n".join([START, *lines, f"ds = {last}"])


def write_settings(n):
    sys.modules.pop("own_settings", None)
    with open("own_settings.py", "w") as file:
        file.write(f"SCALE = {n}")


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_cache_follows_its_program(name):
    def make(n):
        exec(source_of(name, n), scope := {"__name__": "__main__"})
        return scope["ds"]

    assert_follows(make, write_settings)


def test_an_unchanged_program_finds_its_cache_in_another_process():
    write_settings(2)
    loops = [f"{source_of(name, 2)}\nlist(ds.cache({name!r}))" for name in PROGRAMS]
    stamps = []
    for seed in 1, 2:
        script = "\n" * seed + "\n".join(loops)  # Lines may move.
        environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
        subprocess.run([sys.executable, "-B", "-c", script], env=environment, check=True)
        stamps.append({name: os.stat(f"{name}.feedline-cache").st_mtime_ns for name in PROGRAMS})
    assert stamps[0] == stamps[1]


def test_a_torch_module_counts_by_its_weights():
    torch = pytest.importorskip("torch")

    def make(n):
        layer = torch.nn.Linear(1, 1, bias=False).requires_grad_(False)
        layer.weight.fill_(n)
        return Dataset.range(3).numpy_map(lambda x: layer(torch.ones(1)).numpy())

    assert_follows(make, lambda n: None)


def text_of(name):
    with open(name) as file:
        return file.read()


def names(*paths):
    return Dataset.from_tensor_slices(list(paths or ["data/a.csv", "data/b.csv"]))


def lines_of_folder():
    for name in sorted(os.listdir("data")):
        with open(f"data/{name}") as file:
            yield from file


def looped(ds):
    list(ds)
    return ds


READERS = {
    "read_file": lambda: names().map(tf.io.read_file, num_parallel_calls=2).prefetch(2),
    "Python's open": lambda: names().numpy_map(text_of, num_parallel_calls=2),
    "a generator": lambda: Dataset.from_generator(lines_of_folder, tf.string),
    "a probed generator": lambda: (
        Dataset.from_generator(lines_of_folder, tf.string).numpy_map(len).map(lambda x: x + 1)
    ),
    "a probed map": lambda: names().numpy_map(text_of).map(tf.strings.length),
    "lines of names": lambda: tf.data.TextLineDataset(names()),
    "interleave": lambda: names().interleave(tf.data.TextLineDataset, num_parallel_calls=2),
    "records of names": lambda: names("data.tfrecord").flat_map(tf.data.TFRecordDataset),
    "an inner pattern": lambda: names("data/*.more").flat_map(Dataset.list_files).batch(9).map(len),
    "make_csv_dataset": lambda: tf.data.experimental.make_csv_dataset(
        "data/*.csv", 9, num_epochs=1, shuffle_seed=0
    ).map(lambda batch: batch["x"]),
    "a full memory cache": lambda: looped(names().map(tf.io.read_file).cache()),
    "a full file cache": lambda: looped(names().map(tf.io.read_file).cache("inner")),
    "a store": lambda: names("memory://cache-identity/a").map(tf.io.read_file),
}


def write_data(n):
    os.makedirs("data", exist_ok=True)
    tf.io.write_file("data/a.csv", f"x\n{'1' * n}\n")
    tf.io.write_file(f"data/{n}.more", "")
    if n == 2:
        tf.io.write_file("data/b.csv", "x\n0\n")
    with tf.io.TFRecordWriter("data.tfrecord") as writer:
        writer.write(b"%d" % n)


@pytest.mark.parametrize("name", READERS)
def test_a_cache_follows_the_files_that_were_read(name):
    def change(n):
        write_data(n)
        if name == "a store":
            pytest.importorskip("fsspec")
            tf.io.write_file("memory://cache-identity/a", "1" * n)

    assert_follows(lambda n: READERS[name](), change)


def test_what_the_consumer_reads_and_scratch_files_do_not_count():
    def through_a_file(x):
        np.save("scratch.npy", x)
        return np.load("scratch.npy")

    stamps = []
    for n in 2, 3:
        write_data(n)
        for _ in Dataset.range(3).numpy_map(through_a_file).cache("c"):
            text_of("data/a.csv")
        os.remove("scratch.npy") if n == 2 else None
        stamps.append(stamp())
    assert stamps[0] == stamps[1]


def test_pipelines_that_share_a_name_each_get_their_own_elements():
    def pair():
        ds = Dataset.range(4000)
        return [ds.filter(lambda x, odd=odd: x % 2 == odd).cache("c") for odd in (0, 1)]

    even, odd = pair()
    expected = [[x, x + 1] for x in range(0, 4000, 2)]
    assert listed(even) == list(range(0, 4000, 2))
    assert listed(Dataset.zip(even, odd)) == listed(Dataset.zip(even, odd)) == expected
    written = stamp()
    del even, odd
    assert listed(Dataset.zip(*reversed(pair()))) == [row[::-1] for row in expected]
    assert stamp() == written


def test_a_cache_follows_what_a_graph_feeds():
    with tf1.Graph().as_default(), tf1.Session() as session:
        scale = tf1.placeholder(tf.int64, [])
        ds = Dataset.range(3).map(lambda x: x * scale).cache("c").batch(9)
        iterator = ds.make_initializable_iterator()
        for n in 2, 3, 2:
            session.run(iterator.initializer, {scale: n})
            assert session.run(iterator.get_next()).tolist() == [0, n, 2 * n]


def test_a_key_stands_for_what_cannot_be_hashed_and_for_nothing_else():
    def make(shift, scale):
        hidden = threading.local()
        hidden.shift = shift
        return Dataset.range(2).numpy_map(lambda x: x * scale + hidden.shift)

    with pytest.raises(TypeError, match=r"type _local: see `hidden` in numpy_map.*key="):
        make(0, 1).cache("c")
    assert listed(make(0, 1).cache("c", key=1)) == listed(make(5, 1).cache("c", key=1)) == [0, 1]
    assert listed(make(5, 1).cache("c", key=2)) == [5, 6]
    assert listed(make(5, 2).cache("c", key=2)) == [5, 7]


def test_a_variable_with_no_value_yet_is_refused():
    with pytest.raises(TypeError, match="no value yet: see `later`"):
        Dataset.from_generator(lambda: later, tf.int32).cache("c")
    later = [1]


def test_no_secret_is_stored():
    pytest.importorskip("fsspec")
    tf.io.write_file(url := "memory://cache-identity/b?token=hush", "1")
    with pytest.raises(tf.errors.FailedPreconditionError, match="key="):
        listed(names(url).map(tf.io.read_file).cache("c"))
    assert listed(names(url).map(tf.io.read_file).cache("c", key=1)) == [b"1"]
    assert b"hush" not in tf.io.read_file("c.feedline-cache").numpy()
