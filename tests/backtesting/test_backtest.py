import math
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import rankwise as rw
from rankwise.backtesting import fitting, study
from rankwise.measures.significance import mean_by_user
from rankwise.synthetic.shop import generate_shop
from tests import browser
from tests.logs import readers

LOG, PRODUCTS = generate_shop(users=150, items=80, events=3000)
END = LOG["time"].max()
EASE = rw.EASE(regularisation=50)


@cache
def results(repeats):
    return rw.backtest(LOG, EASE, horizon="20d", windows=2, repeats=repeats, items=PRODUCTS, n=10)


def row(frame, **keys):
    return frame.filter(**{"group": "all", "measure": "ndcg@10"} | keys).row(0, named=True)


def pairs(rows):
    return set(rows.select("user", "item").iter_rows())


def plain_ndcg(run, truth):
    """Each user's nDCG@10, for a set of pairs."""
    values = {}
    for user in sorted({user for user, _ in truth}):
        own = {item for other, item in truth if other == user}
        gain = sum(1 / math.log2(at + 2) for at, item in enumerate(run[user]) if item in own)
        values[user] = gain / sum(1 / math.log2(at + 2) for at in range(min(len(own), 10)))
    return np.array(list(values.values()))


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("back", [0, 1])
def test_a_windows_figures_are_those_of_cutting_training_and_judging_by_hand(repeats, back):
    cut = END - timedelta(20 * (back + 1))
    before = LOG.filter(pl.col("time") <= cut)
    after = LOG.filter(pl.col("time").is_between(cut, cut + timedelta(20), closed="right"))
    baseline = rw.Again() if repeats else rw.Trending()
    ours, theirs = (
        model.clone(horizon="20d", repeats=repeats).fit(before).rank(users=after["user"], n=10)
        for model in (EASE, baseline)
    )
    firsts = pairs(after) - pairs(before)
    wanted = pairs(after) if repeats else firsts
    users, items = set(before["user"]), set(before["item"])
    groups = {
        "all": wanted,
        "repeats": pairs(after) - firsts,
        "first purchases": firsts,
        "known users": {pair for pair in wanted if pair[0] in users},
        "new users": {pair for pair in wanted if pair[0] not in users},
        "new items": {pair for pair in wanted if pair[1] not in items},
    }
    keys = {"window": str(cut.date()), "model": "ease"}
    for group, truth in groups.items():
        found = row(results(repeats), group=group, **keys)
        own, other = plain_ndcg(ours, truth), plain_ndcg(theirs, truth)
        likes = sum(pair in truth for pair in after.select("user", "item").iter_rows())
        assert (found["lists"], found["likes"]) == (len(own), likes)
        assert found["share"] == pytest.approx(likes / after.height)
        assert found["value"] == pytest.approx(own.mean())
        assert found["difference"] == pytest.approx((own - other).mean())
        if (own != other).any():
            interval = stats.ttest_rel(own, other).confidence_interval()
            assert (found["difference_low"], found["difference_high"]) == pytest.approx(interval)

    listed = ours.to_frame().filter(pl.col("query").is_in({user for user, _ in wanted}))
    described = {
        "coverage@10": listed["item"].n_unique() / len(items),
        "ild@10": rw.evaluate(None, listed, "ild@10", items=PRODUCTS)["ild@10"],
        "listed repeats": len(pairs(listed.rename({"query": "user"})) & pairs(before))
        / len(listed),
    }
    for measure, value in described.items():
        assert row(results(repeats), measure=measure, **keys)["value"] == pytest.approx(value)


def test_the_pooled_mean_is_over_every_list():
    rows = results(True).filter(model="ease", group="all", measure="ndcg@10")
    pooled, windows = rows.row(0, named=True), rows[1:]
    assert pooled["window"] == "all" and pooled["lists"] == windows["lists"].sum()
    assert pooled["value"] == pytest.approx(np.average(windows["value"], weights=windows["lists"]))


def test_a_user_who_recurs_does_not_narrow_the_interval():
    values, user = np.random.default_rng(0).random(40), np.arange(40)
    assert mean_by_user(np.tile(values, 4), np.tile(user, 4)) == pytest.approx(
        mean_by_user(values, user)
    )


class Spy:
    fits = []  # noqa: RUF012

    def fit(self, histories, items):
        self.fits.append(histories.timeline)

    def score(self, histories, items):
        return np.ones((len(histories), len(items)))


@pytest.mark.parametrize("horizon", ["20d", "next"])
def test_a_model_is_given_exactly_what_came_before_each_window(horizon):
    Spy.fits.clear()
    rw.backtest(LOG, Spy(), horizon=horizon, windows=3)
    place, count = pl.int_range(pl.len()).over("user"), pl.len().over("user").cast(pl.Int64)
    for steps, given in zip([3, 2, 1], Spy.fits, strict=True):
        earlier = pl.col("time") <= END - timedelta(20 * steps)
        before = LOG.filter(
            (place < count - steps) | (place == 0) if horizon == "next" else earlier
        )
        assert sorted(given.time) == sorted(before["time"].dt.epoch("s"))


def test_the_next_event_is_judged_as_split_holds_it_out():
    train, test = rw.Interactions.from_frame(LOG).split(horizon="next")
    run = EASE.clone(horizon="next").fit(train).rank(n=10)
    wanted = rw.evaluate(test.new_to(train), run, "ndcg@10")["ndcg@10"]
    found = rw.backtest(LOG, EASE, horizon="next", windows=2, n=10)
    assert found["window"].unique(maintain_order=True).to_list() == ["all", "last but 1", "last"]
    assert row(found, window="last", model="ease")["value"] == pytest.approx(wanted)


