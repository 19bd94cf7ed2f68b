"""Class labels."""

import operator
from collections.abc import Iterable
from typing import Any

from ...engine import dtypes, files
from ...engine.errors import did_you_mean
from ...engine.util.limits import RECORD_BYTES
from .. import documents
from .connector import DocArg, FeatureConnector
from .json_format import Content
from .tensors import Tensor

_NAME_BYTES = 64  # What Python spends on a short string in a list.


class ClassLabel(Tensor, tfds_module="class_label_feature"):
    """One of `num_classes` classes, as an int64. It is given by number or name; -1 is no class."""

    def __init__(
        self,
        *,
        num_classes: int | None = None,
        names: Iterable[str] | None = None,
        names_file: files.Location | None = None,
        doc: DocArg = None,
    ):
        super().__init__(shape=(), dtype=dtypes.int64, doc=doc)
        if sum(source is not None for source in (num_classes, names, names_file)) > 1:
            raise ValueError("Give ClassLabel only one of num_classes, names and names_file.")
        self.num_classes = num_classes
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        if names_file is not None:
            names = _read_names(names_file)
        if names is not None:
            self.names = list(names)

    @property
    def names(self) -> list[str]:
        """The names of the classes; their numbers as text, if they have none."""
        if self._names:
            return list(self._names)
        count = self.num_classes or 0
        RECORD_BYTES.check(f"A list of {count:,} class names", count * _NAME_BYTES)
        return [str(number) for number in range(count)]

    @names.setter
    def names(self, new_names: Iterable[str]) -> None:
        names = [str(name) for name in new_names]
        numbers = {name: number for number, name in enumerate(names)}
        if len(numbers) < len(names):
            twice = next(name for number, name in enumerate(names) if numbers[name] != number)
            raise ValueError(f"The class name {twice!r} is given twice.")
        if self.num_classes not in (None, len(names)):
            raise ValueError(f"Expected {self.num_classes} class names, and got {len(names)}.")
        if self._names and self._names != names:
            raise ValueError("These classes already have other names.")
        self._names, self._numbers, self.num_classes = names, numbers, len(names)

    def str2int(self, str_value: str) -> int:
        """The number of the class with this name."""
        if str_value in self._numbers:
            return self._numbers[str_value]
        if not self._names and str_value.isdecimal() and int(str_value) < (self.num_classes or 0):
            return int(str_value)
        raise UnknownLabelError(
            f"{str_value!r} is none of the {self.num_classes} classes."
            + did_you_mean(str_value, self._names)
        )

    def int2str(self, int_value: Any) -> str:
        """The name of the class with this number."""
        number = operator.index(int_value)
        if not 0 <= number < (self.num_classes or 0):
            raise ValueError(f"{number} is none of the {self.num_classes} classes.")
        return self._names[number] if self._names else str(number)

    def encode_example(self, example_data: Any, /) -> int:
        if self.num_classes is None:
            raise ValueError("This ClassLabel has no classes yet: set its names or num_classes.")
        if isinstance(example_data, bytes):
            example_data = example_data.decode()
        if isinstance(example_data, str):
            return self.str2int(example_data)
        number = int(example_data)
        if number != example_data or not -1 <= number < self.num_classes:
            raise ValueError(
                f"The label {example_data} is none of the {self.num_classes} classes, "
                "which count from 0. Use -1 for an example with no label."
            )
        return number

    def save_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        for name in self._names:
            if not name.strip() or "\n" in name:
                raise ValueError(f"The class name {name!r} cannot be saved as one line of text.")
        if self._names:
            lines = "".join(f"{name}\n" for name in self._names)
            files.write_bytes(_names_path(data_dir, feature_name), lines.encode())

    def load_metadata(self, data_dir: str, feature_name: str | None = None) -> None:
        with documents.interpreting(data_dir):
            path = _names_path(data_dir, feature_name)
        if not self._names and files.exists(path):
            with documents.interpreting(path):
                self.names = _read_names(path)

    def to_json_content(self) -> dict[str, Any]:
        return Content("classLabel", num_classes=self.num_classes)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls(num_classes=value.get("num_classes"))

    def _additional_repr_info(self) -> dict[str, Any]:
        return {"num_classes": self.num_classes}


class UnknownLabelError(ValueError, KeyError):
    """TFDS raises KeyError where the classes have names, and ValueError where they do not."""

    __str__ = ValueError.__str__


def _names_path(data_dir: str, feature_name: str | None) -> str:
    return files.join(data_dir, documents.check_inside(f"{feature_name}.labels.txt"))


def _read_names(path: files.Location) -> list[str]:
    lines = (line.strip() for line in documents.read_text(path).split("\n"))
    return [line for line in lines if line]
