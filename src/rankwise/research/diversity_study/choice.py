"""The report's first section: which method to use."""

from typing import Any

import polars as pl

from rankwise.reports.commands import StudyFiles, next_step, train_command
from rankwise.reports.provenance import provenance
from rankwise.reports.report import Block, Card, Cards, Code, Plot, ReportTable, Section, signed
from rankwise.reports.terms import INTERVAL, NDCG
from rankwise.research.diversity_study import plots
from rankwise.research.diversity_study.findings import LEVEL, DiversityFindings
from rankwise.research.diversity_study.points import Point, heading


def advice(found: DiversityFindings) -> str:
    """The result in a sentence or two."""
    ndcg, goal = heading(found.names.ndcg), f"{found.plan.gain:+.2g} {heading(found.plan.measure)}"
    if not found.reached:
        most = found.headline[0]
        gained = most.get(found.plan.measure, "difference")
        return (
            f"No method made the lists as varied as was asked, which is {goal}. The most was "
            f"{gained:+.3f}, from {most.name}. Ask for a smaller gain, or for more candidates."
        )
    best = found.reached[0]
    change, low, high = map(signed, found.change(best))
    text = (
        f"{best.name} is the most accurate way to make the lists more varied by {goal}. Its "
        f"accuracy, {ndcg}, is {best.get(found.names.ndcg):.4f}, which is {change} on plain "
        f"{found.plan.base} (95% interval {low} to {high})."
    )
    level = [name for name, verdict in found.verdicts.items() if verdict == LEVEL]
    if level:
        text += f" This data cannot tell it apart from {len(level)} of the others."
    return text


def choice_section(found: DiversityFindings, files: StudyFiles, question: str) -> Section:
    names, plan = found.names, found.plan
    blocks: list[Block] = []
    if found.reached:
        best = found.reached[0]
        blocks += next_step(best.name, _command(found, best, files))
    else:
        blocks += _smaller_gain(found)
    blocks += [
        question,
        "A like is an event that counts for the item, such as a purchase or a high rating. Plain "
        f"lists are a model's own, and the gain is the variety that a method adds. {INTERVAL}",
        f"{NDCG} ILD is the mean distance between two items of a list, from 0 (all alike) to 1 "
        f"(nothing in common). Both are over the top {plan.n}. {heading(names.top_ild)} and EILD, "
        "which weights the first items most, show whether the variety is where people look.",
    ]
    if found.reached:
        caption = (
            f"Each row is as varied as the next by {heading(plan.measure)}. Further right is "
            "better in every panel. Bars are 95% intervals, paired by user."
        )
        blocks += [Cards(_cards(found)), Plot("headline", plots.headline(found), caption)]
    blocks += [
        _table(found),
        "The ranking comes from one split, and the best of many is flattered a little by chance. "
        "Among rows that are level, take the simplest to serve, or the most varied at the top.",
    ]
    return Section("Which method to use", blocks)


def _smaller_gain(found: DiversityFindings) -> list[Block]:
    """Where a file's name is not known, as in a call from Python, its word is in capitals."""
    most = found.headline[0].get(found.plan.measure, "difference")
    again = provenance().get("Command", "rankwise study diversity DATA --items ITEMS --out study")
    if not most > 0:
        return ["Check that the items' tags or vectors differ, and then run again:", Code(again)]
    smaller = Code(f"{again} --gain {most / 2:.2g}")
    return ["To compare the methods at a gain within reach:", smaller]


def _cards(found: DiversityFindings) -> list[Card]:
    names, reached = found.names, found.reached
    close = [p for p in reached if p is reached[0] or found.verdicts[p.name] == LEVEL]
    choices = {
        "Most accurate": reached,
        f"If you keep {found.plan.base}": [p for p in reached if p.model == found.plan.base],
        "If you cannot re-rank": [p for p in reached if p.stage != "re-ranking"],
        "Most varied top, among the level": sorted(close, key=lambda p: -p.get(names.top_ild)),
    }
    cards: dict[str, Card] = {}
    for label, points in choices.items():
        if points:
            point = points[0]
            remark = (
                f"{signed(found.change(point)[0])} {heading(names.ndcg)}, "
                f"{signed(point.get(names.top_ild, 'difference'), '.3f')} {heading(names.top_ild)}"
            )
            cards.setdefault(point.name, Card(label, point.name, remark))
    return list(cards.values())


def _command(found: DiversityFindings, point: Point, files: StudyFiles) -> str | None:
    plan, items = found.plan, found.baseline.items
    settings: dict[str, Any] = {"horizon": plan.task.horizon, "repeats": plan.task.repeats}
    settings["distance"] = "matrix" if items.matrix is not None else items.distance
    if point.strength:
        settings |= {"diversity": point.method, "gain": point.gain, "gain_of": plan.gain_of}
        settings |= {"n": plan.n, "candidates": point.candidates}
    model, reading = plan.models[point.model], found.baseline.train.reading
    return train_command(model, reading, files, **settings)


def _table(found: DiversityFindings) -> ReportTable:
    names, rows = found.names, []
    for point in [*found.headline, *found.plain_lists]:
        change, low, high = found.change(point)
        compared = point is not found.plain
        rows.append(
            {
                "Lists": point.name,
                "Verdict": found.verdicts.get(point.name),
                "Works in": point.stage if point.target else None,
                heading(names.ndcg): point.get(names.ndcg),
                "Change": change if compared else None,
                "95% interval": f"{signed(low)} to {signed(high)}" if compared else None,
                **{heading(m): point.get(m) for m in (names.ild, names.top_ild, names.eild)},
                "Less varied for": point.get(names.ild, "lose") if compared else None,
            }
        )
    formats = {heading(m): ".3f" for m in (names.ild, names.top_ild, names.eild)}
    return ReportTable(
        "headline",
        pl.DataFrame(rows, infer_schema_length=None),
        f"Changes are from plain {found.plan.base}, and the last column is a share of the users. "
        "“Behind” is a paired t-test against the best at 5%, with Holm's correction. “Falls short” "
        "did not reach the gain, so its nDCG is no match for the rest. A method that works in "
        "training or in the vectors is served by a plain inner-product search.",
        formats | {"Change": "+.1%", "Less varied for": ".0%"},
    )
