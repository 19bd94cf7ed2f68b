"""`feedline prepare --from` and `feedline new`."""

import subprocess
import sys
from pathlib import Path

import pytest
from command_line import feedline
from own_data import rows

from feedline import datasets
from feedline.datasets import cli


@pytest.fixture
def run(capsys):
    return lambda line: (cli.main(line.split()), "".join(capsys.readouterr()))


def test_from_prints_the_features_and_flags_override_them(run):
    Path("table.dat").write_text("1\t2,5\tcat\t?\n2\t3\tdog\t4\nshort\n")
    command = (
        "prepare own --from table.dat --format csv --delimiter tab --decimal , --columns a,b,c,d "
        "--feature a=text --feature d=drop --label c --skip-bad"
    )
    status, text = run(command)
    assert status == 0
    for part in ("'a': Text", "'c': ClassLabel", "train: 2 examples", "Skipped table.dat, line 3"):
        assert part in text
    assert rows(datasets.builder("own")) == [
        {"a": "1", "b": 2.5, "c": 0},
        {"a": "2", "b": 3, "c": 1},
    ]
    assert "is already prepared" in run(command)[1]
    assert "Prepared own/1.0.0" in run(f"{command} --overwrite")[1]


@pytest.mark.parametrize(
    ("content", "flags"), [("a,b\n1,x\n22,y\n", ""), ("a,b\n1,x\n2,y\n", "--label b")]
)
def test_another_source_or_flag_needs_overwrite(run, content, flags):
    Path("table.csv").write_text("a,b\n1,x\n2,y\n")
    run("prepare own --from table.csv")
    before = rows(datasets.builder("own"))
    Path("table.csv").write_text(content)
    status, text = run(f"prepare own --from table.csv {flags}")
    assert (status, rows(datasets.builder("own"))) == (1, before)
    assert "--overwrite" in text
    assert run(f"prepare own --from table.csv {flags} --overwrite")[0] == 0
    assert rows(datasets.builder("own")) != before


def test_flags_name_splits_and_settle_notes_and_quotes(run):
    for name in ("a1", "a2", "b"):
        Path(f"{name}.csv").write_text('kind,n\n"x,1\ny",2\nTotal,2\n')
    flags = "--split train=a1.csv --split train=a2* --split held=b.csv --notes drop --quotes"
    assert run(f"prepare own --from . {flags}")[0] == 0
    assert len(rows(datasets.builder("own"))) == 2
    assert rows(datasets.builder("own"), "held") == [{"kind": "x,1\ny", "n": 2}]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("prepare own --from absent.csv", "absent.csv: No such file"),
        ("prepare own --from . --feature a", "COLUMN=TYPE"),
        ("prepare own --from . --split a", "NAME=PATTERN"),
        ("prepare own --from . --no-verify", "--no-verify does not go with --from"),
        ("prepare own --label a", "--label goes with --from"),
        ("new My-Data", "only a-z, 0-9 and _"),
        ("new mnist", "'my_mnist'"),
    ],
)
def test_a_mistake_gets_advice(run, line, advice):
    status, text = run(line)
    assert status == 1
    assert advice in text


def test_new_writes_a_builder_that_builds_and_a_test_that_checks_it(run, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert run("new reviews --dir project")[0] == 0
    assert "train: 4 examples" in feedline("prepare", "project/reviews/builder.py").stdout
    assert "reviews" in datasets.builder("reviews").info.description

    def its_test():
        command = [sys.executable, "-m", "pytest", "project"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    assert "1 passed" in its_test()
    Path("project/reviews/test.csv").write_text("id,text,label\n")
    assert "1 failed" in its_test()
    assert "exists" in run("new reviews --dir project")[1]
    assert Path("project/reviews/test.csv").read_text() == "id,text,label\n"


def test_a_columns_name_cannot_drive_the_terminal(run):
    Path("table.csv").write_text("a\x1b[2J,b\n1,2\n")
    assert r"'a\x1b[2J': " in run("prepare own --from table.csv")[1]
