import json
from dataclasses import replace
from pathlib import Path

import pytest

import cohortgate
from cohortgate import Result
from cohortgate.gate.comparable import Named
from cohortgate.results.seeds import seed_notes
from tests.compatibility import studies
from tests.compatibility.studies import COHORT, OPTIONS, STUDIES, N

KEPT = Path(studies.__file__).with_name("v1")


def warnings(*results):
    notes = seed_notes([], [Named(name, own) for name, own in zip("abc", results, strict=False)])
    assert "taken as training seeds of one model, and averaged" in notes[-1]
    return notes[:-1]


def scored(task="classification", column=None, **options):
    reference, prediction = STUDIES[task](None)
    prediction = prediction.assign(model=column) if column else prediction
    return cohortgate.score(task, reference, prediction, **OPTIONS.get(task, {}), **options)


def test_only_a_side_of_several_results_gets_the_note():
    one = Named("a", scored())
    assert seed_notes([one], [one]) == []
    assert seed_notes([one, Named("b", scored())], [one]) == [
        "The baseline's 2 results (a, b) were taken as training seeds of one model, and averaged."
    ]


@pytest.mark.parametrize("task", ["classification", "findings", "boxes"])
def test_a_model_column_shows_different_models(task):
    (found,) = warnings(scored(task, "resnet"), scored(task), scored(task, "vit", model="vit"))
    assert found.startswith(
        "Warning: the candidate's results are of different models: resnet in a, vit in c."
    )


def test_a_name_is_stored_only_where_it_is_new_and_is_in_no_fingerprint(tmp_path):
    plain, named, chosen = scored(), scored(column="vit"), scored(column="vit", model="vit")
    assert ["model" in own.summary.document for own in (plain, named, chosen)] == [False, True, False]
    assert named.fingerprints == plain.fingerprints
    named.save(tmp_path)
    assert Result.load(tmp_path).digest == named.digest


def test_a_trec_runs_tag_and_a_detectors_record_name_the_model(tmp_path):
    assert studies.scored("retrieval").summary.model == "m"
    reference = STUDIES["boxes"](None)[0][:1]
    lines = [{"run": {"model": "yolo"}}, {"imageId": "c00", "transform": "none", "boxes": []}]
    found = studies.lines(tmp_path / "detections.jsonl", lines)
    assert cohortgate.score("boxes", reference, found, reference_format="xywh").summary.model == "yolo"


@pytest.mark.parametrize(
    ("names", "differ"),
    [
        (("unet_seed0", "unet_seed12", "unet"), False),
        (("seed0", "seed1"), False),
        (("unet-s1-fold0", "unet-s2-fold1"), False),
        (("unet_seed0", "swin_seed1"), True),
        (("resnet18", "resnet50"), True),
        (("yolos1", "yolos2"), True),
    ],
)
def test_the_number_of_a_seed_is_no_other_model(names, differ):
    card = scored()
    notes = seed_notes([Named(name, card, model=name) for name in names], [])
    assert notes[0].startswith("Warning") is differ


@pytest.mark.parametrize("task", ["vlm", "agent"])
def test_the_transcripts_in_a_stored_bundle_name_the_model(task):
    kept = Result.load(KEPT / task)
    files = {name: own.replace(b'"model": "m"', b'"model": "other"') for name, own in kept.files.items()}
    assert warnings(kept, kept) == []
    assert "m in a, other in b" in warnings(kept, replace(kept, files=files))[0]


def test_training_runs_are_told_apart_by_their_recipe():
    kept = Result.load(KEPT / "segmentation")

    def trained(recipe, seed):
        return replace(
            kept, files={"summary.json": json.dumps({"config_hash": recipe, "seed": seed}).encode()}
        )

    assert warnings(trained("0a", 0), trained("0a", 1), kept) == []
    assert "recipe 0a in a, recipe 1b in b" in warnings(trained("0a", 0), trained("1b", 1))[0]
    assert warnings(trained("0a", 0), replace(kept, files={"summary.json": b"damaged"})) == []


def test_thresholds_differ_only_where_the_user_chose_them():
    assert "threshold is 0.5 in a, 0.3 in b" in warnings(scored(), scored(threshold=0.3))[0]
    assert warnings(scored(), scored(missing="empty")) == []

    reference, prediction = STUDIES["classification"](None)
    cohort = COHORT.assign(split=["tune" if n < 12 else "test" for n in N])
    tuned = [
        cohortgate.score("classification", reference, own, cohort, target_sensitivity=0.9)
        for own in (prediction, prediction.assign(mass=prediction["mass"] / 2))
    ]
    assert tuned[0].summary.options["threshold"] != tuned[1].summary.options["threshold"]
    assert warnings(*tuned) == []


def test_a_task_that_is_no_longer_installed_still_gets_its_notes():
    results = [scored(column=name) for name in ("resnet", "vit")]
    gone = [replace(own, summary=own.summary.model_copy(update={"task": "gone"})) for own in results]
    assert len(warnings(*gone)) == 1
