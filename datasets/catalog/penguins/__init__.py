"""The Palmer penguins."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np

from ... import features
from ...builders import BuilderConfig, GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version
from .._reading import csv_rows

_FOLDER = "https://storage.googleapis.com/download.tensorflow.org/data/palmer_penguins/"
_MEASUREMENTS = ["culmen_length_mm", "culmen_depth_mm", "flipper_length_mm", "body_mass_g"]
_CLASSES = {
    "species": ["Adelie", "Chinstrap", "Gentoo"],
    "island": ["Biscoe", "Dream", "Torgersen"],
    "sex": ["FEMALE", "MALE", "NA"],
}
_RAW_MEASUREMENTS = [
    "Culmen Length (mm)",
    "Culmen Depth (mm)",
    "Flipper Length (mm)",
    "Body Mass (g)",
    "Delta 15 N (o/oo)",
    "Delta 13 C (o/oo)",
]
_RAW_TEXTS = [
    "studyName",
    "Species",
    "Region",
    "Island",
    "Stage",
    "Individual ID",
    "Clutch Completion",
    "Date Egg",
    "Sex",
    "Comments",
]


@dataclasses.dataclass(eq=False, kw_only=True)
class _Config(BuilderConfig):
    filename: str


class Penguins(GeneratorBasedBuilder):
    VERSION = Version("1.0.0")
    BUILDER_CONFIGS = [
        _Config(
            name="processed",
            description="334 penguins as in `iris`: four measurements, scaled to lie from 0 to 1.",
            filename="penguins_processed.csv",
        ),
        _Config(
            name="simple",
            description="Three classes and four measurements, which are NaN where unknown.",
            filename="penguins_size.csv",
        ),
        _Config(
            name="raw",
            description="All 17 columns of the field records.",
            filename="penguins_lter.csv",
        ),
    ]

    def _info(self) -> DatasetInfo:
        columns: dict[str, Any]
        supervised: Any = None
        match self.builder_config.name:
            case "processed":
                vector = features.Tensor(shape=(4,), dtype=np.float32)
                columns = {"features": vector, "species": features.ClassLabel(num_classes=3)}
                supervised = ("features", "species")
            case "simple":
                columns = {key: features.ClassLabel(names=names) for key, names in _CLASSES.items()}
                columns |= dict.fromkeys(_MEASUREMENTS, np.float32)
                supervised = ({key: key for key in columns}, "species")
            case _:
                columns = {key: features.Text() for key in _RAW_TEXTS}
                columns |= {
                    "Sample Number": np.int32,
                    **dict.fromkeys(_RAW_MEASUREMENTS, np.float32),
                }
        return self.dataset_info_from_configs(
            features=columns,
            supervised_keys=supervised,
            homepage="https://allisonhorst.github.io/palmerpenguins/",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        path = dl_manager.download(_FOLDER + self.builder_config.filename)
        return {"train": self._generate_examples(path)}

    def _generate_examples(self, path: Path) -> KeyedExamples:
        for index, row in csv_rows(path):
            example = {column: _value(column, cell) for column, cell in row.items()}
            if self.builder_config.name == "processed":
                example = {"species": example.pop("species"), "features": list(example.values())}
            yield index, example


def _value(column: str, cell: str) -> Any:
    if column in _MEASUREMENTS or column in _RAW_MEASUREMENTS:
        try:
            return float(cell)
        except ValueError:
            return math.nan
    if column == "sex" and cell not in _CLASSES["sex"]:
        return "NA"
    return int(cell) if column == "Sample Number" else cell
