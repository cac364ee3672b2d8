"""Gains of other measures, the scale of msd, pins, search rankers and scorers of one's own."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.data.run import VARIETY
from rankwise.diversity import RERANKERS, search
from rankwise.measures.diversity import per_list
from rankwise.synthetic.shop import generate_shop
from tests.diversity import twins
from tests.diversity.test_rerankers import random_lists
from tests.models import films, fitted
from tests.twins import random_items


def mean(measure, run):
    return np.nanmean(per_list(measure, run, films()[1]))


def same(one, other):
    return one.to_frame().equals(other.to_frame())


@pytest.mark.parametrize("method", ["msd", "mmr", "tilt"])
@pytest.mark.parametrize("measure", ["eild@20", "ild@5"])
def test_a_gain_is_of_the_measure_that_is_named(method, measure):
    plain = fitted("rankals")
    varied = rw.Diversified.around(plain, method, gain=0.05, gain_of=measure)
    gain = mean(measure, varied.rank()) - mean(measure, plain.rank())
    assert gain == pytest.approx(0.05, abs=0.002)


def test_msd_moves_its_variety_up_for_a_measure_of_the_top():
    run, items = fitted("rankals").rank(n=100), films()[1]
    whole, weighted = (rw.diversify(run, items, gain=0.08, gain_of=m) for m in (None, "eild@20"))
    assert mean("ild@5", weighted) > mean("ild@5", whole) + 0.03


@pytest.mark.parametrize("gain_of", ["ild@4", "eild@8"])
def test_msd_for_the_top_equals_its_twin(gain_of):
    (items, distance), (lists, run) = random_items(60), random_lists()
    varied = rw.diversify(run, items, 8, strength=0.2, gain_of=gain_of, scale=3.0)
    for query, (members, scores) in lists.items():
        apart = distance[np.ix_(members, members)]
        picks = twins.msd_for_the_top(scores / 3, apart, 0.2, 8, gain_of)
        assert varied[query] == members[picks].tolist()


def test_a_strength_means_the_same_whether_found_or_given(tmp_path):
    plain = fitted("rankals")
    found = rw.Diversified.around(plain, gain=0.08)
    run = plain.rank(n=100)
    units = [own[:20].mean() - min(own.min(), 0) for own in np.split(run.score, run.offsets[1:-1])]
    assert found.scale_ == pytest.approx(np.median(units), rel=1e-3)
    aim = {"strength": found.strength_}
    assert same(found.rank(), rw.Diversified.around(plain, **aim, scale=found.scale_).rank())
    assert same(found.rank(), found.with_strength(found.strength_).rank())
    assert same(found.rank(), rw.Diversified.around(plain, **aim).rank())
    assert not same(found.rank(), found.with_strength(found.strength_, scale=9.0).rank())
    assert same(found.with_strength(0.2).rank(), rw.Diversified.around(plain, strength=0.2).rank())
    found.save(tmp_path / "m.rw")
    assert rw.load(tmp_path / "m.rw").rank(users=[3])[3] == found.rank()[3]


@pytest.mark.filterwarnings("ignore:.*get the popular list")
def test_a_user_with_no_history_and_similar_items_get_diverse_lists():
    plain = fitted("rankals")
    varied = rw.Diversified.around(plain, gain=0.1)
    for lists in (lambda model: model.rank(users=["new"]), lambda model: model.similar()):
        assert mean("ild@20", lists(varied)) > mean("ild@20", lists(plain)) + 0.02


def test_a_search_takes_few_tries(monkeypatch):
    tries = []
    monkeypatch.setattr(search, "track", lambda steps, _: (tries.append(0) or s for s in steps))
    for gain in (0.02, 0.06, 0.12):
        rw.Diversified.around(fitted("rankals"), gain=gain)
    assert len(tries) <= 18


@pytest.mark.parametrize("method", ["msd", "mmr", "tilt"])
def test_what_the_plain_list_lacks_is_marked_as_variety(method):
    plain = fitted("rankals")
    run, usual = rw.Diversified.around(plain, method, gain=0.08).rank(), plain.rank().to_frame()
    listed = run.to_frame().join(usual, ["query", "item"], how="left", maintain_order="left")
    assert listed["rank_right"].is_null().to_list() == (run.placed_by == VARIETY).tolist()


SEARCH = {"query": [1] * 4, "item": list("abcd"), "grade": [1, 1, 0, 0], "bm25": [9, 8.9, 8.8, 1]}
TAGS = {"item": list("abcd"), "tags": ["jazz", "jazz", "folk", "folk"]}


@pytest.mark.parametrize("method", RERANKERS)
def test_a_pin_counts_toward_diversity(method):
    ranker = rw.ColumnRanker(column="bm25").fit(SEARCH)
    varied = rw.Diversified.around(ranker, method, TAGS, strength=0.9, n=2)
    assert varied.rank(SEARCH, pin={"b": 2})[1] == ["c", "b"]
    assert varied.rank(SEARCH, pin={"d": 2})[1] == ["a", "d"]


def test_a_search_ranker_is_trained_saved_and_ranked_with_diversity(cli):
    rng, table = (
        np.random.default_rng(0),
        films()[1].to_frame().with_columns(pl.col("tags").list.join("|")),
    )
    table.write_csv("items.csv")
    rows = [(q, item) for q in range(40) for item in rng.choice(table["item"], 40, replace=False)]
    frame = pl.DataFrame(rows, ["query", "item"], orient="row").with_columns(bm25=rng.random(1600))
    frame.with_columns(grade=(pl.col("bm25") * 3).floor()).write_csv("rows.csv")
    aim = ["--items", "items.csv", "--diversity", "msd", "-n", 10, "--gain-of", "ild@5"]
    train = ["train", "rows.csv", "--model", "column:bm25", "--out", "m.rw"]
    cli(*train)
    plain = rw.Run.from_frame(cli("rank", "m.rw", "rows.csv").table)
    assert "adds 0.05" in cli(*train, *aim, "--gain", 0.05).err
    varied = rw.Run.from_frame(cli("rank", "m.rw", "rows.csv").table)
    assert mean("ild@5", varied) - mean("ild@5", plain) == pytest.approx(0.05, abs=0.005)
    assert set(varied.lengths) == {10}
    assert "diversity" in cli("info", "m.rw").out.lower()
    assert "--valid" in cli(*train, *aim, "--budget", 0.02, status=2).err
    assert "of held-out nDCG" in cli(*train, *aim, "--budget", 0.02, "--valid", "rows.csv").err


def test_a_budget_is_spent_on_the_last_window_of_the_horizon(monkeypatch):
    log, products = generate_shop()
    judged, spend = [], search.StrengthSearch.for_budget

    def watched(self, budget, truth):
        judged.append(truth.to_frame())
        return spend(self, budget, truth)

    monkeypatch.setattr(search.StrengthSearch, "for_budget", watched)
    model = rw.Trending(horizon="28d", repeats=True)
    assert rw.Diversified(model, budget=0.05).fit(log, items=products).gain_ > 0
    late = pl.col("time") > log["time"].max() - timedelta(days=28)
    expected = log.filter(late).join(log.filter(~late), "user", how="semi")
    assert set(judged[0]["query", "item"].rows()) == set(expected["user", "item"].rows())


class Svd:
    def fit(self, histories, items):
        self.basis = np.linalg.svd(histories.like_matrix().toarray(), full_matrices=False)[2][:8].T

    def item_vectors(self):
        return self.basis

    def user_vectors(self, histories):
        return histories.like_matrix() @ self.basis

    def score(self, histories, items):
        return self.user_vectors(histories) @ self.basis[items].T


@pytest.mark.filterwarnings("ignore:.*get the popular list")
@pytest.mark.parametrize("method", ["tilt", "msd"])
def test_a_scorer_of_ones_own_is_made_diverse(method):
    plain = rw.CustomRecommender(Svd()).fit(films()[0], items=films()[1])
    varied = rw.Diversified.around(plain, method, gain=0.05)
    assert mean("ild@20", varied.rank()) - mean("ild@20", plain.rank()) == pytest.approx(
        0.05, abs=0.002
    )
    assert varied.rank(users=["new"])["new"][0] == plain.rank(users=["new"])["new"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gain_of": "ndcg@10"}, "distances within a list"),
        ({"gain_of": "epd@10"}, "distances within a list"),
        ({"gain_of": "ild@50"}, "cutoff from 2"),
        ({"method": "mmr", "scale": 1.0}, "Leave out --scale"),
    ],
)
def test_senseless_goals_are_refused(options, cause):
    with pytest.raises(rw.RankwiseError, match=cause):
        rw.Diversified(rw.IALS(), gain=0.1, **options)
