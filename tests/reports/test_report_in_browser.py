import polars as pl
import pytest
from playwright.sync_api import expect

from rankwise.reports import figures
from rankwise.reports.report import Code, Facts, Folded, Plot, ReportTable, Section, write_report
from tests.browser import DESKTOP, PHONE, chromium, fits, window

LONG_WORD = "a_very_long_name_" * 6
HINT = "box => getComputedStyle(box, '::before').content"
IN_VIEW = "part => part.getBoundingClientRect().right <= innerWidth"
PAPER = 718  # pixels between the margins of an A4 page
CUT_TEXT = """() => {
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const cut = [], range = document.createRange();
  while (texts.nextNode()) {
    range.selectNode(texts.currentNode);
    const shown = texts.currentNode.parentElement.checkVisibility();
    if (!shown || range.getBoundingClientRect().right > innerWidth) cut.push(range.toString());
  }
  return cut.filter(text => text.trim());
}"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    figure, _ = figures.new_figure(3, width=12, height=3)
    wide = pl.DataFrame({f"measure@{at}": [0.5] for at in range(14)})
    blocks = [
        Plot("plot", figure, LONG_WORD),
        Code("rankwise study diversity ratings.csv --items films.csv --min-rating 4 --out study"),
        Facts({LONG_WORD: LONG_WORD}),
        Folded(LONG_WORD, [ReportTable("wide", wide)]),
    ]
    sections = [Section(LONG_WORD, blocks), Section("Last", [ReportTable("narrow", wide[:, :1])])]
    path = write_report(tmp_path_factory.mktemp("report"), "Title", LONG_WORD, sections, {})
    with chromium() as browser:
        yield browser, path.as_uri()


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_report_fits_and_what_is_too_wide_scrolls_and_says_so(report, width):
    browser, address = report
    with window(browser, width) as page:
        page.goto(address)
        page.locator("summary").click()
        page.get_by_role("link", name="Last").click()
        expect(page.get_by_role("heading", name="Last")).to_be_in_viewport()
        assert fits(page)
        label_pixels = page.locator("img").bounding_box()["width"] / 12 * 9 / 72
        assert label_pixels >= 10

        hinted = ["Scroll sideways" in box.evaluate(HINT) for box in page.locator(".scroll").all()]
        assert hinted == [width == PHONE] * 2 + [True, False]
        last_column = page.get_by_role("columnheader", name="measure@13")
        last_column.scroll_into_view_if_needed()
        assert last_column.evaluate(IN_VIEW)


def test_printing_leaves_no_text_cut_or_folded(report):
    browser, address = report
    with window(browser, PAPER) as page:
        page.goto(address)
        assert "measure@13" in page.evaluate(CUT_TEXT)
        page.emulate_media(media="print")
        assert page.evaluate(CUT_TEXT) == []
