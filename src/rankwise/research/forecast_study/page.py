"""The report of a forecasting study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import polars as pl

from rankwise.data.search.documents import Documents
from rankwise.forecast.methods import BASELINES
from rankwise.forecast.predictors.predictor import SKILL_LEVEL
from rankwise.forecast.skill import STATISTICS
from rankwise.reports.commands import StudyFiles, changed_settings, command_for, next_step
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
    versions,
    write_report,
)
from rankwise.reports.terms import INTERVAL, measure_terms
from rankwise.research.forecast_study import plots
from rankwise.research.forecast_study.analysis import SET_ASIDE, ForecastStudy
from rankwise.research.forecast_study.bootstrap import RESAMPLES
from rankwise.research.forecast_study.plan import THESIS_RANKERS, ForecastGrid
from rankwise.research.thesis import NETWORKS

_HEADINGS = {"r2": "R²", "mse": "MSE", "rmse": "RMSE", "mae": "MAE"} | {
    name: name.title() for name in ("pearson", "spearman", "kendall")
}
_KEY = (
    "MSE is the mean squared error, RMSE its root, and MAE the mean absolute error, so lower is "
    "better. Pearson, Spearman and Kendall are correlations with the real scores, where 1 is best."
)


def write_page(
    folder: Path,
    plan: ForecastGrid,
    study: ForecastStudy,
    parts: Sequence[Documents],
    files: StudyFiles,
) -> Path:
    """Write the study's report.html into the folder, and return its path."""
    best = study.overall.filter(ranker=plan.ranker).row(0, named=True)
    lead = (
        f"{best['forecaster']} is the best at forecasting how good the lists of {plan.ranker} are, "
        f"and it {_verdict(best, 'a constant forecast')}. Its R², the share of the variation "
        f"between lists that it explains, is {_number(best['r2'])} ({_range(best)})."
    )
    question = (
        f"The study asks how well a list's score can be forecast before anyone has judged it, on "
        f"{study.results['queries'][0]:,} test queries that no ranker or forecaster had seen. "
        "A ranker makes the lists, and a forecaster predicts their scores. R² is 1 for perfect "
        "forecasts, and 0 for the mean of the test queries. It is averaged over the measures. "
        f"{INTERVAL} A forecast has an interval too, and its coverage is the share of real scores "
        "that fall inside. The best of several forecasters is flattered a little by chance."
    )
    step = next_step(
        f"{plan.ranker} with that forecaster", _command(plan, best["forecaster"], files)
    )
    terms = measure_terms(plan.measures)
    sections = [
        Section("Findings", [*step, question, *terms, *_findings(plan, study)]),
        Section("Forecasters", _forecasters(plan, study)),
        Section("Decisions", _decisions(plan, study)),
        Section("Robustness", _robustness(plan, study)),
        Section("Feedback", _feedback(plan, study)),
        Section("Method", _method(plan, study, parts)),
    ]
    inputs = {"Data": ", ".join(map(repr, parts))}
    return write_report(folder, "Forecasting study", lead, sections, inputs)


def _command(plan: ForecastGrid, forecaster: str, files: StudyFiles) -> str | None:
    ranker, method = plan.rankers[plan.ranker], plan.methods[forecaster]
    if plan.ranker not in THESIS_RANKERS and not plan.ranker.startswith("column:"):
        return None
    own = {} if plan.ranker.startswith("column:") else changed_settings(ranker)
    own |= {f"forecaster.{name}": value for name, value in changed_settings(method).items()}
    recipe = {"model": plan.ranker, "set": own, "forecast": plan.measures, "seed": plan.seed}
    return command_for(files, recipe | {"forecaster": forecaster})


