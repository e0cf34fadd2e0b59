from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cohortgate
from cohortgate import InputError
from cohortgate.gate.comparable import Named
from cohortgate.pipeline.stages.evidence import archive
from cohortgate.results.evidence import verify_evidence
from cohortgate.stats.estimators import ap, froc
from tests.tasks.boxes.oracle import coco_ap
from tests.tasks.boxes.scenes import doubts_in, random_scene, score, values, write_coco

BOX, FAR = [10, 10, 50, 50], [120, 120, 50, 50]
AP = ("ap", "ap50", "ap75")
XYWH = {"reference_format": "xywh", "prediction_format": "xywh"}


@pytest.mark.parametrize("seed", range(6))
def test_ap_equals_pycocotools(tmp_path, seed):
    """Whole-pixel boxes make many ties of IoU, and one image has more than 100 detections."""
    rng, images, classes = np.random.default_rng(seed), [2, 10, 9, 100, 33], [1, 7, 3]

    def entries(count):
        boxes = np.hstack([rng.integers(-1, 5, (count, 2)), rng.integers(1, 6, (count, 2))])
        return [
            {
                "image_id": int(rng.choice(images)),
                "category_id": int(rng.choice(classes)),
                "bbox": box.tolist(),
            }
            for box in boxes
        ]

    objects = [entry | {"iscrowd": int(rng.random() < 0.1)} for entry in entries(80)]
    results = entries(300) + [entry | {"image_id": 9, "category_id": 7} for entry in entries(120)]
    results = [entry | {"score": rng.random()} for entry in results]
    paths = write_coco(tmp_path, objects, results, images, [*classes, 99], size=(8, 8))
    assert values(score(*paths), *AP) == pytest.approx(coco_ap(*paths), abs=1e-9)


@pytest.mark.realdata
def test_cocos_own_example(real_data):
    folder = real_data / "boxes/coco_val2014_100"
    paths = folder / "instances_val2014_100.json", folder / "instances_val2014_fakebbox100_results.json"
    found = values(score(*paths), *AP)
    assert found == pytest.approx(coco_ap(*paths), abs=0.001)  # Some of its scores tie.
    assert not doubts_in(score(*paths))
    assert found == pytest.approx([0.505, 0.697, 0.573], abs=0.001)


@pytest.mark.realdata
def test_luna16s_published_froc(real_data):
    folder = real_data / "boxes/luna16"
    files = folder / "newannotations.csv", folder / "dpn26bs32.csv"
    options = {"images": folder / "newseriesuids.csv", "ignore": folder / "newannotations_excluded.csv"}
    result = score(*files, ids="integer", **options)
    found = [estimate.value for name, estimate in result.metrics.items() if name.startswith("froc")]
    assert found == pytest.approx([0.842, 0.692, 0.769, 0.824, 0.865, 0.893, 0.917, 0.933], abs=0.0005)
    assert (result.cases.scored, result.metrics["froc"].denominator) == (888, 1186)
    assert not doubts_in(result)
    with pytest.raises(InputError, match="pass ids=integer"):
        score(*files, **options)


def test_tied_detections_give_one_result_in_both_orders(tmp_path):
    tied = [{"bbox": BOX, "score": 0.7}, {"bbox": FAR, "score": 0.7}]
    one, other = (score(*write_coco(tmp_path, [{"bbox": BOX}], order)) for order in (tied, tied[::-1]))
    assert one.digest == other.digest
    assert values(one, "precision_iou50", "recall_iou50") == [0.5, 1]


@pytest.mark.parametrize("miss", [[0, 120, 50, 50], FAR])
@pytest.mark.parametrize("scores", [{"score": 0.7}, {"score": 1}, {}])
def test_a_hit_and_a_miss_of_equal_score_enter_together(tmp_path, miss, scores):
    result = score(*write_coco(tmp_path, [{"bbox": BOX}], [{"bbox": box} | scores for box in (BOX, miss)]))
    assert values(result, *AP) == [0.5, 0.5, 0.5]
    assert "there is no ranking" in result.notes[0]


@pytest.mark.parametrize("seed", range(3))
def test_ap_is_that_of_the_thresholds_which_exist(seed):
    rng = np.random.default_rng(seed)
    objects = pd.DataFrame({"case": [f"c{n}" for n in range(60)], "x": 50, "y": 5, "w": 9, "h": 9})
    found = objects.assign(x=rng.choice([10, 50, 50, 90], 60), score=rng.integers(1, 6, 60) / 5)
    kept = [found["x"][found["score"] >= limit] == 50 for limit in found["score"].unique()]
    best = [
        max([own.mean() for own in kept if own.sum() / 60 >= at], default=0) for at in np.linspace(0, 1, 101)
    ]
    assert values(score(objects, found, **XYWH), "ap") == pytest.approx([np.mean(best)])


