"""Clients as they really are: Java's, a load balancer's, a browser's, and one that stalls."""

import json
import socket
import threading
from http.client import HTTPResponse

import pytest
import uvicorn

import rankwise as rw
from rankwise.serve import protocol
from tests.models import fitted
from tests.serve.helpers import client_for, items_of, metric, posted

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

OFFER = (
    b"POST /recommend HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nHost: localhost\r\n"
    b"HTTP2-Settings: AAEAAEAAAAIAAAAB\r\nUpgrade: h2c\r\nContent-Type: application/json\r\n"
)


@pytest.fixture(scope="module")
def address():
    app = rw.create_app(fitted("ials"))
    config = uvicorn.Config(app, http=protocol.Http, log_config=None, timeout_keep_alive=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


def reply_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


@pytest.mark.parametrize(
    "pieces",
    [
        [OFFER + b'Content-Length: 10\r\n\r\n{"user":3}'],
        [OFFER, b"Content-Length: 10\r\n\r\n", b'{"user"', b":3}"],
        [OFFER + b'Transfer-Encoding: chunked\r\n\r\na\r\n{"user":3}\r\n0\r\n\r\n'],
    ],
    ids=["at once", "in pieces", "chunked"],
)
def test_an_offer_of_http_2_loses_no_body(address, pieces):
    with socket.create_connection(address, 30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(2):
            for piece in pieces:
                connection.sendall(piece)
            status, body = reply_on(connection)
            assert status == 200 and items_of(json.loads(body)) == fitted("ials").rank()[3]


@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\nHo", b"\r\n"])
@pytest.mark.parametrize("is_first", [True, False])
def test_half_of_the_headers_are_not_waited_for_forever(address, monkeypatch, sent, is_first):
    monkeypatch.setattr(protocol, "HEADER_SECONDS", 0)
    with socket.create_connection(address, 30) as connection:
        if not is_first:
            connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert reply_on(connection)[0] == 200
        connection.sendall(sent)
        assert connection.recv(1) == b""


def test_head_is_answered_wherever_get_is_and_counts_no_list():
    client = client_for(fitted("popular"))
    for path in ("/", "/health", "/ready", "/model", "/metrics", "/users", "/recommend?user=1"):
        assert client.head(path).status_code == 200
    assert metric(client, "rankwise_lists_total") == 0


def test_ids_survive_a_client_that_reads_every_number_as_a_float():
    user, long, short = 2**63 - 1, 2**53 + 1, 2**53 - 1
    client = client_for(rw.Popular().fit({"user": [user, 1, 1], "item": [long, long, short]}))

    def in_javascript(path):
        return json.loads(client.get(path).text, parse_int=lambda digits: int(float(digits)))

    answer = in_javascript(f"/recommend?user={user}&keep_seen=true")
    assert (answer["query"], items_of(answer)) == (str(user), [str(long), short])
    assert items_of(in_javascript(f"/history?user={user}")) == [str(long)]
    assert {each["item"] for each in in_javascript("/items")} == {str(long), short}
    assert items_of(posted(client, "/recommend", history=[str(long)])) == [short]
