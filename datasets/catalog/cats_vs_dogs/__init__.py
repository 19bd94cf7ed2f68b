"""Microsoft's photos of cats and dogs."""

import re

from ....engine.errors import DataLossError
from ....engine.image import codecs
from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...download.archives import Members
from ...metadata import DatasetInfo, Version

_URL = (
    "https://download.microsoft.com/download/3/E/1/3E1C3F21-ECDB-4869-8368-6DEBA77B919F/"
    "kagglecatsanddogs_5340.zip"
)
_PHOTO = re.compile(r"PetImages/(Cat|Dog)/\d+\.jpg")
_WITHOUT_JFIF = 1738
_JFIF_WINDOW = 512  # What TFDS sees when it peeks into a member of a zip file.


class CatsVsDogs(GeneratorBasedBuilder):
    VERSION = Version("4.0.1")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "image": features.Image(),
                "image/filename": features.Text(),
                "label": features.ClassLabel(names=["cat", "dog"]),
            },
            supervised_keys=("image", "label"),
            homepage="https://www.microsoft.com/en-us/download/details.aspx?id=54765",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        return {
            "train": self._generate_examples(dl_manager.iter_archive(dl_manager.download(_URL)))
        }

    def _generate_examples(self, archive: Members) -> KeyedExamples:
        dropped = 0
        for name, file in archive:
            if not (match := _PHOTO.fullmatch(name)):
                continue
            content = file.read()
            if b"JFIF" in content[:_JFIF_WINDOW]:
                photo = codecs.encode_jpeg(codecs.decode(content))
                yield name, {"image": photo, "image/filename": name, "label": match[1].lower()}
            else:
                dropped += 1
        if dropped != _WITHOUT_JFIF:
            raise DataLossError(
                f"The archive of cats_vs_dogs has {_WITHOUT_JFIF:,} photos with no JFIF header, "
                f"and this one has {dropped:,}. Get the original from {_URL}"
            )
