from pathlib import Path

import pytest

from rankwise.core.errors import InputError
from rankwise.data.rule_table import BOOSTS, FILTER, PINS
from rankwise.io.readers import read_rule


def lines_of(text, kind, **options):
    Path("rule.csv").write_text(text)
    rule = read_rule("rule.csv", kind, **options)
    users = [None] * len(rule)
    if rule.users is not None:
        users = [None if code < 0 else rule.users.to_list()[code] for code in rule.user]
    values = [None] * len(rule) if rule.value is None else rule.value.tolist()
    return list(zip(users, rule.names, values, strict=True))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("7\n8\n", FILTER, [(None, 7, None), (None, 8, None)]),
        ("item,position\n", PINS, []),
        ("sku,CustomerID\na,17.0\nb,\n", FILTER, [(17, "a", None), (None, "b", None)]),
        ("item;boost\na;0,5\n", BOOSTS, [(None, "a", 0.5)]),
        ("tag,amount\nJazz,-2\n", BOOSTS, [(None, "Jazz", -2)]),
        ("item,tag,amount\n7,,1\n,Jazz,2\n", BOOSTS, [(None, "7", 1), (None, "Jazz", 2)]),
        ("a,2\nb,1\n", PINS, [(None, "a", 2), (None, "b", 1)]),
        ("query,item,place\nq,a,3\n", PINS, [("q", "a", 3)]),
    ],
)
def test_a_file_gives_its_lines(text, kind, expected):
    assert lines_of(text, kind) == expected


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("1,7\n2,8\n", FILTER, "no header to say which column"),
        ("1,7,1\n2,8,1\n", PINS, "no header to say which column"),
        ("item,position\na,1\nb,0\n", PINS, "line 3: the position must be"),
        ("item,amount\na,1\nb,\n", BOOSTS, "line 3"),
        ("item,tag,amount\na,,1\n,,2\n", BOOSTS, "line 3: there is neither"),
        ("thing,amount\na,1\n", BOOSTS, "no item or tag column"),
    ],
)
def test_an_unclear_file_is_refused(text, kind, message):
    with pytest.raises(InputError, match=message):
        lines_of(text, kind)


def test_the_command_obeys_the_files_and_says_what_they_cost(cli):
    Path("log.csv").write_text("user,item\n1,a\n2,a\n3,a\n4,a\n1,b\n2,b\n3,c\n5,d\n")
    Path("test.csv").write_text("user,item\n4,b\n5,a\n")
    Path("ban.csv").write_text("user,item\n4,b\n")
    Path("pin.csv").write_text("item,position\nc,1\n")
    cli("train", "log.csv", "--model", "popular", "--out", "m.rw")
    rules = ["--exclude", "ban.csv", "--pin", "pin.csv", "--truth", "test.csv"]
    result = cli("rank", "m.rw", "-n", 2, *rules)
    lists = dict(result.table.group_by("query").agg("item").rows())
    assert (lists[4], lists[5]) == (["c", "d"], ["c", "a"])
    assert "With no rules, nDCG@2 is 1.0000 over 2 lists." in result.err
    assert "With --exclude alone it is 0.5000: -50.0%" in result.err
    assert "With --pin alone it is 0.6309: -36.9%" in result.err
    assert "With all the rules it is 0.3155" in result.err
    assert cli("similar", "m.rw", "a", "-n", 2, "--pin", "pin.csv").table["item"].to_list() == [
        "c",
        "b",
    ]
