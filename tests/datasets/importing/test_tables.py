import csv
import gzip
import io
import itertools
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


def with_line_ends(content, end):
    return content.replace("\n", end).replace(f"two{end}", "two\n")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        f"\ufeff{CLEAN}",
        *(with_line_ends(CLEAN, end) for end in ("\r\n", "\r", "\r\r\n")),
        CLEAN.replace("true\n", "true\n\ufeffname,price,count,sold\n"),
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
        assert rows(prepare(with_line_ends(content, "\r\n"))) == EXPECTED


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
        ("id,2024\nx,2\n", "--header-line 1", {"header_line": 1}, {"id": "x", "2024": 2}),
        (
            "a\tb\n1,2\t1.250\n",
            "'1,2' in 'a'",
            {"decimal": ".", "features": {"a": "text"}},
            {"a": "1,2", "b": 1.25},
        ),
        ("a\tb\n1,2\t1.250\n", "--decimal", {"decimal": ","}, {"a": 1.2, "b": 1250}),
        ("a;b\n1,2;1.250\n", "'1.250' in 'b'", {"decimal": ","}, {"a": 1.2, "b": 1250}),
        (
            "Cast\nname,role\nx,y\n",
            "--header-line 2",
            {"header_line": 2},
            {"name": "x", "role": "y"},
        ),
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
            st.text(st.characters(codec="utf-8", exclude_characters="\0")).map("x{}".format),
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
    found = rows(prepare(text.getvalue(), decimal=".", quotes=True, notes="keep"))
    assert [(row["a"], row["b"], row["c"]) for row in found] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,x\nNA,y\n", "'a' is NaN where it has no value, first at .*line 3"),
        ("a,b\n$1.50,x\n$2,y\n", r"'a' is stored as text, because of '\$1.50'"),
        ("a,b\n12%,x\n", "'a' is stored as text"),
        ("a,b\n1,x\n#DIV/0!,y\n", "because of '#DIV/0!' at .*line 3"),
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


def beside(neighbour, cells, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(
        [("value", "other"), *((cell, neighbour) for cell in cells)]
    )
    return text.getvalue()


NEIGHBOURS = list(itertools.product(["x", "1.5", "1,2", "1.234,5", "1,234.5"], ",;\t"))


@pytest.mark.parametrize(
    ("cells", "wrong"),
    [
        (["1.250", "2.375"], [1250, 2375]),
        (["1.250", "2"], [1250, 2]),
        (["101,102", "103,104,105"], [101102, 103104105]),
        (["101,102", "7"], [101102, 7]),
        (["101,102", "7"], [101.102, 7]),
        (["10.100.200.201", "10.100.200.202"], [10100200201, 10100200202]),
        (["1.10", "1.1"], [1.1, 1.1]),
        (["3.9", "3.10", "3.11"], [3.9, 3.1, 3.11]),
        (["2310009E13", "1"], [2310009e13, 1]),
    ],
)
def test_no_other_column_is_evidence_for_changing_a_value(prepare, cells, wrong):
    warnings.filterwarnings("ignore", ".* is stored as text")
    for neighbour, delimiter in NEIGHBOURS:
        try:
            outcome = column(prepare(beside(neighbour, cells, delimiter)), "value")
        except ValueError as error:
            outcome = str(error)
        assert "=text" in outcome if isinstance(outcome, str) else outcome != wrong


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.250", "0.5"], [1.25, 0.5]),
        (["1.250", "1.234,5"], [1250, 1234.5]),
        (["101,102", "1,000,000"], [101102, 1000000]),
        (["1,2", "-0,05"], [1.2, -0.05]),
        (["12.50", "12.10", "3.5"], [12.5, 12.1, 3.5]),
        (["1'250", "7"], [1250, 7]),
    ],
)
def test_a_column_that_shows_its_own_marks_needs_no_flag(prepare, cells, expected):
    for neighbour, delimiter in [("1.5", ";"), ("1.234,5", ","), ("x", "\t")]:
        assert column(prepare(beside(neighbour, cells, delimiter)), "value") == expected


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("later", ["d", 'd"', '"d"'])
def test_a_stray_quote_spoils_its_own_row_and_no_other(prepare, later, delimiter):
    content = f'n,s\n1,a\n2,"b\n3,c\n4,{later}\n5,e\n'.replace(",", delimiter)
    with pytest.raises(ValueError, match=r"line 3: .*quote.*--no-quotes"):
        prepare(content)
    with pytest.warns(UserWarning, match="Skipped (.*line 3|1 of the 5)"):
        assert column(prepare(content, skip_bad=True), "n") == [1, 3, 4, 5]
    assert column(prepare(content, quotes=False), "s") == ["a", '"b', "c", later, "e"]


@pytest.mark.parametrize("cell", ["a\r\nb", "a\rb", "a\n\nb", "a\r\r\nb", "Yes, sir\nNo, madam"])
def test_line_breaks_inside_quotes_are_unchanged(prepare, cell):
    assert column(prepare(f'n,s\r\n1,"{cell}"\r\n2,x\r\n'), "s") == [cell, "x"]