def _findings(plan: ForecastGrid, study: ForecastStudy) -> list[Block]:
    featured = {"ranker": plan.ranker, "forecaster": plan.forecaster}
    mean = study.overall.filter(**featured).row(0, named=True)
    acted = study.decisions.filter(**featured, measure=plan.measure).row(0, named=True)
    cards = [
        Card(f"Mean R² of {plan.forecaster}", _number(mean["r2"]), _range(mean)),
        Card(
            f"{plan.measure} without the worst {SET_ASIDE:.0%}",
            _number(acted["mean_kept"]),
            f"{_number(acted['mean'])} with them",
        ),
        Card(
            f"{SKILL_LEVEL:.0%} intervals cover",
            f"{acted['coverage']:.1%}",
            f"of {plan.measure}, at a mean width of {acted['width']:.2f}",
        ),
    ]
    lines = [f"{plan.forecaster} {_verdict(mean, 'a constant forecast')}."]
    for row in study.contests.filter(ranker=plan.ranker).iter_rows(named=True):
        rivals = "thesis's forecasters" if row["first"] == "blend" else "networks"
        rival = f"{row['second']}, the best of the {rivals} here"
        lead = f"{_number(row['lead'], '+')} of R² ({_range(row)})"
        lines.append(f"{row['first']} {_verdict(row, rival)}: {lead}.")
    fed = study.feedback.filter(ranker=plan.ranker).row(0, named=True)
    lines.append(
        f"The ranker that is given the forecast {_verdict(fed, 'the one that is not')}: "
        f"{_number(fed['change'], '+')} of {plan.measure} ({_range(fed)})."
    )
    return [f"For the lists of {plan.ranker}:", Cards(cards), Bullets(lines)]


def _forecasters(plan: ForecastGrid, study: ForecastStudy) -> list[Block]:
    caption = "Mean R² over the measures, with 95% intervals."
    blocks: list[Block] = [Plot("skill", plots.skill(study.overall), caption)]
    if len(study.contests):
        caption = (
            "Paired differences in mean R². The second is the best of its kind on these queries."
        )
        formats = dict.fromkeys(["lead", "low", "high"], "+.3f")
        blocks.append(ReportTable("contests", study.contests, caption, formats))
    for ranker in plan.rankers:
        own = study.results.filter(ranker=ranker)
        wide = own.pivot("measure", index="forecaster", values="r2")
        best_first = study.overall.filter(ranker=ranker).select("forecaster")
        wide = best_first.join(wide, "forecaster", maintain_order="left")
        best: dict[str, Literal["max", "min"]] = dict.fromkeys(plan.measures, "max")
        caption = f"R² for the lists of {ranker}. The best of each column is in bold."
        blocks.append(ReportTable(f"r2-{ranker}", wide, caption, dict.fromkeys(best, ".3f"), best))
        tables = [_statistics(own.filter(measure=measure)) for measure in plan.measures]
        blocks.append(Folded(f"Every statistic for {ranker}, with its interval", [_KEY, *tables]))
    return blocks


def _statistics(rows: pl.DataFrame) -> ReportTable:
    def cell(row: dict[str, Any], name: str) -> str:
        value, low, high = (_number(row[name + end]) for end in ("", "_low", "_high"))
        return value if row[f"{name}_low"] is None else f"{value} [{low}, {high}]"

    shown = [
        {"forecaster": row["forecaster"]} | {_HEADINGS[n]: cell(row, n) for n in STATISTICS}
        for row in rows.iter_rows(named=True)
    ]
    ranker, measure, mean = rows.select("ranker", "measure", "mean").row(0)
    caption = f"{measure}, whose mean for {ranker} is {mean:.3f}."
    return ReportTable(f"statistics-{ranker}-{measure}", pl.DataFrame(shown), caption)


def _decisions(plan: ForecastGrid, study: ForecastStudy) -> list[Block]:
    own = study.forecasts.filter(ranker=plan.ranker, forecaster=plan.forecaster)
    table = study.decisions.drop("forecaster").rename(lambda name: name.replace("_", " "))
    formats = dict.fromkeys(table.columns, ".3f") | {"coverage": ".1%"}
    return [
        f"The figures show {plan.forecaster} on the lists of {plan.ranker}.",
        Plot(
            "forecast-against-truth",
            plots.against_truth(own),
            "A dot is a test query. The orange line joins the means of groups with similar "
            "forecasts, and follows the dashed one where forecasts are right on average.",
        ),
        Plot(
            "calibration",
            plots.calibration(own.filter(measure=plan.measure), plan.below, SKILL_LEVEL),
            f"Calibration for {plan.measure}, in groups of test queries with 95% intervals. "
            "The dashed lines are what was promised.",
        ),
        Plot(
            "setting-aside",
            plots.setting_aside(own),
            "The quality of the queries that are kept as the lowest forecasts are set aside, "
            f"beside a random order and a perfect one. The thin line marks {SET_ASIDE:.0%}.",
        ),
        ReportTable(
            "decisions",
            table,
            f"Coverage and width of the {SKILL_LEVEL:.0%} intervals; the Brier score, or mean "
            f"squared error, of the chance of scoring under {plan.below:g}, beside that of the "
            f"training queries' rate; and the mean once the worst {SET_ASIDE:.0%} are set aside.",
            formats,
        ),
    ]


