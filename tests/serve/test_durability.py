"""The real command with a store: kills, a full disk, retraining and erasure."""

import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

import rankwise as rw
from rankwise.serve.ports import allowed_hosts
from tests.serve.conftest import Server
from tests.serve.helpers import items_of, posted
from tests.serve.kills import stored_items, survive_kills
from tests.serve.test_operations import workers_of

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

LOG = {"user": ["ann", "ann", "secret-agent", "cy"], "item": ["tea", "jam", "pot", "tea"]}


def test_a_kill_loses_no_acknowledged_event_and_doubles_none(location, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    rw.Popular().fit(LOG).save(tmp_path / "m.rw")
    flags = ["--store", location]
    acknowledged, *faults = survive_kills(lambda: Server(tmp_path / "m.rw", flags), location, 2)
    assert acknowledged >= 200 and faults == [0, 0]


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    store = tmp_path_factory.mktemp("store") / "events.db"
    server = serve(rw.Popular().fit(LOG), "--store", store)
    server.store = store
    return server


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_refuses_events_and_serves_lists(server):
    """The size that the worker may write is limited, which fails its writes as a full disk does."""
    [worker] = workers_of(server)
    usual = worker.rlimit(psutil.RLIMIT_FSIZE)
    batches = [[f"{turn}-{at}" for at in range(100)] for turn in range(30)]

    def send(batch):
        events = [{"id": key, "user": "bob", "item": key} for key in batch]
        return server.post("/events", json={"events": events}).status_code

    worker.rlimit(psutil.RLIMIT_FSIZE, (400_000, usual[1]))
    statuses = [send(batch) for batch in batches]
    assert set(statuses) == {200, 503} and items_of(posted(server, "/recommend", user="ann"))
    kept = [key for at, batch in enumerate(batches) if statuses[at] == 200 for key in batch]
    assert stored_items(server.store) == Counter(kept)
    worker.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert {send(batch) for batch in batches} == {200}
    assert stored_items(server.store) == Counter(key for batch in batches for key in batch)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes' memory maps")
def test_forgetting_reaches_the_store_the_file_and_the_workers_copy(server):
    def files():
        [worker] = workers_of(server)
        mapped = {Path(part.path) for part in worker.memory_maps() if "model.rw" in part.path}
        assert len(mapped) == 1
        return [server.path, *mapped, *server.store.parent.iterdir()]

    posted(server, "/events", events=[{"user": "secret-agent", "item": "jam"}])
    posted(server, "/recommend", user="secret-agent")
    assert sum(b"secret-agent" in path.read_bytes() for path in files()) >= 3
    answer = posted(server, "/forget", user="secret-agent")
    assert (answer["events"], answer["histories"], answer["warnings"]) == (1, 1, [])
    server.wait_for("Now serving")
    assert not any(b"secret-agent" in path.read_bytes() for path in files())


def test_a_store_on_a_port_that_others_can_reach_needs_a_token():
    class Reachable:
        def getsockname(self):
            return "0.0.0.0", 8000

    with pytest.raises(rw.RankwiseError, match="RANKWISE_TOKEN"):
        allowed_hosts(Reachable(), None, has_store=True)
