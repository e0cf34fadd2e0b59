import re
from pathlib import Path

import pytest
from PIL import Image

import cohortgate
from tests.review.scenes import MARKUP, TOKEN, WORST_FIRST, opened, write_volumes

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser


@pytest.fixture
def visit(page, serve):
    """Open a folder's page. No script may fail, and nothing may be asked of another address."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))

    def start(folder, **given):
        address = serve(folder, **given)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(f"{address}/?token={TOKEN}")
        page.wait_for_selector("main[aria-busy=false]")

    yield start
    assert not faults


def press(page, key, then):
    """Press a key, and wait for the page of the case that it leads to."""
    page.keyboard.press(key)
    expect(page.locator("main[aria-busy=false] nav h2")).to_have_text(then)


def test_the_plots_lead_to_their_cases_and_each_view_reloads(tables, page, visit):
    visit("verdict")
    cases = page.locator("tbody a")
    expect(cases).to_have_text(WORST_FIRST)
    assert "token" not in page.url
    page.locator("a.tree", has_text=re.compile("^B")).click()
    expect(cases).to_have_text([MARKUP, "c2", "c6"])
    page.get_by_label("Change", exact=True).select_option("worse")
    expect(cases).to_have_text([MARKUP, "c2"])
    page.reload()
    expect(cases).to_have_text([MARKUP, "c2"])
    page.locator(".point[data-kind=broken]").click()
    expect(page.locator("nav h2")).to_have_text(MARKUP)
    page.reload()
    expect(page.locator("aside tbody tr").first).to_have_text("dice0.6000.400-0.200")
    page.go_back()
    expect(cases).to_have_text([MARKUP, "c2"])


def test_a_review_needs_only_the_keyboard(tables, page, visit):
    visit("verdict")
    page.keyboard.press("j")
    press(page, "Enter", "007")
    for key in "1m":
        page.keyboard.press(key)
    page.keyboard.type("=2 jk")
    page.keyboard.press("Enter")
    press(page, "j", MARKUP)
    page.keyboard.press("2")
    press(page, "k", "007")
    expect(page.get_by_label("Comment")).to_have_value("=2 jk")
    page.keyboard.press("?")
    expect(page.locator("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    expect(page.locator(".caption")).to_contain_text("2 marked")
    marks = opened("verdict").marks.of("")
    assert {case: own[:2] for case, own in marks.items()} == {
        "007": ("model wrong", "=2 jk"),
        MARKUP: ("reference wrong", ""),
    }


def test_a_mark_is_never_given_to_a_case_that_is_being_left(tables, page, visit):
    visit("verdict")
    page.keyboard.press("j")
    press(page, "Enter", "007")
    held = []
    page.route("**/api/case?*", lambda route: held.append(route))
    with page.expect_request("**/api/case?*"):
        page.keyboard.press("j")
    page.keyboard.press("1")
    expect(page.locator("main")).to_have_attribute("inert", "")
    assert not opened("verdict").marks.of("")


def test_a_film_shows_each_sides_shapes_and_keeps_its_zoom(page, visit):
    Path("images").mkdir()
    Image.new("RGB", (200, 100), "grey").save("images/a.png")
    for name, box in (("reference", "10,10,50,50"), ("old", "10,10,50,50"), ("new", "100,20,150,60")):
        Path(f"{name}.csv").write_text(f"image,x1,y1,x2,y2,score\na,{box},1\n")
    formats = {"reference_format": "xyxy", "prediction_format": "xyxy"}
    for name in ("old", "new"):
        cohortgate.score("boxes", "reference.csv", f"{name}.csv", **formats).save(name)
    cohortgate.compare("old", "new").save("verdict")
    visit("verdict", images="images")
    with page.expect_response("**/api/film/0?*") as film:
        page.locator("tbody a").click()
    assert film.value.headers["content-type"] == "image/png"
    shapes = page.locator(".films .shape")
    expect(shapes).to_have_count(4)
    expect(page.locator(".films [data-role=candidate][data-outcome=invented]")).to_have_attribute("x", "100")
    page.keyboard.press("c")
    page.keyboard.press("+")
    expect(page).to_have_url(re.compile(r"v\.zoom=1\.50"))
    page.reload()
    expect(shapes).to_have_count(2)
    expect(page.get_by_title("Fit")).to_contain_text("1.5")


def test_a_rankings_volume_shows_the_chosen_models(page, visit):
    write_volumes()
    cohortgate.rank({"first": "old", "second": "new"}, "dice/fg").save("ranking")
    visit("ranking")
    page.get_by_label("Model", exact=True).select_option("second")
    expect(page.locator("thead .number")).to_have_text(["first", "second", "difference"])
    page.locator("tbody a").first.click()
    expect(page.locator(".volume-tools label")).to_have_text(["reference", "first", "second"])
    page.keyboard.press("b")
    expect(page).to_have_url(re.compile(r"v\.outlines=101"))
    page.reload()
    expect(page.get_by_role("checkbox", name="first")).not_to_be_checked()


def test_the_page_fits_a_phone(tables, page, visit):
    page.set_viewport_size({"width": 390, "height": 800})
    visit("verdict")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator("tbody a").first.click()
    page.wait_for_selector("main.case[aria-busy=false]")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
