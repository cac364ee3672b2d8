"""How much work one request may ask for. Each limit is checked before that work starts."""

from dataclasses import dataclass

from rankwise.core.errors import SettingError

# Parsing and validation hold the GIL, and with it `/health`. These keep each such stretch to some
# tens of milliseconds, as `./run bench stalls` measures.
MAX_JSON_KEYS = 20_000  # in one object
MAX_IDS = 100_000  # in one list of ids
MAX_TAGS = 1_000  # in one list of tags
MAX_EVENTS = 10_000  # in one history, and likewise boosts and pins
MAX_NEW_ITEMS = 1_000

MAX_CELLS = 20_000_000  # a small body of sparse rows could ask for a dense matrix of gigabytes
MAX_EXPLAINED_LISTS = 100  # each may score its items once more for each of its user's likes
MAX_AUDIENCE = 100_000  # known users, each of whom is scored

HEADER_SECONDS = 30  # for a client to send a request's headers
BODY_SECONDS = 30  # for a client to send its whole body
STOP_SECONDS = 5  # for the requests in progress to finish, once the server is told to stop
WRITE_SECONDS = 15  # for the store to take a write
MAX_WAITING_WRITES = 256
MAX_WAITING = 64  # large requests, each of which holds its body in memory


@dataclass(frozen=True)
class Limits:
    """The limits that an operator can set.

    Attributes:
        n: The longest list to give.
        body: The largest body, in bytes.
        lists: The most users or queries in one request.
        rows: The most documents in one request, and the most listed items in one answer.
    """

    n: int = 1000
    body: int = 8 * 2**20
    lists: int = 2000
    rows: int = 50_000

    @property
    def values(self) -> int:
        """The most JSON values in a body. One that is full of named features has about as many."""
        return max(self.body, Limits.body) // 10


def require_at_most(name: str, value: int | None, most: int) -> None:
    """Refuse a value that is past its limit.

    >>> require_at_most("n", 5000, 1000)
    Traceback (most recent call last):
    rankwise.core.errors.SettingError: n may be at most 1,000 on this server, not 5,000.
    """
    if value is not None and value > most:
        raise SettingError(f"{name} may be at most {most:,} on this server, not {value:,}.")
