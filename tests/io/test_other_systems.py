"""Workbooks, Parquet and Arrow as other programs write them, and tables for spreadsheets."""

import logging
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import rankwise as rw
from rankwise.core.errors import InputError

HEADER = ["query", "item", "score"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(sheets, hidden=()):
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
            sheet.hide() if name in hidden else sheet.activate()
    return "book.xlsx"


def test_a_workbooks_numbers_keep_every_digit_and_its_text_stays_as_typed():
    rows = [[1, "007", 0.1234567890123], [1, "1.50", 2e-12], [1, "x", 1e-12]]
    run = rw.read_run(workbook({"Run": [HEADER, *rows]}))
    assert run.to_frame().select(HEADER).rows() == [tuple(row) for row in rows]


def test_visible_sheets_with_one_header_are_one_table_and_the_rest_are_named(caplog):
    sheets = {name: [HEADER, [name, "a", 1]] for name in ("Old", "Jan", "Feb")}
    with caplog.at_level(logging.INFO, "rankwise"):
        run = rw.read_run(workbook(sheets | {"Notes": [["Exported today"]]}, hidden=["Old"]))
    assert run.queries.to_list() == ["Jan", "Feb"]
    assert "(sheet Jan, Feb, and not Old, Notes)" in caplog.text
    with pytest.raises(InputError, match="both train and test"):
        rw.read_run(workbook({"Training": sheets["Jan"], "Test": sheets["Feb"]}))


def write_arrow(opener):
    def write(table, path):
        with opener(path, table.schema) as writer:
            writer.write(table)

    return write


@pytest.mark.parametrize(
    "write",
    [pq.write_table, write_arrow(pa.ipc.new_file), write_arrow(pa.ipc.new_stream), None],
    ids=["parquet", "arrow", "stream", "frame"],
)
def test_a_warehouses_types_give_the_csv_files_rows(write):
    users = [uuid.UUID(int=1), uuid.UUID(int=2**127 + 5)]
    table = pa.table(
        {
            "user": pa.array([user.bytes for user in users], pa.binary(16)),
            "item": pa.array([Decimal(10), Decimal(7)], pa.decimal128(38, 9)),
            "time": pa.array([10**12, 10**12 + 1000], pa.timestamp("ms", "+05:30")),
        }
    )
    if write is not None:
        write(table, "log")
    events = (rw.read_interactions("log") if write else rw.Interactions.from_frame(table)).events
    rows = events.to_frame().with_columns(pl.col("time").dt.epoch("s")).rows()
    assert rows == [(str(users[0]), 10, 10**9), (str(users[1]), 7, 10**9 + 1)]


@pytest.mark.parametrize(
    ("marker", "part", "what"),
    [
        (".hoodie/hoodie.properties", "2024/03/09/a.parquet", "Hudi"),
        ("metadata/00001-a.metadata.json", "data/0101/0110/day=1/a.parquet", "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_refused_however_deep_its_parts(marker, part, what):
    for name in (marker, part):
        Path("table", name).parent.mkdir(parents=True)
        pl.DataFrame({"user": [1], "item": [2]}).write_parquet(Path("table", name))
        with zipfile.ZipFile("table.zip", "a") as archive:
            archive.write(Path("table", name))
    for given in ("table", "table.zip"):
        with pytest.raises(InputError, match=f"in {what} format"):
            rw.read_interactions(given)


def test_a_workbook_of_lists_holds_ids_as_given_and_no_formula():
    items = ["=1+1", "{=A1}", "007", "http://a.example", "1-2"]
    run = rw.Run.from_frame({"query": [2**60 + 1] * 5, "item": items, "score": [5, 4, 3, 2, 1e-12]})
    rw.write(run, "lists.xlsx")
    assert rw.read_run("lists.xlsx").to_frame().equals(run.to_frame())
    with zipfile.ZipFile("lists.xlsx") as book:
        cells = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in cells and "hyperlink" not in cells


def test_names_in_a_table_of_results_cannot_run_as_formulas(cli):
    Path("truth.csv").write_text("query,item,grade\n-q,a,1\n")
    Path("=1+1.csv").write_text("query,item,rank\n-q,a,1\n")
    arguments = "evaluate", "truth.csv", "=1+1.csv", "-m", "rr", "--per-query"
    cli(*arguments, "--out", "out.csv")
    for table in (cli(*arguments).table, pl.read_csv("out.csv")):
        assert table.select("run", "query").rows() == [("'=1+1", "-q")]


def test_a_spare_column_of_bytes_is_no_tag():
    rows = {"item": [1, 2], "key": [b"\xff\x01", b"\xfe"], "jazz": [1, 0], "folk": [1, 1]}
    assert rw.Items.from_frame(rows).tags.to_lists() == [["folk", "jazz"], ["folk"]]


def test_a_workbook_with_any_name_is_split_into_text(tmp_path, cli):
    rw.write({"user": [1, 1, 2, 2], "item": list("abab")}, tmp_path / "log.xlsx")
    (tmp_path / "log.xlsx").rename(tmp_path / "log.xlsm")
    cli("split", "log.xlsm", "--out", "parts", "--test", "0.5")
    assert sorted(path.name for path in (tmp_path / "parts").iterdir()) == ["test.csv", "train.csv"]
