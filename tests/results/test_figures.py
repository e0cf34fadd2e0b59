import json
from dataclasses import replace

import pytest
from pydantic import ValidationError

from cohortgate import InputError, Result
from tests.report import scenes
from tests.results.study import Study, contents, rod


@pytest.fixture(scope="module")
def result():
    return scenes.result({"m": [0.5, 0.7]}, figures=scenes.figures())


def test_figures_and_the_report_survive_a_round_trip(result, tmp_path):
    result.save(tmp_path / "a")
    loaded = Result.load(tmp_path / "a")
    assert loaded.figures == result.figures != ()
    loaded.save(tmp_path / "b")
    for name in ("figures.json", "report.html"):
        assert contents(tmp_path / "a")[name] == contents(tmp_path / "b")[name]


def test_figures_change_no_hash_and_leave_no_stale_file(result, tmp_path):
    plain = scenes.result({"m": [0.5, 0.7]})
    assert plain.digest == result.digest
    result.save(tmp_path / "out")
    plain.save(tmp_path / "out")
    assert "figures.json" not in contents(tmp_path / "out")
    assert Result.load(tmp_path / "out").figures == ()


def test_the_figures_of_another_result_are_refused(result, tmp_path):
    result.save(tmp_path / "a")
    replace(scenes.result({"m": [0.1, 0.2]}), figures=result.figures).save(tmp_path / "b")
    (tmp_path / "b/figures.json").replace(tmp_path / "a/figures.json")
    with pytest.raises(InputError, match="belongs to another result"):
        Result.load(tmp_path / "a")


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, {"series": [{"name": "a", "points": [(0, 1)]}]}, "only positive x"),
        (0, {"series": [{"name": "a", "points": [(1, float("nan"))]}]}, "finite"),
        (0, {"series": [{"name": "a", "points": []}] * 2}, "one name"),
        (2, {"values": [[1, 2, 3]]}, "3 rows of 3"),
        (2, {"mark": {"row": 3, "column": 0, "label": ""}}, "outside"),
    ],
)
def test_a_figure_that_cannot_be_drawn_cannot_be_built(index, change, message):
    figure = scenes.figures()[index]
    with pytest.raises(ValidationError, match=message):
        figure.model_validate(figure.model_dump() | change)


def test_segmentation_plots_dice_by_size(tmp_path):
    """Voxels are 3 mm³. The lone case of 8 voxels joins those of 4, and the invented class has no size."""
    pairs = {f"small{i}": (rod(1, 0, 0), rod(1, 1, 1)) for i in range(10)}
    pairs |= {f"large{i}": (rod(1, 1, 1, 1, 0), rod(1, 1, 1, 1, 2)) for i in range(10)}
    pairs["missed"] = rod(*[1] * 8), rod(*[0] * 8)
    Study.of(tmp_path, pairs, spacing=(1, 1, 3)).score().save(tmp_path / "out")
    (plot,) = json.loads((tmp_path / "out/figures.json").read_text())["figures"]
    assert plot["series"] == [
        {"name": "Mean", "points": [[3, 0.5], [12, pytest.approx(10 / 11)]]},
        {"name": "10th percentile", "points": [[3, 0.5], [12, 1]]},
    ]


def test_too_few_structures_make_no_figure(tmp_path):
    assert Study.varied(tmp_path).score().figures == ()
