"""`msd` on the scores of default `ials`: beside pyversity's MSD, and with gains of the top.

The splits and the peer are those of the `diversity` benchmark, without its slow tuning.
"""

import polars as pl

import rankwise as rw
from benchmarks import real
from benchmarks.diversity import GAIN, MEASURES, change, rows_for, with_pyversity

PLAIN, MSD, PEER = "`ials`", "`msd`", "pyversity's MSD, raw scores"


def one_split(train, test, items):
    candidates = rw.IALS().fit(train).rank(n=100, users=test.to_judgments().queries)
    runs = {
        PLAIN: candidates.top(20),
        PEER: with_pyversity(candidates, items, "msd", scaled=False),
        MSD: rw.diversify(candidates, items, gain=GAIN),
    }
    for measure in ("eild@20", "ild@5"):
        for method in ("msd", "mmr"):
            varied = rw.diversify(candidates, items, method=method, gain=GAIN, gain_of=measure)
            runs[f"`{method} --gain-of {measure}`"] = varied
    return rw.evaluate(test, runs, MEASURES, items=items).per_query()


def some_users(train, test, items, scale):
    train = train.keep(train.user < len(train.users) * max(scale, 0.05))
    return train, test.keep(train.users.find(test.users)[test.user] >= 0), items


def measure(data, scale=1.0):
    for name in real.SPLITS if scale >= 1 else ["ml-latest-small"]:
        splits = real.splits(data, name)
        splits = splits if scale >= 1 else [some_users(*next(splits), scale)]
        values = pl.concat([one_split(*split) for split in splits])
        yield from rows_for(name, values, values["run"].unique(maintain_order=True), PLAIN)
        yield {name: f"{MSD} against {PEER}", "nDCG": change(values, MSD, PEER)}
