"""Nested dicts, tuples and lists, taken apart and put together. Dicts go in sorted key order."""

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]


def is_nested(seq: Any) -> bool:
    """Whether `seq` is a structure and not a leaf."""
    return isinstance(seq, tuple | list | dict | Mapping)


def items(structure: Any) -> list[tuple[Any, Any]]:
    """The keys and children of one level."""
    if isinstance(structure, tuple | list):
        return list(enumerate(structure))
    return [(key, structure[key]) for key in sorted(structure)]


def like(structure: Any, children: Sequence[Any]) -> Any:
    """One level of the same kind as `structure`, with `children` in the order of `items`."""
    if isinstance(structure, tuple | list):
        if hasattr(structure, "_fields"):
            return type(structure)(*children)
        return tuple(children) if isinstance(structure, tuple) else list(children)
    by_key = dict(zip(sorted(structure), children))
    kind = collections.OrderedDict if isinstance(structure, collections.OrderedDict) else dict
    return kind((key, by_key[key]) for key in structure)


def flatten(structure: Any) -> list[Any]:
    """The leaves of `structure`."""
    if not is_nested(structure):
        return [structure]
    return [leaf for _, child in items(structure) for leaf in flatten(child)]


def paths(structure: Any) -> list[str]:
    """Each leaf's place as Python would index it, such as `[0]['image']`."""
    if not is_nested(structure):
        return [""]
    return [f"[{key!r}]{path}" for key, child in items(structure) for path in paths(child)]


def _pack(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    return like(structure, [_pack(child, leaves) for _, child in items(structure)])


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """`structure` with its leaves replaced by those of `flat_sequence`."""
    expected = len(flatten(structure))
    if expected != len(flat_sequence):
        raise ValueError(
            f"The structure {outline(structure)} has {expected} leaves, "
            f"but {len(flat_sequence)} values came."
        )
    return _pack(structure, iter(flat_sequence))


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    """Applies `func` to the matching leaves of one or more structures."""
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return _pack(structure[0], iter([func(*row) for row in zip(*map(flatten, structure))]))


def flatten_up_to(shallow: Any, structure: Any) -> list[Any]:
    """The parts of `structure` that stand where `shallow` has its leaves."""
    if not is_nested(shallow):
        return [structure]
    if not is_nested(structure) or _keys(shallow) != _keys(structure):
        raise ValueError(f"Expected the structure {outline(shallow)}, got {outline(structure)}.")
    return [part for key, child in items(shallow) for part in flatten_up_to(child, structure[key])]


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raises ValueError if the nesting differs, and TypeError if only the containers do."""
    if any(map(is_nested, flatten_up_to(nest1, nest2))):
        raise ValueError(f"Expected the structure {outline(nest1)}, got {outline(nest2)}.")
    if check_types and _pack(nest1, iter(int, 1)) != _pack(nest2, iter(int, 1)):
        raise TypeError(f"Expected the containers of {outline(nest1)}, got {outline(nest2)}.")


def _keys(structure: Any) -> Any:
    return len(structure) if isinstance(structure, tuple | list) else set(structure)


def outline(structure: Any) -> str:
    """The nesting alone, for messages: `({'image': *}, *)`."""
    return repr(_pack(structure, iter(lambda: ..., None))).replace("Ellipsis", "*")


def packer(structure: Any, leaf: Callable[[Any], Callable[[Any], Any]]) -> Callable[[Any], Any]:
    """A quick `pack_sequence_as`. `leaf` is called on each leaf in turn, and gives its builder."""
    if not is_nested(structure):
        return leaf(structure)
    builders = {key: packer(child, leaf) for key, child in items(structure)}
    if type(structure) is list:
        return lambda flat: [build(flat) for build in builders.values()]
    if type(structure) is tuple:
        return lambda flat: tuple([build(flat) for build in builders.values()])
    if isinstance(structure, dict) and not isinstance(structure, collections.OrderedDict):
        in_own_order = [(key, builders[key]) for key in structure]
        return lambda flat: {key: build(flat) for key, build in in_own_order}
    return lambda flat: like(structure, [build(flat) for build in builders.values()])
