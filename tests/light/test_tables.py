import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipos import tables
from ipos.errors import InputError, TooLarge


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def read(data):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return tables.read_table(path, ["x", "y"], ["name"], name="t.csv")

    return read


@given(
    st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.text('aé ,;"\n')), min_size=1),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff", "Survey, by day; x\n\n"]),
)
def test_what_a_spreadsheet_writes_is_read_back(read, rows, marks, ending, title):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=marks[0], lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows(
        [["Y", "Name ", "x (m)"], *(["", name, repr(x).replace(".", marks[1])] for x, name in rows)]
    )
    table = read(title + text.getvalue())
    assert table.numbers("x").tolist() == [x for x, _ in rows]
    assert table.texts("name") == [name.strip() for _, name in rows]
    assert np.isnan(table.numbers("y")).all()


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("x;y\n1,234;0,5", 1.234),
        ("x;y\n1,234;2", 1.234),
        ("x;y\n1.234;2", 1.234),
        ('x,y\n"1,234.5",2', 1234.5),
        ("x;y\n1.234.567,5;2", 1234567.5),
        ("x;y\n1 234,5;2", 1234.5),
        ("x,y\n−3,2", -3),
        ("sep=;\nx;y\n7;2\nx;y", 7),
        ("Relevé d'été\nx,y\n7,2".encode("cp1252"), 7),
    ],
)
def test_numbers(read, text, x):
    assert read(text).numbers("x").tolist() == [x]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv: the file is empty"),
        ("x;y\n1.234;0,5", "row 2, column x: '1.234' may be a fraction or thousands"),
        ('x,y\n"1,234",2', "row 2, column x: '1,234' may be a fraction or thousands"),
        ("x,y\n1,5,2,5", "row 2: more cells than the header"),
        ("Title\n\nx,y\n1,2\n\ninf,2", "row 6, column x: 'inf' is not a number"),
        ("x,y\n1e999,2", "row 2, column x: '1e999' is too large"),
        ('x,y\n1,"2\n3,4', "row 2: not CSV"),
        ("x,y,X\n1,2,3", "2 columns are named x"),
        ("x (cm),y\n1,2", "row 1: no column named x"),
        ("x,y\n1,2".encode("utf-16"), "this is UTF-16 or a workbook, not UTF-8 text; save the file as CSV"),
    ],
)
def test_what_is_unclear_is_refused(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text).numbers("x")


def test_a_name_in_another_encoding_is_refused(read):
    with pytest.raises(InputError, match="row 2, column name: the text is not UTF-8"):
        read("x,y,name\n1,2,café".encode("cp1252")).texts("name")


def test_size_has_a_limit(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 100)
    with pytest.raises(TooLarge):
        read("x,y\n" + "1,2\n" * 30)


def test_trailing_commas_take_no_room(read):
    table = read("x,y" + "," * 16_000 + "\n" + "1,2\n" * 20_000)
    assert (len(table), len(table.header), len(table.rows[0])) == (20_000, 2, 2)


@pytest.mark.parametrize(
    "body", ["1,2\n" * 100_001, "1,2\n" * 2**21, "," * 2**23], ids=["rows", "lines", "cells"]
)
def test_extent_has_a_limit(read, body):
    with pytest.raises(TooLarge):
        read("x,y\n" + body)


@given(st.text('xy019,;.e-"\n\r\t\0'))
def test_anything_else_gives_numbers_or_a_message(read, body):
    try:
        assert not np.isinf(read("x,y\n" + body).numbers("x")).any()
    except InputError as error:
        assert str(error).startswith("t.csv")
