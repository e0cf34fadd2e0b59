"""What the tasks of flat images show of a case, and what a comparison's report takes from it."""

import hashlib
import html
import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

import cohortgate
from cohortgate import InputError, Result
from cohortgate.plugin import CaseImages, Options
from tests.compatibility import studies
from tests.compatibility.test_stored import VERSIONS
from tests.views import facts, viewer

KEPT = {
    "boxes": ("Objects found", {"candidate": "0 of 1"}),
    "classification": ("mass", {"reference": "positive", "candidate": "negative (0.3)"}),
    "measurement": ("age", {"reference": "20", "candidate": "17.5"}),
    "findings": ("mass", {"reference": "1", "candidate": "0 (wrong)"}),
    "vlm": ("Answer", {"candidate": "missed"}),
    "agent": ("Failed checks", {"candidate": "choice of tools"}),
}


def both(task, reference, *predictions, **options):
    cases = {"case": ["-a", "b"]}  # A spreadsheet would run the first, so the bundle's files quote it.
    return [
        cohortgate.score(task, pd.DataFrame(cases | reference), pd.DataFrame(cases | own), **options)
        for own in predictions
    ]


def texts(view):
    return {own.label: own.text for own in view.texts}


@pytest.mark.parametrize("task", KEPT)
@pytest.mark.parametrize("pixels", [False, True])
def test_a_bundle_of_the_first_release_tells_its_facts(task, pixels):
    label, values = KEPT[task]
    show = viewer(Result.load(VERSIONS[0] / task))
    assert facts(show("c00", "", pixels))[label] == values
    assert not show("no such case", "", pixels).films


@pytest.mark.parametrize(("low", "high", "threshold"), [(0.0123, 0.75, 0.5), (-2.5, 3.25, 0)])
def test_a_finding_shows_the_label_and_both_scores(low, high, threshold):
    reference, other = {"air": [0, 0], "mass": [1, 0]}, {"air": [low, low]}
    old, new = other | {"mass": [high, low]}, other | {"mass": [low, high]}
    view = viewer(*both("classification", reference, old, new, threshold=threshold))("-a", "f1/macro", False)
    assert view.facts[0].values == {
        "reference": "positive",
        "baseline": f"positive ({high})",
        "candidate": f"negative ({low})",
    }
    assert [(fact.label, fact.aside) for fact in view.facts] == [("mass", False), ("air", True)]


def test_one_class_among_several_is_one_fact():
    results = both("classification", *({"grade": own} for own in (["x", "y"], ["x", "y"], ["y", "y"])))
    assert facts(viewer(*results)("-a", "f1/macro", False)) == {
        "Class": {"reference": "x", "baseline": "x", "candidate": "y"}
    }


def test_findings_are_found_missed_and_added():
    reference = {"air": ["small", ""], "fluid": ["left", "left"], "mass": ["", "big"]}
    new = reference | {"air": ["", ""], "mass": ["big", "big"]}
    assert facts(viewer(*both("findings", reference, reference, new))("-a", "recall", False)) == {
        "air": {"reference": "small", "baseline": "small", "candidate": "missed"},
        "mass": {"reference": "not mentioned", "baseline": "not mentioned", "candidate": "big (added)"},
        "As in the reference": {"baseline": "fluid", "candidate": "fluid"},
    }


def test_images_are_found_by_folder_or_pattern(tmp_path):
    (tmp_path / "site").mkdir()
    Image.new("L", (30, 20)).save(tmp_path / "site/007.JPG", "JPEG")
    Image.new("L", (8, 8)).save(tmp_path / "other.png")
    for source in (tmp_path, tmp_path / "*/{case}.JPG"):
        assert CaseImages(str(source), Options(ids="integer")).show("7").stored_size == (30, 20)
    images = CaseImages(str(tmp_path / "site"), Options())
    for name in ("8", "../other", str(tmp_path / "other.png")):
        assert "has no image of" in images.show(name).warnings[0]
    (tmp_path / "site/broken.png").write_text("no picture")
    assert "cannot be read as an image" in images.show("broken").warnings[0]
    Image.new("L", (8, 8)).save(tmp_path / "other.jpg")
    with pytest.raises(InputError, match="could be the image of other"):
        CaseImages(str(tmp_path), Options()).find("other")
    dicom = CaseImages(get_testdata_file("CT_small.dcm").replace("CT_small", "{case}"), Options())
    assert dicom.show("CT_small").films[0].pixels.shape == (128, 128, 3)


