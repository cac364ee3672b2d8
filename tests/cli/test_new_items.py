"""--text, --new-items, added items and --explain, as a user types them."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")

ITEMS = ["--items", "items.csv", "--text", "name"]


@pytest.fixture
def files(cli):
    Path("log.csv").write_text("user,item\n1,a\n2,b\n3,a\n3,c\n")
    Path("items.csv").write_text("sku,name\na,Red mug\nb,Blue pot\nc,Oak tray\nd,Blue pot lid\n")
    Path("more.csv").write_text('sku,name\ne,"Red mug, large"\n')


def test_a_product_added_after_training_is_listed_and_explained(cli, files):
    cli("train", "log.csv", "--model", "content", *ITEMS, "--out", "m.rw")
    table = cli("rank", "m.rw", "--items", "more.csv", "-n", 1, "--explain").table
    assert table.select("item", "because").rows()[:2] == [
        ("e", "new item; liked: Red mug"),
        ("d", "new item; liked: Blue pot"),
    ]
    assert cli("similar", "m.rw", "e", "--items", "more.csv", "-n", 1).table["item"][0] == "a"


@pytest.mark.parametrize(("flags", "listed"), [([], "abc"), (["--new-items"], "abcde")])
def test_the_flag_decides_the_catalogue(cli, files, flags, listed):
    cli("train", "log.csv", "--model", "ease", *ITEMS, *flags, "--out", "m.rw")
    finished = cli("rank", "m.rw", "--items", "more.csv", "--keep-seen")
    assert set(finished.table["item"]) == set(listed)
    assert ("--new-items" in finished.err) == (not flags)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train log.csv --model ials --new-items --out x.rw", "add --items"),
        ("train log.csv --model ials --text name --out x.rw", "--text has no use without --items"),
        ("train log.csv --model content --items items.csv --out x.rw", "with --text"),
        ("rank m.rw --explain --out x.trec", "--explain has no use for a .trec file"),
    ],
)
def test_what_is_missing_is_named(cli, files, command, message):
    cli("train", "log.csv", "--model", "popular", "--out", "m.rw")
    finished = cli(*command.split(), status=None)
    assert finished.status and message in finished.err
