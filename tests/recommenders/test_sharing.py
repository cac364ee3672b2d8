"""A fitted model can be held by threads, wrappers and forked children."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import rankwise as rw
from tests.models import RECOMMENDERS, films

FORKING = """
import multiprocessing, sys, warnings
import rankwise as rw
from rankwise.synthetic.ratings import generate_ratings

warnings.simplefilter("ignore")
ratings, _ = generate_ratings(100, 60, 1500)
ratings.write_csv(sys.argv[1])
model = rw.IALS(factors=4, threads=2).fit(rw.read_interactions(sys.argv[1]))
events = ratings[:20]
jobs = [
    lambda: model.rank(events).item.tolist(),
    lambda: model.rank(users=[1, 2]).item.tolist(),
    lambda: model.rank().to_frame().rows(),
    lambda: len(rw.read_interactions(sys.argv[1])),
    lambda: rw.Popular().fit(events).rank().item.tolist(),
]

def attempt(number):
    try:
        return jobs[number]()
    except rw.RankwiseError as error:
        return str(error)

wanted = [job() for job in jobs]
with multiprocessing.get_context("fork").Pool(1) as pool:
    for number, right in enumerate(wanted):
        found = pool.apply_async(attempt, [number]).get(timeout=60)
        print("answered" if found == right else "get_context('spawn')" in found and "refused")
"""


def halves():
    data = films()[0]
    return data.keep(data.item % 3 > 0), data.keep((data.item % 3 < 2) & (data.user % 2 == 0))


@pytest.mark.parametrize("name", ["popular", "ials", "ease", "msd", "tilt"])
def test_threads_that_rank_during_refits_get_the_lists_of_one_fit_or_the_other(name):
    model, users = RECOMMENDERS[name].clone(), halves()[1].users.to_list()[:30]
    model.fit(halves()[0], items=films()[1])
    users = [user for user in users if model.pipeline_.stage.histories.users.find([user])[0] >= 0]
    started, done = threading.Barrier(4), threading.Event()

    def lists():
        return tuple(model.rank(users=users, n=10).to_frame().rows())

    def keep_ranking():
        seen = {lists()}
        started.wait()
        while not done.is_set():
            seen.add(lists())
        return seen | {lists()}

    wanted = {lists()}
    with ThreadPoolExecutor(3) as pool:
        rankers = [pool.submit(keep_ranking) for _ in range(3)]
        try:
            started.wait(60)
            for data in [*halves()[::-1], halves()[1]]:
                model.fit(data, items=films()[1])
                wanted.add(lists())
        finally:
            done.set()
    assert len(wanted) == 2
    assert all(ranker.result() == wanted for ranker in rankers)


@pytest.mark.parametrize(
    ("method", "strength"), [("msd", 0.05), ("tilt", 1.0), ("plapdq-max", 1e-4)]
)
def test_refitting_a_model_changes_nothing_in_a_wrapper_around_it(method, strength, tmp_path):
    model = rw.RankALS(factors=8, iterations=3).fit(halves()[0], items=films()[1])
    varied = rw.Diversified.around(model, method, strength=strength)
    before, summary = varied.rank().to_frame(), varied.summary()
    model.set_params(factors=3).fit(halves()[1])
    varied.save(tmp_path / "varied.rw")
    for held in (varied, rw.load(tmp_path / "varied.rw")):
        assert held.rank().to_frame().equals(before)
    assert varied.summary() == summary


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_child_ranks_known_users_and_refuses_tables_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")
    command = [sys.executable, "-c", FORKING, tmp_path / "ratings.csv"]
    finished = subprocess.run(command, capture_output=True, text=True)
    expected = ["refused", "answered", "answered", "refused", "refused"]
    assert finished.stdout.split() == expected, finished.stderr
