"""How often a report card's interval holds the gain that the next window then shows."""

from itertools import pairwise

import rankwise as rw
from benchmarks import real

WINDOWS = {"online-retail": ("28d", 6), "deskdrop": ("14d", 8), "tmall": ("7d", 4)}


def measure(data, scale=1.0):
    for name, (horizon, most) in real.some(WINDOWS.items(), scale):
        log = real.fewer_users(rw.read_interactions(data / name / "events.parquet"), scale, 15_000)
        count, gains = len(real.some(range(most), scale)), []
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
