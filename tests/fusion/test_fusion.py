import statistics
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise as rw
from rankwise.core.errors import InputError, SettingError
from rankwise.fusion import pool
from rankwise.fusion.fusing import pool_of
from rankwise.fusion.learning import EQUAL, LEARNED
from rankwise.fusion.votes import NORMS, Voting
from tests.measures.builders import run_of

SCORES = st.dictionaries(st.integers(0, 70), st.integers(1, 40), min_size=1, max_size=50)
RUNS = st.lists(st.dictionaries(st.sampled_from("abc"), SCORES, min_size=1), min_size=2, max_size=3)


def scored(lists):
    ordered = {query: sorted(row, key=lambda item: -row[item]) for query, row in lists.items()}
    scores = [float(lists[query][item]) for query, row in ordered.items() for item in row]
    return replace(run_of(ordered), score=np.array(scores))


def plain_votes(scores, norm):
    """Each norm from its definition, for one list's scores, best first."""
    low, high, count = min(scores), max(scores), len(scores)
    mean, spread = statistics.fmean(scores), statistics.pstdev(scores)
    return [
        {
            None: 1 / (60 + place + 1),
            "min-max": (score - low) / (high - low or 1),
            "z-score": (score - mean) / (spread or 1),
            "max": score / high,
            "sum": (score - low) / (sum(scores) - low * count or 1),
            "rank": 1 - place / count,
            "none": score,
        }[norm]
        for place, score in enumerate(scores)
    ]


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("norm", [None, *NORMS])
@given(RUNS, st.sampled_from([1, 3, 40]))
def test_fused_scores_equal_the_definition_best_first(norm, runs, n):
    weights, expected = [0.5, 2, 1][: len(runs)], defaultdict(lambda: defaultdict(float))
    for weight, lists in zip(weights, runs, strict=True):
        for query, row in lists.items():
            ordered = sorted(row, key=lambda item: -row[item])
            for item, vote in zip(
                ordered, plain_votes([row[i] for i in ordered], norm), strict=True
            ):
                expected[query][item] += weight * vote
    runs = [scored(lists) for lists in runs]
    fused = rw.fuse(runs, weights=weights, norm=norm).to_frame()
    for (query,), rows in fused.group_by("query"):
        assert dict(rows.select("item", "score").rows()) == pytest.approx(expected.pop(query))
        assert rows["score"].is_sorted(descending=True)
    assert not expected
    cut = rw.fuse(runs, weights=weights, norm=norm, n=n).to_frame()
    assert cut.equals(fused.filter(pl.col("rank") <= n))


@pytest.mark.parametrize("length", [2, 50])
def test_ties_go_to_the_earlier_run_and_ids_match_by_their_text(length):
    numbers = run_of({7: [0, *range(100, 100 + length)]})
    texts = run_of({"7": ["0", *(f"x{at}" for at in range(length))], "empty": []})
    assert rw.fuse([numbers, texts])[7][:5] == ["0", "100", "x0", "101", "x1"]
    assert rw.fuse([texts, numbers])[7][:3] == ["0", "x0", "100"]
    assert rw.fuse([texts, numbers], "wsum")["empty"] == []


def systems(noises, queries=60, seed=0):
    """Return judgments, and runs that see the grades through so much noise each."""
    rng = np.random.default_rng(seed)
    ids = pl.DataFrame({"query": np.repeat(range(queries), 20), "item": [*range(20)] * queries})
    grade = (rng.random(len(ids)) < 0.2).astype(int)
    runs = {
        name: rw.Run.from_frame(ids.with_columns(score=grade + noise * rng.normal(size=len(ids))))
        for name, noise in noises.items()
    }
    return rw.Judgments.from_frame(ids.with_columns(grade=grade)), runs


def test_threads_and_blocks_change_no_list(monkeypatch):
    runs = systems({"a": 1, "b": 1})[1]
    whole = rw.fuse(runs).to_frame()
    monkeypatch.setattr(pool, "_SPAN_ENTRIES", 100)
    assert rw.fuse(runs, threads=2).to_frame().equals(whole)


def test_learned_weights_drop_a_useless_run_and_beat_the_best_one():
    truth, runs = systems({"useless": 1000, "good": 0.6, "fair": 0.8})
    learned = rw.learn_fusion(runs, truth)
    means = {name: learned.comparison[name, "ndcg@10"] for name in learned.comparison.runs}
    assert learned.weights["useless"] < 0.15 < learned.weights["fair"] <= learned.weights["good"]
    assert learned.comparison.baseline == "good"
    assert means["good"] == rw.evaluate(truth, runs["good"], "ndcg@10")["ndcg@10"]
    assert means[LEARNED] > max(means["good"], means[EQUAL]) + 0.03
    assert means[LEARNED] == rw.evaluate(truth, learned.run, "ndcg@10")["ndcg@10"]


