import csv
import gzip
import io
import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from own_data import column, rows
from real_data import DATA, needs_real_data

from feedline import datasets
from feedline.engine.errors import ResourceExhaustedError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = 'name,price,count,sold\n"Zoë, A",1234.5,12000,true\n"two\nlines",-0.25,7,false\n'
EXPECTED = [
    {"name": "Zoë, A", "price": 1234.5, "count": 12000, "sold": True},
    {"name": "two\nlines", "price": -0.25, "count": 7, "sold": False},
]
GERMAN = 'name;price;count;sold\nZoë, A;1.234,5;12.000;TRUE\n"two\nlines";-0,25;7;FALSE\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        f"\ufeff{CLEAN}",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("true\n", "true\n\n,,,\n  \n") + "\n\n",
        CLEAN.replace("sold\n", "sold,,\n").replace("e\n", "e,,\n"),
        CLEAN.replace("true\n", "true\nname,price,count,sold\n"),
        CLEAN.replace("1234.5,12000", '"1,234.5","12,000"'),
        CLEAN.replace("-0.25", "−2.5E-1"),
        'name, price, count, sold\n"Zoë, A", 1234.5, 12000, true\n"two\nlines", -.25, 7, false\n',
        'name\tprice\tcount\tsold\nZoë, A\t1234.5\t12000\ttrue\n"two\nlines"\t-0.25\t7\tfalse\n',
        GERMAN,
        f"sep=;\n{GERMAN}",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(prepare, content):
    found = rows(prepare(content))
    assert found == EXPECTED
    assert type(found[0]["count"]) is int


def test_everything_that_a_spreadsheet_does_at_once(prepare):
    content = "\ufeffSales in May;;;\n;;;\n" + GERMAN.replace("TRUE\n", "TRUE\n;;;\n")
    with pytest.warns(UserWarning, match="line 1 is left out as a title: 'Sales in May'"):
        assert rows(prepare(content.replace("\n", "\r\n"))) == EXPECTED


def test_gzip_and_other_encodings(prepare):
    assert rows(prepare(gzip.compress(CLEAN.encode()), "table.csv.gz")) == EXPECTED
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(ValueError, match=r"line \d: this is not utf-8 text.*--encoding"):
            prepare(CLEAN.encode(encoding))
        assert rows(prepare(CLEAN.encode(encoding), encoding=encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("a;b\n1.234;x\n", "line 2: '1.234'.*--decimal", {"decimal": ","}, {"a": 1234, "b": "x"}),
        ('a,b\n"1,234",x\n', "line 2: '1,234'", {"decimal": ","}, {"a": 1.234, "b": "x"}),
        ("a,b;c\nx,y;z\n", "',' or by ';'", {"delimiter": ";"}, {"a,b": "x,y", "c": "z"}),
        ("1.5,x\n", "line 1: '1.5' is a number", {"columns": ["a", "b"]}, {"a": 1.5, "b": "x"}),
        ("id,2024\n1,2\n", "--header-line 1", {"header_line": 1}, {"id": 1, "2024": 2}),
        (
            "a,a\n1,2\n",
            "2 columns are named 'a'",
            {"columns": ["a", "b"], "header_line": 1},
            {"a": 1, "b": 2},
        ),
        ('a,b\n"x,1\n', "line 2: the quotes.*--no-quotes", {"quotes": False}, {"a": '"x', "b": 1}),
    ],
)
def test_what_is_unclear_is_asked_and_the_answer_works(
    prepare, content, message, options, expected
):
    with pytest.raises(ValueError, match=message):
        prepare(content)
    assert not datasets.folders.prepared_versions("data/own")
    assert rows(prepare(content, **options)) == [expected]


def test_types_fit_the_rows_after_the_twenty_thousandth(prepare):
    content = "a,b,c\n" + "1,2,3\n" * 20_000 + "1.5,x,4\n"
    with pytest.warns(UserWarning, match="'b' is stored as text, because of 'x' at .*line 20002"):
        source = prepare(content).as_data_source("train")
    assert (source[0], source[-1]) == ({"a": 1, "b": b"2", "c": 3}, {"a": 1.5, "b": b"x", "c": 4})


@pytest.mark.parametrize(
    "cells",
    [
        ["null", "NA", "007"],
        ["NA", "None", "nan"],
        ["007", "12"],
        ["+4917012345", "1"],
        ["1", str(2**63)],
        [str(2**53 + 1), "0.5"],
        ["a\u2029b", " padded ", "", "=1+1", "1e999"],
        ["2024-01-02", "01/02/2024"],
    ],
)
def test_text_stays_as_it_was_written(prepare, cells):
    warnings.filterwarnings("ignore", ".* is stored as text")
    content = "id,value\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert column(prepare(content), "value") == cells


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.text(st.characters(codec="utf-8", exclude_characters="\0\r")).map("x{}".format),
            st.integers(-(2**63), 2**63 - 1),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t|"),
)
def test_what_the_csv_module_writes_comes_back(prepare, values, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(["abc", *values])
    found = rows(prepare(text.getvalue(), decimal="."))
    assert [(row["a"], row["b"], row["c"]) for row in found] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,x\nNA,y\n", "'a' is NaN where it has no value, first at .*line 3"),
        ("a,b\n$1.50,x\n$2,y\n", r"'a' is stored as text, because of '\$1.50'"),
        ("a,b\n12%,x\n", "'a' is stored as text"),
        ("a,b\n1,x\n#DIV/0!,y\n", "because of '#DIV/0!' at .*line 3"),
        ("a,b\nx,1\nTotal,1\n", "line 3 looks like a row of totals"),
        ('a\tb\n"open\tx\nclose"\ty\n', "line 2: quotes join several lines.*--no-quotes"),
        ("$(a b),c\n1,x\n?,y\n", r"--feature '\$\(a b\)=float64'"),
    ],
)
def test_a_choice_that_may_surprise_is_told(prepare, content, message):
    with pytest.warns(UserWarning, match=message):
        prepare(content)


