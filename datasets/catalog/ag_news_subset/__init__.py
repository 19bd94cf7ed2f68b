"""AG's news, by topic."""

from pathlib import Path

from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version
from .._reading import csv_rows

_URL = "https://drive.google.com/uc?export=download&id=0Bz8a_Dbh9QhbUDNpeUdjb0wxRms"


class AgNewsSubset(GeneratorBasedBuilder):
    VERSION = Version("1.0.0")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "title": features.Text(),
                "description": features.Text(),
                "label": features.ClassLabel(names=["World", "Sports", "Business", "Sci/Tech"]),
            },
            supervised_keys=("description", "label"),
            homepage="https://arxiv.org/abs/1509.01626",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        folder = dl_manager.download_and_extract(_URL) / "ag_news_csv"
        return {
            split: self._generate_examples(folder / f"{split}.csv") for split in ("train", "test")
        }

    def _generate_examples(self, path: Path) -> KeyedExamples:
        for index, row in csv_rows(path, ["label", "title", "description"]):
            yield index, row | {"label": int(row["label"]) - 1}
