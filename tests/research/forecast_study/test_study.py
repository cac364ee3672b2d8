from dataclasses import replace

import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import rankwise as rw
from rankwise.synthetic.documents import generate_documents

GRID = {
    "rankers": ["ranksvm", "column:1"],
    "forecasters": ["blend", "gru"],
    "measures": ["ndcg@10", "p@5"],
}
SMALL = {"settings": {"epochs": 2, "trees": 10}}


@pytest.fixture(scope="module")
def parts():
    train, rest = generate_documents(240, 6, length=12)[0].split(0.5)
    return [train, *rest.split(0.6)]


@pytest.fixture(scope="module")
def study(parts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return rw.study_forecast(parts, folder, **GRID, **SMALL), folder


def test_each_cell_is_measured_as_other_tools_would(study, parts):
    found, folder = study
    results = pl.read_csv(folder / "results.csv")
    assert results.height == 2 * 3 * 2 and "mean" in results["forecaster"]
    cell = {"ranker": "column:1", "forecaster": "blend", "measure": "p@5"}
    row, rows = (
        results.filter(**cell).row(0, named=True),
        found.forecasts.filter(**cell).sort("query"),
    )
    truth = rw.evaluate(parts[2], parts[2].ranked_by(parts[2].values[:, 0]), "p@5").per_query()
    assert rows["truth"].to_list() == pytest.approx(truth.sort("query")["value"].to_list())
    pair = rows["truth"].to_numpy(), rows["forecast"].to_numpy()
    expected = {
        "mse": metrics.mean_squared_error(*pair),
        "mae": metrics.mean_absolute_error(*pair),
        "r2": metrics.r2_score(*pair),
        "pearson": stats.pearsonr(*pair)[0],
        "spearman": stats.spearmanr(*pair)[0],
        "kendall": stats.kendalltau(*pair)[0],
    }
    for name, value in expected.items():
        assert (
            row[f"{name}_low"] < row[name] == pytest.approx(value) and value < row[f"{name}_high"]
        )
    assert "://" not in (folder / "report.html").read_text()


def test_the_test_grades_change_no_forecast_even_when_tuning(parts, tmp_path):
    blind = replace(parts[2], grade=parts[2].grade[::-1].copy())
    grid = {
        "rankers": ["ranksvm"],
        "forecasters": ["lightgbm"],
        "measures": ["err@10"],
        "trials": 2,
    }
    first, second = (
        rw.study_forecast([*parts[:2], test], tmp_path / str(at), **grid).forecasts
        for at, test in enumerate([parts[2], blind])
    )
    assert first["forecast"].equals(second["forecast"]) and not first["truth"].equals(
        second["truth"]
    )


def test_a_finished_study_trains_nothing_again(study, parts, monkeypatch):
    monkeypatch.setattr(rw.RankSVM, "learn", lambda *_: pytest.fail("trained again"))
    assert rw.study_forecast(parts, study[1], **GRID, **SMALL).results.equals(study[0].results)