@pytest.mark.parametrize("gap", ['""', "", " ", "NA"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_a_gap_in_a_lone_column_is_a_row(prepare, gap, end):
    with pytest.warns(UserWarning, match="NaN .*line 3"):
        builder = prepare(end.join(["n", "1", gap, "3", "", ""]))
    np.testing.assert_equal(column(builder, "n"), [1, math.nan, 3])


@pytest.mark.parametrize(
    ("place", "note", "kind"),
    [
        (3, "Total,z,6", "totals"),
        (3, "Summe:,,6", "totals"),
        (3, ",,6", "totals"),
        (2, "Subtotal,,3", "totals"),
        (0, ",,kg", "units"),
        (0, "first,last,m2", "units"),
        (3, "Source: a survey,,", "footnote"),
    ],
)
def test_a_row_that_looks_like_a_note_is_asked_about(prepare, place, note, kind):
    lines = ["x,u,1", "total,v,2", "y,w,3"]
    content = "\n".join(["a,b,c", *lines[:place], note, *lines[place:], ",,"])
    with pytest.raises(ValueError, match=f"line {place + 2}: .*{kind}.*--notes drop"):
        prepare(content)
    assert column(prepare(content, notes="drop"), "c") == [1, 2, 3]
    warnings.simplefilter("ignore")
    assert len(rows(prepare(content, notes="keep"))) == 4


@pytest.mark.parametrize("header", ["country,2019,2020", "country,2020,2010", "land,2019,people"])
def test_years_may_name_columns(prepare, header):
    found = rows(prepare(f"{header}\nPeru,1.5,3\n"))
    assert found == [dict(zip(header.split(","), ["Peru", 1.5, 3]))]


@pytest.mark.parametrize(
    "content",
    [
        "Ann,2019,2020\nBob,2001,2007\n",
        "bolt,2000,1850\nnut,15,3\n",
        "ham,See you\nspam,Win now\nham,Thanks\n",
        "text\nWell, yes\nOh, no\n",
    ],
)
def test_a_first_row_that_may_be_data_is_not_taken_for_the_header(prepare, content):
    with pytest.raises(ValueError, match="--header-line"):
        prepare(content)


@pytest.mark.parametrize("options", [{"label": "b"}, {"features": {"b": "label"}}])
def test_a_mark_for_no_value_is_no_class(prepare, options):
    content = "a,b\nx,cat\ny,NA\nz,dog\nw, n/a\n"
    with pytest.warns(UserWarning, match="'b' is -1 .*line 3"):
        assert column(prepare(content, **options), "b") == [0, -1, 1, -1]
    assert column(prepare(content, missing=[""], **options), "b") == [1, 0, 2, 3]
    with pytest.raises(ValueError, match=r"line 6: 'None' in 'b' could be a class.*--missing None"):
        prepare(content + "v,None\n", **options)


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
    builder = prepare(files)
    assert (column(builder, "a"), column(builder, "a", "test")) == ([1, 2], [0.5])


def named_tables(names):
    return {name: f"file\n{name}\n" for name in names.split()}


def files_by_split(builder):
    return {split: " ".join(column(builder, "file", split)) for split in builder.info.splits}


@pytest.mark.parametrize(
    "expected",
    [
        {"train": "reviews_2023.csv reviews_2024.csv"},
        {"train": "en_train_v2.csv", "dev": "en_dev_v2.csv"},
        {"train": "train-0-of-2.csv train-1-of-2.csv", "test": "test_data.csv"},
        {"train": "train/a.csv train/drug_test_notes.csv", "test": "test/train_times.csv"},
    ],
)
def test_names_that_tell_splits(prepare, expected):
    assert files_by_split(prepare(named_tables(" ".join(expected.values())))) == expected


@pytest.mark.parametrize(
    "names",
    [
        "reviews_2023.csv reviews_2024.csv drug_test_notes.csv",
        "train.csv test.csv train_test_all.csv",
        "train.csv test.csv train_all.csv",
        "train.csv test.csv trainval.csv",
        "train.csv drug_test_notes.csv",
        "blood_test_1.csv blood_test_2.csv",
        "train/a.csv extra/b.csv",
    ],
)
def test_names_that_may_not_tell_splits_are_asked_about(prepare, names):
    with pytest.raises(ValueError, match="--split 'train="):
        prepare(named_tables(names))
    first, *_, last = names.split()
    splits = {"train": first, "held": last}
    assert files_by_split(prepare(named_tables(names), splits=splits)) == splits


@pytest.mark.parametrize(
    ("splits", "message"),
    [({"a": "*.csv", "b": "y*"}, "both 'a' and 'b'"), ({"a": "z*"}, "fits no file .*x.csv, y.csv")],
)
def test_patterns_of_splits_must_fit(prepare, splits, message):
    with pytest.raises(ValueError, match=message):
        prepare(named_tables("x.csv y.csv"), splits=splits)


@pytest.mark.parametrize(
    "names", ["train.csv dev.csv test.jsonl", "a.csv b.csv c.csv.xz", "a.csv b.jsonl"]
)
def test_rows_in_another_format_are_left_out_only_on_request(prepare, names):
    with pytest.raises(ValueError, match=f"{names.split()[-1]} may hold rows too.*--format csv"):
        prepare(named_tables(names))
    with pytest.warns(UserWarning, match="Left out"):
        prepare(named_tables(names), format="csv")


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
