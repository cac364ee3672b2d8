import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl

from rankwise.reports import figures
from rankwise.reports.provenance import running
from rankwise.reports.report import (
    Bullets,
    Card,
    Cards,
    Code,
    Entry,
    Facts,
    Folded,
    Lists,
    Plot,
    ReportTable,
    Section,
    write_report,
)

HOSTILE = '"><script>alert(1)</script> $\\nosuch{$ {{ 7 * 7 }} 映画'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_users_text_stays_text_in_every_block(tmp_path):
    figure, [axes] = figures.new_figure()
    figures.label(axes, title=HOSTILE, x=HOSTILE, y=HOSTILE)
    figures.intervals(axes, [HOSTILE], np.ones(1), np.zeros(1), np.full(1, 2), ["red"])
    blocks = [
        *(HOSTILE, Bullets([HOSTILE]), Code(HOSTILE), Cards([Card(HOSTILE, HOSTILE, HOSTILE)])),
        *(Facts({HOSTILE: HOSTILE}), Lists({HOSTILE: [Entry(HOSTILE, HOSTILE)]}, HOSTILE)),
        Folded(HOSTILE, [Plot("../up", figure, HOSTILE)]),
        ReportTable("table", pl.DataFrame({HOSTILE: [HOSTILE]}), HOSTILE),
    ]
    page = Page(
        write_report(tmp_path, HOSTILE, HOSTILE, [Section(HOSTILE, blocks)], {HOSTILE: HOSTILE})
    )
    assert "script" not in page.tags
    assert page.texts.count(HOSTILE) == 24
    assert [link[:14] for link in page.links] == ["#section-1", "data:image/png"]
    assert (tmp_path / "figures/up.png").read_bytes().startswith(b"\x89PNG")


def test_tables_are_formatted_on_the_page_and_safe_in_a_spreadsheet(tmp_path):
    names = ["=cmd()", "+1", "-1", "@x", " =1", "\tx", "plain"]
    frame = pl.DataFrame({"name": names, "change": [-0.125, 0.25, None, 0.0, 0.0, 0.0, 0.0]})
    table = ReportTable("changes", frame, formats={"change": "+.1%"}, best={"change": "max"})
    page = write_report(tmp_path, "Title", "", [Section("One", [table])], {}).read_text("utf-8")
    assert all(text in page for text in ["<b>+25.0%</b>", ">−12.5%<", ">–<", ">=cmd()<"])
    saved = pl.read_csv(tmp_path / "tables/changes.csv")
    assert saved["name"].to_list() == [f"'{name}" for name in names[:-1]] + ["plain"]
    assert saved["change"][0] == -0.125


def test_plots_leave_matplotlib_as_they_found_it():
    script = """
import sys, matplotlib
from rankwise.reports import figures
before = dict(dict.items(matplotlib.rcParams))  # reading the backend would import pyplot
figures.to_png(figures.new_figure(3, columns=2)[0], dpi=20)
assert dict(dict.items(matplotlib.rcParams)) == before and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_report_names_its_command_without_a_password(tmp_path):
    with running(["experiment", "postgresql://ann:s3@cret@db/shop?password=hush", "my file"]):
        page = write_report(tmp_path, "Title", "", [], {}).read_text("utf-8")
    assert "postgresql://ann:***@db/shop?password=***" in page and "my file" in page
    assert "Command" not in write_report(tmp_path, "Title", "", [], {}).read_text("utf-8")
