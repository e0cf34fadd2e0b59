"""Volumes as measurements: the metrics, the plots and the gate."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cohortgate
from cohortgate import InputError, Verdict
from cohortgate.report.terminal import print_result
from tests.tasks.segmentation.scenes import score
from tests.volumes import write_label_map

KINDS = ("mae", "rmse", "bias", "loa_low", "loa_high", "icc", "within")


def write(folder, volumes):
    """Write a case for each row of volumes in mL, which has a number for each class."""
    for case, own in enumerate(volumes):
        labels = np.arange(1, np.size(own) + 1)[:, None] * (np.arange(60) < np.reshape(own, (-1, 1)))
        write_label_map(folder / f"c{case:02d}.nii", labels[..., None].astype(np.uint8), spacing=(10, 10, 10))
    return folder


def scored(folder, reference, prediction, cohort=None, **options):
    sides = write(folder / "ref", reference), write(folder / "pred", prediction)
    return cohortgate.score("segmentation", *sides, cohort, **{"metrics": ["volumetry"]} | options)


def test_a_miss_is_0_ml_and_only_references_with_the_class_count(tmp_path):
    result = scored(tmp_path, [10, 20, 6, 0, 0, 0], [11, 19, 0, 3, 0, 0], volume_tolerance=2)
    errors = np.array([1, -1, -6])
    limits = -2 + np.array([-1.96, 1.96]) * errors.std(ddof=1)
    found = {kind: result.metrics[f"volume_{kind}/1"] for kind in KINDS}
    # The mean squares of cases, sides and error are 136.5, 6 and 6.5.
    icc = (136.5 - 6.5) / (136.5 + 6.5 + 2 * (6 - 6.5) / 3)
    expected = [8 / 3, (38 / 3) ** 0.5, -2, *limits, icc, 2 / 3]
    assert [own.value for own in found.values()] == pytest.approx(expected)
    assert {own.patients for own in found.values()} == {3}
    assert result.declarations["volume_bias/1"].unit == "mL"
    assert "Volumetry leaves out what was invented: class 1 in 1 case (up to 3.000 mL)." in result.notes
    bland_altman, scatter = result.figures
    assert bland_altman.points == ((10.5, 1), (19.5, -1), (3, -6))
    assert scatter.points == ((10, 11), (20, 19), (6, 0))


def test_every_figure_is_that_of_the_measurement_task_on_the_table_of_volumes(tmp_path):
    rng = np.random.default_rng(0)
    reference = rng.integers(10, 50, (30, 2))
    prediction = reference + rng.integers(-4, 7, (30, 2))
    prediction[0, 0], reference[1, 1] = 0, 0
    cohort = pd.DataFrame({"case": [f"c{n:02d}" for n in range(30)], "site": ["A"] * 14 + ["B"] * 16})
    cohort["patient"] = [f"p{n // 2}" for n in range(30)]
    result = scored(
        tmp_path, reference, prediction, cohort, labels={1: "liver", 2: "spleen"}, volume_tolerance=3
    )
    table = pd.read_csv(io.BytesIO(result.files["volumetry.csv"]))
    table["reference_ml"] = table["reference_ml"].replace(0, np.nan)
    sides = (
        table.pivot(index="case", columns="class", values=f"{side}_ml").reset_index()
        for side in ("reference", "prediction")
    )
    expected = cohortgate.score("measurement", *sides, cohort, tolerance=3)
    for name in (f"{kind}/{organ}" for kind in KINDS for organ in ("liver", "spleen")):
        assert result.metrics[f"volume_{name}"] == expected.metrics[name]
        for site in "AB":
            ours, theirs = (own.summary.subgroups["site"][site] for own in (result, expected))
            assert ours[f"volume_{name}"] == theirs[name]
    drawn = [[(f.points, f.levels) for f in own.figures if f.kind == "scatter"] for own in (result, expected)]
    assert drawn[0] == drawn[1] != []


def test_it_is_asked_for_and_changes_no_other_metric(tmp_path, capsys):
    volumes = [[10, 5], [20, 6], [30, 9]], [[11, 5], [18, 7], [30, 8]]
    plain = scored(tmp_path, *volumes, metrics=None)
    asked = scored(tmp_path, *volumes, volume_tolerance={2: 1})
    assert not [name for name in [*plain.metrics, *plain.summary.options] if "volume" in name]
    assert plain.metrics == {name: asked.metrics[name] for name in plain.metrics}
    assert [name for name in asked.metrics if "within" in name] == ["volume_within/2"]
    assert asked.metrics["volume_mae/fg"].value == pytest.approx((1 + 2 / 3) / 2)
    print_result(asked.summary)
    assert max(len(line) for line in capsys.readouterr().out.splitlines() if "volume_" in line) <= 120
    with pytest.raises(InputError, match="needs volumetry"):
        scored(tmp_path, *volumes, metrics=None, volume_tolerance=1)


def test_many_classes_keep_their_metrics_and_the_first_are_plotted(tmp_path):
    result = scored(tmp_path, [[10] * 14, [20] * 14], [[11] * 14, [19] * 14])
    assert (len(result.figures), result.metrics["volume_mae/14"].value) == (24, 1)
    assert "Volumes are plotted for the first 12 classes. Choose others with classes=." in result.notes
    result.save(tmp_path / "out")
    assert "volume_icc/1<" in (tmp_path / "out/report.html").read_text()


class TestGate:
    reference = np.r_[np.arange(20, 50), [0] * 30]
    noise = np.r_[np.tile([-2, 2], 15), [0] * 30]

    def compared(self, folder, candidate, **rule):
        old = scored(folder / "old", self.reference, self.reference + self.noise)
        return cohortgate.compare(old, scored(folder / "new", self.reference, candidate), {"require": [rule]})

    @pytest.mark.parametrize("kind", ["mae", "rmse", "bias", "loa_high", "icc"])
    @pytest.mark.parametrize(("added", "verdict"), [(0, Verdict.PASS), (8, Verdict.FAIL)])
    def test_organs_that_grow_fail(self, tmp_path, kind, added, verdict):
        candidate = self.reference + self.noise + added * (self.reference > 0)
        margin = 0.1 if kind == "icc" else 2
        assert self.compared(tmp_path, candidate, metric=f"volume_{kind}/1", margin=margin).verdict is verdict

    def test_invented_specks_improve_no_metric(self, tmp_path):
        clean, specked = (
            scored(tmp_path / name, self.reference, self.reference + self.noise + specks, volume_tolerance=1)
            for name, specks in (("clean", 0), ("specked", self.reference == 0))
        )
        for name in (f"volume_{kind}/1" for kind in KINDS):
            assert specked.metrics[name] == clean.metrics[name]
        assert cohortgate.compare(clean, specked).verdict is Verdict.FAIL


def test_pictures_have_areas_and_never_mix_with_volumes(tmp_path):
    for side, width in (("ref", 3), ("pred", 5)):
        (tmp_path / side).mkdir()
        Image.fromarray(np.uint8(np.arange(8)[None].repeat(2, 0) < width)).save(tmp_path / side / "a.png")
    sides = tmp_path / "ref", tmp_path / "pred"
    for pixel_mm, unit, bias in ((None, "pixels", 4), (0.5, "mm²", 1)):
        result = score(*sides, metrics=["volumetry"], pixel_mm=pixel_mm)
        assert (result.declarations["volume_bias/1"].unit, result.metrics["volume_bias/1"].value) == (
            unit,
            bias,
        )
        assert f"The references have no volume in mL, so volumetry is of areas in {unit}." in result.notes
    for side in sides:
        (side / "a.png").unlink()
        write_label_map(write(side, [5]) / "a.nii", np.ones((2, 3), np.uint8))
    with pytest.raises(InputError, match=r"a is in mm².*c00 is in mL"):
        score(*sides, metrics=["volumetry"])
