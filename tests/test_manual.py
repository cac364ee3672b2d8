"""The manual's examples run, and it names all that is public."""

import csv
import re
import runpy
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from docs.generate import on_page_markdown
from rankwise.data.search.features import Features
from rankwise.synthetic.clicks import generate_clicks
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.ratings import generate_ratings
from rankwise.synthetic.searches import generate_searches
from rankwise.synthetic.shop import generate_shop
from rankwise.synthetic.spending import generate_spending

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(
    r'^```(?:(sh|python)|\w+ title="([^"\n]+)")\n(.*?)^```', re.MULTILINE | re.DOTALL
)

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@pytest.fixture
def readers_files(cli):
    """The files that the examples take a reader to have."""
    ratings, films = generate_ratings(200, 300, 6000)
    ratings.write_csv("ratings.csv")
    films.write_csv("movies.csv")
    ratings[:30].write_csv("today.csv")
    ratings.write_parquet("log", partition_by="rating")
    Path("users.txt").write_text("1\n2\n")
    Path("in-stock.txt").write_text("\n".join(map(str, range(200))))
    known, held = rw.Interactions.from_frame(ratings).split()
    rw.write(rw.RankALS().fit(known).rank(n=50), "their-lists.csv")
    rw.write(held, "held-out.csv")

    for frame, name in zip(generate_searches(80, 30), ["docs", "queries", "qrels"], strict=True):
        frame.write_csv(f"{name}.csv")
    pl.read_csv("queries.csv").reverse().head(10).write_csv("new-queries.csv")

    orders, products = generate_shop(users=150, items=80, events=3000)
    orders.write_csv("orders.csv")
    products.write_csv("products.csv")
    products.select("item", margin=pl.int_range(pl.len()) % 9).write_csv("margins.csv")
    generate_spending(4000, lift=0.4).write_csv("spending.csv")

    train, rest = generate_documents(120, 4, length=12)[0].split(0.5)
    valid, test = rest.split(0.5)
    theirs = rw.RankSVM().fit(train)
    files = {"train.txt": train, "valid.txt": valid, "test.txt": test}
    for name, data in (
        files | {"old.trec": theirs.rank(train), "new.trec": theirs.rank(test)}
    ).items():
        rw.write(data, name)
    rw.write(train.to_judgments(), "judged.qrels")
    rw.export(theirs, "their-model.txt", to="ranklib")
    Path("names.txt").write_text("bm25\nlength\nclicks\npagerank\n")

    shop = generate_documents(80, 4, length=12)[0]
    shop = replace(shop, features=Features(["bm25", "length", "pagerank", "age"]))
    shop.to_frame().drop("grade").write_csv("features.csv")
    shop.to_frame().with_columns(brand=pl.format("brand {}", pl.col("item") % 5)).write_csv(
        "shop.csv"
    )
    generate_clicks(shop, shop.values[:, 0], 1 / np.arange(1, 9)).write_csv("clicks.csv")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.stem
)
def test_the_examples_run(page, cli, readers_files):
    """A block with a title is a file to write, or else what the last command printed."""
    names, printed = {}, ""
    for language, title, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for line in filter(None, code.splitlines()):
                program, *arguments = shlex.split(line, comments=True)
                assert program == "rankwise"
                printed = cli(*arguments).out
        elif title == "Output":
            assert_shown(printed, code)
        else:
            Path(title).write_text(code)


def assert_shown(printed, shown):
    """The manual rounds a table's numbers."""
    rows = (csv.reader(table.splitlines()) for table in (printed, shown))
    for real_row, shown_row in zip(*rows, strict=True):
        for real, cell in zip(real_row, shown_row, strict=True):
            number = re.fullmatch(r"-?\d+\.(\d+)", cell)
            assert (f"{float(real):.{len(number[1])}f}" if number else real) == cell, printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", on_page_markdown(file.read_text()), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_names_every_flag_and_public_name():
    commands, python, models = (
        (ROOT / f"docs/{name}.md").read_text() for name in ("commands", "python", "models")
    )
    reference = on_page_markdown(commands + python)
    flags = re.findall(
        r"^rankwise .*?(--[\w-]+)", (ROOT / "tests/interface.txt").read_text(), re.MULTILINE
    )
    assert [
        name for name in {*flags, *rw.__all__} if not re.search(rf"{name}(?![\w-])", reference)
    ] == []
    plain = [rw.RankALS, rw.IALS, rw.EASE, rw.Stack, rw.RankSVM, rw.LambdaMART, rw.RankNet]
    assert [
        name for model in plain for name in model.setting_names() if f"`{name}`" not in models
    ] == []


def test_faiss_gives_the_diverse_lists_of_rank(cli, readers_files):
    varied = ["--items", "movies.csv", "--diversity", "tilt", "--gain", 0.04]
    cli("train", "ratings.csv", "--min-rating", 3, "--model", "rankals", *varied, "--out", "m.rw")
    cli("export", "m.rw", "--to", "vectors", "--out", "vectors")
    example = runpy.run_path(str(ROOT / "examples/faiss_index.py"))
    found = example["lists_from_index"](Path("vectors"), rw.read_interactions("ratings.csv"))
    expected = cli("rank", "m.rw").table
    assert found["query"].equals(expected["query"])
    # Tilt makes near ties, which the index may round the other way.
    assert (found["item"] == expected["item"]).mean() > 0.995
