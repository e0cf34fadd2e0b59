import pytest
from PIL import Image

from tests.tasks.boxes.scenes import Manifest

pytestmark = pytest.mark.slow

DETECTOR = """
def detect(pixels, inset):
    with open("calls.txt", "a") as calls:
        calls.write(".")
    return [[10 + inset, 10 + inset, 20 - 2 * inset, 20 - 2 * inset, 0.6]]
"""


@pytest.fixture
def boxes(project):
    Manifest.of(project.root / "data", {"a": [[10, 10, 20, 20]]}, size=(40, 40))
    (project.root / "data/photos").mkdir()
    Image.new("RGB", (40, 40)).save(project.root / "data/photos/a.png")
    project.write("inset_detector.py", DETECTOR)
    project.write("conf/dataset/faces.yaml", {"reference": "data/manifest", "images": "data/photos"})
    detector = {"_target_": "inset_detector.detect", "_partial_": True, "inset": 2}
    project.write(
        "conf/model/inset.yaml", {"_target_": "cohortgate.models.detector.predict", "detector": detector}
    )
    project.set_run(task="boxes", dataset="faces", model="inset", eval={}, baseline="inset", rules="default")
    return project


def test_a_sweep_gives_comparable_runs_and_detects_once(boxes, cli):
    done = cli("run", "ours", "-m", "eval.threshold=0.5,0.7", "eval.pad=0,0.2")
    assert done.code == 0, done.err
    _, *runs = boxes.logged()
    figures = [
        [run.data.metrics[name] for name in ("eval.threshold", "eval.pad", "miss_rate", "ap50")]
        for run in runs
    ]
    assert figures == [[0.5, 0, 1, 1], [0.5, 0.2, 0, 1], [0.7, 0, 1, 1], [0.7, 0.2, 1, 1]]
    assert (
        len({(run.data.tags["fingerprint.cohort"], run.data.tags["fingerprint.definition"]) for run in runs})
        == 1
    )
    assert (boxes.root / "calls.txt").read_text() == "."


def test_a_file_that_an_option_names_is_an_input(boxes, cli):
    boxes.set_run(task="boxes", dataset="faces", model="inset", eval={"images": "data/photos"}, baseline=None)
    stamps = []
    for size in (40, 50):
        Image.new("RGB", (size, size)).save(boxes.root / "data/photos/a.png")
        cli("stage", "corpus", "ours")
        stamps.append(boxes.read("data/runs/ours/inputs/score.json")["files"])
    assert stamps[0] != stamps[1]


def test_an_option_that_would_have_no_effect_is_not_swept(boxes, cli):
    done = cli("run", "ours", "-m", "eval.operating_point=true", "eval.pad=0,0.2")
    assert (done.code, "pad would have no effect" in done.err) == (2, True)
