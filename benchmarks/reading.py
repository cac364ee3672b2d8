"""Reading LETOR files of over 100 MB, beside scikit-learn and XGBoost.

One has MSLR-WEB10K's shape: 136 features a row, a mix of counts and six-place decimals. The other
is 20 copies of MQ2008's training rows, with their comments. The same process reads both, and each
tool reads a file once to warm up. scikit-learn's reader has one thread; the others get two.
"""

import gzip
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks.timing import THREADS, race, timed

ROWS, FEATURES, QUERY_LENGTH, COPIES = 100_000, 136, 120, 20


def generate(path, scale):
    rng, rows = np.random.default_rng(0), round(ROWS * scale)
    columns = {
        "grade": rng.integers(5, size=rows),
        "query": "qid:" + pl.Series(np.arange(rows) // QUERY_LENGTH + 1).cast(pl.String),
    }
    for number in range(1, FEATURES + 1):
        if number % 2:
            values = rng.poisson(10.0 ** (number % 3), rows)
        else:
            values = (rng.normal(size=rows) * 10.0 ** (number % 3)).round(6)
        columns[str(number)] = f"{number}:" + pl.Series(values).cast(pl.String)
    pl.DataFrame(columns).write_csv(path, separator=" ", include_header=False)


def copy_mq2008(path, scale, data):
    """Each copy has query ids of its own."""
    rows = b"".join(gzip.decompress((data / f"MQ2008/S{n}.txt.gz").read_bytes()) for n in (1, 2, 3))
    rows = rows if scale * COPIES >= 1 else b"".join(rows.splitlines(keepends=True)[:200])
    copies = range(1, max(round(COPIES * scale), 1) + 1)
    Path(path).write_bytes(b"".join(rows.replace(b"qid:", b"qid:%d" % copy) for copy in copies))


def with_scikit_learn(path):
    from sklearn.datasets import load_svmlight_file

    # It is spared the query ids, with which its time grows as the square of the rows.
    job = partial(load_svmlight_file, path, dtype=np.float32, zero_based=False)
    seconds, (values, grade) = timed(job, repeats=3)
    return seconds, values.toarray(), grade


def with_xgboost(path):
    import xgboost

    with warnings.catch_warnings(action="ignore"):
        seconds, matrix = timed(lambda: xgboost.DMatrix(f"{path}?format=libsvm", nthread=THREADS))
    return seconds, matrix.get_data().toarray()[:, 1:], matrix.get_label()


def races(path, name):
    job = f"Read {Path(path).stat().st_size / 1e6:.0f} MB of LETOR, {name}"
    seconds, documents = timed(lambda: rw.read_letor(path, threads=THREADS))
    for peer, read in {"scikit-learn": with_scikit_learn, "XGBoost": with_xgboost}.items():
        peer_seconds, values, grade = read(path)
        np.testing.assert_array_equal(documents.grade, grade)
        np.testing.assert_allclose(documents.values, values, rtol=1e-6)
        same = (documents.values == values).mean()
        check = f"{same:.1%} of values identical, and all within 1e-6"
        yield race(job, peer, seconds, peer_seconds, check)


def measure(data=None, scale=1.0):
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "train.txt"))
        generate(path, scale)
        yield from races(path, "shaped like MSLR")
        if data is not None:
            copy_mq2008(path, scale, data)
            yield from races(path, "copies of MQ2008")
