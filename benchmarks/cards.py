"""How often a report card's interval holds the gain that the next window then shows."""

from itertools import pairwise

import rankwise as rw

WINDOWS = {"online-retail": ("28d", 6), "deskdrop": ("14d", 8), "tmall": ("7d", 4)}


def measure(data):
    for name, (horizon, count) in WINDOWS.items():
        log, gains = rw.read_interactions(data / name / "events.parquet"), []
        # A card judges a copy that saw all but the last window. So the card of a longer log has
        # the real gain of the model that was trained on the shorter one.
        for _ in range(count + 1):
            card = rw.train(log, horizon=horizon, repeats=True).card_.to_frame()
            gains.append({row["lists"]: row for row in card[1:].to_dicts()})
            log = log.split(horizon=horizon)[0]
        for baseline in ("again", "trending"):
            pairs = [(said[baseline], real[baseline]) for real, said in pairwise(gains)]
            yield {
                "log": name,
                "baseline": baseline,
                "windows": count,
                "held": sum(said["low"] <= real["gain"] <= said["high"] for said, real in pairs),
                "mean gain on the card": f"{sum(said['gain'] for said, _ in pairs) / count:+.0%}",
                "mean real gain": f"{sum(real['gain'] for _, real in pairs) / count:+.0%}",
            }
