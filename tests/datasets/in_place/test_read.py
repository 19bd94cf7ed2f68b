"""`read` finds files, their format and their splits."""

import contextlib
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import feedline as fl
from feedline.compat import tfds
from feedline.datasets import even_splits
from feedline.datasets.in_place import open_in_place

pytestmark = pytest.mark.filterwarnings("error:Left out")


def write(root, *names, rows=1):
    """Parquet files, whose rows say where they are."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"file": [name] * rows, "row": range(rows)}), root / name)


def names_in(dataset):
    return [row["file"].decode() for row in dataset.as_numpy_iterator()]


def splits_of(path, **options):
    return {name: names_in(each) for name, each in fl.read(path, None, **options).items()}


def card(*lines):
    return "\n".join(["---", "license: mit", "configs:", *lines, "---", "# A dataset", ""])


LAYOUTS = {
    "no words": ({"train": ["a.parquet", "b/c.parquet"]}, None),
    "file names": (
        {
            "train": ["my_train.parquet"],
            "validation": ["my_val.parquet"],
            "test": ["my_test.parquet"],
        },
        None,
    ),
    "folders": ({"train": ["train/0.parquet"], "validation": ["dev/0.parquet"]}, None),
    "shards": (
        {
            "train": [
                "data/train-00000-of-00002-3fa.parquet",
                "data/train-00001-of-00002-b.parquet",
            ],
            "test_hard": ["data/test_hard-00000-of-00001.parquet"],
        },
        None,
    ),
    "one odd split": ({"test_hard": ["data/test_hard-00000-of-00001.parquet"]}, None),
    "readme": (
        {"train": ["x/1.parquet", "x/y/2.parquet"], "held": ["train.parquet"]},
        card(
            "- config_name: only",
            "  data_files:",
            "  - {split: train, path: ['x/**/*.parquet']}",
            "  - {split: held, path: train.parquet}",
        ),
    ),
    "readme with a pattern": (
        {"train": ["test.parquet", "train.parquet"]},
        card("- {config_name: default, data_files: '*.parquet'}"),
    ),
    "readme with a folder": (
        {"train": ["en/train.parquet"], "test": ["en/test.parquet"]},
        card("- {config_name: en, data_dir: en}"),
    ),
}


def lay_out(root, layout):
    expected, readme = LAYOUTS[layout]
    write(root, *(name for names in expected.values() for name in names))
    (root / "README.md").write_text(readme or "# A dataset")
    (root / ".gitattributes").write_text("*.parquet filter=lfs")
    return expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_splits_are_found(tmp_path, layout):
    expected = lay_out(tmp_path, layout)
    assert splits_of(tmp_path) == expected


def test_the_layouts_mean_the_same_to_hugging_face(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for number, layout in enumerate(LAYOUTS):
        expected = lay_out(root := tmp_path / f"case{number}", layout)
        theirs = datasets.load_dataset(str(root), cache_dir=str(tmp_path / "cache"))
        assert {name: list(each["file"]) for name, each in theirs.items()} == expected, layout


def test_a_readme_chooses_its_default_config_or_asks(tmp_path):
    write(tmp_path, "de/a.parquet", "en/a.parquet")
    configs = ["- {config_name: de, data_files: de/*}", "- {config_name: en, data_files: en/*}"]
    (tmp_path / "README.md").write_text(card(*configs))
    with pytest.raises(ValueError, match=r"no single default: de \(de/\*\), en"):
        fl.read(tmp_path)
    (tmp_path / "README.md").write_text(card(configs[0], configs[1][:-1] + ", default: true}"))
    with pytest.warns(UserWarning, match=r"Left out.*de/a.parquet"):
        assert splits_of(tmp_path) == {"train": ["en/a.parquet"]}


def test_a_readmes_options_are_not_passed_over_in_silence(tmp_path):
    write(tmp_path, "a.parquet")
    (tmp_path / "README.md").write_text(card("- {data_files: a.parquet, columns: [row]}"))
    with pytest.warns(UserWarning, match=r"\['columns'\] in .*README\.md"):
        fl.read(tmp_path)


@pytest.mark.parametrize("compression", ["", "gzip", "zstd"])
@pytest.mark.parametrize(
    ("format", "suffix", "content"),
    [
        ("csv", ".csv", "text,n\na b,1\nc,2\n"),
        ("tsv", ".tsv", "text\tn\na b\t1\nc\t2\n"),
        ("jsonl", ".jsonl", '{"text": "a b"}\n{"text": "c"}\n'),
        ("text", ".txt", "a b\nc\n"),
    ],
)
def test_tables_are_told_by_name_or_by_format(tmp_path, format, suffix, content, compression):
    ending = {"": "", "gzip": ".gz", "zstd": ".zst"}[compression]
    for name, given in [(f"a{suffix}{ending}", None), (f"b.dat{ending}", format)]:
        with pa.output_stream(str(tmp_path / name), compression=compression or None) as file:
            file.write(content.encode())
        dataset, info = fl.read(tmp_path / name, format=given, with_info=True)
        assert [row["text"] for row in dataset.as_numpy_iterator()] == [b"a b", b"c"]
        assert info.splits["train"].num_examples == 2


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("- {data_files: ../outside.parquet}", FileNotFoundError),
        ("- {data_files: [a.parquet, lost.parquet]}", FileNotFoundError),
        ("- !!python/name:builtins.len", ValueError),
        ("- {data_files: [{split: train}]}", fl.errors.DataLossError),
    ],
)
def test_a_bad_readme_is_named(tmp_path, line, error):
    write(tmp_path, "outside.parquet", "set/a.parquet")
    (tmp_path / "set/README.md").write_text(card(line))
    with pytest.raises(error, match=r"README\.md"):
        fl.read(tmp_path / "set")


def test_a_saved_folder_gives_the_files_that_it_lists(tmp_path):
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["fit"]}')
    (folder := tmp_path / "fit").mkdir()
    for name in ("b.arrow", "a.arrow", "cache-1.arrow"):
        table = pa.table({"file": [name]})
        with pa.ipc.new_stream(folder / name, table.schema) as writer:
            writer.write_table(table)
    (folder / "dataset_info.json").write_text("{}")

    def list_files(*names):
        state = {"_data_files": [{"filename": name} for name in names]}
        (folder / "state.json").write_text(json.dumps(state))

    list_files("b.arrow", "a.arrow")
    assert splits_of(tmp_path) == {"fit": ["b.arrow", "a.arrow"]}
    assert splits_of(folder) == {"train": ["b.arrow", "a.arrow"]}
    list_files("../fit/a.arrow")
    with pytest.raises(fl.errors.DataLossError, match=r"state\.json.*leads out"):
        fl.read(folder)


def test_what_is_named_is_served_and_a_pattern_mixes_no_splits(tmp_path):
    train, test = "data/train-00000-of-00001.parquet", "data/test-00000-of-00001.parquet"
    write(tmp_path, train, test)
    assert splits_of([tmp_path / train, tmp_path / test]) == {"train": [train, test]}
    for place in (tmp_path / test, tmp_path / "data/test-*"):
        assert names_in(fl.read(place)) == names_in(fl.read(place, "test")) == [test]
    for pattern in ("data/*.parquet", "**/*.parquet", "*", "data"):
        assert splits_of(tmp_path / pattern) == {"train": [train], "test": [test]}
        with pytest.raises(ValueError, match=r"would mix \['test', 'train'\]"):
            fl.read([tmp_path / pattern])


def test_braces_expand_and_a_missing_file_is_an_error(tmp_path):
    write(tmp_path, *(names := [f"{side}-{n:02}.parquet" for side in "ba" for n in (9, 10)]))
    assert names_in(fl.read(tmp_path / "{b,a}-{09..10}.parquet")) == names
    with pytest.raises(FileNotFoundError, match=r"a-11\.parquet"):
        fl.read(tmp_path / "a-{09..99999999999}.parquet")


def test_the_working_folders_name_is_no_pattern(tmp_path, monkeypatch):
    write(folder := tmp_path / "run[1]{a,b}", "a.parquet")
    monkeypatch.chdir(folder)
    for place in (".", "*.parquet", "**/*", "{a,a}.parquet"):
        assert set(names_in(fl.read(place))) == {"a.parquet"}


def test_two_splits_never_get_one_name(tmp_path):
    write(tmp_path, "test/a.parquet", "eval/a.parquet", "val/a.parquet")
    assert sorted(splits_of(tmp_path)) == ["eval", "test", "validation"]
    assert names_in(fl.read(tmp_path, "val[:1]")) == ["val/a.parquet"]
    with pytest.raises(ValueError, match="Unknown split 'train'"):
        fl.read(tmp_path)


@pytest.mark.parametrize(
    ("names", "expectation"),
    [
        (["train.parquet", "extra.parquet"], pytest.raises(ValueError, match=r"extra.* unclear")),
        (["data/train-00001-of-00002.parquet"], pytest.raises(FileNotFoundError, match="2 shards")),
        (
            ["data/train-00000-of-00001.parquet", "extra.parquet"],
            pytest.warns(UserWarning, match=r"Left out.*extra"),
        ),
        (["part-0", "part-1.bin"], contextlib.nullcontext()),
    ],
)
def test_no_file_is_lost_in_silence(tmp_path, names, expectation):
    write(tmp_path, *names)
    with expectation:
        fl.read(tmp_path)


def test_an_unknown_or_mixed_format_is_an_error(tmp_path):
    (tmp_path / "notes.xyz").write_text("a,b")
    with pytest.raises(ValueError, match=r"notes\.xyz.*format="):
        fl.read(tmp_path)
    write(tmp_path, "a.parquet")
    with pytest.raises(ValueError, match=r"notes\.xyz.*format="):
        fl.read([tmp_path / "a.parquet", tmp_path / "notes.xyz"])
    (tmp_path / "b.csv.zst").write_bytes(b"")
    with pytest.raises(ValueError, match=r"a\.parquet.*b\.csv\.zst.*format="):
        fl.read(tmp_path)
    with pytest.warns(UserWarning, match=r"Left out.*b\.csv\.zst, notes\.xyz"):
        assert splits_of(tmp_path, format="parquet") == {"train": ["a.parquet"]}
    with pytest.raises(ValueError, match="Did you mean 'parquet'"):
        fl.read(tmp_path, format="parket")


def test_split_expressions_and_the_info_agree(tmp_path):
    write(tmp_path, "train/a.parquet", "train/b.parquet", "test/a.parquet", rows=5)
    builder = open_in_place(tmp_path)

    def rows(split):
        found = [int(row["row"]) for row in builder.as_dataset(split)]
        assert builder.info.splits[split].num_examples == len(found)
        return found

    assert rows("train[:20%] + test[-1:]") == [0, 1, 4]
    assert rows("train[1shard]") == [0, 1, 2, 3, 4]
    assert len(rows("all")) == 15
    assert [rows(each) for each in even_splits("test", 2)] == [[0, 1, 2], [3, 4]]
    assert list(map(len, fl.read(tmp_path, ["train[2:]", "test"]))) == [8, 5]
    train = builder.info.splits["train"]
    assert (train.shard_lengths, train.filenames) == ([5, 5], ["a.parquet", "b.parquet"])
    assert train.num_bytes == sum(path.stat().st_size for path in tmp_path.glob("train/*"))
    assert "file_format=parquet" in repr(builder.info)


def test_read_is_feedlines_own_and_imports_no_format_at_the_start():
    assert "read" not in dir(tfds)
    program = "import feedline, sys; feedline.read; assert not {'pyarrow', 'yaml'} & {*sys.modules}"
    subprocess.run([sys.executable, "-P", "-c", program], check=True)
