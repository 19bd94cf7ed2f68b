"""A megabyte of Shakespeare, for models of characters."""

from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version

_URL = "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"


class TinyShakespeare(GeneratorBasedBuilder):
    VERSION = Version("1.0.0")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={"text": features.Text()}, homepage="https://github.com/karpathy/char-rnn"
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        text = dl_manager.download(_URL).read_bytes().decode()
        first_cut = len(text) * 9 // 10
        second_cut = (first_cut + len(text)) // 2
        parts = {
            "train": text[:first_cut],
            "validation": text[first_cut:second_cut],
            "test": text[second_cut:],
        }
        return {split: self._generate_examples(split, part) for split, part in parts.items()}

    def _generate_examples(self, split: str, text: str) -> KeyedExamples:
        yield split, {"text": text}
