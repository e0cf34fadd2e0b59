"""The places where thresholds, calibration, plots, gaps and arrays meet."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cohortgate import InputError, plugin, rank, score
from cohortgate.report.digits import span
from cohortgate.report.terminal import print_result
from tests.compatibility.diameters import TASK

LABELS = np.arange(120) % 2
SCORES = 0.3 * LABELS + 0.7 * np.random.default_rng(0).random(120)
SPLITS = ["tune"] * 60 + ["test"] * 60


@pytest.fixture(scope="module")
def study():
    cohort = {"patient": np.arange(120) // 3, "site": ["a"] * 60 + ["b"] * 60}
    more = {"at_specificity": [0.9, 0.95], "at_sensitivity": 0.9, "prevalence": 0.02, "net_benefit": 0.1}
    return score("classification", LABELS, SCORES, cohort, calibration=True, average_precision=True, **more)


def test_every_metric_fits_a_terminal_under_its_whole_name(study, capsys):
    print_result(study.summary)
    lines = capsys.readouterr().out.splitlines()
    assert max(len(line) for line in lines if not line.startswith("Note")) <= 120
    assert {name.split("/")[0] for name in study.metrics} <= set(" ".join(lines).replace("/", " ").split())


@pytest.mark.parametrize(("title", "family"), [("ROC", "auroc"), ("Precision", "average_precision")])
def test_a_legend_has_the_interval_of_the_table(study, title, family):
    (series,) = next(own for own in study.figures if own.title.startswith(title)).series
    found = study.metrics[f"{family}/label"]
    assert series.summary.endswith(f" {found.value:.3f} ({span(found.low, found.high)})")


def test_gaps_are_a_table_and_a_frame(study):
    gaps, sites = study.gaps("auroc/label"), study.subgroups["site"]
    gap = sites["a"]["auroc/label"].value - sites["b"]["auroc/label"].value
    assert gaps.to_frame().set_index("level")["gap"].to_dict() == pytest.approx({"a": gap, "b": -gap})
    assert "site = a" in repr(gaps)
    assert f"{gap:+.3f}" in gaps._repr_html_()


def test_thresholds_locked_on_arrays_apply_to_other_patients_only(tmp_path):
    def tuned(**how):
        return score("classification", LABELS, SCORES, {"patient": here, "split": SPLITS}, **how)

    def applied(cohort):
        return score("classification", LABELS, SCORES, cohort, thresholds_from=locked)

    here, there = ([f"{site}{number}" for number in range(120)] for site in "ab")
    locked = tuned(youden=True)
    with pytest.raises(InputError, match="saved result"):
        applied({"patient": there})
    locked.save(tmp_path / "locked")
    assert applied({"patient": there}).summary.options["threshold"] == locked.summary.options["threshold"]
    for cohort in (None, {"patient": here[::-1]}):
        with pytest.raises(InputError, match="chosen on 60 patients"):
            applied(cohort)
    tuned(target_sensitivity=0.99).save(tmp_path / "locked")
    with pytest.raises(InputError, match="now holds another result"):
        applied({"patient": there})


def test_a_notebook_shows_every_metric_that_was_asked_for(study):
    assert [name for name in study.metrics if f"{name.split('/')[0]}/" not in repr(study)] == []


@pytest.mark.parametrize("metric", ["average_precision/label", "calibration_slope/label", "ece/macro"])
def test_a_model_scored_without_a_metric_is_ranked_by_it(metric):
    asked = {"calibration": True, "average_precision": True}
    new, other = score("classification", LABELS, SCORES, **asked), (SCORES + np.roll(SCORES, 2)) / 2
    plain, whole = (score("classification", LABELS, other, **options) for options in ({}, asked))
    found, expected = (rank({"old": old, "new": new}, metric=metric).to_frame() for old in (plain, whole))
    pd.testing.assert_frame_equal(found, expected)
    with pytest.raises(InputError, match="old has no"):
        rank({"old": score("classification", LABELS, (other > 0.5) * 1), "new": new}, metric=metric)


def test_a_plugin_takes_arrays():
    truth = pd.Series([10.0, 20, 30], list("abc"), name="mm")
    found = (truth + np.array([0, 1, 5]))[::-1]
    tables = (own.rename_axis("case").reset_index() for own in (truth, found))
    expected = plugin.check_task(TASK, *tables)
    taking = replace(TASK, arrays=plugin.arrays_as_tables)
    assert plugin.check_task(taking, truth, found).metrics == expected.metrics
