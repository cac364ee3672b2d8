import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import rankwise as rw
from rankwise.experiments.inference import Design, Difference
from rankwise.synthetic.spending import generate_spending


def new_row(found):
    return found.to_frame().filter(arm="new").row(0, named=True)


def test_cookie_cats_gives_its_known_answer(shared, cli):
    flags = ["--metric", "retention_7", "-m", "retention_1", "--baseline", "gate_30", "--final"]
    finished = cli("experiment", shared / "data/cookie-cats/users.csv.gz", *flags)
    assert finished.out.startswith("metric,arm,value,difference,low,high,p\n")
    assert finished.table["value"][:2].round(4).to_list() == [0.1902, 0.1820]
    assert finished.table["p"][1] == pytest.approx(0.0016, abs=1e-4)
    assert "Stop, and keep gate_30. In retention_7, gate_40 is worse" in finished.err


def test_the_final_test_is_welchs_on_each_users_total():
    rows = generate_spending(3000, lift=0.1)
    totals = rows.group_by("user", "arm").agg(pl.sum("spend"))
    arms = [totals.filter(arm=arm)["spend"] for arm in ("new", "control")]
    welch = stats.ttest_ind(*arms, equal_var=False)
    found = new_row(rw.experiment(rows, "spend", final=True))
    assert found["value"] == pytest.approx(arms[0].mean())
    assert (found["low"], found["high"]) == pytest.approx(welch.confidence_interval(), abs=0.02)
    assert found["p"] == pytest.approx(welch.pvalue, rel=0.05)


def test_a_ratios_error_is_the_bootstraps():
    rows = generate_spending(3000)
    totals = rows.group_by("user", "arm").agg(pl.sum("spend", "visits")).sort("user")
    variance = 0
    for _, arm in totals.group_by("arm"):
        drawn = np.random.default_rng(0).integers(len(arm), size=(2000, len(arm)))
        spend, visits = (arm[name].to_numpy()[drawn].sum(axis=1) for name in ("spend", "visits"))
        variance += (spend / visits).var()
    found = new_row(rw.experiment(rows, "spend/visits", final=True))
    assert found["value"] == pytest.approx(rows.filter(arm="new")["spend"].mean())
    assert found["high"] - found["difference"] == pytest.approx(1.96 * variance**0.5, rel=0.05)


def test_the_interval_survives_a_thousand_looks_and_the_fixed_one_does_not():
    users = np.arange(1, 1001) * 100
    walks = np.random.default_rng(0).normal(size=(2000, 1000)).cumsum(axis=1)
    z = np.abs(walks) / np.sqrt(np.arange(1, 1001))
    for final, least, most in [(False, 0.02, 0.05), (True, 0.4, 0.7)]:
        bounds = [Design(final).reach(Difference(0, 1, n, n)) for n in users]
        assert least < (z > bounds).any(axis=1).mean() <= most


@pytest.mark.parametrize("design", [Design(), Design(True), Design(False, 100, 3)])
def test_p_is_the_level_at_the_intervals_edge(design):
    edge = design.reach(Difference(0, 2, 400, 801))
    assert design.p(Difference(-edge, 2, 400, 801)) == pytest.approx(0.05)


def test_a_small_arm_that_met_no_big_spender_is_not_called_worse():
    spend = np.tile([0.0, 1.0], 5000)
    spend[200::200] = 1000
    rows = {"user": np.arange(10_000), "arm": ["new"] * 200 + ["control"] * 9800, "spend": spend}
    assert stats.ttest_ind(spend[:200], spend[200:], equal_var=False).pvalue < 1e-9
    assert rw.experiment(rows, "spend", shares={"new": 0.02}).decision == "go on"


def test_earlier_values_narrow_the_interval_by_their_correlation():
    rng = np.random.default_rng(0)
    before, is_new = rng.normal(10, 0.8, 4000), np.arange(4000) % 2
    rows = {"user": np.arange(4000), "arm": np.where(is_new, "new", "control"), "last": before}
    rows = pl.DataFrame(rows | {"now": before + rng.normal(0.2 * is_new, 0.6)})
    twice = pl.concat([rows, rows.head(900).with_columns(now=0.0)])
    plain, adjusted = (new_row(rw.experiment(twice, "now", before=b)) for b in ((), "last"))
    widths = [row["high"] - row["low"] for row in (plain, adjusted)]
    assert widths[1] / widths[0] == pytest.approx(0.6, abs=0.03)
    assert adjusted["difference"] == pytest.approx(0.2, abs=0.05)


def test_more_arms_share_the_level():
    rows = generate_spending(2000, lift=0.1)
    third = rows.filter(arm="new").with_columns(pl.col("user") + 5000, arm=pl.lit("other"))
    two, three = (rw.experiment(r, "spend", final=True) for r in (rows, pl.concat([rows, third])))
    assert new_row(three)["p"] == pytest.approx(2 * new_row(two)["p"])


