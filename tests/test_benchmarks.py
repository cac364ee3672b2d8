"""Each benchmark runs at a tiny size, so that none rots. No time is judged."""

import sys
from importlib import import_module

import pytest

from benchmarks.__main__ import NAMES, markdown, needs_data, rows_of

PEERS = {
    "implicit",
    "ir_measures",
    "irspack",
    "mapie",
    "pyspark",
    "pytrec_eval",
    "pyversity",
    "ranx",
}

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="benchmarks read /proc"),
    pytest.mark.filterwarnings("ignore"),
]


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_gives_its_table(name, request, tmp_path):
    try:
        module = import_module(f"benchmarks.{name}")
        data = request.getfixturevalue("shared") / "data" if needs_data(module) else None
        rows = rows_of(module, data, scale=0.001)
    except ModuleNotFoundError as error:
        if error.name not in PEERS:
            raise
        pytest.skip(f"{error.name} is not installed")
    assert rows and markdown(rows).count("\n") >= len(rows) + 2
    if hasattr(module, "draw"):
        module.draw(rows, tmp_path / "plot.png")
