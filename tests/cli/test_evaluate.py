from pathlib import Path

import pytest


@pytest.fixture
def files(cli):
    texts = {
        "test.csv": "user,item,rating\na,1,5\na,3,3\nb,2,4\nc,3,4\n",
        "train.csv": "user,item,rating\na,2,5\na,3,3\nb,1,5\n",
        "items.csv": "item,tags\n1,x|y\n2,x\n3,z\n",
        "old.csv": "query,item,rank\na,1,1\na,2,2\nb,2,1\nz,1,1\n",
        "new/old.csv": "query,item,rank\na,3,1\na,1,2\nb,1,1\nc,3,1\n",
    }
    Path("new").mkdir()
    for name, text in texts.items():
        Path(name).write_text(text)


pytestmark = pytest.mark.usefixtures("files")


def test_means_name_the_measure_as_asked_and_say_what_was_left_out(cli):
    finished = cli("evaluate", "test.csv", "old.csv", "-m", "P@1", "-m", "recall@2")
    assert finished.table.columns[:3] == ["run", "measure", "value"]
    assert finished.table[:, :3].rows() == [("old", "P@1", 2 / 3), ("old", "recall@2", 0.5)]
    assert "1 query that nobody judged" in finished.err


def test_per_query_has_no_row_without_a_value(cli):
    arguments = ["--items", "items.csv", "--distance", "jaccard", "-m", "ild@2", "--per-query"]
    table = cli("evaluate", "test.csv", "old.csv", *arguments).table
    assert table.to_dicts() == [{"run": "old", "query": "a", "measure": "ild@2", "value": 0.5}]


def test_ratings_become_likes_or_grades(cli):
    def value(*flags):
        return cli("evaluate", "test.csv", "new/old.csv", "--per-query", *flags).table["value"][0]

    assert value("-m", "ndcg@1") == 1
    assert value("-m", "ndcg@1", "--min-rating", 4) == 0
    assert value("-m", "ndcg@1", "--graded") == 3 / 5
    Path("test.csv").write_text("user,item,rating\na,1,5\na,3,2\n")
    assert (value("-m", "ndcg@1"), value("-m", "ndcg@1", "--graded")) == (0, 2 / 5)
    past = ["-m", "epd@1", "--items", "items.csv", "--history", "train.csv"]
    assert (value(*past), value(*past, "--min-rating", 4)) == (0.5, 1)


def test_runs_with_one_stem_stay_apart(cli):
    table = cli("evaluate", "test.csv", "old.csv", "new/old.csv", "-m", "recall@2").table
    assert table.select("run", "baseline").rows() == [("old.csv", None), ("new/old.csv", "old.csv")]
    assert table["value"].to_list() == pytest.approx([1 / 2, 2 / 3])


@pytest.mark.parametrize("runs", [["new/old.csv"], ["new/old.csv", "new/../old.csv"]])
def test_the_baseline_may_be_among_the_runs_or_not(cli, runs):
    table = cli("evaluate", "test.csv", *runs, "-m", "rr", "--baseline", "old.csv", "--worst", 3)
    assert table.table.rows() == [("new/old.csv", "b", "rr", 0, 1, -1)]


def test_a_tex_file_gets_latex(cli):
    cli("evaluate", "test.csv", "old.csv", "-m", "rr", "--out", "table.tex")
    assert r"old & 0.6667 \\" in Path("table.tex").read_text()


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        (["--worst", 3], "--baseline"),
        (["--baseline", "absent.csv"], "absent.csv"),
        (["-m", "ild@5"], "--items"),
        (["--out", "old.csv"], "also an input"),
        (["--out", "table.tex", "--per-query"], ".csv"),
    ],
)
def test_refusals(cli, flags, fragment):
    assert fragment in cli("evaluate", "test.csv", "old.csv", "-m", "rr", *flags, status=2).err


@pytest.mark.parametrize("features", ["bm25,age", "1,2"])
def test_a_feature_table_with_no_items_judges_its_own_run(cli, features):
    Path("rows.csv").write_text(
        f"query,grade,{features}\n7,0,0.1,5\n7,2,0.9,6\n8,1,0.4,7\n8,0,0.6,8\n"
    )
    cli("train", "rows.csv", "--model", f"column:{features.split(',')[0]}", "--out", "m.rw")
    cli("rank", "m.rw", "rows.csv", "--out", "run.csv")
    assert cli("evaluate", "rows.csv", "run.csv", "-m", "rr").table["value"][0] == 0.75


@pytest.mark.parametrize(
    "text", ["query,thing,grade,n\na,x,1,1\nb,y,0,1\n", "query,grade,1\n7,0,1\n7,2,3\n"]
)
def test_judgments_whose_items_may_have_another_name_are_refused(cli, text):
    Path("judged.csv").write_text(text)
    assert "item=NAME" in cli("evaluate", "judged.csv", "old.csv", "-m", "rr", status=2).err
