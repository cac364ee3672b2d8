"""Judgments serve in any of their forms, and documents need none to be ranked."""

from pathlib import Path

import polars as pl

import rankwise as rw
from tests.clicks import simulated

DOCUMENTS = simulated.documents().to_frame()
TRUTH = DOCUMENTS.select("query", "item", "grade")
QRELS = [f"{query} 0 {item} {grade:.0f}\n" for query, item, grade in TRUTH.rows()]


def test_qrels_are_split_by_query(cli):
    Path("all.qrels").write_text("".join(QRELS))
    cli("split", "all.qrels", "--out", "parts")
    train, test = (
        Path(f"parts/{side}.qrels").read_text().splitlines(True) for side in ("train", "test")
    )
    assert sorted(train + test) == sorted(QRELS) and len(test) == len(QRELS) // 5
    assert not {line.split()[0] for line in train} & {line.split()[0] for line in test}


def test_a_runs_forecaster_learns_the_same_from_a_table_as_from_qrels(cli):
    Path("truth.qrels").write_text("".join(QRELS))
    TRUTH.with_columns(comment=pl.lit("fine")).write_csv("truth.csv")
    DOCUMENTS.select("query", "item", score="noise").write_csv("run.csv")
    forecasts = []
    for truth in ("truth.qrels", "truth.csv"):
        flags = ["--from", "run.csv", "--forecast", "ndcg@5", "--forecaster", "nqc"]
        cli("train", truth, *flags, "--out", "f.rw")
        forecasts.append(cli("forecast", "f.rw", "run.csv").out)
    assert forecasts[0] == forecasts[1]


def test_blank_grades_stop_training_but_not_ranking(cli):
    DOCUMENTS.write_csv("all.csv")
    DOCUMENTS.with_columns(pl.col("grade").replace(1, None)).write_csv("some.csv")
    rw.train("all.csv", model="column:noise", out="m.rw")
    assert cli("rank", "m.rw", "some.csv").out == cli("rank", "m.rw", "all.csv").out
    said = cli("train", "some.csv", "--model", "ranksvm", "--out", "x.rw", status=2).err
    assert "some.csv, line" in said and "some are blank" in said
