"""The study's report."""

from pathlib import Path
from typing import Any

import polars as pl

from rankwise.diversity import METHODS
from rankwise.reports.commands import StudyFiles
from rankwise.reports.report import (
    Block,
    Facts,
    Folded,
    Lists,
    Plot,
    ReportTable,
    Section,
    versions,
    write_report,
)
from rankwise.research.diversity_study import plots
from rankwise.research.diversity_study.choice import advice, choice_section
from rankwise.research.diversity_study.examples import TAGS, TOP_TAG, before_and_after
from rankwise.research.diversity_study.findings import DiversityFindings
from rankwise.research.diversity_study.paper import paper_section
from rankwise.research.diversity_study.points import heading
from rankwise.tuning.journal import fingerprint


def write_page(found: DiversityFindings, folder: Path, files: StudyFiles) -> Path:
    plan, train, truth = found.plan, found.baseline.train, found.baseline.truth
    question = (
        f"Which way to make lists of {plan.n} more varied costs the least accuracy? Models learned "
        f"from {len(train):,} likes of {len(train.items):,} items, and are judged on "
        f"{len(truth.item):,} likes held out from {len(truth.queries):,} users."
    )
    parts = [_trade_off, _lists, _users, paper_section, _record]
    sections = [choice_section(found, files, question), *(part(found) for part in parts)]
    inputs = {"Training": repr(train), "Held out": repr(truth)}
    return write_report(folder, "Diversity study", advice(found), sections, inputs)


def _trade_off(found: DiversityFindings) -> Section:
    caption = (
        f"Up and to the right is better. The black dot is plain {found.plan.base}, and the dashed "
        "line is the gain at which the methods are compared above. A curve ends where its method "
        "can add no more. Each row has its own scale."
    )
    return Section("What more variety costs", [Plot("trade-off", plots.trade_offs(found), caption)])


def _lists(found: DiversityFindings) -> Section:
    names, best = found.names, found.headline[0]
    columns = {TAGS: ".1f", TOP_TAG: ".0%"} if TAGS in found.plain.measures else {}
    titles = {measure: measure.capitalize() for measure in columns}
    titles |= {names.coverage: "Catalogue shown", names.gini: "Gini", names.novelty: "Novelty"}
    columns |= {names.coverage: ".1%", names.gini: ".3f", names.novelty: ".2f"}
    rows = [
        {"Lists": point.name} | {titles[m]: point.get(m) for m in columns if m in point.measures}
        for point in [found.plain, *found.headline, found.random]
    ]
    caption = (
        "Tags, such as genres, are counted in each list, and the largest one's share is of the "
        "list's items. " * (TAGS in columns) + "A Gini of 1 shows everyone one item, and 0 shows "
        "all items equally. Novelty, in bits, is higher for items that fewer people liked."
    )
    formats = {titles[measure]: form for measure, form in columns.items()}
    blocks: list[Block] = [ReportTable("lists", pl.DataFrame(rows), caption, formats)]
    blocks.append(
        f"These users have the plain lists at the 10th, 50th and 90th percentile of "
        f"{heading(names.ild)}. Green items are new."
    )
    examples = zip(found.baseline.examples.text, found.plain.lists, best.lists, strict=True)
    for place, (user, before, after) in enumerate(examples):
        old, new = before_and_after(before, after, found.baseline.items)
        lists = Lists({f"User {user}: {found.plain.name}": old, f"User {user}: {best.name}": new})
        blocks.append(Folded(f"User {user}", [lists]) if place else lists)
    return Section("What the lists look like", blocks)


def _users(found: DiversityFindings) -> Section:
    caption = (
        f"Each user's change from plain {found.plan.base}. The dot is the median user, the band "
        "holds half of the users, and the line nine in ten. Left of zero, a user is worse off."
    )
    return Section("Who gains and who loses", [Plot("users", plots.spread(found), caption)])


def _record(found: DiversityFindings) -> Section:
    plan, baseline = found.plan, found.baseline
    items, least = baseline.items, baseline.train.reading.min_rating
    source = "words" if items.words else "vectors" if items.vectors is not None else "tags"
    distance = f"{items.distance} on {source}" if items.matrix is None else "a given matrix"
    settings: dict[str, Any] = {
        "Preset": plan.preset or "none",
        "Likes": "every row" if least is None else f"ratings of {least:g} or more",
        "Weights": baseline.train.reading.weight or "none",
        "Split": plan.held_out,
        "Users judged": "those with likes on both sides of the split",
        "Distance": distance,
        "Candidates": plan.candidates,
        f"Gains of {heading(plan.measure)} tried": ", ".join(f"{gain:g}" for gain in plan.gains),
        "Strengths": "searched for on the training users' lists, with no use of the held-out likes",
        "Data fingerprint": fingerprint(baseline.train, baseline.truth, items)[:16],
    }
    for name, model in found.models.items():
        settings[name] = ", ".join(f"{key}={value}" for key, value in model["settings"].items())
    about = {name: METHODS[name].about for name in plan.methods}
    blocks: list[Block] = [Facts(settings), Folded("The methods", [Facts(about)])]
    if found.problems:
        blocks += ["These could not run:", Facts(found.problems)]
    blocks.append(Folded("Versions", [Facts(versions("lightgbm", "matplotlib"))]))
    return Section("Settings", blocks)
