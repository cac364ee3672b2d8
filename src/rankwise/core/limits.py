"""Sizes past which input is refused. Each is well above real use."""

from numbers import Integral

from rankwise.core.errors import SettingError

MAX_LINE_BYTES = 16 * 2**20
MAX_FEATURES = 100_000
MAX_DENSE_BYTES = 16 * 2**30
MAX_DECOMPRESSED_BYTES = 16 * 2**30
MAX_PARTS = 100_000
MAX_JSON_KEYS = 10_000
MAX_JSON_CELLS = 500_000_000
MAX_MODEL_HEADER_BYTES = 16 * 2**20
MAX_LIST_LENGTH = 1_000_000


def require_list_length(n: int, name: str = "n") -> int:
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= MAX_LIST_LENGTH:
        raise SettingError(f"{name} must be a whole number from 1 to {MAX_LIST_LENGTH:,}, not {n}.")
    return int(n)
