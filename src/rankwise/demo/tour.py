"""A shop, a film site and a search engine on generated data, in one page."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import rankwise as rw
from rankwise.backtesting import page as backtest_page
from rankwise.backtesting.plan import Plan
from rankwise.backtesting.plots import over_time
from rankwise.backtesting.study import run_backtest
from rankwise.core.progress import muted, note, track
from rankwise.core.types import PathLike
from rankwise.demo.searching import text_section
from rankwise.demo.visitors import experiment_section
from rankwise.forecast import skill
from rankwise.reports import figures
from rankwise.reports.folders import check_folder, make_folder
from rankwise.reports.report import (
    Block,
    Card,
    Cards,
    Code,
    Lists,
    Plot,
    Section,
    signed,
    write_report,
)
from rankwise.reports.terms import INTERVAL, NDCG
from rankwise.research.diversity_study.examples import TAGS, before_and_after, tag_spread
from rankwise.research.forecast_study import plots
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.ratings import generate_ratings
from rankwise.synthetic.shop import generate_shop

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GAIN = 0.1
_GAINS = [0.05, _GAIN, 0.15, 0.2, 0.25]
_METHODS = ["msd", "mmr", "tilt"]
_MEASURES = ["ndcg@10", "p@5"]
_SET_ASIDE = 0.2
_DAYS, _WINDOWS = 14, 3


def run_demo(out: PathLike, seed: int = 0, threads: int | None = None) -> Path:
    """Write the data, the models and report.html in `out`, and return the report's path."""
    check_folder(out, ["report.html"])
    folder = make_folder(out)
    sections = [part(folder, seed, threads) for part in (_shop, _recommend, text_section, _search)]
    sections.insert(2, experiment_section(folder, seed, threads))
    commands = [
        f"rankwise backtest shop.csv --model stack --horizon {_DAYS}d --repeats --out backtest",
        "rankwise rank films.rw -n 10 --exclude-tag Horror",
        "rankwise forecast search.rw new-queries.csv --worst 0.05",
        "rankwise study diversity ratings.csv --items films.csv --min-rating 4 --out study",
        "rankwise experiment visits.csv --metric clicks",
        "rankwise serve films.rw",
    ]
    where = "The data and the models are in this page's folder. From there:"
    sections.append(Section("Try it yourself", [where, Code("\n".join(commands))]))
    lead = (
        "rankwise works on this machine. It trained and judged models for a shop, a film site and "
        "two search engines. Their data is generated, so the figures say nothing about yours."
    )
    inputs = {"Data": f"generated from the seed {seed}", "Recipe": "defaults, unless named above"}
    return write_report(folder, "rankwise demo", lead, [_opening(), *sections], inputs)


def _opening() -> Section:
    blocks: list[Block] = [
        "To recommend, train on your own log, with a user and an item in each row:",
        Code("rankwise train log.csv --out lists.rw"),
        "To search, index your documents, or train on results with a query, a grade and features:",
        Code(
            "rankwise train --documents documents.csv --out search.rw\n"
            "rankwise train results.csv --out search.rw"
        ),
        f"The results below use these terms. {NDCG} nDCG@20 counts only the top 20. A like is an "
        "event that counts for an item, such as a purchase or a high rating. Held-out data was "
        f"kept from training, to judge by. A baseline is a simple model to beat. {INTERVAL}",
    ]
    return Section("What to run next", blocks)


def _shop(folder: Path, seed: int, threads: int | None) -> Section:
    note("Judging recommenders on a shop's latest weeks.")
    log, products = generate_shop(users=500, items=200, events=15_000, seed=seed)
    rw.write(log, folder / "shop.csv")
    rw.write(products, folder / "products.csv")
    plan = Plan("stack", f"{_DAYS}d", windows=_WINDOWS, repeats=True, seed=seed)
    with muted():
        data, items = rw.Interactions.from_frame(log), rw.Items.from_frame(products)
        found = run_backtest(plan, data, items, None, threads)
    return Section(
        "Judge a model by time",
        [
            f"For each of the last {_WINDOWS} spans of {_DAYS} days in a log of {len(log):,} "
            "events, each model learned from all that came before, and listed what each customer "
            "would want. “again” lists what they had before, “trending” what is popular lately, "
            "and “stack” learns to combine such signals.",
            backtest_page.cards(found),
            Plot("over-time", over_time(found), found.verdict()),
        ],
    )