@pytest.mark.parametrize("seed", range(30))
def test_every_weighting_gets_the_curves_of_its_thresholds(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.integers(1, 60), rng.integers(0, 3, (4, 9)) / 4
    outcomes, groups = rng.integers(3, size=rows).astype(np.int8), rng.integers(4, size=rows)
    scores = -np.sort(rng.integers(rng.choice([3, 40]), size=rows)).astype(float)
    kept = scores >= np.append(np.inf, np.unique(scores)[::-1])[:, None]
    hits, falses = ((kept & (outcomes == kind)) @ weights[groups] for kind in (1, 2))
    objects, allowed = hits[-1] + 0.25 * (seed % 2 + (hits[-1] == 0)), np.tile([0.1, 1.1, 5.1, 99], (9, 1))

    precision = hits / np.fmax(hits + falses, 1e-9)
    best = np.where((hits / objects)[..., None] >= ap.RECALLS, precision[..., None], 0).max(axis=0)
    np.testing.assert_array_equal(ap._best(outcomes, scores, groups, objects, weights), best)
    lines = [np.interp(*own) for own in zip(allowed, falses.T, hits.T, strict=True)]
    np.testing.assert_allclose(froc.hits_at(outcomes, scores, groups, weights, allowed), lines)


def test_no_detections(tmp_path):
    result = score(*write_coco(tmp_path, [{"bbox": BOX}], []))
    assert values(result, "recall_iou50", "false_masks_per_image", "precision_iou50", "ap", "froc") == [
        0,
        0,
        None,
        0,
        0,
    ]
    result.save(tmp_path / "bundle")


def test_no_objects(tmp_path):
    result = score(*write_coco(tmp_path, [], [{"bbox": BOX, "score": 1}]))
    assert values(result, "miss_rate", "false_masks_per_image", "ap", "froc") == [None, 1, None, None]
    assert cohortgate.compare(result, result).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("flags", "boxes"),
    [({"ignore": 1, "iscrowd": 0}, []), ({"ignore": 1}, [FAR, FAR]), ({"iscrowd": 1}, [[130, 130, 4, 4]])],
)
def test_ignored_objects_and_the_detections_on_them_are_neutral(tmp_path, flags, boxes):
    results = [{"bbox": BOX, "score": 0.6}, *({"bbox": box, "score": 0.9} for box in boxes)]
    result = score(*write_coco(tmp_path, [{"bbox": BOX}, {"bbox": FAR} | flags], results))
    assert values(
        result, "recall_iou50", "precision_iou50", "ap", "froc", "miss_rate", "false_masks_per_image"
    ) == [1, 1, 1, 1, 0, 0]


def test_a_box_of_another_class_hides_an_object_but_does_not_find_it(tmp_path):
    objects = [{"bbox": BOX}, {"bbox": FAR, "category_id": 2}]
    paths = write_coco(
        tmp_path, objects, [{"bbox": BOX, "score": 1}, {"bbox": FAR, "score": 0.9}], categories=(1, 2)
    )
    result = score(*paths)
    assert values(result, "miss_rate", "recall_iou50", "ap") == [0, 0.5, 0.5]
    assert [found["ap"].value for found in result.subgroups["class"].values()] == [1, 0]
    assert values(score(*paths, merge_classes=True), "recall_iou50") == [1]
    assert values(score(*paths, classes=["class2"]), "recall_iou50", "miss_rate") == [0, 1]


def test_froc_by_hand():
    """Two images and four objects. The second box on an object is free, and a hit ties with a false box."""
    objects = pd.DataFrame({"case": list("aabb"), "x": [0, 50, 0, 50], "y": 0, "w": 9, "h": 9})
    rows = [("a", 0, 0.9), ("a", 1, 0.85), ("b", 0, 0.8), ("b", 99, 0.8), ("a", 99, 0.7), ("a", 50, 0.1)]
    boxes = pd.DataFrame(rows, columns=["case", "x", "score"]).assign(y=0, w=9, h=9)
    result = score(objects, boxes, **XYWH)
    expected = [1.25 / 4, 1.5 / 4, 0.5, 0.75, 0.75, 0.75, 0.75]
    assert values(result, *(f"froc/{2**power:g}" for power in range(-3, 4))) == expected
    assert values(result, "froc") == pytest.approx([np.mean(expected)])


def test_centres_hit_within_the_radius():
    objects = pd.DataFrame(
        {"case": "a", "x": [0, 100, 200], "y": 0, "z": 0, "diameter": [8, 8, -1], "ignore": [0, 0, 1]}
    )
    marks = pd.DataFrame(
        {"case": "a", "x": [0, 0, 100, 200], "y": 0, "z": [3.9, 1, 4, 4.9], "score": [0.9, 0.6, 0.7, 1]}
    )
    assert values(score(objects, marks), "sensitivity", "false_marks_per_image", "froc") == [0.5, 1, 0.5]
    with pytest.raises(InputError, match="Leave out pad"):
        score(objects, marks, pad=0.1)


