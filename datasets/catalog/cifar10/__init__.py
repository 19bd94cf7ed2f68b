"""CIFAR-10, whose binary layout CIFAR-100 shares."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....engine.errors import DataLossError
from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version


class Cifar10(GeneratorBasedBuilder):
    VERSION = Version("3.0.2")
    URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
    FOLDER = "cifar-10-batches-bin"
    FILES = {"train": [f"data_batch_{n}.bin" for n in range(1, 6)], "test": ["test_batch.bin"]}
    # In the order of a record's first bytes: the number of classes, and the file of their names.
    LABELS = {"label": (10, "batches.meta.txt")}

    def _info(self) -> DatasetInfo:
        labels = {key: features.ClassLabel(num_classes=n) for key, (n, _) in self.LABELS.items()}
        return self.dataset_info_from_configs(
            features={"id": features.Text(), "image": features.Image(shape=(32, 32, 3)), **labels},
            supervised_keys=("image", "label"),
            homepage="https://www.cs.toronto.edu/~kriz/cifar.html",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        folder = dl_manager.download_and_extract(self.URL) / self.FOLDER
        for key, (_, names_file) in self.LABELS.items():
            self.info.features[key].names = (folder / names_file).read_text("utf-8").split()
        return {split: self._generate_examples(folder, split) for split in self.FILES}

    def _generate_examples(self, folder: Path, split: str) -> KeyedExamples:
        records = (record for name in self.FILES[split] for record in self._read(folder / name))
        for index, (labels, planes) in enumerate(records):
            example = {"id": f"{split}_{index:05}", "image": planes.transpose(1, 2, 0)}
            yield index, example | dict(zip(self.LABELS, labels.tolist()))

    def _read(self, path: Path) -> Iterator[Any]:
        record = np.dtype([("labels", "u1", (len(self.LABELS),)), ("planes", "u1", (3, 32, 32))])
        if path.stat().st_size % record.itemsize:
            raise DataLossError(f"{path} does not hold whole records of {record.itemsize} bytes.")
        records = np.fromfile(path, record)
        return zip(records["labels"], records["planes"])
