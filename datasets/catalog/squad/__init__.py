"""The Stanford Question Answering Dataset."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ... import features
from ...builders import BuilderConfig, GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version

_SITE = "https://rajpurkar.github.io/SQuAD-explorer/"


class Squad(GeneratorBasedBuilder):
    VERSION = Version("3.0.0")
    BUILDER_CONFIGS = [BuilderConfig("v1.1", description="Every question has an answer.")]

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "id": np.str_,
                "title": features.Text(),
                "context": features.Text(),
                "question": features.Text(),
                "answers": features.Sequence({"text": features.Text(), "answer_start": np.int32}),
            },
            homepage=_SITE,
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        train, dev = dl_manager.download(
            [f"{_SITE}dataset/{s}-v1.1.json" for s in ("train", "dev")]
        )
        return {"train": self._generate_examples(train), "validation": self._generate_examples(dev)}

    def _generate_examples(self, path: Path) -> KeyedExamples:
        examples: dict[str, dict[str, Any]] = {}  # An id may come again, with more answers.
        for article in json.loads(path.read_bytes())["data"]:
            for paragraph in article["paragraphs"]:
                passage = {"title": article.get("title", ""), "context": paragraph["context"]}
                for asked in paragraph["qas"]:
                    first = {"id": asked["id"], "question": asked["question"], "answers": []}
                    examples.setdefault(asked["id"], passage | first)["answers"] += asked["answers"]
        yield from examples.items()
