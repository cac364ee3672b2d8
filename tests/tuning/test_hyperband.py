import pytest

from rankwise.core.errors import DivergenceError, InputError, SettingError
from rankwise.model.spaces import Choice, Real, Whole
from rankwise.tuning import hyperband
from rankwise.tuning.hyperband import search

SPACE = {"x": Real(-4, 4), "k": Whole(1, 10, step=4), "mode": Choice([0, False, None, "a"])}


class Bowl:
    """An objective that counts its trials and steps, and can be interrupted."""

    def __init__(self, stop_at=None):
        self.tried, self.steps, self.stop_at = [], 0, stop_at

    def __call__(self, settings, report):
        if len(self.tried) == self.stop_at:
            raise KeyboardInterrupt
        self.tried.append(settings)
        for step in range(1, 28):
            self.steps += 1
            report(step, loss := (settings["x"] - 1) ** 2 + 1 / step)
        return loss


def searched(objective, **options):
    return search(objective, SPACE, **{"steps": 27, "trials": 30} | options)


def test_it_finds_the_bottom_and_prunes_on_the_way():
    found = searched(bowl := Bowl(), trials=50)
    assert found.settings["x"] == pytest.approx(1, abs=0.3)
    assert found.loss == min(trial.loss for trial in found.trials if trial.state == "complete")
    assert len(bowl.tried) == 50 and bowl.steps < 0.75 * 50 * 27
    assert {settings["k"] for settings in bowl.tried} == {1, 5, 9}
    assert {repr(settings["mode"]) for settings in bowl.tried} == {"0", "False", "None", "'a'"}


def test_the_first_settings_win_unless_beaten():
    assert searched(Bowl(), first={"x": 1}, trials=5).settings == {"x": 1}
    assert searched(Bowl(), first={"x": 9}, trials=5).settings["x"] != 9


@pytest.mark.parametrize("torn", [False, True])
def test_a_resumed_search_equals_one_that_never_stopped(torn, tmp_path):
    journal = tmp_path / "journal"
    with pytest.raises(KeyboardInterrupt):
        searched(Bowl(stop_at=17), journal=journal)
    if torn:
        journal.write_bytes(journal.read_bytes()[:-9])
    found, whole = searched(resumed := Bowl(), journal=journal), searched(Bowl())
    assert len(resumed.tried) == 13 + torn
    for ours, theirs in zip(found.trials, whole.trials, strict=True):
        assert ours._replace(seconds=0) == theirs._replace(seconds=0)
    assert searched(Bowl(stop_at=0), journal=journal).settings == whole.settings


def test_a_journal_serves_only_the_search_that_wrote_it(tmp_path):
    options = {"journal": tmp_path / "journal", "trials": 3}
    for change, fresh in [({}, 3), ({"identity": "b"}, 3), ({"seed": 1}, 3), ({"trials": 5}, 2)]:
        searched(bowl := Bowl(), **options | change)
        assert len(bowl.tried) == fresh


def test_another_file_is_not_taken_for_a_journal(tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item\n")
    with pytest.raises(InputError, match="not a tuning journal"):
        searched(Bowl(), journal=tmp_path / "ratings.csv")
    assert (tmp_path / "ratings.csv").read_text() == "user,item\n"


def test_minutes_count_across_a_resume(tmp_path, monkeypatch):
    class Clock:
        @staticmethod
        def monotonic():
            return 25 * len(bowl.tried)

    monkeypatch.setattr(hyperband, "time", Clock)
    for minutes, fresh in [(1, 3), (2, 2)]:
        bowl = Bowl()
        searched(bowl, trials=None, minutes=minutes, journal=tmp_path / "journal")
        assert len(bowl.tried) == fresh


def test_a_diverging_trial_fails_alone():
    def objective(settings, report):
        if settings["x"] > 0:
            raise DivergenceError("too large")
        return -settings["x"]

    found = searched(objective)
    assert found.settings["x"] <= 0 and "failed" in [trial.state for trial in found.trials]
    with pytest.raises(DivergenceError, match="No trial"):
        searched(lambda *_: float("nan"), trials=2)


@pytest.mark.parametrize("budget", [{"trials": 0}, {"minutes": -1}, {"trials": 1.5}])
def test_a_senseless_budget_is_refused(budget):
    with pytest.raises(SettingError):
        searched(Bowl(), **budget)