def test_a_vlms_image_and_task_are_held_to_their_hashes(tmp_path):
    tasks, file = studies.vlm(tmp_path)
    image = tmp_path / "corpus/images/c00.png"
    image.parent.mkdir(parents=True)
    Image.new("L", (16, 12)).save(image)
    seen = {
        "prompt": "Any air?",
        "metadata": {"image_sha256": hashlib.sha256(image.read_bytes()).hexdigest()},
    }
    studies.lines(file, [json.loads(line) | seen for line in file.read_text().splitlines()])
    result = cohortgate.score("vlm", tasks, file)
    view = viewer(result)("c00", "pass_rate", True)
    assert (view.films[0].width, view.warnings) == (16, ())
    assert facts(view)["Answer"]["reference"] == "Pneumothorax"
    assert texts(view)["Question"] == "Any air?"
    assert texts(view)["candidate: answer (missed)"] == "The lungs are clear."

    Image.new("L", (16, 12), 1).save(image)
    (tasks / "c00.yaml").write_text((tasks / "c00.yaml").read_text().replace("Pneumothorax", "Mass"))
    task, picture = viewer(result)("c00", "pass_rate", True).warnings
    assert "task file of c00 has changed" in task
    assert "has changed since the model saw it" in picture


def test_an_agent_shows_its_answer_trace_and_faults(tmp_path):
    gold, records = studies.agent(tmp_path)
    for file in (gold, records):
        studies.lines(
            file, [json.loads(own) | {"picked_case": "film"} for own in file.read_text().splitlines()]
        )
    Image.new("L", (16, 12)).save(tmp_path / "film.png")
    result = cohortgate.score("agent", gold, records)
    view = viewer(result, images=tmp_path)("c05", "tool_selection", True)
    assert facts(view)["Tools"] == {"reference": "lookup", "candidate": "search"}
    assert (view.films[0].label, view.warnings) == ("film.png", ())
    assert texts(view)["candidate: call 1"] == "search {}"
    assert "lookup" in texts(view)["candidate: faults"]
    gold.write_text(gold.read_text().replace("fluid", "air"))
    view = viewer(result)("c05", "tool_selection", True)
    assert "no longer has this case" in view.warnings[0]
    assert texts(view)["Question"] == "Is there fluid?"


def report(old, new, folder):
    cohortgate.compare(old, new).save(folder)
    return html.unescape(re.sub("<[^>]+>", "", (folder / "report.html").read_text()))


def test_a_broken_case_says_what_changed(tmp_path):
    reference = {"age": [50, 60], "<b>": [1, 2]}
    old, new = both("measurement", reference, reference, {"age": [71.5, 60], "<b>": [1, 9]})
    page = report(old, new, tmp_path / "one")
    assert "age: 50 → 71.5 Reference: 50" in page
    assert "<b>: 2 → 9 Reference: 2" in page
    (other,) = both("measurement", reference, {"age": [80, 60], "<b>": [1, 9]})
    seeds = report(old, [new, other], tmp_path / "seeds")
    assert "Reference: 50" not in seeds
    assert "What changed is left out" in seeds
    edited = replace(new, files={"values.csv": b"case;quantity"})
    assert "Reference: 50" not in report(old, edited, tmp_path / "edited")


def test_a_report_quotes_no_answer_of_a_vlm(tmp_path):
    tasks, file = studies.vlm(tmp_path)
    old = cohortgate.score("vlm", tasks, file)
    file.write_text(file.read_text().replace("There is a pneumothorax", "A zebra"))
    page = report(old, cohortgate.score("vlm", tasks, file), tmp_path / "verdict")
    assert "Answer: correct → " in page
    assert "zebra" not in page
