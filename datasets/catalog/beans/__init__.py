"""Photos of healthy and diseased bean leaves."""

from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...download.archives import Members
from ...metadata import DatasetInfo, Version
from .._reading import photos_in

_SPLITS = ("train", "validation", "test")


class Beans(GeneratorBasedBuilder):
    VERSION = Version("0.1.0")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "image": features.Image(shape=(500, 500, 3)),
                "label": features.ClassLabel(names=["angular_leaf_spot", "bean_rust", "healthy"]),
            },
            supervised_keys=("image", "label"),
            homepage="https://github.com/AI-Lab-Makerere/ibean/",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        paths = dl_manager.download(
            [f"https://storage.googleapis.com/ibeans/{s}.zip" for s in _SPLITS]
        )
        archives = map(dl_manager.iter_archive, paths)
        return dict(zip(_SPLITS, map(self._generate_examples, archives)))

    def _generate_examples(self, archive: Members) -> KeyedExamples:
        for path, file in photos_in(archive):
            yield str(path), {"image": file.read(), "label": path.parent.name}
