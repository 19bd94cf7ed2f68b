"""Reads back what was made of a user's own data."""

import numpy as np


def plain(value):
    """Text as str, and arrays as lists."""
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if hasattr(value, "to_list"):
        return plain(value.to_list())
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def rows(builder, split="train"):
    return [plain(example) for example in builder.as_data_source(split)]


def column(builder, name, split="train"):
    return [row[name] for row in rows(builder, split)]


def write_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root
