"""Zones, units, and times that stand for none."""

from datetime import datetime

import polars as pl
import pytest

import rankwise as rw

NOON = datetime(2024, 3, 9, 12)
UNIX = 1_709_985_600


def log_at(*times):
    return rw.Interactions.from_frame(
        {"user": [1] * len(times), "item": range(len(times)), "time": times}
    )


SPELLINGS = [
    "2024-03-09 07:00 America/New_York",
    "2024-03-09T13:00[Europe/Paris]",
    "2024-03-09 12:00 Africa/Abidjan",
    "2024-03-09 7:00 a.m. EST",
    "2024-03-09 04:00:00 PST",
    "2024-03-09 14:00 UTC+2",
    "2024-03-09 17:30 GMT+5:30",
    "20240309T120000Z",
    "20240309T130000+0100",
    "2024-03-09 12:00:00 UTC",
]


def test_zones_by_name_or_offset_give_one_moment_alone_or_mixed():
    mixed = [*SPELLINGS, "2024-03-09 06:00 CST", str(UNIX)]
    assert log_at(*mixed).time.to_list() == [NOON] * len(mixed)
    assert [log_at(each).time[0] for each in SPELLINGS] == [NOON] * len(SPELLINGS)


def test_half_past_twelve_in_america_is_no_morning():
    assert log_at("2024-07-09 12:30 America/New_York").time[0] == datetime(2024, 7, 9, 16, 30)


def test_a_name_of_several_zones_is_passed_over_alone_and_unusable_among_others():
    assert log_at("2024-03-09 12:00 IST").time[0] == NOON
    with pytest.warns(rw.RankwiseWarning, match="'IST' does not say"):
        assert log_at("2024-03-09 12:00 IST", "2024-03-09 12:00 CET").time is None


@pytest.mark.parametrize(
    ("known", "unknown"),
    [
        ("2024-03-09 12:00:00", "0000-00-00 00:00:00"),
        ("2024-03-09T12:00:00Z", "0001-01-01T00:00:00Z"),
        ("2024-03-09 12:00:00", "1900-01-01 00:00:00"),
        (NOON, datetime(9999, 12, 31)),
        (20240309120000, 0),
    ],
)
def test_a_zero_date_is_no_time(known, unknown):
    assert log_at(known, unknown).time.to_list() == [NOON, None]


def test_unix_times_in_several_units_and_beside_dates(saved):
    assert log_at(UNIX, UNIX * 1000, 7).time.to_list() == [UNIX * 1000, UNIX * 1000, 7]
    counter = [10**9, 10**10, 10**12]
    assert log_at(*counter).time.to_list() == counter
    files = [saved(f"user,item,time\n1,{at},{t}\n", str(at)) for at, t in enumerate([NOON, UNIX])]
    assert rw.read_interactions(files).time.to_list() == [NOON, NOON]


@pytest.mark.parametrize("typed", [False, True])
def test_a_cut_with_no_zone_is_in_the_logs_own(typed):
    times = pl.Series(
        ["2024-01-01 09:00-05:00", "2024-05-31 23:30-04:00", "2024-06-01 00:30-04:00"]
    )
    if typed:
        times = times.str.to_datetime("%F %R%z", time_zone="America/New_York")
    log = rw.Interactions.from_frame({"user": [1] * 3, "item": list("abc"), "time": times})
    assert log.split(at="2024-06-01")[1].items.to_list() == ["c"]
    assert log.split(at="2024-06-01T00:00Z")[1].items.to_list() == ["b", "c"]


def test_a_file_with_no_times_leaves_the_others_theirs(saved):
    files = [saved("user,item\n1,a\n", "a"), saved(f"user,item,time\n1,b,{NOON}\n", "b")]
    assert rw.read_interactions(files).time.to_list() == [None, NOON]


def test_a_spreadsheets_serial_with_a_time_of_day_is_a_date():
    assert log_at(45360.5).time[0] == NOON


def test_dates_that_could_go_either_way_stop_what_would_go_by_time(saved, cli):
    log = saved("user,item,date\n1,a,01/02/2024\n1,b,02/03/2024\n2,a,03/04/2024\n", "log.csv")
    assert "--by random" in cli("split", log, "--out", "parts", status=2).err
    assert "--horizon none" in cli("train", log, "--out", "m.rw", status=2).err
    cli("split", log, "--out", "parts", "--by", "random")
    with pytest.raises(rw.RankwiseError, match="both train and test"):
        rw.read_interactions("parts")
