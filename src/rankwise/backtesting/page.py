"""A backtest's report."""

from pathlib import Path
from typing import Any, Literal

import polars as pl

from rankwise.backtesting import plots
from rankwise.backtesting.findings import Findings
from rankwise.backtesting.results import LISTED_NEW_ITEMS, LISTED_REPEATS
from rankwise.reports.commands import next_step
from rankwise.reports.report import (
    Block,
    Bullets,
    Card,
    Cards,
    Facts,
    Folded,
    Plot,
    ReportTable,
    Section,
    signed,
    versions,
    write_report,
)
from rankwise.reports.terms import INTERVAL, measure_terms
from rankwise.tasks.outer import ALL, FIRSTS, KNOWN_USERS, NEW_ITEMS, NEW_USERS, REPEATS

_GROUPS = [REPEATS, FIRSTS, KNOWN_USERS, NEW_USERS, NEW_ITEMS]


def write_page(found: Findings, folder: Path, command: str | None) -> Path:
    plan, count = found.plan, len(found.windows)
    what = "each user's next like" if plan.task.horizon == "next" else plan.task.about
    question = (
        f"Which model would have made the best lists of {plan.n} for {what}? Each was trained on "
        f"the past alone, and judged on what followed, in {count} window{'s' * (count > 1)} of "
        "time. A like is an event that counts for the item, such as a purchase, and makes it "
        f"relevant. The baseline is the simple model to beat. {INTERVAL}"
    )
    opening = [*next_step(f"“{found.ranked['model'][0]}”", command), question]
    opening += measure_terms(plan.measures)
    opening += [Folded("What each model does", [Facts(_descriptions(found))])]
    parts = [_over_time, _groups, _new_items, _lists, _method]
    sections = [Section("Result", [*opening, cards(found), _result(found)])]
    sections += [part(found) for part in parts]
    inputs = {"Models": ", ".join(plan.models), "Windows": ", ".join(map(str, found.windows))}
    return write_report(folder, "Backtest", found.verdict(), sections, inputs)


def cards(found: Findings) -> Cards:
    """Return the headline figures."""
    plan, best = found.plan, found.ranked.row(0, named=True)
    shown = [Card("Best model", best["model"], f"{plan.measure.heading} {best['value']:.4f}")]
    if best["model"] != plan.baseline:
        won = f"ahead in {found.wins(best['model'])} of {len(found.windows)} windows"
        shown.append(Card(f"Against “{plan.baseline}”", found.lead_of(best), won))
    allowed = plan.task.repeats
    remark = "which lists may hold" if allowed else "not judged unless lists may hold them"
    shown.append(Card("Likes that were repeats", f"{found.share(REPEATS):.0%}", remark))
    return Cards(shown)


def _descriptions(found: Findings) -> dict[str, str]:
    """A model is described by the first line of its docstring."""
    models = found.plan.models.items()
    return {name: (type(model).__doc__ or "").partition("\n")[0] for name, model in models}


def _result(found: Findings) -> ReportTable:
    plan, rows = found.plan, []
    for row in found.ranked.iter_rows(named=True):
        is_rival = row["model"] != plan.baseline
        rows.append(
            {
                "Model": row["model"],
                plan.measure.heading: row["value"],
                f"Against “{plan.baseline}”": found.lead_of(row) if is_rival else None,
                "95% interval": found.interval_of(row) if is_rival else None,
                "Windows won": found.wins(row["model"]) if is_rival else None,
            }
        )
    others = [pl.Series(each.heading, found.column(ALL, each.text)) for each in plan.measures[1:]]
    frame = pl.DataFrame(rows, infer_schema_length=None).with_columns(others)
    caption = f"Means over all {found.ranked['lists'][0]:,} lists: one for each user and window."
    best = {each.heading: _end(each.lower_is_better) for each in plan.measures}
    return ReportTable("result", frame, caption, best=best)


def _over_time(found: Findings) -> Section:
    baseline = found.plan.baseline
    values = found.rows(pooled=False).pivot("window", index="model", values="value")
    best = dict.fromkeys(values.columns[1:], _end(found.plan.measure.lower_is_better))
    paired = f"Each model less “{baseline}”, for the same users. Bars are 95% intervals."
    return Section(
        "Over time",
        [
            Plot("over-time", plots.over_time(found), "The dashed line is the baseline."),
            Plot("against-baseline", plots.against_baseline(found), paired),
            Folded(
                "As a table", [ReportTable("windows", values.rename({"model": "Model"}), best=best)]
            ),
        ],
    )


