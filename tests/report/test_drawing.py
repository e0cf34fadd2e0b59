import base64
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cohortgate
from cohortgate.core.views import CaseView, Fact, Film, Shape, Volume
from cohortgate.report.drawing import draw_film, draw_slice
from tests.tasks.segmentation.scenes import block, score
from tests.volumes import write_in_orientation

SIZE = (40, 20, 12)
ORGAN = block(SIZE, (4, 20), (2, 10), (2, 10))
BLUE, ORANGE = (0, 190, 255), (255, 150, 0)


def places(png, colour):
    """The least and greatest column and row of a colour, or None."""
    found = np.argwhere((np.asarray(Image.open(io.BytesIO(png))) == colour).all(axis=2))[:, ::-1]
    return (*found.min(axis=0), *found.max(axis=0)) if found.size else None


def pictures_in(folder):
    page = Path(folder, "report.html").read_text()
    return [base64.b64decode(own) for own in re.findall(r"data:image/png;base64,([^\"]+)", page)]


@pytest.fixture
def bundles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for case, width in {"fine": 0, "bad": 8, "worst": 14}.items():
        extra = block(SIZE, (24, 24 + width), (2, 19), (3, 6))
        for folder, values in {"ref": ORGAN, "old": ORGAN, "new": ORGAN + extra, "scans": ORGAN * 90}.items():
            write_in_orientation(f"{folder}/{case}.nii.gz", values, "RAS")
    for name in ("old", "new"):
        score("ref", name).save(f"{name}-result")
    return "old-result", "new-result"


def test_the_most_broken_case_is_drawn_only_on_request(bundles, cli):
    cli("compare", *bundles, "--out", "plain")
    cli("compare", *bundles, "--out", "drawn", "--pictures", 1, "--images", "scans")
    assert not pictures_in("plain")
    assert Path("plain/verdict.json").read_bytes() == Path("drawn/verdict.json").read_bytes()
    section = Path("drawn/report.html").read_text().partition('id="pictures"')[2].partition("</section>")[0]
    assert re.findall("<h3>(.*)</h3>", section) == ["worst"]
    assert "Axial slice 5 of 12" in section
    baseline, candidate = pictures_in("drawn")
    assert places(baseline, ORANGE) is None
    # What was added is 14 by 34 mm, on the patient's left.
    left, top, right, bottom = places(candidate, ORANGE)
    assert left > 448 / 2
    assert (right - left) / (bottom - top) == pytest.approx(14 / 34, abs=0.02)


def test_an_evidence_archive_has_none_of_the_pictures(bundles, cli):
    cli("compare", *bundles, "--out", "drawn", "--pictures", 1, "--images", "scans")
    drawn = [base64.b64encode(png) for png in pictures_in("drawn")]
    assert drawn[1] in Path("drawn/report_contents.json").read_bytes()
    assert cli("report", "--evidence", "drawn", "--out", "a.zip").code == 0
    with zipfile.ZipFile("a.zip") as archive:
        assert "drawn/report_contents.json" in archive.namelist()
        assert not [name for name in archive.namelist() for png in drawn if png in archive.read(name)]


def test_a_view_that_fails_for_one_case_costs_only_its_rows(bundles, monkeypatch):
    def show(case, metric, with_pixels):
        return CaseView(facts=(Fact("Size", {"baseline": "small", "candidate": {"bad": "larger"}[case]}),))

    monkeypatch.setattr("cohortgate.results.changes.case_viewer", lambda request: show)
    comparison = cohortgate.compare(*bundles)
    comparison.save("verdict")
    page, lost = Path("verdict/report.html").read_text(), [own.case for own in comparison.judgement.broken]
    assert f"What changed is left out of {lost.count('worst')} row" in page
    assert page.count("larger") >= lost.count("bad") > 0


def test_a_mask_that_only_moved_is_said_to_have_the_same_volume(bundles):
    for case in ("fine", "bad", "worst"):
        write_in_orientation(f"new/{case}.nii.gz", np.roll(ORGAN, 8 * (case == "bad"), axis=0), "RAS")
    cohortgate.compare(bundles[0], score("ref", "new")).save("verdict")
    assert "volumes, counts or labels do not differ" in Path("verdict/report.html").read_text()


def test_the_page_says_what_it_leaves_out_for_several_seeds(bundles):
    write_in_orientation("new/fine.nii.gz", ORGAN + block(SIZE, (30, 31), (2, 3), (3, 4)), "RAS")
    cohortgate.compare(bundles[0], [bundles[1], score("ref", "new")]).save("verdict", pictures=1)
    page = Path("verdict/report.html").read_text()
    assert "no one seed explains" in page
    assert "the first seed of each side" in page


def test_lost_files_are_told_in_place_of_a_picture(bundles):
    Path("ref").rename("elsewhere")
    cohortgate.compare(*bundles).save("verdict", pictures=5)
    assert Path("verdict/report.html").read_text().count("The reference is not where it was") == 2


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--pictures", 2], "--out"),
        (["--images", "scans"], "--pictures"),
        (["--pictures", 51, "--out", "v"], "to 50"),
    ],
)
def test_flags_that_cannot_work_are_refused(bundles, cli, flags, remedy):
    assert remedy in cli("compare", *bundles, *flags).err


def test_a_film_shows_one_sides_boxes_with_the_references():
    shapes = (
        Shape("reference", "reference", (10, 10), (20, 30)),
        Shape("candidate", "invented", (50, 20), (70, 40)),
    )
    film = Film(100, 50, shapes=shapes)
    assert places(draw_film(film, "baseline", pixels=400), ORANGE) is None
    drawn = draw_film(film, "candidate", pixels=400)
    assert (places(drawn, BLUE), places(drawn, ORANGE)[2:]) == ((40, 40, 80, 120), (280, 160))


def test_a_mark_near_the_head_is_drawn_at_the_top_of_a_coronal_slice():
    mark = Shape("reference", "reference", (2, 8, 7), (6, 12, 9), round=True)
    volume = Volume((20, 20, 10), (1, 1, 2), (4, 10, 8), shapes=(mark,), oriented=False)
    assert places(draw_slice(volume, "candidate", axis=1, pixels=200, least_mm=20), BLUE) == (20, 20, 60, 60)