def test_a_bad_row_is_named_and_skipped_only_on_request(prepare):
    content = 'a,b\n1,"x\ny"\n2,x,extra\n3\n4,z\n'
    with pytest.raises(ValueError, match=r"(?s)table.csv, line 4: .* 2 columns.*--skip-bad"):
        prepare(content)
    with pytest.warns(UserWarning, match="Skipped") as told:
        assert column(prepare(content, skip_bad=True), "a") == [1, 4]
    for warning, part in zip(told, ["line 4", "line 5", "2 of the 4"], strict=True):
        assert part in str(warning.message)


def test_declared_features(prepare):
    declared = {"a": str, "b": np.float32, "c": "drop", "d": "uint8"}
    builder = prepare("a,b,c,d\n1,2,3,007\n", features=declared)
    assert rows(builder) == [{"a": "1", "b": 2, "d": 7}]
    assert [builder.info.features[name].np_dtype for name in "bd"] == [np.float32, np.uint8]
    with pytest.warns(UserWarning, match="NaN"):
        assert math.isnan(column(prepare("a,b\n1,x\n?,y\n", missing=["?"]), "a")[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": {"a": "uint8"}}, "line 3: in 'a', '300' is no uint8"),
        ({"features": {"b": "float32"}}, "line 2: in 'b', 'x' is no float32"),
        ({"features": {"b": datasets.features.ClassLabel(names=["x"])}}, "line 3: in 'b', 'y'"),
        ({"features": {"a": "flaot32"}}, "Did you mean 'float32'"),
        ({"label": "c"}, r"No column is named 'c': there are \['a', 'b'\]"),
        ({"label": "b", "features": {"b": "drop"}}, "The label must be a feature"),
        ({"format": "cvs"}, "Did you mean 'csv'"),
        ({"format": "lines", "delimiter": ";"}, "delimiter does not apply"),
        ({"columns": "ab"}, "a list of different names"),
        ({"encoding": "utf-9"}, "utf-9"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(prepare, options, message):
    with pytest.raises((ValueError, LookupError), match=message):
        prepare("a,b\n1,x\n300,y\n", **options)


def test_labels(prepare):
    builder = prepare("text,kind\nx,dog\ny, cafe\u0301\nz,café\n", label="kind")
    assert builder.info.features["kind"].names == ["café", "dog"]
    assert (column(builder, "kind"), builder.info.supervised_keys) == ([1, 0, 0], ("text", "kind"))
    with pytest.warns(UserWarning, match="so 2 is stored as 0"):
        assert column(prepare("a,b\nx,10\ny,2\n", label="b"), "b") == [1, 0]
    assert column(prepare("a,b\nx,10\ny,2\n", label="b", features={"b": "int64"}), "b") == [10, 2]
    with pytest.warns(UserWarning, match="'b' is -1 where it has no value"):
        assert column(prepare("a,b\nx,dog\ny,\n", label="b"), "b") == [0, -1]
    for other in ("Dog", "dog.", "ｄｏｇ"):
        with pytest.warns(UserWarning, match="are two classes of 'b'"):
            prepare(f"a,b\nx,dog\ny,{other}\n", label="b")


def test_files_named_for_splits_share_their_types(prepare):
    files = {
        "x_train_1.csv": "a,b\n1,x\n",
        "x_train_2.csv": "b,a\ny,2\n",
        "test.csv": "a,b\n.5,z\n",
    }
    with pytest.warns(UserWarning, match="no split such as 'train': notes.csv"):
        builder = prepare(files | {"notes.csv": "c\nx\n"})
    assert (column(builder, "a"), column(builder, "a", "test")) == ([1, 2], [0.5])


def test_tables_that_are_unalike_are_not_joined(prepare):
    with pytest.raises(ValueError, match=r"has the columns \['b', 'c'\]"):
        prepare({"one.csv": "a,b\n1,2\n", "two.csv": "a,c\n1,2\n"})


def test_shuffle_gives_one_fixed_order(prepare):
    content = "n\n" + "\n".join(map(str, range(30)))
    first, second = (column(prepare(content, shuffle=True), "n") for _ in range(2))
    assert first == second != sorted(first) == column(prepare(content), "n") == [*range(30)]


@pytest.mark.parametrize("variable", ["FEEDLINE_MAX_ROW_CHARACTERS", "FEEDLINE_MAX_COLUMNS"])
def test_limits(prepare, monkeypatch, variable):
    monkeypatch.setenv(variable, "2")
    with pytest.raises(ResourceExhaustedError, match=variable):
        prepare("a,b,c\n1,2,3\n")


@needs_real_data
@pytest.mark.parametrize("name", ["titanic.csv", "penguins.csv", "penguins_processed.csv"])
def test_real_tables_agree_with_pandas(name):
    pandas = pytest.importorskip("pandas")
    warnings.simplefilter("ignore")
    path = DATA / "tabular" / name
    found = pandas.DataFrame(rows(datasets.prepare_from_files("real", path)))
    expected = pandas.read_csv(path)
    texts = expected.select_dtypes(exclude="number").columns
    expected[texts] = pandas.read_csv(path, dtype=str, keep_default_na=False)[texts]
    pandas.testing.assert_frame_equal(found, expected, check_like=True, rtol=1e-14, atol=0)
