"""A promoted baseline, after the cohort has changed."""

import json

import pytest

from tests.projects import CASES, rod
from tests.volumes import write_label_map

pytestmark = pytest.mark.slow

VERDICT = "metrics/ours/verdict.json"


def grow(project, *folders):
    """Two more cases, with a reference and with predictions in these folders."""
    for case in ("new-1", "new-2"):
        for folder, length in {"labels": 20, **dict.fromkeys(folders, 18)}.items():
            write_label_map(project.root / f"data/{folder}/{case}.nii.gz", rod(length))
    project.write("data/cohort.csv", (project.root / "data/cohort.csv").read_text() + "\nnew-1,A\nnew-2,B")


@pytest.fixture
def promoted(project, cli, repro):
    """The run id of v1, which is promoted. The candidate is v2."""
    project.set_run(model="v1", baseline="promoted")
    repro()
    cli("promote", "ours")
    project.set_run(baseline="promoted")
    return project.read("baselines.json")["promotions"][0]["run_id"]


def test_predictions_that_cover_the_new_cohort_are_scored_again(project, repro, promoted):
    grow(project, "v1", "v2")
    write_label_map(project.root / f"data/labels/{CASES[0]}.nii.gz", rod(15))
    repro()
    again = project.read(VERDICT)
    assert again["baseline"][0]["name"] == f"v1 (run {promoted}), scored again on this cohort"
    assert again["notes"][0].endswith("Added: new-1, new-2. Relabelled: case-00.")
    assert "data/v1" in project.read("metrics/ours/plan.json")["inputs"]
    project.set_run(baseline="v1")
    repro()
    assert (again["cases"], again["checks"]) == (26, project.read(VERDICT)["checks"])


def test_other_predictions_in_the_baselines_place_are_not_taken_for_it(project, repro, promoted):
    grow(project, "v1", "v2")
    for folder, length in {"labels": 15, "v1": 2}.items():
        write_label_map(project.root / f"data/{folder}/{CASES[3]}.nii.gz", rod(length))
    repro()
    assert "no longer gives the predictions that were promoted" in project.read(VERDICT)["reason"]


def test_a_baseline_that_lacks_the_new_cases_gates_on_the_shared_ones(project, repro, cli, promoted):
    grow(project, "v2")
    repro()
    reason = project.read(VERDICT)["reason"]
    assert all(part in reason for part in ("new-1, new-2", "gate_on: shared", f"--succeeds {promoted}"))
    assert "its 24 shared cases" in cli("run", "ours", "gate_on=shared").out

    project.set_run(baseline="promoted", gate_on="shared")
    repro()
    verdict = project.read(VERDICT)
    assert (verdict["verdict"], verdict["cohort_change"]["added"]) == ("fail", ["new-1", "new-2"])


def test_a_new_case_never_counts_as_the_baselines_empty_prediction(project, repro, cli):
    project.write("conf/model/v1.yaml", {"predictions": "data/v1", "eval": {"missing": "empty"}})
    project.set_run(model="v1", baseline="promoted")
    repro()
    cli("promote", "ours")
    grow(project, "v2")
    assert "has nothing on 2 new cases" in cli("run", "ours", "model=v2").out


def test_nor_does_an_image_that_a_list_of_detections_passes_over(project, repro, cli):
    def write(images):
        boxes = [{"image_id": n, "category_id": 1, "bbox": [1, 1, 8, 8]} for n in range(images)]
        reference = {
            "images": [{"id": n, "width": 20, "height": 20, "file_name": f"{n}.png"} for n in range(images)],
            "annotations": [box | {"id": n + 1} for n, box in enumerate(boxes)],
            "categories": [{"id": 1, "name": "face"}],
        }
        project.write("data/coco.json", json.dumps(reference))
        project.write(f"data/{images}.json", json.dumps([box | {"score": 0.9} for box in boxes]))
        project.write(f"conf/model/on-{images}.yaml", {"predictions": f"data/{images}.json"})
        project.set_run(task="boxes", model=f"on-{images}", baseline="promoted", eval={}, rules=None)

    project.write("conf/dataset/ours.yaml", {"reference": "data/coco.json"})
    write(12)
    repro()
    cli("promote", "ours")
    write(13)
    assert "data/12.json has nothing on 1 new case" in cli("run", "ours").out