def test_the_page_says_that_users_have_their_own_cuts_only_where_they_do(tmp_path, monkeypatch):
    monkeypatch.setattr("rankwise.reports.report.to_png", lambda figure: b"")
    monkeypatch.setattr("rankwise.backtesting.replay._UPDATES", 2)
    for log, has_own_cuts in [(LOG, True), (readers(), False)]:
        rw.backtest(log, out=tmp_path, horizon="next", windows=1, n=5)
        assert ("their own cut" in (tmp_path / "report.html").read_text()) == has_own_cuts


def test_a_stopped_backtest_goes_on_and_a_users_code_is_always_run(tmp_path, monkeypatch):
    fits, stop_at, unbroken, fit = [], 3, results(False), fitting.fit_and_rank

    def counted(data, **cell):
        if len(fits) == stop_at:
            raise KeyboardInterrupt
        fits.append(cell["model"].kind)
        return fit(data, **cell)

    monkeypatch.setattr(fitting, "fit_and_rank", counted)
    monkeypatch.setattr(study, "write_page", lambda *_: None)
    task = {"horizon": "20d", "windows": 2, "items": PRODUCTS, "n": 10}
    with pytest.raises(KeyboardInterrupt):
        rw.backtest(LOG, EASE, tmp_path, **task)
    stop_at = None
    assert rw.backtest(LOG, EASE, tmp_path, **task).equals(unbroken)
    assert len(fits) == 6
    for _ in range(2):
        rw.backtest(LOG, [EASE, Spy()], tmp_path, measures="p@5", **task)
    assert fits[6:] == ["custom"] * 4


def test_with_hidden_types_an_item_that_was_only_viewed_is_still_judged():
    data = rw.Interactions.from_frame(LOG, events="view=1,cart=3,purchase=9", hide="purchase")
    found = rw.backtest(data, horizon="20d", windows=1, n=10)
    later = pl.col("time") > END - timedelta(20)
    bought = LOG.filter(~later, event="purchase")
    free = LOG.filter(later).join(bought, ["user", "item"], how="anti")
    assert row(found, model="again")["likes"] == free.height


def test_a_model_that_lists_new_items_is_credited_with_them(tmp_path):
    task = {"horizon": "30d", "windows": 2, "items": PRODUCTS, "n": 10}
    found = rw.backtest(LOG, "content", tmp_path, new_items=True, **task)
    new = {name: row(found, model=name, group="new items") for name in ("content", "trending")}
    assert new["content"]["value"] > new["trending"]["value"] == 0
    assert (tmp_path / "figures/new-items.png").exists()


def test_the_command_leaves_out_items_and_so_does_the_one_that_it_suggests(cli):
    LOG.write_csv("log.csv")
    item = LOG["item"].mode().min()
    flags = ["--horizon", "70d", "--windows", 1, "--guests", "none"]
    found = cli("backtest", "log.csv", *flags, "--drop-items", item, "--out", "out").table
    LOG.filter(pl.col("item") != item).write_csv("less.csv")
    assert found.equals(cli("backtest", "less.csv", *flags).table)
    assert f"--guests none --drop-items {item}" in Path("out/report.html").read_text()


def test_the_command_writes_a_table_and_a_page_that_fits_a_phone(cli):
    LOG.with_columns(pl.when(pl.int_range(pl.len()) > 2).then("time")).write_csv("log.csv")
    PRODUCTS.write_csv("products.csv")
    models = ["--model", "ials", "--model", "ease", "--set", "factors=4"]
    models += ["--set", "ease.regularisation=7", "--diversity", "msd", "--gain", 0.02]
    flags = ["--items", "products.csv", "--horizon", "70d", "--repeats", "--out", "out"]
    finished = cli("backtest", "log.csv", *models, *flags)
    assert set(finished.table["model"]) == {"ials", "ease", "ials + msd", "trending", "again"}
    assert "3 of 3,000 rows have no time" in finished.err
    assert pl.read_csv("out/results.csv")["window"].n_unique() == 3  # all, and the two that fit
    with browser.chromium() as chromium, browser.window(chromium, browser.PHONE) as page:
        page.goto(Path("out/report.html").absolute().as_uri())
        assert browser.fits(page) and page.locator("img").count() == 2
        assert "EASE(horizon='70d', repeats=True, regularisation=7)" in page.content()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": LOG.drop("time")}, "--columns time="),
        ({"horizon": "100d", "windows": 3}, "room for 1 of these windows. Give --windows 1"),
        ({"horizon": "400d"}, "nothing to train on"),
        ({"horizon": 28}, "give the horizon a unit"),
        ({"windows": 0}, "windows"),
        ({"models": "lambdamart"}, "ranks documents"),
        ({"models": ["ease", "ease"]}, "named twice"),
        ({"baseline": "ease"}, "Unknown baseline"),
        ({"measures": "ndcg@50"}, "Add -n 50"),
        ({"measures": "ild@5"}, "not a measure of accuracy"),
        ({"new_items": True}, "--items"),
        ({"data": LOG.with_columns(item=1, user=1)}, "Add --repeats"),
    ],
)
def test_what_cannot_be_judged_is_refused_with_the_remedy(changes, message):
    with pytest.raises(rw.RankwiseError, match=message):
        rw.backtest(**{"data": LOG, "horizon": "20d", "windows": 1} | changes)


def test_imported_vectors_are_refused_since_they_may_have_seen_the_windows(tmp_path):
    rw.export(rw.IALS(factors=4).fit(LOG), tmp_path / "vectors", to="vectors")
    with pytest.raises(rw.RankwiseError, match="flatter"):
        rw.backtest(LOG, f"vectors:{tmp_path / 'vectors'}", horizon="20d")
