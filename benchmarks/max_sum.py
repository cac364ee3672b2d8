"""`msd` on the scores of default `ials`: its two scales, pyversity's MSD, and gains of the top.

The splits and the peer are those of the `diversity` benchmark, without its slow tuning.
"""

import polars as pl

import rankwise as rw
from benchmarks import real
from benchmarks.diversity import GAIN, MEASURES, change, mean_ild, rows_for, with_pyversity

PLAIN, ONE_SCALE, PEER = "`ials`", "`msd`, one scale", "pyversity's MSD, raw scores"


def with_each_lists_scale(candidates, items):
    """A strength that is given has each list's own scale, so bisect on one."""
    low, high, aim = 0.0, 1.0, mean_ild(candidates, items) + GAIN
    for _ in range(14):
        strength = (low + high) / 2
        run = rw.diversify(candidates, items, strength=strength)
        low, high = (strength, high) if mean_ild(run, items) < aim else (low, strength)
    return run


def one_split(train, test, items):
    candidates = rw.IALS().fit(train).rank(n=100, users=test.to_judgments().queries)
    runs = {
        PLAIN: candidates.top(20),
        PEER: with_pyversity(candidates, items, "msd", scaled=False),
        ONE_SCALE: rw.diversify(candidates, items, gain=GAIN),
        "`msd`, each list's scale": with_each_lists_scale(candidates, items),
    }
    for measure in ("eild@20", "ild@5"):
        for method in ("msd", "mmr"):
            varied = rw.diversify(candidates, items, method=method, gain=GAIN, gain_of=measure)
            runs[f"`{method} --gain-of {measure}`"] = varied
    return rw.evaluate(test, runs, MEASURES, items=items).per_query()


def measure(data):
    for name in real.SPLITS:
        values = pl.concat([one_split(*split) for split in real.splits(data, name)])
        yield from rows_for(name, values, values["run"].unique(maintain_order=True), PLAIN)
        yield {name: f"{ONE_SCALE} against {PEER}", "nDCG": change(values, ONE_SCALE, PEER)}
