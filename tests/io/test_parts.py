"""Folders, globs and archives are one table."""

import gzip
import io
import os
import subprocess
import sys
import zipfile

import polars as pl
import pytest

import rankwise as rw
from rankwise.core import limits
from rankwise.io.source import zstd

ROWS = pl.DataFrame({"user": [1, 1, 2], "item": ["a", "b", "a"], "rank": [1, 2, 1]})


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FORMATS = {
    "csv": lambda frame: frame.write_csv().encode(),
    "csv.gz": lambda frame: gzip.compress(frame.write_csv().encode()),
    "jsonl": lambda frame: frame.write_ndjson().encode(),
    "json.zst": lambda frame: zstd.compress(frame.write_json().encode()),
    "parquet": parquet,
}


def parts(form):
    frames = {"part-0": ROWS[:0], "part-2": ROWS[:1], "part-10": ROWS[1:]}
    markers = {"_SUCCESS": b"", ".part-2.crc": b"\0", "_temporary/0": b"?", "README.md": b"Hi"}
    return {f"{name}.{form}": FORMATS[form](frame) for name, frame in frames.items()} | markers


@pytest.mark.parametrize("form", FORMATS)
def test_a_folder_a_glob_and_a_zip_of_parts(form, saved, tmp_path, remark):
    for name, content in parts(form).items():
        saved(content, f"log[1]/{name}")
    folder, archive = tmp_path / "log[1]", saved(zipped(parts(form)), "log.zip")
    for path in [folder, tmp_path / "log*]" / "*", tmp_path / "log*]", archive]:
        assert rw.read_run(path).to_frame().drop("score").rows() == ROWS.rows()
        assert "and 1 other" in remark() and "1 empty" in remark()
    assert len(rw.read_interactions(sorted(folder.glob("[_p][Sa]*")))) == 3


@pytest.mark.parametrize("form", FORMATS)
def test_hive_folders_give_columns(form, saved, tmp_path):
    for user, day in [(1, "2024-03-01"), (2, "2024-03-02%2009%3A00")]:
        rows = ROWS.filter(user=user).select("item", rating=4)
        saved(FORMATS[form](rows), f"log/region=eu/date={day}/user_id={user}/0.{form}")
    found = rw.read_interactions(tmp_path / "log").to_frame()
    assert found.select("user", "item", pl.col("time").dt.day()).rows() == [
        (1, "a", 1),
        (1, "b", 1),
        (2, "a", 2),
    ]


def test_what_one_part_settles_holds_for_the_others(saved, tmp_path):
    saved("user,item,date\n1,007,01/02/2024\n", "log/0.csv")
    saved("user,item,date\n1,7,13/02/2024\n", "log/1.csv")
    data = rw.read_interactions(tmp_path / "log")
    assert data.time.dt.month().to_list() == [2, 2] and len(data.items) == 2


def test_a_fault_names_its_part_and_its_line(saved, tmp_path):
    saved("user,item,rating\n1,a,4\n1,b,4\n", "log/0.csv")
    saved("user,item,rating\n,a,4\n2,b,good\n", "log/1.csv")
    with pytest.raises(rw.RankwiseError, match=r"1\.csv, line 3.*good"):
        rw.read_interactions(tmp_path / "log")


@pytest.mark.parametrize("other", ["user,item,tag\n1,a,funny\n", "5,1,4\n"])
def test_different_tables_in_a_folder_are_refused(other, saved, tmp_path):
    saved("item,user,rating\n5,1,4\n", "data/0.csv"), saved(other, "data/1.csv")
    with pytest.raises(rw.RankwiseError, match="not parts of one table"):
        rw.read_interactions(tmp_path / "data")


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/0", "Hudi"),
        ("metadata/1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(marker, name, saved, tmp_path):
    saved("{}", f"lake/log/{marker}")
    part = saved(parquet(ROWS), "lake/log/day=1/hour=2/part-0.snappy.parquet")
    for path in [tmp_path / "lake", tmp_path / "lake/log", tmp_path / "lake/**/*.parquet", part]:
        with pytest.raises(rw.RankwiseError, match=name):
            rw.read_interactions(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: zipped({"a.csv": "user,item\n1,2\n" * 99})[:-30], "cut off"),
        (lambda: zstd.compress(b"user,item\n" + b"1,2\n" * 99)[:-3], "cut off"),
        (lambda: zipped({"README": "Hi"}), "no data file"),
        (lambda: zipped({"a.csv": b"1,2\n" * 2**25}), "unpacks to more"),
        (lambda: zstd.compress(b"user,item\n" + b"\n" * 2**27), "unpacks to more"),
        (lambda: zipped({f"{n}.csv": "1,2" for n in range(4)}), "limit of 3 files"),
    ],
)
def test_a_bad_archive_is_refused(content, cause, saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARTS", 3)
    with pytest.raises(rw.RankwiseError, match=cause):
        rw.read_interactions(saved(content()))


FORKING = """
import os, sys
import rankwise as rw

rw.read_interactions(sys.argv[1])
if os.fork():
    os.wait()
else:
    try:
        rw.read_interactions(sys.argv[1])
    except rw.RankwiseError as error:
        print(error, flush=True)
    os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_a_read_is_told_to_spawn(saved):
    command = [sys.executable, "-c", FORKING, str(saved(ROWS.write_csv()))]
    threaded = os.environ | {"POLARS_MAX_THREADS": "2"}
    finished = subprocess.run(command, env=threaded, capture_output=True, text=True, timeout=60)
    assert "multiprocessing.get_context('spawn')" in finished.stdout


def test_documents_in_parts_with_different_columns_are_split_whole(tmp_path, cli):
    (tmp_path / "rows").mkdir()
    rows = pl.DataFrame({"qid": [1, 2, 3, 4], "label": [1, 0, 1, 0], "bm25": [4, 3, 2, 1]})
    rows[:2].write_parquet(tmp_path / "rows/0.parquet")
    rows[2:].with_columns(age=7).write_parquet(tmp_path / "rows/1.parquet")
    cli("split", "rows", "--out", "parts", "--test", "0.5")
    sides = [pl.read_parquet(tmp_path / f"parts/{side}.parquet") for side in ("train", "test")]
    assert [side.height for side in sides] == [2, 2]
    assert sorted(pl.concat(sides)["qid"]) == [1, 2, 3, 4]
