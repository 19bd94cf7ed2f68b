"""Oxford's photos of 102 flowers."""

from pathlib import Path

from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version
from .matlab import read_vectors

_SITE = "https://www.robots.ox.ac.uk/~vgg/data/flowers/102/"
_ID_LISTS = {"train": "trnid", "test": "tstid", "validation": "valid"}


class OxfordFlowers102(GeneratorBasedBuilder):
    VERSION = Version("2.1.1")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "image": features.Image(),
                "label": features.ClassLabel(names_file=Path(__file__).with_name("labels.txt")),
                "file_name": features.Text(),
            },
            supervised_keys=("image", "label"),
            homepage=_SITE,
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        photos, labels_file, ids_file = dl_manager.download_and_extract(
            [_SITE + name for name in ("102flowers.tgz", "imagelabels.mat", "setid.mat")]
        )
        labels, ids = read_vectors(labels_file)["labels"], read_vectors(ids_file)
        return {
            split: self._generate_examples(photos / "jpg", labels, ids[name])
            for split, name in _ID_LISTS.items()
        }

    def _generate_examples(self, photos: Path, labels: list[int], ids: list[int]) -> KeyedExamples:
        for number in ids:  # MATLAB counts photos and classes from 1.
            name = f"image_{number:05}.jpg"
            photo = (photos / name).read_bytes()
            yield name, {"image": photo, "label": labels[number - 1] - 1, "file_name": name}
