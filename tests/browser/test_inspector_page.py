import json
import re
from urllib.parse import parse_qs, urlencode, urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY

JO = "9007199254740993"
MING = "9007199254740992"
GREEN = "rgb(15, 122, 61)"
RED = "rgb(197, 34, 31)"
# Right about 007 and 7, where clean.csv is right about 007 and JO.
OTHER = f"source,target,score\n007,7,1\n7,007,1\n{JO},c,2\n{JO},a,1\n{MING},c,1\n"


class Inspector:
    def __init__(self, page, dataset, **view):
        self.page = page
        self.dataset = dataset
        self.view = view

    def open(self, **view):
        self.page.goto(f"/datasets/{self.dataset}/inspect/?{urlencode(self.view | view)}")
        expect(self.page.locator("#pair")).to_have_attribute("aria-busy", "false")

    def expect_pair(self, source, candidate):
        facts = self.page.locator("#profiles .facts")
        expect(facts).to_have_text([f"id {source}", f"id {candidate}"])

    def expect_list(self, *ids):
        rows = self.page.locator("#side-list ol a")
        expect(rows).to_have_count(len(ids))
        for row, id in zip(rows.all(), ids, strict=True):
            expect(row).to_have_attribute("data-id", id)

    def list_painted(self, selector, paint, colour, attribute):
        """Return `attribute` of the nodes whose computed style `paint` equals `colour`."""
        script = (
            "(nodes, [paint, colour, name]) => nodes.filter(node => getComputedStyle(node)[paint] === colour)"
        )
        nodes = self.page.locator(f"#neighbours {selector}")
        return nodes.evaluate_all(
            f"{script}.map(node => node.getAttribute(name))", [paint, colour, attribute]
        )

    def get_green_neighbours(self):
        return [
            set(self.list_painted(f".{side} .neighbour", "fill", GREEN, "data-id"))
            for side in ("source", "target")
        ]

    def get_red_edges(self):
        return {
            frozenset(json.loads(endpoints))
            for endpoints in self.list_painted(".edge", "stroke", RED, "data-ends")
        }

    def get_word_counts(self):
        words = self.page.locator("#words .source text").all()
        return {word.get_attribute("data-word"): int(word.get_attribute("data-count")) for word in words}

    def search(self, text):
        self.page.get_by_role("combobox", name="Search both networks").fill(text)
        return self.page.locator("#search-results a")


@pytest.fixture(scope="module")
def stored_solutions(workers):
    user = UserClient()
    dataset = user.add_dataset()
    clean = user.add_solution(dataset, DATA_DIRECTORY / "runs" / "clean.csv", "Clean")
    return user, dataset, clean, user.add_solution(dataset, OTHER, "Other")


@pytest.fixture
def tiny(page, log_in, stored_solutions):
    user, dataset, clean, versus = stored_solutions
    log_in(user)
    return Inspector(page, dataset, solution=clean, versus=versus)


@pytest.fixture
def create_inspector(page, log_in, owner):
    def build_inspector(content, solution=None):
        log_in(owner)
        dataset = owner.add_dataset(content)
        return Inspector(
            page, dataset, solution=owner.add_solution(dataset, solution) if solution else "none"
        )

    return build_inspector


def test_exactly_one_neighbour_is_green_on_each_side(tiny):
    tiny.open(source="007")
    tiny.expect_pair("007", "7")
    assert tiny.get_green_neighbours() == [{"7"}, {"007"}]
    marks = tiny.page.locator("#neighbours .source .mark")
    assert len({mark.get_attribute("d") for mark in marks.all()}) == 2, "The shape must tell them apart too"


def test_the_switch_links_neighbours_by_the_solution(tiny, page):
    tiny.open(source="007")
    page.get_by_role("link", name="Clean", exact=True).click()
    expect(page.locator(".switch [aria-current]")).to_have_text("Clean")
    assert tiny.get_green_neighbours() == [{"7"}, {"c"}]


def test_hovering_turns_its_edges_red_marks_its_twin_and_shows_its_profile(create_inspector, page):
    view = create_inspector(
        {
            "source/edges.csv": "from,to\nego,p\nq,ego\nego,r\nego,s\np,q\nr,p\nq,r\nr,s\np,far\n",
            "source/identities.csv": "id,bio\nego,\np,Plays the oboe\nq,\nr,\ns,\nfar,\n",
            "target/edges.csv": "from,to\nEGO,P\nEGO,Q\nP,Q\nFAR,P\nS,P\n",
            "truth.csv": "source,target\nego,EGO\np,P\nfar,FAR\ns,S\n",
        }
    )
    view.open(source="ego")
    assert view.get_green_neighbours() == [{"p"}, {"P"}]
    expect(page.locator("#neighbours .source .edge")).to_have_count(4)
    assert view.get_red_edges() == set()

    page.locator(".source .neighbour[data-id=p] .mark").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("Plays the oboe")
    assert view.get_red_edges() == {frozenset("pq"), frozenset("pr")}
    expect(page.locator(".neighbour.twin")).to_have_attribute("data-id", "P")

    page.mouse.move(0, 0)
    expect(page.get_by_role("tooltip")).to_be_hidden()
    assert view.get_red_edges() == set()
    page.locator(".source .neighbour[data-id=p] .mark").click()
    view.expect_pair("p", "P")


