"""Forecasts for other systems' runs, cross-validated by query, beside the simple signals.

Each run is forecast alone, and with the next one or two of its collection beside it. Routing is
from each run to the next. τ is the mean over the five test folds, for forecasts and signals alike.
"""

import warnings

import numpy as np

import rankwise as rw
from benchmarks import real
from rankwise.data.splits import fold_of_each
from rankwise.forecast import skill
from rankwise.forecast.lists import RankedLists
from rankwise.forecast.predictors.predictor import simple_skills

MEASURE = "ndcg@10"
BASELINES = ["spread", "nqc", "wig", "smv"]


def folds(run, truth):
    judged = np.flatnonzero(truth.queries.find(run.queries) >= 0)
    fold = fold_of_each(len(judged), 5, seed=0)
    return [(run.take(judged[fold != k]), run.take(judged[fold == k])) for k in range(5)]


def one_fold(train, test, truth, beside):
    model = rw.Forecaster(measures=MEASURE).fit(run=train, truth=truth, beside=beside)
    scores = model.target_.of_run(test, truth)[:, 0]
    signals = simple_skills(RankedLists.of(test.offsets, test.score), scores)
    tables = {"alone": model.predict(test), "with runs beside": model.predict(test, beside=beside)}
    row = {name: signals[name] for name in BASELINES}
    for name, table in tables.items():
        row[name] = skill.kendall(table["forecast"].to_numpy(), scores)
    low, high = (tables["with runs beside"][end].to_numpy() for end in ("low", "high"))
    return row | {"coverage": skill.coverage(low, high, scores)}


def routing(run, truth, costly):
    model = rw.Forecaster(measures=MEASURE).fit(run=run, truth=truth, route_to=costly)
    quarter = model.routing_.filter(sent=0.25).row(0, named=True)
    figures = {name: quarter[name] for name in ("by_forecast", "at_random", "oracle")}
    return figures | {"advised": float("warning" not in model.summary())}


def mean_of(rows):
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def measure(data, scale=1.0):
    warnings.simplefilter("ignore", rw.RankwiseWarning)
    routed = []
    for name in real.some(["robust03", "cranfield"], scale):
        truth = rw.read_judgments(data / name / "qrels.txt.gz")
        runs = [rw.read_run(path) for path in sorted((data / name).glob("*.trec.gz"))]
        found, gains = [], []
        for at, run in enumerate(real.some(runs, scale)):
            beside = (runs[at + 1 :] + runs[:at])[:2]
            found += [
                one_fold(train, test, truth, beside)
                for train, test in real.some(folds(run, truth), scale)
            ]
            gains.append(routing(run, truth, beside[0]))
        yield {"data": name} | mean_of(found)
        routed.append({"routing a quarter": name} | mean_of(gains))
    yield from routed
