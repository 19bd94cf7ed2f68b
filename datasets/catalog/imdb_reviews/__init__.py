"""Film reviews from IMDb, by sentiment."""

from ... import features
from ...builders import BuilderConfig, GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...download.archives import Members
from ...metadata import DatasetInfo, Version

_SITE = "http://ai.stanford.edu/~amaas/data/sentiment/"
_LABELS_BY_FOLDER = {
    "train": {"aclImdb/train/neg": 0, "aclImdb/train/pos": 1},
    "test": {"aclImdb/test/neg": 0, "aclImdb/test/pos": 1},
    "unsupervised": {"aclImdb/train/unsup": -1},
}


class ImdbReviews(GeneratorBasedBuilder):
    VERSION = Version("1.0.0")
    BUILDER_CONFIGS = [BuilderConfig("plain_text", description="Each review as it was written.")]

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={"text": features.Text(), "label": features.ClassLabel(names=["neg", "pos"])},
            supervised_keys=("text", "label"),
            homepage=_SITE,
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        path = dl_manager.download(f"{_SITE}aclImdb_v1.tar.gz")
        return {
            split: self._generate_examples(dl_manager.iter_archive(path), labels)
            for split, labels in _LABELS_BY_FOLDER.items()
        }

    def _generate_examples(self, archive: Members, labels: dict[str, int]) -> KeyedExamples:
        for name, file in archive:
            if (folder := name.rpartition("/")[0]) in labels:
                yield name, {"text": file.read().strip(), "label": labels[folder]}
