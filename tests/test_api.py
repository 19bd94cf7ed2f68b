"""The front door: its names load on first use, and an editor can explain them."""

import inspect
import re
import subprocess
import sys
from importlib import metadata
from typing import get_overloads, get_type_hints

import pytest

import feedline as fl

OPENERS = [fl.load, fl.datasets.core.DatasetBuilder.as_dataset]
METHODS = [
    member
    for name, member in inspect.getmembers(fl.Dataset, inspect.isfunction)
    if not name.startswith("_")
]


def modules_after(program):
    command = [sys.executable, "-P", "-c", f"{program}; import sys; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_a_name_imports_only_its_own_package():
    assert not {"numpy", "feedline.engine"} & modules_after("import feedline")
    direct = modules_after("from feedline.pipeline import Dataset")
    assert modules_after("from feedline import Dataset") == direct
    assert "feedline.datasets" not in direct


def test_each_name_is_a_public_one_of_the_packages():
    packages = [fl.datasets, fl.pipeline, fl.engine]
    public = [getattr(package, name) for package in packages for name in package.__all__]
    assert [
        name for name in fl.__all__ if getattr(fl, name) not in [*packages, fl.engine.ops, *public]
    ] == []
    assert fl.__version__ == metadata.version("feedline")
    with pytest.raises(AttributeError, match="'feedline' has no attribute 'laod'"):
        _ = fl.laod


def test_a_function_that_names_the_front_door_is_traced_and_cached(tmp_path):
    ds = fl.Dataset.range(3).map(lambda x: fl.ops.cast(x, "float32") / 2).cache(tmp_path / "cache")
    assert ds.element_spec == fl.TensorSpec([], "float32")
    assert list(ds.as_numpy_iterator()) == list(ds.as_numpy_iterator()) == [0, 0.5, 1]


@pytest.mark.parametrize("function", [*OPENERS, fl.builder, *METHODS], ids=lambda f: f.__name__)
def test_a_docstring_explains_each_argument(function):
    assert function.__doc__
    text = function.__doc__ + (fl.Dataset.__doc__ if function in METHODS else "")
    as_code_or_in_args = re.findall(r"`([^`]+)`|^ +([\w, ]+): ", text, re.MULTILINE)
    named = set(re.findall(r"\w+", " ".join(map("".join, as_code_or_in_args))))
    assert set(inspect.signature(function).parameters) - {"self"} - named == set()


@pytest.mark.parametrize("function", OPENERS, ids=lambda f: f.__name__)
def test_each_overload_takes_every_argument(function):
    assert get_overloads(function)
    for overload in get_overloads(function):
        hints = get_type_hints(overload)
        (options,) = hints.pop("options").__args__
        assert {*hints, *get_type_hints(options)} == {*get_type_hints(function)}
