"""DatasetInfo, and its file, dataset_info.json."""

import dataclasses
import enum
import json
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...engine import files
from ...engine.util.lazy import lazy_import
from .. import documents
from ..features import FeatureConnector, FeaturesDict
from ..features.connector import FEATURES_FILENAME
from ..features.exact import as_prepared
from . import overview, supervised
from .extras import Metadata, MetadataDict
from .size import Size
from .splits import DEFAULT_TEMPLATE, ShardedFileTemplate, SplitDict, SplitInfo
from .version import Version

tempfile = lazy_import("tempfile")

INFO_FILENAME = "dataset_info.json"


class FileFormat(enum.StrEnum):
    """The containers that TFDS knows. Feedline reads and writes `TFRECORD`."""

    TFRECORD = "tfrecord"
    ARRAY_RECORD = "array_record"
    RIEGELI = "riegeli"
    PARQUET = "parquet"


class RedistributionInfo(NamedTuple):
    license: str = ""


@dataclasses.dataclass
class DatasetIdentity:
    """Which dataset an info describes. It can stand in for the builder of a `DatasetInfo`."""

    name: str
    version: Version | str
    data_dir: str
    module_name: str = ""
    config_name: str | None = None
    config_description: str | None = None
    config_tags: Sequence[str] | None = None
    release_notes: Mapping[str, str] | None = None

    @classmethod
    def from_builder(cls, builder: Any) -> "DatasetIdentity":
        config = builder.builder_config
        return cls(
            name=builder.name,
            version=builder.version,
            data_dir=builder.data_dir,
            module_name=type(builder).__module__,
            config_name=config and config.name,
            config_description=config and config.description,
            config_tags=config and config.tags,
            release_notes=builder.release_notes,
        )


