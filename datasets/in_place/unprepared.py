"""What all builders of files that are read where they lie share."""

from typing import Any

from ...engine.errors import UnimplementedError
from ...pipeline import Dataset
from ..builders import DatasetBuilder
from ..metadata import Version
from ..reading.config import ReadConfig

_RECORD_OPTIONS = (
    "add_tfds_id",
    "experimental_interleave_sort_fn",
    "input_context",
    "repeat_filenames",
)


class UnpreparedBuilder(DatasetBuilder, skip_registration=True):
    VERSION = Version("1.0.0")

    def is_prepared(self) -> bool:
        return True

    def download_and_prepare(self, **options: Any) -> None:
        """Does nothing: the files are read where they lie."""

    def as_data_source(self, *args: Any, **kwargs: Any) -> Any:
        raise UnimplementedError(
            "Files that are read in place have no records. Index as_dataset(split)[i] instead."
        )

    @staticmethod
    def _configured(rows: Dataset, config: ReadConfig, shuffle_files: bool) -> Dataset:
        for option in filter(vars(config).get, _RECORD_OPTIONS):
            raise UnimplementedError(
                f"Files that are read in place have no shards of records, so {option} does not "
                "apply. Make a dataset of them with prepare_from_files()."
            )
        if shuffle_files:
            reshuffle = config.shuffle_reshuffle_each_iteration is not False
            rows = rows.shuffle(seed=config.shuffle_seed, reshuffle_each_iteration=reshuffle)
        return rows if config.options is None else rows.with_options(config.options)
