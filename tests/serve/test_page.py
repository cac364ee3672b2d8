"""The server's pages in a real browser, at the widths of a phone and of a desktop."""

from functools import cache

import polars as pl
import pytest
from playwright.sync_api import expect

import rankwise as rw
from rankwise.synthetic.searches import generate_searches
from tests.browser import DESKTOP, PHONE, chromium, fits, window
from tests.models import films, fitted, queries
from tests.serve.helpers import MARKUP

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@cache
def titled():
    return films()[1].to_frame().with_columns(title=pl.format("Film {} " + MARKUP, "item"))


@cache
def model():
    small = {"folds": 2, "method_settings": {"trees": 5}}
    return rw.Forecaster(rw.IALS(factors=8), "ndcg@20", **small).fit(films()[0], items=titled())


@pytest.fixture(scope="module")
def shop(serve):
    return str(serve(model()).base_url)


@pytest.fixture(scope="module")
def search(serve):
    return str(serve(fitted("blend"), "--token", "secret").base_url)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(params=[PHONE, DESKTOP])
def page(browser, request):
    with window(browser, request.param) as opened:
        yield opened
        assert fits(opened) and opened.locator("img").count() == 0


def expect_items(page, part, items):
    expect(page.locator(f"#{part} button")).to_have_text([f"Film {at} {MARKUP}" for at in items])


def choose(page, item, action):
    page.get_by_label("Find an item").fill(f"film {item}")
    page.locator("#found").get_by_role("button", name=f"Film {item} <").click()
    page.get_by_role("dialog").get_by_role("button", name=action, exact=True).click()


def test_a_user_is_picked_and_the_slider_changes_their_list(page, shop):
    page.goto(shop)
    page.get_by_label("User").fill("17")
    plain = model().rank()[17]
    expect_items(page, "list", plain)
    expect(page.locator("#cards")).to_contain_text(
        f"{model().predict(users=[17])['forecast'][0]:.2f}"
    )
    liked = films()[0].likes().to_frame().filter(user=17)["item"].to_list()
    expect(page.locator("#history")).to_contain_text(f"Film {min(liked)} ")
    because = model().rank(users=[17], explain=True).to_frame()["because"].to_list()
    expect(page.locator("#list .detail")).to_have_text(because)

    page.locator("#strength").fill("0.3")
    varied = rw.diversify(model().rank(n=100), titled(), strength=0.3)[17]
    assert varied != plain
    expect_items(page, "list", varied)
    expect(page.locator("#list li.new")).to_have_count(len(set(varied) - set(plain)))
    tags = titled().filter(pl.col("item").is_in(varied))["tags"].explode()
    expect(page.locator("#mix small").first).to_have_text(str(tags.value_counts()["count"].max()))


def test_an_unknown_user_is_named_beside_the_field_and_no_user_has_no_list(page, shop):
    page.goto(shop)
    field = page.get_by_label("User")
    field.fill(MARKUP)
    expect(field).to_have_accessible_description(
        f"No user “{MARKUP}” is known. This is the list for any newcomer."
    )
    assert page.get_by_role("status").first.bounding_box()["y"] - field.bounding_box()["y"] < 60
    field.fill("")
    expect(page.locator("#list li")).to_have_count(0)
    expect(page.locator("#cards")).to_be_hidden()
    expect(page.locator("#user-note")).to_be_hidden()


def test_a_visit_is_built_and_rules_are_tried_on_it(page, shop):
    page.goto(shop)
    expect(page.locator("#list li")).to_have_count(20)
    page.get_by_label("User").fill("")
    choose(page, 31, "Add to visit")
    visit = {"user": ["guest"], "item": [31]}
    first = model().rank(visit)["guest"][0]
    expect_items(page, "list", model().rank(visit)["guest"])

    page.locator("#list button").first.click()
    expect_items(page, "similar", model().model_.similar([first], n=8)[first])
    assert fits(page)
    page.get_by_role("button", name="Exclude", exact=True).click()
    choose(page, 77, "Pin")
    page.get_by_text("Try a rule").click()
    page.get_by_label("Tag", exact=True).fill("Drama")
    page.get_by_role("button", name="Boost tag").click()
    rules = {"pin": [{"item": 77, "position": 1}], "boost": [{"tag": "Drama", "amount": 1}]}
    expect_items(page, "list", model().rank(visit, exclude=[first], **rules)["guest"])

    page.get_by_role("button", name="Remove: Exclude").click()
    expect_items(page, "list", model().rank(visit, **rules)["guest"])
    page.get_by_label("Tag", exact=True).fill("No such tag")
    page.get_by_role("button", name="Exclude tag").click()
    expect(page.get_by_role("alert")).to_contain_text("No such tag")
    expect(page.locator("#list li")).to_have_count(0)


def test_letor_rows_come_back_weakest_first_once_the_token_is_given(page, search, tmp_path):
    page.goto(search)
    expect(page.get_by_role("alert")).to_have_text("Enter this server's token.")
    page.get_by_label("Token").fill("wröng ✗")
    page.get_by_role("button", name="Open").click()
    expect(page.get_by_role("alert")).to_contain_text("refused")
    page.get_by_label("Token").fill("secret")
    page.get_by_role("button", name="Open").click()
    expect(page.get_by_role("alert")).to_be_hidden()

    rw.write(queries(1), tmp_path / "new.txt.gz")
    page.locator("#upload").set_input_files(tmp_path / "new.txt.gz")
    forecasts = fitted("blend").predict(queries(1)).filter(measure="ndcg@10")
    weakest = forecasts.sort("forecast", maintain_order=True)["query"]
    expect(page.locator("#queries td:first-child")).to_have_text([str(each) for each in weakest])
    assert fits(page)

    page.get_by_label("LETOR rows").fill("2 qid:1 1:oops")
    page.get_by_role("button", name="Rank").click()
    expect(page.get_by_role("alert")).to_contain_text("line 1")
    expect(page.locator("#queries td")).to_have_count(0)


def test_the_interface_is_described_and_tried_with_no_other_host(page, search):
    page.goto(f"{search}/docs")
    page.get_by_label("Token").fill("secret")
    route = page.locator("#routes details", has_text="POST /rank")
    route.locator("summary").click()
    expect(route).to_contain_text("LETOR rows, in place of documents.")
    route.get_by_role("button", name="Send").click()
    expect(route.locator("pre")).to_contain_text('200 OK\n{"queries":[')


@pytest.fixture(scope="module")
def engine(serve):
    documents, asked, truth = generate_searches(60, 15)
    documents = documents.with_columns(pl.col("title") + f" {MARKUP}")
    quick = {"set": {"trees": 5}, "forecast": "ndcg@10", "forecaster": "nqc"}
    model = rw.train(truth, documents=documents, queries=asked, **quick)
    return str(serve(model).base_url)


def test_the_search_box_gives_titles_reasons_and_the_forecast(page, engine):
    page.goto(engine)
    page.locator("#words").fill("red mug")
    page.keyboard.press("Enter")
    expect(page.locator("#results li").first).to_contain_text(MARKUP)
    expect(page.locator("#results .detail").first).to_contain_text("has ")
    expect(page.locator("#result-forecast")).to_contain_text("Forecast: ndcg@10")
    page.locator("#words").fill("qqqzzz")
    page.keyboard.press("Enter")
    expect(page.locator("#result-warnings")).to_contain_text("matches no document")
    expect(page.locator("#results li")).to_have_count(0)
