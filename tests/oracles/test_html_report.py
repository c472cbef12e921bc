"""The HTML report as a reader uses it, in headless Chromium."""

import pytest
from playwright.sync_api import expect
from support.browser import chromium
from support.findings import HOSTILE, drifted, many
from support.fixtures import CALC

import samplecheck
from samplecheck import reports
from samplecheck.reports.terminal import View
from samplecheck.results.text import printable


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture(scope="module")
def stale():
    root = CALC.source("edited")
    return samplecheck.check(CALC.profile, CALC.build("edited"), min_coverage=80, details=9, source_root=root)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a result. The test fails on any error, dialog or request for another file."""
    file, events = tmp_path / "report.html", []

    def note(event):
        events.append(str(event))

    def show(result, anchor="", width=1280, scheme="light"):
        file.write_text(reports.render("check", "html", result, View()), encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(file.as_uri() + anchor)
        return tab

    kinds = ("pageerror", "console", "dialog", "request")
    for kind in kinds:
        tab.on(kind, note)
    yield show
    for kind in kinds:
        tab.remove_listener(kind, note)
    assert [event for event in events if not event.startswith(f"<Request url='{file.as_uri()}")] == []


def column(page, key):
    return page.locator(f".function > .{key}").all_text_contents()


def test_sorting(show, stale):
    page = show(stale)
    assert column(page, "name") == [function.name for function in stale.functions]
    totals = sorted(function.samples.total for function in stale.functions)
    for order, expected in (("descending", totals[::-1]), ("ascending", totals)):
        page.get_by_role("button", name="Samples").click()
        expect(page.locator("th[aria-sort]")).to_have_attribute("aria-sort", order)
        assert column(page, "samples") == [f"{total:,}" for total in expected]
    page.get_by_role("button", name="Function").click()
    assert column(page, "name") == sorted(function.name for function in stale.functions)


def test_searching(show, stale):
    page = show(stale)
    page.get_by_role("searchbox").fill("PARSE_ calc.c")
    assert column(page, "name") == [f.name for f in stale.functions if f.name.startswith("parse_")]
    page.get_by_role("combobox").select_option("renamed")
    assert column(page, "name") == ["parse_sum"]
    page.get_by_role("searchbox").fill("no such function")
    expect(page.locator("#count")).to_have_text(f"0 of {len(stale.functions)} match")


def test_opening_a_function(show, stale):
    page = show(stale)
    page.get_by_role("link", name="parse_product").first.click()
    expect(page.locator(".detail .harm")).to_contain_text("lands on the wrong blocks")
    expect(page.locator(".block")).to_have_count(len(stale.details[0].blocks))
    fills = page.locator(".heat").evaluate_all("cells => cells.map(cell => getComputedStyle(cell).fill)")
    assert len(set(fills)) > 5

    line = page.locator(".listing tr", has_text="long right = parse_factor(p);")
    line.click()
    number = int(line.get_attribute("data-line"))
    expect(page.locator(".block.picked")).to_have_count(
        sum(number in b.lines for b in stale.details[0].blocks)
    )

    page.get_by_role("button", name="Source").click()
    expect(page.locator(".detail")).to_have_count(1)
    page.get_by_role("button", name="parse_product").click()
    expect(page.locator(".detail")).to_have_count(0)


def test_each_arrow_ends_at_the_line_that_its_row_names(show, stale):
    page = show(stale, "#f0")
    named = [text.split()[2] for text in page.locator(".shifted > .outcome").all_text_contents()]
    reached = page.locator(".moves path").evaluate_all(
        """arrows => arrows.map(arrow => {
            const tip = arrow.getPointAtLength(arrow.getTotalLength()).matrixTransform(arrow.getScreenCTM());
            return document.elementFromPoint(tip.x, tip.y).closest("tr").dataset.line;
        })"""
    )
    assert reached == named != []


def test_the_keyboard_is_enough(show, stale):
    page = show(stale)
    page.keyboard.press("/")
    page.keyboard.type("parse_")
    for _ in range(1 + page.locator("select, th button").count()):
        page.keyboard.press("Tab")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", expanded=True)).to_have_text("parse_sum")
    for key in ("Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".readout")).to_contain_text(f"{stale.details[1].blocks[0].address:#x}")
    expect(page.locator("tr.picked").last).to_contain_text("parse_product(p)")


def test_ten_thousand_functions(show):
    page = show(many(10_000, "g"))
    expect(page.locator("#count")).to_have_text("10,000, 100 shown")
    page.get_by_role("button", name="Show more").click()
    assert column(page, "name") == [f"g{n}" for n in range(9999, 9799, -1)]
    page.get_by_role("button", name="Function").click()
    assert column(page, "name") == [f"g{n}" for n in range(100)]
    page.get_by_role("link", name="g9999").click()
    expect(page.get_by_role("button", expanded=True)).to_have_text("g9999")


@pytest.mark.parametrize("width", [360, 900, 1920])
def test_the_page_never_scrolls_sideways(show, stale, width):
    page = show(stale, "#f0", width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    table, detail = (page.locator(part).bounding_box() for part in (".functions", ".detail > td"))
    assert detail["width"] == pytest.approx(table["width"], abs=1)


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_colours_follow_the_system(show, stale, scheme, is_dark):
    brightness = "name => Number(getComputedStyle(document.body)[name].match(/\\d+/)[0])"
    page = show(stale, scheme=scheme)
    assert (page.evaluate(brightness, "backgroundColor") < page.evaluate(brightness, "color")) == is_dark


@pytest.mark.parametrize("text", HOSTILE)
def test_names_paths_and_source_stay_text(show, text):
    page = show(drifted(text), "#f0", width=360)
    for part in (".function button", ".why", ".listing [data-line='42'] .text"):
        assert page.locator(part).text_content() == printable(text)
    assert page.locator("img, body script").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