@pytest.mark.parametrize(
    ("name", "source"), [("only-this", JO), ("only-other", "7"), ("both-right", "007"), ("both-wrong", MING)]
)
def test_each_side_list_holds_exactly_its_sources(tiny, page, name, source):
    tiny.open(list="all")
    tiny.expect_list("007", "7", JO, MING)
    page.locator(f"[data-list={name}]").click()
    tiny.expect_list(source)
    expect(page.locator("#profiles .source .facts")).to_have_text(f"id {source}")


def test_tabs_show_scores_and_offer_a_true_match_that_lies_lower(tiny, page):
    tiny.open(source=MING)
    tabs = [
        "jorank 1 · score 0.5✗ not a match",
        "Nonerank 2 · score 0.4✗ not a match",
        "李明rank 3 · score 0.3✓ true match",
    ]
    expect(page.locator(".candidate")).to_have_text(tabs)
    expect(page.locator("#verdict")).to_contain_text("at rank 3")
    page.get_by_role("link", name="Show the true match").click()
    tiny.expect_pair(MING, "b")


def test_a_missing_true_match_is_said_and_offered(tiny, page):
    tiny.open(source=MING)
    page.locator("#solution").select_option(label="Other")
    expect(page.locator("#verdict")).to_contain_text("is missing")
    tiny.expect_pair(MING, "c")
    page.get_by_role("link", name="Show the true match").click()
    tiny.expect_pair(MING, "b")
    expect(page.locator(".candidate[aria-current]")).to_contain_text("not listed")


def test_more_candidates_come_on_request(create_inspector, page):
    rows = "".join(f"007,{target},{5 - index}\n" for index, target in enumerate(["a", "b", "c", "007", "7"]))
    create_inspector(DATA_DIRECTORY / "tiny", f"source,target,score\n{rows}").open(source="007")
    expect(page.locator(".candidate")).to_have_count(3)
    page.get_by_role("link", name="2 more").click()
    expect(page.locator(".candidate")).to_have_count(5)


def test_keys_step_and_every_view_has_an_address_that_back_returns_to(tiny, page):
    tiny.open(list="all")
    tiny.expect_pair("007", "7")
    for key, pair in [("j", ("7", "c")), ("ArrowRight", ("7", "007")), ("j", (JO, "a")), ("k", ("7", "c"))]:
        page.keyboard.press(key)
        tiny.expect_pair(*pair)
    page.go_back()
    tiny.expect_pair(JO, "a")
    assert parse_qs(urlsplit(page.url).query)["source"] == [JO]
    page.go_back()
    page.reload()
    tiny.expect_pair("7", "007")


@pytest.mark.long
def test_keys_step_across_the_pages_of_a_long_list(create_inspector, page):
    ids = "id\n" + "".join(f"u{number}\n" for number in range(60))
    truth = "source,target\n" + "".join(f"u{number},u{number}\n" for number in range(60))
    view = create_inspector({"source/identities.csv": ids, "target/identities.csv": ids, "truth.csv": truth})
    view.open(source="u49")
    page.keyboard.press("j")
    view.expect_pair("u50", "u50")
    expect(page.locator(".pager")).to_contain_text("51–60 of 60")
    page.keyboard.press("k")
    view.expect_pair("u49", "u49")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("null", ["source null", "target null"]),
        ("NA", ["source NA"]),
        ("nan", ["target nan"]),
        ("None", ["target None"]),
        ("jo", ["source jo", "target jo"]),
        ("李明", ["source 李明", "target 李明"]),
        ("JOSE", ["target jo", "source jo"]),
        ("ravo", ["source NA", "target nan"]),
    ],
)
@pytest.mark.long
def test_search_finds_names_as_you_type(tiny, text, expected):
    tiny.open()
    results = tiny.search(text)
    expect(results.first).to_be_visible()
    labels = [" ".join(result.locator("> *").all_text_contents()[:2]) for result in results.all()]
    assert sorted(labels[: len(expected)]) == sorted(expected)


def test_choosing_a_target_lists_the_sources_that_rank_it_best_first(tiny, page):
    tiny.open()
    tiny.search("None").first.click()
    tiny.expect_list("7", MING, "007")
    tiny.expect_pair("7", "c")
    page.keyboard.press("j")
    tiny.expect_pair(MING, "c")


