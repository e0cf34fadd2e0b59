import pandas as pd
import pytest

import cohortgate

SCORES = "data/runs/ours/results/candidate/result.json"


@pytest.fixture
def lock(project):
    """Set up a classifier's run, and return a function that locks a threshold in data/locked."""

    def save(threshold):
        earlier = pd.DataFrame({"case": ["a", "b"], "mass": [1, 0]})
        result = cohortgate.score(
            "classification", earlier, earlier.assign(mass=[0.9, 0.1]), threshold=threshold
        )
        result.save(project.root / "data/locked")

    write_labels(project, 40)
    project.write("data/v1.csv", "\n".join(["case,mass", *(f"c{n},{n % 2 * 0.5 + 0.1}" for n in range(80))]))
    project.write("conf/dataset/ours.yaml", {"reference": "data/labels.csv"})
    project.write("conf/model/v1.yaml", {"predictions": "data/v1.csv"})
    return save


def write_labels(project, cases):
    project.write("data/labels.csv", "\n".join(["case,mass", *(f"c{n},{n % 2}" for n in range(cases))]))


def run_with(project, **options):
    project.set_run(task="classification", model="v1", baseline="promoted", eval=options, rules=None)


def test_the_locked_result_is_a_dependency_of_scoring_alone(project, repro, lock):
    run_with(project, thresholds_from="data/locked")
    inputs = []
    for threshold in (0.3, 0.7):
        lock(threshold)
        repro(publish=False)
        assert project.read(SCORES)["options"]["threshold"] == {"mass": threshold}
        inputs.append([project.read(f"data/runs/ours/inputs/{stage}.json") for stage in ("predict", "score")])
    assert [a == b for a, b in zip(*inputs, strict=True)] == [True, False]


def test_a_result_that_the_pipeline_rewrites_is_refused(project, cli, lock):
    run_with(project, thresholds_from="data/runs/other/results/candidate")
    done = cli("stage", "corpus", "ours")
    assert (done.code, "writes anew" in done.err) == (2, True)


@pytest.mark.slow
def test_a_baseline_scored_again_does_not_take_the_candidates_thresholds(project, repro, cli, lock):
    run_with(project)
    repro()
    cli("promote", "ours")
    lock(0.7)
    write_labels(project, 80)
    run_with(project, thresholds_from="data/locked")
    for stage in ("corpus", "predict", "score", "compare"):
        cli("stage", stage, "ours")
    differences = project.read("data/runs/ours/comparison/verdict.json")["differences"]
    found = next(own for own in differences if own["metric"] == "sensitivity/macro")
    assert (found["baseline"], found["candidate"]) == (1, 0)
