"""The Python that loads a dataset, reads files or parses records. `repr` quotes every name."""

from typing import NamedTuple

from ...engine import files
from .. import folders
from ..in_place.bare_files import LIST_MARK, BareFiles, Guess
from ..metadata import DatasetInfo
from ..metadata.overview import how_many
from .examples import first_split
from .inventory import loadable_name


class Reading(NamedTuple):
    """The arguments of `read`, as the user wrote them."""

    paths: list[str]
    columns: list[str] | None = None
    format: str | None = None

    @property
    def path(self) -> str | list[str]:
        return self.paths if self.paths[1:] else self.paths[0]

    @property
    def title(self) -> str:
        more = self.paths[1:] and f" and {how_many(len(self.paths) - 1, 'more path')}"
        return files.redact(self.paths[0]) + (more or "")

    def call(self, split: str) -> str:
        path = self._replace(paths=list(map(files.redact, self.paths))).path
        options = {"split": split, "columns": self.columns, "format": self.format}
        given = (f"{name}={value!r}" for name, value in options.items() if value)
        return f"fl.read({path!r}, {', '.join(given)})"


def reading_code(reading: Reading, info: DatasetInfo) -> str:
    return f"import feedline as fl\nds = {reading.call(first_split(info))}"


def loading_code(info: DatasetInfo) -> str:
    folder, split = files.absolute(info.data_dir), f"split={first_split(info)!r}"
    root = folder
    for _ in info.full_name.split("/"):
        root = files.dirname(root)
    if files.join(root, *info.full_name.split("/")) != folder:
        call = f"builder_from_directory({files.redact(folder)!r}).as_dataset({split})"
    elif root == files.absolute(folders.data_root()):
        call = f"load({loadable_name(info)!r}, {split})"
    else:
        call = f"load({loadable_name(info)!r}, {split}, data_dir={files.redact(root)!r})"
    return f"from feedline import datasets\nds = datasets.{call}"


def parsing_code(bare: BareFiles, guesses: dict[str, Guess] | None, sampled: int) -> str:
    paths = [files.redact(path) for path in bare.paths]
    compression = f", {bare.compression!r}" if bare.compression else ""
    lines = [
        f"from feedline.pipeline import TFRecordDataset{', io' * bool(guesses)}",
        f"ds = TFRecordDataset({paths if paths[1:] else paths[0]!r}{compression})",
    ]
    if guesses:
        lists = {key: guess for key, guess in guesses.items() if guess.is_list}
        plain = {key: guess for key, guess in guesses.items() if not guess.is_list}
        call = "parse_single_example(record, features)"
        lines += _declaration("features", plain, sampled)
        if lists:
            call = "parse_single_sequence_example(record, features, lists)"
            lines += _declaration("lists", lists, sampled)
        lines.append(f"ds = ds.map(lambda record: io.{call})")
    return "\n".join(lines)


def _declaration(variable: str, guesses: dict[str, Guess], sampled: int) -> list[str]:
    entries = []
    for key, guess in guesses.items():
        key = key.removesuffix(LIST_MARK) if guess.is_list else key
        if len(guess.dtypes) == 1:
            entries.append(f"    {key!r}: io.{_feature(guess, guess.records == sampled)},")
        else:
            entries.append(f"    # {key!r} has {'mixed' if guess.dtypes else 'no'} values.")
    return [f"{variable} = {{", *entries, "}"]


def _feature(guess: Guess, always_there: bool) -> str:
    (dtype,) = guess.dtypes
    if guess.length is None or not always_there:
        return f"RaggedFeature({dtype!r})"
    shape = [] if guess.length == 1 else [guess.length]
    return f"FixedLen{'Sequence' * guess.is_list}Feature({shape}, {dtype!r})"