def test_ids_that_look_alike_stay_apart(tiny):
    for source, candidate in [("007", "007"), ("7", "7"), (JO, "a"), (MING, "b")]:
        tiny.open(source=source, candidate=candidate)
        tiny.expect_pair(source, candidate)


def test_bios_stay_text_in_the_page_and_the_tooltip(tiny, page):
    tiny.open(source=JO)
    expect(page.locator("#profiles .source .bio")).to_have_text("<script>alert(1)</script>")
    tiny.open(source=MING)
    expect(page.locator("#profiles .source .bio")).to_have_text("=1+1")
    tiny.open(source="007")
    page.locator(f".source .neighbour[data-id='{JO}'] .mark").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("<script>alert(1)</script>")


def test_words_are_split_in_any_script(tiny):
    tiny.open(source=MING)
    words = tiny.get_word_counts()
    assert "".join(word for word, count in words.items() if count == 2) == "海南鸡饭"
    assert max(map(len, words)) <= 4
    tiny.open(source="7")
    assert tiny.get_word_counts() == {"சாப்பாடு": 2}


def test_the_long_word_is_the_largest_and_visible_in_a_narrow_panel(tiny, page):
    page.set_viewport_size({"width": 700, "height": 900})
    tiny.open(source="007")
    assert tiny.get_word_counts()["singaporefoodfestival"] == 100
    sizes = page.locator("#words .source text").evaluate_all(
        "words => words.map(word => [Number(word.getAttribute('font-size')), word.dataset.word])"
    )
    assert max(sizes)[1] == "singaporefoodfestival"
    word = page.locator("[data-word=singaporefoodfestival]").bounding_box()
    cloud = page.locator("#words .source svg").bounding_box()
    assert cloud["x"] <= word["x"] < word["x"] + word["width"] <= cloud["x"] + cloud["width"]
    assert word["height"] > 12


def test_a_chart_saves_as_svg_with_its_colours(tiny, page):
    tiny.open(source="007")
    with page.expect_download() as download:
        page.locator("#neighbours .source").get_by_role("button", name="Save SVG").click()
    assert download.value.suggested_filename == "source-neighbours.svg"
    texts = ElementTree.parse(download.value.path()).iter("{http://www.w3.org/2000/svg}text")
    labels = {text.text: text.get("fill") for text in texts}
    assert {name: fill == GREEN for name, fill in labels.items() if fill} == {"NA": True, "jo": False}
    assert "A green diamond is linked" in " ".join(labels)


def test_a_dataset_of_names_alone_has_no_empty_boxes(create_inspector, page):
    names = "id,username\n1,ann\n"
    view = create_inspector(
        {"source/identities.csv": names, "target/identities.csv": names, "truth.csv": "source,target\n1,1"}
    )
    view.open()
    view.expect_pair("1", "1")
    expect(page.locator("#pair section:not(#evidence)")).to_have_count(1)
    expect(page.locator("#pair")).to_contain_text("This dataset has no posts and no edges.")


@pytest.mark.long
def test_a_hub_shows_its_linked_and_best_connected_neighbours(create_inspector, page):
    spokes = "from,to\n" + "".join(f"hub,n{number}\n" for number in range(3000)) + "n2500,n2501\n"
    truth = "source,target\nhub,hub\nn2998,n1\nn2999,n2\n"
    view = create_inspector({"source/edges.csv": spokes, "target/edges.csv": spokes, "truth.csv": truth})
    view.open(source="hub")
    assert view.get_green_neighbours() == [{"n2998", "n2999"}, {"n1", "n2"}]
    expect(page.locator("#neighbours .source .neighbour")).to_have_count(80)
    expect(page.locator(".source .neighbour[data-id=n2500]")).to_be_visible()
    expect(page.locator("#neighbours .source figcaption")).to_contain_text(
        re.compile("3,000 .* 2,920 are left out")
    )


def test_an_editor_proposes_the_pair_on_screen(create_inspector, page, owner):
    view = create_inspector(DATA_DIRECTORY / "tiny", OTHER)
    view.open(source=MING)
    page.get_by_role("button", name="Propose as a true pair").click()
    expect(page.locator(".candidate[aria-current]")).to_contain_text("proposed")
    (pair,) = owner.get_json(f"datasets/{view.dataset}/truth/", status="proposed")["results"]
    assert (pair["source"], pair["target"], pair["origin"]) == (MING, "c", "inspector")


def test_an_address_of_something_gone_says_so(tiny, page, expected_error_statuses):
    expected_error_statuses.add(404)
    tiny.open(source="nobody")
    expect(page.get_by_role("alert")).to_contain_text("This resource does not exist")
