"""TensorFlow's photos of five flowers."""

from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...download.archives import Members
from ...metadata import DatasetInfo, Version
from .._reading import photos_in

_URL = "http://download.tensorflow.org/example_images/flower_photos.tgz"
_FLOWERS = ["dandelion", "daisy", "tulips", "sunflowers", "roses"]


class TfFlowers(GeneratorBasedBuilder):
    VERSION = Version("3.0.1")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={"image": features.Image(), "label": features.ClassLabel(names=_FLOWERS)},
            supervised_keys=("image", "label"),
            homepage="https://www.tensorflow.org/tutorials/load_data/images",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        archive = dl_manager.iter_archive(dl_manager.download(_URL))
        return {"train": self._generate_examples(archive)}

    def _generate_examples(self, archive: Members) -> KeyedExamples:
        for path, file in photos_in(archive):
            flower = path.parent.name
            yield f"{flower}/{path.name}", {"image": file.read(), "label": flower.lower()}