def _robustness(plan: ForecastGrid, study: ForecastStudy) -> list[Block]:
    key = "A black mark is a cluster's mean, with the spread of its truths."
    own = study.forecasts.filter(ranker=plan.ranker, forecaster=plan.forecaster)
    caption = f"The clusters of {plan.forecaster} on {plan.ranker}. {key}"
    blocks: list[Block] = [
        "K-means cuts the forecasts into five clusters, to show whether low forecasts are as sound "
        "as high ones. Forecasts hardly vary within a cluster, so its R² is near 0 at best. "
        "clusters.csv has every ranker, forecaster and measure.",
        Plot("clusters", plots.clusters(own, "measure", plan.seed), caption),
    ]
    shown = [name for name in plan.methods if name not in BASELINES] or [plan.forecaster]
    for ranker in plan.rankers:
        chosen = {"ranker": ranker, "measure": plan.measure}
        rows = study.forecasts.filter(pl.col("forecaster").is_in(shown), **chosen)
        table = study.clusters.filter(**chosen).drop(*chosen)
        table = table.rename(lambda name: _HEADINGS.get(name, name.replace("_", " ")))
        formats = dict.fromkeys(table.select(pl.col(pl.Float64)).columns, ".3f")
        inner: list[Block] = [
            Plot(f"clusters-{ranker}", plots.clusters(rows, "forecaster", plan.seed), key),
            ReportTable(f"clusters-{ranker}", table, formats=formats),
        ]
        blocks.append(Folded(f"Each forecaster of {plan.measure} on {ranker}", inner))
    return blocks


def _feedback(plan: ForecastGrid, study: ForecastStudy) -> list[Block]:
    formats = dict.fromkeys(["change", "low", "high"], "+.4f") | {"p": ".3f"}
    return [
        f"Each ranker is trained again with one more feature: the forecast of {plan.measure} from "
        f"a copy of {plan.forecaster} that never saw the query. The feature is the same for all "
        "of a query's documents, so it can help only in combination, and never a linear ranker.",
        ReportTable(
            "feedback",
            study.feedback,
            f"Mean {plan.measure} of the test queries, the change with its 95% interval and "
            "paired t test, and the shares of queries that gain and lose.",
            formats | dict.fromkeys(["gain", "lose"], ".0%"),
        ),
    ]


def _method(plan: ForecastGrid, study: ForecastStudy, parts: Sequence[Documents]) -> list[Block]:
    limits = str(plan.budget)
    facts = {
        "data": f"{sum(map(len, parts)):,} queries in {len(parts)} parts, "
        f"{sum(len(part.item) for part in parts):,} rows, {len(parts[0].features):,} features",
        "folds": ", ".join(map(str, plan.folds)),
        "rankers": "; ".join(map(repr, plan.rankers.values())),
        "convention": plan.convention,
        "tuning": f"{limits} for each forecaster in each fold" if limits else "none",
        "seed": plan.seed,
    }
    neural = "ranknet" in plan.rankers or plan.methods.keys() & NETWORKS
    return [
        "A forecaster learns from the training and validation queries, each ranked by a copy of "
        "the ranker that never saw it. Statistics pool the test queries of all folds. Intervals "
        f"come from {RESAMPLES:,} bootstrap resamples of those queries, so they leave out the luck "
        "of training.",
        Facts(facts | versions("lightgbm", *["torch"] * bool(neural))),
        Folded("Each forecaster's settings", [ReportTable("settings", _settings(study.settings))]),
    ]


def _settings(settings: pl.DataFrame) -> pl.DataFrame:
    """Settings that are the same in every cell are shown once."""
    once = settings.filter(pl.col("settings") != "").unique(
        ["forecaster", "settings"], maintain_order=True
    )
    return settings if once["forecaster"].is_duplicated().any() else once.drop("ranker", "fold")


def _verdict(row: dict[str, Any], rival: str) -> str:
    """
    >>> _verdict({"low": -0.1, "high": 0.2}, "the mean")
    'cannot be told apart from the mean'
    """
    if row["low"] is not None and row["low"] > 0:
        return f"beats {rival}"
    if row["high"] is not None and row["high"] < 0:
        return f"loses to {rival}"
    return f"cannot be told apart from {rival}"


def _range(row: dict[str, Any]) -> str:
    if row["low"] is None:
        return "too few queries differ for an interval"
    return f"95% interval {_number(row['low'])} to {_number(row['high'])}"


def _number(value: float | None, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}z.3f}".replace("-", "−")