def _recommend(folder: Path, seed: int, threads: int | None) -> Section:
    note("Training a recommender, and making its lists diverse.")
    ratings, table = generate_ratings(users=2000, items=1000, ratings=90_000, seed=seed)
    rw.write(ratings, folder / "ratings.csv")
    rw.write(table, folder / "films.csv")
    films = rw.Items.from_frame(table, group="studio")
    train, test = rw.Interactions.from_frame(ratings, min_rating=4).split(seed=seed)
    with muted():
        model = rw.IALS(seed=seed, threads=threads).fit(train, items=films)
        varied = {
            (method, gain): rw.Diversified.around(model, method, gain=gain)
            for method in track(_METHODS, "Diversifying")
            for gain in _GAINS
        }
        runs = {"plain": model.rank()} | {f"{m} {g}": v.rank() for (m, g), v in varied.items()}
        compared = rw.evaluate(test, runs, ["ndcg@20", "ild@20"], items=films, threads=threads)
    varied["msd", _GAIN].save(folder / "films.rw")
    point = {name: (compared[name, "ild@20"], compared[name, "ndcg@20"]) for name in runs}
    plain, chosen = runs["plain"], runs[f"msd {_GAIN}"]
    (ild, ndcg), (new_ild, new_ndcg) = point["plain"], point[f"msd {_GAIN}"]
    genres = [tag_spread(run, films)[TAGS] for run in (plain, chosen)]
    cards = [
        Card("Diversity (ILD@20)", signed(new_ild - ild, ".2f"), f"asked for {_GAIN:+.2f}"),
        Card("Genres in a list", f"{genres[1]:.1f}", f"up from {genres[0]:.1f}"),
        Card("Accuracy (nDCG@20)", signed(new_ndcg / ndcg - 1), "on held-out likes"),
    ]
    curve = "Each method at five gains. Higher and further right is better."
    return Section(
        "Make lists diverse",
        [
            f"iALS, a matrix factorisation, learned from {len(train):,} likes. ILD is the mean "
            "genre distance between the films in a list, and msd, mmr and tilt are three ways to "
            f"raise it. Here msd was asked for {_GAIN:.2f} more ILD, and found its own strength.",
            Cards(cards),
            _one_user(plain, chosen, films),
            Plot("trade-off", _trade_off(point), curve),
        ],
    )


def _one_user(plain: rw.Run, varied: rw.Run, films: rw.Items) -> Lists:
    """The user whose list changed by the median amount."""
    users = plain.queries.to_list()[:200]
    changed = [len(set(varied[user]) - set(plain[user])) for user in users]
    user = users[np.argsort(changed, kind="stable")[len(users) // 2]]
    before, after = before_and_after(plain[user], varied[user], films)
    caption = f"User {user}, whose list changed by a typical amount. The marked films are new."
    return Lists({"Before": before, "After": after}, caption)


def _trade_off(point: dict[str, tuple[float, float]]) -> "Figure":
    figure, [axes] = figures.new_figure(width=7, height=3.6)
    for at, method in enumerate(_METHODS):
        curve = np.array([point["plain"], *(point[f"{method} {gain}"] for gain in _GAINS)])
        axes.plot(*curve.T, color=figures.colour(at), marker=figures.marker(at), label=method)
    axes.scatter(*point["plain"], color=figures.INK, zorder=3, label="plain lists")
    figures.label(axes, x="ILD@20", y="nDCG@20")
    figures.legend(axes)
    return figure


def _search(folder: Path, seed: int, threads: int | None) -> Section:
    note("Training a search ranker, and forecasting its lists.")
    known, new = generate_documents(queries=1200, seed=seed)[0].split(1 / 3, seed=seed)
    rw.write(known.to_frame(), folder / "queries.csv")
    rw.write(new.to_frame(), folder / "new-queries.csv")
    train, valid = known.split(seed=seed)
    with muted():
        forecaster = rw.Forecaster(rw.LambdaMART(seed=seed), _MEASURES, seed=seed, threads=threads)
        forecaster.fit(train, valid=valid).save(folder / "search.rw")
        table = _beside_the_truth(forecaster, new)
    first = table.filter(measure=_MEASURES[0]).sort("forecast")
    said, truth = first["forecast"].to_numpy(), first["truth"].to_numpy()
    covered = first["truth"].is_between(first["low"], first["high"]).to_numpy().mean()
    rest = truth[round(_SET_ASIDE * len(truth)) :].mean()
    r2 = skill.r2(said, truth)
    cards = [
        Card("Skill (R² for nDCG@10)", f"{r2:.2f}", "0 is no better than the mean"),
        Card("Inside the 90% interval", f"{covered:.0%}", f"of {len(truth)} new queries"),
        Card("Without the weakest fifth", f"{rest:.2f}", f"nDCG@10, up from {truth.mean():.2f}"),
    ]
    dots = "A dot is a new query. The line joins the means of tenths, and should follow the dashes."
    return Section(
        "Know how good each list is",
        [
            "LambdaMART, a model of boosted trees, ranks each query's documents. A forecaster says "
            "how good the list will be without seeing a grade, and R² is the share of the "
            "variation that it explains. Real queries are much harder to forecast than these.",
            Cards(cards),
            Plot("forecast-against-truth", plots.against_truth(table), dots),
        ],
    )


def _beside_the_truth(forecaster: rw.Forecaster, documents: rw.Documents) -> pl.DataFrame:
    truth = rw.evaluate(documents, forecaster.rank(documents), _MEASURES).per_query()
    truth = truth.select("query", "measure", truth="value", fold=1)
    return forecaster.predict(documents).join(truth, ["query", "measure"], maintain_order="left")
