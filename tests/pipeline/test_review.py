import pytest

from tests.projects import CASES
from tests.review.scenes import listed, opened

pytestmark = pytest.mark.slow


def test_a_run_is_reviewed_against_its_promoted_baseline_and_keeps_its_marks(project, cli, repro):
    project.set_run(model="v1", baseline="promoted")
    repro()
    assert opened("metrics/ours").outline({})["sides"] == ["prediction"]
    cli("promote", "ours")
    project.set_run(model="v2", baseline="promoted")
    repro()
    review, case = opened("metrics/ours"), {"case": CASES[0]}
    view = review.view(case)
    assert (list(view.volume.masks), view.warnings) == (["reference", "baseline", "candidate"], ())
    review.mark(case, {"mark": "unclear"})
    repro()
    assert (project.root / "reviews/ours-comparison.marks.csv").is_file()
    assert listed(opened("data/runs/ours"), mark="any") == [CASES[0]]
