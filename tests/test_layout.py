"""The rules of the source tree: imports run one way, and public names are meant."""

import ast
import graphlib
import importlib
import inspect

import pytest
from real_data import ROOT

PACKAGES = ["engine", "pipeline", "datasets", "compat"]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def imported_by(name):
    """The modules of Feedline's that a module imports, lazily too."""
    path = MODULES[name]
    package = name.split(".")[: None if path.name == "__init__.py" else -1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            parts = package[: len(package) - node.level + 1] + (node.module or "").split(".")
            base = ".".join(filter(None, parts))
            for alias in node.names:
                inner = f"{base}.{alias.name}".lstrip(".")
                yield inner if inner in MODULES else base
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "lazy_import":
            target = getattr(node.args[0], "value", "")
            if target.startswith("feedline."):
                yield target.removeprefix("feedline.")


IMPORTS = {name: (set(imported_by(name)) & set(MODULES)) - {name} for name in MODULES}


def test_imports_run_one_way_without_cycles():
    assert sum(map(len, IMPORTS.values())) > len(MODULES)
    graphlib.TopologicalSorter(IMPORTS).prepare()

    def layer(name):
        return PACKAGES.index(name.partition(".")[0])

    assert [(a, b) for a in IMPORTS for b in IMPORTS[a] if layer(b) > layer(a)] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_no_folder_imports_one_that_imports_it(package):
    """In each folder, the modules and subfolders have an order. `__init__` is one of them."""
    imports = {}
    for name in (name for name in MODULES if name.partition(".")[0] == package):
        for target in IMPORTS[name]:
            paths = [MODULES[each].relative_to(ROOT).parts for each in (name, target)]
            depth = [ours == theirs for ours, theirs in zip(*paths)].index(False) + 1
            importer, imported = ("/".join(path[:depth]) for path in paths)
            imports.setdefault(importer, set()).add(imported)
    assert imports
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("package", PACKAGES[:3])
def test_each_public_name_exists(package):
    module = importlib.import_module(f"feedline.{package}")
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
    assert len(set(module.__all__)) == len(module.__all__)


def test_each_stage_is_found_from_the_name_of_its_method():
    pipeline = importlib.import_module("feedline.pipeline")
    table = importlib.import_module("feedline.pipeline.stages").__doc__.replace(",", " ").split()
    methods = [
        name
        for name, member in vars(pipeline.Dataset).items()
        if inspect.isfunction(member) and inspect.signature(member).return_annotation == "Dataset"
    ]
    assert len(methods) > 25
    shared = {name for name in methods if f"pipeline.stages.{name}" not in MODULES}
    assert {name for name in shared - set(table) if name[0] != "_"} == {"apply"}
    assert all(f"pipeline.stages.{word[:-3]}" in MODULES for word in table if word.endswith(".py"))
