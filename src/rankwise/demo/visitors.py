"""An experiment on simulated visitors, from its start to its verdict."""

from pathlib import Path

import numpy as np
import polars as pl

import rankwise as rw
from rankwise.core.progress import muted, note
from rankwise.experiments import page
from rankwise.experiments.assignment import CONTROL, Assignment
from rankwise.reports.report import Section
from rankwise.synthetic.ratings import generate_ratings

_USERS, _DAYS, _LENGTH = 4000, 14, 10
_VISITS = 0.15  # the chance that a user comes on any one day
_STRAY = 0.02  # the chance of a click on a film that is looked at and not wanted
_START = np.datetime64("2024-03-04")


def experiment_section(folder: Path, seed: int, threads: int | None) -> Section:
    """Look at the result each evening, and stop as soon as there is a verdict."""
    note("Running an experiment on simulated visitors.")
    ratings, _ = generate_ratings(users=_USERS, items=500, ratings=100_000, seed=seed)
    known, wanted = rw.Interactions.from_frame(ratings, min_rating=4).split(0.3, seed=seed)
    older = known.split(0.4, seed=seed)[0]
    with muted():
        model = rw.IALS(seed=seed, threads=threads)
        lists = {
            arm: model.fit(likes).rank(n=_LENGTH).to_frame()
            for arm, likes in {CONTROL: older, "retrained": known}.items()
        }
    shown = _shown(lists, wanted, Assignment(f"demo {seed}", {"retrained": 0.5}))
    rng, visits = np.random.default_rng(seed), pl.DataFrame()
    for day in range(_DAYS):
        visits = visits.vstack(_one_day(shown, rng).with_columns(date=pl.lit(_START + day)))
        result = rw.experiment(visits, "clicks")
        if result.decision != "go on":
            break
    rw.write(visits, folder / "visits.csv")
    setting = (
        "Half of a film site's visitors got a model that was retrained on two thirds more likes. "
        "Each looks less often at lower places, and clicks on the films that they would like. The "
        f"result was read every evening, which these intervals allow. On day {day + 1}, after "
        f"{sum(result.users.values()):,} users, it said:"
    )
    plot = page.plot(result, result.over_time())
    return Section(
        "Tell whether a change paid",
        [setting, " ".join(result.verdict.lines), page.cards(result), plot],
    )


def _shown(
    lists: dict[str, pl.DataFrame], wanted: rw.Interactions, assignment: Assignment
) -> pl.DataFrame:
    """Return each user's own arm's list, with the chance of a click on each place."""
    every = pl.concat(
        frame.select(user=frame.columns[0], item="item", rank="rank", arm=pl.lit(arm))
        for arm, frame in lists.items()
    )
    arms = {user: assignment.arm_of(user) for user in every["user"].unique()}
    own = every.filter(pl.col("arm") == pl.col("user").replace_strict(arms))
    appeal = wanted.to_frame().select("user", "item", appeal=1.0)
    own = own.join(appeal, ["user", "item"], how="left", maintain_order="left")
    return own.select("user", "arm", chance=pl.col("appeal").fill_null(_STRAY) / pl.col("rank"))


def _one_day(shown: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    clicked = shown.with_columns(clicks=rng.random(len(shown)) < shown["chance"].to_numpy())
    visits = clicked.group_by("user", "arm", maintain_order=True).agg(pl.sum("clicks"))
    return visits.filter(rng.random(len(visits)) < _VISITS)
