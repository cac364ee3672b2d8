"""The tables of Wasilewski and Hurley (2016), for the data at hand."""

import numpy as np
import polars as pl

from rankwise.measures.significance import holm, t_statistic
from rankwise.reports.report import Folded, ReportTable, Section
from rankwise.research.diversity_study.findings import DiversityFindings
from rankwise.research.diversity_study.points import Point, heading


def paper_section(found: DiversityFindings) -> Section:
    analysis = found.analysis
    ranges = [
        f"{name} lie from {low:z,.1f} to {high:z,.1f}".replace("-", "−")
        for name, (low, high) in analysis["eigenvalues"].items()
    ]
    return Section(
        "The paper's tables",
        [
            "These follow Wasilewski and Hurley (2016), “Incorporating Diversity in a Learning to "
            "Rank Recommender System”. Their Figures 1 and 2 are the EILD curves above.",
            _baselines(found),
            ReportTable(
                "table-2",
                pl.DataFrame(analysis["regularisers"]).select(
                    Regulariser="regulariser", Term="term", ILD="ILD", λ="λ"
                ),
                "Table 2. Each term alone, with no ratings: ten steps of gradient descent from "
                f"random factors, then the top {analysis['length']} of 100 random users. The "
                f"eigenvalues of {ranges[0]}, and those of its Laplacian {ranges[1]}.",
                {"ILD": ".3f", "λ": "z,.0f"},
            ),
            _overall(found),
            Folded("Is each change in ILD significant?", [_tests(found)]),
        ],
    )


def _baselines(found: DiversityFindings) -> ReportTable:
    rows = [(name, model["long_ild"]) for name, model in found.models.items()]
    rows += [("random sets", found.analysis["random"])]
    rows += [("greedy maximum-diversity sets", found.analysis["greedy"])]
    return ReportTable(
        "table-1",
        pl.DataFrame(rows, ["Baseline", "ILD"], orient="row"),
        f"Table 1. Mean ILD of lists of {found.analysis['length']}.",
        {"ILD": ".3f"},
    )


def _compared(found: DiversityFindings) -> list[Point]:
    return [*found.fixed, *(p for p in found.points if p.target == found.plan.gain)]


def _overall(found: DiversityFindings) -> ReportTable:
    names = found.names
    columns = {
        "Prec": names.precision,
        "Recall": names.recall,
        "nDCG": names.ndcg,
        "ILD": names.ild,
        heading(names.top_ild): names.top_ild,
        "EILD": names.eild,
        "EPD, no discount": names.flat_epd,
        "EPD": names.epd,
    }
    rows = [
        {"Lists": point.name, "Strength": point.strength}
        | {title: point.get(measure) for title, measure in columns.items()}
        | {"SDs from random": point.get(names.eild, "sd_from_random")}
        for point in [found.random, *found.plain_lists, *_compared(found)]
    ]
    return ReportTable(
        "table-4",
        pl.DataFrame(rows, infer_schema_length=None),
        f"Table 4. Lists of {found.plan.n}, with each method as near to "
        f"{found.plan.gain:+.2g} {heading(found.plan.measure)} "
        "as it gets. ILD is the paper's EILD with no discount, and EPD is the distance from "
        "a list to the user's past likes. The last column is EILD less that of random lists, in "
        "their standard deviations.",
        {"Strength": ".4g", "SDs from random": "+.2f"},
    )


def _tests(found: DiversityFindings) -> ReportTable:
    ild, points = found.names.ild, _compared(found)
    rows = []
    for point, p in zip(points, holm(np.array([p.get(ild, "p") for p in points])), strict=True):
        change, own = point.get(ild, "difference"), point.variance
        full, reduced = (t_statistic(change, variance) for variance in own + found.plain.variance)
        rows.append(
            {"Lists": point.name, "Change in ILD": change}
            | {"SE, full": np.sqrt(own[0]), "SE, reduced": np.sqrt(max(own[1], 0))}
            | {"t, full": full, "t, reduced": reduced, "Paired p": p}
            | {share.title(): point.get(ild, share) for share in ("gain", "level", "lose")}
        )
    formats = dict.fromkeys(["Gain", "Level", "Lose"], ".0%") | {"Paired p": ".1g"}
    return ReportTable(
        "significance",
        pl.DataFrame(rows),
        "The standard error of mean ILD by the paper's two estimators, and its t with each. That t "
        "is unpaired, so a paired test stands beside it, with Holm's correction. The last three "
        "columns are shares of the users.",
        formats | {"Change in ILD": "+.4f", "t, full": ".1f", "t, reduced": ".1f"},
    )
