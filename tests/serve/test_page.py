"""The server's pages in a real browser, at the widths of a phone and of a desktop."""

import bz2
from functools import cache

import polars as pl
import pytest
from playwright.sync_api import expect

import rankwise as rw
from rankwise.synthetic.searches import generate_searches
from tests.browser import DESKTOP, PHONE, chromium, fits, window
from tests.models import films, fitted, queries
from tests.serve.helpers import MARKUP, items_of, metric, posted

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


@pytest.fixture
def desk(browser):
    with window(browser, DESKTOP) as opened:
        yield opened


def expect_items(page, part, items):
    expect(page.locator(f"#{part} button")).to_have_text([f"Film {at} {MARKUP}" for at in items])


def choose(page, item, action):
    page.get_by_label("Find an item").fill(f"film {item}")
    page.locator("#found").get_by_role("button", name=f"Film {item} <").click()
    page.get_by_role("dialog").get_by_role("button", name=action, exact=True).click()


def test_a_user_is_picked_and_the_slider_changes_their_list(page, shop):
    page.goto(shop)
    page.get_by_label("User", exact=True).fill("17")
    plain = model().rank()[17]
    expect_items(page, "list", plain)
    expect(page.locator("#cards")).to_contain_text(
        f"{model().predict(users=[17])['forecast'][0]:.2f}"
    )
    liked = films()[0].likes().to_frame().filter(user=17)["item"].to_list()
    expect(page.locator("#history")).to_contain_text(f"Film {min(liked)} ")
    because = model().rank(users=[17], explain=True).to_frame()["because"].to_list()
    expect(page.locator("#list .detail")).to_have_text(because)

    # An arrow key moves the slider by this in every browser.
    assert page.locator("#strength").evaluate("slider => slider.max / slider.step") == 100
    page.locator("#strength").fill("0.3")
    varied = rw.Diversified.around(model().model_, "msd", titled(), strength=0.3).rank()[17]
    assert varied != plain
    expect_items(page, "list", varied)
    expect(page.locator("#list li.new")).to_have_count(len(set(varied) - set(plain)))
    tags = titled().filter(pl.col("item").is_in(varied))["tags"].explode()
    expect(page.locator("#mix small").first).to_have_text(str(tags.value_counts()["count"].max()))


def test_an_unknown_user_is_named_beside_the_field_and_no_user_has_no_list(page, shop):
    page.goto(shop)
    field = page.get_by_label("User", exact=True)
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
    page.get_by_label("User", exact=True).fill("")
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
    expect_items(page, "list", model().rank(visit, **rules)["guest"])
    expect(page.locator("#rules button")).to_have_count(2)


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
    route = page.locator("#routes details", has_text="POST /rank")
    route.locator("summary").click()
    expect(route).to_contain_text("LETOR rows, in place of documents.")
    route.get_by_role("button", name="Send").click()
    expect(route.locator("pre")).to_contain_text("This route needs the server's token.")
    expect(page.get_by_label("Token")).to_be_focused()
    page.get_by_label("Token").fill("secret")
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


def test_a_pin_that_cannot_hold_leaves_the_list_and_says_why(desk, shop):
    desk.goto(shop)
    desk.get_by_label("User", exact=True).fill("17")
    plain = model().rank()[17]
    choose(desk, plain[5], "Pin")
    pinned = model().rank(pin=[{"item": plain[5], "position": 1}])[17]
    expect_items(desk, "list", pinned)
    choose(desk, plain[6], "Pin")
    expect(desk.get_by_role("alert")).to_contain_text(f"{MARKUP} is already pinned at place 1.")
    expect_items(desk, "list", pinned)

    desk.get_by_role("button", name="Remove: Pin").click()
    seen = films()[0].likes().to_frame().filter(user=17)["item"].max()
    choose(desk, seen, "Pin")
    expect(desk.locator("#warnings")).to_contain_text("not listed, because this person has seen it")
    desk.get_by_text("Try a rule", exact=True).click()
    desk.get_by_role("checkbox", name="List seen items too").check()
    expect(desk.locator("#list button").first).to_contain_text(f"Film {seen} ")
    choose(desk, seen, "Exclude")
    expect(desk.locator("#warnings li").first).to_have_text(
        f"Film {seen} {MARKUP} is pinned but not listed, because it is also excluded."
    )
    expect(desk.locator("#warnings")).not_to_contain_text("--")


def test_the_focus_outlives_each_action_and_the_slider_has_a_name(desk, shop):
    desk.goto(shop)
    expect(desk.get_by_role("slider", name="Diversity", exact=True)).to_be_visible()
    entries = desk.locator("#list button")
    third, fourth = entries.nth(2).inner_text(), entries.nth(3).inner_text()
    entries.nth(2).press("Enter")
    desk.get_by_role("button", name="Exclude", exact=True).press("Enter")
    expect(entries.nth(2)).to_have_text(fourth)
    expect(entries.nth(2)).to_be_focused()

    entries.nth(2).press("Enter")
    desk.locator("#similar button").first.press("Enter")
    expect(desk.locator("#item-title")).to_be_focused()
    desk.keyboard.press("Escape")
    expect(entries.nth(2)).to_be_focused()
    desk.get_by_role("button", name="Remove: Exclude").press("Enter")
    expect(entries.nth(2)).to_have_text(third)
    expect(desk.locator("#rules")).to_be_focused()


