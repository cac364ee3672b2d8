"""The real command, as an operator runs it: swaps, workers, signals."""

import gc
import hashlib
import shutil
import signal
import socket
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

import rankwise as rw
from rankwise.io.container import read_container
from rankwise.serve.app import service_for
from rankwise.serve.arms import with_arms
from rankwise.serve.limits import STOP_SECONDS, Limits
from rankwise.serve.options import Options
from rankwise.serve.releases import Release
from rankwise.serve.trial import Trial
from tests.models import RECOMMENDERS, fit, fitted
from tests.serve.helpers import metric

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")


@cache
def two_models():
    return fitted("msd"), fit(RECOMMENDERS["msd"], strength=0.1)


@pytest.fixture(scope="module")
def server(serve):
    return serve(two_models()[0], "--workers", "2", "--watch", "--drain", "1")


def name_of(content):
    return hashlib.sha256(content).hexdigest()[:12]


def saved(model, folder):
    model.save(folder / "saved.rw")
    return (folder / "saved.rw").read_bytes()


def workers_of(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


@contextmanager
def steady_load(server):
    """Yield the answers of two clients, which reconnect each time to reach any worker."""
    answers, done = [], threading.Event()

    def ask():
        with httpx.Client(base_url=server.base_url, trust_env=False, timeout=60) as client:
            while not done.wait(0.005):
                user = {"user": 1 + len(answers) % 50}
                answers.append(
                    client.post("/recommend", json=user, headers={"Connection": "close"})
                )

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask) for _ in range(2)]
        try:
            yield answers
        finally:
            done.set()
        for client in clients:
            client.result()


def test_swaps_under_load_fail_no_request_and_mix_no_models(server, tmp_path):
    files = [saved(model, tmp_path) for model in two_models()]
    runs = {name_of(file): model.rank() for file, model in zip(files, two_models(), strict=True)}
    before = metric(server, "rankwise_requests_total", route="/recommend")
    with steady_load(server) as answers:
        for turn in range(1, 7):
            server.path.write_bytes(files[turn % 2])  # in place, as cp does
            server.wait_for(f"Now serving model {name_of(files[turn % 2])}")
    assert {answer.status_code for answer in answers} == {200}
    assert {answer.headers["Rankwise-Model"] for answer in answers} == set(runs)
    for answer in (each.json() for each in answers):
        assert [entry["item"] for entry in answer["items"]] == runs[answer["model"]][
            answer["query"]
        ]
    # The count is of both workers, whichever is asked.
    assert metric(server, "rankwise_requests_total", route="/recommend") == before + len(answers)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path, good: path.write_bytes(good[: len(good) // 2]), "cut off"),
        (lambda path, good: path.write_bytes(good[:-1] + bytes([good[-1] ^ 1])), "altered"),
        (lambda path, good: path.unlink(), "Cannot read"),
        (lambda path, good: fitted("column").save(path), "Start another server"),
    ],
)
def test_an_unfit_file_leaves_the_old_model_serving_and_is_reported(server, spoil, cause):
    good, before = server.path.read_bytes(), server.get("/recommend?user=1").json()
    spoil(server.path, good)
    server.wait_for(f"Still serving model {name_of(good)}.*{cause}")
    assert server.get("/recommend?user=1").json() == before
    assert cause in server.get("/model").json()["reload_error"]
    assert metric(server, "rankwise_reload_failing") == 1 and server.get("/ready").is_success

    server.path.write_bytes(good)
    server.wait_for("Now serving")
    assert metric(server, "rankwise_reload_failing") == 0


def test_a_collapsed_model_is_taken_up_only_when_asked_for(server, tmp_path):
    good = server.path.read_bytes()
    small = saved(rw.Popular().fit({"user": range(10), "item": [1, 2] * 5}), tmp_path)
    server.path.write_bytes(small)
    server.wait_for(f"Still serving model {name_of(good)}")
    assert "trained on 10 likes" in server.get("/model").json()["reload_error"]
    server.process.send_signal(signal.SIGHUP)
    server.wait_for(f"Now serving model {name_of(small)}")
    server.path.write_bytes(good)
    server.wait_for(f"Now serving model {name_of(good)}")


