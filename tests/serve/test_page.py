import shutil

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import rankwise as rw
from tests.models import films, fitted, queries

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def visit():
    """Open a server's page. The test fails on any script error or request to another host."""
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent)
        )

        def open_page(client):
            page.goto(str(client.base_url))
            return page

        expect.set_options(timeout=30_000)
        yield open_page
        assert not faults


def test_a_user_is_picked_and_the_slider_changes_their_list(serve, visit):
    table = films()[1].to_frame().with_columns(title=pl.format("Film {} " + MARKUP, "item"))
    model = rw.Forecaster(rw.IALS(factors=8), "ndcg@20", folds=2).fit(films()[0], items=table)
    page = visit(serve(model))
    page.get_by_label("User").fill("17")
    entries = page.locator("#list li")
    expect(entries).to_contain_text([f"Film {item} {MARKUP}" for item in model.rank()[17]])
    expect(page.locator("#cards")).to_contain_text(
        f"{model.predict(users=[17])['forecast'][0]:.2f}"
    )

    page.locator("#strength").fill("0.3")
    varied = rw.diversify(model.rank(n=100), table, strength=0.3)[17]
    assert varied != model.rank()[17]
    expect(entries).to_contain_text([f"Film {item} " for item in varied])
    expect(page.locator("#list li.new")).to_have_count(len(set(varied) - set(model.rank()[17])))
    commonest = (
        table.filter(pl.col("item").is_in(varied))["tags"].explode().value_counts()["count"].max()
    )
    expect(page.locator("#mix small").first).to_have_text(str(commonest))
    assert page.locator("img").count() == 0


def test_letor_rows_come_back_weakest_first_once_the_token_is_given(serve, visit, tmp_path):
    page = visit(serve(fitted("blend"), "--token", "secret"))
    page.get_by_label("Token").fill("secret")
    page.get_by_role("button", name="Open").click()
    page.get_by_label("LETOR rows").fill("2 qid:1 1:oops")
    page.get_by_role("button", name="Rank").click()
    expect(page.get_by_role("alert")).to_contain_text("line 1")

    rw.write(queries(1), tmp_path / "new.txt.gz")
    page.locator("#upload").set_input_files(tmp_path / "new.txt.gz")
    weakest = (
        fitted("blend")
        .predict(queries(1))
        .filter(measure="ndcg@10")
        .sort("forecast", maintain_order=True)
    )
    expect(page.locator("#queries td:first-child")).to_have_text(list(map(str, weakest["query"])))
    expect(page.get_by_role("alert")).to_be_hidden()
