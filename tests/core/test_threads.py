import threading

import numpy as np
import pytest

from rankwise.core.threads import _cpu_quota, even_spans, map_spans


def test_results_keep_their_order_when_calls_nest():
    def outer(start, stop):
        return sum(map_spans(lambda a, b: start * (b - a), even_spans(9, 2), 3))

    assert map_spans(outer, even_spans(20, 1), 3) == [9 * start for start in range(20)]


@pytest.mark.parametrize("threads", [1, 3])
def test_exactly_so_many_threads_work_and_all_keep_numpys_error_state(threads):
    together = threading.Barrier(threads, timeout=60)

    def work(start, stop):
        if start < threads:
            together.wait()
        return threading.get_ident(), np.geterr()["over"]

    with np.errstate(over="ignore"):
        found = set(map_spans(work, even_spans(50, 1), threads))
    assert [state for _, state in found] == ["ignore"] * threads


@pytest.mark.parametrize("in_the_caller", [False, True])
def test_an_error_in_any_thread_reaches_the_caller(in_the_caller):
    together, caller = threading.Barrier(2, timeout=60), threading.get_ident()

    def work(start, stop):
        together.wait()
        if (threading.get_ident() == caller) == in_the_caller:
            raise KeyError(start)

    with pytest.raises(KeyError):
        map_spans(work, even_spans(2, 1), 2)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 1024),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1024),
    ],
)
def test_a_containers_quota_is_read_from_either_kind_of_cgroup(files, cores, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert _cpu_quota(tmp_path) == cores