def test_succession_carries_the_history_over(project, repro, cli, promoted):
    repro()
    cli("promote", "ours")
    second = project.read("baselines.json")["promotions"][1]["run_id"]
    grow(project, "v2")
    repro()
    assert f"--succeeds {second}" in cli("promote", "ours", "--reason", "<b>Two more</b>").out
    assert cli("report", "--history").out.count("Baselines of ours") == 2
    repro()
    third = project.read("baselines.json")["promotions"][2]["run_id"]
    assert cli("promote", third, "--succeeds", second).code == 0
    assert project.read("baselines.json")["promotions"][2]["succeeds"] == {
        "run_id": second,
        "cases": {"added": 2},
        "same_model": True,
    }

    repro()
    history = project.read(VERDICT)["history"]
    assert (history["promotions"], history["shared_cases"]) == (3, 24)
    assert promoted in history["first_baseline"]["name"]
    assert history["since_first"][0]["difference"] == pytest.approx((20 / 30 - (38 / 39 + 36 / 38) / 2) / 2)

    printed = cli("report", "--history").out
    assert printed.count("Baselines of ours") == 1
    assert "cohort (2 added); same model" in printed
    page = (project.root / "outputs/history.html").read_text()
    charts = page.count('role="img"')
    assert "&lt;b&gt;Two more" in page
    # Beside the legend's sample: one segment for the change of model, and one mark for that of the cohort.
    assert (page.count('class="curve s0"'), page.count('class="limit"')) == (2 * charts, 2 * charts) != (0, 0)


def test_only_an_earlier_promotion_can_be_succeeded(project, cli, promoted):
    before = project.read("baselines.json")
    for old in ("0" * 32, promoted):
        assert "the run id of an earlier promotion" in cli("promote", promoted, "--succeeds", old).err
    assert project.read("baselines.json") == before


def test_no_promotion_has_no_history(project, cli):
    assert cli("report", "--history").code == 3


def test_removing_the_cases_that_a_candidate_fails_does_not_pass_it(project, repro, promoted):
    project.write("data/cohort.csv", "\n".join(["case,site", *(f"{case},A" for case in CASES[:12])]))
    repro()
    verdict = project.read(VERDICT)
    assert (verdict["verdict"], list(verdict["removed_before_scoring"])) == ("inconclusive", CASES[12:])
    assert [check["rule"] for check in verdict["checks"] if check["verdict"] != "pass"] == ["max_missing"]


def test_a_baseline_is_tuned_again_when_the_tune_split_grows(project, repro, cli):
    def write(cases):
        rows = [f"c{n},{n % 2},{'tune' if n % 4 < 2 else 'test'}" for n in range(cases)]
        project.write("data/labels.csv", "\n".join(["case,mass,split", *rows]))

    project.write(
        "data/v1.csv", "\n".join(["case,mass", *(f"c{n},{n % 2 * 0.5 + 1 / (n + 4)}" for n in range(80))])
    )
    project.write("conf/dataset/ours.yaml", {"reference": "data/labels.csv"})
    project.write("conf/model/v1.yaml", {"predictions": "data/v1.csv"})
    project.set_run(
        task="classification", model="v1", baseline="promoted", eval={"target_sensitivity": 0.9}, rules=None
    )
    write(40)
    repro()
    cli("promote", "ours")
    write(80)
    repro()
    assert "The baseline's operating point was chosen again, and has moved." in project.read(VERDICT)["notes"]
    cli("promote", "ours", "--succeeds", project.read("baselines.json")["promotions"][0]["run_id"])
    assert project.read("baselines.json")["promotions"][1]["succeeds"]["same_model"]


def test_going_back_to_an_earlier_cohort_does_not_bring_back_its_baseline(project, repro, cli):
    earlier = (project.root / "data/cohort.csv").read_text()
    for model in ("v2", "v1"):
        project.set_run(model=model, baseline="promoted")
        repro()
        cli("promote", "ours")
        if model == "v2":
            grow(project, "v1", "v2")
    project.write("data/cohort.csv", earlier)
    project.set_run(baseline="promoted")
    repro()
    verdict = project.read(VERDICT)
    assert (verdict["verdict"], list(verdict["removed_before_scoring"])) == ("fail", ["new-1", "new-2"])

    assert (
        "is now the baseline" in cli("promote", project.read("baselines.json")["promotions"][0]["run_id"]).out
    )
    repro()
    assert project.read(VERDICT)["verdict"] == "pass"
