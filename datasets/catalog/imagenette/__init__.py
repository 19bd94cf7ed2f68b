"""Imagenette: ten classes of ImageNet."""

import dataclasses
from pathlib import Path

from ... import features
from ...builders import BuilderConfig, GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version

_WORDNET_IDS = [
    "n01440764",
    "n02102040",
    "n02979186",
    "n03000684",
    "n03028079",
    "n03394916",
    "n03417042",
    "n03425413",
    "n03445777",
    "n03888257",
]


@dataclasses.dataclass(eq=False, kw_only=True)
class _Config(BuilderConfig):
    stem: str  # Of the archive's name, and its top folder.


class Imagenette(GeneratorBasedBuilder):
    VERSION = Version("1.0.0")
    BUILDER_CONFIGS = [
        _Config(name=size + edition, description=f"{photos}, {split}.", stem=stem + ending)
        for edition, stem, split in (
            ("-v2", "imagenette2", "split 70 to 30"),
            ("", "imagenette", "500 of them for validation"),
        )
        for size, ending, photos in (
            ("full-size", "", "Photos in their original size"),
            ("320px", "-320", "Photos with a shorter side of 320 pixels"),
            ("160px", "-160", "Photos with a shorter side of 160 pixels"),
        )
    ]

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "image": features.Image(encoding_format="jpeg"),
                "label": features.ClassLabel(names=_WORDNET_IDS),
            },
            supervised_keys=("image", "label"),
            homepage="https://github.com/fastai/imagenette",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        stem = self.builder_config.stem
        url = f"https://s3.amazonaws.com/fast-ai-imageclas/{stem}.tgz"
        folder = dl_manager.download_and_extract(url) / stem
        return {
            "train": self._generate_examples(folder / "train"),
            "validation": self._generate_examples(folder / "val"),
        }

    def _generate_examples(self, folder: Path) -> KeyedExamples:
        for label in sorted(folder.iterdir()):
            for photo in sorted(label.glob("*.JPEG")):
                yield photo.name, {"image": photo.read_bytes(), "label": label.name}
