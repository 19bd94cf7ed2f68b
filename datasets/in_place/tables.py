"""CSV, TSV, JSON Lines and text, where they lie."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from ...pipeline import Dataset
from ..tabular.sources import IndexedRows, StreamedRows
from ..tabular.survey import Options as Options
from ..tabular.survey import Survey
from .opened import Opened, TableOptions


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str, options: Options
) -> Opened:
    """Reads every file once, since any row may change a column's type."""
    survey = Survey(files, options)
    converter, splits = survey.converter(columns), survey.splits

    def rows(split: str) -> Dataset:
        is_indexed = all(each.file.content.is_seekable for each in splits[split])
        return Dataset((IndexedRows if is_indexed else StreamedRows)(splits[split], converter))

    return Opened(converter.rule.feature, rows)


@contextlib.contextmanager
def without_flags() -> Iterator[None]:
    """Around `open_splits`, where the user cannot pass the flags that its errors name."""
    try:
        yield
    except ValueError as error:
        if " --" not in str(error):
            raise
        raise ValueError(
            f"{error}\nread() takes {', '.join(TableOptions.__annotations__)} in a dict, as in "
            "table={'quotes': True}. For any other flag, use `feedline prepare NAME --from PATH` "
            "or datasets.prepare_from_files(), and then load(NAME)."
        ) from None