def _groups(found: Findings) -> Section:
    plan = found.plan
    groups = [group for group in _GROUPS if found.column(group)]
    titles = {group: f"{group.capitalize()} ({found.share(group):.0%})" for group in groups}
    frame = _by_model(found, {titles[group]: found.column(group) for group in groups})
    differing = [title for title in titles.values() if frame[title].n_unique() > 1]
    best = dict.fromkeys(differing, _end(plan.measure.lower_is_better))
    caption = (
        f"{plan.measure.heading} of the same lists, judged on one kind of like at a time. In "
        "brackets is that kind's share of all the likes."
    )
    terms = (
        "A repeat is a like of an item that the user had liked before the window, and any other is "
        "a first purchase. A new user, or a new item, had no like at all before it."
    )
    if not plan.task.repeats and REPEATS in groups:
        terms += " These lists leave out what was seen, but for those of “again”. See --repeats."
    changes = [
        {
            "Model": row["model"],
            "Likes": group,
            "Difference": row["difference"],
            "95% interval": _interval(row["difference_low"], row["difference_high"]),
            "Lists": row["lists"],
        }
        for group in groups
        for row in found.rows(group).filter(pl.col("model") != plan.baseline).iter_rows(named=True)
    ]
    detail = ReportTable("group-differences", pl.DataFrame(changes), formats={"Difference": "+.4f"})
    folded = Folded(f"Each against “{plan.baseline}”, with intervals", [detail])
    return Section(
        "Who and what", [terms, ReportTable("groups", frame, caption, best=best), folded]
    )


def _new_items(found: Findings) -> Section:
    shares = pl.DataFrame({"Window": found.windows})
    for group in (NEW_ITEMS, NEW_USERS, REPEATS):
        own = dict(found.rows(group, pooled=False).select("window", "share").iter_rows())
        column = [own.get(label, 0.0) for label in found.windows]
        shares = shares.with_columns(pl.Series(group.capitalize(), column))
    formats = dict.fromkeys(shares.columns[1:], ".1%")
    blocks: list[Block] = [
        f"{found.share(NEW_ITEMS):.1%} of the likes were of items that nobody had liked before "
        "their window.",
        ReportTable("shares", shares, "Each kind's share of a window's likes.", formats),
    ]
    if any(found.column(ALL, LISTED_NEW_ITEMS)) and found.column(NEW_ITEMS):
        caption = "The same lists, judged only on the likes of new items."
        blocks.append(Plot("new-items", plots.over_time(found, NEW_ITEMS), caption))
    elif not found.plan.new_items:
        blocks.append("No model here can list those. Add --new-items, with --items.")
    return Section("New items", blocks)


def _lists(found: Findings) -> Section:
    n = found.plan.n
    titles = {
        f"ild@{n}": f"ILD@{n}",
        f"coverage@{n}": "Catalogue shown",
        LISTED_REPEATS: "Repeats",
        LISTED_NEW_ITEMS: "New items",
    }
    columns = {title: found.column(ALL, measure) for measure, title in titles.items()}
    frame = _by_model(found, {title: values for title, values in columns.items() if values})
    formats = dict.fromkeys(titles.values(), ".1%") | {f"ILD@{n}": ".3f"}
    caption = (
        "Catalogue shown is the share of items that are in some list of a window. Repeats and new "
        "items are shares of the places in a list. ILD, the mean distance between a list's items, "
    ) + ("is higher where lists are more varied." if columns[f"ILD@{n}"] else "needs --items.")
    return Section("What the lists hold", [ReportTable("lists", frame, caption, formats)])


def _method(found: Findings) -> Section:
    plan = found.plan
    points = [
        "Each model is trained afresh for each window, and chooses its settings from before it.",
        "A user counts in each window where they like something that their list may hold. A new "
        "user gets the list for a user with no history.",
        "Intervals are paired, and treat a user's lists as one observation. They allow for which "
        "users came, but not for how windows differ, nor for picking the best of several models.",
    ]
    if found.has_own_cuts:
        points.append(
            "Each user has their own cut, so a model may have seen other users' later events."
        )
    if plan.new_items:
        points.append(
            "All of --items can be listed in every window, even products that were not yet on "
            "sale. That makes early windows harder for a model that lists new items."
        )
    facts = {name: repr(model) for name, model in plan.models.items()} | versions()
    fits = found.fits.rename(str.capitalize)
    return Section(
        "Method",
        [
            Bullets(points),
            Folded("What each fit chose", [ReportTable("fits", fits, formats={"Seconds": ".1f"})]),
            Folded("Models and versions", [Facts(facts)]),
        ],
    )


def _by_model(found: Findings, columns: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({"Model": found.ranked["model"]} | columns)


def _interval(low: float | None, high: float | None) -> str | None:
    return None if low is None or high is None else f"{signed(low, '.4f')} to {signed(high, '.4f')}"


def _end(lower_is_better: bool) -> Literal["max", "min"]:
    return "min" if lower_is_better else "max"
