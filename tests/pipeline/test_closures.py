"""Which outer variables a Python map keeps, and which it shares with its helpers."""

import pytest

from feedline.compat import tf

PREAMBLE = """
import contextlib, functools
table = None

def load():
    global table
    if table is None:
        table = [10, 20]

def indirect(): load()
@functools.cache
def cached(): load()
@contextlib.contextmanager
def loaded(): yield load()

class Base:
    def load(self): load()
    @staticmethod
    def static(): load()
class Loader(Base): pass
class Holder:
    def __init__(self): self.loader = Loader()

holder, method, partial = Holder(), Loader().load, functools.partial(load)
hooks, named = [load], {"load": load}
"""
CALLS = [
    *[
        "load()",
        "indirect()",
        "cached()",
        "loaded().__enter__()",
        "Loader.static()",
    ],
    *["holder.loader.load()", "method()", "partial()", "hooks[0]()", "named['load']()"],
    "(lambda: load())()",
]


def values_of(script):
    module = {"ds": tf.data.Dataset.range(2), "__name__": "script"}
    exec(script, module)
    return [int(x) for x in module["ds"]]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("method", "x"), [("numpy_map", "x"), ("map", "x.numpy()")])
def test_a_helper_may_set_a_global_while_a_loops_variable_is_kept(call, method, x):
    script = f"""
for amount in (100, 1000):
    def add(x):
        index = {x} % 2
        {call}
        return x + table[index] + amount
    ds = ds.{method}(add)
"""
    assert values_of(PREAMBLE + script) == [1120, 1141]


def test_the_helper_may_be_defined_after_the_stage():
    script = "ds = ds.numpy_map(lambda x: later() or table[x])\ndef later(): load()"
    assert values_of(PREAMBLE + script) == [10, 20]


def test_a_helper_may_set_a_nonlocal_while_a_loops_variable_is_kept():
    table, ds = None, tf.data.Dataset.range(2)

    def load():
        nonlocal table
        table = table or [10, 20]

    for amount in (100, 1000):
        ds = ds.numpy_map(lambda x: load() or x + table[x % 2] + amount)  # noqa: B023
    assert [int(x) for x in ds] == [1120, 1141]


def test_a_helper_may_rebind_a_variable_at_each_call():
    script = """
count = 0
def step():
    global count
    count += 1
ds = ds.repeat(2).numpy_map(lambda x: step() or count)
"""
    assert values_of(script) == [1, 2, 3, 4]


def test_a_setter_that_the_map_does_not_call_leaves_it_its_own_value():
    script = """
def choose(value):
    global amount
    amount = value
for value in (1, 10):
    choose(value)
    ds = ds.numpy_map(lambda x: x + amount)
"""
    assert values_of(script) == [11, 12]


def test_a_file_cache_follows_kept_values_and_what_helpers_load(tmp_path):
    script = f"""{PREAMBLE}
amount = AMOUNT
ds = ds.numpy_map(lambda x: load() or table[x] + amount).cache({str(tmp_path / "cache")!r})
amount = 0
"""
    assert values_of(script.replace("AMOUNT", "1")) == [11, 21]
    assert values_of(script.replace("AMOUNT", "2")) == [12, 22]
    assert values_of(script.replace("AMOUNT", "2").replace("[10,", "[30,")) == [32, 22]


def test_a_function_may_hold_an_object_that_refuses_every_attribute():
    class Unfinished:
        __slots__ = ("parts",)

        def __getattr__(self, name):
            raise RuntimeError(name)

    held = Unfinished()
    assert [int(x) for x in tf.data.Dataset.range(2).numpy_map(lambda x: held and x)] == [0, 1]