def test_a_file_is_read_as_the_command_reads_it_each_time_it_is_chosen(desk, search, tmp_path):
    desk.goto(search)
    desk.get_by_label("Token").fill("secret")
    desk.get_by_label("Token").press("Enter")
    expect(desk.get_by_label("LETOR rows")).to_be_focused()
    file, rows = tmp_path / "rows", "0 qid:{0} 1:0.5\r\n1 qid:{0} 1:0.7 # café\r\n"
    for query, pack in enumerate([lambda text: text.encode("utf-16"), _in_bz2]):
        file.write_bytes(pack(rows.format(query)))
        desk.locator("#upload").set_input_files(file)
        expect(desk.locator("#queries td:first-child")).to_have_text([str(query)])
        expect(desk.locator("#upload")).to_have_value("")
    file.write_bytes(_in_bz2("0 qid:1 1:0\n".rjust(4096) * 2100))
    desk.locator("#upload").set_input_files(file)
    expect(desk.get_by_role("alert")).to_contain_text("unpacks to more than this server's limit")


def _in_bz2(text):
    return bz2.compress(text.encode())


def cafe(name="Café"):
    """A shop where user 1 has 45 of the 70 items, each of which has a tag of its own."""
    titles = [f"Decafeinated blend {at}" for at in range(68)] + [f"{name} crème mug", name]
    items = {"item": range(70), "title": titles, "tags": [f"tag {at}" for at in range(70)]}
    pairs = [(1, at) for at in range(45)]
    pairs += [(user, (7 * user + at) % 70) for user in range(2, 40) for at in range(9)]
    log = pl.DataFrame(pairs, ["user", "item"], orient="row")
    return rw.train(log, model="ease", items=pl.DataFrame(items))


@pytest.fixture(scope="module")
def live(serve, tmp_path_factory):
    store = tmp_path_factory.mktemp("live") / "events.db"
    arm = ["--arm", "varied=strength:0.9", "--experiment", "spring"]
    return serve(cafe(), "--watch", "--store", store, *arm)


def test_every_route_that_can_be_tried_works_and_leaves_no_trace(desk, live):
    before = metric(live, "rankwise_lists_total")
    desk.goto(f"{live.base_url}/docs")
    audience = desk.locator("#routes details", has_text="GET /audience")
    expect(audience).to_contain_text("cannot be tried here. This model's scores are not chances.")
    tried = desk.locator("#routes details:has(form:not([hidden]))")
    assert tried.count() > 12
    desk.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    for route in tried.all():
        route.locator("form").evaluate("form => form.requestSubmit()")
        expect(route.locator("pre")).to_contain_text("200 OK")
    untried = desk.locator("#routes details:not(:has(form)) summary code")
    expect(untried).to_have_text(["POST /items", "POST /events", "POST /forget"])
    assert metric(live, "rankwise_lists_total") == before


def test_what_is_cut_short_says_so_and_the_best_match_is_first(desk, live):
    desk.goto(str(live.base_url))
    history, mix, found = (desk.locator(part) for part in ("#history", "#mix", "#found"))
    for count in ("20 of 45", "40 of 45"):
        expect(history).to_contain_text(count)
        history.get_by_role("button", name="Show more").click()
    expect(history.locator("li")).to_have_count(45)
    expect(mix).to_contain_text("12 of 20 tags")
    mix.get_by_role("button", name="Show all tags").click()
    expect(mix.locator("progress")).to_have_count(20)

    desk.get_by_label("Find an item").fill("cafe")
    expect(found.locator("li")).to_have_count(20)
    assert found.locator("li button").all_inner_texts()[:2] == ["Café", "Café crème mug"]
    found.get_by_role("button", name="Show more").click()
    expect(found.locator("li")).to_have_count(40)


def test_the_page_shows_the_card_the_arms_and_events_and_follows_a_new_model(desk, live):
    desk.goto(str(live.base_url))
    card = rw.load(live.path).card_.to_frame()
    expect(desk.locator("#card td:nth-child(2)")).to_have_text([f"{v:.4f}" for v in card["value"]])
    titles = {each["item"]: each["title"] for each in live.get("/items?limit=99").json()}
    for at, strength in enumerate([None, 0.9]):
        own = items_of(
            posted(live, "/recommend", user=1, strength=strength, arm="control", log=False)
        )
        listed = desk.locator("#arms ol").nth(at).locator("button")
        expect(listed).to_have_text([titles[item] for item in own])
    assert "log=false" in live.get("/recommend?user=1&arm=varied").json()["detail"]
    check, state = desk.get_by_role("button", name="Check the"), desk.locator("#experiment-state")
    check.click()
    expect(state).to_contain_text("Nobody has been served")

    served = posted(live, "/recommend/batch", users=list(range(1, 40)))["queries"]
    event = {"user": 1, "item": 69, "event": "purchase", "session": served[0]["session"]}
    posted(live, "/events", events=[event])
    expect(desk.locator("#arrivals tbody td:not(:first-child)")).to_have_text(
        ["1", "purchase", "Café"]
    )
    expect(desk.locator("#history")).to_contain_text("20 of 46")
    check.click()
    expect(state).to_contain_text(f"{sum(e['arm'] == 'varied' for e in served)} users in varied")
    desk.set_viewport_size({"width": PHONE, "height": 800})
    assert fits(desk)

    desk.get_by_label("Find an item").fill("mug")
    desk.locator("#found button").click()
    desk.get_by_role("button", name="Exclude", exact=True).click()
    cafe("Bistro").save(live.path)
    expect(desk.locator("#rules")).to_contain_text("Exclude Bistro crème mug")
    expect(desk.locator("#found button")).to_have_text(["Bistro crème mug"])
    expect(desk.locator("#history button").first).to_have_text("Bistro")