def tables(seed, images):
    faces, boxes = random_scene(seed, images)
    objects, found = (
        pd.DataFrame(
            [[image, *row] for image, own in side.items() for row in own], columns=["case", *"xywh", *more]
        )
        for side, more in ((faces, []), (boxes, ["score"]))
    )
    patients = [f"p{number // 2}" for number in range(images)]
    return (
        objects,
        found,
        pd.DataFrame({"case": list(faces), "patient": patients, "site": ["A", "B"] * (images // 2)}),
    )


@pytest.mark.parametrize("name", ["ap", "froc"])
def test_intervals_equal_a_jackknife_that_scores_again_without_each_patient(name):
    objects, found, cohort = tables(0, 24)
    sides = found, found.assign(x=found["x"] + 1)
    before, after = (score(objects, side, cohort, **XYWH) for side in sides)
    left_out = np.array(
        [
            [
                values(score(objects, side, cohort[cohort["patient"] != patient], **XYWH), name)[0]
                for side in sides
            ]
            for patient in cohort["patient"].unique()
        ]
    )
    sizes = objects.merge(cohort).groupby("patient").size()
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    reach, estimate = stats.t.ppf(0.975, effective - 1), before.metrics[name]
    error = np.sqrt(11 * left_out[:, 0].var()) / (estimate.value * (1 - estimate.value))
    assert estimate.low == pytest.approx(special.expit(special.logit(estimate.value) - reach * error))

    check = cohortgate.compare(before, after, {"require": {"metric": name, "margin": 0.01}}).checks[0]
    assert check.difference == pytest.approx(after.metrics[name].value - estimate.value)
    # A difference's error comes from half-samples, which smooth the steps that a jackknife meets.
    assert check.high - check.difference == pytest.approx(
        reach * np.sqrt(11 * np.diff(left_out).var()), rel=0.4
    )
    assert check.guarded < -0.1

    site = score(objects, found, cohort[cohort["site"] == "B"], **XYWH)
    assert before.subgroups["site"]["B"][name] == site.metrics[name]


def test_results_that_took_ties_one_by_one_still_verify_and_compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    objects, found, cohort = tables(1, 40)
    rules = {"require": [{"metric": "ap50", "margin": 0.1, "by": "site"}, {"metric": "ap", "at_least": 0.1}]}
    today = ap.precisions
    with patch.object(ap, "precisions", lambda *given, in_order: today(*given, in_order=True)):
        sides = [
            Named(f"run/{role}", score(objects, side, cohort, **XYWH))
            for role, side in (("baseline", found), ("candidate", found.assign(x=found["x"] + 1)))
        ]
        cohortgate.compare(*sides, rules).save("run")
        for side in sides:
            side.card.save(side.name)
        digest, _ = archive(["run"], tmp_path / "evidence.zip")
    verified = verify_evidence(tmp_path / "evidence.zip", digest)
    assert (verified.faults, "one by one" in verified.remarks["run"]) == ([], True)

    old, new = cohortgate.Result.load("run/baseline"), score(objects, found, cohort, **XYWH)
    assert (old.fingerprints, values(old, "ap") != values(new, "ap")) == (new.fingerprints, True)
    assert {own.difference for own in cohortgate.compare(old, new).judgement.differences} == {0}
    goal = cohortgate.compare(new, old, rules).checks[-1]
    assert (goal.low, goal.high) == pytest.approx((new.metrics["ap"].low, new.metrics["ap"].high))


def test_ranking_metrics_pass_through_the_gate(tmp_path, cli):
    objects, found, cohort = tables(1, 200)
    for name, side in {"old": found, "new": found.assign(x=found["x"] + 4)}.items():
        score(objects, side, cohort, **XYWH).save(tmp_path / name)

    def verdicts(candidate, **rule):
        rules = {"require": {"metric": ["ap", "froc"], "by": "site", **rule}}
        comparison = cohortgate.compare(tmp_path / "old", tmp_path / candidate, rules)
        comparison.save(tmp_path / "verdict")
        return {check.verdict for check in comparison.checks}

    assert verdicts("new", margin=0.02) == {"fail"}
    assert verdicts("old", margin=0.1) == verdicts("old", at_least=0.02) == {"pass"}
    assert verdicts("old", margin=0.001) == {"inconclusive"}
    with pytest.raises(InputError, match="no value for a single case"):
        verdicts("new", broken_by=0.1, max_share=0.1)

    pd.read_parquet(tmp_path / "new/rankings.parquet")[1:].to_parquet(tmp_path / "new/rankings.parquet")
    assert "rankings.parquet is not the table" in cli("compare", tmp_path / "old", tmp_path / "new").err
