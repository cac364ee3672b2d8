"""Intervals beside MAPIE's on MQ2008, and forecasts for users beside the top score alone.

MAPIE gets the very forecasts of a forecaster that was fitted without the validation queries, and
calibrates on those. The forecaster's own intervals never see them.
"""

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin

import rankwise as rw
from benchmarks import real
from rankwise.forecast import skill

MEASURES = ["ndcg@10", "p@5", "rr@10", "err@10"]
BELOW = 0.3


class Given(RegressorMixin, BaseEstimator):
    """Its one input is the forecast."""

    fitted_ = True

    def fit(self, forecasts, truth):
        return self

    def predict(self, forecasts):
        return forecasts[:, 0]


def beside_the_truth(model, judged, measures, *data):
    truth = rw.evaluate(judged, model.rank(*data), measures).per_query()
    return truth.join(model.predict(*data, below=BELOW), ["query", "measure"])


def with_mapie(calibration, table):
    from mapie.regression import SplitConformalRegressor

    peer = SplitConformalRegressor(Given(), confidence_level=0.9, prefit=True)
    peer.conformalize(calibration.select("forecast").to_numpy(), calibration["value"].to_numpy())
    ends = peer.predict_interval(table.select("forecast").to_numpy())[1][:, :, 0].clip(0, 1)
    base_rate = (calibration["value"] < BELOW).mean()
    return table.with_columns(their_low=ends[:, 0], their_high=ends[:, 1], base_rate=base_rate)


def intervals(data):
    parts = []
    for train, valid, test in real.mq2008_folds(data):
        model = rw.Forecaster(rw.LambdaMART(), MEASURES).fit(train)
        tables = [beside_the_truth(model, part, MEASURES, part) for part in (valid, test)]
        parts += [with_mapie(*(table.filter(measure=m) for table in tables)) for m in MEASURES]
    for table in pl.concat(parts).partition_by("measure"):
        row, failed = {"measure": table["measure"][0]}, (table["value"] < BELOW).to_numpy()
        for who, low, high in [("", "low", "high"), ("MAPIE's ", "their_low", "their_high")]:
            row[f"{who}coverage"] = (
                f"{table['value'].is_between(table[low], table[high]).mean():.1%}"
            )
            row[f"{who}width"] = (table[high] - table[low]).mean()
        for name, column in [("Brier score", "chance_below"), ("the base rate's", "base_rate")]:
            row[name] = float(np.mean((table[column].to_numpy() - failed) ** 2))
        yield row


def users(data, name):
    found = []
    for train, test, _ in real.splits(data, name):
        model = rw.Forecaster(rw.IALS(), "ndcg@20").fit(train)
        table = beside_the_truth(model, test, "ndcg@20").join(model.rank(n=1).to_frame(), "query")
        said, top, truth = (table[column].to_numpy() for column in ("forecast", "score", "value"))
        covered = table["value"].is_between(table["low"], table["high"]).mean()
        found.append(
            [skill.kendall(said, truth), skill.kendall(top, truth), skill.r2(said, truth), covered]
        )
    columns = ["Kendall's τ", "the top score's τ", "R²", "90% coverage"]
    return {"data": name} | dict(zip(columns, np.mean(found, axis=0).tolist(), strict=True))


def measure(data):
    yield from intervals(data)
    yield from (users(data, name) for name in real.SPLITS)