@pytest.mark.parametrize(("norm", "n"), [("none", 3), ("z-score", 3), ("sum", 40), ("none", None)])
def test_one_more_share_for_each_run_ranks_as_those_weights_do(norm, n):
    random = np.random.default_rng(0)

    def run():
        pairs = np.nonzero(random.random((8, 60)) < np.linspace(0.02, 0.6, 8)[:, None])
        score = random.random(len(pairs[0]))
        return rw.Run.from_frame({"query": pairs[0], "item": pairs[1], "score": score})

    pool = pool_of({name: run() for name in "abcd"}, Voting(None, norm))
    for weights in np.array([[0.0, 0, 0, 0], [2, 0, 1, 0]]):
        for step, found in zip(weights + np.eye(4), pool.each_raised(weights, n, 1), strict=True):
            wanted = pool.ranked(step, n, 1)
            for query in pool.queries.to_list():
                scores = wanted.to_frame().filter(query=query)["score"]
                sure = int((scores > 0).sum())  # below that are ties, and runs with no weight
                assert found[query][:sure] == wanted[query][:sure]


def test_the_reported_figure_shows_no_gain_where_the_runs_are_only_noise():
    gains = []
    for seed in range(12):
        truth, runs = systems(dict.fromkeys("abcd", 1000), queries=20, seed=seed)
        learned = rw.learn_fusion(runs, truth)
        chance = np.mean([learned.comparison[name, "ndcg@10"] for name in runs])
        fitted = rw.evaluate(truth, rw.fuse(runs, "wsum", weights=learned.weights), "ndcg@10")[
            "ndcg@10"
        ]
        gains.append([learned.comparison[LEARNED, "ndcg@10"] - chance, fitted - chance])
    reported, on_training_queries = np.mean(gains, axis=0)
    assert abs(reported) < 0.03
    assert on_training_queries > 0.05


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"method": "borda"}, "rrf, wsum"),
        ({"method": "rrf", "norm": "max"}, "Leave out --norm"),
        ({"method": "wsum", "k": 10}, "--k is for"),
        ({"k": -1}, "0 or more"),
        ({"weights": [1]}, "each run: a, b"),
        ({"weights": {"a": 1, "c": 1}}, "each run: a, b"),
        ({"weights": [0, 0]}, "above 0"),
        ({"weights": [1, np.nan]}, "0 or more"),
        ({"n": 0}, "whole number"),
    ],
)
def test_wrong_settings_are_refused(options, fragment):
    with pytest.raises(SettingError, match=fragment):
        rw.fuse(systems({"a": 1, "b": 1}, 2)[1], **options)


def test_runs_that_would_fuse_wrongly_are_refused_or_warned_of():
    run = run_of({"q": [1, 2]})
    with pytest.raises(SettingError, match="at least two"):
        rw.fuse([run])
    with pytest.raises(InputError, match="run2 rise with rank"):
        rw.fuse([run, replace(run, score=np.array([0.1, 0.2]))], "wsum")
    with pytest.raises(InputError, match="a score above 0"):
        rw.fuse([run, run], norm="max")
    with pytest.warns(rw.RankwiseWarning, match="shares no query"):
        rw.fuse([run, run_of({"Q": [1]})])
    with pytest.warns(rw.RankwiseWarning, match="No item is in two"):
        rw.fuse([run, run_of({"q": ["d1"]})])
    truth, runs = systems({"a": 1, "b": 1}, 9)
    with pytest.raises(InputError, match="at least 10"):
        rw.learn_fusion(runs, truth)


def test_the_command_fuses_and_learns(cli):
    truth, runs = systems({"a": 0.5, "b": 2})
    rw.write(truth, "truth.qrels")
    rw.write(runs["a"], "a.trec")
    runs["b"].to_frame().rename({"item": "thing"}).write_csv("b.csv")
    files = ["a.trec", "b.csv", "--columns", "item=thing"]
    cli("fuse", *files, "--weights", "2,1", "--k", 5, "-n", 3, "--out", "fused.trec")
    expected = rw.fuse(runs, weights=[2, 1], k=5, n=3).to_frame()
    assert rw.read_run("fused.trec").to_frame()["item"].equals(expected["item"])
    finished = cli("fuse", *files, "--truth", "truth.qrels", "-m", "map")
    learned = rw.learn_fusion(runs, truth, "map")
    assert learned.summary() in finished.err
    assert finished.table["item"].equals(learned.run.to_frame()["item"])
    for flags, fragment in {
        ("a.trec",): "given twice",
        ("-m", "map"): "without --truth",
        ("--truth", "truth.qrels", "--weights", "1,1"): "learns them",
        ("--truth", "truth.qrels", "-m", "ild@5"): "accuracy",
        ("--weights", "1;2"): "numbers such as",
        ("--out", "b.csv"): "also an input",
    }.items():
        assert fragment in cli("fuse", *files, *flags, status=2).err
    assert Path("b.csv").read_text().startswith("query,thing")


def test_on_cranfield_fused_lists_beat_both_runs(shared):
    folder = shared / "data/cranfield"
    truth = rw.read_judgments(folder / "qrels.txt.gz")
    runs = {name: rw.read_run(folder / f"{name}.trec.gz") for name in ("bm25", "dense")}
    comparison = rw.evaluate(truth, runs | {"rrf": rw.fuse(runs)}, "ndcg@10")
    best = max(comparison[name, "ndcg@10"] for name in runs)
    assert comparison["rrf", "ndcg@10"] > best
    assert rw.learn_fusion(runs, truth).comparison[LEARNED, "ndcg@10"] > best