class DatasetInfo:
    """What a dataset holds: its features, splits, sizes and credit.

    `supervised_keys` names the features that `as_supervised=True` yields as `(input, label)`.
    `disable_shuffling` keeps the examples in the order of their keys, and not of the keys' hashes.
    """

    def __init__(
        self,
        *,
        builder: Any,
        description: str | None = None,
        features: Any = None,
        supervised_keys: supervised.SupervisedKeys | None = None,
        disable_shuffling: bool = False,
        nondeterministic_order: bool = False,
        homepage: str | None = None,
        citation: str | None = None,
        metadata: Metadata | None = None,
        license: str | None = None,
        redistribution_info: Mapping[str, str] | None = None,
        split_dict: SplitDict | None = None,
    ):
        is_identity = isinstance(builder, DatasetIdentity)
        identity = builder if is_identity else DatasetIdentity.from_builder(builder)
        if metadata is not None and not isinstance(metadata, Metadata):
            raise TypeError(f"metadata must be a MetadataDict: got {type(metadata).__name__}.")
        self.name: str = identity.name
        self.version = Version(identity.version)
        self.data_dir = files.location(identity.data_dir)
        self.module_name: str = identity.module_name
        self.config_name: str = identity.config_name or ""
        self.config_description: str = identity.config_description or ""
        self.config_tags = list(identity.config_tags or ())
        self.release_notes = dict(identity.release_notes or {})
        self.description = _tidy(description)
        self.features: Any = FeaturesDict(features) if isinstance(features, dict) else features
        self.supervised_keys = supervised.check_keys(supervised_keys)
        self.disable_shuffling = disable_shuffling
        self.nondeterministic_order = nondeterministic_order
        self.homepage = homepage or ""
        self.citation = _tidy(citation)
        self.metadata = metadata
        terms = license or (redistribution_info or {}).get("license")
        self.redistribution_info = RedistributionInfo(_tidy(terms))
        self.splits = SplitDict((split_dict or {}).values())
        self.file_format = FileFormat.TFRECORD
        self.stored_formats: list[str] = [self.file_format]
        self.download_size = Size(0)

    @classmethod
    def from_directory(cls, directory: str, *, with_features: bool = True) -> "DatasetInfo":
        """The info of a prepared version. `features` is None where no file describes them."""
        path = files.join(directory, INFO_FILENAME)
        document = documents.with_snake_case_keys(documents.read_json(path))
        with documents.interpreting(path):
            info = cls(builder=DatasetIdentity(document["name"], document["version"], directory))
        info._absorb(document, directory, with_features)
        return info

    @property
    def full_name(self) -> str:
        return "/".join(filter(None, (self.name, self.config_name, str(self.version))))

    @property
    def dataset_size(self) -> Size:
        return Size(sum(split.num_bytes for split in self.splits.values()))

    @property
    def as_json(self) -> str:
        """The text of dataset_info.json."""
        return json.dumps(self._document(), indent=2, sort_keys=True)

    def set_splits(self, split_dict: SplitDict) -> None:
        """Sets the splits. Those that name no files get the usual names in `data_dir`."""
        self.splits = SplitDict(split_dict.values())
        for split in self.splits.values():
            split.filename_template = split.filename_template or ShardedFileTemplate(
                self.data_dir, self.name, split.name
            )

    def write_to_directory(self, dataset_info_dir: files.Location) -> None:
        """Writes all the metadata; dataset_info.json last, since it marks a version as whole."""
        directory = files.location(dataset_info_dir)
        if self.features is not None:
            self.features.save_config(directory)
        if self.metadata is not None:
            self.metadata.save_metadata(directory)
        if terms := self.redistribution_info.license:
            files.write_bytes(files.join(directory, "LICENSE"), terms.encode())
        files.publish_bytes(files.join(directory, INFO_FILENAME), self.as_json.encode())

    def read_from_directory(self, dataset_info_dir: files.Location) -> None:
        """Takes the splits from a prepared version, and whatever the builder has left unsaid."""
        directory = files.location(dataset_info_dir)
        document = documents.read_json(files.join(directory, INFO_FILENAME))
        self._absorb(documents.with_snake_case_keys(document), directory)

    def _absorb(self, document: dict[str, Any], directory: str, with_features: bool = True) -> None:
        with documents.interpreting(files.join(directory, INFO_FILENAME)):
            if document["version"] != self.version:
                raise ValueError(f"it is of version {document['version']}, not {self.version}")
            self._absorb_descriptions(document)
            self._absorb_storage(document, directory)
            if not with_features:
                return
            if self.features is None and "features" in document:
                self.features = FeatureConnector.from_json(document["features"])
        if self.features is not None:
            self.features = as_prepared(self.features, directory)
            self.features.load_metadata(directory, None)
        elif files.exists(files.join(directory, FEATURES_FILENAME)):
            self.features = FeatureConnector.from_config(directory)
        if self.metadata is None:
            self.metadata = MetadataDict()
        self.metadata.load_metadata(directory)

    def _absorb_descriptions(self, document: dict[str, Any]) -> None:
        for text in ("description", "citation", "module_name", "config_name", "config_description"):
            setattr(self, text, getattr(self, text) or _tidy(document.get(text)))
        self.config_tags = self.config_tags or [str(tag) for tag in document.get("config_tags", ())]
        self.release_notes = self.release_notes or dict(document.get("release_notes", {}))
        self.homepage = self.homepage or next(
            iter(document.get("location", {}).get("urls", ())), ""
        )
        if not self.redistribution_info.license:
            terms = document.get("redistribution_info", {}).get("license")
            self.redistribution_info = RedistributionInfo(_tidy(terms))
        if self.supervised_keys is None and document.get("supervised_keys"):
            keys = supervised.from_json(document["supervised_keys"])
            self.supervised_keys = supervised.check_keys(keys)

    def _absorb_storage(self, document: dict[str, Any], directory: str) -> None:
        formats = [document.get("file_format") or "tfrecord"]
        formats += document.get("alternative_file_formats", ())
        self.file_format = FileFormat("tfrecord" if "tfrecord" in formats else formats[0])
        self.stored_formats = list(map(str, formats))
        self.data_dir = directory
        self.download_size = Size(_count(document.get("download_size", 0)))
        self.disable_shuffling |= bool(document.get("disable_shuffling"))
        self.nondeterministic_order = bool(document.get("nondeterministic_order"))
        splits = []
        for split in map(documents.with_snake_case_keys, document.get("splits", ())):
            pattern = split.get("filepath_template") or DEFAULT_TEMPLATE
            template = ShardedFileTemplate(
                directory, document["name"], split["name"], self.file_format.value, pattern
            )
            template.sharded_filenames(1)  # Refuses a bad name now, while the file is known.
            lengths = split.get("shard_lengths", [])
            if not isinstance(lengths, list):
                raise ValueError(f"the shard lengths of {split['name']!r} are not a list")
            lengths = [_count(length) for length in lengths]
            _count(sum(lengths))
            size = _count(split.get("num_bytes", 0))
            splits.append(SplitInfo(str(split["name"]), lengths, size, template))
        self.splits = SplitDict(splits)

    def _document(self) -> dict[str, Any]:
        terms = self.redistribution_info.license
        fields = {
            "citation": self.citation,
            "configDescription": self.config_description,
            "configName": self.config_name,
            "configTags": self.config_tags,
            "description": self.description,
            "disableShuffling": self.disable_shuffling,
            "downloadSize": _int64(self.download_size),
            "fileFormat": self.file_format.value,
            "location": self.homepage and {"urls": [self.homepage]},
            "moduleName": self.module_name,
            "name": self.name,
            "nondeterministicOrder": self.nondeterministic_order,
            "redistributionInfo": terms and {"license": terms},
            "releaseNotes": self.release_notes,
            "splits": [_split_document(split) for split in self.splits.values()],
            "supervisedKeys": self.supervised_keys and supervised.to_json(self.supervised_keys),
            "version": str(self.version),
        }
        return _without_defaults(fields)

    def _repr_html_(self) -> str:
        return overview.info_html(self)

    def __repr__(self) -> str:
        splits = "".join(f"    '{name}': {self.splits[name]},\n" for name in sorted(self.splits))
        terms = self.redistribution_info.license
        fields = {
            "name": repr(self.name),
            "full_name": repr(self.full_name),
            "description": f'"""\n{self.description}\n"""',
            "config_description": self.config_description
            and f'"""\n{self.config_description}\n"""',
            "config_tags": ", ".join(self.config_tags),
            "homepage": repr(self.homepage),
            "data_path": repr(files.redact(self.data_dir)),
            "file_format": self.file_format.value,
            "download_size": repr(Size(self.download_size)),
            "dataset_size": repr(self.dataset_size),
            "features": repr(self.features),
            "supervised_keys": repr(self.supervised_keys),
            "disable_shuffling": repr(self.disable_shuffling),
            "splits": f"{{\n{splits}}}",
            "citation": f'"""{self.citation}"""',
            "redistribution_info": terms and f'license: "{terms}"',
        }
        lines = [f"{key}={text},".replace("\n", "\n    ") for key, text in fields.items() if text]
        return "\n    ".join(["tfds.core.DatasetInfo(", *lines]) + "\n)"


def saved_files(save: Callable[[str], None]) -> dict[str, bytes]:
    """The files that `save(folder)` writes, by name."""
    with tempfile.TemporaryDirectory() as folder:
        save(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def _tidy(text: str | None) -> str:
    return textwrap.dedent(text or "").strip()


def _count(value: Any) -> int:
    if not 0 <= int(value) < 2**63:
        raise ValueError(f"{value} is not a possible size")
    return int(value)


def _int64(number: int) -> str | None:
    return str(int(number)) if number else None


def _without_defaults(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _split_document(split: SplitInfo) -> dict[str, Any]:
    template = split.filename_template
    fields = {
        "filepathTemplate": template.template if template else DEFAULT_TEMPLATE,
        "name": str(split.name),
        "numBytes": _int64(split.num_bytes),
        "shardLengths": [str(length) for length in split.shard_lengths],
    }
    return _without_defaults(fields)
