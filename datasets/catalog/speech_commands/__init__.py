"""Speech Commands: spoken words, for spotting keywords."""

import contextlib
from collections.abc import Callable
from pathlib import PurePosixPath

import numpy as np

from ....engine.errors import DataLossError
from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...download.archives import Members
from ...features.sounds import read_samples
from ...metadata import DatasetInfo, Version

_URL = "http://download.tensorflow.org/data/speech_commands{}_v0.02.tar.gz"
_LABELS = [
    *("down", "go", "left", "no", "off", "on", "right", "stop", "up", "yes"),
    *("_silence_", "_unknown_"),
]
_NOISE = "_background_noise_"
_LISTS = ("validation_list.txt", "testing_list.txt")
_SECOND = 16_000


class SpeechCommands(GeneratorBasedBuilder):
    VERSION = Version("0.0.3")

    def _info(self) -> DatasetInfo:
        return self.dataset_info_from_configs(
            features={
                "audio": features.Audio(file_format="wav", sample_rate=_SECOND, dtype=np.int16),
                "label": features.ClassLabel(names=_LABELS),
            },
            supervised_keys=("audio", "label"),
            homepage="https://arxiv.org/abs/1804.03209",
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        main, test = dl_manager.download([_URL.format(""), _URL.format("_test_set")])
        members = dl_manager.iter_archive
        validation, testing = _read_lists(members(main))
        validation.add(f"{_NOISE}/running_tap.wav")
        held_out = validation | testing
        return {
            "train": self._generate_examples(members(main), lambda name: name not in held_out),
            "validation": self._generate_examples(members(main), lambda name: name in validation),
            "test": self._generate_examples(members(test), lambda name: True),
        }

    def _generate_examples(self, archive: Members, wanted: Callable[[str], bool]) -> KeyedExamples:
        for name, file in archive:
            if not name.endswith(".wav") or not wanted(name):
                continue
            if (samples := _samples(file.read())) is None:
                continue
            path = PurePosixPath(name)
            word = path.parent.name
            key = f"{word}_{path.name}"
            if word == _NOISE:
                for start in range(0, len(samples) - _SECOND, _SECOND // 2):
                    clip = samples[start : start + _SECOND]
                    yield f"{key}_{start}", {"audio": clip, "label": "_silence_"}
            else:
                yield key, {"audio": samples, "label": word if word in _LABELS else "_unknown_"}


def _read_lists(archive: Members) -> list[set[str]]:
    found = {}
    for name, file in archive:
        if name in _LISTS:
            found[name] = set(file.read().decode().split())
        if len(found) == len(_LISTS):
            return [found[name] for name in _LISTS]
    raise DataLossError(f"The archive of speech_commands must hold {' and '.join(_LISTS)}.")


def _samples(content: bytes) -> np.ndarray | None:
    """None for a file that cannot be decoded, which TFDS leaves out too."""
    if content.startswith(b"RIFF"):
        with contextlib.suppress(ValueError):
            return read_samples(content, (None,), np.dtype(np.int16))
    return None
