"""The skill of forecasts on MQ2008, and their intervals beside MAPIE's.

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


def intervals(data, scale):
    parts = []
    for train, valid, test in real.mq2008_folds(data, scale):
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


def skill_on_folds(data, scale):
    """R² over the five test folds pooled, as the forecast study has it."""
    parts = []
    for train, valid, test in real.mq2008_folds(data, scale):
        model = rw.Forecaster(rw.LambdaMART(), MEASURES).fit(train, valid=valid)
        parts.append(beside_the_truth(model, test, MEASURES, test))
    found = {
        table["measure"][0]: skill.r2(table["forecast"].to_numpy(), table["value"].to_numpy())
        for table in pl.concat(parts).partition_by("measure")
    }
    return {"MQ2008": "R²"} | found | {"mean": float(np.mean(list(found.values())))}


def measure(data, scale=1.0):
    yield skill_on_folds(data, scale)
    yield from intervals(data, scale)
