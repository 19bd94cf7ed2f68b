"""Text for language models: words as ids, and ids as the windows of truncated backpropagation.

The ids are cut into `batch_size` rows, and the rest is dropped. Step i gives the columns from
`i * num_steps` on as `x`, and the same one column later as `y`. So each row of a step goes on
where it stopped in the step before, and a recurrent state can be carried over.
"""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..engine import debugging, dtypes, ops
from ..engine.core.graph import control_dependencies, in_graph_of, name_scope
from ..engine.core.op import convert_to_tensor
from ..engine.core.tensor import Tensor
from ..engine.core.values import to_array
from ..engine.train.producers import range_input_producer
from .dataset import Dataset
from .sources.windows import inputs_and_targets, window_count, windows

END_OF_SENTENCE = "<eos>"
UNKNOWN_WORD = "<unk>"
_TOO_SHORT = "epoch_size == 0, decrease batch_size or num_steps"


class Vocabulary:
    """Words and their ids, which are their places in `words`.

    Text is one string, or lines: strings, bytes or string tensors. Each line ends in `<eos>`.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._ids = {word: number for number, word in enumerate(self.words)}
        if len(self._ids) < len(self.words):
            repeated, _ = collections.Counter(self.words).most_common(1)[0]
            raise ValueError(f"A vocabulary lists each word once, but {repeated!r} is repeated.")

    @classmethod
    def from_text(cls, text: Any) -> "Vocabulary":
        """The words of `text` by falling count, and those of equal count in sorted order."""
        counts = collections.Counter(_words(text))
        return cls(sorted(counts, key=lambda word: (-counts[word], word)))

    def encode(self, text: Any) -> np.ndarray:
        """The ids of `text` as one int32 vector. A word that is not known counts as `<unk>`."""
        return np.fromiter(map(self._id_or_unknown, _words(text)), np.int32)

    def decode(self, ids: Any) -> list[str]:
        """The words that a vector of ids stands for."""
        numbers = np.asarray(ids).tolist()
        if outside := [number for number in numbers if not 0 <= number < len(self)]:
            raise IndexError(f"The id {outside[0]} is not among those of {len(self):,} words.")
        return [self.words[number] for number in numbers]

    def _id_or_unknown(self, word: str) -> int:
        if word not in self._ids and UNKNOWN_WORD not in self._ids:
            raise KeyError(
                f"{word!r} is not in the vocabulary. Add {UNKNOWN_WORD!r} to allow that."
            )
        return self._ids[word if word in self._ids else UNKNOWN_WORD]

    def __getitem__(self, word: str) -> int:
        return self._ids[word]

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"


def _words(text: Any) -> Iterator[str]:
    lines = _decoded(text).splitlines() if isinstance(text, str | bytes) else map(_decoded, text)
    return itertools.chain.from_iterable([*line.split(), END_OF_SENTENCE] for line in lines)


def _decoded(line: Any) -> str:
    line = line.numpy() if isinstance(line, Tensor) else line
    if not isinstance(line, str | bytes):
        raise TypeError(
            f"Expected lines of text, got a {type(line).__name__}. "
            "From a dataset of dicts, pick the text with ds.map(lambda example: example['text'])."
        )
    return (line if isinstance(line, str) else line.decode()).removeprefix("\ufeff")


def _check_sizes(batch_size: int, num_steps: int) -> None:
    if min(batch_size, num_steps) < 1:
        raise ValueError(f"batch_size and num_steps must be positive: {batch_size}, {num_steps}.")


def ptb_producer(
    raw_data: Any, batch_size: int, num_steps: int, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """`x` and `y` as int32 tensors of a graph. Each run takes the next step, epoch after epoch."""
    _check_sizes(batch_size, num_steps)
    with in_graph_of([raw_data]), name_scope(name, "PTBProducer"):
        ids = convert_to_tensor(raw_data, dtypes.int32, name="raw_data")
        ids.shape.assert_has_rank(1)
        row_length = ops.size(ids) // batch_size
        rows = ops.reshape(ids[: batch_size * row_length], [batch_size, row_length])
        epoch_size = (row_length - 1) // num_steps
        with control_dependencies([debugging.assert_positive(epoch_size, message=_TOO_SHORT)]):
            epoch_size = ops.identity(epoch_size, name="epoch_size")
        start = range_input_producer(epoch_size, shuffle=False).dequeue() * num_steps
        window = rows[:, start : start + (num_steps + 1)]
        x, y = window[:, :-1], window[:, 1:]
        x.set_shape([batch_size, num_steps])
        y.set_shape([batch_size, num_steps])
        return x, y


def ptb_dataset(raw_data: Any, batch_size: int, num_steps: int) -> Dataset:
    """One epoch of `ptb_producer`'s pairs `(x, y)`, as a dataset with a length and `ds[i]`."""
    _check_sizes(batch_size, num_steps)
    ids = to_array(raw_data, dtypes.int32)
    if ids.ndim != 1:
        raise ValueError(f"Expected a vector of ids, got the shape {ids.shape}.")
    rows = ids[: len(ids) - len(ids) % batch_size].reshape(batch_size, -1)
    if not window_count(rows.shape[1], num_steps):
        raise ValueError(f"{_TOO_SHORT}: {len(ids):,} ids fill no {batch_size} x {num_steps} step.")
    return Dataset.from_tensor_slices(inputs_and_targets(windows(rows, num_steps).swapaxes(0, 1)))
