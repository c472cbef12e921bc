"""The HTML report as a reader uses it, in headless Chromium and Firefox."""

import random
import re
from dataclasses import astuple, replace
from itertools import combinations, pairwise
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect
from support.big_function import HOT, HOTTEST, big_function, line_of
from support.browser import launched
from support.findings import HOSTILE, drifted, findings, function, judge, many
from support.fixtures import CALC

import samplecheck
from samplecheck import reports
from samplecheck.gate.earlier import read_baseline
from samplecheck.reports.check.html import address
from samplecheck.reports.terminal import View
from samplecheck.results.explain import WeightedBlock, WeightedEdge
from samplecheck.results.findings import Status, Tally
from samplecheck.results.text import printable


@pytest.fixture(scope="module")
def stale():
    root = CALC.source("edited")
    return samplecheck.check(CALC.profile, CALC.build("edited"), min_coverage=80, details=9, source_root=root)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request):
    with launched(request.param) as browser:
        yield browser.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a result. The test fails on any error, dialog or request for another file."""
    files, events = [], []

    def note(event):
        events.append(str(event))

    def show(result, anchor="", width=1280, scheme="light"):
        # Each has a file of its own, so that it is loaded even if only its anchor differs.
        files.append(file := tmp_path / f"report-{len(files)}.html")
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
    own = tuple(f"<Request url='{file.as_uri()}" for file in files)
    assert [event for event in events if not event.startswith(own)] == []


def as_baseline(result):
    return read_baseline("old.json", "".join(reports.render("check", "json", result, View())).encode())


def column(page, key):
    """Without the new names of renamed functions."""
    return [text.split(" → ")[0] for text in page.locator(f".function > .{key}").all_text_contents()]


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


def test_sorting_is_by_values_and_not_by_their_rounded_text(show):
    def judged(lost, **options):
        listed = [
            function(name, status=Status.DRIFTED, matched=matched, shifted=shifted)
            for (name, matched), shifted in zip([("a", 9_060), ("b", 9_050), ("c", 9_990)], lost, strict=True)
        ]
        return judge(findings(*listed, function("rest", matched=10**7)), **options)

    baseline = as_baseline(judged([1_001, 997, 1_100]))
    page = show(judged([1_002, 1_000, 1_102], baseline=baseline))
    assert column(page, "new")[:3] == ["<0.1 points"] * 3
    assert column(page, "name") == ["b", "c", "a", "rest"]
    page.get_by_role("button", name="Match").click()
    assert column(page, "match")[1:] == ["90%"] * 3
    assert column(page, "name") == ["rest", "c", "b", "a"]


def test_counts_that_a_script_cannot_tell_apart_are_sorted(show):
    page = show(judge(findings(*(function(f"f{n}", matched=2**62 + n) for n in range(3)))))
    page.get_by_role("button", name="Samples").click()
    assert column(page, "name") == ["f2", "f1", "f0"]


def test_a_slash_scrolls_to_the_search_box(show):
    page = show(many(300))
    for _ in range(2):
        page.locator("footer").scroll_into_view_if_needed()
        page.keyboard.press("/")
        expect(page.get_by_role("searchbox")).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("searchbox")).to_be_focused()
        page.get_by_role("searchbox").blur()


def test_the_causes_and_the_filter_count_the_same(show, stale):
    page = show(stale)
    page.get_by_role("combobox").select_option(label="drifted (1)")
    expect(page.locator(".causes")).to_contain_text("have moved in 1 function")
    assert column(page, "name") == ["parse_product"]


def test_a_renamed_function_has_its_new_name_and_its_right_weights(show, stale):
    page = show(stale)
    page.get_by_role("searchbox").fill("parse_expression")
    page.locator(".function").click()
    expect(page.locator(".harm")).to_contain_text("turn cold")
    assert set(page.locator(".block .seen").all_text_contents()) == {"0"}
    assert "39.5k" in page.locator(".block .undone").all_text_contents()


def test_the_page_explains_its_terms(show, stale):
    page = show(stale, address("parse_product"))
    assert page.locator(".term:visible > b").all_text_contents() == ["Unjudged", "Lost", "Wrapped"]
    expect(page.locator(".row").last).to_contain_text("key 65457: wrapped, 79 lines above the function")


def test_new_losses_lead_where_the_baseline_had_larger_ones(show):
    def judged(lost, **options):
        old = function("old", status=Status.DRIFTED, shifted=300)
        new = function("new", status=Status.DRIFTED, shifted=lost, matched=700 - lost)
        return judge(findings(old, new), **options)

    baseline = as_baseline(judged(10))
    page = show(judged(35, baseline=baseline))
    first = page.locator("main section").first
    expect(first.get_by_role("heading")).to_have_text("Newly lost since the baseline")
    assert first.locator("li > :not(.meter)").all_text_contents() == ["new", "2.5 points"]
    assert column(page, "name") == ["new", "old"]
    expect(show(judged(10, baseline=baseline)).locator("#new")).to_contain_text("No function")


def test_the_address_names_the_open_function_through_reload_and_back(show):
    page = show(many(300))
    rows = {name: page.get_by_role("button", name=name, exact=True) for name in ("f290", "f210")}
    for name, row in rows.items():
        row.click()
        assert page.url.endswith(f"#function={name}")
    for move, name in ((page.reload, "f210"), (page.go_back, "f290"), (page.go_forward, "f210")):
        page.evaluate("scrollTo(0, scrollY > 1000 ? 0 : 1e6)")
        move()
        expect(rows[name]).to_be_in_viewport()
        expect(rows[name]).to_have_attribute("aria-expanded", "true")
    rows["f210"].click()
    assert "#" not in page.url


def test_an_address_opens_the_same_function_whatever_its_rank(show):
    for count in (8, 500):
        page = show(many(count), "#function=f7")
        expect(page.get_by_role("button", expanded=True)).to_have_text("f7")
        expect(page.get_by_role("button", expanded=True)).to_be_in_viewport()


@pytest.mark.parametrize("name", ["void json::skip<int>()", "json::skip", "skip"])
def test_an_address_may_have_the_name_that_is_shown_or_that_of_the_source(show, name):
    page = show(judge(findings(function("_ZN4json4skipIiEEvv.__uniq.12", matched=1))), f"#function={name}")
    expect(page.get_by_role("button", expanded=True)).to_have_text("void json::skip<int>()")


@pytest.mark.parametrize("name", ["gone", "%", "%3Cimg%20src=x%3E"])
def test_the_address_of_a_function_that_is_not_there_says_so(show, stale, name):
    page = show(stale, f"#function={name}")
    expect(page.get_by_role("alert")).to_have_text(f"This report has no function {unquote(name)}.")
    expect(page.get_by_role("alert")).to_be_in_viewport()


def test_opening_a_function(show, stale):
    page = show(stale)
    page.get_by_role("link", name="parse_product").first.click()
    expect(page.locator(".detail .harm")).to_contain_text("lands on the wrong blocks")
    expect(page.locator(".block")).to_have_count(len(stale.details[0].blocks))
    fills = page.locator(".heat").evaluate_all("cells => cells.map(cell => getComputedStyle(cell).fill)")
    assert len(set(fills)) > 5

    line = page.locator(".row", has_text="long right = parse_factor(p);")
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
    page = show(stale, address("parse_product"))
    named = [text.split()[2] for text in page.locator(".shifted > .outcome").all_text_contents()]
    reached = page.locator(".moves path").evaluate_all(
        """arrows => arrows.map(arrow => {
            const tip = arrow.getPointAtLength(arrow.getTotalLength()).matrixTransform(arrow.getScreenCTM());
            return document.elementFromPoint(tip.x, tip.y).closest(".row").dataset.line;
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
    expect(page.get_by_role("button", expanded=True)).to_have_text("parse_sum → parse_expression")
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".row.picked")).to_contain_text("long value = parse_product(p);")
    expect(page.locator(".readout")).to_contain_text(f"{stale.details[1].blocks[0].address:#x}")
    for key in (*["Tab"] * (1 + page.locator(".zoom button:visible").count()), "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".row.picked").first).to_contain_text("while (peek(p)")


def test_ten_thousand_functions(show):
    page = show(many(10_000, "g"))
    expect(page.locator("#count")).to_have_text("10,000, 100 shown")
    page.get_by_role("button", name="Show more").click()
    assert column(page, "name") == [f"g{n}" for n in range(9999, 9799, -1)]
    page.get_by_role("button", name="Function").click()
    assert column(page, "name") == [f"g{n}" for n in range(100)]
    page.get_by_role("link", name="g9999").click()
    expect(page.get_by_role("button", expanded=True)).to_have_text("g9999")


@pytest.mark.parametrize("scale", [1, 10**12], ids=["plain", "all that can be shown"])
def test_at_any_width_names_have_room_and_the_page_never_scrolls_sideways(show, stale, scale, tmp_path):
    if scale > 1:
        profile, build = CALC.profile, CALC.build("edited")
        (recent := tmp_path / "recent.txt").write_text("parse_expression:900:0\n 2: 900\n")
        options = {"baseline": CALC.folder / "baseline-v1.json", "recent": recent, "min_coverage": 80}
        stale = samplecheck.check(profile, build, details=1, source_root=CALC.source("edited"), **options)
        stale = replace(stale, samples=Tally(*(count * scale for count in astuple(stale.samples))))
    page = show(stale, address("parse_product"))
    measure = """async () => {
        await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
        const parts = ["th.name", ".functions", ".detail > td"].map(part => document.querySelector(part));
        return [document.documentElement.scrollWidth, ...parts.map(part => part.offsetWidth)];
    }"""
    for width in (320, 481, 860, 861, 1000, 1241, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"innerWidth === {width}")
        whole, names, table, detail = page.evaluate(measure)
        assert whole <= width
        assert names >= min(width / 3, 240)
        assert detail == pytest.approx(table, abs=1)
        for part in (".traffic .dot", ".traffic td.quiet:not(:empty)") if stale.recent else ():
            expect(page.locator(part).first).to_be_visible()


def test_a_sentence_shows_what_it_quotes_as_code(show):
    page = show(drifted("the `.__uniq` suffix"), address("the `.__uniq` suffix"))
    expect(page.locator(".why")).to_have_text("the .__uniq suffix")
    expect(page.locator(".why code")).to_have_text(".__uniq")


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_colours_follow_the_system(show, tab, stale, scheme, is_dark):
    if is_dark and tab.context.browser.browser_type.name != "chromium":
        pytest.skip("Firefox ESR cannot be told to emulate a colour scheme")
    brightness = "name => Number(getComputedStyle(document.body)[name].match(/\\d+/)[0])"
    page = show(stale, scheme=scheme)
    assert (page.evaluate(brightness, "backgroundColor") < page.evaluate(brightness, "color")) == is_dark


@pytest.mark.parametrize("text", HOSTILE)
def test_names_paths_and_source_stay_text(show, text):
    page = show(drifted(text), address(text), width=360)
    for part in (".function button", ".why", ".listing [data-line='42'] .text"):
        assert page.locator(part).text_content() == printable(text)
    assert page.locator(".block > title").text_content().startswith(f"%{printable(text)}".replace("%<", "<"))
    assert page.locator("img, body script:not([type='application/json'])").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def block(page, number):
    return page.locator(f".block[data-lines='{line_of(number)}']")


IS_IN_ITS_PANE = """part => {
    const [inner, outer] = [part, part.closest(".scroll")].map(one => one.getBoundingClientRect());
    return inner.width > 0 && ["top", "left"].every(side => inner[side] >= outer[side])
        && ["bottom", "right"].every(side => inner[side] <= outer[side]);
}"""


def is_in_its_pane(part):
    return part.evaluate(IS_IN_ITS_PANE)


@pytest.fixture
def big(show):
    return show(big_function(), "#function=big")


def test_a_large_graph_opens_on_its_hot_path_with_the_rest_folded(big):
    assert all(is_in_its_pane(block(big, number)) for number in HOT)
    expect(big.locator(".block")).to_have_count(1 + len(HOT))
    folded = [int(label.split()[0]) for label in big.locator(".fold text").all_text_contents()]
    assert sum(folded) == 200 - 1 - len(HOT)
    expect(big.locator(".folded")).to_have_text("193 of 200 blocks folded.")


def test_blocks_name_their_inlined_callees(big):
    expect(block(big, HOTTEST).locator(".callee")).to_have_text("skip")
    block(big, HOTTEST).click()
    expect(big.locator(".readout")).to_contain_text(
        "weight 4,950, without drift 9,900; inlined: json::skip()"
    )


def test_the_folds_of_a_graph_open_and_close(big):
    for _ in range(2):
        drawn = big.locator(".block").count()
        big.locator(".fold").first.click()
        assert big.locator(".block").count() > drawn
        assert is_in_its_pane(big.locator(".block.picked"))
    big.evaluate("() => { for (let fold; (fold = document.querySelector('.fold')); ) fold.onclick(); }")
    expect(big.locator(".block")).to_have_count(200)
    big.get_by_role("button", name="Hot path").click()
    expect(big.locator(".block")).to_have_count(1 + len(HOT))
    assert is_in_its_pane(block(big, HOTTEST))


def test_a_graph_zooms_fits_and_takes_the_full_width(big):
    def width(part):
        return part.bounding_box()["width"]

    big.get_by_role("button", name="Unfold").click()
    expect(big.locator(".edge")).to_have_count(len(big_function().details[0].edges))
    hottest = block(big, HOTTEST)
    before = width(hottest)
    big.get_by_role("button", name="Zoom in").click()
    assert width(hottest) > 1.2 * before
    assert is_in_its_pane(hottest)
    big.locator(".graph .scroll").press("-")
    assert width(hottest) == pytest.approx(before, abs=1)
    big.get_by_role("button", name="Full width").click()
    assert width(big.locator(".graph")) == width(big.locator(".panes"))
    assert is_in_its_pane(hottest)
    assert not is_in_its_pane(big.locator(".graph svg"))
    big.get_by_role("button", name="Fit").click()
    assert is_in_its_pane(big.locator(".graph svg"))


def test_dragging_moves_a_graph_and_picks_nothing(big):
    big.get_by_role("button", name="Unfold").click()
    block(big, HOTTEST).hover()
    before = block(big, HOTTEST).bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    big.mouse.down()
    big.mouse.move(x, y + 100, steps=10)
    big.mouse.up()
    assert block(big, HOTTEST).bounding_box()["y"] == pytest.approx(before["y"] + 100, abs=2)
    expect(big.locator(".picked")).to_have_count(0)


def test_picking_a_block_unfolds_its_lines(big):
    line = big.locator(f"[data-line='{line_of(20)}']")
    expect(line).to_be_hidden()
    big.get_by_role("button", name="Unfold").click()
    block(big, 20).click()
    expect(line).to_have_class("row picked")
    expect(line).to_be_visible()
    assert is_in_its_pane(line)


def test_a_folded_line_leads_to_its_folded_block(big):
    big.locator("summary").first.click()
    big.locator(f"[data-line='{line_of(100)}']").click()
    big.locator(".fold.picked").click()
    expect(block(big, 100)).to_have_class("block picked")


def test_arrows_follow_their_lines_when_a_fold_opens(big):
    def offset():
        arrow, line = big.locator(".moves path").last, big.locator(f"[data-line='{line_of(HOT[-1])}']")
        return round(arrow.bounding_box()["y"] - line.bounding_box()["y"])

    before = offset()
    big.locator("summary").first.click()
    big.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert offset() == before


def test_the_keyboard_opens_the_folds_of_both_panes(big):
    for key in ("End", "Enter", "ArrowDown"):
        big.locator(".source .scroll").press(key)
    expect(big.locator(".row.picked")).to_have_attribute("data-line", str(line_of(HOT[-1]) + 3))
    for key in ("Home", "ArrowDown", "Enter"):
        big.locator(".graph .scroll").press(key)
    expect(big.locator(".block.picked")).to_have_attribute("data-lines", str(line_of(1)))


def test_a_listing_ends_with_its_function(show, tmp_path):
    profile = tmp_path / "profile.txt"
    profile.write_text(re.sub(r"(?m)^parse_product:.*\n", r"\g<0> 18: 50000\n", CALC.profile.read_text()))
    result = samplecheck.check(profile, CALC.build("edited"), details=1, source_root=CALC.source("edited"))
    page = show(result, address("parse_product"))
    expect(page.locator("[data-line] .text").last).to_have_text("}")
    expect(page.locator(".listing")).not_to_contain_text("parse_expression")
    expect(page.locator(".listing")).to_contain_text("key 18: line 97, past the function's end")


@pytest.mark.parametrize("width", [390, 1280])
def test_no_badge_is_cut_off_and_code_has_room(show, width):
    page = show(big_function(), "#function=big", width)
    assert page.locator("mark").all_text_contents() == ["branch flips", "turns cold"]
    assert page.locator(".source .scroll").evaluate("pane => pane.scrollWidth <= pane.clientWidth")
    assert page.locator("mark, .outcome, .count").evaluate_all(
        f"""parts => parts.every(part => {{
            part.scrollIntoView({{block: "center"}});
            return ({IS_IN_ITS_PANE})(part) && part.scrollWidth <= part.clientWidth;
        }})"""
    )
    in_a_row = page.locator(f"[data-line='{line_of(HOT[1])}'] .text").evaluate(
        """text => {
            const range = new Range();
            range.selectNodeContents(text);
            const widths = [...range.getClientRects()].map(part => part.width);
            return text.textContent.length * Math.max(...widths) / widths.reduce((a, b) => a + b);
        }"""
    )
    assert in_a_row >= 20


def test_a_weight_fits_its_box(show, stale):
    texts = {0: "0", 999: "999", 1000: "1.00k", 57_894: "57.8k", 999_999: "999k", 2**64 - 1: "18.4E"}
    assert show(stale).evaluate("all => all.map(brief)", [f"{n:,}" for n in texts]) == list(texts.values())


def test_in_any_graph_nothing_overlaps_and_only_loops_lead_up(show, stale):
    page = show(stale)
    script = """([count, pairs]) => {
        const nodes = Array.from({length: count}, () => ({width: 100, height: 40}));
        const edges = pairs.map(([a, b]) => ({source: nodes[a], target: nodes[b], pull: 1 + a}));
        const {width} = layOut(nodes, edges);
        const plain = point => [point.layer, point.x, point.width];
        return [width, nodes.map(node => plain(node.point)), edges.map(edge => edge.route.map(plain))];
    }"""
    for rng in map(random.Random, range(20)):
        count = rng.randint(1, 30)
        edges = [[rng.randrange(count), rng.randrange(count)] for _ in range(rng.randint(0, 50))]
        width, nodes, routes = page.evaluate(script, [count, edges])
        points = [*nodes, *(point for route in routes for point in route[1:-1])]
        for (layer, x, room), (other_layer, other_x, other_room) in combinations(points, 2):
            assert layer != other_layer or abs(x - other_x) >= (room + other_room) / 2 - 1
        assert all(0 < x < width for _, x, _ in points)
        for (a, b), route in zip(edges, routes, strict=True):
            assert [route[0], route[-1]] == sorted([nodes[a], nodes[b]])
            assert all(lower[0] == upper[0] + 1 for upper, lower in pairwise(route))
        forward = [[a, b] for a, b in edges if a < b]
        _, nodes, _ = page.evaluate(script, [count, forward])
        assert all(nodes[a][0] < nodes[b][0] for a, b in forward)


def test_the_hot_path_of_any_connected_graph_leads_from_the_entry_to_all_that_is_drawn(show, stale):
    script = """([hefts, pairs]) => {
        const blocks = hefts.map(heft => ({heft, successors: []}));
        const edges = heaviestFirst(pairs.map(([a, b]) => (
            {source: blocks[a], target: blocks[b], heft: Math.min(hefts[a], hefts[b])}
        )));
        for (const edge of edges) edge.source.successors.push(edge.target);
        const {nodes, links} = foldGraph(blocks, edges, hotBlocks(blocks));
        const reached = new Set([blocks[0]]);
        for (const node of reached) links.forEach(link => link.source === node && reached.add(link.target));
        return nodes.length - reached.size;
    }"""
    graphs = []
    for rng in map(random.Random, range(40)):
        count = rng.randint(30, 120)
        pairs = [[rng.randrange(max(block - 5, 0), block), block] for block in range(1, count)]
        pairs += [[rng.randrange(count), rng.randrange(1, count)] for _ in range(count // 2)]
        graphs.append([[rng.choice([0, 1, 5, 900, 1000]) for _ in range(count)], pairs])
    assert show(stale).evaluate(f"graphs => graphs.map({script})", graphs) == [0] * len(graphs)


def test_a_graph_of_many_thousand_blocks_opens_on_its_hottest(show):
    result, count = drifted("f"), 6_000
    blocks = tuple(WeightedBlock(n, None, 0, (n,), None, n, n) for n in range(count))
    edges = tuple(WeightedEdge(n, n + step, n, n) for step in (1, 7) for n in range(count - step))
    page = show(
        replace(result, details=(replace(result.details[0], blocks=blocks, edges=edges),)), address("f")
    )
    assert is_in_its_pane(page.locator(f".block[data-lines='{count - 1}']"))
    expect(page.locator(".folded")).to_have_text("5,939 of 6,000 blocks folded.")
