"""The inspector and the leaderboard are readable on a phone, a tablet and a desktop."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.browser.actions import click_button
from tests.utils.clients import UserClient

SIZE = 60
LONG_NAME = "a_very_long_name_" * 11
IS_UNCLIPPED = "node => node.scrollWidth <= node.clientWidth && node.scrollHeight <= node.clientHeight + 1"


@pytest.fixture(scope="module")
def stored_dataset(workers):
    """Source 0 has three almost equal scores, and a wrong best candidate. Source SIZE has no true match."""
    user = UserClient()
    network = {
        "identities.csv": "id,username,bio\n"
        + "".join(f"{key},rosalind_{key},Plays the oboe\n" for key in range(SIZE + 1)),
        "edges.csv": "from,to\n1,2\n" + "".join(f"0,{key}\n" for key in range(1, 9)),
        "posts.csv": "author,text\n0,marzipan and saffron\n",
    }
    content = {f"{side}/{name}": text for side in ("source", "target") for name, text in network.items()}
    dataset = user.add_dataset(
        content | {"truth.csv": "source,target\n" + "".join(f"{key},{key}\n" for key in range(SIZE))}
    )
    rows = "0,1,0.99997\n0,0,0.99995\n0,2,0.99995\n" + "".join(f"{key},{key},1\n" for key in range(1, SIZE))
    user.add_solution(dataset, f"source,target,score\n{rows}", LONG_NAME)
    return user, f"/datasets/{dataset}"


@pytest.fixture
def route(log_in, stored_dataset):
    log_in(stored_dataset[0])
    return stored_dataset[1]


def is_overlapping(left, right):
    axes = (("x", "width"), ("y", "height"))
    return all(
        left[start] + 1 < right[start] + right[size] and right[start] + 1 < left[start] + left[size]
        for start, size in axes
    )


def test_names_scores_and_rings_are_readable(page, route, window_width):
    page.goto(f"{route}/solutions/")
    expect(page.locator(".leaderboard .value").first).to_be_in_viewport(ratio=1)

    page.goto(f"{route}/inspect/?source=0&candidate=0")
    scores = ["rank 1 · score 0.99997", "rank 2 (tied) · score 0.99995", "rank 2 (tied) · score 0.99995"]
    expect(page.locator(".candidate .score")).to_have_text(scores)
    expect(page.locator("#verdict")).to_be_in_viewport()
    assert all(name.evaluate(IS_UNCLIPPED) for name in page.locator(".candidate .who").all())
    assert page.locator("#profiles .profile.source").bounding_box()["width"] > 280
    page.wait_for_selector("#pair[data-drawn]")
    assert page.evaluate("document.documentElement.scrollWidth") == window_width
    page.locator(".source .neighbour[data-id='1'] .mark").hover()
    tooltip = page.get_by_role("tooltip")
    expect(tooltip).to_be_in_viewport()
    assert not is_overlapping(tooltip.bounding_box(), page.locator(".source .ego").bounding_box())


def test_a_phone_steps_through_sources_by_button(page, route):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{route}/inspect/?list=all")
    click_button(page.locator(".stepper"), "Next ›")
    expect(page.locator("#profiles .source h3")).to_have_text("rosalind_1")


def test_the_side_list_holds_the_pair_and_keeps_up_with_fast_keys(page, route):
    page.goto(f"{route}/inspect/?list=wrong&source=44")
    current_row = page.locator("#side-list ol [aria-current]")
    expect(current_row).to_have_attribute("data-id", "44")
    for key in "j" * 12 + "kk":
        page.keyboard.press(key)
    page.wait_for_selector("#pair[data-drawn='54']")
    expect(current_row).to_have_attribute("data-id", "54")
    expect(current_row).to_be_in_viewport()
    page.goto(f"{route}/inspect/?source={SIZE}")
    expect(page.locator("#side-list .unlisted")).to_contain_text(f"rosalind_{SIZE}")


def test_the_pair_saves_as_one_figure(page, route):
    page.goto(f"{route}/inspect/?source=0&candidate=0")
    page.wait_for_selector("#pair[data-drawn]")
    with page.expect_download() as download:
        click_button(page, "Save as one figure")
    figure = ElementTree.parse(download.value.path()).getroot()
    assert len(figure.findall("{http://www.w3.org/2000/svg}svg")) == 5
    text = " ".join(figure.itertext())
    for expected in (
        "✗ Wrong",
        "rosalind_0",
        "Plays the oboe",
        "marzipan",
        "A green diamond",
        "Percentile among non-matching pairs",
    ):
        assert expected in text