def test_sighup_reloads(server):
    before = metric(server, "rankwise_reloads_total", outcome="swapped")
    server.process.send_signal(signal.SIGHUP)
    server.wait_for("Now serving")
    assert metric(server, "rankwise_reloads_total", outcome="swapped") == before + 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes' memory maps")
def test_workers_share_one_copy_of_the_latest_model_and_hold_no_earlier_one(server):
    mapped = [
        [part for part in worker.memory_maps(grouped=False) if "model.rw" in part.path]
        for worker in workers_of(server)
    ]
    [[first], [second]] = mapped
    assert first.path == second.path != str(server.path)
    assert first.rss > 0 and first.anonymous == second.anonymous == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes' memory maps")
def test_a_worker_that_dies_is_replaced_though_the_temporary_folder_was_cleaned(server):
    before, (victim, _) = server.get("/recommend?user=1").json(), workers_of(server)
    [copy] = {part.path for part in victim.memory_maps() if "model.rw" in part.path}
    folder = Path(copy).parents[1]
    assert folder.name.startswith("rankwise-serve-")
    shutil.rmtree(folder)
    victim.kill()
    server.wait_for("A worker ended")
    server.process.send_signal(signal.SIGHUP)
    server.wait_for("Now serving")
    assert len(workers_of(server)) == 2 and victim not in workers_of(server)
    assert server.get("/recommend?user=1").json() == before


def test_a_failed_swap_is_tried_again_with_no_change_to_the_file(server, tmp_path):
    """The size that the supervisor may write is limited, as if its disk were full."""
    supervisor = psutil.Process(server.process.pid)
    if not hasattr(supervisor, "rlimit"):
        pytest.skip("limits another process")
    usual = supervisor.rlimit(psutil.RLIMIT_FSIZE)
    supervisor.rlimit(psutil.RLIMIT_FSIZE, (100, usual[1]))
    newer = saved(two_models()[1], tmp_path)
    server.path.write_bytes(newer)
    server.wait_for("Still serving.*Cannot copy")
    supervisor.rlimit(psutil.RLIMIT_FSIZE, usual)
    server.wait_for(f"Now serving model {name_of(newer)}")


def test_sigterm_fails_readiness_first_and_outlasts_no_stalled_client(server):
    workers = workers_of(server)
    fresh = {"Connection": "close"}
    with socket.create_connection(("127.0.0.1", server.base_url.port)) as stalled:
        stalled.sendall(
            b"POST /recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
        )
        server.process.terminate()
        server.wait_for("Stopping")
        while server.get("/ready", headers=fresh).is_success:
            pass  # until the worker has its order, or else the port closes and the test fails
        assert server.get("/health", headers=fresh).status_code == 200
        assert server.process.wait(4 * STOP_SECONDS) == 0  # the client has 30 s for its body
    assert not any(worker.is_running() for worker in workers)


def test_a_broken_file_at_the_start_is_one_clear_error(cli, tmp_path):
    (tmp_path / "half.rw").write_bytes(saved(fitted("popular"), tmp_path)[:-9])
    assert "Error: half.rw is cut off" in cli("serve", "half.rw", "--port", "0", status=2).err


@pytest.mark.parametrize("arms", [{}, {"varied": 0.2}])
@pytest.mark.parametrize("name", ["msd", "users", "blend"])
def test_a_replaced_model_is_freed_without_the_cycle_collector(name, arms, tmp_path):
    """A worker freezes its first model, so a cycle in it would never be collected."""
    fitted(name).save(tmp_path / "model.rw")
    model = rw.load(tmp_path / "model.rw", mapped=True)
    gc.collect()
    gc.disable()
    try:
        options = Options(Limits(), trial=Trial.of(arms, {}, False, None))
        service = with_arms(service_for(model, None, Release("old", 0), options), {})
        held = [weakref.ref(service), weakref.ref(model), weakref.ref(model.model_)]
        del model, service
        assert [reference() for reference in held] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ["stack with msd", "ease", "lambdamart"])
def test_a_mapped_file_gives_the_arrays_that_were_saved(name, tmp_path):
    fitted(name).save(tmp_path / "model.rw")
    copied, mapped = (read_container(tmp_path / "model.rw", mapped=m)[1] for m in (False, True))
    assert copied.keys() == mapped.keys()
    for key, array in mapped.items():
        np.testing.assert_array_equal(array, copied[key], strict=True)
        assert array.flags.aligned
