"""The smallest whole datasets, for tests of publishing. Each record is the same text."""

from feedline.datasets.metadata import DatasetIdentity, DatasetInfo, SplitDict, SplitInfo
from feedline.datasets.writing.publishing import new_version
from feedline.datasets.writing.shards import write_shard
from feedline.engine import files
from feedline.pipeline.sources.tfrecord import RecordReader


def write_version(folder, text, shards=1):
    info = DatasetInfo(builder=DatasetIdentity("tiny", "1.0.0", folder))
    info.set_splits(SplitDict([SplitInfo("train", [1] * shards, shards * len(text))]))
    for path in info.splits["train"].filepaths:
        write_shard(path, [text.encode()])
    info.write_to_directory(folder)


def build(version, text, shards=1, **options):
    with new_version(version, **options) as work:
        if work:
            write_version(work, text, shards)


def text_of(version):
    split = DatasetInfo.from_directory(str(version)).splits["train"]
    [text] = set(RecordReader(split.filepaths, split.shard_lengths).records())
    return text.decode()


def read(folder):
    """The bytes of every file at or below `folder`, by relative name."""
    found = {}
    for name in files.listdir(folder):
        if files.isdir(path := files.join(folder, name)):
            found |= {f"{name}/{inner}": content for inner, content in read(path).items()}
        else:
            found[name] = files.read_bytes(path)
    return found
