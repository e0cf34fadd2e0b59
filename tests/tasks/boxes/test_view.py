"""Where the objects and marks lie: the lists of errors, the view of a case, and FROC by size."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cohortgate
from cohortgate import InputError, Result
from tests.compatibility.studies import scored
from tests.compatibility.test_stored import VERSIONS
from tests.tasks.boxes.scenes import Manifest, line, random_scene, score, sheet, table
from tests.views import viewer

FACES = {"a": [[10, 10, 40, 40], [200, 200, 100, 100], [300, 10, 50, 50, {"ignore": True}]]}
BOXES = {"a": [[10, 10, 40, 40, 0.9], [100, 100, 20, 30, 0.8], [200, 200, 100, 60, 0.7], [0, 300, 9, 9, 0.1]]}
NODULES = "case,x,y,z,diameter a,10,20,30,4 a,30,20,10,12"
MARKS = "case,x,y,z,score a,30,21,10,0.9 a,31,20,10,0.8 a,5,5,5,0.7 a,10,20,30,0.2 a,20,35,20,0.6"


def drawn(shapes, side="candidate"):
    return [(own.outcome, *np.round([*own.low, *own.high], 6)) for own in shapes if own.side == side]


def test_errors_are_listed_with_their_places(tmp_path):
    result = Manifest.of(tmp_path, FACES).score(BOXES)
    missed, false = sheet(result, "missed.csv"), sheet(result, "false_marks.csv")
    assert missed[[*"xywh", "coverage", "found"]].to_numpy().tolist() == [[200, 200, 100, 100, 0.6, True]]
    assert false[["case", *"xywh", "score"]].to_numpy().tolist() == [["a", 100, 100, 20, 30, 0.8]]
    result.save(tmp_path / "result")
    shown = Result.load(tmp_path / "result").figures[-1]
    assert (shown.title, shown.rows) == ("False marks", (("a", 100, 100, 20, 30, 0.8),))
    assert 'id="false-marks"' in (tmp_path / "result/report.html").read_text()


def test_a_long_list_says_where_it_stops(tmp_path, monkeypatch):
    monkeypatch.setattr("cohortgate.tasks.boxes.shapes.MOST_LISTED", 25)
    result = Manifest.of(tmp_path, FACES).score({"a": [[100, 100, 5, 5, 0.5 + n / 100] for n in range(30)]})
    assert sheet(result, "false_marks.csv")["score"].tolist() == [0.5 + n / 100 for n in range(29, 4, -1)]
    assert result.figures[-1].caption.endswith("false_marks.csv has the first 25.")


def test_the_metric_chooses_the_matching_that_is_drawn(tmp_path):
    Image.new("L", (400, 400), 90).save(tmp_path / "a.png")
    show = viewer(Manifest.of(tmp_path, FACES).score(BOXES), images=tmp_path)
    by_iou, by_coverage = (show("a", metric, True) for metric in ("recall_iou50", "miss_rate"))
    marks = [("hit", 10, 10, 50, 50), ("invented", 100, 100, 120, 130), ("hit", 200, 200, 300, 260)]
    assert drawn(by_iou.films[0].shapes) == marks
    assert drawn(by_coverage.films[0].shapes) == [("missed", 200, 200, 300, 300), *marks]
    assert (by_iou.films[0].pixels.shape, by_iou.warnings) == ((400, 400, 3), ())

    Image.new("L", (200, 200)).save(tmp_path / "a.png")
    smaller = show("a", "recall_iou50", True)
    assert drawn(smaller.films[0].shapes)[0] == ("hit", 5, 5, 25, 25)
    assert "is 200 by 200, but the reference says 400 by 400" in smaller.warnings[0]


def test_a_rotated_image_turns_with_its_objects(tmp_path):
    pixels = np.zeros((100, 200), np.uint8)
    pixels[10:30, 20:60] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    manifest = Manifest.of(tmp_path, {"a": [[20, 10, 40, 20]]}, size=(200, 100))
    result = manifest.score([line("a", [], "rot90")], main_transform="rot90")
    (film,) = viewer(result, images=tmp_path)("a", "recall_iou50", True).films
    rows, columns = np.nonzero(film.pixels[..., 0])
    assert drawn(film.shapes) == [("missed", columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)]


@pytest.mark.parametrize("seed", range(3))
def test_what_is_drawn_adds_up_to_the_metrics(tmp_path, seed):
    faces, boxes = random_scene(seed)
    result = Manifest.of(tmp_path, faces, size=(100, 100)).score(boxes, pad=0.1)
    show = viewer(result)

    def count(metric, outcome):
        films = [show(case, metric, True).films[0] for case in faces]
        return sum(own[0] == outcome for film in films for own in drawn(film.shapes))

    total = {name: own.value * own.denominator for name, own in result.metrics.items()}
    assert count("miss_rate", "missed") == pytest.approx(total["miss_rate"])
    assert count("miss_rate", "invented") == pytest.approx(total["false_masks_per_image"])
    assert count("recall_iou50", "hit") == pytest.approx(total["recall_iou50"])
    claims = count("recall_iou50", "hit") + count("recall_iou50", "invented")
    assert claims == result.metrics["precision_iou50"].denominator


def test_marks_lie_in_their_scan_however_it_is_stored(tmp_path):
    table("case,x,y,z,diameter a,20,35,20,6").to_csv(tmp_path / "ignore.csv", index=False)
    result = score(table(NODULES), table(MARKS), ignore=tmp_path / "ignore.csv")
    blank = viewer(result)("a", "froc", True).volume
    assert [own[0] for own in drawn(blank.shapes)] == ["missed", "hit", "hit", "invented", "ignored"]
    assert (blank.scan, blank.oriented) == (None, False)

    values, affine = np.zeros((41, 41, 21), np.int16), np.diag([1.0, 1, 2, 1])
    affine[:2, 3] = -40
    values[30, 20, 15] = 500  # The missed nodule, which RAS has at -10, -20 and 30.
    nib.save(nib.Nifti1Image(values, affine), tmp_path / "a.nii.gz")
    view = viewer(result, images=tmp_path)("a", "froc", True)
    assert (view.volume.scan[view.volume.focus], view.warnings) == (500, ())
    assert drawn(view.volume.shapes)[0] == ("missed", 8.5, 18.5, 14.5, 12.5, 22.5, 16.5)

    nib.save(nib.Nifti1Image(values, np.eye(4)), tmp_path / "a.nii.gz")
    assert "does not hold 8 of the 8" in viewer(result, images=tmp_path)("a", "froc", True).warnings[0]


def test_froc_by_size_shares_the_false_marks(tmp_path):
    # One image. The large face is hit before the only false box, and the small one after it.
    boxes = [[200, 200, 100, 100, 0.9], [100, 100, 20, 30, 0.8], [10, 10, 30, 30, 0.7]]
    result = Manifest.of(tmp_path, {"a": [[10, 10, 30, 30], [200, 200, 100, 100]]}).score({"a": boxes})
    sizes = result.subgroups["size"]
    found = {level: [own[f"froc/{rate}"].value for rate in (0.5, 1)] for level, own in sizes.items()}
    assert (found[">=25%"], found["5-10%"], found["<2%"]) == ([1, 1], [0, 1], [None, None])
    assert "ap" not in sizes[">=25%"]


def test_a_result_of_the_first_release_is_not_sliced_as_if_it_knew_sizes():
    old, new = Result.load(VERSIONS[0] / "boxes"), scored("boxes")
    checks = cohortgate.compare(old, new, {"watch": {"metric": "froc", "by": "all"}}).checks
    assert {check.axis for check in checks} == {None, "site"}
    with pytest.raises(InputError, match="Score the older ones again"):
        cohortgate.compare(old, new, {"watch": {"metric": "froc", "by": "size"}})
    view = viewer(old, new)("c23", "recall_iou50", True)
    assert {own.side for own in view.films[0].shapes} == {"reference", "candidate"}
    assert "baseline does not keep where its detections lie" in view.warnings[0]


@pytest.mark.realdata
def test_luna16s_froc_by_size_equals_a_plain_count(real_data):
    folder = real_data / "boxes/luna16"
    files = [folder / name for name in ("newannotations.csv", "newannotations_excluded.csv", "dpn26bs32.csv")]
    nodules, ignored, marks = (pd.read_csv(file, sep=None, engine="python") for file in files)
    pairs = marks.reset_index().merge(
        pd.concat([nodules.reset_index(names="nodule"), ignored.replace({"diameter_mm": {-1: 10}})]),
        on="seriesuid",
    )
    distance = np.sqrt(sum((pairs[f"coord{axis}_x"] - pairs[f"coord{axis}_y"]) ** 2 for axis in "XYZ"))
    pairs = pairs[distance < pairs["diameter_mm"] / 2]
    best = pairs.groupby("nodule")["probability"].max().reindex(nodules.index, fill_value=-1)
    false = np.sort(marks["probability"].drop(pairs["index"].unique()))[::-1]
    bins = pd.cut(nodules["diameter_mm"], [0, 6, 10, 20, np.inf], right=False, labels=False)

    options = {"images": folder / "newseriesuids.csv", "ignore": files[1], "ids": "integer"}
    result = score(files[0], files[2], **options)
    for number, level in enumerate(["<6 mm", "6-10 mm", "10-20 mm", ">=20 mm"]):
        expected = np.mean([(best[bins == number] > false[111 * 2**n]).mean() for n in range(7)])
        found = result.subgroups["size"][level]["froc"]
        assert (found.value, found.denominator) == (pytest.approx(expected), (bins == number).sum())
        assert found.low < found.value < found.high

    small = pairs["index"][
        pairs["nodule"].notna() & (pairs["diameter_mm"] < 6) & (pairs["seriesuid"] % 3 == 0)
    ]
    worse = score(files[0], marks.drop(small.unique()), **options)
    checks = cohortgate.compare(result, worse, {"watch": {"metric": "froc", "by": "size"}}).checks
    assert {check.level for check in checks if check.verdict == "fail"} - {None} == {"<6 mm"}
