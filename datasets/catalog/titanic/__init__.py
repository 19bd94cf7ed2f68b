"""The passengers of the Titanic."""

from pathlib import Path
from typing import Any

import numpy as np

from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version
from .._reading import csv_rows

_URL = "https://www.openml.org/data/get_csv/16826755/phpMYEkMl"
_UNKNOWN = "?"
_CLASSES = {
    "survived": {"0": "died", "1": "survived"},
    "pclass": {"1": "1st_class", "2": "2nd_class", "3": "3rd_class"},
    "sex": {"male": "male", "female": "female"},
    "embarked": {"C": "Cherbourg", "Q": "Queenstown", "S": "Southampton", _UNKNOWN: "Unknown"},
}
_NUMBERS = dict.fromkeys(["age", "fare"], np.float32) | dict.fromkeys(
    ["sibsp", "parch", "body"], np.int32
)
_TEXTS = dict.fromkeys(["name", "ticket", "cabin", "boat", "home.dest"], np.str_)


class Titanic(GeneratorBasedBuilder):
    VERSION = Version("4.0.0")

    def _info(self) -> DatasetInfo:
        labels = {key: features.ClassLabel(names=names.values()) for key, names in _CLASSES.items()}
        columns = {**labels, **_NUMBERS, **_TEXTS}
        return self.dataset_info_from_configs(
            features=columns,
            supervised_keys=({key: key for key in columns if key != "survived"}, "survived"),
            homepage="https://www.openml.org/d/40945",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        return {"train": self._generate_examples(dl_manager.download(_URL))}

    def _generate_examples(self, path: Path) -> KeyedExamples:
        for index, row in csv_rows(path):
            yield index, {column: _value(column, cell) for column, cell in row.items()}


def _value(column: str, cell: str) -> Any:
    if column in _CLASSES:
        return _CLASSES[column][cell]
    if column in _NUMBERS:
        return _NUMBERS[column](-1 if cell == _UNKNOWN else cell)
    return "Unknown" if cell == _UNKNOWN else cell
