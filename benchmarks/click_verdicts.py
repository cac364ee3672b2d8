"""Whether `evaluate` judges fairly by sparse clicks, and how one policy's log predicts another's.

A ranker sees each document's grade through noise. The one in use serves its top 10, looks fall as
1/k, and each query is asked three times on average. A rival has its own noise: as much, less or
more. "On grades" is the same test on the log's rounded grades, each query over its own ideal.
"""

import warnings
from collections import Counter

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks import real
from rankwise.synthetic.clicks import generate_clicks

SEEDS, QUERIES = 40, 1000
LOOKS = 1 / np.arange(1, 11)
# Their noise. That of the ranker in use is the first.
RIVALS = {"equal": 1.5, "better": 1.0, "much better": 0.5, "worse": 2.5}
LOGS = {  # documents a query, and how much the served order varies
    "all shown, order varies": (10, 0.5),
    "all shown, order hardly varies": (10, 0.15),
    "all shown, nothing moves": (10, 0.0),
    "10 of 13 shown": (13, 0.5),
    "10 of 30 shown": (30, 0.5),
}


def verdict(row):
    if row["p"] is None:
        return "refused"
    return "tie" if row["p"] >= 0.05 else "wins" if row["difference"] > 0 else "loses"


def one_log(length, shuffle, seed):
    rng, rows = np.random.default_rng(seed), QUERIES * length
    grade = rng.choice(3, rows, p=[0.7, 0.2, 0.1])
    data = rw.Documents.from_arrays(np.zeros((rows, 1)), np.arange(rows) // length, grade)
    served = grade + rng.normal(0, RIVALS["equal"], rows)
    clicks = generate_clicks(data, served, LOOKS, searches=3, shuffle=shuffle, seed=seed)
    runs = {"in use": data.ranked_by(served)}
    for name, noise in RIVALS.items():
        runs[name] = data.ranked_by(grade + rng.normal(0, noise, rows))
    return rw.ClickLog.from_frame(clicks), runs


def simulated(scale):
    for name, (length, shuffle) in real.some(LOGS.items(), scale):
        verdicts, gaps, unshown = Counter(), [], []
        for seed in real.some(range(SEEDS), scale):
            log, runs = one_log(length, shuffle, seed)
            for how, truth in {"fair": log, "grades": log.to_judgments().as_grades()}.items():
                found = rw.evaluate(truth, runs, "ndcg@10").to_frame()
                verdicts.update((row["run"], how, verdict(row)) for row in found[1:].to_dicts())
                if how == "fair":
                    gaps.append(found["difference"][1:].to_numpy())
                    unshown.append(found["unshown"][1:].to_numpy())
        for at, rival in enumerate(RIVALS):
            row = {"log": name, "rival": rival, "unshown": np.mean(unshown, axis=0)[at]}
            row["difference"] = np.mean(gaps, axis=0)[at]
            row |= {end: verdicts[rival, "fair", end] for end in ["wins", "loses", "refused"]}
            yield row | {
                f"on grades, {end}": verdicts[rival, "grades", end] for end in ["wins", "loses"]
            }


def open_bandit(data, scale):
    """Each impression of the other policy is a place whose click the log must predict."""
    events = pl.read_parquet(data / "open-bandit/events.parquet").rename({"campaign": "query"})
    for (campaign, policy), logged in events.sort("query", "policy").group_by(
        "query", "policy", maintain_order=True
    ):
        target = events.filter(pl.col("query") == campaign, pl.col("policy") != policy)
        rows = logged.select("query", "item", "position", "click", "propensity")
        rng = np.random.default_rng(0)
        drawn = [
            click_rate(rows[rng.integers(len(rows), size=len(rows))], target)
            for _ in real.some(range(200), scale)
        ]
        low, high = np.quantile(drawn, [0.025, 0.975])
        yield {
            "campaign": campaign,
            "log of": policy,
            "its own rate": logged["click"].mean(),
            "the other's, estimated": click_rate(rows, target),
            "95% by bootstrap": f"{low:.4f} to {high:.4f}",
            "without propensities": click_rate(rows.drop("propensity"), target),
            "the other's, real": target["click"].mean(),
        }


def click_rate(rows, target):
    log = rw.ClickLog.from_frame(rows)
    judgments = log.to_judgments()
    gains = judgments.to_frame().with_columns(gain=judgments.clicks.gain())
    places = target.join(gains, ["query", "item"])
    return float(np.mean(places["gain"].to_numpy() * log.looks.at(places["position"].to_numpy())))


def measure(data, scale=1.0):
    with warnings.catch_warnings(action="ignore"):
        yield from simulated(scale)
        yield from open_bandit(data, scale)