@pytest.mark.parametrize(
    ("lift", "options", "words"),
    [
        (0.4, {}, "Ship new"),
        (-0.3, {}, "Stop, and keep control. In spend, new is worse"),
        (-0.3, {"lower_is_better": "spend"}, "Ship new"),
        (0.0, {}, "Go on for about"),
        (0.0, {"min_lift": 0.5}, "Stop, and keep control. In spend, new shows no clear"),
        (0.0, {"final": True}, "Stop, and keep control"),
    ],
)
def test_the_verdict(lift, options, words):
    assert words in repr(rw.experiment(generate_spending(4000, lift=lift), "spend", **options))


def test_only_the_first_metric_decides_and_harm_to_another_is_said():
    rows = generate_spending(4000, lift=0.4).with_columns(margin=-pl.col("spend"))
    assert rw.experiment(rows, ["visits", "spend"]).decision != "ship"
    assert "But it is worse in margin" in repr(rw.experiment(rows, ["spend", "margin"]))


def test_the_users_asked_for_are_about_enough():
    def rows(users):
        user = np.arange(users)
        bought = np.isin(user % 20, [0, 1, 2, 3, 5])
        return {"user": user, "arm": np.where(user % 2, "new", "control"), "bought": bought}

    enough = 400 + rw.experiment(rows(400), "bought").verdict.more_users
    decisions = [rw.experiment(rows(int(enough * x)), "bought").decision for x in (0.9, 1.1)]
    assert decisions == ["go on", "ship"]


def test_a_handful_of_users_decides_nothing():
    rows = {"user": list(range(6)), "arm": ["control", "new"] * 3, "bought": ["no", "yes"] * 3}
    assert "too early" in repr(rw.experiment(rows, "bought", final=True))


@pytest.mark.parametrize(
    ("broken", "flags", "words"),
    [
        (lambda rows: rows.filter((pl.col("arm") == "new") | (pl.col("spend") > 0)), [], "sizes"),
        (lambda rows: rows.vstack(rows[:99].with_columns(arm=pl.lit("new"))), [], "one arm"),
        (lambda rows: rows.with_columns(leak="spend"), ["--before", "leak"], "before it began"),
    ],
)
def test_broken_assignment_gets_no_verdict(cli, broken, flags, words):
    broken(generate_spending(4000, lift=0.4)).write_csv("rows.csv")
    said = cli("experiment", "rows.csv", "-m", "spend", *flags, status=1).err
    assert "No verdict" in said and words in said and "Ship" not in said


def test_a_spreadsheets_file_with_an_uneven_split_gives_the_frames_result(cli):
    rows = generate_spending(3000, lift=0.4, share=0.2)
    blanks = rows.with_columns(
        pl.col("spend").replace(0, None), pl.col("date").dt.to_string("%d.%m.%Y")
    )
    named = blanks.rename({"user": "Customer ID", "arm": "Kohorte"})
    named.write_csv("rows.csv", separator=";", decimal_comma=True, include_bom=True)
    flags = ["-m", "spend", "--share", "new=20%", "--columns", "arm=Kohorte"]
    found = cli("experiment", "rows.csv", *flags).table.row(1, named=True)
    assert found == pytest.approx(new_row(rw.experiment(rows, "spend", shares={"new": 0.2})))


def test_each_look_uses_only_what_had_happened():
    rows = generate_spending(1000)
    look = (
        rw.experiment(rows.sample(fraction=1, shuffle=True), "spend").over_time().row(3, named=True)
    )
    then = new_row(rw.experiment(rows.filter(pl.col("date") <= look["time"]), "spend"))
    assert (look["low"], look["high"]) == pytest.approx((then["low"], then["high"]))


def test_the_report_has_the_verdict_a_plot_and_its_origin(cli):
    rows = generate_spending(3000, lift=0.5)
    rows.with_columns(pl.col("arm").replace("new", "<b>$_$")).write_csv("rows.csv")
    cli("experiment", "rows.csv", "-m", "spend", "-m", "spend/visits", "--out", "out")
    page = Path("out/report.html").read_text()
    assert "Ship &lt;b&gt;$_$." in page and "rankwise experiment rows.csv -m spend" in page
    assert f"rankwise {rw.__version__}" in page and re.search(r"Date</dt><dd>\d{4}-", page)
    assert Path("out/figures/intervals.png").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "--metric: visits, spend"),
        ({"metrics": "spent"}, "no column 'spent'"),
        ({"metrics": "user"}, "holds the users"),
        ({"metrics": "date"}, "not numbers"),
        ({"metrics": "spend", "before": "spend"}, "is a metric"),
        ({"metrics": "spend", "baseline": "old"}, "control, new"),
        ({"metrics": "spend", "columns": "arm=spend_before"}, "from 2 to 50 arms"),
        ({"metrics": "spend", "shares": {"new": 0.3, "control": 0.3}}, "add up to 0.6"),
    ],
)
def test_bad_input_names_its_cause(options, words):
    with pytest.raises(rw.RankwiseError, match=words):
        rw.experiment(generate_spending(200), **options)
