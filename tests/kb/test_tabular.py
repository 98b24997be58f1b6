import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from kb.tabular import read_columns, read_tables

HEADINGS = {"left": "left source", "right": "right target"}
CELLS = st.lists(st.sampled_from(["é", "a b", '"', ", ", "; ", "\n", "| "]), max_size=4).map(
    lambda pieces: f"x{''.join(pieces)}y"
)


def columns(source, report=print):
    return list(read_columns(source, HEADINGS, ("left", "right"), [("left", "right")], report))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_spreadsheet_writes_is_read_back(rows, separator, quoting):
    rows, text = [["id", "name", "note"], *rows], io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    (table,) = read_tables(text.getvalue().encode(), print, is_header=lambda cells: "id" in cells)
    assert list(table) == list(enumerate(rows, 1))


def test_columns_with_and_without_a_header():
    assert columns("Pairs\n\nTarget;Source\nb;a\n") == [("row 4", {"left": "a", "right": "b"})]
    assert columns(b"# ours\na, x\tb\n") == [("row 2", {"left": "a, x", "right": "b"})]
    with pytest.raises(ValueError, match="row 2 has 3 cells, not 2"):
        columns("a,b\nc,d,e\nf,g")


def test_columns_of_a_workbook():
    workbook, file, reports = Workbook(), io.BytesIO(), []
    workbook.active.append(["Read me"])
    for row in (["left", "right"], ["a", 1]):
        (workbook["Pairs"] if "Pairs" in workbook else workbook.create_sheet("Pairs")).append(row)
    workbook.save(file)
    assert columns(file.getvalue(), reports.append) == [
        ("row 2 of Pairs", {"left": "a", "right": "1"})
    ]
    assert "The sheet Sheet is left out" in reports[0]
