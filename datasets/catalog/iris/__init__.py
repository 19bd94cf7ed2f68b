"""Fisher's irises."""

from pathlib import Path

import numpy as np

from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version
from .._reading import csv_rows

_URL = "https://archive.ics.uci.edu/static/public/53/iris.zip"
_MEASUREMENTS = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
_SPECIES = ["Iris-setosa", "Iris-versicolor", "Iris-virginica"]


class Iris(GeneratorBasedBuilder):
    VERSION = Version("2.1.0")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "features": features.Tensor(shape=(4,), dtype=np.float32),
                "label": features.ClassLabel(names=_SPECIES),
            },
            supervised_keys=("features", "label"),
            homepage="https://archive.ics.uci.edu/ml/datasets/iris",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        return {"train": self._generate_examples(dl_manager.download_and_extract(_URL))}

    def _generate_examples(self, folder: Path) -> KeyedExamples:
        for index, row in csv_rows(folder / "iris.data", [*_MEASUREMENTS, "species"]):
            measurements = [float(row[name]) for name in _MEASUREMENTS]
            yield index, {"features": measurements, "label": row["species"]}
