"""The commands of docs/shop.md run, and give what it says."""

import gzip
import json
import re
import shlex
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

from rankwise.synthetic.shop import generate_shop
from tests.conftest import SHARED
from tests.serve.conftest import Server

GUIDE = Path(__file__).parents[2] / "docs/shop.md"
CUSTOMER = 17850
LAST_SALE = datetime(2011, 12, 9, 12, 50)

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


def export():
    """Return a tenth of the real customers, or else an invented shop in the same columns."""
    real = SHARED / "data/online-retail/export.csv.gz"
    if real.exists():
        rows = pl.read_csv(real, infer_schema=False)
        return rows.filter(pl.col("CustomerID").str.ends_with("0.0"))
    log, products = generate_shop()
    regular = log["user"].mode().min()
    return log.join(products, on="item", maintain_order="left").select(
        StockCode="item",
        Description=pl.col("title").str.replace("Wool", "Hand Warmer"),
        InvoiceDate=pl.col("time") - (pl.col("time").max() - LAST_SALE),
        CustomerID=pl.col("user") - regular + CUSTOMER,
    )


def commands():
    """Yield the words of each command, and the lines that it is given."""
    blocks = re.findall(r"^```console\n(.*?)^```", GUIDE.read_text(), re.MULTILINE | re.DOTALL)
    for typed in re.split(r"^\$ ", "".join(blocks).replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *lines = typed.splitlines(keepends=True)
        yield shlex.split(command), "".join(lines[:-1])


def test_the_guide_goes_from_a_log_to_a_server_that_learns(cli):
    Path("export.csv.gz").write_bytes(gzip.compress(export().write_csv().encode(), 1))
    printed, answers = [], []
    with ExitStack() as running:
        for words, given in commands():
            if words[0] == "cat":
                Path(words[2]).write_text(given)
            elif words[1] == "serve":
                assert words[-3:] == ["--port", "8000", "&"]  # the test takes a free port
                server = running.enter_context(Server(words[2], words[3:-3]))
                running.callback(server.stop)
            elif words[0] == "curl":
                route = words[1].removeprefix("http://127.0.0.1:8000")
                body = json.loads(words[-1]) if "-d" in words else None
                answers.append(server.request("POST" if body else "GET", route, json=body).json())
            else:
                printed.append(cli(*words[1:]))
    _, why, similar, only_new, retrained = printed
    answer, posted, history = answers
    assert why.table["because"].str.contains("bought before").any()
    titles = dict(export().select(pl.col("StockCode").cast(pl.String), "Description").rows())
    assert any("WARMER" in titles[str(item)].upper() for item in similar.table["item"])
    [(item, because)] = only_new.table.select("item", "because").rows()
    assert item == "NEW1" and because.startswith("new item; ") and "WARMER" in because.upper()
    third = answer["items"][2]
    assert (third["item"], third["title"], third["because"]) == (
        "NEW1",
        "HAND WARMER RED HEART",
        "pinned",
    )
    assert len(answer["items"]) == 5 and all(each["because"] for each in answer["items"])
    assert posted["stored"] == 1 and history["items"][0]["item"] == "NEW1"
    assert "Read export.csv.gz and 1 other" in retrained.err
    assert "keeps the previous model's settings" in retrained.err
