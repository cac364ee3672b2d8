"""Reading a LETOR file of over 100 MB, beside scikit-learn and XGBoost.

The file has MSLR-WEB10K's shape: 136 features a row, a mix of counts and six-place decimals.
Each tool reads it once to warm up. scikit-learn's reader has one thread; the others get two.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import rankwise as rw
from benchmarks.timing import THREADS, race, timed

ROWS, FEATURES, QUERY_LENGTH = 100_000, 136, 120


def generate(path):
    rng = np.random.default_rng(0)
    columns = {
        "grade": rng.integers(5, size=ROWS),
        "query": "qid:" + pl.Series(np.arange(ROWS) // QUERY_LENGTH + 1).cast(pl.String),
    }
    for number in range(1, FEATURES + 1):
        if number % 2:
            values = rng.poisson(10.0 ** (number % 3), ROWS)
        else:
            values = (rng.normal(size=ROWS) * 10.0 ** (number % 3)).round(6)
        columns[str(number)] = f"{number}:" + pl.Series(values).cast(pl.String)
    pl.DataFrame(columns).write_csv(path, separator=" ", include_header=False)


def with_scikit_learn(path):
    from sklearn.datasets import load_svmlight_file

    seconds, (values, grade, _) = timed(
        lambda: load_svmlight_file(path, dtype=np.float32, zero_based=False, query_id=True)
    )
    return seconds, values.toarray(), grade


def with_xgboost(path):
    import xgboost

    with warnings.catch_warnings(action="ignore"):
        seconds, matrix = timed(lambda: xgboost.DMatrix(f"{path}?format=libsvm", nthread=THREADS))
    return seconds, matrix.get_data().toarray()[:, 1:], matrix.get_label()


def measure():
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "train.txt"))
        generate(path)
        job = f"Read a LETOR file of {Path(path).stat().st_size / 1e6:.0f} MB"
        seconds, documents = timed(lambda: rw.read_letor(path, threads=THREADS))
        for peer, read in {"scikit-learn": with_scikit_learn, "XGBoost": with_xgboost}.items():
            peer_seconds, values, grade = read(path)
            np.testing.assert_array_equal(documents.grade, grade)
            np.testing.assert_allclose(documents.values, values, rtol=1e-6)
            same = (documents.values == values).mean()
            check = f"{same:.1%} of values identical, and all within 1e-6"
            yield race(job, peer, seconds, peer_seconds, check)
