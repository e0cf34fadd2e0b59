import io
import re

import numpy as np
import pytest
from PIL import Image

import cohortgate
from tests.review.scenes import TOKEN
from tests.tasks.segmentation.scenes import block, score
from tests.volumes import write_in_orientation

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser

SIZE = (120, 60, 40)
# A cube of 30 mm at the patient's right, front and head. The candidate adds one of 18 mm at the other corner.
ORGAN = block(SIZE, (15, 45), (8, 23), (25, 35))
EXTRA = block(SIZE, (80, 98), (40, 49), (5, 11))
BLUE, YELLOW, ORANGE, WHITE = (56, 182, 255), (245, 236, 90), (255, 106, 31), (255, 255, 255)


@pytest.fixture
def opened(page, serve):
    def start(stored="LPS", address=""):
        scan = (ORGAN * np.int16(2000) - 1000).astype(np.int16)
        for folder, values in {"ref": ORGAN, "old": ORGAN, "new": ORGAN + EXTRA, "scans": scan}.items():
            write_in_orientation(f"{folder}/a.nii.gz", values, stored)
        for name in ("old", "new"):
            score("ref", name).save(f"{name}-result")
        cohortgate.compare("old-result", "new-result").save("verdict")
        root = serve("verdict", images="scans")
        page.goto(f"{root}/?token={TOKEN}")
        page.goto(f"{root}/?case=a{address}")
        expect(page.locator("canvas[data-slice]")).to_have_count(3)

    return start


def where(page, plane, colour):
    """The places of a colour's pixels, across and down from the middle of the canvas."""
    page.evaluate("new Promise(requestAnimationFrame)")
    pixels = np.asarray(
        Image.open(io.BytesIO(page.get_by_role("img", name=plane).screenshot())).convert("RGB")
    )
    found = np.argwhere((np.abs(pixels - np.array(colour)) < 12).all(axis=2))[:, ::-1]
    return found - np.array(pixels.shape[1::-1]) / 2


@pytest.mark.parametrize("stored", ["RAS", "PIR"])
def test_each_plane_is_radiological_and_in_true_proportions(page, opened, stored):
    opened(stored, "&v.at=30,15,30&v.centre=60,30,20&v.field=130&v.outlines=100")
    # Right is on the left and front at the top; right on the left and head at the top; front on the left.
    for plane in ("Axial", "Coronal", "Sagittal"):
        outline = where(page, plane, BLUE)
        assert (outline < 0).all()
        width, height = np.ptp(outline, axis=0)
        assert width == pytest.approx(height, abs=2)
        bright = where(page, plane, WHITE)
        assert np.median(bright, axis=0) == pytest.approx(outline.mean(axis=0), abs=width / 10)


def test_it_opens_at_the_error_follows_the_wheel_and_reloads(page, opened):
    opened()
    captions = page.locator(".volume figcaption")
    at_error = ["Axial 9 of 40", "Coronal 45 of 60", "Sagittal 90 of 120"]
    expect(captions).to_have_text(at_error)
    assert len(where(page, "Axial", ORANGE)) > 0 == len(where(page, "Axial", BLUE))

    page.get_by_role("img", name="Axial").hover()
    for _ in range(20):
        page.mouse.wheel(0, -100)
    page.keyboard.press("ArrowUp")
    expect(captions.first).to_have_text("Axial 30 of 40")
    # All three outlines coincide here, and each still shows.
    assert all(len(where(page, "Axial", colour)) > 50 for colour in (BLUE, YELLOW, ORANGE))

    page.keyboard.press("b")
    page.keyboard.press("w")
    expect(page).to_have_url(re.compile("window=Soft"))
    page.reload()
    expect(captions.first).to_have_text("Axial 30 of 40")
    assert len(where(page, "Axial", BLUE)) > 0 == len(where(page, "Axial", YELLOW))
    page.get_by_role("button", name="Largest error").click()
    expect(captions).to_have_text(at_error)


def test_a_click_moves_the_other_planes_also_after_a_zoom_and_a_drag(page, opened):
    opened(address="&v.at=60,30,30&v.outlines=100")
    before = where(page, "Axial", BLUE)
    box = page.get_by_role("img", name="Axial").bounding_box()
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    page.keyboard.press("+")
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(*(middle + 90), steps=3)
    page.mouse.up()
    after = where(page, "Axial", BLUE)
    assert np.ptp(after, axis=0) == pytest.approx(1.25 * np.ptp(before, axis=0), abs=3)
    assert after.mean(axis=0) == pytest.approx(1.25 * before.mean(axis=0) + 90, abs=6)
    page.mouse.click(*(middle + after.mean(axis=0)))
    expect(page.locator(".volume figcaption").nth(1)).to_have_text("Coronal 16 of 60")
    expect(page.locator(".volume-readout")).to_contain_text(": 1000.")
