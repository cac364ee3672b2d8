"""Interleaving beside an A/B test, with simulated visitors to the server's application.

The control is iALS on 80% of the known likes, and the new arm is iALS on all of them. Each user
asks for ten items once, looks at place k with chance 1/k, and clicks what they look at if it is
among their held-out likes. Under random clicks they click anything that they look at with chance
0.3. The users needed are those at which the default interval would just leave out 0.
"""

import tempfile
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

import rankwise as rw
from rankwise.synthetic.ratings import generate_ratings

USERS, LENGTH, STRAY, AT_ONCE = 10_000, 10, 0.02, 100


def visited(store, models, interleave, users, appeal):
    rng, arms = np.random.default_rng(0), {"new": models["new"]}
    how = {"interleave": interleave, "experiment": "control=old.rw,new=new.rw"}
    with TestClient(rw.create_app(models["old"], store=store, arms=arms, **how)) as client:
        for start in range(0, len(users), AT_ONCE):
            asked = {"users": users[start : start + AT_ONCE], "n": LENGTH}
            lists = client.post("/recommend/batch", json=asked).raise_for_status().json()["queries"]
            events = [
                {"session": listed["session"], "item": entry["item"], "event": "click"}
                for listed in lists
                for entry in listed["items"]
                if rng.random() < appeal(listed["query"], entry["item"]) / entry["rank"]
            ]
            client.post("/events", json={"events": events}).raise_for_status()
    return rw.experiment(store, "clicks")


def users_needed(result, gain):
    """Scale the experiment down to a few users, and find by how much it must then grow."""
    found = result.effects[0].difference
    small = found._replace(error=found.error * (found.users / 10) ** 0.5, users=10)
    return f"{10 * result.design.growth_for(small, gain):,.0f}"


def measure(scale=1.0):
    count = max(round(USERS * scale), 200)
    ratings, _ = generate_ratings(users=count, items=500, ratings=25 * count)
    likes = ratings.filter(ratings["rating"] >= 4).select(ratings.columns[:2])
    known, wanted = rw.Interactions.from_frame(likes).split(0.3, seed=0)
    liked = set(wanted.to_frame().select("user", "item").iter_rows())
    models = {"old": rw.IALS().fit(known.split(0.2, seed=0)[0]), "new": rw.IALS().fit(known)}
    users = models["old"].rank(n=1).queries.to_list()

    def appeal(user, item):
        return 1 if (user, item) in liked else STRAY

    def expected_clicks(model):
        rows = model.rank(users=users, n=LENGTH).to_frame().iter_rows()
        return sum(appeal(user, item) / rank for user, item, rank, *_ in rows) / len(users)

    true_gain = expected_clicks(models["new"]) - expected_clicks(models["old"])
    cases = {
        "A/B": (False, appeal),
        "interleaved": (True, appeal),
        "interleaved, random clicks": (True, lambda *_: 0.3),
    }
    with tempfile.TemporaryDirectory() as name:
        for at, (case, (interleave, clicks)) in enumerate(cases.items()):
            result = visited(Path(name, f"{at}.db"), models, interleave, users, clicks)
            [effect] = result.effects
            # One A/B test measures the gain too roughly to size another by, so take the true one.
            gain = effect.difference.value if interleave else true_gain
            yield {
                "case": case,
                "users": effect.difference.users,
                "change in clicks": effect.described(),
                "true change": "" if interleave else f"{true_gain / effect.base:+.1%}",
                "decision": result.decision,
                "users needed": users_needed(result, gain) if clicks is appeal else "",
            }
