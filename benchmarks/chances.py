"""Whether a stack's chances hold in the next window, and what ordering by value earns there.

The log is Online Retail, less its last 28 days. An item's value is the median amount of its order
lines before then. Lists are judged for the known users who came back, and audiences for all.
"""

import numpy as np
import polars as pl

import rankwise as rw

AUDIENCES, AUDIENCE_SIZE = 20, 200


def measure(data, scale=1.0):
    """A smaller scale keeps that share of the users, but at least one in ten."""
    folder, audiences = data / "online-retail", max(round(AUDIENCES * scale), 1)
    log = pl.read_parquet(folder / "events.parquet")
    log = log.filter(pl.col("user") % 100 < max(100 * scale, 10))
    train, test = rw.Interactions.from_frame(log).split(horizon="28d")
    lines = pl.read_csv(folder / "export.csv.gz", infer_schema=False).select(
        user=pl.col("CustomerID").cast(pl.Float64).cast(pl.Int64),
        item="StockCode",
        time=pl.col("InvoiceDate").str.to_datetime(),
        amount=pl.col("Quantity").cast(pl.Float64) * pl.col("UnitPrice").cast(pl.Float64),
    )
    lines, is_later = lines.filter(pl.col("amount") > 0), pl.col("time") > train.time.max()
    values = lines.filter(~is_later).group_by("item").agg(value=pl.median("amount"))
    spent = lines.filter(is_later).group_by("user", "item").agg(pl.sum("amount"))
    bought = test.to_frame().select("user", "item", hit=1).join(spent, ["user", "item"], "left")
    bought = bought.filter(pl.col("user").is_in(train.users.to_list()))
    model = rw.Stack(horizon="28d", repeats=True).fit(train).with_items(values)

    def listed(**rules):
        run = model.rank(users=bought["user"].unique(), **rules).to_frame()
        return run.rename({"query": "user"}).join(bought, ["user", "item"], "left").fill_null(0)

    def row(what, said, real):
        return {"what": what, "said": f"{said:.3f}", "real": f"{real:.3f}"}

    plain = listed()
    for at, tenth in enumerate(plain.sort("chance").iter_slices(-(-len(plain) // 10)), 1):
        yield row(f"Chance, decile {at}", tenth["chance"].mean(), tenth["hit"].mean())
    for budget in (0, 0.05, None):
        own = listed(value="value", budget=budget)
        gains = [f"{own[name].sum() / plain[name].sum() - 1:+.1%}" for name in ("amount", "hit")]
        yield {"what": f"Revenue and hits, budget {budget}", "said": "", "real": ", ".join(gains)}

    recent = train.to_frame().sort("time").tail(len(train) // 20)["item"].unique().sort()
    sums = np.zeros(4)
    for item in recent.sample(audiences, seed=0):
        found, takers = rw.audience(model, item, AUDIENCE_SIZE), bought.filter(item=item)["user"]
        among = found.users["user"].is_in(takers.to_list()).sum()
        sums += found.takers, among, found.takers_in_all, len(takers)
    yield row(f"Takers among an item's {AUDIENCE_SIZE} likeliest users", *sums[:2] / audiences)
    yield row(f"Takers among all {len(train.users):,}", *sums[2:] / audiences)
